// Package importcmd is the command that takes existing resources into a stack's state.
package importcmd

import (
	"context"
	"maps"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/adopt"
	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/events"
)

// Command is `import`. It asks also with --force, which here means to overwrite state.
var Command = command.Command{
	Select:         selectStack,
	Plan:           planImport,
	Confirms:       command.Always,
	KeepsTemplates: true,
	Slice:          slice,
	SliceKind:      events.NextImport,
}

func selectStack(app *plan.App) ([]*assembly.Stack, error) {
	stacks, err := app.Select(false)
	if err == nil && len(stacks) != 1 {
		return nil, fault.New(fault.StackNotSelected, "Name one; `stackrun list` shows them.",
			"an import takes one stack, and %d are selected", len(stacks))
	}
	return stacks, err
}

func planImport(s *command.Survey) (*plan.Plan, error) {
	s.World.WatchProducers = true // what it records as read must hold, as for a deploy
	_, ids := s.Selected()
	in, err := s.Input(ids, s.NestedIDs)
	if err != nil {
		return nil, err
	}
	return adopt.Plan(s.Ctx, s.World, s.App, in)
}

func slice(ctx context.Context, s command.Slice) (execute.Outcome, error) {
	return adopt.Slice(ctx, s.Env, s.Lane)
}

// IDs gathers an import's ids from a mapping, which may be nil, and from LogicalId=id items, which outrank it.
func IDs(name string, mapping []byte, items []string) (events.Pairs, error) {
	var ids events.Pairs
	if mapping != nil {
		mapped, err := adopt.ParseMapping(name, mapping)
		if err != nil {
			return nil, err
		}
		ids = events.Pairs(mapped)
	}
	listed := adopt.Given{}
	for i, item := range items {
		key, id, ok := strings.Cut(adopt.Tidy(item), "=")
		if !ok {
			return nil, fault.New(fault.UsageError, "Write it as --resource 'Route=rtb-0a1b|0.0.0.0/0'.",
				"--resource number %d is not of the form LogicalId=id", i+1)
		}
		if err := listed.Add(key, id); err != nil {
			return nil, err
		}
	}
	if ids == nil && len(listed) > 0 {
		ids = events.Pairs{}
	}
	maps.Copy(ids, listed)
	return ids, nil
}
