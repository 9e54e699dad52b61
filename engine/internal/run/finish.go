package run

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/stackrun/stackrun/engine/internal/approval"
	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/runfiles"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// ending is how a run, or a wave of it, came to its last state. Its plan is empty if none was made.
type ending struct {
	share
	last    events.Payload // with all its lanes in Lanes, in order
	command command.Command
	reports []execute.Report // by lane
}

// Finish releases a run's leases and records how it ended. After a wave that has succeeded, the run plans the next instead.
func (s *Service) Finish(ctx context.Context, in events.Payload) (events.Payload, error) {
	h := s.host(in.Run)
	end, said, err := s.readEnding(ctx, h, in)
	if err != nil {
		return in, err
	}
	answer, err := s.lastAnswer(ctx, h, said.verdict)
	if err != nil {
		return in, err
	}
	shares := s.byAccount(end)
	if in.Outcome == events.Superseded && !slices.ContainsFunc(shares, func(e ending) bool { return e.plan.Ties.Awaited }) {
		if err := s.warnOfDropped(ctx, h, s.locked(end.plan)); err != nil {
			return in, err
		}
	}
	for _, own := range shares {
		waitForTemplates := keepTemplates(ctx, h, own)
		defer waitForTemplates()
	}

	promotes := end.promotes()
	var late atomic.Pointer[[]events.Problem]
	conclude := func(run *events.Run) {
		if isLateDuplicate := end.plan.Review.Wave > 0 && run.Wave > end.plan.Review.Wave; isLateDuplicate {
			return
		}
		if answer != nil {
			approval.Note(run, *answer)
		}
		end.conclude(run)
		if warnings := late.Load(); warnings != nil { // only a host that releases first knows by now
			run.Warnings = command.Distinct(run.Warnings, *warnings)
		}
		if lastWord := s.commands[run.Command].Conclude; lastWord != nil {
			lastWord(run, end.last, end.plan)
		}
		run.Ended, run.Waiting = s.inst.Now(), ""
		endWave(run)
		if promotes {
			beginNextWave(run)
		}
	}
	run, err := h.end(ctx, conclude, func() error {
		warnings, err := s.leaveAll(ctx, h, shares)
		late.Store(&warnings)
		return err
	})
	if err != nil {
		return in, err
	}
	h.publish(ctx, run)
	h.announce(ctx, run)
	if promotes && !run.Status.Ended() {
		return events.Payload{Run: in.Run, Round: in.Round, Tries: in.Tries, Wave: run.Wave, Outcome: events.Planning}, nil
	}
	return events.Payload{Run: in.Run, Digest: in.Digest, Outcome: run.Status}, nil
}

func (s *Service) readEnding(ctx context.Context, h host, in events.Payload) (end ending, said signals, err error) {
	in.Lanes, in.Aside = allLanes(in), nil
	end = ending{last: in, reports: make([]execute.Report, len(in.Lanes))}
	err = store.All(
		func() error {
			return store.Each(in.Lanes, func(i int, _ events.Lane) (err error) {
				end.reports[i], err = h.report(ctx, runfiles.LaneID{Wave: in.Wave, Lane: i})
				return err
			})
		},
		func() (err error) { said, err = h.signals(ctx); return },
		func() (err error) { end.plan, err = lastPlan(ctx, h, in); return })
	if err == nil {
		end.command = s.commands[end.plan.Request.Command]
	}
	return end, said, err
}

// byAccount gives each account's part of an ending. In each, the reports of the others' lanes are empty.
func (s *Service) byAccount(whole ending) []ending {
	var all []ending
	for _, sh := range s.shares(whole.plan) {
		own := ending{sh, whole.last, whole.command, make([]execute.Report, len(whole.reports))}
		for i, lane := range sh.plan.Lanes {
			if len(lane.Stacks) > 0 && i < len(whole.reports) {
				own.reports[i] = whole.reports[i]
			}
		}
		all = append(all, own)
	}
	return all
}

// leaveAll releases the leases and claims in each account, and brings its index up to date.
func (s *Service) leaveAll(ctx context.Context, h host, shares []ending) (warnings []events.Problem, err error) {
	var mu sync.Mutex
	warn := func(warning *events.Problem) {
		if warning == nil {
			return
		}
		h.warnLate(ctx, warning)
		mu.Lock()
		defer mu.Unlock()
		warnings = append(warnings, *warning)
	}
	err = store.Each(shares, func(_ int, end ending) error {
		var tidying sync.WaitGroup
		defer tidying.Wait()
		tidying.Go(func() { end.releaseClaims(ctx) })
		tidying.Go(func() { warn(end.reindex(ctx, end.toReindex())) })
		if mayHoldLeases := len(end.last.Lanes) > 0 || end.last.Caught != nil; !mayHoldLeases {
			return nil
		}
		err := s.releaseAndPurge(ctx, h, end)
		if hasLeft := err != nil && end.inst != s.inst && !retry.MayHelp(err); hasLeft {
			warn(end.placed(fault.New(fault.LockError, "They expire by themselves, and the next run there settles what this one began.",
				"the run's leases could not be released: %v", err)))
			return nil
		}
		return err
	})
	return warnings, err
}

// lastAnswer gives a person's verdict that the record lacks, as a rejection is, or nil.
func (s *Service) lastAnswer(ctx context.Context, h host, verdict *store.Verdict) (*events.Decision, error) {
	if verdict == nil {
		return nil, nil
	}
	run, err := h.record(ctx)
	if err != nil || !approval.IsNews(run, verdict) {
		return nil, err
	}
	decision, err := s.gate.Verify(ctx, run, *verdict)
	switch {
	case !fault.Coded(err):
		return &decision, err
	case decision.Approved:
		return nil, nil
	}
	decision.By, decision.As = "someone whom neither AWS nor Slack vouches for", ""
	return &decision, nil
}

// lastPlan is empty if the run made none, or if it ends because its plan cannot be used.
func lastPlan(ctx context.Context, h host, last events.Payload) (*plan.Plan, error) {
	if last.Digest == "" {
		return new(plan.Plan), nil
	}
	p, err := h.plan(ctx, last.Digest)
	alreadyReported := !command.RanItsCourse(last) || len(last.Lanes) > 0
	if fault.Coded(err) && alreadyReported {
		return new(plan.Plan), nil
	}
	return cmp.Or(p, new(plan.Plan)), err
}

// releaseOf closes a stack's journal only if its lane has folded all of it into state, or has never begun.
func (e ending) releaseOf(id state.ID) store.Release {
	i := slices.IndexFunc(e.plan.Lanes, func(lane plan.Lane) bool { return slices.Contains(lane.Stacks, id) })
	switch {
	case i < 0 || i >= len(e.reports):
	case e.reports[i].Done:
		disown := slices.Contains(e.reports[i].Gone, id) && !e.command.Deploys
		return store.Release{Closed: e.last.Run, Left: e.reports[i].Stamps[id.String()], Disown: disown}
	case hasNotBegun(e.last.Lanes[i]):
		return store.Release{Closed: e.last.Run, Unused: true}
	}
	return store.Release{}
}
