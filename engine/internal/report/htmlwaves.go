package report

import (
	"fmt"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/stackrun/stackrun/events"
)

func (p page) wave(w Wave) g.Node {
	facts := []fact{
		{"Stacks", strings.Join(w.Stacks, ", ")}, {"Did", w.outcome(p.accounts)},
		{"Bake", w.Wave.Bake}, {"Alarms", strings.Join(w.Wave.Alarms, ", ")},
	}
	if w.Number == p.run.Wave {
		facts = append(facts, fact{"Waiting for", waitsFor(p.run)})
	}
	for _, d := range w.Decisions {
		facts = append(facts, fact{Verdict(d) + " by", decided(d)})
	}
	facts = append(facts, fact{"Ended", stamp(w.Ended)})
	return h.Div(h.Class("card edged "+tones[w.style()]), h.H3(text(w.title()+" "+w.Standing)), factList(known(facts)))
}

// accountList says of each account what the run did there or, until that is known, what it plans.
func (p page) accountList() g.Group {
	var facts []fact
	for _, a := range p.accounts {
		results := slices.DeleteFunc(slices.Clone(p.run.Stacks), func(s events.StackResult) bool { return s.Account != a.ID })
		planned := slices.DeleteFunc(slices.Clone(p.stacks), func(s events.StackPlan) bool { return s.Account != a.ID })
		var done, toDo string
		if len(results) > 0 && !p.run.DryRun {
			done = "Result: " + Results(results...)
		}
		if len(planned) > 0 {
			toDo = "Plan: " + Counts(planned...)
		}
		facts = append(facts, fact{a.String(), Spaced(". ", toDo, done)})
	}
	if len(facts) == 0 {
		return nil
	}
	return g.Group{h.Div(h.Class("card"), factList(facts))}
}

// whereabouts stands beside a stack's name.
func (p page) whereabouts(region, account string, wave int) string {
	text := Spaced(" in ", region, p.accounts.Of(account).String())
	if HasWaves(p.run) && wave > 0 {
		text += fmt.Sprintf(", wave %d", wave)
	}
	return text
}
