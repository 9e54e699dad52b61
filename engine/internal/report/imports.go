package report

import (
	"cmp"

	"github.com/stackrun/stackrun/events"
)

var importOutcomes = []struct {
	outcome     events.ImportOutcome
	mark, label string
	style       style
}{
	{events.Imported, "✓", "imported", green},
	{events.ImportNotFound, "·", "not found", yellow},
	{events.ImportUnsupported, "?", "unsupported", yellow},
	{events.ImportOutOfScope, "-", "out of scope", dim},
	{events.ImportFailed, "✗", "failed", red},
}

// imports prints the plan of an import: a row for each resource, then a count of each outcome.
func (p printer) imports(plan *events.Plan) {
	type stack struct{ account, name string }
	byStack, counts := map[stack][]events.ImportRow{}, make([]int, len(importOutcomes))
	for _, row := range plan.Imports {
		in := stack{row.Account, row.Stack}
		byStack[in] = append(byStack[in], row)
	}
	for _, s := range plan.All() {
		p.line(0, span{bold, "Stack " + s.Stack}, span{plain, p.accounts.where(s.Region, s.Account)})
		for _, row := range byStack[stack{s.Account, s.Stack}] {
			for i, o := range importOutcomes {
				if o.outcome == row.Outcome {
					counts[i]++
					name := cmp.Or(row.ConstructPath, row.LogicalID)
					p.line(1, span{o.style, o.mark + " " + name}, span{dim, parenthesised(row.ResourceType)}, span{plain, row.PhysicalID}, span{plain, row.Reason})
				}
			}
			if row.Next != "" {
				p.line(3, span{plain, Hint(row.Next, row.Account)})
			}
		}
		for _, c := range s.Changes {
			if c.ChangeType == events.Delete {
				p.line(1, span{red, "Dropped from state: " + nameOf(&c)}, span{dim, parenthesised(c.ResourceType)}, span{plain, c.PhysicalID}, span{dim, parenthesised(kept(&c))})
			}
		}
		p.line(0)
	}
	var parts []string
	for i, o := range importOutcomes {
		parts = append(parts, counted(counts[i], o.label))
	}
	p.line(0, span{bold, "Plan:"}, span{plain, Spaced(", ", parts...) + "."})
	p.problems(warningLabel, plan.Warnings)
}
