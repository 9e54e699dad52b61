package command

import (
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// warnOfOwners tells a direct run of the stacks that it changes behind a pipeline's back.
func (s *Survey) warnOfOwners(review *events.Plan) {
	if s.fromUpload() || s.Preview {
		return
	}
	warned := map[state.ID]bool{}
	for _, stack := range review.All() {
		id := state.ID{Name: stack.Stack, Region: stack.Region}.Root()
		app, changes := s.Leases[id].App, len(stack.Changes)+len(stack.OutputChanges) > 0
		if app == "" || !changes || warned[id] {
			continue
		}
		warned[id] = true
		s.warn(id, fault.New(fault.StackOwnedByPipeline, "To go through the pipeline, pass --pipeline and --app-name.",
			"it belongs to a pipeline's app %q: this change skips that pipeline's approval, and the app's next upload may undo it", app))
	}
}
