package report

import (
	"cmp"
	"fmt"

	"github.com/stackrun/stackrun/events"
)

// ScrubCounts sums up the stacks that a scrub examined, and their findings.
type ScrubCounts struct {
	examined, refused int
	unreached         int // accounts
	findings          map[findingClass]int
}

// findingClass is a kind of finding in words: what is counted, and what became of it.
type findingClass struct{ noun, outcome string }

var (
	valuesScrubbed  = findingClass{"value", "scrubbed"}
	versionsDeleted = findingClass{"earlier version", "deleted"}
	valuesLeft      = findingClass{"value", "left in the clear"}
	versionsLeft    = findingClass{"earlier version", "left with a secret"}
	filesLeft       = findingClass{"file", "left with a secret"}
	valuesUnchecked = findingClass{"value", "not checked"}
)

func classOf(f events.Finding) findingClass {
	switch {
	case f.Kind == events.InHistory && f.Repaired:
		return versionsDeleted
	case f.Kind == events.InHistory:
		return versionsLeft
	case f.Kind == events.InOtherFile:
		return filesLeft
	case f.Kind == events.Unchecked:
		return valuesUnchecked
	case f.Repaired:
		return valuesScrubbed
	}
	return valuesLeft
}

// IsWholeAccount reports whether a result stands for an account whose stacks could not even be listed. Without
// an id, it stands for all other accounts.
func IsWholeAccount(r events.ScrubResult) bool {
	return r.Refusal != nil && r.Stack == ""
}

// CountScrubbed counts stacks, and the findings in them.
func CountScrubbed(results ...events.ScrubResult) ScrubCounts {
	c := ScrubCounts{findings: map[findingClass]int{}}
	for _, r := range results {
		if IsWholeAccount(r) {
			c.unreached++
			continue
		}
		if r.Refusal != nil {
			c.refused++
			continue
		}
		c.examined++
		for _, f := range r.Findings {
			c.findings[classOf(f)]++
		}
	}
	return c
}

// Findings words the findings, as "3 values scrubbed, 1 earlier version deleted". It is empty if there are none.
func (c ScrubCounts) Findings() string {
	var parts []string
	for _, t := range []findingClass{valuesScrubbed, versionsDeleted, valuesLeft, versionsLeft, filesLeft, valuesUnchecked} {
		if n := c.findings[t]; n > 0 {
			parts = append(parts, Plural(n, t.noun)+" "+t.outcome)
		}
	}
	return Spaced(", ", parts...)
}

func (c ScrubCounts) String() string {
	text := Spaced(": ", "Examined "+Plural(c.examined, "stack"), c.Findings())
	if c.refused > 0 {
		text += "; " + Plural(c.refused, "stack") + " not examined"
	}
	if c.unreached > 0 {
		text += "; " + Plural(c.unreached, "account") + " not examined"
	}
	return text + "."
}

// scrubbed prints what a scrub found. The run's errors say why a stack was not examined.
func (p printer) scrubbed(run *events.Run) {
	if run.Command != events.Scrub || len(run.Scrubbed) == 0 && run.Status != events.Succeeded {
		return
	}
	for _, r := range run.Scrubbed {
		verdict := span{yellow, CountScrubbed(r).Findings()}
		switch {
		case r.Refusal != nil:
			verdict = span{red, "not examined"}
		case len(r.Findings) == 0 && r.Clean():
			verdict = span{green, "clean"}
		case len(r.Findings) == 0:
			verdict.text = "incomplete"
		}
		if IsWholeAccount(r) {
			p.line(0, span{bold, cmp.Or(p.accounts.in("", r.Account), "Other accounts") + ":"}, verdict)
			continue
		}
		p.line(0, span{bold, "Stack " + r.Stack}, span{plain, p.accounts.where(r.Region, r.Account) + ":"}, verdict)
		copies := 0
		for _, f := range r.Findings {
			f.Next = Hint(f.Next, r.Account)
			p.finding(f)
			if f.Repaired && f.Kind == events.InNestedOutput {
				copies++
			}
		}
		if copies > 0 {
			p.line(1, span{plain, fmt.Sprintf("Scrubbed %d nested-stack output attribute(s) in %s", copies, r.Stack)})
		}
		for _, note := range r.Notes {
			p.line(1, span{dim, "note:"}, span{plain, note})
		}
	}
	p.line(0, span{bold, CountScrubbed(run.Scrubbed...).String()})
}

func (p printer) finding(f events.Finding) {
	verb := span{yellow, "found"}
	switch {
	case f.Repaired && f.Kind == events.InHistory:
		verb = span{green, "deleted"}
	case f.Repaired:
		verb = span{green, "scrubbed"}
	case f.Kind == events.Unchecked:
		verb = span{red, "not checked"}
	case !f.Repairable:
		verb = span{red, "cannot scrub"}
	}
	p.line(1, verb, span{plain, Spaced(": ", f.Place, f.Message)})
	if f.Next != "" {
		p.line(2, span{bold, "Next:"}, span{plain, f.Next})
	}
}
