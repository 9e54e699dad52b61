// Package retry says what a handler tries again. The retries of a resource's calls are in execute/operation.
package retry

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/store"
)

// MayHelp reports whether a handler that met an error should be tried again.
func MayHelp(err error) bool {
	if fault.Coded(err) {
		return false
	}
	class := cloud.Classify(err)
	lostRace := errors.Is(err, store.ErrFenced) || errors.Is(err, store.ErrConflict)
	cutShort := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	return class == cloud.Ambiguous || class == cloud.Transient || lostRace || cutShort
}

// Clock is a source of time.
type Clock interface {
	Now() time.Time
	After(time.Duration) <-chan time.Time
}

// s3Lag is how long something new that S3 does not find is looked for. A new bucket takes a moment to show, and for
// 15 minutes after it gets versioning, S3 may now and then answer that a new object does not exist.
const s3Lag = time.Minute

// UntilFound repeats work that is safe to repeat while S3 says that something is missing, for a minute at most.
func UntilFound[T any](ctx context.Context, clock Clock, work func() (T, error)) (T, error) {
	pauses, deadline := backoff.NewExponentialBackOff(), clock.Now().Add(s3Lag)
	pauses.MaxInterval = s3Lag / 6
	for {
		out, err := work()
		if !cloud.Missing(err) || clock.Now().After(deadline) {
			return out, err
		}
		select {
		case <-ctx.Done():
			return out, ctx.Err()
		case <-clock.After(pauses.NextBackOff()):
		}
	}
}
