package run

import (
	"context"
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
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
	env, err := s.sliceEnv(ctx, h, events.Lane{Digest: in.Digest}, func(p *plan.Plan) sliceWork { return sliceWork{stacks: p.Stacks()} })
	if err != nil {
		return out, err
	}
	stacks := env.Plan.Stacks()
	leases, err := s.leases.Read(ctx, stacks)
	if err != nil {
		return out, err
	}
	abandoned := map[state.ID]execute.JournalRef{}
	for i, item := range leases {
		if item.Journal != in.Run {
			abandoned[stacks[i]] = execute.JournalRef{Run: item.Journal, Begun: item.Begun == item.Journal}
		}
	}
	release := func(settled bool) error {
		return s.release(ctx, in.Run, stacks, func(id state.ID) store.Release {
			journal, isAbandoned := abandoned[id]
			switch {
			case !isAbandoned:
				return store.Release{Closed: in.Run, Unused: true}
			case settled:
				return store.Release{Closed: journal.Run, Unused: true}
			}
			return store.Release{Unused: true}
		})
	}
	isReleased := func(item store.Lease) bool { return item.Owner != in.Run }
	if slices.ContainsFunc(leases, isReleased) { // by an earlier try
		return out, release(false)
	}

	env.Observe, env.Delayed = nil, func(events.Operation) {} // these are another run's operations
	outcome, err := execute.Settle(ctx, env, abandoned)
	if err != nil {
		return out, err
	}
	_, err = h.updateRecord(ctx, func(run *events.Run) { run.Warnings = command.Distinct(run.Warnings, outcome.Report.Warnings) })
	if err != nil || outcome.Next != events.NextFinish {
		out.Next, out.WaitSeconds = events.NextSettle, waitSeconds(outcome.Wait)
		return out, err
	}
	settled := slices.Collect(maps.Keys(abandoned))
	_ = s.reindex(ctx, store.Reindexing{All: settled, Exporters: settled}) // the next deploy of each mends it, or warns
	for _, dead := range abandoned {
		if err := s.closeRecord(ctx, dead.Run, in.Run); err != nil {
			return out, err
		}
	}
	return out, release(true)
}

// closeRecord ends the record of a dead run, unless that has expired or was never written.
func (s *Service) closeRecord(ctx context.Context, dead, settler string) error {
	problem := fault.New(fault.RunInterrupted, "", "the run did not finish, and run %s has settled what it began", settler)
	_, err := s.inst.Store.UpdateRun(ctx, dead, func(run *events.Run) {
		run.Status, run.Ended, run.ExitCode = events.Failed, s.inst.Now(), exitFailed
		run.Errors = append(run.Errors, *problem)
	})
	if retry.MayHelp(err) {
		return err
	}
	return nil
}
