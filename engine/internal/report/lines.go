package report

import (
	"fmt"
	"io"

	"github.com/stackrun/stackrun/events"
)

// Line prints one line of plain text.
func Line(w io.Writer, text string) {
	p := newPrinter(w, false)
	defer p.flush()
	p.line(0, span{plain, text})
}

// Heading prints one line that stands out.
func Heading(w io.Writer, text string, colour bool) {
	p := newPrinter(w, colour)
	defer p.flush()
	p.line(0, span{bold, text})
}

// Table prints rows in aligned columns. No row may be longer than the first.
func Table(w io.Writer, rows [][]string) {
	p := newPrinter(w, false)
	defer p.flush()
	if len(rows) > 0 {
		p.table(rows)
	}
}

// Errors prints problems as errors.
func Errors(w io.Writer, problems []events.Problem, colour bool) {
	p := newPrinter(w, colour)
	defer p.flush()
	for i, problem := range problems {
		if i > 0 {
			p.line(0)
		}
		p.problem(errorLabel, problem)
	}
}

var actionWords = map[string]struct {
	begun, done string
	style       style
}{
	"create":  {"creating", "created", green},
	"update":  {"updating", "updated", yellow},
	"delete":  {"deleting", "deleted", red},
	"retain":  {"retaining", "retained", cyan},
	"record":  {"recording", "recorded", cyan},
	"publish": {"publishing", "published", cyan},
	"import":  {"importing", "imported", cyan},
	"move":    {"moving", "moved", cyan},
	"forget":  {"forgetting", "forgotten", cyan},
	"export":  {"exporting", "exported", cyan},
}

// Operation prints one line of progress. The time taken shows if the operation has an Ended.
func Operation(w io.Writer, op events.Operation, colour bool, accounts ...events.Account) {
	p := newPrinter(w, colour).among(accounts)
	defer p.flush()
	words, known := actionWords[op.Action]
	if !known {
		words.begun, words.done = op.Action, op.Action
	}
	verb, note := span{words.style, words.done}, ""
	switch op.Outcome {
	case events.Done:
	case events.Begun:
		verb = span{dim, words.begun}
	default:
		verb, note = span{alarm, string(op.Outcome)}, op.Action
	}
	if op.Undo {
		note = Spaced(", ", note, "rollback")
	}
	if op.WaitingFor != "" {
		note = Spaced(", ", note, "waiting for "+op.WaitingFor)
	}
	var took, cause string
	if !op.Ended.IsZero() {
		took = opDuration(op)
	}
	if op.Error != nil {
		cause = op.Error.Code
	}
	verb.text = fmt.Sprintf("%-10s", verb.text)
	p.line(1, verb, span{plain, p.accounts.operation(op)}, span{dim, parenthesised(op.ResourceType)}, span{dim, took}, span{purple, parenthesised(note)}, span{red, cause})
}
