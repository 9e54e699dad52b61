package report

import (
	"io"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/events"
)

// fewCreates is the most new resources that a plan may have for their properties to be printed unasked.
const fewCreates = 10

// diff prints the stacks of one plan.
type diff struct {
	printer
	names   names
	flagged flagged
	// full folds nothing. brief prints no properties of a plain create. inline prints each row's permissions under it.
	full, brief, inline bool
	leftOut             bool
}

func newDiff(p printer, plan *events.Plan) *diff {
	stacks, creates := plan.All(), 0
	for _, s := range stacks {
		for i := range s.Changes {
			if kindOf(&s.Changes[i]) == created {
				creates++
			}
		}
	}
	p.leaving = departuresIn(stacks)
	return &diff{printer: p.among(plan.Accounts), names: namesIn(stacks), flagged: flaggedIn(plan), brief: creates > fewCreates}
}

// Text prints a plan as a diff, then who gains and loses which permissions, and last a summary.
func Text(w io.Writer, plan *events.Plan, colour bool) {
	newDiff(newPrinter(w, colour), plan).plan(plan)
}

// FullText is Text with every row, property and permission.
func FullText(w io.Writer, plan *events.Plan, colour bool) {
	d := newDiff(newPrinter(w, colour), plan)
	d.full, d.brief, d.inline = true, false, true
	d.plan(plan)
}

func (d *diff) plan(plan *events.Plan) {
	defer d.flush()
	if len(plan.Imports) > 0 {
		d.imports(plan)
		return
	}
	if plan.Command == events.GC {
		d.garbagePlan(plan)
		return
	}
	d.sideBySide(plan.All())
	for _, s := range plan.Stacks {
		d.stack(0, s)
		d.line(0)
	}
	concerns := Concerns(plan)
	d.permissions(concerns, 0)
	d.overview(plan, concerns)
	d.total(plan)
	if d.leftOut {
		d.line(0, span{dim, leftOutNote})
	}
	d.problems(warningLabel, plan.Warnings)
}

const leftOutNote = "--verbose also shows the properties of new resources, and what the CDK generated."

// overview has a line for each stack that changes, and for each topic.
func (p printer) overview(plan *events.Plan, concerns []Concern) {
	changing := slices.DeleteFunc(plan.All(), func(s events.StackPlan) bool { return !p.leaving.changes(s) })
	if len(changing) <= 1 && len(concerns) == 0 {
		return
	}
	p.line(0, span{bold, "Summary:"})
	for _, s := range changing {
		p.line(1, span{plain, p.accounts.in(s.Stack, s.Account) + ":"}, span{plain, p.leaving.counts(s)})
	}
	for _, c := range concerns {
		tone := yellow
		if c.Topic == DataLoss || c.Topic == Blocking {
			tone = alarm
		}
		p.line(1, span{tone, string(c.Topic) + ":"}, span{plain, c.gist()})
	}
}

// gist names the first few items, or for permissions counts the principals.
func (c Concern) gist() string {
	if c.Topic == Gained || c.Topic == Lost {
		broad := slices.DeleteFunc(slices.Clone(c.Items), func(item Item) bool { return !item.IsBroad() })
		return Spaced(", ", "by "+Plural(len(c.Items), "principal"), counted(len(broad), "with broad ones"))
	}
	const few = 5
	var titles []string
	for _, item := range c.Items[:min(len(c.Items), few)] {
		title := item.Title()
		if c.Topic == Deletes && item.Detail != "" {
			title += " (" + item.Detail + ")"
		}
		titles = append(titles, title)
	}
	return Spaced(" and ", strings.Join(titles, ", "), counted(len(c.Items)-len(titles), "more"))
}

func (p printer) total(plan *events.Plan) {
	counts := Counts(plan.All()...)
	if counts == noChanges {
		p.line(0, span{bold, Spaced(" ", "No changes", planScope(plan)) + "."})
		return
	}
	p.line(0, span{bold, Spaced(" ", "Plan", planScope(plan)) + ":"}, span{plain, counts + "."})
	for _, bake := range Bakes(plan) {
		p.line(0, span{bold, "Bake:"}, span{plain, bake})
	}
	if all := Concerns(plan); len(all) > 0 && all[0].Topic == DataLoss {
		p.line(0, span{alarm, Plural(len(all[0].Items), "resource") + " would lose data."})
	}
}

func (p printer) stackHeading(depth int, s events.StackPlan) {
	label := "Stack "
	if depth > 0 {
		label = "Nested stack "
	}
	p.line(depth, span{bold, label + s.Stack}, span{plain, p.accounts.where(s.Region, s.Account) + ":"}, span{plain, p.leaving.counts(s)})
}

func (d *diff) stack(depth int, s events.StackPlan) {
	d.stackHeading(depth, s)
	var helpers []*events.Change
	handedOver := map[kind][]*events.Change{}
	for _, c := range byPath(s) {
		switch {
		case c.ChangeType == events.HandOver:
			handedOver[kindOf(c)] = append(handedOver[kindOf(c)], c)
		case !d.full && !d.inline && d.flagged.folds(s, c):
			helpers = append(helpers, c)
		default:
			d.change(depth+1, s, c)
		}
	}
	d.handovers(depth+1, s, handedOver)
	if len(helpers) > 0 {
		d.leftOut = true
		d.line(depth+1, span{green, kinds[created].mark}, span{dim, helperSummary(helpers)})
	}
	d.outputs(depth+1, s.OutputChanges)
	d.consumers(depth+1, s)
	for _, child := range s.Children {
		d.stack(depth+1, child)
	}
}

// outputs only counts the generated ones that come or go. A new value matters to the stack that reads it.
func (d *diff) outputs(depth int, changes []events.PropertyChange) {
	if len(changes) > 0 {
		d.line(depth, span{bold, "Outputs"})
	}
	generated := 0
	for _, output := range changes {
		if !d.full && isGenerated(output) {
			generated++
		} else {
			d.property(depth+1, d.names.inProperty(output))
		}
	}
	if generated > 0 {
		d.leftOut = true
		d.line(depth+1, span{dim, generatedSummary(generated)})
	}
}

func (p printer) consumers(depth int, s events.StackPlan) {
	if len(s.Consumers) > 0 {
		p.line(depth, span{yellow, "Consumer stacks:"}, span{plain, strings.Join(s.Consumers, ", ")})
		p.line(depth+1, span{plain, consumerAdvice})
	}
}

func (d *diff) change(depth int, s events.StackPlan, c *events.Change) {
	k := kinds[kindOf(c)]
	var logicalID span
	if d.full && c.ConstructPath != "" {
		logicalID = span{dim, c.LogicalID}
	}
	d.line(depth, span{k.style, k.mark + " " + nameOf(c)}, span{dim, parenthesised(c.ResourceType)}, logicalID,
		span{cyan, direction(c)}, span{cyan, via(c)}, span{k.style, fate(c)})
	depth += 2
	if c.DataLoss != "" {
		d.line(depth, span{alarm, "**DATA LOSS**"}, span{red, c.DataLoss})
	}
	if c.PhysicalID != "" && kindOf(c) >= replaced {
		d.line(depth, span{dim, "id: " + c.PhysicalID})
	}
	if c.Note != "" {
		d.line(depth, span{dim, "note:"}, span{plain, c.Note})
	}
	if d.brief && d.flagged.isPlainCreate(s, c) {
		d.leftOut = d.leftOut || len(c.Properties) > 0
	} else {
		for _, property := range c.Properties {
			d.property(depth, d.names.inProperty(property))
		}
	}
	if !d.inline {
		return
	}
	for _, line := range c.Gained {
		d.line(depth, span{yellow, "permission gained:"}, span{plain, d.names.in(line)})
	}
	for _, line := range c.Lost {
		d.line(depth, span{yellow, "permission lost:"}, span{plain, d.names.in(line)})
	}
}

func (p printer) property(depth int, change events.PropertyChange) {
	var forces span
	if change.RequiresReplacement {
		forces = span{purple, "(forces replacement)"}
	}
	for _, d := range deltas(change) {
		k := kinds[updated]
		var arrow span
		switch {
		case d.old == "" && d.new != "":
			k = kinds[created]
		case d.old != "" && d.new == "":
			k = kinds[deleted]
		case d.old != "":
			arrow.text = "→"
		}
		mark, path := span{k.style, k.mark}, span{plain, d.path + ":"}
		if d.short() {
			p.line(depth, mark, path, span{red, d.old}, arrow, span{green, d.new}, forces)
			continue
		}
		p.line(depth, mark, path, forces)
		for _, text := range unfold(d.old) {
			p.line(depth+1, span{red, "- " + text})
		}
		for _, text := range unfold(d.new) {
			p.line(depth+1, span{green, "+ " + text})
		}
	}
}
