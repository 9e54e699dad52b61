// Package deploycmd is the command that makes stacks match their templates.
package deploycmd

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/command/refactorcmd"
	"github.com/stackrun/stackrun/engine/internal/drift"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/events"
)

// Command is `deploy`.
var Command = command.Command{
	Select: selectStacks, Plan: planDeploy, Confirms: confirms, Ordered: true, Deploys: true, KeepsTemplates: true,
}

func selectStacks(app *plan.App) ([]*assembly.Stack, error) {
	return app.Select(!app.Request.Exclusively)
}

func planDeploy(s *command.Survey) (*plan.Plan, error) {
	stacks, _ := s.Selected()
	if err := s.RequireValid(stacks); err != nil {
		return nil, err
	}
	in, err := s.DeployInput()
	if err != nil {
		return nil, err
	}
	in.Bakes = s.Bakes
	if in.Request.RevertDrift {
		examiner, err := s.Examiner()
		if err != nil {
			return nil, err
		}
		in.Drift = drift.Found(s.World, examiner.SparingTags(in.States).Examine(in, in.Stacks))
	}
	if in.Request.Refactor {
		return planWithMoves(s, in)
	}
	return deployWithHints(in, s.App)
}

func planWithMoves(s *command.Survey, in plan.Input) (*plan.Plan, error) {
	in, moves, err := refactorcmd.Find(s, in)
	if err != nil {
		return nil, err
	}
	return plan.RefactorAndDeploy(in, s.App, moves)
}

// confirms asks only about a plan that recreates a resource.
func confirms(p *plan.Plan) bool {
	if p.Request.Force {
		return false
	}
	for _, stack := range p.Review.All() {
		if slices.ContainsFunc(stack.Changes, func(c events.Change) bool { return c.Replacement == events.Recreated }) {
			return true
		}
	}
	return false
}
