package report

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/stackrun/stackrun/events"
)

const timelineRows = 100

type resourceKey struct{ account, stack, region, id string }

// criticalPath walks back from the operation that ended last. Each waited for the linked
// operation that ended last before it began or, with no such link (another stack, an asset,
// a free slot), for whichever did. The operations are sorted by their end.
func criticalPath(ops []events.Operation, stacks []events.StackPlan) map[int]bool {
	// Links count in both directions, as deletes and rollbacks run in reverse.
	links := map[resourceKey][]resourceKey{}
	for _, s := range stacks {
		for _, c := range s.Changes {
			for _, id := range c.After {
				a, b := resourceKey{s.Account, s.Stack, s.Region, c.LogicalID}, resourceKey{s.Account, s.Stack, s.Region, id}
				links[a], links[b] = append(links[a], b), append(links[b], a)
			}
		}
	}
	keyOf := func(op events.Operation) resourceKey {
		return resourceKey{op.Account, op.Stack, op.Region, op.LogicalID}
	}
	byResource := map[resourceKey][]int{}
	for i, op := range ops {
		byResource[keyOf(op)] = append(byResource[keyOf(op)], i)
	}
	path := map[int]bool{}
	for at := len(ops) - 1; at >= 0; {
		path[at] = true
		earlier := sort.Search(at, func(i int) bool { return ops[i].Ended.After(ops[at].Started) })
		best := -1
		for _, key := range append(links[keyOf(ops[at])], keyOf(ops[at])) {
			if n := sort.SearchInts(byResource[key], earlier); n > 0 {
				best = max(best, byResource[key][n-1])
			}
		}
		if at = best; best < 0 {
			at = earlier - 1
		}
	}
	return path
}

type bar struct {
	events.Operation
	critical bool
}

func (b bar) took() time.Duration { return b.Ended.Sub(b.Started) }

// weight decides which bars stay when there are too many.
func (b bar) weight() int {
	switch {
	case b.Outcome != events.Done:
		return 2
	case b.critical:
		return 1
	}
	return 0
}

func (p page) timeline() g.Group {
	ops := slices.DeleteFunc(slices.Clone(p.run.Operations), func(op events.Operation) bool {
		return op.Started.IsZero() || op.Ended.Before(op.Started)
	})
	if len(ops) == 0 {
		return nil
	}
	slices.SortStableFunc(ops, func(a, b events.Operation) int { return cmp.Or(a.Ended.Compare(b.Ended), a.Started.Compare(b.Started)) })
	path := criticalPath(ops, p.stacks)
	bars := make([]bar, len(ops))
	start := ops[0].Started
	var onPath time.Duration
	for i, op := range ops {
		bars[i] = bar{op, path[i]}
		if path[i] {
			onPath += bars[i].took()
		}
		if op.Started.Before(start) {
			start = op.Started
		}
	}
	total := max(ops[len(ops)-1].Ended.Sub(start), time.Millisecond)
	note := fmt.Sprintf("The critical path is in colour: %s, %s of %s. It is inferred from dependencies and times.",
		Plural(len(path), "operation"), duration(onPath), duration(total))
	if len(bars) > timelineRows {
		slices.SortStableFunc(bars, func(a, b bar) int { return cmp.Or(b.weight()-a.weight(), cmp.Compare(b.took(), a.took())) })
		bars = bars[:timelineRows]
		note += fmt.Sprintf(" Drawn: %d of %d operations; failures first, then the critical path, then the slowest. The audit trail has them all.", len(bars), len(ops))
	}
	slices.SortStableFunc(bars, func(a, b bar) int { return a.Started.Compare(b.Started) })
	percent := func(d time.Duration) float64 { return 100 * float64(d) / float64(total) }
	axis := h.Div(h.Class("op axis"), h.Span(), h.Div(classed("", "0s"), classed("", duration(total/2)), classed("", duration(total))))
	return g.Group{h.Div(h.Class("card timeline"), h.P(h.Class("caption"), g.Text(note)), axis, g.Map(bars, func(b bar) g.Node {
		class, outcome, name := "op", "", cmp.Or(b.ConstructPath, b.LogicalID)
		if len(p.stacks) != 1 || HasWaves(p.run) {
			name = p.accounts.operation(b.Operation)
		}
		if b.critical {
			class += " critical"
		}
		if b.Outcome != events.Done {
			class, outcome = class+" failed", string(b.Outcome)
		}
		return h.Div(h.Class(class),
			h.Span(h.Class("name"), h.B(h.Title(Clean(p.accounts.operation(b.Operation))), text(name)),
				classed("type", Spaced(" ", opAction(b.Operation), outcome, duration(b.took())))),
			h.Div(h.Class("track"), h.I(h.Style(fmt.Sprintf("left:%.2f%%;width:%.2f%%", percent(b.Started.Sub(start)), percent(b.took()))))))
	}))}
}
