package plan

import (
	"encoding/json"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/permission"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

type rawJSON = json.RawMessage

// Differences lists how some top-level keys differ. Where either side is secret, both are
// masked, but for a reference, which is no secret.
func Differences(before, after value.Object, keys, replacing []string) []events.PropertyChange {
	before, after = value.HideLike(before, after), value.HideLike(after, before)
	changes := make([]events.PropertyChange, len(keys))
	for i, key := range keys {
		changes[i] = events.PropertyChange{
			Path: key, Old: shown(before[key]), New: shown(after[key]), RequiresReplacement: slices.Contains(replacing, key),
		}
	}
	return changes
}

func shown(v any) rawJSON {
	if v == nil {
		return nil
	}
	return rawJSON(value.JSON(value.Described(v)))
}

// show adds a row to a stack's review, with what it means for access and approval.
func (p *planner) show(review *events.StackPlan, row events.Change, before, after value.Object) {
	changed := value.ChangedKeys(before, after)
	if t := catalog.Lookup(row.ResourceType); len(changed) > 0 && (t.Security || t.SecuritySensitive(changed)) {
		row.Security = true
		row.Gained, row.Lost = permission.Diff(row.ResourceType, value.HideLike(before, after), value.HideLike(after, before))
		p.found(events.ChangesAccess, review.Stack, row.LogicalID)
	}
	switch {
	case row.ChangeType == events.Delete:
		p.found(events.DeletesResource, review.Stack, row.LogicalID)
	case row.Replacement == events.Recreated:
		p.found(events.RecreatesResource, review.Stack, row.LogicalID)
	case row.Replacement != "":
		p.found(events.ReplacesResource, review.Stack, row.LogicalID)
	}
	review.Changes = append(review.Changes, row)
}

// dataLoss says why deleting a resource could lose data, or is empty.
func dataLoss(r *state.Record) string {
	switch r.Facts().Stateful {
	case catalog.AlwaysStateful:
		return "its type holds data"
	case catalog.Probed:
		return "it may hold data"
	default:
		return ""
	}
}
