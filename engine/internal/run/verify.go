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

func (h *holding) read(id state.ID) (r reading, err error) {
	files := h.inst.Store
	err = store.All(
		func() (err error) { r.foreignHolder, err = files.ForeignHolder(h.ctx, id, h.inst.Now()); return },
		func() (err error) { r.tree, err = files.Tree(h.ctx, id, h.plan.Known(id)...); return })
	return r, err
}

// readEarly reads the stacks while their leases are being taken, which saves verify a round trip.
// It leaves out those that it cannot read, and all if the leases are likely to be another run's.
func (h *holding) readEarly() {
	h.readings = make([]reading, len(h.stacks))
	if hasQueued := h.in.Tries > 0; hasQueued {
		return
	}
	_ = store.Each(h.stacks, func(i int, id state.ID) error {
		if r, err := h.read(id); err == nil {
			h.readings[i] = r
		}
		return nil
	})
}

// verify looks for cdkd's lock, and for state that has changed since the plan.
func (h *holding) verify() (foreignHolder string, moved bool, err error) {
	readings := h.readings
	err = store.Each(h.stacks, func(i int, id state.ID) (err error) {
		if !h.attempt.Leases[i].Vouches(readings[i].tree) {
			readings[i], err = h.read(id)
		}
		return err
	})
	for i, r := range readings {
		foreignHolder = cmp.Or(foreignHolder, r.foreignHolder)
		moved = moved || !h.isAsPlanned(h.stacks[i], r.tree)
	}
	return foreignHolder, moved, err
}

func (h *holding) isAsPlanned(root state.ID, tree state.Tree) bool {
	for _, stack := range tree {
		if !slices.Contains(h.plan.Inputs, plan.Seen{Stack: stack.ID(), ETag: stack.Stored.ETag}) {
			return false
		}
	}
	return len(tree) == len(h.plan.Known(root))
}
