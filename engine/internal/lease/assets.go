package lease

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/store"
)

// Collector names the gc that may be deleting assets, or is empty.
//
// A run asks once it has its own leases, and a gc looks at those once it has its own. So one always sees the other.
// A gc that seems dead may only be paused, so its lease is taken away, which stops it before its next delete.
func (m *Manager) Collector(ctx context.Context, asking store.Holder) (string, error) {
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
