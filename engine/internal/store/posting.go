package store

import (
	"context"
	"time"
)

// BeginPosting takes, for a while, the right to post a run's Slack message. It reports false if the run has one, or
// someone else has that right.
func (s *Store) BeginPosting(ctx context.Context, run string, now time.Time, life time.Duration) (bool, error) {
	const free = "attribute_not_exists(#posting) OR #posting < :now OR #posting = :until" // a retried call meets its own write
	return s.updateIf(ctx, controlKey(run), change{
		set:       "#posting = :until, #ttl = :ttl",
		condition: "attribute_not_exists(#message) AND (" + free + ")",
		values:    map[string]any{":now": now.UnixMicro(), ":until": now.Add(life).UnixMicro(), ":ttl": now.Add(controlLife).Unix()},
	}, nil)
}

// GiveUpPosting frees the right that BeginPosting took.
func (s *Store) GiveUpPosting(ctx context.Context, run string) error {
	return s.update(ctx, controlKey(run), change{remove: "#posting", values: map[string]any{}}, nil)
}
