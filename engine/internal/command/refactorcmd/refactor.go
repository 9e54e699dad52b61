// Package refactorcmd is the command that moves the records of resources that were renamed or moved.
package refactorcmd

import (
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/refactor"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// Command is `refactor`. It is Ordered, since an older upload would delete what has moved and create it under its old id.
var Command = command.Command{Select: selectStacks, Plan: planRefactor, Confirms: command.UnlessForced, Ordered: true, KeepsTemplates: true}

func selectStacks(app *plan.App) ([]*assembly.Stack, error) {
	return app.Select(!app.Request.Exclusively)
}

func planRefactor(s *command.Survey) (*plan.Plan, error) {
	s.World.WatchProducers = true // what it records as read must hold, as for a deploy
	in, err := s.DeployInput()
	if err != nil {
		return nil, err
	}
	in, moves, err := Find(s, in)
	if err != nil {
		return nil, err
	}
	return plan.Refactor(in, s.App, moves)
}

// Find works out what moves. To the input of the selected stacks it adds the others that take part.
func Find(s *command.Survey, selected plan.Input) (plan.Input, plan.Refactoring, error) {
	in, err := with(s, selected, refactor.OtherStacks(selected.Request, s.App))
	if err != nil {
		return in, plan.Refactoring{}, err
	}
	if len(in.Stacks) > len(selected.Stacks) {
		s.App.ChooseRepositories(in)
	}
	moves, err := refactor.Match(in, s.App)
	if err != nil {
		return in, plan.Refactoring{}, err
	}
	readers, err := plan.ReadersOf(in, moves.Stacks)
	if err == nil {
		in, err = with(s, in, readers)
	}
	return in, moves.Refactoring(), err
}

// with is an input with the state of more stacks.
func with(s *command.Survey, in plan.Input, stacks []state.ID) (plan.Input, error) {
	if len(stacks) == 0 {
		return in, nil
	}
	more, err := s.Input(stacks, nil)
	maps.Copy(more.States, in.States)
	in.Stacks, in.States = slices.Concat(in.Stacks, stacks), more.States
	return in, err
}
