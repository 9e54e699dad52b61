package run

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
)

// A reader claims its producer only while nobody holds that, and a producer sees the claims as it takes its lease.
// Both are writes of the producer's item, so of two runs that meet, the second always learns of the first.

// secureTies makes the plan's claims, and reports whether all that it relies on still holds. The run holds its leases.
func (h *holding) secureTies() (hold bool, err error) {
	ties := h.plan.Ties
	if slices.ContainsFunc(ties.Guarded, h.hasNewReader) {
		return false, nil
	}
	var broken atomic.Bool
	note := func(holds bool, err error) error {
		if !holds {
			broken.Store(true)
		}
		return err
	}
	err = store.All(
		func() error {
			return store.Each(ties.Readers, func(_ int, readers plan.Readers) error { return note(h.claimReads(readers)) })
		},
		func() error {
			return store.Each(ties.Exports, func(_ int, export plan.Export) error { return note(h.claimName(export)) })
		})
	return !broken.Load(), err
}

// hasNewReader overlooks a claim by an earlier try of this run, which had checked the same before it.
func (h *holding) hasNewReader(g plan.Guarded) bool {
	i := slices.Index(h.stacks, g.Stack)
	if i < 0 {
		return false
	}
	readers := h.attempt.Leases[i].Readers
	return readers.Revision != g.Revision && !readers.ClaimedLastBy(h.in.Run)
}

func claimsOf(run string, stacks []state.ID) []store.Claim {
	claims := make([]store.Claim, len(stacks))
	for i, id := range stacks {
		claims[i] = store.Claim{Stack: id, Run: run}
	}
	return claims
}

// claimReads claims a producer, and reports whether its state is still what the plan read.
func (h *holding) claimReads(readers plan.Readers) (holds bool, err error) {
	files := h.inst.Store
	sources := slices.DeleteFunc(slices.Clone(h.plan.Ties.Sources), func(s plan.Seen) bool { return s.Stack.Root() != readers.Producer })
	var tree state.Tree
	read := func() (err error) {
		if len(sources) == 0 { // the run holds it
			return nil
		}
		ids := make([]state.ID, len(sources))
		for i, s := range sources {
			ids[i] = s.Stack
		}
		tree, err = files.Tree(h.ctx, readers.Producer, ids...)
		return err
	}
	var item store.Lease
	err = store.All(read, func() (err error) {
		item, holds, err = files.ClaimReads(h.ctx, readers.Producer, h.in.Run, claimsOf(h.in.Run, readers.Stacks))
		return err
	})
	if err == nil && holds && !item.Vouches(tree) {
		err = read()
	}
	hasMoved := func(s plan.Seen) bool { return tree[s.Stack] == nil || tree[s.Stack].Stored.ETag != s.ETag }
	return holds && !slices.ContainsFunc(sources, hasMoved), err
}

// claimName claims an export's name, also from a stack that no longer has any use for it.
func (h *holding) claimName(export plan.Export) (claimed bool, err error) {
	files, claim := h.inst.Store, store.Claim{Stack: export.Stack, Run: h.in.Run}
	claimed, err = files.ClaimName(h.ctx, export.Name, claim, store.NameClaim{})
	if claimed || err != nil {
		return claimed, err
	}
	item, err := files.NameClaim(h.ctx, export.Stack.Region, export.Name)
	if err != nil {
		return false, err
	}
	if inUse, err := h.usesName(item.Claim(), export.Name); inUse || err != nil {
		return false, err
	}
	return files.ClaimName(h.ctx, export.Name, claim, item)
}

// usesName reports whether the stack that claimed a name last exports it, or may be about to.
func (h *holding) usesName(last store.Claim, name string) (bool, error) {
	if slices.Contains(h.stacks, last.Stack) { // the plan moves the export
		return false, nil
	}
	if counts, err := h.inst.Store.Counts(h.ctx, last); counts || err != nil {
		return counts, err
	}
	tree, err := h.inst.Store.Tree(h.ctx, last.Stack)
	for _, stack := range tree {
		if _, exports := stack.Export(name); exports {
			return true, nil
		}
	}
	return false, err
}

// releaseClaims removes the claims of the readers whose state now speaks for them. One that is left does not
// count once its journal is closed, and the producer's next run clears it away, so a failure changes nothing.
func (e ending) releaseClaims(ctx context.Context) {
	_ = store.Each(e.plan.Ties.Readers, func(_ int, readers plan.Readers) error {
		done := slices.DeleteFunc(slices.Clone(readers.Stacks), func(id state.ID) bool { return e.releaseOf(id).Closed == "" })
		if len(done) == 0 {
			return nil
		}
		return e.inst.Store.ReleaseReads(ctx, readers.Producer, claimsOf(e.last.Run, done), "")
	})
}
