package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/internal/state"
)

// JournalsBefore lists the versions of a stack's journals whose last write was before a time. A zero time lists all.
// The runs in keep are left out.
func (s *Store) JournalsBefore(ctx context.Context, root state.ID, before time.Time, keep ...string) ([]Version, error) {
	folder := s.JournalFolder(root)
	versions, err := s.versions(ctx, folder)
	runOf := func(v Version) string {
		run, _, _ := strings.Cut(strings.TrimPrefix(v.Key, folder), "/")
		return run
	}
	kept := map[string]bool{}
	for _, run := range keep {
		kept[run] = true
	}
	for _, v := range versions {
		if !before.IsZero() && !v.Modified.Before(before) {
			kept[runOf(v)] = true
		}
	}
	return slices.DeleteFunc(versions, func(v Version) bool { return kept[runOf(v)] }), err
}

// DeleteVersions deletes versions for good.
func (s *Store) DeleteVersions(ctx context.Context, versions []Version) error {
	return Each(versions, func(_ int, v Version) error { return s.DeleteVersion(ctx, v) })
}
