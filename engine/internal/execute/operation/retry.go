package operation

import (
	"time"

	"github.com/stackrun/stackrun/engine/internal/cloud"
)

// Cause is why a failed call may succeed later. Its values are stored in journals.
type Cause string

// The causes.
const (
	NoCause    Cause = ""
	Throttled  Cause = "throttled"
	Busy       Cause = "busy"       // another change is in progress, or something still uses the resource
	Unanswered Cause = "unanswered" // a 5xx or a lost answer
	Unobserved Cause = "unobserved" // a poll was refused
	NameHeld   Cause = "name"       // a deleted resource's name has not come free
	OwnLag     Cause = "lag"        // the service does not show the new resource itself yet
	// AccessLag says that the resource relies on a role or policy that was written moments ago.
	AccessLag Cause = "access"
	// DependencyLag says that it refers to a resource that was created moments ago.
	DependencyLag Cause = "dependency"
	// OutsideAccess and OutsideDependency are the same for what someone else may have just
	// written, as an earlier command. Only the error suggests that, so the wait is short.
	OutsideAccess     Cause = "outside access"
	OutsideDependency Cause = "outside dependency"
)

// Streak is a run of failures for one cause.
type Streak struct {
	Cause Cause     `json:"cause"`
	Since time.Time `json:"since"`
	Count int       `json:"count"`
}

const (
	// AccessWindow is how long after a write to a role or policy any refusal may be IAM's lag.
	// That is usually 7 to 12 seconds, and AWS promises no bound.
	AccessWindow = 2 * time.Minute
	// userCodeWindow takes its place for a user's handler, which so runs at most three times.
	userCodeWindow = 30 * time.Second
	userCodePause  = 15 * time.Second
	// slowFailure is the longest that a handler's attempt may have run and still be blamed on lag.
	slowFailure = 10 * time.Minute
	// fewestTries holds even if slow calls, or a long sleep of the whole slice, used up a cause's time.
	fewestTries = 4
)

// policy is how a cause is waited out. The pauses double from first to longest. They are data,
// not a backoff object, because a streak carries over from slice to slice.
type policy struct {
	first, longest time.Duration
	// patience counts from the streak's first failure. Causes without it have a deadline of their own.
	patience time.Duration
	// passesByItself says that asking often does not prolong the cause. A pause is then a quarter
	// of the wait so far, unless each try starts a handler.
	passesByItself bool
}

var policies = map[Cause]policy{
	Throttled:         {first: time.Second, longest: 10 * time.Second, patience: 15 * time.Minute},
	Busy:              {first: 250 * time.Millisecond, longest: 8 * time.Second, passesByItself: true},
	Unanswered:        {first: time.Second, longest: 8 * time.Second, patience: 3 * time.Minute},
	Unobserved:        {first: time.Second, longest: 8 * time.Second, patience: time.Minute},
	NameHeld:          {first: time.Second, longest: 5 * time.Second, patience: 2 * time.Minute}, // SQS holds a name for one
	OwnLag:            {first: 250 * time.Millisecond, longest: 2 * time.Second, passesByItself: true},
	AccessLag:         {first: 250 * time.Millisecond, longest: 2 * time.Second},
	DependencyLag:     {first: 250 * time.Millisecond, longest: 2 * time.Second, passesByItself: true},
	OutsideAccess:     {first: 500 * time.Millisecond, longest: 2 * time.Second, patience: 20 * time.Second},
	OutsideDependency: {first: 250 * time.Millisecond, longest: time.Second, patience: 3 * time.Second},
}

// diagnose says why a call may have failed for the time being. With NoCause, it is a mistake.
func diagnose(op Facts, p Progress, a Answer) Cause {
	switch {
	case a.Unobserved:
		return Unobserved
	case a.Ours:
		return NoCause
	case a.Throttled:
		return Throttled
	case a.Class == cloud.Transient:
		return Busy
	case a.lost():
		return Unanswered
	case a.taken() && (a.NameHeld || op.ReusesName):
		return NameHeld
	case a.taken():
		return NoCause
	case a.missing() && mayBeUnseen(op, p):
		return OwnLag
	}
	return diagnoseRefusal(op, p, a)
}

// diagnoseRefusal goes by what was written before, as each service words lag in its own way.
func diagnoseRefusal(op Facts, p Progress, a Answer) Cause {
	tried := op.Called
	if !op.Stepwise && !p.Accepted.IsZero() && op.Now.Sub(p.Accepted) < slowFailure {
		tried = p.Accepted // a handler's failure is learnt some polls later
	}
	window := AccessWindow
	if op.RunsUserCode {
		window = userCodeWindow
	}
	namesOthers := op.Action != Delete
	switch recent := op.Recent; {
	case namesOthers && a.missing() && tried.Before(recent.Unseen.Until):
		return DependencyLag
	case namesOthers && tried.Before(recent.Access.At.Add(window)):
		return AccessLag
	case namesOthers && !op.RunsUserCode && tried.Before(recent.Misreported.Until):
		return DependencyLag
	case a.Class == cloud.Propagating && p.Streak.Cause != AccessLag:
		return OutsideAccess
	case a.missing() && op.Action == Create && p.Made == nil && p.Streak.Cause != DependencyLag && p.Streak.Cause != AccessLag:
		return OutsideDependency
	}
	return NoCause
}

// retry follows a failed call with another, if there is a cause and time is left.
func retry(op Facts, p Progress, a Answer) Move {
	cause := diagnose(op, p, a)
	if cause == NoCause {
		return Move{Progress: p, Ending: Failed, Cause: outlasted(p.Streak, a)}
	}
	giveUp := Failed
	if cause == Unobserved {
		giveUp = StillRunning
	}
	move := backOff(op, p, a, cause, giveUp)
	onlyALookFailed := p.Phase == Finding || p.Handle != "" && (op.Stepwise || a.lost() || a.Unobserved)
	switch {
	case move.Ending != NotEnded, onlyALookFailed:
	case a.lost():
		move.Progress.Resumed = true
	default:
		move.Progress = nextAttempt(move.Progress)
	}
	return move
}

// outlasted is the lag that a final refusal has outlived, if any.
func outlasted(s Streak, a Answer) Cause {
	if !a.Ours && (s.Cause == AccessLag || s.Cause == DependencyLag || s.Cause == OwnLag) {
		return s.Cause
	}
	return NoCause
}

// backOff counts a failure in its streak, and gives the pause, or the ending once time is up.
func backOff(op Facts, p Progress, a Answer, cause Cause, giveUp Ending) Move {
	if p.Streak.Cause != cause {
		p.Streak = Streak{Cause: cause, Since: op.Now}
	}
	if outOfTime(op, p) {
		return Move{Progress: p, Ending: giveUp, Cause: cause}
	}
	pause := retryPause(op, p)
	p.Streak.Count++
	p.Tries++
	return Move{Progress: p, Pause: max(pause, a.RetryAfter), Cause: cause}
}

func outOfTime(op Facts, p Progress) bool {
	patience := policies[p.Streak.Cause].patience
	if p.Streak.Cause == Busy {
		patience = op.Timing.Busy
	}
	patienceSpent := patience > 0 && op.Called.Sub(p.Streak.Since) > patience
	limitPassed := !op.Inquiry && op.Called.Sub(op.Started) > op.Limit
	hadItsTries := p.Streak.Count >= fewestTries || op.RunsUserCode && p.Streak.Cause == OutsideAccess
	return patienceSpent && hadItsTries || limitPassed && p.Tries >= fewestTries
}

// awaitLag has the service asked again, until its lag since a time has passed. It is no
// failure, so it leaves the streak as it is.
func awaitLag(op Facts, p Progress, since time.Time) Move {
	left := since.Add(op.Timing.Lag).Sub(op.Now)
	pause := jitter(min(max(op.Now.Sub(since)/2, 250*time.Millisecond), 8*time.Second), op.Token, p.Tries)
	return Move{Progress: p, Pause: max(min(pause, left), time.Millisecond), Cause: OwnLag}
}

// Waiting says what a cause is waiting for, as the end of the sentence "Waiting for …".
func (c Cause) Waiting(recent Recent) string {
	switch c {
	case Throttled:
		return "AWS's rate limit"
	case Busy:
		return "another change to finish, or another resource to let go of it"
	case Unanswered, Unobserved:
		return "AWS to answer"
	case NameHeld:
		return "its name to come free"
	case OwnLag:
		return "AWS to show it"
	case AccessLag:
		return "IAM to catch up with " + recent.Access.LogicalID
	case DependencyLag:
		if recent.Misreported.Until.After(recent.Unseen.Until) {
			return "AWS to show " + recent.Misreported.LogicalID
		}
		return "AWS to show " + recent.Unseen.LogicalID
	case OutsideAccess:
		return "IAM, in case a role or policy is new"
	case OutsideDependency:
		return "AWS to show what it refers to, in case that is new"
	default:
		return ""
	}
}
