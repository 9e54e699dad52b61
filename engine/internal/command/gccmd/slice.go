package gccmd

import (
	"context"
	"encoding/json"
	"time"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/garbage"
	"github.com/stackrun/stackrun/engine/internal/lease"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/events"
)

// New deploys queue while a gc waits for those under way, so it gives up soon.
const (
	busyPause  = 10 * time.Second
	busySlices = 3
)

// slice looks again, now that no deploy can start, and deletes. It keeps no journal, and can be repeated from any point.
func slice(ctx context.Context, s command.Slice) (execute.Outcome, error) {
	earlier, err := s.Earlier()
	if err != nil {
		return execute.Outcome{}, err
	}
	out := execute.Outcome{Next: events.NextApply, Report: execute.Report{Garbage: earlier.Garbage}}
	swept, err := sweep(ctx, s)
	switch {
	case retry.MayHelp(err) || fault.Is(err, fault.LockError):
		return out, err
	case fault.Is(err, fault.GCBusy) && s.Lane.Slice < busySlices:
		out.Wait = busyPause
		return out, nil
	case err != nil:
		out.Report.Errors = fault.List(err, fault.GCIncomplete)
	case !swept.Done && !s.Env.Cancelled():
		out.Report.Garbage = swept.Deleted
		return out, nil
	default:
		out.Report.Unaddressed, out.Report.Cancelled = swept.Refused, !swept.Done
	}
	if swept.Deleted != nil {
		out.Report.Garbage = swept.Deleted
	}
	out.Next, out.Report.Done = events.NextFinish, true
	return out, nil
}

func sweep(ctx context.Context, s command.Slice) (garbage.Swept, error) {
	env, timeIsUp := s.Env, s.Installation.SliceTimer(ctx)
	go env.Leases.Keep(ctx)
	var d detail
	if steps := env.Plan.Lanes[s.Lane.Lane].Steps; len(steps) != 1 || json.Unmarshal(steps[0].Detail, &d) != nil {
		return garbage.Swept{}, fault.New(fault.PlanInvalid, "Run again.", "the plan does not say what gc is to delete")
	}
	if env.Cancelled() {
		return garbage.Swept{}, nil
	}
	account, err := accountOf(s.Installation, env.World.Cloud, env.Plan.Request, d.Began)
	if err != nil {
		return garbage.Swept{}, err
	}
	places, deletesSome := make([]garbage.Place, len(d.Orders)), false
	for i, order := range d.Orders {
		places[i], deletesSome = order.Place, deletesSome || len(order.Assets) > 0
	}
	if deletesSome {
		select {
		case <-env.Clock.After(lease.CollectorDelay):
		case <-ctx.Done():
			return garbage.Swept{}, ctx.Err()
		}
	}
	look, err := account.LookAgain(ctx, places)
	if err != nil {
		return garbage.Swept{}, unsure(err)
	}
	if deletesSome && len(look.Holders) > 0 {
		return garbage.Swept{}, fault.New(fault.GCBusy, "Run again when it has ended. If it is dead, `stackrun force-unlock` frees the stack.",
			"%s, and may be about to use any asset", look.Holders[0])
	}
	// Each call renews the lease first. A remembered renewal would let a late duplicate delete after the run has ended.
	guarded := cloud.WithGuard(ctx, func() error { return env.Leases.Renew(ctx, env.Leases.Stacks) })
	return look.Sweep(guarded, d.Orders, func() bool { return timeIsUp() || env.Cancelled() })
}
