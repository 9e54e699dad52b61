package report

import (
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/stackrun/stackrun/events"
)

// Summary prints how a run ended. The verdict is the last line, where the eye lands.
func Summary(w io.Writer, run *events.Run, colour bool) {
	p := newPrinter(w, colour).among(run.Accounts)
	defer p.flush()
	for _, s := range run.Stacks {
		p.line(0, span{bold, "Stack " + s.Stack}, span{plain, p.accounts.where(s.Region, s.Account) + ":"}, span{plain, stackResults(run, s)})
		for _, name := range ownOutputs(s) {
			p.line(1, span{cyan, s.Stack + "." + name}, span{dim, "="}, span{plain, outputText(s.Outputs[name])})
		}
	}
	if left := Unsettled(run); len(left) > 0 {
		p.line(0)
		p.line(0, span{yellow, "Not settled:"})
		for _, op := range left {
			p.line(1, span{plain, p.accounts.operation(op)}, span{dim, parenthesised(op.ResourceType)}, span{plain, opAction(op)}, span{yellow, string(op.Outcome)})
		}
	}
	p.scrubbed(run)
	p.nightDrift(run.Drift)
	p.collected(run)
	p.notes(run)
	p.line(0)
	p.waves(Waves(run))
	p.line(0, span{statusStyle(run), Headline(run) + "."}, span{dim, parenthesised(Spaced(" ", "run", run.ID))})
}

func stackResults(run *events.Run, s events.StackResult) string {
	if run.Command == events.StateOrphan && run.Status == events.Succeeded && !run.DryRun {
		return "forgotten; its resources stay in AWS"
	}
	return Results(s)
}

func (p printer) notes(run *events.Run) {
	if len(run.Simulated) > 0 {
		p.line(0)
		p.line(0, span{yellow, "Only simulated:"})
		for _, what := range run.Simulated {
			p.line(1, span{plain, "- " + what})
		}
	}
	p.problems(warningLabel, run.Warnings)
	p.problems(errorLabel, Failures(run))
}

func statusStyle(run *events.Run) style {
	switch {
	case run.Status == events.Failed:
		return alarm
	case run.Status == events.Succeeded && run.ExitCode == 0:
		return green
	}
	return yellow
}

// Audit prints who started a run, who decided on which plan, and each operation. The
// plan may be nil.
func Audit(w io.Writer, run *events.Run, plan *events.Plan) {
	p := newPrinter(w, false).among(run.Accounts)
	defer p.flush()
	rows := [][]string{{"Status", Spaced(": ", string(run.Status), Headline(run))}}
	for _, f := range trail(run, plan) {
		rows = append(rows, []string{f.label, f.text})
	}
	for _, w := range Waves(run) {
		rows = append(rows, []string{fmt.Sprintf("Wave %d", w.Number), Spaced(": ", w.Wave.String()+" "+w.Standing, w.outcome(p.accounts))})
	}
	for _, s := range run.Stacks {
		rows = append(rows, []string{"Stack", Spaced(" ", s.Stack, p.accounts.where(s.Region, s.Account)) + ": " + stackResults(run, s)})
	}
	p.table(rows)
	if len(run.Operations) > 0 {
		rows = [][]string{{"START", "TOOK", "ACTION", "OUTCOME", "RESOURCE", "TYPE", "ROUTE", "ID"}}
		for _, op := range byStart(run.Operations) {
			rows = append(rows, []string{clock(op), opDuration(op), opAction(op), string(op.Outcome), p.accounts.operation(op), op.ResourceType, string(op.Route), op.PhysicalID})
		}
		p.line(0)
		p.table(rows)
	}
	p.scrubbed(run)
	p.nightDrift(run.Drift)
	p.collected(run)
	p.notes(run)
}

func byStart(ops []events.Operation) []events.Operation {
	return slices.SortedStableFunc(slices.Values(ops), func(a, b events.Operation) int { return a.Started.Compare(b.Started) })
}

func clock(op events.Operation) string {
	if op.Started.IsZero() {
		return "-"
	}
	return op.Started.UTC().Format("15:04:05.000")
}

// table aligns columns, but lets no single long cell widen every row.
func (p printer) table(rows [][]string) {
	const widest = 60
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			if n := utf8.RuneCountInString(Clean(cell)); n <= widest {
				widths[i] = max(widths[i], n)
			}
		}
	}
	for _, row := range rows {
		for row[len(row)-1] == "" && len(row) > 1 {
			row = row[:len(row)-1]
		}
		text := ""
		for i, cell := range row[:len(row)-1] {
			text += fmt.Sprintf("%-*s  ", widths[i], Clean(cell))
		}
		p.line(0, span{plain, text + row[len(row)-1]})
	}
}
