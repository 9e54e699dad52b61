// Package scrubcmd is the command that takes secrets out of state files.
package scrubcmd

import (
	"context"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/scrub"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// Command is `scrub`.
var Command = command.Command{
	Select:             scrub.Named,
	TakesDummies:       true,
	Unreached:          unreached,
	Plan:               planScrub,
	ConfirmsAtTerminal: func(p *plan.Plan) bool { return p.Request.PurgeHistory },
	OffersTemplates:    examined,
	Slice:              slice,
	SliceKind:          events.NextScrub,
	Conclude:           conclude,
}

// examined lists the top-level stacks whose state could be judged by the assembly.
func examined(p *plan.Plan) []state.ID {
	var ids []state.ID
	for _, r := range p.Review.Scrubbed {
		if id := stackOf(r); id == id.Root() && r.Refusal == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// scrubbing is the action of a scrub's steps, each of which stands for one tree of stacks.
const scrubbing plan.Action = "scrub"

// NewScrubber sets a scrubber up for an installation. hold is called before each write.
func NewScrubber(
	ctx context.Context, inst *installation.Installation, app scrub.App, request events.Request, mode scrub.Mode, hold func(state.ID) error,
) *scrub.Scrubber {
	return scrub.New(ctx, scrub.Options{
		Store: inst.Store, World: inst.ReadOnlyWorld(ctx, request), Account: inst.Account, Now: inst.Now,
		App: app, Mode: mode, Purge: request.PurgeHistory, Hold: hold,
	})
}

// open gives the stacks that a request selects, and the templates of all.
func open(app *plan.App) (scrub.Selection, scrub.App, error) {
	chosen, err := scrub.Select(app)
	if err != nil {
		return chosen, nil, err
	}
	sources, err := scrub.Open(app)
	return chosen, sources, err
}

// unreached reports an account's stacks as not examined.
func unreached(in plan.Input, why *events.Problem) *plan.Plan {
	var results []events.ScrubResult
	for _, id := range in.Stacks {
		results = append(results, scrub.Refused(id, new(*why)))
	}
	in.Stacks = nil
	return plan.Assemble(in, nil, scrub.Review(results))
}

// planScrub rehearses a scrub. Only if that finds something to write does the run take leases.
func planScrub(s *command.Survey) (*plan.Plan, error) {
	chosen, app, err := open(s.App)
	if err != nil {
		return nil, err
	}
	files, states, err := readFiles(s, app, chosen.Stacks)
	if err != nil {
		return nil, err
	}

	request, mode := s.App.Request, scrub.Rehearse
	if request.DryRun {
		mode = scrub.Look
	}
	scrubber := NewScrubber(s.Ctx, s.Installation, app, request, mode, nil)
	scrubber.World.Elsewhere = s.World.Elsewhere
	var lane plan.Lane
	for _, id := range app.Order(chosen.Stacks, states) {
		if err := scrubber.Examine(files[id]); err != nil {
			return nil, err
		}
		if app[id].Refusal == nil && len(files[id].Tree) > 0 {
			lane.Stacks = append(lane.Stacks, id)
			lane.Steps = append(lane.Steps, plan.Step{Key: id.String(), Action: scrubbing, Kind: events.NextScrub, Stack: id})
		}
	}
	results, err := scrubber.Close(chosen.Stacks)
	if err != nil {
		return nil, err
	}

	review := scrub.Review(append(chosen.Refused, results...))
	review.Warnings = chosen.Warnings
	in := plan.Input{Run: s.Run.ID, Request: request, States: states}
	if !scrub.Repairable(results) || request.DryRun {
		return plan.Assemble(in, nil, review), nil
	}
	in.Stacks = lane.Stacks // the outputs of any other stack would be copied into the plan
	return plan.Assemble(in, []plan.Lane{lane}, review), nil
}

// readFiles reads the stacks' files. One that cannot be had refuses its own tree, and no other.
func readFiles(s *command.Survey, app scrub.App, stacks []state.ID) (map[state.ID]scrub.Files, map[state.ID]state.Tree, error) {
	files, states := map[state.ID]scrub.Files{}, map[state.ID]state.Tree{}
	var mu sync.Mutex
	err := store.Each(stacks, func(_ int, id state.ID) error {
		_, refusal := s.Read(id, nil)
		if refusal != nil && !fault.Coded(refusal) {
			return refusal
		}
		found, err := scrub.Read(s.Ctx, s.Installation.Store, id)
		mu.Lock()
		defer mu.Unlock()
		files[id], states[id] = found, found.Tree
		if refusal != nil {
			app[id].Refusal = &fault.List(refusal, "")[0]
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return files, states, s.RequireIdle()
}
