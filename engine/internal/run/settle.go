package run

import (
	"context"
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// Settle closes the journals that dead runs left on the locked stacks, and has the run plan again.
func (s *Service) Settle(ctx context.Context, in events.Payload) (events.Payload, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	h := s.host(in.Run)
	out, err := s.settle(ctx, h, in)
	if err != nil && !retry.MayHelp(err) {
		in.Caught = &events.Caught{} // Finish then releases the leases
	}
	return endOnRefusal(ctx, h, in, out, err)
}

func (s *Service) settle(ctx context.Context, h host, in events.Payload) (events.Payload, error) {
	out := events.Payload{Run: in.Run, Digest: in.Digest, Round: in.Round, Tries: in.Tries, Next: events.NextPlan}
	ground, err := s.sliceGround(ctx, h, events.Lane{Digest: in.Digest})
	if err != nil {
		return out, err
	}
	out.Wave = ground.plan.Review.Wave
	shares := s.changing(ground.plan)
	outcomes := make([]execute.Outcome, len(shares))
	err = store.Each(shares, func(i int, sh share) (err error) {
		outcomes[i], err = s.settleShare(ctx, h, sh, ground)
		return err
	})
	for _, outcome := range outcomes {
		if outcome.Next != events.NextFinish {
			out.Next, out.WaitSeconds = events.NextSettle, max(out.WaitSeconds, waitSeconds(outcome.Wait))
		}
	}
	return out, err
}

// settleShare settles in one account. Once that is done, it releases the leases there and answers with NextFinish.
func (s *Service) settleShare(ctx context.Context, h host, sh share, ground ground) (execute.Outcome, error) {
	run, stacks, done := ground.run.ID, sh.plan.Stacks(), execute.Outcome{Next: events.NextFinish}
	leases, err := sh.leases.Read(ctx, stacks)
	if err != nil {
		return done, err
	}
	abandoned := map[state.ID]execute.JournalRef{}
	for i, item := range leases {
		if item.Journal != run {
			abandoned[stacks[i]] = execute.JournalRef{Run: item.Journal, Begun: item.Begun == item.Journal}
		}
	}
	release := func(settled bool) error {
		return s.release(ctx, run, sh, func(id state.ID) store.Release {
			journal, isAbandoned := abandoned[id]
			switch {
			case !isAbandoned:
				return store.Release{Closed: run, Unused: true}
			case settled:
				return store.Release{Closed: journal.Run, Unused: true}
			}
			return store.Release{Unused: true}
		})
	}
	isReleased := func(item store.Lease) bool { return item.Owner != run }
	if len(abandoned) == 0 || slices.ContainsFunc(leases, isReleased) { // by an earlier try
		return done, release(false)
	}

	env := ground.env(ctx, h, sliceWork{share: sh, stacks: stacks})
	env.Observe, env.Delayed = nil, func(events.Operation) {} // these are another run's operations
	outcome, err := execute.Settle(ctx, env, abandoned)
	if err != nil {
		return outcome, err
	}
	warnings := fault.InAccount(sh.label(), outcome.Report.Warnings)
	_, err = h.updateRecord(ctx, func(run *events.Run) { run.Warnings = command.Distinct(run.Warnings, warnings) })
	if err != nil || outcome.Next != events.NextFinish {
		return outcome, err
	}
	settled := slices.Collect(maps.Keys(abandoned))
	_ = sh.reindex(ctx, store.Reindexing{All: settled, Exporters: settled}) // the next deploy of each mends it, or warns
	for _, dead := range abandoned {
		if err := sh.closeRecord(ctx, dead.Run, run); err != nil {
			return outcome, err
		}
	}
	return done, release(true)
}

// closeRecord ends the record of a dead run, unless that has expired, was never written, or is with another pipeline.
func (sh share) closeRecord(ctx context.Context, dead, settler string) error {
	problem := fault.New(fault.RunInterrupted, "", "the run did not finish, and run %s has settled what it began", settler)
	end := func(run *events.Run) {
		run.Status, run.Ended, run.ExitCode = events.Failed, sh.inst.Now(), exitFailed
		run.Errors = append(run.Errors, *problem)
		endWave(run)
	}
	_, err := sh.inst.Home().Store.UpdateRun(ctx, dead, end)
	if isTarget := sh.inst != sh.inst.Home(); isTarget && fault.Is(err, fault.RunNotFound) { // it may have been a direct run there
		_, err = sh.inst.Store.UpdateRun(ctx, dead, end)
	}
	if retry.MayHelp(err) {
		return err
	}
	return nil
}
