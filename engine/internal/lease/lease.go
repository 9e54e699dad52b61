// Package lease decides who may write a stack. Runs and the nightly scrub both go through its Manager.
//
// A lease is the right of one run, its holder, to write one top-level stack and those nested in it. It expires
// unless a keeper renews it. Taking it also opens the holder's journal, and that stays open until state holds all
// that the holder did. A journal that is open without a live holder is abandoned, and the next run settles it.
// The items and their conditional writes are in store.
package lease

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	sfntypes "github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/runid"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
)

// How long a lease lasts unless it is renewed.
const (
	HandlerLife = 2 * time.Minute
	// DirectLife is short, since nothing but its expiry shows that a process has died.
	DirectLife = 20 * time.Second
	// ForeignGrace is how long past its expiry the lease of another account's pipeline is respected, since
	// Step Functions does not say across accounts whether an execution still runs.
	ForeignGrace = 30 * time.Minute
)

// Manager takes, inspects and releases an installation's leases.
type Manager struct{ inst *installation.Installation }

// NewManager makes no call.
func NewManager(inst *installation.Installation) *Manager { return &Manager{inst} }

// Read gives the leases of stacks, in their order.
func (m *Manager) Read(ctx context.Context, stacks []state.ID) ([]store.Lease, error) {
	leases := make([]store.Lease, len(stacks))
	err := store.Each(stacks, func(i int, id state.ID) (err error) {
		leases[i], err = m.inst.Store.Lease(ctx, id)
		return err
	})
	return leases, err
}

// Attempt is how a try for several leases went.
type Attempt struct {
	// Leases are in the order of the stacks. One that was not tried is zero.
	Leases []store.Lease
	// Blocker says who holds one of them. It is empty if all were taken.
	Blocker string
	// MayHold says that some may have been taken, and have to be released if the run does not go on.
	MayHold bool
}

// TakeAll takes the leases of stacks, which are sorted, also from holders that have died. The first
// goes alone, so that of two runs for the same stacks, one gets them all.
func (m *Manager) TakeAll(ctx context.Context, stacks []state.ID, holder store.Holder, life time.Duration) (Attempt, error) {
	attempt := Attempt{Leases: make([]store.Lease, len(stacks)), MayHold: true}
	for _, group := range []struct{ from, to int }{{0, 1}, {1, len(stacks)}} {
		leases := attempt.Leases[group.from:group.to]
		err := store.Each(stacks[group.from:group.to], func(i int, id state.ID) (err error) {
			leases[i], err = m.take(ctx, id, holder, life)
			return err
		})
		if err != nil {
			return attempt, err
		}
		for i, lease := range leases {
			if lease.Owner != holder.Run {
				attempt.MayHold = group.from > 0
				attempt.Blocker = "run " + cmp.Or(lease.Owner, "that has just ended") + " holds " + stacks[group.from+i].Name
				return attempt, nil
			}
		}
	}
	return attempt, nil
}

func (m *Manager) take(ctx context.Context, id state.ID, holder store.Holder, life time.Duration) (store.Lease, error) {
	until := m.inst.Now().Add(life)
	lease, taken, err := m.inst.Store.Acquire(ctx, id, holder, until, store.Lease{})
	if taken || err != nil {
		return lease, err
	}
	if alive, err := m.holderAlive(ctx, lease); alive || err != nil {
		return lease, err
	}
	lease, _, err = m.inst.Store.Acquire(ctx, id, holder, until, lease)
	return lease, err
}

// TakeIdle takes a lease only if nobody holds it and no other journal is open. Otherwise it names the run that
// came first. The caller releases the lease however this ends, and checks the keeper before each write.
func (m *Manager) TakeIdle(ctx context.Context, id state.ID, run string) (keeper *store.Keeper, taken bool, rival string, err error) {
	now := m.inst.Now()
	keeper = m.Keeper(run, []state.ID{id}, HandlerLife)
	keeper.Taken(now)
	lease, taken, err := m.inst.Store.Acquire(ctx, id, store.Holder{Run: run}, now.Add(HandlerLife), store.Lease{})
	return keeper, taken && lease.Journal == run, lease.Journal, err
}

// Keeper renews a run's leases whenever it is checked.
func (m *Manager) Keeper(run string, stacks []state.ID, life time.Duration) *store.Keeper {
	return &store.Keeper{Store: m.inst.Store, Run: run, Stacks: stacks, Life: life, Now: m.inst.Now}
}

// holderAlive reports whether a lease's holder may still be at work.
func (m *Manager) holderAlive(ctx context.Context, lease store.Lease) (bool, error) {
	if lease.ExpiresAt > m.inst.Now().UnixMilli() {
		return true, nil
	}
	if lease.Execution == "" {
		return false, nil
	}
	// A pipeline renews nothing while it is in a Wait state.
	if execution, err := arn.Parse(lease.Execution); err == nil && execution.AccountID != m.inst.Home().Account {
		return lease.ExpiresAt > m.inst.Now().Add(-ForeignGrace).UnixMilli(), nil
	}
	in := &sfn.DescribeExecutionInput{ExecutionArn: &lease.Execution}
	out, err := m.inst.StepFunctions(lease.Execution).DescribeExecution(ctx, in)
	if err != nil {
		return false, cloud.IgnoreMissing(err)
	}
	return out.Status == sfntypes.ExecutionStatusRunning, nil
}

// Obstacle is why a stack's state cannot be trusted now. It is zero if state can be.
type Obstacle struct {
	// Holder is the live run, or the holder of cdkd's lock, that may be writing.
	Holder string
	// Abandoned is the run that stopped without closing its journal.
	Abandoned string
}

// Inspect is for a run that reads a stack without its lease. It frees the lease of a dead holder that kept no journal.
func (m *Manager) Inspect(ctx context.Context, id state.ID, run string) (Obstacle, error) {
	lease, err := m.inst.Store.Lease(ctx, id)
	if err != nil {
		return Obstacle{}, err
	}
	alive, err := m.holderAlive(ctx, lease)
	if err != nil {
		return Obstacle{}, err
	}
	nothingToSettle := lease.Journal == lease.Owner && !runid.KeepsJournal(lease.Owner)
	switch {
	case alive && lease.Owner != run:
		return Obstacle{Holder: "run " + lease.Owner}, nil
	case nothingToSettle:
		if err := m.Close(ctx, id, lease.Owner); err != nil {
			return Obstacle{}, err
		}
	case lease.Busy():
		return Obstacle{Abandoned: cmp.Or(lease.Journal, lease.Owner)}, nil
	}
	foreign, err := m.inst.Store.ForeignHolder(ctx, id, m.inst.Now())
	return Obstacle{Holder: foreign}, err
}

// Release gives up those of the stacks' leases that a run still holds.
func (m *Manager) Release(ctx context.Context, run string, stacks []state.ID, how func(state.ID) store.Release) error {
	return store.Each(stacks, func(_ int, id state.ID) error { return m.inst.Store.Release(ctx, id, run, how(id)) })
}

// Close gives up a lease and closes its holder's journal.
func (m *Manager) Close(ctx context.Context, id state.ID, run string) error {
	return m.inst.Store.Release(ctx, id, run, store.Release{Closed: run})
}

// Break takes a lease away from its holder, and fences the open journal. With no holder, it gives up on an open
// journal that is missing. It names the run that it has done either to.
func (m *Manager) Break(ctx context.Context, id state.ID) (run string, err error) {
	lease, err := m.inst.Store.Lease(ctx, id)
	if err != nil || !lease.Busy() {
		return "", err
	}
	journal := store.NewJournal[execute.Entry](m.inst.Store, id, lease.Journal)
	journal.Begun = lease.Begun == lease.Journal
	if lease.Owner == "" {
		return giveUpIfMissing(ctx, journal, lease.Journal)
	}
	err = m.inst.Store.Release(ctx, id, lease.Owner, store.Release{})
	if err == nil && lease.Journal != "" {
		_, err = journal.Seize(ctx, false)
	}
	return lease.Owner, err
}

// giveUpIfMissing puts an empty journal in the place of a missing one.
func giveUpIfMissing(ctx context.Context, journal *store.Journal[execute.Entry], run string) (string, error) {
	if _, err := journal.Read(ctx); !fault.Is(err, fault.JournalMissing) {
		return "", err
	}
	journal.Begun = false
	_, err := journal.Seize(ctx, true)
	return run, err
}
