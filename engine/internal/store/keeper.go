package store

import (
	"context"
	"sync"
	"time"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// Keeper keeps a run's leases alive. It is safe for concurrent use.
type Keeper struct {
	Store  *Store
	Run    string
	Stacks []state.ID
	Life   time.Duration
	Now    func() time.Time
	// Writing says that the run keeps them in order to write its own journal.
	Writing bool

	mu      sync.Mutex
	renewed time.Time
	lost    error
}

// Taken says that the leases were taken at a time, and need no renewal yet.
func (k *Keeper) Taken(at time.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.renewed = at
}

// Check makes sure that most of the leases' life lies ahead, renewing them if need be.
// It precedes every write, so a holder that was paused finds out before it does harm.
func (k *Keeper) Check(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	for range 2 { // the process may be paused during the first renewal
		if k.lost != nil || k.renewedLately() {
			break
		}
		now := k.Now()
		err := k.Renew(ctx, k.Stacks)
		if fault.Is(err, fault.LockError) {
			k.lost = err
		}
		if err != nil {
			return err
		}
		k.renewed = now
	}
	return k.lost
}

func (k *Keeper) renewedLately() bool {
	return !k.renewed.IsZero() && k.Now().Sub(k.renewed) < k.Life/4
}

// Renew makes sure that some of the leases are held at this very moment.
func (k *Keeper) Renew(ctx context.Context, stacks []state.ID) error {
	return Each(stacks, func(_ int, id state.ID) error {
		kept, err := k.Store.renew(ctx, id, k.Run, k.Now().Add(k.Life), k.Writing)
		if kept || err != nil {
			return err
		}
		p := fault.New(fault.LockError, "Run again: the next run settles what this one began.",
			"the run lost its lease, and stopped writing")
		p.Stack = id.Name
		return p
	})
}

// Keep renews the leases in the background until ctx ends.
func (k *Keeper) Keep(ctx context.Context) {
	tick := time.NewTicker(k.Life / 8)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			_ = k.Check(ctx) // the next write checks for itself
		}
	}
}
