package command

import (
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// refuseDeparting keeps a command away from a stack whose resources CloudFormation may own by now.
func (s *Survey) refuseDeparting(id state.ID, tree state.Tree) error {
	request := s.App.Request
	changesNoResource := request.Command == events.Scrub || request.Command == events.StateOrphan
	if tree[id].Departure() == nil || request.Command == events.Export || changesNoResource {
		return nil
	}
	problem := fault.New(fault.StackBeingExported,
		"Finish that with `stackrun export`, or call it off with `stackrun export --abandon`.",
		"it is being handed over to CloudFormation")
	if request.DryRun || s.Preview {
		s.warn(id, problem)
		return nil
	}
	problem.Stack = id.Name
	return problem
}
