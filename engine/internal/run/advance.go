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

// Advance answers with the lanes of the next pass, or with NextFinish if none can go on.
func (s *Service) Advance(ctx context.Context, in events.Payload) (events.Payload, error) {
	h := s.host(in.Run)
	out, err := s.advance(ctx, h, in)
	return endOnRefusal(ctx, h, in, out, err)
}

func (s *Service) advance(ctx context.Context, h host, in events.Payload) (events.Payload, error) {
	lanes, out := allLanes(in), in
	out.Lanes, out.Aside, out.Next = nil, lanes, events.NextFinish
	if !slices.ContainsFunc(lanes, hasNotBegun) {
		return out, nil
	}
	p, err := h.plan(ctx, in.Digest)
	if err != nil {
		return in, err
	}
	clears, err := s.cleared(ctx, h, p, lanes)
	if err != nil {
		return in, err
	}
	out.Aside = nil
	for i, lane := range lanes {
		isHeldUp := slices.ContainsFunc(p.Lanes[i].After, func(earlier int) bool { return !clears[earlier] })
		if hasNotBegun(lane) && !isHeldUp {
			lane.Next, out.Next = firstKind(p.Lanes[i]), events.NextAdvance
			out.Lanes = append(out.Lanes, lane)
		} else {
			out.Aside = append(out.Aside, lane)
		}
	}
	return out, nil
}

// cleared says, of the lanes that others still wait for, which have made way for them.
func (s *Service) cleared(ctx context.Context, h host, p *plan.Plan, lanes []events.Lane) ([]bool, error) {
	awaited := make([]bool, len(lanes))
	for i, lane := range lanes {
		for _, earlier := range p.Lanes[i].After {
			awaited[earlier] = awaited[earlier] || hasNotBegun(lane)
		}
	}
	clears := make([]bool, len(lanes))
	err := store.Each(lanes, func(i int, lane events.Lane) error {
		if !awaited[i] || hasNotBegun(lane) {
			return nil
		}
		report, err := h.report(ctx, runfiles.LaneID{Wave: p.Review.Wave, Lane: i})
		clears[i] = makesWay(report, s.commands[p.Request.Command])
		return err
	})
	return clears, err
}

// makesWay reports whether a lane has done what those after it rely on. A cancelled one has not, but they
// start nothing either, and so end as cancelled.
func makesWay(report execute.Report, c command.Command) bool {
	leftAReader := c.ConsumersFirst && len(report.Unaddressed) > 0
	return report.Done && len(report.Errors) == 0 && !leftAReader
}
