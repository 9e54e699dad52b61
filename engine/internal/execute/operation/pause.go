package operation

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/stackrun/stackrun/engine/internal/catalog"
)

const (
	firstPoll = 25 * time.Millisecond
	// closePoll is the least pause while an end is expected, and closeRetry that while IAM is expected to catch up.
	closePoll  = 200 * time.Millisecond
	closeRetry = 500 * time.Millisecond
)

// pollInterval is the pause before the next look at an operation. Looks are few before the type's
// usual time, and close during it, where noticing the end adds a twenty-fifth at most. Otherwise
// that adds up to a fifth, so that hours of polling fit an execution's history.
func pollInterval(waited time.Duration, usual catalog.Span) time.Duration {
	switch {
	case waited < usual.From:
		return max(min(waited, usual.From-waited), firstPoll)
	case waited < usual.Until:
		return max(waited/25, closePoll)
	default:
		return min(max(waited/5, firstPoll), max(waited/20, time.Minute), 15*time.Minute)
	}
}

// retryPause is the pause before a failed call is made again.
func retryPause(op Facts, p Progress) time.Duration {
	cause, policy := p.Streak.Cause, policies[p.Streak.Cause]
	accessAge := op.Now.Sub(op.Recent.Access.At)
	waitsForAccess := cause == AccessLag || cause == OutsideAccess
	pause := policy.first << min(p.Streak.Count, 16)
	switch {
	case op.RunsUserCode && waitsForAccess:
		return userCodePause
	case op.Stepwise && cause == AccessLag && accessAge >= catalog.AccessLag.From && accessAge < catalog.AccessLag.Until:
		pause = closeRetry
	case op.Stepwise && policy.passesByItself:
		pause = max(op.Now.Sub(p.Streak.Since)/4, policy.first)
	}
	return jitter(min(pause, policy.longest), op.Token, p.Tries)
}

// jitter shortens a pause by up to a half, so that the losers of a conflict do not meet again.
// It is drawn from the token, which keeps a transition pure.
func jitter(pause time.Duration, token string, try int) time.Duration {
	random := rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, try, token))))
	return pause - time.Duration(random.Float64()*float64(pause/2))
}
