package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/events"
)

// Wave is one wave of a run, with all that the run records of it.
type Wave struct {
	events.WaveResult
	Number int
	// Standing says where it stands, as "succeeded" or "never began".
	Standing  string
	Results   []events.StackResult
	Decisions []events.Decision
}

// HasWaves reports whether a run deploys in several waves. A single one only says how to bake.
func HasWaves(run *events.Run) bool { return len(run.Waves) > 1 }

// Waves lists a run's waves, if it has several. The Status of the one whose turn it is, is the run's.
func Waves(run *events.Run) []Wave {
	if !HasWaves(run) {
		return nil
	}
	waves := make([]Wave, len(run.Waves))
	for i, result := range run.Waves {
		w := Wave{WaveResult: result, Number: i + 1}
		if w.Number == run.Wave {
			w.Status = cmp.Or(w.Status, run.Status)
		}
		w.Standing = standing(run, w.Status)
		w.Results = slices.DeleteFunc(slices.Clone(run.Stacks), func(s events.StackResult) bool { return s.Wave != w.Number })
		w.Decisions = slices.DeleteFunc(slices.Clone(run.Decisions), func(d events.Decision) bool { return WaveOf(run, d) != w.Number })
		waves[i] = w
	}
	return waves
}

func standing(run *events.Run, status events.Status) string {
	words := cmp.Or(statusWords[status], string(status))
	switch {
	case status == "" && run.Status.Ended():
		return "never began"
	case status == "":
		return "has not begun"
	case status.Ended() && status != events.Succeeded:
		return words + ", which stopped the run"
	}
	return words
}

// Did sums up what the wave did. It is empty until that is recorded.
func (w Wave) Did() string {
	if len(w.Results) == 0 {
		return ""
	}
	return Results(w.Results...)
}

// accounts names those in which the wave has worked.
func (w Wave) accounts(all Accounts) Accounts {
	return slices.DeleteFunc(slices.Clone(all), func(a events.Account) bool {
		return !slices.ContainsFunc(w.Results, func(s events.StackResult) bool { return s.Account == a.ID })
	})
}

func (w Wave) title() string { return fmt.Sprintf("Wave %d (%s)", w.Number, w.Wave) }

// outcome is what it did, and where.
func (w Wave) outcome(all Accounts) string { return Spaced(" in ", w.Did(), w.accounts(all).String()) }

func (w Wave) style() style {
	switch w.Status {
	case "":
		return dim
	case events.Succeeded:
		return green
	case events.Failed:
		return alarm
	}
	return yellow
}

// WaveOf gives the number of the wave that a decision was for, or zero if the run has no waves.
func WaveOf(run *events.Run, d events.Decision) int {
	if !HasWaves(run) {
		return 0
	}
	at := slices.IndexFunc(run.Waves, func(w events.WaveResult) bool { return w.Digest != "" && w.Digest == d.Digest })
	switch {
	case at >= 0:
		return at + 1
	case d.Digest == run.Digest:
		return run.Wave
	}
	// Its wave was planned again, so only the time tells.
	endedLater := slices.IndexFunc(run.Waves, func(w events.WaveResult) bool { return w.Ended.After(d.At) })
	return cmp.Or(endedLater+1, run.Wave)
}

// ordinal is "wave 2 of 3". It is empty unless there are several, and it is the turn of one.
func ordinal(wave, waves int) string {
	if wave == 0 || waves <= 1 {
		return ""
	}
	return fmt.Sprintf("wave %d of %d", wave, waves)
}

// Turn says whose turn it is or was last, as "wave 2 of 3", or is empty.
func Turn(run *events.Run) string { return ordinal(run.Wave, len(run.Waves)) }

// verdictOn is "Approved", or "Approved wave 2".
func verdictOn(run *events.Run, d events.Decision) string {
	if wave := WaveOf(run, d); wave > 0 {
		return fmt.Sprintf("%s wave %d", Verdict(d), wave)
	}
	return Verdict(d)
}

// planScope follows the word "plan", as "for wave 2 of 3". It is empty for a plan without waves.
func planScope(plan *events.Plan) string {
	if plan.Waves <= 1 {
		return ""
	}
	return "for " + cmp.Or(ordinal(plan.Wave, plan.Waves), Plural(plan.Waves, "wave"))
}

// Join makes one plan of those of a run's waves. What is not about stacks is the last one's.
func Join(plans []*events.Plan) *events.Plan {
	whole := *plans[len(plans)-1]
	if len(plans) == 1 {
		return &whole
	}
	whole.Waves = len(plans)
	whole.Wave, whole.Stacks, whole.Findings, whole.Uses, whole.Warnings, whole.Destructive = 0, nil, nil, nil, nil, nil
	whole.Bakes = nil
	for _, p := range plans {
		whole.Bakes = append(whole.Bakes, p.Bakes...)
		whole.Stacks = append(whole.Stacks, p.Stacks...)
		whole.Findings = append(whole.Findings, p.Findings...)
		whole.Uses = append(whole.Uses, p.Uses...)
		whole.Warnings = append(whole.Warnings, p.Warnings...)
		whole.Destructive = append(whole.Destructive, p.Destructive...)
		whole.Accounts = slices.Concat(whole.Accounts, p.Accounts)
	}
	slices.Sort(whole.Destructive)
	whole.Destructive = slices.Compact(whole.Destructive)
	slices.SortStableFunc(whole.Accounts, func(a, b events.Account) int { return strings.Compare(a.ID, b.ID) })
	whole.Accounts = slices.CompactFunc(whole.Accounts, func(a, b events.Account) bool { return a.ID == b.ID })
	return &whole
}

func (p printer) waves(waves []Wave) {
	for _, w := range waves {
		if outcome := w.outcome(p.accounts); outcome != "" {
			p.line(0, span{bold, w.title()}, span{w.style(), w.Standing + ":"}, span{plain, outcome})
		} else {
			p.line(0, span{bold, w.title()}, span{w.style(), w.Standing})
		}
	}
}

// Question prints what goes between a plan and the question about it: what the earlier waves did, and why it is asked.
func Question(w io.Writer, run *events.Run, colour bool) {
	p := newPrinter(w, colour).among(run.Accounts)
	defer p.flush()
	p.waves(Waves(run))
	for _, why := range p.accounts.why(run.Gate) {
		p.line(0, span{plain, "Needs approval for " + why})
	}
}
