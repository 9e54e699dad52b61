package engine

import (
	"context"
	"fmt"
	"io"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/report"
	"github.com/stackrun/stackrun/events"
)

// Printer shows plans and runs. Names and values come out as text, whatever they hold.
// Only JSON and HTML are a promise; the wording of the rest may change.
//
// Deprecated: It is exported only for stackrun's own CLI.
type Printer struct {
	Out    io.Writer
	Colour bool
	// Full has Diff leave nothing out.
	Full bool
}

// Linef prints one line.
func (p Printer) Linef(format string, args ...any) { report.Line(p.Out, fmt.Sprintf(format, args...)) }

// Headingf prints one line that stands out.
func (p Printer) Headingf(format string, args ...any) {
	report.Heading(p.Out, fmt.Sprintf(format, args...), p.Colour)
}

// Table prints rows in aligned columns. No row may be longer than the first.
func (p Printer) Table(rows [][]string) { report.Table(p.Out, rows) }

// JSON prints a value for scripts. Of a plan, it prints the array of stacks.
func (p Printer) JSON(v any) error {
	if plan, ok := v.(*events.Plan); ok {
		return report.JSON(p.Out, plan)
	}
	return report.Encode(p.Out, v)
}

// Error prints each of the problems that err joins. One without a code is shown as AWS_ERROR.
func (p Printer) Error(err error) { report.Errors(p.Out, fault.List(err, fault.AWSError), p.Colour) }

// Diff prints a plan with every property that changes. Of many new resources it prints only the names, unless Full is set.
func (p Printer) Diff(plan *events.Plan) {
	if p.Full {
		report.FullText(p.Out, plan, p.Colour)
	} else {
		report.Text(p.Out, plan, p.Colour)
	}
}

// Markdown prints a plan as a pull request comment.
func (p Printer) Markdown(plan *events.Plan) { report.Markdown(p.Out, plan) }

// Review prints what a person must know before agreeing to a plan.
func (p Printer) Review(plan *events.Plan) { report.Prompt(p.Out, plan, p.Colour) }

// Drift prints how stacks differ from their state.
func (p Printer) Drift(stacks []events.StackDrift) { report.Drift(p.Out, stacks, p.Colour) }

// DriftAmong is Drift with the aliases of these accounts.
func (p Printer) DriftAmong(stacks []events.StackDrift, accounts []events.Account) {
	report.Drift(p.Out, stacks, p.Colour, accounts...)
}

// OperationAmong is Operation with the aliases of these accounts.
func (p Printer) OperationAmong(op events.Operation, accounts []events.Account) {
	report.Operation(p.Out, op, p.Colour, accounts...)
}

// Question prints where a run's waves stand, and why it needs approval.
func (p Printer) Question(run *events.Run) { report.Question(p.Out, run, p.Colour) }

// Subject says in one line, for a table, what a run waits for or which stacks it worked on.
func (Printer) Subject(run *events.Run) string { return report.Subject(run) }

// Operation prints one line of progress.
func (p Printer) Operation(op events.Operation) { report.Operation(p.Out, op, p.Colour) }

// Summary prints how a run ended.
func (p Printer) Summary(run *events.Run) { report.Summary(p.Out, run, p.Colour) }

// Audit prints who started a run, who decided on it, and each operation. The plan may be nil.
func (p Printer) Audit(run *events.Run, plan *events.Plan) { report.Audit(p.Out, run, plan) }

// HTML prints a run as one self-contained page. The plan may be nil.
func (p Printer) HTML(run *events.Run, plan *events.Plan) error { return report.HTML(p.Out, run, plan) }

// Page prints a run's report page. Unlike Printer's HTML, it reads the plans of an ended run's earlier waves.
func (e *Engine) Page(ctx context.Context, w io.Writer, run *events.Run, plan *events.Plan) error {
	return e.notifier.Page(ctx, w, run, plan)
}
