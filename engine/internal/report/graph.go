package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/stackrun/stackrun/events"
)

const (
	graphNodes = 80 // more cannot be read
	openGraphs = 3
	boxWidth   = 188
	boxHeight  = 44
	columnStep = boxWidth + 48
	rowStep    = boxHeight + 14
)

type node struct {
	change      *events.Change
	needs       []*node
	linked      []*node // both directions
	drawn       bool
	visited     bool
	behind      map[*node]bool // every drawn node that this one waits for; nil until it has a column
	column, row int
}

// pick links a stack's rows, and chooses which to draw: the riskiest and their neighbours.
// It also counts the rows that have a link.
func pick(changes []events.Change) (drawn []*node, linked int) {
	nodes := make([]*node, len(changes))
	byID := make(map[string]*node, len(changes))
	for i := range changes {
		nodes[i] = &node{change: &changes[i]}
		if changes[i].ChangeType != events.Move || byID[changes[i].LogicalID] == nil { // others wait for its update
			byID[changes[i].LogicalID] = nodes[i]
		}
	}
	for _, n := range nodes {
		for _, id := range n.change.After {
			if other := byID[id]; other != nil && other != n {
				n.needs, n.linked, other.linked = append(n.needs, other), append(n.linked, other), append(other.linked, n)
			}
		}
	}
	nodes = slices.DeleteFunc(nodes, func(n *node) bool { return len(n.linked) == 0 })
	slices.SortStableFunc(nodes, func(a, b *node) int { return risk(b.change) - risk(a.change) })
	draw := func(n *node) {
		if !n.drawn && len(drawn) < graphNodes {
			n.drawn, drawn = true, append(drawn, n)
		}
	}
	for _, n := range nodes {
		draw(n)
		for _, other := range n.linked[:min(len(n.linked), 8)] {
			draw(other)
		}
	}
	return drawn, len(nodes)
}

func risk(c *events.Change) int {
	switch k := kindOf(c); {
	case c.DataLoss != "" || k == blocking:
		return 3
	case k == replaced || k == deleted || k == forgotten || k == madeAgain:
		return 2
	case c.Security:
		return 1
	}
	return 0
}

// settle puts a node right of all it needs, and keeps only the links that no longer path implies.
func (n *node) settle() {
	if n.visited {
		return
	}
	n.visited = true
	n.needs = slices.DeleteFunc(n.needs, func(other *node) bool {
		if other.drawn {
			other.settle()
		}
		return other.behind == nil // not drawn, or part of a cycle
	})
	n.behind = map[*node]bool{}
	for _, other := range n.needs {
		n.column = max(n.column, other.column+1)
		for far := range other.behind {
			n.behind[far] = true
		}
	}
	n.needs = slices.DeleteFunc(n.needs, func(other *node) bool { return n.behind[other] })
	for _, other := range n.needs {
		n.behind[other] = true
	}
}

// level is the row at which a node's links would be shortest.
func (n *node) level() int {
	sum := 0
	for _, other := range n.needs {
		sum += other.row
	}
	return sum / max(len(n.needs), 1)
}

// layout gives each node its place, and the size of the grid. A link that skips columns
// runs along its source's row, so those cells stay empty.
func layout(nodes []*node) (columns, rows int) {
	reach := map[*node]int{}
	for _, n := range nodes {
		n.settle()
		columns = max(columns, n.column+1)
		for _, other := range n.needs {
			reach[other] = max(reach[other], n.column)
		}
	}
	freeFrom := map[int]int{} // by row, the first free column
	for column := range columns {
		here := slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n.column != column })
		slices.SortStableFunc(here, func(a, b *node) int { return cmp.Compare(a.level(), b.level()) })
		for _, n := range here {
			for n.row = n.level(); freeFrom[n.row] > column; {
				n.row++
			}
			freeFrom[n.row] = max(column+1, reach[n])
			rows = max(rows, n.row+1)
		}
	}
	return columns, rows
}

func (p page) graphs() g.Group {
	var cards g.Group
	for _, s := range p.stacks {
		nodes, linked := pick(s.Changes)
		if linked == 0 {
			continue
		}
		note := "An arrow leads to what depends on a resource."
		if linked > len(nodes) {
			note += fmt.Sprintf(" Drawn: %d of %d linked changes, the riskiest first.", len(nodes), linked)
		}
		if alone := len(s.Changes) - linked; alone > 0 {
			note += " Not drawn: " + Plural(alone, "change") + " with no link to another."
		}
		cards = append(cards, h.Details(h.Class("card"), g.If(len(cards) < openGraphs, g.Attr("open")), h.Summary(stackTitle(s.Stack, p.whereabouts(s.Region, s.Account, 0), "")),
			h.Div(h.Class("scroll graph"), g.Attr("tabindex", "0"), p.drawing(nodes)), h.P(h.Class("caption"), g.Text(note))))
	}
	return cards
}

func number(name string, n int) g.Node { return g.Attr(name, strconv.Itoa(n)) }

func (p page) drawing(nodes []*node) g.Node {
	columns, rows := layout(nodes)
	var links, boxes g.Group
	for _, n := range nodes {
		x, y := n.column*columnStep+1, n.row*rowStep+1
		for _, from := range n.needs {
			x0, y0, bend, y1 := from.column*columnStep+boxWidth+1, from.row*rowStep+1+boxHeight/2, x-columnStep+boxWidth, y+boxHeight/2
			links = append(links, g.El("path", g.Attr("d",
				fmt.Sprintf("M%d %dH%dC%d %d %d %d %d %dH%dm-5 -4l5 4l-5 4", x0, y0, bend, bend+22, y0, bend+18, y1, x-8, y1, x-2))))
		}
		c, k := n.change, kinds[kindOf(n.change)]
		boxes = append(boxes, h.A(h.Href("#"+p.anchors[c]), h.Class(k.verb),
			g.El("title", text(Spaced(" ", k.verb, nameOf(c), parenthesised(c.ResourceType)))),
			g.El("rect", number("x", x), number("y", y), number("width", boxWidth), number("height", boxHeight), number("rx", 8)),
			g.El("text", number("x", x+10), number("y", y+18), g.Text(k.mark+" "+Shorten(Clean(p.names.of(c.LogicalID)), 21))),
			g.El("text", h.Class("sub"), number("x", x+10), number("y", y+34), g.Text(Shorten(Clean(strings.TrimPrefix(c.ResourceType, "AWS::")), 27)))))
	}
	return g.El("svg", number("width", (columns-1)*columnStep+boxWidth+2), number("height", (rows-1)*rowStep+boxHeight+2),
		g.Attr("aria-label", "Dependencies between the changes"), links, boxes)
}
