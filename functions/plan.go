package functions

import (
	"context"

	"github.com/stackrun/stackrun/events"
)

// plan works out the steps of a run. Between two passes, it picks the lanes that go on. It changes no resource.
func (h handlers) plan(ctx context.Context, in events.Payload) (events.Payload, error) {
	if in.Next == events.NextAdvance {
		return h.engine.Advance(ctx, in)
	}
	return h.engine.Plan(ctx, in)
}
