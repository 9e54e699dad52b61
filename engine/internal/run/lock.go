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
		func() (err error) { l.run, err = l.host.lastRecord(l.ctx); return },
		func() (err error) { l.plan, err = l.host.plan(l.ctx, l.in.Digest); return },
		func() (err error) { said, err = l.host.signals(l.ctx); return })
	if err != nil {
		return events.Payload{}, err
	}
	if said.cancelled {
		return l.endAs(events.Cancelled), nil
	}
	if l.plan.Approval {
		if err := l.requireApproval(said.verdict); err != nil {
			return events.Payload{}, err
		}
		// A person may have taken hours. If the world has not moved, the digest will be the same.
		if justAnswered := said.round == l.in.Round; justAnswered {
			return l.goTo(events.NextPlan), l.showStatus(events.Planning, "")
		}
	}
	return l.takeLeases()
}

func (l *locking) requireApproval(verdict *store.Verdict) (err error) {
	l.run, err = l.host.updateRecord(l.ctx, func(run *events.Run) { approval.Note(run, verdict) })
	if err != nil || approval.Granted(l.run, l.in.Digest) {
		return err
	}
	return fault.New(fault.NotApproved, "Approve with `stackrun approve`, not by answering the task token.",
		"no approval of this plan is recorded")
}

func (l *locking) takeLeases() (events.Payload, error) {
	l.stacks = slices.SortedFunc(slices.Values(l.plan.Stacks()), state.ID.Compare)
	holder, began := store.Holder{Run: l.in.Run, Execution: l.run.Execution}, l.inst.Now()
	var early []reading
	err := store.All(
		func() (err error) {
			l.attempt, err = l.leases.TakeAll(l.ctx, l.stacks, holder, l.host.leaseLife())
			return
		},
		func() error { early = l.readEarly(); return nil })
	switch {
	case err != nil:
		return events.Payload{}, err
	case l.superseder(l.run, l.plan, l.attempt.Leases) != "":
		return l.endAs(events.Superseded), nil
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
	case giveUp:
		return out, fault.New(fault.LockError,
			"Run again later. If the holder is dead, its lease expires by itself; `stackrun force-unlock` does not wait for that.",
			"gave up waiting: %s", holder)
	case sameHolder && l.run.Status == events.Queued:
		return out, nil
	}
	return out, l.showStatus(events.Queued, holder)
}

// showStatus records a status that comes before the lanes. A late duplicate changes nothing.
func (l *locking) showStatus(status events.Status, holder string) error {
	_, err := l.host.updateRecord(l.ctx, func(run *events.Run) {
		if run.Status != events.Running {
			run.Status, run.Waiting = status, holder
		}
	})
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
