package night

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/scrub"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// pauses are the seconds for which a lane waits before it tries its busy stacks again.
var pauses = []int{60, 120, 240, 480}

// laneSlice is one handler call's share of a lane.
type laneSlice struct {
	*Sweeper
	ctx      context.Context
	run      string
	mode     events.NightMode
	lastTry  bool // a stack that is still busy is not tried again
	timeIsUp func() bool

	progress  progress
	advanced  bool          // it has done a stack
	outOfTime bool          // it has left a stack for want of time
	keeper    *store.Keeper // of the stack whose turn it is, once that has something to write
}

func (s *Sweeper) slice(ctx context.Context, in events.Night, tonight agenda) (events.Night, error) {
	l := &laneSlice{Sweeper: s, ctx: ctx, run: in.Run, mode: tonight.Mode, lastTry: in.Tries >= len(pauses), timeIsUp: s.inst.SliceTimer(ctx)}
	key, apps := progressKey(in.Run, in.Lane), tonight.Lanes[in.Lane]
	if _, err := s.inst.Store.GetJSON(ctx, key, &l.progress); err != nil {
		return in, err
	}
	hasStacksLeft := func(a app) bool { return len(l.progress.left(a)) > 0 }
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
		if _, err := s.inst.Store.Put(ctx, key, []byte(value.JSON(l.progress))); err != nil {
			return in, err
		}
	}

	out := events.Night{Step: events.NightScrub, Run: in.Run, Lane: in.Lane, Slice: in.Slice + 1, Tries: in.Tries}
	switch {
	case !slices.ContainsFunc(apps, hasStacksLeft) || out.Slice >= maxSlices/len(tonight.Lanes):
		out.Step = events.NightDone
	case !l.outOfTime: // so what is left was busy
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

func busyStack(how string) error {
	return fault.New(fault.ScrubStackBusy, "The next night tries again.", "it was busy at every try: %s", how)
}

// triesAgain reports whether a stack that met an error gets another visit.
func (l *laneSlice) triesAgain(err error) bool {
	return !l.lastTry && (fault.Is(err, fault.ScrubStackBusy) || errors.Is(err, store.ErrConflict) || retry.MayHelp(err))
}

// requireIdle says why a stack's state cannot be trusted now.
func (l *laneSlice) requireIdle(id state.ID) error {
	obstacle, err := l.leases.Inspect(l.ctx, id, l.run)
	switch {
	case obstacle.Holder != "":
		return busyStack(obstacle.Holder + " holds it")
	case obstacle.Abandoned != "":
		return fault.New(fault.JournalAbandoned, "Deploy the stack again, which settles what that run began.",
			"run %s stopped without closing its journal, so state may lack what it did", obstacle.Abandoned)
	}
	return err
}

// hold is called before each write for a stack. The first takes its lease, and checks that its state is as it was read.
func (l *laneSlice) hold(id state.ID, read state.Tree) error {
	if l.keeper != nil {
		return l.keeper.Check(l.ctx)
	}
	keeper, taken, rival, err := l.leases.TakeIdle(l.ctx, id, l.run)
	l.keeper = keeper
	if err != nil {
		return err
	}
	if !taken {
		return busyStack("run " + rival + " came first")
	}
	current, err := scrub.Read(l.ctx, l.inst.Store, id)
	if err != nil {
		return err
	}
	if !maps.EqualFunc(current.Tree, read, func(a, b *state.Stack) bool { return a.Stored == b.Stored }) {
		return busyStack("its state changed while it was examined")
	}
	return nil
}

// release gives up the lease that hold may have taken.
func (l *laneSlice) release(id state.ID) error {
	if l.keeper == nil {
		return nil
	}
	l.keeper = nil
	return l.leases.Close(l.ctx, id, l.run)
}
