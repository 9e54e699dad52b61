package run

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/runfiles"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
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
	ground, err := s.sliceGround(ctx, h, in)
	if err != nil {
		return execute.Outcome{}, err
	}
	if in.Lane < 0 || in.Lane >= len(ground.plan.Lanes) || len(ground.plan.Lanes[in.Lane].Stacks) == 0 {
		return execute.Outcome{}, fault.New(fault.PlanInvalid, "Upload again.", "the plan of run %s does not have these stacks", in.Run)
	}
	lane, sh := ground.plan.Lanes[in.Lane], s.share(ground.plan.ViewOf(in.Lane))
	env := ground.env(ctx, h, sliceWork{share: sh, stacks: lane.Stacks, writing: true})
	id := runfiles.LaneID{Wave: ground.plan.Review.Wave, Lane: in.Lane}
	labels := labels{lane.Paths, lane.Account, id.Wave}
	env.Observe, env.Delayed = labels.observed(env.Observe), labels.observed(env.Delayed)
	earlier := func() (execute.Report, error) { return h.report(ctx, id) }
	outcome, err := s.commands.RunSlice(ctx, command.Slice{Installation: sh.inst, Env: env, Lane: in, Earlier: earlier})
	if err != nil {
		return outcome, err
	}
	return outcome, h.saveReport(ctx, id, labels.report(outcome.Report))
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

// ground is what a slice knows of its run.
type ground struct {
	run  *events.Run
	plan *plan.Plan
	said signals
}

func (s *Service) sliceGround(ctx context.Context, h host, in events.Lane) (g ground, err error) {
	err = store.All(
		func() (err error) { g.run, err = h.record(ctx); return },
		func() (err error) { g.plan, err = s.lanePlan(ctx, h, in); return },
		func() (err error) { g.said, err = h.signals(ctx); return })
	return g, err
}

// env gathers what a slice works with, in one account.
func (g ground) env(ctx context.Context, h host, work sliceWork) execute.Env {
	inst, view := work.inst, work.plan
	env := execute.Env{
		Store: inst.Store, World: inst.World(ctx, view.Request), Cloud: inst.Changing, Clock: inst.Clock, Budget: inst.Slice,
		Plan: view, Publisher: g.run.App,
	}
	env.World.Elsewhere = func(stack plan.Placed) (value.Object, error) {
		if i := slices.IndexFunc(view.Producers, func(site plan.Site) bool { return site.ID == stack.Account }); i >= 0 {
			return inst.At(view.Producers[i]).Outputs(ctx, stack.ID)
		}
		return nil, nil
	}
	env.App = sync.OnceValues(func() (*plan.App, error) {
		app, err := h.app(ctx, g.run)
		if err != nil {
			return nil, err
		}
		app = app.In(inst.Account)
		app.AssetBuckets, app.Repositories = view.AssetBuckets, view.Repositories
		return app, nil
	})
	work.cancelled = g.said.cancelled || g.run.Status.Ended() // a stopped execution can be redriven
	h.equip(ctx, &env, work)
	return env
}
