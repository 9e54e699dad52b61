// Package exportcmd is the command that hands stacks to CloudFormation.
package exportcmd

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/export"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/events"
)

// Command is `export`. Its steps run in the import handler, which has all the access that they need.
var Command = command.Command{
	Select:    func(app *plan.App) ([]*assembly.Stack, error) { return app.Select(false) },
	Plan:      planExport,
	Confirms:  command.Always,
	Slice:     slice,
	SliceKind: events.NextImport,
}

func planExport(s *command.Survey) (*plan.Plan, error) {
	in, err := s.DeployInput()
	if err != nil {
		return nil, err
	}
	return export.Plan(s.Ctx, s.World, s.App, in)
}

func slice(ctx context.Context, s command.Slice) (execute.Outcome, error) {
	return export.Slice(ctx, s.Env, s.Lane)
}
