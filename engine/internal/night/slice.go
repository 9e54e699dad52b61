package night

import (
	"context"
	"errors"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// pauses are the seconds for which a lane waits before it tries its busy stacks again.
var pauses = []int{60, 120, 240, 480}

// laneSlice is one handler call's share of a lane.
type laneSlice struct {
	home     *installation.Installation
	sites    map[string]plan.Site
	ctx      context.Context
	run      string
	mode     events.NightMode
	tries    int  // how often the lane has waited
	lastTry  bool // a stack that is still busy is not tried again
	timeIsUp func() bool

	progress  progress
	advanced  bool // it has done a stack
	outOfTime bool // it has left a stack for want of time
}

func (s *Sweeper) slice(ctx context.Context, in events.Night, tonight agenda) (events.Night, error) {
	l := &laneSlice{
		home: s.inst, sites: tonight.sites(), ctx: ctx, run: in.Run, mode: tonight.Mode,
		tries: in.Tries, lastTry: in.Tries >= len(pauses), timeIsUp: s.inst.SliceTimer(ctx),
	}
	key, apps := progressKey(in.Run, in.Lane), tonight.Lanes[in.Lane]
	if _, err := s.inst.Store.GetJSON(ctx, key, &l.progress); err != nil {
		return in, err
	}
	hasStacksLeft := func(a app) bool { return tonight.scrubs() && len(l.progress.left(a)) > 0 }
	hasChecksLeft := func(a app) bool { return tonight.looksForDrift() && l.progress.hasChecksLeft(a) }
	save := func() error { _, err := s.inst.Store.Put(ctx, key, []byte(value.JSON(l.progress))); return err }
	for _, a := range apps {
		if !hasStacksLeft(a) {
			continue
		}
		l.checkTime()
		if l.outOfTime {
			break
		}
		if err := l.visit(a); err != nil {
			return in, err
		}
		if err := save(); err != nil {
			return in, err
		}
	}
	if !l.outOfTime && slices.ContainsFunc(apps, hasChecksLeft) {
		if err := l.checkDrift(apps, tonight.Ignore); err != nil {
			return in, err
		}
		if err := save(); err != nil {
			return in, err
		}
	}

	out := events.Night{Step: events.NightScrub, Run: in.Run, Lane: in.Lane, Slice: in.Slice + 1, Tries: in.Tries}
	switch hasWorkLeft := slices.ContainsFunc(apps, hasStacksLeft) || slices.ContainsFunc(apps, hasChecksLeft); {
	case !hasWorkLeft || out.Slice >= maxSlices/len(tonight.Lanes):
		out.Step = events.NightDone
	case !l.outOfTime: // so what is left was busy or throttled
		out.Tries, out.WaitSeconds = in.Tries+1, pauses[in.Tries]
	}
	return out, nil
}

// checkTime is called before more work begins. Each slice gets at least one stack done.
func (l *laneSlice) checkTime() {
	if l.advanced && l.timeIsUp() {
		l.outOfTime = true
	}
}

// outputsOf reads a producer in another account. It gives nil if the night does not cover that account.
func (l *laneSlice) outputsOf(stack plan.Placed) (value.Object, error) {
	site, covered := l.sites[stack.Account]
	if !covered {
		return nil, nil
	}
	return l.home.At(site).Outputs(l.ctx, stack.ID)
}

// triesAgain reports whether a stack that met an error gets another visit.
func (l *laneSlice) triesAgain(err error) bool {
	isBusy := fault.Is(err, fault.ScrubStackBusy) || fault.Is(err, fault.DriftStackBusy)
	return !l.lastTry && (isBusy || errors.Is(err, store.ErrConflict) || retry.MayHelp(err))
}
