package approval

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// Verdict is a person's decision as a verdict.
func Verdict(decision events.Decision) store.Verdict {
	if decision.Approved {
		return store.Verdict{Decision: decision}
	}
	return store.Verdict{Decision: decision, Outcome: events.Rejected}
}

// Answer is the output with which a verdict completes the waiting task.
func Answer(run string, round int, v store.Verdict) events.Payload {
	if v.Approved {
		return events.Payload{Run: run, Digest: v.Digest, Round: round, Next: events.NextLock}
	}
	return events.Payload{Run: run, Digest: v.Digest, Round: round, Next: events.NextFinish, Outcome: v.Outcome}
}

// Note copies a person's answer into a run's record, once. The verdict may be nil.
func Note(run *events.Run, v *store.Verdict) {
	if v == nil {
		return
	}
	byPerson := v.Approved || v.Outcome == events.Rejected
	noted := slices.ContainsFunc(run.Decisions, func(d events.Decision) bool { return d.At.Equal(v.At) })
	if byPerson && !noted {
		run.Decisions = append(run.Decisions, v.Decision)
	}
}

// Granted reports whether a run's record has an approval of the plan with a digest.
func Granted(run *events.Run, digest string) bool {
	return slices.ContainsFunc(run.Decisions, func(d events.Decision) bool { return d.Approved && d.Digest == digest })
}

// Answered reports whether a run's record has any decision on the plan with a digest.
func Answered(run *events.Run, digest string) bool {
	return slices.ContainsFunc(run.Decisions, func(d events.Decision) bool { return d.Digest == digest })
}
