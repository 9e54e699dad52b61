package run

import (
	"cmp"
	"context"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/approval"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lease"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// Lock takes the lease of every stack that the plan changes, and checks that the plan still holds.
func (s *Service) Lock(ctx context.Context, in events.Payload) (events.Payload, error) {
	l := &locking{Service: s, ctx: ctx, host: s.host(in.Run), in: in}
	out, err := l.lock()
	usesLeases := err == nil && (out.Next == events.NextApply || out.Next == events.NextSettle)
	if l.attempt.MayHold && !usesLeases && !retry.MayHelp(err) {
		unused := func(state.ID) store.Release { return store.Release{Closed: in.Run, Unused: true} }
		err = cmp.Or(err, s.release(ctx, in.Run, l.stacks, unused))
	}
	return endOnRefusal(ctx, l.host, in, out, err)
}

// locking is one call of Lock.
type locking struct {
	*Service
	ctx  context.Context
	host host
	in   events.Payload

	run     *events.Run
	plan    *plan.Plan
	stacks  []state.ID // sorted
	attempt lease.Attempt
}

func (l *locking) goTo(next events.Next) events.Payload {
	return events.Payload{Run: l.in.Run, Digest: l.in.Digest, Round: l.in.Round, Tries: l.in.Tries, Next: next}
}

func (l *locking) endAs(outcome events.Status) events.Payload {
	out := l.goTo(events.NextFinish)
	out.Outcome = outcome
	return out
}

func (l *locking) lock() (events.Payload, error) {
	var said signals
	err := store.All(
		func() (err error) { l.run, err = l.host.record(l.ctx); return },
		func() (err error) { l.plan, err = l.host.plan(l.ctx, l.in.Digest); return },
		func() (err error) { said, err = l.host.signals(l.ctx); return })
	if err != nil {
		return events.Payload{}, err
	}
	if said.cancelled {
		return l.endAs(events.Cancelled), nil
	}
	if l.plan.Approval {
		if err := l.noteVerdict(said.verdict); err != nil {
			return events.Payload{}, err
		}
		// A person may have taken hours. If the world has not moved, the digest will be the same.
		// That round also asks again if the plan needs another approver.
		if justAnswered := said.round == l.in.Round && approval.Answered(l.run, said.round); justAnswered {
			return l.goTo(events.NextPlan), l.showStatus(events.Planning, "")
		}
		if !approval.Granted(l.run, &l.plan.Review) {
			return events.Payload{}, fault.New(fault.NotApproved, "Approve with `stackrun approve`, not by answering the task token.",
				"no approval of this plan is recorded")
		}
	}
	return l.takeLeases()
}

// noteVerdict enters a person's answer in the record, once AWS or Slack has vouched for who gave it.
func (l *locking) noteVerdict(verdict *store.Verdict) error {
	if !approval.IsNews(l.run, verdict) {
		return nil
	}
	decision, err := l.gate.Verify(l.ctx, l.run, *verdict)
	if err != nil {
		return err
	}
	if !decision.Approved { // the task was completed by hand, in the face of a rejection
		return fault.New(fault.NotApproved, "Upload again.", "%s has rejected this plan", decision.By)
	}
	l.run, err = l.host.updateRecord(l.ctx, func(run *events.Run) {
		approval.Note(run, decision)
		if run.Status == events.AwaitingApproval {
			run.Status = events.Planning
		}
	})
	return err
}

func (l *locking) takeLeases() (events.Payload, error) {
	l.stacks = slices.SortedFunc(slices.Values(l.plan.Stacks()), state.ID.Compare)
	holder, began := store.Holder{Run: l.in.Run, Execution: l.run.Execution}, l.inst.Now()
	var early []reading
	var freeze string
	if wasFrozen := approval.IsFreeze(l.run.Waiting); wasFrozen {
		return l.awaitThaw()
	}
	err := store.All(
		func() (err error) {
			l.attempt, err = l.leases.TakeAll(l.ctx, l.stacks, holder, l.host.leaseLife())
			return
		},
		func() (err error) { freeze, err = l.host.frozen(l.ctx, l.run, l.plan); return },
		func() error { early = l.readEarly(); return nil })
	switch {
	case err != nil:
		return events.Payload{}, err
	case l.superseder(l.run, l.plan, l.attempt.Leases) != "":
		return l.endAs(events.Superseded), nil
	case freeze != "":
		return l.queue(freeze)
	case l.attempt.Blocker != "":
		return l.queue(l.attempt.Blocker)
	}

	l.host.startRenewing(l.stacks, began)
	hasAbandonedJournal := func(item store.Lease) bool { return item.Journal != l.in.Run }
	if slices.ContainsFunc(l.attempt.Leases, hasAbandonedJournal) {
		return l.goTo(events.NextSettle), nil
	}
	var foreignHolder string
	var moved, tiesHold bool
	err = store.All(
		func() (err error) { foreignHolder, moved, err = l.verify(early); return },
		func() (err error) { tiesHold, err = l.secureTies(); return })
	switch {
	case err != nil:
		return events.Payload{}, err
	case foreignHolder != "":
		return l.queue(foreignHolder)
	case moved || !tiesHold || l.plan.Provisional:
		return l.goTo(events.NextPlan), nil
	}
	return l.startLanes()
}

// awaitThaw takes no lease while a freeze lasts, and plans again after it, as that may have been hours.
func (l *locking) awaitThaw() (events.Payload, error) {
	freeze, err := l.host.frozen(l.ctx, l.run, l.plan)
	if err != nil {
		return events.Payload{}, err
	}
	leases, err := l.leases.Read(l.ctx, l.stacks)
	switch {
	case err != nil:
		return events.Payload{}, err
	case l.superseder(l.run, l.plan, leases) != "":
		return l.endAs(events.Superseded), nil
	case freeze != "":
		return l.queue(freeze)
	}
	return l.goTo(events.NextPlan), l.showStatus(events.Planning, "")
}

// queue has the state machine wait, and try again.
func (l *locking) queue(holder string) (events.Payload, error) {
	out := l.goTo(events.NextLock)
	out.Tries++
	seconds, giveUp := l.host.patience(out.Tries, l.plan.Request)
	out.WaitSeconds = seconds
	sameHolder := l.run.Waiting == holder
	if !sameHolder {
		l.host.showWaiting(holder)
	}
	switch {
	case giveUp && approval.IsFreeze(holder):
		return out, fault.New(fault.Frozen, "Run again after `stackrun unfreeze`.", "gave up waiting for the end of %s", holder)
	case giveUp:
		return out, fault.New(fault.LockError,
			"Run again later. If the holder is dead, its lease expires by itself; `stackrun force-unlock` does not wait for that.",
			"gave up waiting: %s", holder)
	case sameHolder && l.run.Status == events.Queued:
		return out, nil
	}
	if err := l.showStatus(events.Queued, holder); err != nil {
		return out, err
	}
	if approval.IsFreeze(holder) { // it may last, so people should hear of it
		l.host.announce(l.ctx, l.run)
	}
	return out, nil
}

// showStatus records a status that comes before the lanes. A late duplicate changes nothing.
func (l *locking) showStatus(status events.Status, holder string) error {
	run, err := l.host.updateRecord(l.ctx, func(run *events.Run) {
		if run.Status != events.Running {
			run.Status, run.Waiting = status, holder
		}
	})
	l.run = cmp.Or(run, l.run)
	return err
}

func (l *locking) startLanes() (events.Payload, error) {
	out := l.goTo(events.NextApply)
	out.Concurrency = l.plan.Request.StackConcurrency
	if out.Concurrency == 0 {
		out.Concurrency = l.host.lanesAtOnce(l.ctx, len(l.plan.Lanes))
	}
	for i, lane := range l.plan.Lanes {
		out.Lanes = append(out.Lanes, events.Lane{Run: l.in.Run, Digest: l.in.Digest, Lane: i, Next: firstKind(lane)})
	}
	parts, err := l.host.parts(l.plan)
	if err != nil {
		return out, err
	}
	for i, part := range parts {
		out.Lanes[i].Part = part.Hash
	}
	if err := l.claimStacks(); err != nil {
		return out, err
	}
	run, err := l.host.updateRecord(l.ctx, func(run *events.Run) { run.Status, run.Waiting, run.Digest = events.Running, "", l.in.Digest })
	switch {
	case err != nil:
		return out, err
	case run.Status.Ended():
		return l.endAs(run.Status), nil
	case l.plan.Approval:
		l.host.announce(l.ctx, run)
	}
	l.host.startingLanes()
	return out, nil
}

// firstKind is the state in which a lane begins.
func firstKind(lane plan.Lane) events.Next {
	for _, step := range lane.Steps {
		if step.Kind != "" {
			return step.Kind
		}
	}
	return events.NextApply
}

// claimStacks gives the uploading app those of the stacks that it does not have yet.
func (l *locking) claimStacks() error {
	return store.Each(l.stacks, func(i int, id state.ID) error {
		if l.run.Upload == nil || l.attempt.Leases[i].App == l.run.App {
			return nil
		}
		return l.leases.Claim(l.ctx, id, l.run.App)
	})
}
