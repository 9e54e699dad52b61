package lease

import (
	"context"
	"time"

	"github.com/stackrun/stackrun/engine/internal/store"
)

const (
	// glanceLife is how long a run that has seen no gc may take to get its own leases.
	glanceLife = time.Second
	// CollectorDelay is how long a gc that has its lease waits before it looks at those of runs. So it sees
	// the leases of a run that glanced just before it came.
	CollectorDelay = 2 * glanceLife
)

// Glance is when a run began a look that found no gc. It is zero if there was no such look.
type Glance struct{ began time.Time }

// Glance looks for a gc while a run is still taking its leases, which may save Collector a round trip.
func (m *Manager) Glance(ctx context.Context) Glance {
	began := m.inst.Now()
	if lease, err := m.inst.Store.Lease(ctx, store.Assets); err != nil || lease.Owner != "" {
		return Glance{}
	}
	return Glance{began}
}

// Collector names the gc that may be deleting assets, or is empty.
//
// A run asks once it has its own leases, and a gc looks at those once it has its own. So one always sees the other.
// A gc that seems dead may only be paused, so its lease is taken away, which stops it before its next delete.
func (m *Manager) Collector(ctx context.Context, asking store.Holder, earlier Glance) (string, error) {
	if m.inst.Now().Sub(earlier.began).Abs() < glanceLife {
		return "", nil
	}
	lease, err := m.inst.Store.Lease(ctx, store.Assets)
	if err != nil || lease.Owner == "" {
		return "", err
	}
	if lease, err = m.take(ctx, store.Assets, asking, DirectLife); err != nil {
		return "", err
	}
	if lease.Owner != asking.Run {
		return "a gc is deleting assets", nil
	}
	return "", m.inst.Store.Release(ctx, store.Assets, asking.Run, store.Release{Closed: asking.Run})
}
