package report

import (
	"bufio"
	"cmp"
	_ "embed"
	"io"
	"strconv"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/stackrun/stackrun/events"
)

//go:embed page.css
var stylesheet string

// page is one report being built.
type page struct {
	run      *events.Run
	stacks   []events.StackPlan
	anchors  map[*events.Change]string
	names    names
	flagged  flagged
	leaving  departures
	accounts Accounts
	scope    string // of the plan
}

// HTML writes a run as one page that loads nothing and runs no script. The plan may be nil.
func HTML(w io.Writer, run *events.Run, plan *events.Plan) error {
	p := page{run: run, accounts: run.Accounts, anchors: map[*events.Change]string{}}
	var concerns []Concern
	warnings := run.Warnings
	if plan != nil {
		p.stacks, concerns, warnings = plan.All(), Concerns(plan), distinct(plan.Warnings, run.Warnings)
		p.names, p.flagged, p.leaving = namesIn(p.stacks), flaggedIn(plan), departuresIn(p.stacks)
		p.scope = planScope(plan)
		if len(p.accounts) == 0 {
			p.accounts = plan.Accounts
		}
	}
	for _, s := range p.stacks {
		for i := range s.Changes {
			p.anchors[&s.Changes[i]] = "r" + strconv.Itoa(len(p.anchors))
		}
	}
	var links, body g.Group
	section := func(id, title string, content g.Group) {
		if len(content) > 0 {
			links = append(links, h.A(h.Href("#"+id), g.Text(title)))
			body = append(body, h.Section(h.ID(id), h.H2(g.Text(title)), h.Div(content)))
		}
	}
	section("errors", "Errors", p.problemCards("bad", Failures(run)))
	p.nightSections(section)
	section("waves", "Waves", g.Map(Waves(run), p.wave))
	section("review", "Review", g.Map(concerns, p.concern))
	section("warnings", "Warnings", append(p.caveats(), p.problemCards("warn", warnings)...))
	section("accounts", "Accounts", p.accountList())
	section("results", "Results", g.Map(run.Stacks, p.resultCard))
	section("changes", "Changes", g.Map(p.stacks, p.stack))
	section("graph", "Graph", folded(p.graphs(), openGraphs))
	section("timeline", "Timeline", p.timeline())
	section("audit", "Audit trail", p.audit(plan))

	out := bufio.NewWriter(w)
	err := h.Doctype(h.HTML(h.Lang("en"),
		h.Head(
			h.Meta(h.Charset("utf-8")),
			h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
			h.Meta(g.Attr("http-equiv", "Content-Security-Policy"), h.Content("default-src 'none'; style-src 'unsafe-inline'")),
			h.TitleEl(text(Spaced(": ", run.App, Headline(run)))),
			h.StyleEl(g.Raw(stylesheet))),
		h.Body(p.header(concerns), h.Nav(h.Div(links)), h.Main(body)))).Render(out)
	return cmp.Or(err, out.Flush())
}

// text is users' text. Escaping alone would let a direction override disguise a name.
func text(s string) g.Node { return g.Text(Clean(s)) }

func classed(class, s string) g.Node { return g.If(s != "", h.Span(h.Class(class), text(s))) }

func distinct(lists ...[]events.Problem) []events.Problem {
	var all []events.Problem
	seen := map[events.Problem]bool{}
	for _, list := range lists {
		for _, p := range list {
			if !seen[p] {
				seen[p], all = true, append(all, p)
			}
		}
	}
	return all
}

var tones = map[style]string{alarm: "bad", green: "good", yellow: "warn"}

func (p page) header(concerns []Concern) g.Node {
	if p.run.Drift != nil {
		return p.nightHeader()
	}
	var n [len(kinds)]int
	for c := range p.anchors {
		n[kindOf(c)]++
	}
	var tiles g.Group
	tile := func(class, href string, n int, label string) {
		if n > 0 {
			tiles = append(tiles, h.A(h.Class("tile "+class), h.Href(href), h.B(g.Text(strconv.Itoa(n))), g.Text(" "+label)))
		}
	}
	if len(concerns) > 0 && concerns[0].Topic == DataLoss {
		tile("loss", "#review", len(concerns[0].Items), "to lose data")
	}
	for k, count := range n {
		tile(kinds[k].verb, "#changes", count, kind(k).label())
	}
	byline := []string{stamp(p.run.Started)}
	if p.run.StartedBy != "" {
		byline = append(byline, "by "+p.run.StartedBy)
	}
	var decision g.Node
	if all := p.run.Decisions; len(all) > 0 && p.run.Status != events.AwaitingApproval {
		last := all[len(all)-1]
		decision = h.P(h.Class("quiet"), text(Spaced(": ", verdictOn(p.run, last)+" by "+last.By, last.Reason)))
	}
	return h.Header(
		h.P(h.Class("brand"), g.Text("stackrun"), classed("id", p.run.ID)),
		h.H1(text(cmp.Or(p.run.App, "Direct run"))),
		h.P(h.Class("status "+tones[statusStyle(p.run)]), text(Headline(p.run))),
		h.P(h.Class("quiet"), text(Spaced(" ", byline...))), decision,
		g.If(bakes(p.run), h.P(h.Class("quiet"), text("Waiting for "+p.run.Waiting))),
		g.If(len(tiles) > 0, h.Div(h.Class("tiles"), h.Span(h.Class("label"), g.Text(Spaced(" ", "Plan", p.scope))), tiles)))
}

// folded shows the first few nodes, and the rest on request.
func folded(nodes g.Group, shown int) g.Group {
	if len(nodes) <= shown+1 {
		return nodes
	}
	return g.Group{nodes[:shown], h.Details(h.Class("more"), h.Summary(g.Textf("%d more", len(nodes)-shown)), nodes[shown:])}
}

func (p page) problemCards(tone string, problems []events.Problem) g.Group {
	return folded(g.Map(problems, func(problem events.Problem) g.Node {
		place := p.accounts.place(problem)
		return h.Div(h.Class("card edged "+tone),
			h.H3(text(cmp.Or(place, problem.Code)), g.If(place != "", classed("id", problem.Code))),
			h.Div(h.Class("item"), h.P(h.Class("prose"), multiline(problem.Message)),
				g.If(problem.Next != "", h.P(h.B(g.Text("Next: ")), text(Hint(problem.Next, problem.Account))))))
	}), 5)
}

func listCard(class, title string, items g.Group) g.Node {
	return h.Div(h.Class("card edged "+class), h.H3(g.Text(title), classed("count", strconv.Itoa(len(items)))), folded(items, 6))
}

func (p page) caveats() g.Group {
	var cards g.Group
	if left := Unsettled(p.run); len(left) > 0 {
		cards = append(cards, listCard("warn", "Not settled", g.Map(left, func(op events.Operation) g.Node {
			return h.Div(h.Class("item"), h.B(text(p.accounts.operation(op))), classed("type", op.ResourceType), h.P(text(opAction(op)+": "+string(op.Outcome))))
		})))
	}
	if len(p.run.Simulated) > 0 {
		cards = append(cards, listCard("warn", "Only simulated", g.Map(p.run.Simulated, func(what string) g.Node {
			return h.Div(h.Class("item"), text(what))
		})))
	}
	return cards
}

var topicClasses = map[Topic]string{
	DataLoss: "bad loss", Recreates: "replace", Replacements: "replace", Deletes: "delete",
	Forgotten: "forget", Moves: "move", Exported: "export", MadeAgain: "remake",
}

func (p page) concern(c Concern) g.Node {
	items := g.Map(c.Items, p.item)
	if c.Topic == Blocking { // none of them is ever folded
		return h.Div(h.Class("card edged bad wide"), h.H3(g.Text(string(c.Topic)), classed("count", strconv.Itoa(len(items)))), items)
	}
	if c.Topic != Gained {
		return listCard(cmp.Or(topicClasses[c.Topic], "warn"), string(c.Topic), items)
	}
	shown := 6
	for shown < len(c.Items) && c.Items[shown].IsBroad() { // none of those is ever folded
		shown++
	}
	return h.Div(h.Class("card edged warn wide"), h.H3(g.Text(string(c.Topic)), classed("count", strconv.Itoa(len(items)))),
		folded(items, shown), g.If(c.Note != "", h.P(h.Class("item quiet"), text(c.Note))))
}

func (p page) item(item Item) g.Node {
	name := h.B(text(item.ShortTitle()))
	if item.change != nil {
		name = h.A(h.Href("#"+p.anchors[item.change]), name)
	}
	detail := g.If(item.Detail != "", h.P(text(item.Detail)))
	if len(item.Grants) > 0 {
		detail = g.Map(item.Grants, func(grant Grant) g.Node {
			return h.P(h.Class("mono grant"), classed("flag", grant.Label()), text(grant.Text))
		})
	}
	return h.Div(h.Class("item"), name, classed("type", Spaced(" in ", item.Type, item.Stack, item.Account.String())), detail)
}

func stackTitle(stack, where, counts string) g.Node {
	return g.Group{h.B(text(stack)), classed("type", where), classed("sum", counts)}
}

func (p page) resultCard(s events.StackResult) g.Node {
	var outputs []fact
	for _, name := range ownOutputs(s) {
		outputs = append(outputs, fact{name, outputText(s.Outputs[name])})
	}
	return h.Div(h.Class("card"), h.H3(stackTitle(s.Stack, p.whereabouts(s.Region, s.Account, s.Wave), Results(s))), g.If(len(outputs) > 0, factList(outputs)))
}

func factList(facts []fact) g.Node {
	return h.Dl(g.Map(facts, func(f fact) g.Node { return g.Group{h.Dt(text(f.label)), h.Dd(text(f.text))} }))
}

func (p page) audit(plan *events.Plan) g.Group {
	cards := g.Group{h.Div(h.Class("card"), factList(trail(p.run, plan)))}
	if len(p.run.Operations) == 0 {
		return cards
	}
	row := func(cell func(...g.Node) g.Node, texts ...string) g.Node {
		return h.Tr(g.Map(texts, func(s string) g.Node { return cell(text(s)) }))
	}
	return append(cards, h.Details(h.Class("card"), h.Summary(h.B(g.Text(Plural(len(p.run.Operations), "operation")))),
		h.Div(h.Class("scroll"), h.Table(
			h.THead(row(h.Th, "Start (UTC)", "Took", "Action", "Outcome", "Resource", "Type", "Route", "Id")),
			h.TBody(g.Map(byStart(p.run.Operations), func(op events.Operation) g.Node {
				return row(h.Td, clock(op), opDuration(op), opAction(op), string(op.Outcome), p.accounts.operation(op), op.ResourceType, string(op.Route), op.PhysicalID)
			}))))))
}
