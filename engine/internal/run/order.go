package run

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/installation"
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
	seen []sighting
}

// sighting is a selected stack, with its lease as the survey read it.
type sighting struct {
	inst *installation.Installation
	// label is the account's id, if the run names accounts.
	label string
	id    state.ID
	lease store.Lease
}

func (s sighting) place() plan.Placed { return plan.Placed{Account: s.inst.Account, ID: s.id} }

// surveyed lists, in order, the stacks whose leases a round has read.
func surveyed(scope *command.Scope) []sighting {
	var all []sighting
	for _, survey := range scope.Surveys {
		label := ""
		if len(scope.Accounts) > 0 {
			label = survey.App.Account
		}
		for _, id := range slices.SortedFunc(maps.Keys(survey.Leases), state.ID.Compare) {
			all = append(all, sighting{survey.Installation, label, id, survey.Leases[id]})
		}
	}
	return all
}

// locked lists the stacks that a plan changes, without their leases.
func (s *Service) locked(p *plan.Plan) []sighting {
	var all []sighting
	for _, sh := range s.shares(p) {
		for _, id := range sh.plan.Stacks() {
			all = append(all, sighting{inst: sh.inst, label: sh.label(), id: id})
		}
	}
	return all
}

func placesOf(stacks []sighting) map[plan.Placed]bool {
	places := map[plan.Placed]bool{}
	for _, stack := range stacks {
		places[stack.place()] = true
	}
	return places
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
	was, raised := make([]store.Lease, len(p.seen)), make([]bool, len(p.seen))
	err := store.Each(p.seen, func(i int, stack sighting) (err error) {
		was[i], raised[i], err = stack.inst.Store.RaiseMark(ctx, stack.id, p.mark, p.run.ID, p.run.App)
		return err
	})
	if err != nil {
		return placement{}, err
	}
	var result placement
	var older []string
	locked := placesOf(p.locked(p.plan))
	for i, stack := range p.seen {
		if !raised[i] {
			result.overtaken = true
			continue
		}
		result.stale = result.stale || !locked[stack.place()] && !unchangedSince(stack.lease, was[i], p.mark)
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
	return markedBefore || !now.Busy() && now.Stamp() != "" && now.Stamp() == before.Stamp()
}

// supersede ends an older run's wait, and warns of the changes that go undeployed with it. A run that is at
// another wave is left alone: it is superseded only once the newer one has come as far.
func (p placing) supersede(ctx context.Context, older string) []events.Problem {
	run, err := p.inst.Store.Run(ctx, older)
	if fault.Is(err, fault.RunNotFound) || err == nil && (run.Status.Ended() || run.Status == events.Running) {
		return nil
	}
	var review *events.Plan
	if err == nil {
		review, err = runfiles.Review(ctx, p.inst.Store, run)
	}
	dropped, overlaps := p.compare(review)
	if err == nil && run.Wave > 1 && !overlaps {
		return nil
	}
	if err == nil {
		err = p.gate.Supersede(ctx, older, p.run.ID)
	}
	if err != nil {
		return []events.Problem{*fault.New(fault.SupersedeFailed, "",
			"run %s may still show as waiting, but can no longer be deployed: %v", older, err)}
	}
	return droppedWarning(older, dropped)
}

// compare names the stacks that an older plan, which may be nil, changes and this run does not cover.
// It also reports whether the two have any stack in common.
func (p placing) compare(older *events.Plan) (dropped []string, overlaps bool) {
	if older == nil {
		return nil, false
	}
	covered := placesOf(p.seen)
	for _, stack := range older.All() {
		root := state.ID{Name: stack.Stack, Region: stack.Region}.Root()
		switch {
		case covered[plan.Placed{Account: cmp.Or(stack.Account, p.inst.Account), ID: root}]:
			overlaps = true
		case len(stack.Changes)+len(stack.OutputChanges) > 0:
			dropped = append(dropped, describe(root, stack.Account))
		}
	}
	return dropped, overlaps
}

func describe(id state.ID, label string) string { return inAccount(id.Name+" in "+id.Region, label) }

// droppedWarning names the stacks of a superseded run that the newer one does not cover. With none, it is empty.
func droppedWarning(superseded string, stacks []string) []events.Problem {
	if len(stacks) == 0 {
		return nil
	}
	slices.Sort(stacks)
	return []events.Problem{*fault.New(fault.StacksDropped, "Upload or deploy those stacks again.",
		"run %s is superseded by a run of fewer stacks, so it leaves these as they are: %s",
		superseded, strings.Join(slices.Compact(stacks), ", "))}
}

// warnOfDropped tells a superseded run which of its stacks no newer run has taken on.
func (s *Service) warnOfDropped(ctx context.Context, h host, stacks []sighting) error {
	run, err := h.lastRecord(ctx)
	if err != nil {
		return err
	}
	leases, err := readLeases(ctx, stacks)
	if err != nil {
		return err
	}
	var dropped []string
	for i, item := range leases {
		if item.Mark <= lease.Mark(run) {
			dropped = append(dropped, describe(stacks[i].id, stacks[i].label))
		}
	}
	if warnings := droppedWarning(run.ID, dropped); len(warnings) > 0 {
		return h.warn(ctx, &warnings[0])
	}
	return nil
}

// readLeases gives the stacks' leases as they are now.
func readLeases(ctx context.Context, stacks []sighting) ([]store.Lease, error) {
	leases := make([]store.Lease, len(stacks))
	err := store.Each(stacks, func(i int, stack sighting) (err error) {
		leases[i], err = stack.inst.Store.Lease(ctx, stack.id)
		return err
	})
	return leases, err
}

// superseder names the newer run that has superseded an upload, or is empty. The leases are those of one view's stacks.
func (s *Service) superseder(run *events.Run, view *plan.Plan, leases []store.Lease) string {
	mark := s.commands[view.Request.Command].Mark(run, view.Request)
	if run.Upload == nil || mark == "" || view.Ties.Awaited {
		return ""
	}
	return lease.Newer(mark, leases)
}

// findSuperseder is superseder for a whole plan whose leases have not been read.
func (s *Service) findSuperseder(ctx context.Context, run *events.Run, p *plan.Plan) (string, error) {
	shares := s.changing(p)
	newer := make([]string, len(shares))
	err := store.Each(shares, func(i int, sh share) error {
		leases, err := sh.leases.Read(ctx, sh.plan.Stacks())
		newer[i] = s.superseder(run, sh.plan, leases)
		return err
	})
	return cmp.Or(newer...), err
}
