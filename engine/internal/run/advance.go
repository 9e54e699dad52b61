package run

import (
	"context"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/runfiles"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// A lane is in one account, and the Map knows no order. So where a lane must come after another, the Map runs in
// passes: Advance looks at what the last one did, and picks the lanes of the next.

// firstPass puts the lanes that wait for others on hold.
func firstPass(out events.Payload, p *plan.Plan) events.Payload {
	all := out.Lanes
	out.Lanes, out.Next = nil, events.NextAdvance
	for i, lane := range all {
		if len(p.Lanes[i].After) == 0 {
			out.Lanes = append(out.Lanes, lane)
		} else {
			lane.Next = events.NextHold
			out.Aside = append(out.Aside, lane)
		}
	}
	return out
}

// allLanes gives those of a payload, in the plan's order.
func allLanes(in events.Payload) []events.Lane {
	all := slices.Concat(in.Lanes, in.Aside)
	slices.SortFunc(all, func(a, b events.Lane) int { return a.Lane - b.Lane })
	return all
}

func hasNotBegun(lane events.Lane) bool { return lane.Next == events.NextHold && lane.Slice == 0 }

func isHeld(lane events.Lane) bool { return lane.Next == events.NextHold && lane.Slice > 0 }

// standing is where a lane is between two passes.
type standing int

const (
	unbegun standing = iota
	held             // at the bake
	through          // it has done what those after it rely on
	stuck            // it has ended without that
)

// Advance answers with the lanes of the next pass, with a pause while they bake, or with NextFinish if none can go on.
func (s *Service) Advance(ctx context.Context, in events.Payload) (events.Payload, error) {
	h := s.host(in.Run)
	out, err := s.advance(ctx, h, in)
	return endOnRefusal(ctx, h, in, out, err)
}

func (s *Service) advance(ctx context.Context, h host, in events.Payload) (events.Payload, error) {
	lanes, out := allLanes(in), in
	out.Lanes, out.Aside, out.Next, out.WaitSeconds = nil, lanes, events.NextFinish, 0
	if !slices.ContainsFunc(lanes, hasNotBegun) && !slices.ContainsFunc(lanes, isHeld) {
		return out, nil
	}
	p, err := h.plan(ctx, in.Digest)
	if err != nil {
		return in, err
	}
	standings, err := s.standings(ctx, h, p, lanes)
	switch {
	case err != nil:
		return in, err
	case p.Watch != nil:
		return s.advanceBake(ctx, h, p, out, standings)
	}
	return nextPass(out, p, mayBegin(p.Lanes, standings), ""), nil
}

// nextPass takes some lanes off hold. Before it, all are in out.Aside.
func nextPass(out events.Payload, p *plan.Plan, going []int, end events.BakeEnd) events.Payload {
	all := out.Aside
	out.Aside = nil
	for i, lane := range all {
		switch {
		case !slices.Contains(going, i):
			out.Aside = append(out.Aside, lane)
			continue
		case isHeld(lane):
			lane.Next, lane.Bake = events.NextApply, end
		default:
			lane.Next = firstKind(p.Lanes[i])
		}
		out.Lanes, out.Next = append(out.Lanes, lane), events.NextAdvance
	}
	return out
}

// mayBegin lists the lanes that have not begun, and for which all that come first have made way.
func mayBegin(lanes []plan.Lane, standings []standing) []int {
	inTheWay := func(earlier int) bool { return standings[earlier] == unbegun || standings[earlier] == stuck }
	var going []int
	for i, lane := range lanes {
		if standings[i] == unbegun && !slices.ContainsFunc(lane.After, inTheWay) {
			going = append(going, i)
		}
	}
	return going
}

// mayLeave lists the held lanes that no other held lane comes after. Deletes and rollbacks both take consumers first.
func mayLeave(lanes []plan.Lane, standings []standing) []int {
	needed := make([]bool, len(lanes))
	for i, lane := range lanes {
		for _, earlier := range lane.After {
			needed[earlier] = needed[earlier] || standings[i] == held
		}
	}
	var going []int
	for i := range lanes {
		if standings[i] == held && !needed[i] {
			going = append(going, i)
		}
	}
	return going
}

// standings reads the reports of the ended lanes that others wait for. In a wave that bakes, all wait for all.
func (s *Service) standings(ctx context.Context, h host, p *plan.Plan, lanes []events.Lane) ([]standing, error) {
	awaited := make([]bool, len(lanes))
	for i, lane := range lanes {
		for _, earlier := range p.Lanes[i].After {
			awaited[earlier] = awaited[earlier] || hasNotBegun(lane)
		}
	}
	all := make([]standing, len(lanes))
	err := store.Each(lanes, func(i int, lane events.Lane) error {
		switch {
		case hasNotBegun(lane):
			all[i] = unbegun
		case isHeld(lane):
			all[i] = held
		case !awaited[i] && p.Watch == nil:
			all[i] = through
		default:
			report, err := h.report(ctx, runfiles.LaneID{Wave: p.Review.Wave, Lane: i})
			all[i] = endedAs(report, s.commands[p.Request.Command])
			return err
		}
		return nil
	})
	return all, err
}

// endedAs counts a cancelled lane as through: those after it start nothing either, and so end as cancelled.
func endedAs(report execute.Report, c command.Command) standing {
	leftAReader := c.ConsumersFirst && len(report.Unaddressed) > 0
	if report.Done && len(report.Errors) == 0 && !report.Unbaked && !leftAReader {
		return through
	}
	return stuck
}
