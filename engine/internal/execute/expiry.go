package execute

import (
	"context"
	"sync"
	"time"

	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
)

const (
	// closedJournalLife far outlasts a lease. Until that has expired, a closed journal still fences its run's slices.
	closedJournalLife = 24 * time.Hour
	// maxExpiredPerRun bounds the deletes that one run adds to its own work. Later runs do the rest.
	maxExpiredPerRun = 128
)

// expireJournals starts to delete the old journals of the lane's stacks that no rollback needs. It works beside
// the steps, and a failure changes nothing: the next run tries again.
func (l *lane) expireJournals(ctx context.Context) (wait func()) {
	var work sync.WaitGroup
	for _, id := range l.stacks {
		root := l.journals[id].tree[id]
		if root == nil {
			continue
		}
		keep := []string{l.Plan.Run, root.Own.Unfinished}
		work.Go(func() {
			old, err := l.Store.JournalsBefore(ctx, id, l.Clock.Now().Add(-closedJournalLife), keep...)
			if err != nil || len(old) == 0 {
				return
			}
			// If the lease is still ours after the listing, every other journal in it is closed.
			if l.Leases.Renew(ctx, []state.ID{id}) == nil {
				_ = l.Store.DeleteVersions(ctx, old[:min(len(old), maxExpiredPerRun)])
			}
		})
	}
	return work.Wait
}

// purgeSharedJournals is the part of --purge-events that concerns what the first release wrote.
func (l *lane) purgeSharedJournals(ctx context.Context, j *journalState) error {
	if ownMayBeShared := l.Plan.Version == 1; !l.Plan.Request.PurgeEvents || ownMayBeShared {
		return nil
	}
	return l.Store.RemoveShared(ctx, j.root, store.Journals)
}
