package execute

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// fold writes what the journal holds to the state files. No step may be running.
func (l *lane) fold(ctx context.Context, j *journalState) error {
	batches, err := j.journal.Flush()
	if err != nil {
		return err
	}
	ctx = l.guarded(ctx, j)
	if err := l.saveKeptAssets(ctx, j); err != nil {
		return err
	}
	return store.Each(slices.Collect(maps.Keys(j.dirty)), func(_ int, id state.ID) error { return l.save(ctx, j, id, batches) })
}

func (l *lane) save(ctx context.Context, j *journalState, id state.ID, batches int) error {
	stack := j.tree[id]
	write := func(stored state.Stored) error {
		if stack != nil {
			stack.Stored, stack.Own.Folded = stored, state.Position{Journal: j.run, Batches: batches}
			return l.Store.WriteState(ctx, stack, l.Clock.Now())
		} else if stored.ETag != "" {
			return l.Store.RemoveState(ctx, id, stored)
		}
		return nil
	}
	err := write(j.stored[id])
	if !errors.Is(err, store.ErrConflict) {
		return err
	}
	// A slice that we fenced may still have folded an earlier part of this journal.
	now, readErr := l.Store.State(ctx, id)
	if readErr != nil || now == nil || !foldedFrom(now, j.run, batches) {
		return err
	}
	return write(now.Stored)
}

// foldedFrom reports whether a file's last write folded at most so many batches of a run's journal.
func foldedFrom(s *state.Stack, run string, batches int) bool {
	folded := s.Own.Folded
	return folded.Journal == run && folded.Batches <= batches && folded.Modified == s.LastModified
}

// tidyVault forgets the secrets that neither state nor a rollback needs any more.
func (l *lane) tidyVault(ctx context.Context, j *journalState) error {
	ctx = l.guarded(ctx, j)
	switch root := j.tree[j.root]; {
	case root == nil && l.Plan.Request.Command != events.StateOrphan:
		return errors.Join(j.vault.Destroy(ctx), l.purgeSharedJournals(ctx, j))
	case root == nil || root.Own.Unfinished != "":
		return nil
	}
	j.vault.Prune(j.tree)
	return j.vault.Save(ctx)
}
