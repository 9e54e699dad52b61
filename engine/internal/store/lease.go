package store

import (
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/stackrun/stackrun/engine/internal/state"
)

// Lease is a top-level stack's item in the lock table. It outlives each holder.
type Lease struct {
	Version   int    `dynamodbav:"version"`
	Owner     string `dynamodbav:"owner"`     // the run that holds it, or empty
	Execution string `dynamodbav:"execution"` // the owner's, if it runs in a pipeline
	ExpiresAt int64  `dynamodbav:"expiresAt"` // epoch milliseconds
	// Journal is the run whose journal is open: state may lack what that run did.
	Journal string `dynamodbav:"journal"`
	// Writer is the run that has begun to write its journal, until that is closed.
	Writer string `dynamodbav:"writer"`
	// Begun is the run whose open journal is known to have a batch.
	Begun string `dynamodbav:"begun"`
	// Mark orders uploads. It only rises, and MarkRun raised it last.
	Mark    string `dynamodbav:"mark"`
	MarkRun string `dynamodbav:"markRun"`
	App     string `dynamodbav:"app"` // the app that the stack belongs to
	// Left is the stamp of the state that the last holder left, or empty if it did not say. It is nil until a journal is closed.
	Left *string `dynamodbav:"left"`
	Readers
}

// Vouches reports whether state that was read beside the lease, and not after it, is up to date.
// Otherwise a holder may have finished between the two reads.
func (l Lease) Vouches(tree state.Tree) bool {
	nobodyHasFinished := l.Left == nil
	return tree != nil && (l.Stamp() == tree.Stamp() || nobodyHasFinished && len(tree) == 0)
}

// Stamp is that of the state which the last holder left. It is empty if that is not known.
func (l Lease) Stamp() string { return aws.ToString(l.Left) }

// Busy reports whether state may be about to change, or behind what AWS holds.
func (l Lease) Busy() bool { return l.Owner != "" || l.Journal != "" }

func (s *Store) leaseKey(root state.ID) string {
	if root == Assets {
		return assetsLeaseKey
	}
	return "stack#" + s.Prefix + "/" + root.String()
}

func isLeaseKey(pk string) bool { return strings.HasPrefix(pk, "stack#") }

// Lease reads a stack's item.
func (s *Store) Lease(ctx context.Context, root state.ID) (l Lease, err error) {
	err = s.readItem(ctx, s.leaseKey(root), &l)
	return l, err
}

// RaiseMark raises a stack's mark, unless it is higher or the stack belongs to another app.
// It gives the item as it was. An empty app may raise any stack's mark.
func (s *Store) RaiseMark(ctx context.Context, root state.ID, mark, run, app string) (was Lease, raised bool, err error) {
	c := change{
		set: "#mark = :mark, #markRun = :run", condition: "attribute_not_exists(#mark) OR #mark <= :mark",
		values: map[string]any{":mark": mark, ":run": run}, returnOld: true,
	}
	if app != "" {
		c.condition = "(" + c.condition + ") AND (attribute_not_exists(#app) OR #app = :app)"
		c.values[":app"] = app
	}
	raised, err = s.updateIf(ctx, s.leaseKey(root), c, &was)
	if !raised && err == nil {
		was, err = s.Lease(ctx, root)
	}
	return was, raised, err
}

// Claim gives a stack to an app, unless another has it.
func (s *Store) Claim(ctx context.Context, root state.ID, app string) (bool, error) {
	return s.updateIf(ctx, s.leaseKey(root), change{
		set: "#app = :app", condition: "attribute_not_exists(#app) OR #app = :app", values: map[string]any{":app": app},
	}, nil)
}

// Holder is a run that wants leases.
type Holder struct{ Run, Execution string }

// Acquire takes a lease that is free, the holder's own, or still exactly as seen in stale.
// It names the holder's journal, unless another is open, and gives the item as it is now.
func (s *Store) Acquire(
	ctx context.Context, root state.ID, h Holder, until time.Time, stale Lease,
) (l Lease, taken bool, err error) {
	c := change{
		set:       "#owner = :run, #execution = :execution, #expiresAt = :until, #journal = if_not_exists(#journal, :run)",
		condition: "attribute_not_exists(#owner) OR #owner = :run",
		values:    map[string]any{":run": h.Run, ":execution": h.Execution, ":until": until.UnixMilli()},
	}
	if stale.Owner != "" {
		c.condition += " OR (#owner = :stale AND #expiresAt = :expired)"
		c.values[":stale"], c.values[":expired"] = stale.Owner, stale.ExpiresAt
	}
	taken, err = s.updateIf(ctx, s.leaseKey(root), c, &l)
	if !taken && err == nil {
		l, err = s.Lease(ctx, root)
	}
	return l, taken, err
}

// renew extends a lease, and reports false if the run no longer holds it.
func (s *Store) renew(ctx context.Context, root state.ID, run string, until time.Time, writing bool) (kept bool, err error) {
	c := change{
		set: "#expiresAt = :until", condition: "#owner = :run",
		values: map[string]any{":run": run, ":until": until.UnixMilli()},
	}
	if writing {
		c.set += ", #writer = :run"
	}
	return s.updateIf(ctx, s.leaseKey(root), c, nil)
}

// NoteBegun records that a run's open journal has a batch. It does nothing once that journal is closed.
func (s *Store) NoteBegun(ctx context.Context, root state.ID, run string) error {
	_, err := s.updateIf(ctx, s.leaseKey(root), change{set: "#begun = :run", condition: "#journal = :run", values: map[string]any{":run": run}}, nil)
	return err
}

// Release is how a lease is given up.
type Release struct {
	// Closed is a journal that state now holds in full. Any other stays open.
	Closed string
	// Left is the stamp of that state, if it is known.
	Left string
	// Disown frees the stack for any app.
	Disown bool
	// Unused gives it up only if the run has not begun to write. Otherwise the caller is a late
	// duplicate of a handler that runs before the lanes.
	Unused bool
}

// Release gives up a lease, if the run still holds it.
func (s *Store) Release(ctx context.Context, root state.ID, run string, how Release) error {
	const holder = "#owner, #execution, #expiresAt"
	ours := "#owner = :run"
	if how.Unused {
		ours += " AND (attribute_not_exists(#writer) OR #writer <> :run)"
	}
	if how.Closed != "" {
		c := change{
			set: "#left = :left", remove: holder + ", #journal, #writer, #begun", condition: ours + " AND #journal = :closed",
			values: map[string]any{":run": run, ":closed": how.Closed, ":left": how.Left},
		}
		if how.Disown {
			c.remove += ", #app"
		}
		closed, err := s.updateIf(ctx, s.leaseKey(root), c, nil)
		if closed || err != nil {
			return err
		}
	}
	leaveOpen := change{remove: holder, condition: ours, values: map[string]any{":run": run}}
	_, err := s.updateIf(ctx, s.leaseKey(root), leaveOpen, nil)
	return err
}
