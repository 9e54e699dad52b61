package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/stackrun/stackrun/events"
)

const (
	sidesHeading = "Template, state and AWS"
	absentSide   = "(none)"
	// widestSide is the longest value that a column takes. A line with a longer one has its sides under each other.
	widestSide = 28
)

var sideNames = []string{"template", "state", "AWS"}

func sidesOf(v events.ThreeWay) []string {
	texts := make([]string, len(sideNames))
	for i, raw := range []json.RawMessage{v.Template, v.State, v.AWS} {
		_, text := decode(raw)
		texts[i] = cmp.Or(Clean(text), absentSide)
	}
	return texts
}

func viewName(view events.SideBySide) string { return cmp.Or(view.ConstructPath, view.LogicalID) }

// viewNote says what the values do not.
func viewNote(view events.SideBySide) string {
	var gone, unknown, ignored string
	if view.Gone {
		gone = "no longer exists in AWS"
	}
	if view.Unknown != "" {
		unknown = "not compared: " + view.Unknown
	}
	if len(view.Ignored) > 0 {
		ignored = "left as it is: " + strings.Join(view.Ignored, ", ")
	}
	return Spaced("; ", gone, unknown, ignored)
}

// sideBySide prints the resources whose template, record and AWS do not all agree.
func (p printer) sideBySide(stacks []events.StackPlan) {
	for _, s := range stacks {
		if len(s.Drift) == 0 {
			continue
		}
		p.line(0, span{bold, sidesHeading + " in " + s.Stack}, span{plain, p.accounts.where(s.Region, s.Account) + ":"})
		for _, view := range s.Drift {
			p.line(1, span{yellow, viewName(view)}, span{dim, parenthesised(view.ResourceType)}, span{plain, viewNote(view)})
			p.threeWays(view.Values)
		}
		p.line(0)
	}
}

func (p printer) threeWays(values []events.ThreeWay) {
	rows := [][]string{append([]string{"property"}, sideNames...)}
	var long []events.ThreeWay
	for _, v := range values {
		if sides := sidesOf(v); slices.ContainsFunc(sides, func(text string) bool { return utf8.RuneCountInString(text) > widestSide }) {
			long = append(long, v)
		} else {
			rows = append(rows, append([]string{Clean(v.Path)}, sides...))
		}
	}
	if len(rows) > 1 {
		for _, line := range aligned(rows) {
			p.line(2, span{plain, line})
		}
	}
	for _, v := range long {
		p.line(2, span{plain, v.Path})
		for i, text := range sidesOf(v) {
			p.line(3, span{dim, fmt.Sprintf("%-8s", sideNames[i])}, span{plain, text})
		}
	}
}

func aligned(rows [][]string) []string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		for i, cell := range row {
			lines[n] += fmt.Sprintf("%-*s  ", widths[i], cell)
		}
		lines[n] = strings.TrimRight(lines[n], " ")
	}
	return lines
}

// markdownSides is the same as a table, in at most so many bytes. It is empty if the plan did not look for drift, or found all in agreement.
func markdownSides(stacks []events.StackPlan, accounts Accounts, room int) string {
	cell := func(text string) string { return strings.ReplaceAll(code(text), "|", `\|`) }
	var lines []string
	for _, s := range stacks {
		for _, view := range s.Drift {
			name := cell(accounts.in(s.Stack, s.Account) + "/" + viewName(view))
			if note := viewNote(view); note != "" {
				lines = append(lines, "| "+name+" | | | | "+cell(note)+" |\n")
			}
			for _, v := range view.Values {
				sides := sidesOf(v)
				lines = append(lines, fmt.Sprintf("| %s | %s | %s | %s | %s |\n", name, cell(v.Path), cell(sides[0]), cell(sides[1]), cell(sides[2])))
			}
		}
	}
	if len(lines) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString("\n**" + sidesHeading + "**\n\n| Resource | Property | Template | State | AWS |\n| --- | --- | --- | --- | --- |\n")
	for i, line := range lines {
		if b.Len()+len(line) > room {
			b.WriteString("\nLeft out: " + Plural(len(lines)-i, "more line") + ". `stackrun diff --drift` prints them all.\n")
			break
		}
		b.WriteString(line)
	}
	return b.String()
}
