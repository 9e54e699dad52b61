package run

import (
	"cmp"
	"context"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/lease"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// holding is one account's part of a call of Lock.
type holding struct {
	share
	ctx    context.Context
	in     events.Payload
	stacks []state.ID // sorted

	attempt  lease.Attempt
	readings []reading
	glance   lease.Glance
	// foreignHolder has cdkd's lock on a stack, or is a gc. outdated says that something which the plan relies on has changed.
	foreignHolder string
	outdated      bool
}

func newHolding(ctx context.Context, in events.Payload, sh share) *holding {
	return &holding{share: sh, ctx: ctx, in: in, stacks: slices.SortedFunc(slices.Values(sh.plan.Stacks()), state.ID.Compare)}
}

func (h *holding) hasAbandonedJournal() bool {
	return slices.ContainsFunc(h.attempt.Leases, func(item store.Lease) bool { return item.Journal != h.in.Run })
}

// check finds out whether the plan still holds. The run has its leases.
func (h *holding) check() error {
	var moved, tiesHold bool
	var collector string
	err := store.All(
		func() (err error) { collector, err = h.collector(); return },
		func() (err error) { h.foreignHolder, moved, err = h.verify(); return },
		func() (err error) { tiesHold, err = h.secureTies(); return })
	h.foreignHolder, h.outdated = cmp.Or(h.foreignHolder, collector), moved || !tiesHold
	return err
}

// collector names a gc that could delete an asset after the run has found it to be there.
func (h *holding) collector() (string, error) {
	if !h.plan.ReliesOnAssets() {
		return "", nil
	}
	return h.leases.Collector(h.ctx, store.Holder{Run: h.in.Run}, h.glance)
}

// glanceForCollector goes beside the taking of the leases.
func (h *holding) glanceForCollector() {
	if hasQueued := h.in.Tries > 0; h.plan.ReliesOnAssets() && !hasQueued {
		h.glance = h.leases.Glance(h.ctx)
	}
}

// claimStacks gives the uploading app those of the stacks that it does not have yet.
func (h *holding) claimStacks(run *events.Run) error {
	return store.Each(h.stacks, func(i int, id state.ID) error {
		if !run.ActsForApp() || id == store.Assets || h.attempt.Leases[i].App == run.App {
			return nil
		}
		return h.leases.Claim(h.ctx, id, run.App)
	})
}
