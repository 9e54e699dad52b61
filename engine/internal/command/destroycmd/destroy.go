// Package destroycmd has the commands that delete stacks.
package destroycmd

import (
	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// Command is `destroy`, which selects stacks of an assembly.
var Command = command.Command{
	Select: selectStacks, Plan: planFromAssembly, Confirms: command.UnlessForced, Ordered: true, ConsumersFirst: true, TakesDummies: true,
}

// FromState is `state destroy`, which needs no assembly.
var FromState = command.Command{Plan: planFromState, Confirms: command.UnlessForced, SelectsUnsettled: true}

func selectStacks(app *plan.App) ([]*assembly.Stack, error) { return app.Select(false) }

func planFromAssembly(s *command.Survey) (*plan.Plan, error) {
	stacks, ids := s.Selected()
	producers := map[state.ID][]state.ID{}
	for stack, all := range s.App.Producers(stacks) {
		id := s.App.ID(stack)
		for _, producer := range all {
			producers[id] = append(producers[id], s.App.ID(producer))
		}
	}
	go s.World.ScanEarly() // any stack may be protected, and depend on these
	in, err := s.Input(ids, nil)
	if err != nil {
		return nil, err
	}
	return plan.Destroy(in, s.App.Protections(), producers)
}

func planFromState(s *command.Survey) (*plan.Plan, error) {
	go s.World.ScanEarly()
	ids, in, err := s.Stored()
	if err != nil {
		return nil, err
	}
	return plan.DestroyState(in, ids)
}
