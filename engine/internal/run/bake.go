package run

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/internal/alarm"
	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/wave"
	"github.com/stackrun/stackrun/events"
)

// The lanes of a wave that bakes are held ahead of their deletes. Once all are, each call of Advance is one look at the
// alarms. When the bake has ended, further passes take the lanes to their deletes, or roll them back.

// bakeMove is what a wave that bakes does next: some lanes go on, or the alarms are looked at, or nothing is left.
type bakeMove struct {
	going []int
	end   events.BakeEnd
	looks bool
}

// nextInBake decides that. end is empty until the bake has ended.
func nextInBake(lanes []plan.Lane, standings []standing, end events.BakeEnd, cancelled bool) bakeMove {
	if end == "" && cancelled { // their slices start nothing, and close the journals
		var move bakeMove
		for i, at := range standings {
			if at == held || at == unbegun {
				move.going = append(move.going, i)
			}
		}
		return move
	}
	if end == "" && slices.Contains(standings, stuck) {
		end = events.BakeFailed
	}
	if end != "" {
		return bakeMove{going: mayLeave(lanes, standings), end: end}
	}
	going := mayBegin(lanes, standings)
	return bakeMove{going: going, looks: len(going) == 0}
}

// advanceBake is advance for a wave that bakes. out has all lanes aside.
func (s *Service) advanceBake(ctx context.Context, h host, p *plan.Plan, out events.Payload, standings []standing) (events.Payload, error) {
	var run *events.Run
	var said signals
	err := store.All(
		func() (err error) { run, err = h.record(ctx); return },
		func() (err error) { said, err = h.signals(ctx); return })
	if err != nil {
		return out, err
	}
	bake := *out.Bake
	out.Bake = &bake
	cancelled := said.cancelled || run.Status.Ended() // a stopped execution can be redriven
	move := nextInBake(p.Lanes, standings, bake.End, cancelled)
	if !move.looks {
		bake.End = move.end
		return nextPass(out, p, move.going, move.end), nil
	}

	isFirstLook := bake.Until.IsZero()
	if isFirstLook {
		bake.Until = s.inst.Now().Add(p.Watch.For)
	}
	bake = s.look(ctx, h, p, bake)
	switch {
	case bake.End != "" && bake.End != events.BakePassed: // no announcement holds up a rollback
		return nextPass(out, p, mayLeave(p.Lanes, standings), bake.End), noteBake(ctx, h, p, bake)
	case bake.End != "" && isFirstLook:
		return nextPass(out, p, mayLeave(p.Lanes, standings), bake.End), nil
	case bake.End != "" || isFirstLook:
		out.Next = events.NextAnnounce
		return out, noteBake(ctx, h, p, bake)
	}
	pause := p.Watch.Every
	if left := bake.Until.Sub(s.inst.Now()); bake.Doubted.IsZero() {
		pause = min(pause, max(left, 0))
	}
	out.Next, out.WaitSeconds = events.NextBake, int(math.Ceil(h.rest(ctx, pause).Seconds()))
	return out, nil
}

// look renews the run's leases, reads the alarms, and gives the bake as it then stands.
func (s *Service) look(ctx context.Context, h host, p *plan.Plan, bake events.Baking) events.Baking {
	at := s.inst.Now()
	look := alarm.Read(ctx, s.inst, p.Watch.Places, bake.Since)
	if p.Watch.Rehearsed {
		look.Missing = nil
	}
	bake = alarm.Judge(bake, look, at)
	lost := store.Each(s.changing(p), func(_ int, sh share) error {
		err := h.keeper(sh).Check(ctx)
		if err == nil || retry.MayHelp(err) { // the next look renews them in time, and each slice checks for itself
			return nil
		}
		return sh.placed(&fault.List(err, fault.LockError)[0])
	})
	if lost != nil && bake.Cause == nil {
		bake.End, bake.Cause = events.BakeFailed, &fault.List(lost, fault.LockError)[0]
	}
	return bake
}

// noteBake enters in the record that a bake has begun or ended.
func noteBake(ctx context.Context, h host, p *plan.Plan, bake events.Baking) error {
	waiting := ""
	if bake.End == "" {
		waiting = bakeText(p.Review.Bakes[0].Alarms, bake.Until)
	}
	h.showWaiting(waiting)
	_, err := h.updateRecord(ctx, func(run *events.Run) {
		if isLateDuplicate := run.Wave != p.Review.Wave; isLateDuplicate {
			return
		}
		run.Waiting = waiting
		if bake.Cause != nil {
			run.Errors = command.Distinct(run.Errors, []events.Problem{*bake.Cause})
		}
	})
	if bake.Cause != nil { // the payload has it too, and the rollback matters more
		return nil
	}
	return err
}

// bakeText follows the words "Waiting for".
func bakeText(alarms []string, until time.Time) string {
	const listed = 3
	text := "the bake to end at " + until.UTC().Format("2006-01-02 15:04:05 MST")
	var names []string
	for _, given := range alarms[:min(len(alarms), listed)] {
		names = append(names, wave.ParseAlarm(given).Name)
	}
	if len(names) > 0 {
		text += ", watching " + strings.Join(names, ", ")
	}
	if len(alarms) > listed {
		text += fmt.Sprintf(" and %d more", len(alarms)-listed)
	}
	return text
}

// announce shows people where a run stands. It is a state of its own, since the handler that looks at alarms also
// reads uploads, and so has no access to Slack.
func (s *Service) announce(ctx context.Context, in events.Payload) (events.Payload, error) {
	h := s.host(in.Run)
	run, err := h.record(ctx)
	if err == nil {
		h.announce(ctx, run)
	}
	return in, err
}
