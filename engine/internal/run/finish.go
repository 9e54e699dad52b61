package run

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/approval"
	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// ending is how a run came to its last state.
type ending struct {
	last    events.Payload
	plan    *plan.Plan // empty if none was made
	command command.Command
	reports []execute.Report // by lane
}

// Finish releases a run's leases and records how it ended.
func (s *Service) Finish(ctx context.Context, in events.Payload) (events.Payload, error) {
	h := s.host(in.Run)
	end := ending{last: in, reports: make([]execute.Report, len(in.Lanes))}
	var said signals
	err := store.All(
		func() error {
			return store.Each(in.Lanes, func(i int, _ events.Lane) (err error) { end.reports[i], err = h.report(ctx, i); return })
		},
		func() (err error) { said, err = h.signals(ctx); return },
		func() (err error) { end.plan, err = lastPlan(ctx, h, in); return })
	if err != nil {
		return in, err
	}
	answer, err := s.lastAnswer(ctx, h, said.verdict)
	if err != nil {
		return in, err
	}
	end.command = s.commands[end.plan.Request.Command]
	if in.Outcome == events.Superseded && !end.plan.Ties.Awaited {
		if err := s.warnOfDropped(ctx, h, end.plan.Stacks()); err != nil {
			return in, err
		}
	}

	waitForTemplates := s.keepTemplates(ctx, h, end)
	defer waitForTemplates()
	var staleIndex *events.Problem
	conclude := func(run *events.Run) {
		if answer != nil {
			approval.Note(run, *answer)
		}
		run.Ended, run.Waiting = s.inst.Now(), ""
		end.conclude(run)
		if staleIndex != nil { // only a host that releases first knows by now
			run.Warnings = append(run.Warnings, *staleIndex)
		}
		if lastWord := s.commands[run.Command].Conclude; lastWord != nil {
			lastWord(run, in, end.plan)
		}
	}
	release := func() error {
		if mayHoldLeases := len(in.Lanes) > 0 || in.Caught != nil; !mayHoldLeases {
			return nil
		}
		return s.releaseAndPurge(ctx, h, end)
	}
	releaseAndTidy := func() error {
		var tidying sync.WaitGroup
		defer tidying.Wait()
		tidying.Go(func() { s.releaseClaims(ctx, end) })
		tidying.Go(func() {
			staleIndex = s.reindex(ctx, end.toReindex())
			if staleIndex != nil {
				h.warnLate(ctx, staleIndex)
			}
		})
		return release()
	}
	run, err := h.end(ctx, conclude, releaseAndTidy)
	if err != nil {
		return in, err
	}
	h.announce(ctx, run)
	return events.Payload{Run: in.Run, Digest: in.Digest, Outcome: run.Status}, nil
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

// releaseOf closes a stack's journal only if its lane has folded all of it into state.
func (e ending) releaseOf(id state.ID) store.Release {
	for i, report := range e.reports {
		if report.Done && slices.Contains(e.plan.Lanes[i].Stacks, id) {
			disown := slices.Contains(report.Gone, id) && !e.command.Deploys
			return store.Release{Closed: e.last.Run, Left: report.Stamps[id.String()], Disown: disown}
		}
	}
	return store.Release{}
}
