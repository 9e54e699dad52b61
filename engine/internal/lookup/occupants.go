package lookup

import (
	"time"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// probeRequest addresses a resource that does not exist yet, as far as its properties are known.
func (w *World) probeRequest(id state.ID, logicalID string, r *state.Record) resource.Request {
	request := w.Request(id, logicalID, r)
	request.Now = time.Now()
	request.Properties = value.MapObject(request.Properties, func(leaf any) any {
		if !value.Known(leaf) {
			return nil
		}
		return leaf
	})
	return request
}

// Occupants implements plan.Facts. The type's own service is asked, whichever route the record is on.
func (w *World) Occupants(id state.ID, logicalID string, r *state.Record) (map[string]string, error) {
	found, err := w.Call(w.ctx, w.Upserter(r.Type).Occupants, w.probeRequest(id, logicalID, r), false)
	if cloud.Missing(Cause(err)) { // the parent, which the create will report
		return nil, nil
	}
	return found.Occupants, Shown(err)
}

// Upserts implements plan.Facts.
func (w *World) Upserts(typ string) bool { return w.Upserter(typ) != nil }
