package engine

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// Slice runs a lane's ready steps of the kind that in.Next names, and answers with what is next.
// A lane's failure comes back as data, so that the other lanes finish.
func (e *Engine) Slice(ctx context.Context, in events.Lane) (events.Lane, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	out := events.Lane{Run: in.Run, Digest: in.Digest, Lane: in.Lane, Slice: in.Slice + 1}
	var outcome execute.Outcome
	env, err := e.executing(ctx, in.Run, in.Digest, true, func(p *plan.Plan) []state.ID {
		if in.Lane < 0 || in.Lane >= len(p.Lanes) {
			return nil
		}
		return p.Lanes[in.Lane].Stacks
	})
	if err == nil {
		switch in.Next {
		case events.NextImport:
			outcome, err = e.importSlice(ctx, env, in)
		case events.NextScrub:
			outcome, err = e.scrubSlice(ctx, env, in)
		default:
			outcome, err = execute.Slice(ctx, env, in)
		}
	}
	if err == nil {
		err = e.saveReport(ctx, in.Run, in.Lane, outcome.Report)
	}
	switch {
	case passing(err):
		return out, err
	case err != nil:
		problem := fault.List(err, "AWS_ERROR")[0]
		return events.Lane{Lane: in.Lane, Next: events.NextFinish, Caught: &events.Caught{Error: problem.Code, Cause: caughtCause(problem)}}, nil
	case outcome.Next == events.NextFinish: // the answers of all lanes share one payload
		return events.Lane{Lane: in.Lane, Next: events.NextFinish}, nil
	}
	out.Next, out.WaitSeconds = outcome.Next, seconds(outcome.Wait)
	return out, nil
}

// seconds is a pause for a Wait state. Less than a second is left to the next slice.
func seconds(d time.Duration) int { return int(math.Floor(d.Seconds())) }

// executing gathers what a slice of a run works with.
func (e *Engine) executing(ctx context.Context, id, digest string, writing bool, leased func(*plan.Plan) []state.ID) (execute.Env, error) {
	env := execute.Env{Store: e.store, Cloud: e.changing, Clock: e.config.Clock, Budget: e.config.Slice}
	d := e.direct(id)
	var run *events.Run
	var cancelled atomic.Bool
	err := store.All(
		func() (err error) {
			if d != nil {
				run, err = e.current(ctx, id)
			} else {
				run, err = e.store.Run(ctx, id)
			}
			return
		},
		func() (err error) { env.Plan, err = e.loadPlan(ctx, id, digest); return },
		func() error {
			if d != nil {
				return nil
			}
			control, err := e.store.Control(ctx, id)
			cancelled.Store(control.Cancelled != "")
			return err
		})
	if err != nil {
		return env, err
	}
	if run.Status.Ended() { // a stopped execution can be redriven
		cancelled.Store(true)
	}
	stacks := leased(env.Plan)
	if len(stacks) == 0 {
		return env, fault.New("PLAN_INVALID", "Upload again.", "the plan of run %s has no such lane", id)
	}
	env.World, env.Publisher = e.world(ctx, e.looking, env.Plan.Request), run.App
	env.App = sync.OnceValues(func() (*plan.App, error) {
		app, err := e.app(ctx, run)
		if err == nil {
			app.AssetBuckets = env.Plan.AssetBuckets
		}
		return app, err
	})
	if d != nil {
		d.update(func(*events.Run) { env.Leases = d.keeper })
		env.Cancelled, env.Observe, env.Delayed = d.cancelled, d.job.Observe, d.delayed
	} else {
		env.Leases = &store.Keeper{Store: e.store, Run: id, Stacks: stacks, Life: pipelineLease, Now: e.now, Writing: writing}
		env.Cancelled = cancelled.Load
		go e.watch(ctx, id, &cancelled)
	}
	return env, nil
}

// Settle closes the journals that dead runs left on the locked stacks, and has the run plan again.
func (e *Engine) Settle(ctx context.Context, in events.Payload) (events.Payload, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	out, err := e.settle(ctx, in)
	if err != nil && !passing(err) {
		in.Caught = &events.Caught{} // Finish then releases the leases
	}
	return e.ending(ctx, in, out, err)
}

func (e *Engine) settle(ctx context.Context, in events.Payload) (events.Payload, error) {
	out := events.Payload{Run: in.Run, Digest: in.Digest, Round: in.Round, Tries: in.Tries, Next: events.NextPlan}
	env, err := e.executing(ctx, in.Run, in.Digest, false, (*plan.Plan).Stacks)
	if err != nil {
		return out, err
	}
	stacks := env.Plan.Stacks()
	leases := make([]store.Lease, len(stacks))
	if err := store.Each(stacks, func(i int, id state.ID) (err error) { leases[i], err = e.store.Lease(ctx, id); return }); err != nil {
		return out, err
	}
	journals, held := map[state.ID]string{}, true
	for i, lease := range leases {
		if held = held && lease.Owner == in.Run; lease.Journal != in.Run {
			journals[stacks[i]] = lease.Journal
		}
	}
	closed := func(id state.ID) store.Release {
		if journal, dead := journals[id]; dead && !held {
			return store.Release{Unused: true}
		} else if dead {
			return store.Release{Closed: journal, Unused: true}
		}
		return store.Release{Closed: in.Run, Unused: true}
	}
	if !held { // an earlier try got as far as releasing some
		return out, e.release(ctx, in.Run, stacks, closed)
	}

	env.Observe, env.Delayed = nil, func(events.Operation) {}
	outcome, err := execute.Settle(ctx, env, journals)
	if err == nil {
		_, err = e.record(ctx, in.Run, func(run *events.Run) { run.Warnings = distinct(run.Warnings, outcome.Report.Warnings) })
	}
	if err != nil || outcome.Next != events.NextFinish {
		out.Next, out.WaitSeconds = events.NextSettle, seconds(outcome.Wait)
		return out, err
	}
	for _, dead := range journals {
		_, err := e.store.UpdateRun(ctx, dead, func(run *events.Run) {
			run.Status, run.Ended, run.ExitCode = events.Failed, e.now(), 1
			run.Errors = append(run.Errors, *fault.New("RUN_INTERRUPTED", "", "the run did not finish, and run %s has settled what it began", in.Run))
		})
		if passing(err) { // otherwise its record has expired, or was never written
			return out, err
		}
	}
	return out, e.release(ctx, in.Run, stacks, closed)
}
