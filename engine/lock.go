package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

const (
	pipelineLease = 2 * time.Minute
	// directLease is short, since nothing but its expiry shows that a process has died.
	directLease        = 20 * time.Second
	defaultLockTimeout = 10 * time.Minute
	// maxTries keeps a queued execution well inside the limit on its history.
	maxTries       = 1500
	longestQueuing = 30 // seconds between two tries
)

// Lock takes the lease of every stack that the plan changes, and checks that the plan still holds.
func (e *Engine) Lock(ctx context.Context, in events.Payload) (events.Payload, error) {
	l := &locking{Engine: e, ctx: ctx, in: in, direct: e.direct(in.Run)}
	out, err := l.lock()
	if l.holding && !passing(err) && (err != nil || out.Next != events.NextApply && out.Next != events.NextSettle) {
		err = cmp.Or(err, e.release(ctx, in.Run, l.stacks, func(state.ID) store.Release { return store.Release{Closed: in.Run, Unused: true} }))
	}
	return e.ending(ctx, in, out, err)
}

type locking struct {
	*Engine
	ctx     context.Context
	in      events.Payload
	direct  *Direct
	run     *events.Run
	plan    *plan.Plan
	stacks  []state.ID
	leases  []store.Lease
	holding bool
}

func (l *locking) answer(next events.Next, outcome events.Status) events.Payload {
	return events.Payload{Run: l.in.Run, Digest: l.in.Digest, Round: l.in.Round, Tries: l.in.Tries, Next: next, Outcome: outcome}
}

func (l *locking) lock() (out events.Payload, err error) {
	var control store.Control
	err = store.All(
		func() (err error) { l.run, err = l.current(l.ctx, l.in.Run); return },
		func() (err error) { l.plan, err = l.loadPlan(l.ctx, l.in.Run, l.in.Digest); return },
		func() (err error) {
			if l.direct == nil {
				control, err = l.store.Control(l.ctx, l.in.Run)
			}
			return
		})
	if err != nil {
		return out, err
	} else if control.Cancelled != "" || l.direct != nil && l.direct.cancelled() {
		return l.answer(events.NextFinish, events.Cancelled), nil
	}
	if l.plan.Approval {
		if l.run, err = l.record(l.ctx, l.in.Run, func(run *events.Run) { noteVerdict(run, control.Answer()) }); err != nil {
			return out, err
		}
		if !slices.ContainsFunc(l.run.Decisions, func(d events.Decision) bool { return d.Approved && d.Digest == l.in.Digest }) {
			return out, fault.New("NOT_APPROVED", "Approve with `stackrun approve`, not by answering the task token.", "no approval of this plan is recorded")
		}
		// A person may have taken hours. If the world has not moved, the digest will be the same.
		if l.direct == nil && control.Round == l.in.Round {
			return l.answer(events.NextPlan, ""), l.show(events.Planning, "")
		}
	}

	taken := l.now()
	l.stacks = slices.SortedFunc(slices.Values(l.plan.Stacks()), state.ID.Compare)
	var holder string
	var early []sight
	err = store.All(
		func() (err error) { holder, err = l.acquire(); return },
		func() error { early = l.glance(); return nil })
	switch {
	case err != nil:
		return out, err
	case superseder(l.run, l.plan, l.leases) != "":
		return l.answer(events.NextFinish, events.Superseded), nil
	case holder != "":
		return l.queue(holder)
	}
	if l.direct != nil {
		l.direct.keep(l.stacks, taken)
	}
	if slices.ContainsFunc(l.leases, func(lease store.Lease) bool { return lease.Journal != l.in.Run }) {
		return l.answer(events.NextSettle, ""), nil
	}
	switch holder, moved, err := l.verify(early); {
	case err != nil:
		return out, err
	case holder != "":
		return l.queue(holder)
	case moved || l.plan.Provisional:
		return l.answer(events.NextPlan, ""), nil
	}
	return l.start()
}

// acquire takes all leases, or names who holds one. The first in sorted order goes alone,
// so that of two runs for the same stacks, one gets them all.
func (l *locking) acquire() (holder string, err error) {
	l.leases = make([]store.Lease, len(l.stacks))
	l.holding = true
	for _, part := range [][2]int{{0, 1}, {1, len(l.stacks)}} {
		if err := store.Each(l.stacks[part[0]:part[1]], func(i int, id state.ID) (err error) { l.leases[part[0]+i], err = l.take(id); return }); err != nil {
			return "", err
		}
		for i, lease := range l.leases[:part[1]] {
			if lease.Owner != l.in.Run {
				l.holding = part[0] > 0
				return "run " + cmp.Or(lease.Owner, "that has just ended") + " holds " + l.stacks[i].Name, nil
			}
		}
	}
	return "", nil
}

func (l *locking) take(id state.ID) (store.Lease, error) {
	me, until := store.Holder{Run: l.in.Run, Execution: l.run.Execution}, l.now().Add(leaseLife(l.direct))
	lease, taken, err := l.store.Acquire(l.ctx, id, me, until, store.Lease{})
	if taken || err != nil {
		return lease, err
	}
	if alive, err := l.alive(l.ctx, lease); alive || err != nil {
		return lease, err
	}
	lease, _, err = l.store.Acquire(l.ctx, id, me, until, lease)
	return lease, err
}

// alive reports whether a lease's holder may still be at work.
func (e *Engine) alive(ctx context.Context, lease store.Lease) (bool, error) {
	if fresh := lease.ExpiresAt > e.now().UnixMilli(); fresh || lease.Execution == "" {
		return fresh, nil
	}
	// A pipeline renews nothing while it is in a Wait state.
	out, err := e.machine(lease.Execution).DescribeExecution(ctx, &sfn.DescribeExecutionInput{ExecutionArn: &lease.Execution})
	return err == nil && out.Status == types.ExecutionStatusRunning, cloud.IgnoreMissing(err)
}

func leaseLife(d *Direct) time.Duration {
	if d != nil {
		return directLease
	}
	return pipelineLease
}

func (l *locking) queue(holder string) (events.Payload, error) {
	out := l.answer(events.NextLock, "")
	out.Tries, out.WaitSeconds = out.Tries+1, min(1+out.Tries/3, longestQueuing)
	tooLong := out.Tries > maxTries
	if l.direct != nil {
		timeout, err := time.ParseDuration(l.plan.Request.LockTimeout)
		if err != nil {
			timeout = defaultLockTimeout
		}
		out.WaitSeconds, tooLong = 1, time.Duration(out.Tries)*time.Second > timeout
		if l.direct.job.Waiting != nil && l.run.Waiting != holder {
			l.direct.job.Waiting(holder)
		}
	}
	if tooLong {
		return out, fault.New("LOCK_ERROR", "Run again later. If the holder is dead, its lease expires by itself; `stackrun force-unlock` does not wait for that.", "gave up waiting: %s", holder)
	} else if l.run.Waiting == holder && l.run.Status == events.Queued {
		return out, nil
	}
	return out, l.show(events.Queued, holder)
}

// show records a status that comes before the lanes. A late duplicate changes nothing.
func (l *locking) show(status events.Status, holder string) error {
	_, err := l.record(l.ctx, l.in.Run, func(run *events.Run) {
		if run.Status != events.Running {
			run.Status, run.Waiting = status, holder
		}
	})
	return err
}

func (l *locking) start() (events.Payload, error) {
	out := l.answer(events.NextApply, "")
	out.Concurrency = cmp.Or(l.plan.Request.StackConcurrency, defaultLanes)
	if l.direct == nil && l.plan.Request.StackConcurrency == 0 {
		out.Concurrency = l.pipelineLanes(l.ctx, len(l.plan.Lanes))
	}
	for i, lane := range l.plan.Lanes {
		first := events.NextApply
		if at := slices.IndexFunc(lane.Steps, func(s plan.Step) bool { return s.Kind != "" }); at >= 0 {
			first = lane.Steps[at].Kind
		}
		out.Lanes = append(out.Lanes, events.Lane{Run: l.in.Run, Digest: l.in.Digest, Lane: i, Next: first})
	}
	err := store.Each(l.stacks, func(i int, id state.ID) error {
		if l.run.Upload == nil || l.leases[i].App == l.run.App {
			return nil
		}
		return l.claim(l.ctx, id, l.run.App)
	})
	if err != nil {
		return out, err
	}
	run, err := l.record(l.ctx, l.in.Run, func(run *events.Run) { run.Status, run.Waiting, run.Digest = events.Running, "", l.in.Digest })
	if err == nil && run.Status.Ended() {
		return l.answer(events.NextFinish, run.Status), nil
	} else if err == nil && l.plan.Approval {
		l.announce(l.ctx, run)
	}
	return out, err
}

// keep renews a direct run's leases for as long as it holds them, also between slices.
func (d *Direct) keep(stacks []state.ID, taken time.Time) {
	keeper := &store.Keeper{Store: d.engine.store, Run: d.run.ID, Stacks: stacks, Life: directLease, Now: d.engine.now}
	keeper.Taken(taken)
	ctx, stop := context.WithCancel(d.ctx)
	d.update(func(*events.Run) { d.release(); d.keeper, d.release = keeper, stop })
	go keeper.Keep(ctx)
}

func (e *Engine) release(ctx context.Context, run string, stacks []state.ID, how func(state.ID) store.Release) error {
	if d := e.direct(run); d != nil {
		d.update(func(*events.Run) { d.release() })
	}
	return store.Each(stacks, func(_ int, id state.ID) error { return e.store.Release(ctx, id, run, how(id)) })
}

// ForceUnlock takes a stack's lease away from its holder, who can then write nothing more.
// It names the holder, or is empty if there was none. An empty region is the configured one.
func (e *Engine) ForceUnlock(ctx context.Context, stack, region string) (holder string, err error) {
	id := state.ID{Name: stack, Region: cmp.Or(region, e.own.Region)}.Root()
	lease, err := e.store.Lease(ctx, id)
	if err != nil || lease.Owner == "" {
		return "", err
	}
	if err = e.store.Release(ctx, id, lease.Owner, store.Release{}); err == nil && lease.Journal != "" {
		_, err = store.NewJournal[execute.Entry](e.store, id, lease.Journal).Seize(ctx, false)
	}
	return lease.Owner, err
}
