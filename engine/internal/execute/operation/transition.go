package operation

import (
	"cmp"
	"time"
)

// Transition says what follows a provider's answer. If the answer named a resource of ours,
// p.Made has it already.
func Transition(op Facts, p Progress, a Answer) Move {
	switch {
	case op.Action == Update:
		return afterUpdate(op, p, a)
	case op.Action == Delete:
		return afterDelete(op, p, a)
	case p.Phase == Discarding:
		return afterDiscard(op, p, a)
	case a.Unconfirmed:
		return end(p, Unconfirmed)
	case a.underway():
		if p.Phase == Finding {
			p.Phase = Sending
		}
		return poll(op, p, a)
	case p.Phase == Finding:
		return afterFind(op, p, a)
	case !a.Failed, p.Phase == Finishing && a.NotUpdatable:
		return end(p, Succeeded)
	default:
		return afterFailedCreate(op, p, a)
	}
}

func end(p Progress, how Ending) Move { return Move{Progress: p, Ending: how} }

func afterUpdate(op Facts, p Progress, a Answer) Move {
	switch {
	case a.underway():
		return poll(op, p, a)
	case !a.Failed:
		return end(p, Succeeded)
	default:
		return retry(op, p, a)
	}
}

func afterDelete(op Facts, p Progress, a Answer) Move {
	// A stepwise delete that has a handle has seen the resource, so its absence is news.
	sawIt := op.Stepwise && p.Handle != ""
	switch {
	case a.underway():
		p.Gone = a.Gone
		return poll(op, p, a)
	case a.missing() && !sawIt && mayBeUnseen(op, p):
		return awaitLag(op, nextAttempt(p), p.Born)
	case !a.Failed, a.missing():
		return end(p, Succeeded)
	default:
		return retry(op, p, a)
	}
}

// afterDiscard goes back to Sending once the failed attempt's resource is gone.
func afterDiscard(op Facts, p Progress, a Answer) Move {
	move := afterDelete(op, p, a)
	switch move.Ending {
	case NotEnded:
		return move
	case Succeeded:
		p = nextAttempt(p)
		p.Phase, p.Made, p.Born = Sending, nil, time.Time{}
		if op.Inquiry {
			return end(p, NeverMade)
		}
		return Move{Progress: p}
	default:
		move.Ending = Failed // which leaves the resource in state, due for deletion
		return move
	}
}

func afterFind(op Facts, p Progress, a Answer) Move {
	switch {
	case a.missing():
		return afterNotFound(op, p)
	case a.Failed:
		move := retry(op, p, a)
		if move.Ending == Failed {
			move.Ending = Unknown
		}
		return move
	case a.Foreign && op.Inquiry:
		return end(p, NeverMade)
	case a.Foreign && op.ReusesName && !op.Stepwise: // a handler only repeats that attempt's answer
		return afterNotFound(op, p)
	case a.Foreign && op.ReusesName: // the one that we deleted is still going
		return backOff(op, p, a, NameHeld, NameTaken)
	case a.Foreign:
		return end(p, NameTaken)
	case !op.Stepwise && a.Damaged:
		return end(p, FoundDamaged)
	case !op.Stepwise:
		return end(p, Succeeded)
	case op.ReusesName && op.Called.Before(op.Started.Add(op.Timing.Lag)): // it may be the one that we deleted
		p.Made = nil
		return awaitLag(op, p, op.Started)
	case op.Inquiry:
		return end(p, FoundIncomplete)
	default:
		p.Phase = Finishing
		return Move{Progress: p}
	}
}

// afterNotFound follows a Find that saw nothing. A handler answers for its own request, so only
// a stepwise provider's Find can be behind the times.
func afterNotFound(op Facts, p Progress) Move {
	switch {
	case op.Stepwise && mayBeUnseen(op, p):
		return awaitLag(op, p, p.Born)
	case op.Inquiry && op.Stepwise:
		return end(p, NotFound)
	case op.Inquiry:
		return end(p, NeverMade)
	}
	if !op.Stepwise { // it was sent, and failed
		p = nextAttempt(p)
	}
	p.Phase, p.Made = Sending, nil
	return Move{Progress: p}
}

func afterFailedCreate(op Facts, p Progress, a Answer) Move {
	madeNothing := p.Made == nil
	if a.lost() && madeNothing {
		p.Born = op.Now
	}
	switch {
	case a.taken() && madeNothing && p.Phase == Sending && p.Resumed && op.Stepwise: // it may be our own, arriving late
		p.Phase = Finding
		return backOff(op, p, a, NameHeld, Unknown)
	case !madeNothing && !op.Stepwise && !a.lost() && !a.Unobserved:
		return discardAndRetry(op, p, a)
	}

	mayExistUnseen := madeNothing && (a.lost() || op.Stepwise && (p.Resumed || p.Handle != ""))
	move := retry(op, p, a)
	startsAnew := move.Ending == NotEnded && move.Progress.Handle == ""
	if startsAnew && op.Inquiry { // which sends nothing
		move = end(p, Failed)
	}
	switch {
	case move.Ending == Failed && mayExistUnseen:
		move.Ending = Unknown
	case move.Ending != NotEnded, !startsAnew, p.Phase != Sending:
	case !madeNothing && op.Stepwise:
		move.Progress.Phase = Finishing
	case a.lost(), mayExistUnseen:
		move.Progress.Phase = Finding
	}
	return move
}

// discardAndRetry is for a handler, which cannot go on with what its failed attempt left.
func discardAndRetry(op Facts, p Progress, a Answer) Move {
	if op.Inquiry {
		return end(p, Failed)
	}
	move := retry(op, p, a)
	if move.Ending == NotEnded {
		move.Progress.Phase = Discarding
	}
	return move
}

// mayBeUnseen reports whether the resource is so new that "not there" proves nothing.
func mayBeUnseen(op Facts, p Progress) bool { return op.Called.Before(p.Born.Add(op.Timing.Lag)) }

// nextAttempt is the progress after a definite failure.
func nextAttempt(p Progress) Progress {
	p.Handle, p.Resumed, p.Accepted = "", false, time.Time{}
	p.Attempt++
	return p
}

// poll waits for an operation that AWS is still working on.
func poll(op Facts, p Progress, a Answer) Move {
	if p.Accepted.IsZero() && (!op.Stepwise || op.Inquiry) {
		p.Accepted = op.Called
	}
	elapsed := op.Now.Sub(op.Started)
	waited := op.Now.Sub(cmp.Or(p.Accepted, op.Started))
	// An inquiry gets the whole limit anew, or a create that timed out could never be picked up.
	if waited > op.Limit || elapsed > op.Limit && !op.Inquiry {
		return end(p, TimedOut)
	}
	// Hours of polling must not add up to a failure. A handler's failed attempts must.
	pollsWereFailing := a.Handle == p.Handle && (p.Streak.Cause == Unanswered || p.Streak.Cause == Unobserved)
	if pollsWereFailing || op.Stepwise {
		p.Streak = Streak{}
	}
	if isFirstLook := p.Handle == ""; isFirstLook { // the time so far was spent on reaching AWS
		waited = 0
	}
	p.Handle, p.Resumed, p.Slow = a.Handle, false, p.Slow || elapsed > op.WarnAfter
	return Move{Progress: p, Pause: max(a.RetryAfter, pollInterval(waited, op.Timing.Usual))}
}
