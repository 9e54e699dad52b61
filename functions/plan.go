package functions

import (
	"context"

	"github.com/stackrun/stackrun/events"
)

// plan works out the steps of a run. Between two passes, it picks the lanes that go on, or looks at the alarms of a bake.
// It changes no resource.
func (h handlers) plan(ctx context.Context, in events.Payload) (events.Payload, error) {
	if in.Next == events.NextAdvance || in.Next == events.NextBake || in.Next == events.NextAnnounce {
		return h.engine.Advance(ctx, in)
	}
	return h.engine.Plan(ctx, in)
}
