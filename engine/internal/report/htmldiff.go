package report

import (
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/stackrun/stackrun/events"
)

// openRows is the largest plan that starts unfolded. A browser lays out nothing inside a
// closed element, which keeps a large page quick.
const openRows = 60

func (p page) stack(s events.StackPlan) g.Node {
	title := stackTitle(s.Stack, p.whereabouts(s.Region, s.Account, 0), p.leaving.counts(s))
	if !hasRows(s) {
		return h.Div(h.Class("card"), h.H3(title))
	}
	small := len(p.anchors) <= openRows
	row := func(c *events.Change) g.Node { return p.change(c, small) }
	listed, helpers := p.flagged.split(s)
	rows := g.Map(listed, row)
	if len(helpers) > 0 {
		rows = append(rows, h.Details(h.Class("more"), h.Summary(text(helperSummary(helpers))), g.Map(helpers, row)))
	}
	if len(s.OutputChanges) > 0 {
		rows = append(rows, h.Details(h.Class("row update"), g.If(small, g.Attr("open")),
			h.Summary(classed("badge", "outputs")), h.Div(h.Class("body"), p.outputs(s.OutputChanges))))
	}
	return h.Details(h.Class("card"), g.If(small, g.Attr("open")), h.Summary(title), rows)
}

func (p page) outputs(changes []events.PropertyChange) g.Group {
	var own, generated g.Group
	for _, output := range changes {
		if isGenerated(output) {
			generated = append(generated, p.propertyDiff(output))
		} else {
			own = append(own, p.propertyDiff(output))
		}
	}
	if len(generated) > 0 {
		own = append(own, h.Details(h.Class("more"), h.Summary(text(generatedSummary(len(generated)))), generated))
	}
	return own
}

func (p page) change(c *events.Change, small bool) g.Node {
	k := kindOf(c)
	var body g.Group
	note := func(class, label, s string) {
		if s != "" {
			body = append(body, h.P(h.Class(class), g.If(label != "", h.B(g.Text(label+" "))), text(s)))
		}
	}
	note("alarm", "Data loss:", c.DataLoss)
	if how := Spaced(" ", direction(c), via(c), fate(c)); how != replacementWords[events.Replaced] { // the badge says that much
		note("quiet", "", how)
	}
	note("quiet", "", c.Note)
	note("quiet", "Id:", c.PhysicalID)
	if c.ConstructPath != "" {
		note("quiet", "Logical id:", c.LogicalID)
	}
	after := make([]string, len(c.After))
	for i, logicalID := range c.After {
		after[i] = p.names.of(logicalID)
	}
	note("quiet", "Depends on:", strings.Join(after, ", "))
	for _, line := range c.Gained {
		note("", "Gains:", p.names.in(line))
	}
	for _, line := range c.Lost {
		note("", "Loses:", p.names.in(line))
	}
	body = append(body, g.Map(c.Properties, p.propertyDiff)...)
	title := g.Group{
		classed("badge", kinds[k].verb),
		h.Span(h.Class("name"), h.B(text(nameOf(c))), classed("type", c.ResourceType), g.If(c.DataLoss != "", classed("flag", "data loss"))),
	}
	class, id := h.Class("row "+kinds[k].verb), h.ID(p.anchors[c])
	if len(body) == 0 {
		return h.Div(class, id, h.Div(h.Class("bare"), title))
	}
	// A browser unfolds what surrounds a link's target, so the id goes inside.
	return h.Details(class, g.If(small && k != created, g.Attr("open")), h.Summary(title), h.Div(h.Class("body"), id, body))
}

func (p page) propertyDiff(change events.PropertyChange) g.Node {
	side := func(element func(...g.Node) g.Node, s string) g.Node {
		return g.If(s != "", element(multiline(strings.Join(unfold(s), "\n"))))
	}
	return g.Map(deltas(p.names.inProperty(change)), func(d delta) g.Node {
		return h.Div(h.Class("diff"),
			h.P(text(d.path), g.If(change.RequiresReplacement, classed("flag", "forces replacement"))),
			side(h.Del, d.old), side(h.Ins, d.new))
	})
}

// multiline is text that keeps its line breaks.
func multiline(s string) g.Node {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Clean(strings.TrimSuffix(line, "\r"))
	}
	return g.Text(strings.Join(lines, "\n"))
}
