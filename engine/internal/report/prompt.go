package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/stackrun/stackrun/events"
)

// promptRows is how many rows a group lists, if it may be shortened. A row that loses
// data, or whose export has a cost, is always listed.
const promptRows = 20

var promptGroups = []struct {
	heading     string
	kind        kind
	replacement events.Replacement
	complete    bool
}{
	{heading: "Deleted, then created again", kind: replaced, replacement: events.Recreated, complete: true},
	{heading: "Replaced if the id changes", kind: replaced, replacement: events.IfIDChanges, complete: true},
	{heading: "Made again with their parent", kind: replaced, replacement: events.Restored},
	{heading: "Replaced", kind: replaced, replacement: events.Replaced},
	{heading: "May be replaced", kind: replaced, replacement: events.MayBeReplaced},
	{heading: "Deleted", kind: deleted},
	{heading: "Forgotten", kind: forgotten},
	{heading: "Imported", kind: imported},
	{heading: "Moved", kind: moved},
	{heading: string(Exported), kind: exported},
	{heading: string(MadeAgain), kind: madeAgain, complete: true},
	{heading: string(Blocking), kind: blocking, complete: true},
	{heading: "Updated", kind: updated}, // only those that lose data
}

// Prompt prints what a person must know before confirming a plan. The caller asks the question.
func Prompt(w io.Writer, plan *events.Plan, colour bool) {
	p := newPrinter(w, colour).among(plan.Accounts)
	defer p.flush()
	if len(plan.Imports) > 0 {
		p.imports(plan)
		return
	}
	if plan.Command == events.GC {
		p.garbagePlan(plan)
		return
	}
	p.leaving = departuresIn(plan.All())
	for _, s := range plan.All() {
		if !p.leaving.changes(s) {
			continue
		}
		p.stackHeading(0, s)
		p.promptStack(s)
		p.consumers(1, s)
		p.line(0)
	}
	// What is lost is in the diff. It is no reason to say no.
	p.permissions(slices.DeleteFunc(Concerns(plan), func(c Concern) bool { return c.Topic == Lost }), promptRows)
	p.total(plan)
	p.problems(warningLabel, plan.Warnings)
}

func (p printer) promptStack(s events.StackPlan) {
	rows := make([][]*events.Change, len(promptGroups))
	for i := range s.Changes {
		c := &s.Changes[i]
		if kindOf(c) == updated && c.DataLoss == "" {
			continue
		}
		for g, group := range promptGroups {
			if group.kind == kindOf(c) && (group.kind != replaced || group.replacement == c.Replacement) {
				rows[g] = append(rows[g], c)
				break
			}
		}
	}
	for g, group := range promptGroups {
		if len(rows[g]) > 0 {
			p.line(1, span{bold, group.heading + ":"})
		}
		omitted := 0
		for i, c := range rows[g] {
			hasACost := c.DataLoss != "" || c.ChangeType == events.HandOver && c.Note != ""
			if i >= promptRows && !group.complete && !hasACost {
				omitted++
				continue
			}
			p.promptRow(c)
		}
		if omitted > 0 {
			p.line(2, span{dim, fmt.Sprintf("and %d more", omitted)})
		}
	}
}

func (p printer) promptRow(c *events.Change) {
	var loss, id string
	if c.DataLoss != "" {
		loss = "**DATA LOSS**"
		if c.Replacement == events.IfIDChanges {
			loss = "DATA LOSS"
		}
	}
	if c.ChangeType == events.Adopt || c.ChangeType == events.Forget {
		id = c.PhysicalID
	}
	p.line(2, span{kinds[kindOf(c)].style, nameOf(c)}, span{dim, parenthesised(c.ResourceType)}, span{cyan, direction(c)},
		span{alarm, loss}, span{red, c.DataLoss}, span{plain, id}, span{plain, movedFrom(c)},
		span{dim, parenthesised(Spaced("; ", cause(c), kept(c), c.Note))}, span{cyan, viaCloudFormation(c)})
}
