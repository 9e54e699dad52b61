package scrubcmd

import (
	"context"
	"errors"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/scrub"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// slice scrubs the trees that the lane's report does not have yet. Scrubbing one twice does no harm.
func slice(ctx context.Context, s command.Slice) (execute.Outcome, error) {
	env, out := s.Env, execute.Outcome{Next: events.NextScrub}
	timeIsUp := s.Installation.SliceTimer(ctx)
	go env.Leases.Keep(ctx)
	earlier, err := s.Earlier()
	if err != nil {
		return out, err
	}
	opened, err := env.App()
	if err != nil {
		return out, err
	}
	chosen, app, err := open(opened)
	if err != nil {
		return out, err
	}

	done := rootsOf(earlier.Scrubbed)
	left := slices.DeleteFunc(slices.Clone(env.Plan.Lanes[s.Lane.Lane].Stacks), func(id state.ID) bool { return done[id] })
	checkLeases := func(state.ID) error { return env.Leases.Check(ctx) }
	scrubber := NewScrubber(ctx, s.Installation, app, env.Plan.Request, scrub.Write, checkLeases)
	scrubber.World.Elsewhere = env.World.Elsewhere
	for len(left) > 0 && !env.Cancelled() {
		files, err := scrub.Read(ctx, env.Store, left[0])
		if err == nil {
			err = scrubber.Examine(files)
		}
		if err != nil {
			if !refusesOnlyItsTree(err) {
				return out, err
			}
			scrubber.Refuse(files, &fault.List(err, fault.AWSError)[0])
		}
		left = left[1:]
		if timeIsUp() { // asked last, so that each slice gets one tree done
			break
		}
	}

	results, err := scrubber.Close(chosen.Stacks)
	out.Report = execute.Report{Scrubbed: slices.Concat(earlier.Scrubbed, results), Cancelled: len(left) > 0 && env.Cancelled()}
	if len(left) == 0 || out.Report.Cancelled {
		out.Next, out.Report.Done = events.NextFinish, true
	}
	return out, err
}

// refusesOnlyItsTree reports whether the slice goes on to the next tree after an error.
func refusesOnlyItsTree(err error) bool {
	if errors.Is(err, store.ErrConflict) {
		return true
	}
	return !retry.MayHelp(err) && !fault.Is(err, fault.LockError)
}

func stackOf(r events.ScrubResult) state.ID { return state.ID{Name: r.Stack, Region: r.Region} }

func rootsOf(results []events.ScrubResult) map[state.ID]bool {
	roots := map[state.ID]bool{}
	for _, r := range results {
		roots[stackOf(r).Root()] = true
	}
	return roots
}
