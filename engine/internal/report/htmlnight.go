package report

import (
	"slices"
	"strconv"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/stackrun/stackrun/events"
)

// nightSections adds what a night found of drift to its page.
func (p page) nightSections(section func(id, title string, content g.Group)) {
	d := p.run.Drift
	if d == nil {
		return
	}
	section("new", "New drift", p.driftRows(NightFindings(d, events.NightStack.NewlyDrifted)))
	section("still", "Still drifted", p.driftRows(NightFindings(d, events.NightStack.StillDrifted)))

	unchecked := slices.Clone(d.Unlisted)
	for _, s := range d.Stacks {
		if s.Refusal != nil {
			why := *s.Refusal
			why.Stack, why.Account = s.Stack, s.Account
			unchecked = append(unchecked, why)
		}
	}
	unread := NightFindings(d, func(s events.NightStack) []events.ResourceDrift { return s.Unknown })
	section("unchecked", "Not checked", slices.Concat(p.problemCards("warn", unchecked), p.driftList("warn", "Not read", unread), notCompared(d.NotCompared)))
	resolved := NightFindings(d, func(s events.NightStack) []events.ResourceDrift { return s.Resolved })
	section("resolved", "Resolved", p.driftList("good", "No longer drifted", resolved))
}

// nightHeader takes the place of a run's header.
func (p page) nightHeader() g.Node {
	d := p.run.Drift
	var tiles g.Group
	tile := func(class, href string, n int, label string) {
		if n > 0 {
			tiles = append(tiles, h.A(h.Class("tile "+class), h.Href(href), h.B(g.Text(strconv.Itoa(n))), g.Text(" "+label)))
		}
	}
	fresh := NightFindings(d, events.NightStack.NewlyDrifted)
	widening := slices.DeleteFunc(fresh, func(f NightFinding) bool { return !WidensAccess(f.ResourceDrift) })
	tile("loss", "#new", len(widening), "with wider access")
	tile("update", "#new", d.Totals.New, "new")
	tile("update", "#still", d.Totals.Still, "still drifted")
	tile("good", "#resolved", d.Totals.Resolved, "resolved")
	tone := "warn"
	if t := d.Totals; t.New+t.Still+t.Unchecked+t.UncheckedStacks+len(d.Unlisted) == 0 {
		tone = "good"
	}
	return h.Header(
		h.P(h.Class("brand"), g.Text("stackrun"), classed("id", p.run.ID)),
		h.H1(g.Text("Nightly check")),
		h.P(h.Class("status "+tone), text(NightCounts(d))),
		g.If(p.run.Command == events.Scrub, h.P(h.Class("quiet"), text("Secrets in state: "+CountScrubbed(p.run.Scrubbed...).String()))),
		h.P(h.Class("quiet"), text(Spaced(", set against run ", stamp(p.run.Started), d.Since))),
		g.If(len(tiles) > 0, h.Div(h.Class("tiles"), tiles)))
}

func (p page) driftTitle(f NightFinding) g.Node {
	where := Spaced(", ", Spaced(" in ", f.ResourceType, f.Stack.Stack), f.Stack.App, p.accounts.where(f.Stack.Region, f.Stack.Account))
	return g.Group{h.B(text(f.Title())), classed("type", where)}
}

func (p page) driftList(tone, title string, findings []NightFinding) g.Group {
	if len(findings) == 0 {
		return nil
	}
	return g.Group{listCard(tone, title, g.Map(findings, func(f NightFinding) g.Node {
		return h.Div(h.Class("item"), p.driftTitle(f), g.If(f.Reason != "", h.P(text(f.Reason))))
	}))}
}

func notCompared(spots []events.BlindSpot) g.Group {
	if len(spots) == 0 {
		return nil
	}
	return g.Group{listCard("warn", "Not compared", g.Map(spots, func(spot events.BlindSpot) g.Node {
		name := Spaced(" ", spot.ResourceType, spot.Path)
		return h.Div(h.Class("item"), h.B(text(name)), classed("type", string(spot.Why)+", in "+Plural(spot.Resources, "resource")))
	}))}
}

func blindSpots(r events.ResourceDrift) string {
	var all []string
	for _, part := range r.NotCompared {
		all = append(all, Spaced(" ", part.Path, parenthesised(string(part.Why))))
	}
	return Spaced(", ", all...)
}

func (p page) driftRows(findings []NightFinding) g.Group {
	if len(findings) == 0 {
		return nil
	}
	rows := make(g.Group, len(findings))
	for i, f := range findings {
		rows[i] = p.driftRow(f, i < openRows)
	}
	return g.Group{h.Div(h.Class("card"), h.P(h.Class("caption"), g.Text("- is what was deployed, and + what AWS holds. Text is masked, and `stackrun drift` shows it.")), rows)}
}

func (p page) driftRow(f NightFinding, open bool) g.Node {
	class, badge := "row update", "changed"
	if f.Gone {
		class, badge = "row delete", "gone"
	}
	body := g.Map(DriftGrants(f.ResourceDrift), func(grant Grant) g.Node {
		return h.P(h.B(g.Text("Gains: ")), text(grant.Text), classed("flag", grant.Label()))
	})
	for _, line := range f.Lost {
		body = append(body, h.P(h.B(g.Text("Loses: ")), text(line)))
	}
	body = append(body, g.Map(differencesOf(f.ResourceDrift), p.propertyDiff)...)
	for _, m := range f.Members {
		body = append(body, p.propertyDiff(events.PropertyChange{Path: Spaced(" ", "Undeclared", m.ResourceType, m.PhysicalID), New: m.Properties}))
	}
	if blind := blindSpots(f.ResourceDrift); blind != "" {
		body = append(body, h.P(h.Class("quiet"), h.B(g.Text("Not compared: ")), text(blind)))
	}
	body = append(body, h.P(h.Class("quiet"), h.B(g.Text("Id: ")), text(f.PhysicalID)))
	name := h.Span(h.Class("name"), p.driftTitle(f), g.If(WidensAccess(f.ResourceDrift), classed("flag", "widens access")))
	return h.Details(h.Class(class), g.If(open, g.Attr("open")), h.Summary(classed("badge", badge), name), h.Div(h.Class("body"), body))
}
