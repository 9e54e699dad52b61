package execute

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
)

// This file settles a race of two stacks for one name or place. See store.Reservation.

// reservable lists the things of a record that no other stack may have too.
func (t *turn) reservable(r *state.Record) []catalog.Thing {
	if r.Own.GeneratedName != "" || t.Plan.Request.AllowSharedResources {
		return nil
	}
	return slices.DeleteFunc(plan.Claims(r, t.Stack.Region), func(thing catalog.Thing) bool { return thing.Sharing == catalog.Anywhere })
}

// reserve reserves a record's things, and meanwhile has look ask AWS whether they are free.
func (t *turn) reserve(r *state.Record, look func() error) error {
	things := t.reservable(r)
	rivals := make([]store.Reservation, len(things))
	reserveAll := func() error {
		return store.Each(things, func(i int, thing catalog.Thing) (err error) {
			rivals[i], err = t.Store.Reserve(t.ctx, thing.Key, t.Stack.Root(), t.Plan.Run, t.Clock.Now(), rivals[i])
			return err
		})
	}
	isContested := func() bool {
		return slices.ContainsFunc(rivals, func(r store.Reservation) bool { return r.Lease != "" })
	}
	var refusal error
	err := store.All(reserveAll, func() error { refusal = look(); return nil })
	if err = cmp.Or(refusal, err); err != nil {
		return err
	}
	for isContested() {
		if err := store.Each(things, func(i int, thing catalog.Thing) error { return t.yieldTo(rivals[i], thing, r) }); err != nil {
			return err
		}
		// The rival may have created it and ended since the last look. And if AWS has it, the rival must stay
		// on record: its create may be one that it has yet to find.
		if err := look(); err != nil {
			return err
		}
		if err := reserveAll(); err != nil {
			return err
		}
	}
	return nil
}

// yieldTo refuses a thing that another stack is creating, or has recorded although AWS may not show it yet.
func (t *turn) yieldTo(rival store.Reservation, thing catalog.Thing, r *state.Record) error {
	if rival.Lease == "" {
		return nil
	}
	switch binds, err := t.Store.Binds(t.ctx, rival); {
	case err != nil:
		return err
	case binds:
		return fault.New(fault.OwnedElsewhere,
			"Choose another name or parent. If that run was killed, a deploy or destroy of "+rival.Stack+" settles it.",
			"run %s of the stack %s (%s) is creating the same %s", rival.Run, rival.Stack, rival.Region, thing.Kind)
	case t.Plan.Request.TakeOver && t.World.Upserts(r.Type):
		return nil
	}
	owner, isRecorded, err := t.recordedBy(rival, thing)
	if isRecorded {
		return plan.Owned("the "+thing.Kind, owner, t.Stack)
	}
	return err
}

func (t *turn) recordedBy(rival store.Reservation, thing catalog.Thing) (owner plan.Owner, found bool, err error) {
	tree, err := t.Store.TreeOf(t.ctx, rival)
	owner, found = plan.OwnerOf([]catalog.Thing{thing}, slices.Collect(maps.Values(tree)))
	return owner, found, err
}

// askOrDrop looks for the create of an earlier run, unless another stack has found its name free since,
// and taken it. What has that name is then not ours, however much it looks like it.
func (t *turn) askOrDrop(pending *state.Record, slot string) error {
	for _, thing := range t.reservable(pending) {
		rival, err := t.Store.Rival(t.ctx, thing.Key, t.Stack.Root())
		if err != nil {
			return err
		}
		switch _, isTheirs, err := t.recordedBy(rival, thing); {
		case err != nil:
			return err
		case isTheirs:
			t.write(t.Stack, Entry{Edits: []state.Edit{state.Put(t.Stack, state.Pending, t.LogicalID, nil)}})
			return nil
		}
	}
	t.ask(pending, slot)
	return nil
}
