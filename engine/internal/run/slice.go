package run

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/runfiles"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// Slice runs a lane's ready steps of the kind that in.Next names, and answers with what is next.
// A lane's failure comes back as data, so that the other lanes finish.
func (s *Service) Slice(ctx context.Context, in events.Lane) (events.Lane, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	outcome, err := s.runSlice(ctx, in)
	next := events.Lane{Run: in.Run, Digest: in.Digest, Part: in.Part, Lane: in.Lane, Slice: in.Slice + 1}
	last := events.Lane{Lane: in.Lane, Next: events.NextFinish} // small, as the answers of all lanes share one payload
	switch {
	case retry.MayHelp(err):
		return next, err
	case err != nil:
		last.Caught = asCaught(fault.List(err, fault.AWSError)[0])
		return last, nil
	case outcome.Next == events.NextFinish:
		return last, nil
	}
	next.Next, next.WaitSeconds = outcome.Next, waitSeconds(outcome.Wait)
	return next, nil
}

func (s *Service) runSlice(ctx context.Context, in events.Lane) (execute.Outcome, error) {
	h := s.host(in.Run)
	env, err := s.sliceEnv(ctx, h, in, func(p *plan.Plan) sliceWork {
		if in.Lane < 0 || in.Lane >= len(p.Lanes) {
			return sliceWork{}
		}
		return sliceWork{stacks: p.Lanes[in.Lane].Stacks, writing: true}
	})
	if err != nil {
		return execute.Outcome{}, err
	}
	paths := env.Plan.Lanes[in.Lane].Paths
	env.Observe, env.Delayed = observedWithPaths(env.Observe, paths), observedWithPaths(env.Delayed, paths)
	earlier := func() (execute.Report, error) { return h.report(ctx, in.Lane) }
	outcome, err := s.commands.RunSlice(ctx, command.Slice{Installation: s.inst, Env: env, Lane: in, Earlier: earlier})
	if err != nil {
		return outcome, err
	}
	return outcome, h.saveReport(ctx, in.Lane, reportWithPaths(outcome.Report, paths))
}

// waitSeconds is a pause for a Wait state. Less than a second is left to the next slice.
func waitSeconds(d time.Duration) int { return int(math.Floor(d.Seconds())) }

// lanePlan reads the lane's part of the plan. If there is none, as for a plan that an earlier version stored, it reads the whole.
func (s *Service) lanePlan(ctx context.Context, h host, in events.Lane) (*plan.Plan, error) {
	if in.Part != "" {
		if p, err := runfiles.Part(ctx, s.inst.Store, in.Run, in.Part); p != nil || err != nil {
			return p, err
		}
	}
	return h.plan(ctx, in.Digest)
}

// sliceEnv gathers what a slice works with. share picks the slice's part of the plan.
func (s *Service) sliceEnv(ctx context.Context, h host, in events.Lane, share func(*plan.Plan) sliceWork) (execute.Env, error) {
	env := execute.Env{Store: s.inst.Store, Cloud: s.inst.Changing, Clock: s.inst.Clock, Budget: s.inst.Slice}
	var run *events.Run
	var said signals
	err := store.All(
		func() (err error) { run, err = h.record(ctx); return },
		func() (err error) { env.Plan, err = s.lanePlan(ctx, h, in); return },
		func() (err error) { said, err = h.signals(ctx); return })
	if err != nil {
		return env, err
	}
	work := share(env.Plan)
	if len(work.stacks) == 0 {
		return env, fault.New(fault.PlanInvalid, "Upload again.", "the plan of run %s has no such lane", run.ID)
	}
	work.cancelled = said.cancelled || run.Status.Ended() // a stopped execution can be redriven
	env.World, env.Publisher = s.inst.World(ctx, env.Plan.Request), run.App
	env.App = sync.OnceValues(func() (*plan.App, error) {
		app, err := h.app(ctx, run)
		if err == nil {
			app.AssetBuckets = env.Plan.AssetBuckets
		}
		return app, err
	})
	h.equip(ctx, &env, work)
	return env, nil
}
