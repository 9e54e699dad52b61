package run

import (
	"context"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
)

// releaseAndPurge releases the leases, and for --purge-events deletes the journals of the stacks that are gone.
// A journal may go only once it is closed, so they are listed while the lease is held, and deleted after.
func (s *Service) releaseAndPurge(ctx context.Context, h host, end ending) error {
	var journals []store.Version
	var purgeErr error
	if end.plan.Request.PurgeEvents {
		journals, purgeErr = journalsOfDestroyed(ctx, h, end)
	}
	if err := s.release(ctx, end.last.Run, end.share, end.releaseOf); err != nil {
		return err
	}
	if purgeErr == nil {
		purgeErr = end.inst.Store.DeleteVersions(ctx, journals)
	}
	if purgeErr != nil {
		return h.warn(ctx, end.placed(fault.New(fault.JournalsNotPurged, "Delete the stacks' journal folders in the state bucket.",
			"the journals were not all deleted: %v", purgeErr)))
	}
	return nil
}

func journalsOfDestroyed(ctx context.Context, h host, end ending) ([]store.Version, error) {
	var destroyed []state.ID
	for _, report := range end.reports {
		if report.Done {
			destroyed = append(destroyed, report.Gone...)
		}
	}
	listed := make([][]store.Version, len(destroyed))
	err := store.Each(destroyed, func(i int, id state.ID) (err error) {
		listed[i], err = end.inst.Store.JournalsBefore(ctx, id, time.Time{})
		return err
	})
	if err != nil {
		return nil, err
	}
	// If the leases are still ours, no later run's journal is in the lists.
	return slices.Concat(listed...), end.leases.Keeper(end.last.Run, destroyed, h.leaseLife()).Renew(ctx, destroyed)
}
