package run

import (
	"cmp"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
)

// reading is a stack's state, and who holds cdkd's lock on it.
type reading struct {
	tree          state.Tree
	foreignHolder string
}

func (l *locking) read(id state.ID) (r reading, err error) {
	files := l.inst.Store
	err = store.All(
		func() (err error) { r.foreignHolder, err = files.ForeignHolder(l.ctx, id, l.inst.Now()); return },
		func() (err error) { r.tree, err = files.Tree(l.ctx, id, l.plan.Known(id)...); return })
	return r, err
}

// readEarly reads the stacks while their leases are being taken, which saves verify a round trip.
// It leaves out those that a lease is unlikely to vouch for, and those that it cannot read.
func (l *locking) readEarly() []reading {
	readings := make([]reading, len(l.stacks))
	_ = store.Each(l.stacks, func(i int, id state.ID) error {
		if hasQueued, isNew := l.in.Tries > 0, len(l.plan.Known(id)) == 0; hasQueued || isNew {
			return nil
		}
		if r, err := l.read(id); err == nil {
			readings[i] = r
		}
		return nil
	})
	return readings
}

// verify looks for cdkd's lock, and for state that has changed since the plan.
func (l *locking) verify(readings []reading) (foreignHolder string, moved bool, err error) {
	err = store.Each(l.stacks, func(i int, id state.ID) (err error) {
		if !l.attempt.Leases[i].Vouches(readings[i].tree) {
			readings[i], err = l.read(id)
		}
		return err
	})
	for i, r := range readings {
		foreignHolder = cmp.Or(foreignHolder, r.foreignHolder)
		moved = moved || !l.isAsPlanned(l.stacks[i], r.tree)
	}
	return foreignHolder, moved, err
}

func (l *locking) isAsPlanned(root state.ID, tree state.Tree) bool {
	for _, stack := range tree {
		if !slices.Contains(l.plan.Inputs, plan.Seen{Stack: stack.ID(), ETag: stack.Stored.ETag}) {
			return false
		}
	}
	return len(tree) == len(l.plan.Known(root))
}
