package run

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lease"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/runfiles"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// placing is a run's entry into the upload order of its stacks. It comes only once the run has a plan that is
// not refused, so that a refused run supersedes nothing.
type placing struct {
	*Service
	run  *events.Run
	plan *plan.Plan
	mark string
	seen map[state.ID]store.Lease // each selected stack's lease, as the survey read it
}

// placement is how that went.
type placement struct {
	// overtaken says that a newer run has come first on some stack.
	overtaken bool
	// stale says that a stack which the plan leaves alone, and so does not lock, may have changed since it was read.
	stale    bool
	warnings []events.Problem
}

// raiseMarks also ends the wait of the uploads that the run supersedes.
func (p placing) raiseMarks(ctx context.Context) (placement, error) {
	stacks := slices.SortedFunc(maps.Keys(p.seen), state.ID.Compare)
	was, raised := make([]store.Lease, len(stacks)), make([]bool, len(stacks))
	err := store.Each(stacks, func(i int, id state.ID) (err error) {
		was[i], raised[i], err = p.inst.Store.RaiseMark(ctx, id, p.mark, p.run.ID, p.run.App)
		return err
	})
	if err != nil {
		return placement{}, err
	}
	var result placement
	var older []string
	locked := p.plan.Stacks()
	for i, id := range stacks {
		if !raised[i] {
			result.overtaken = true
			continue
		}
		result.stale = result.stale || !slices.Contains(locked, id) && !unchangedSince(p.seen[id], was[i], p.mark)
		if was[i].MarkRun != p.run.ID && lease.MarkedByUpload(was[i]) && !slices.Contains(older, was[i].MarkRun) {
			older = append(older, was[i].MarkRun)
		}
	}
	for _, id := range older {
		result.warnings = append(result.warnings, p.supersede(ctx, id)...)
	}
	return result, nil
}

// unchangedSince reports whether no older run can have written a stack between two readings of its lease.
func unchangedSince(before, now store.Lease, mark string) bool {
	markedBefore := before.Mark == mark // it then kept older runs out
	return markedBefore || !now.Busy() && now.Left != "" && now.Left == before.Left
}

// supersede ends an older run's wait, and warns of the changes that go undeployed with it.
func (p placing) supersede(ctx context.Context, older string) []events.Problem {
	run, err := p.inst.Store.Run(ctx, older)
	if fault.Is(err, fault.RunNotFound) || err == nil && (run.Status.Ended() || run.Status == events.Running) {
		return nil
	}
	var review *events.Plan
	if err == nil {
		err = store.All(
			func() error { return p.gate.Supersede(ctx, older, p.run.ID) },
			func() (err error) { review, err = runfiles.Review(ctx, p.inst.Store, run); return })
	}
	if err != nil {
		return []events.Problem{*fault.New(fault.SupersedeFailed, "",
			"run %s may still show as waiting, but can no longer be deployed: %v", older, err)}
	}
	if review == nil {
		return nil
	}
	var dropped []state.ID
	for _, stack := range review.All() {
		root := state.ID{Name: stack.Stack, Region: stack.Region}.Root()
		_, covered := p.seen[root]
		if !covered && len(stack.Changes)+len(stack.OutputChanges) > 0 && !slices.Contains(dropped, root) {
			dropped = append(dropped, root)
		}
	}
	return droppedWarning(older, dropped)
}

// droppedWarning names the stacks of a superseded run that the newer one does not cover. With none, it is empty.
func droppedWarning(superseded string, stacks []state.ID) []events.Problem {
	if len(stacks) == 0 {
		return nil
	}
	var names []string
	for _, id := range stacks {
		names = append(names, id.Name+" in "+id.Region)
	}
	slices.Sort(names)
	return []events.Problem{*fault.New(fault.StacksDropped, "Upload or deploy those stacks again.",
		"run %s is superseded by a run of fewer stacks, so it leaves these as they are: %s", superseded, strings.Join(names, ", "))}
}

// warnOfDropped tells a superseded run which of its stacks no newer run has taken on.
func (s *Service) warnOfDropped(ctx context.Context, h host, stacks []state.ID) error {
	run, err := h.lastRecord(ctx)
	if err != nil {
		return err
	}
	leases, err := s.leases.Read(ctx, stacks)
	if err != nil {
		return err
	}
	var dropped []state.ID
	for i, item := range leases {
		if item.Mark <= lease.Mark(run) {
			dropped = append(dropped, stacks[i])
		}
	}
	if warnings := droppedWarning(run.ID, dropped); len(warnings) > 0 {
		return h.warn(ctx, &warnings[0])
	}
	return nil
}
