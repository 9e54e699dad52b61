package approval

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/policy"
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

// IsNews reports whether a verdict is a person's, and a run's record lacks it. The verdict may be nil.
func IsNews(run *events.Run, v *store.Verdict) bool {
	if v == nil {
		return false
	}
	byPerson := v.Approved || v.Outcome == events.Rejected
	return byPerson && !slices.ContainsFunc(run.Decisions, func(d events.Decision) bool { return d.At.Equal(v.At) })
}

// Note adds a decision to a run's record, once.
func Note(run *events.Run, d events.Decision) {
	if IsNews(run, new(Verdict(d))) {
		run.Decisions = append(run.Decisions, d)
	}
}

func approvals(run *events.Run, digest string) []events.Decision {
	return slices.DeleteFunc(slices.Clone(run.Decisions), func(d events.Decision) bool { return !d.Approved || d.Digest != digest })
}

// Granted reports whether a run's record has all the approvals that a plan needs.
func Granted(run *events.Run, review *events.Plan) bool {
	given := approvals(run, review.Digest)
	return len(given) > 0 && len(policy.Outstanding(review.Gate, given)) == 0
}

// Answered reports whether a run's record has a decision from a round.
func Answered(run *events.Run, round int) bool {
	return slices.ContainsFunc(run.Decisions, func(d events.Decision) bool { return d.Round == round })
}
