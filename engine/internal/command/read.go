package command

import (
	"errors"
	"fmt"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lease"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
)

// Input reads the state of the selected stacks. expected, which may be nil, gives the nested stacks
// that one may have without a row in its state. A planner returns its error as it is.
func (s *Survey) Input(stacks []state.ID, expected func(state.ID) []state.ID) (plan.Input, error) {
	trees, errs := make([]state.Tree, len(stacks)), make([]error, len(stacks))
	_ = store.Each(stacks, func(i int, id state.ID) error { // every stack's error is reported
		var nested []state.ID
		if expected != nil {
			nested = expected(id)
		}
		trees[i], errs[i] = s.Read(id, nested)
		return nil
	})
	in := plan.Input{
		Run: s.Run.ID, Request: s.App.Request, Target: s.target(),
		Stacks: stacks, States: map[state.ID]state.Tree{}, Facts: s.World, Preview: s.Preview,
	}
	for i, id := range stacks {
		in.States[id], s.trees[id] = trees[i], trees[i]
	}
	switch err := errors.Join(errs...); {
	case errors.Is(err, ErrSuperseded):
		return in, ErrSuperseded
	case err != nil:
		return in, err
	}
	err := s.RequireIdle()
	if err == nil {
		in.Request, err = s.withLogicalIDs(in.Request)
	}
	return in, err
}

// RequireIdle fails if Read has met a busy stack. A planner that returns this error has the run queue, and plan again.
func (s *Survey) RequireIdle() error {
	if len(s.busy) > 0 {
		return errBusy
	}
	return nil
}

// Read gives a stack's state as it is once its lease has been seen to be free. It gives nil for a busy stack.
func (s *Survey) Read(id state.ID, nested []state.ID) (state.Tree, error) {
	ctx, files := s.Ctx, s.Installation.Store
	var (
		item          store.Lease
		tree          state.Tree
		foreignHolder string
		cdkdJournal   store.Object
	)
	err := store.All(
		func() (err error) { item, err = s.checkOrder(id); return },
		func() error { tree, _ = files.Tree(ctx, id, nested...); return nil }, // a failure repeats below
		func() error { _, _ = s.cdkdMoves(); return nil },                     // heedCdkd gets the same answer
		func() (err error) { foreignHolder, err = files.ForeignHolder(ctx, id, s.Installation.Now()); return },
		func() (err error) {
			cdkdJournal, err = files.Get(ctx, files.Beside(id, "rollback-journal.json"))
			return
		})
	if err != nil {
		return nil, err
	}
	if busy := item.Busy() || foreignHolder != ""; busy {
		if !s.App.Request.DryRun {
			s.add(&s.busy, id)
			return nil, nil
		}
		s.warn(id, fault.New(fault.StateUnsettled, "", "another run holds it or was cut short, so its state may be behind"))
	}
	if err := s.readClaims(id, item.Readers); err != nil {
		return nil, err
	}
	if cdkdJournal.ETag != "" {
		s.warn(id, fault.New(fault.ForeignJournal, "Finish that with `cdkd rollback "+id.Name+"`, or check the stack with `stackrun drift`.",
			"cdkd left a rollback journal, which is not replayed"))
	}
	if len(tree) == 0 && s.command.Deploys && !s.App.Request.IgnoreCloudformationStack {
		s.World.ExpectFirstDeploy(id)
	}
	if !item.Vouches(tree) {
		if tree, err = files.Tree(ctx, id, nested...); err != nil {
			return tree, err
		}
	}
	if err := s.heedCdkd(id, nested, tree); err != nil {
		return tree, err
	}
	if err := files.Unmask(ctx, tree); err != nil {
		return tree, err
	}
	if err := s.refuseDeparting(id, tree); err != nil {
		return tree, err
	}
	return tree, s.claim(id, item, tree)
}

// claim gives a new stack to the uploading app. One that has state is claimed only once a person has agreed.
func (s *Survey) claim(id state.ID, item store.Lease, tree state.Tree) error {
	switch {
	case !s.fromUpload() || item.App != "":
		return nil
	case len(tree) > 0:
		s.add(&s.Unclaimed, id)
	case s.command.Deploys && !s.App.Request.DryRun:
		return lease.NewManager(s.Installation).Claim(s.Ctx, id, s.Run.App)
	}
	return nil
}

// checkOrder reads a stack's lease, and refuses an upload that is not the newest, or is of another app.
func (s *Survey) checkOrder(id state.ID) (store.Lease, error) {
	item, err := s.Installation.Store.Lease(s.Ctx, id)
	if err != nil {
		return item, err
	}
	s.mu.Lock()
	s.Leases[id] = item
	s.mu.Unlock()
	mark := s.command.Mark(s.Run, s.App.Request)
	switch {
	case !s.fromUpload(): // a person at a terminal is never superseded
	case item.App != "" && item.App != s.Run.App:
		return item, lease.OwnedBy(id, fmt.Sprintf("the app %q", item.App))
	case mark != "" && item.Mark > mark:
		return item, ErrSuperseded
	}
	return item, nil
}
