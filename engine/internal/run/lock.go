package run

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/approval"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// Lock takes the lease of every stack that the plan changes, and checks that the plan still holds.
// Its handler also announces a bake.
func (s *Service) Lock(ctx context.Context, in events.Payload) (events.Payload, error) {
	if in.Next == events.NextAnnounce {
		return s.announce(ctx, in)
	}
	l := &locking{Service: s, ctx: ctx, host: s.host(in.Run), in: in}
	out, err := l.lock()
	usesLeases := err == nil && (len(out.Lanes) > 0 || out.Next == events.NextSettle)
	if !usesLeases && !retry.MayHelp(err) {
		err = cmp.Or(err, l.giveBack())
	}
	return endOnRefusal(ctx, l.host, in, out, err)
}

// locking is one call of Lock.
type locking struct {
	*Service
	ctx  context.Context
	host host
	in   events.Payload

	run      *events.Run
	plan     *plan.Plan
	holdings []*holding
}

func (l *locking) goTo(next events.Next) events.Payload {
	return events.Payload{Run: l.in.Run, Digest: l.in.Digest, Round: l.in.Round, Tries: l.in.Tries, Wave: l.plan.Review.Wave, Next: next}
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
	if isLateDuplicate := l.run.Wave > l.plan.Review.Wave; isLateDuplicate || said.cancelled {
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
	if wasFrozen := approval.IsFreeze(l.run.Waiting); wasFrozen {
		return l.awaitThaw()
	}
	for _, sh := range l.changing(l.plan) {
		l.holdings = append(l.holdings, newHolding(l.ctx, l.in, sh))
	}
	began := l.inst.Now()
	var blocker, freeze string
	err := store.All(
		func() (err error) { blocker, err = l.takeAll(); return },
		func() (err error) { freeze, err = l.host.frozen(l.ctx, l.run, l.plan); return },
		func() error { return l.each(func(h *holding) error { h.readEarly(); return nil }) },
		func() error { return l.each(func(h *holding) error { h.glanceForCollector(); return nil }) })
	isSuperseded := func(h *holding) bool { return l.superseder(l.run, h.plan, h.attempt.Leases) != "" }
	switch {
	case err != nil:
		return events.Payload{}, err
	case slices.ContainsFunc(l.holdings, isSuperseded):
		return l.endAs(events.Superseded), nil
	case freeze != "":
		return l.queue(freeze)
	case blocker != "":
		return l.queue(blocker)
	}

	for _, h := range l.holdings {
		l.host.startRenewing(h.share, began)
	}
	if slices.ContainsFunc(l.holdings, (*holding).hasAbandonedJournal) {
		return l.goTo(events.NextSettle), nil
	}
	if err := l.each((*holding).check); err != nil {
		return events.Payload{}, err
	}
	for _, h := range l.holdings {
		if h.foreignHolder != "" {
			return l.queue(inAccount(h.foreignHolder, h.label()))
		}
	}
	if l.plan.Provisional || slices.ContainsFunc(l.holdings, func(h *holding) bool { return h.outdated }) {
		return l.goTo(events.NextPlan), nil
	}
	return l.startLanes()
}

func (l *locking) each(f func(*holding) error) error {
	return store.Each(l.holdings, func(_ int, h *holding) error { return f(h) })
}

// takeAll says who holds a lease that the run needs, or is empty. The first account goes alone, so that
// of two runs for the same stacks, one gets them all.
func (l *locking) takeAll() (blocker string, err error) {
	holder := store.Holder{Run: l.in.Run, Execution: l.run.Execution}
	first := min(1, len(l.holdings))
	for _, group := range [][]*holding{l.holdings[:first], l.holdings[first:]} {
		err := store.Each(group, func(_ int, h *holding) (err error) {
			h.attempt, err = h.leases.TakeAll(l.ctx, h.stacks, holder, l.host.leaseLife())
			return err
		})
		for _, h := range group {
			blocker = cmp.Or(blocker, inAccount(h.attempt.Blocker, h.label()))
		}
		if err != nil || blocker != "" {
			return blocker, err
		}
	}
	return "", nil
}

// giveBack releases what the run has taken and will not use.
func (l *locking) giveBack() error {
	unused := func(state.ID) store.Release { return store.Release{Closed: l.in.Run, Unused: true} }
	return l.each(func(h *holding) error {
		if !h.attempt.MayHold {
			return nil
		}
		return l.release(l.ctx, l.in.Run, h.share, unused)
	})
}

// awaitThaw takes no lease while a freeze lasts, and plans again after it, as that may have been hours.
func (l *locking) awaitThaw() (events.Payload, error) {
	freeze, err := l.host.frozen(l.ctx, l.run, l.plan)
	if err != nil {
		return events.Payload{}, err
	}
	newer, err := l.findSuperseder(l.ctx, l.run, l.plan)
	switch {
	case err != nil:
		return events.Payload{}, err
	case newer != "":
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
		if !isPastPlanning(run, l.plan) {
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
	if l.plan.Watch != nil {
		out.Bake = &events.Baking{Since: l.inst.Now().Truncate(time.Millisecond)} // as CloudWatch keeps its times
	}
	if l.plan.HasPasses() {
		out = firstPass(out, l.plan)
	}
	if err := l.each(func(h *holding) error { return h.claimStacks(l.run) }); err != nil {
		return out, err
	}
	wave := l.plan.Review.Wave
	run, err := l.host.updateRecord(l.ctx, func(run *events.Run) {
		if run.Wave <= wave {
			run.Status, run.Waiting, run.Digest = events.Running, "", l.in.Digest
		}
	})
	switch {
	case err != nil:
		return out, err
	case run.Status.Ended():
		return l.endAs(run.Status), nil
	case run.Wave > wave:
		return l.endAs(events.Cancelled), nil // nobody waits for a late duplicate's answer
	case l.plan.Approval || wave > 1:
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
