package orphancmd

import (
	"errors"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// Resources is `orphan`.
var Resources = command.Command{
	Plan: planForget, Confirms: command.UnlessForced,
	Resources: func(r events.Request) []string { return slices.Compact(slices.Sorted(slices.Values(r.Forget))) },
}

func planForget(s *command.Survey) (*plan.Plan, error) {
	names, in, err := s.Holding()
	if err != nil {
		return nil, err
	}
	var chosen []plan.Owner
	var errs []error
	for _, root := range in.Stacks {
		paths := s.App.Paths(map[state.ID]state.Tree{root: in.States[root]})
		for _, name := range names[root] {
			before := len(chosen)
			for _, r := range paths.Below(name) {
				if id := (state.ID{Name: r.Stack, Region: root.Region}); in.States[root][id].Get(state.Resources, r.LogicalID) != nil {
					chosen = append(chosen, plan.Owner{Stack: id, LogicalID: r.LogicalID})
				}
			}
			if len(chosen) == before {
				errs = append(errs, notRecorded(root, name))
			}
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return plan.ForgetResources(in, chosen)
}

func notRecorded(root state.ID, name string) error {
	problem := fault.New(fault.ResourceNotFound,
		"See `stackrun state resources "+root.Name+"`. If that shows no path for it, give its logical id, or pass --app.",
		"its state has no resource %q", name)
	problem.Stack = root.Name
	return problem
}
