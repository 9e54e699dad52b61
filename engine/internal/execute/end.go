package execute

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/stackrun/stackrun/engine/internal/execute/operation"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// stillRunning is the error of an operation that AWS may yet complete.
type stillRunning struct{ error }

func (s stillRunning) Unwrap() error { return s.error }

// waitedOut is an error that lasted for as long as its cause was waited for.
type waitedOut struct {
	error
	note string
}

func (w waitedOut) Unwrap() error { return w.error }

// explain gives the error with which an operation ends, if it does not succeed.
func (c *call) explain(move operation.Move, err error) error {
	switch {
	case move.Ending == operation.Succeeded:
		return nil
	case move.Ending == operation.TimedOut:
		return stillRunning{fault.New(fault.ResourceTimeout, "Run again to pick it up, or allow more with --resource-timeout.",
			"its %s did not finish within %s", c.op.Action, c.facts.Limit)}
	case move.Ending == operation.StillRunning:
		return stillRunning{fault.New(fault.ResourceFailed, "Correct the cause, then run again to pick it up.", "%v", err)}
	case err != nil && move.Cause != operation.NoCause:
		waited := c.facts.Now.Sub(move.Progress.Streak.Since).Round(time.Second)
		return waitedOut{err, fmt.Sprintf(" (after waiting %s for %s)", waited, move.Cause.Waiting(c.facts.Recent))}
	}
	return err
}

// end journals the operation's outcome together with what it means for state.
func (c *call) end(outcome events.Outcome, err error, edits ...state.Edit) {
	end := &End{Operation: c.describe(c.op, outcome), Asked: c.facts.Inquiry, HandedBack: c.op.HandOver.Back}
	end.Ended = c.Clock.Now()
	for _, e := range edits {
		switch {
		case e.Record == nil || c.op.Action == remove:
		case e.Part == state.Resources && outcome == events.Done:
			end.PhysicalID = e.Record.PhysicalID
		case e.Part == state.Leftovers && outcome == events.Errored:
			end.PhysicalID, end.HalfMade = e.Record.PhysicalID, e.Key
		}
	}
	if errors.Is(err, errAbsent) {
		end.Absent = true
	} else if err != nil {
		end.Error = c.problem(err)
		_, end.Running = errors.AsType[stillRunning](err)
	}
	partEdits, partDeletes := c.partsGone(end)

	c.mu.Lock()
	j := c.journalOf(c.op.Stack)
	sequence := j.write(c.background, Entry{
		Step: c.op.step, End: end, Edits: append(edits, partEdits...), Operations: partDeletes, Warnings: c.warnings,
	})
	// A handler's delete, unlike one of our own, may fail when it is repeated after what it relied on has gone.
	canBeRepeated := c.destroys() && c.op.Action == remove && c.facts.Stepwise
	if !c.op.hadEarlyIntent && !canBeRepeated {
		j.lastDurableResult = sequence
	}
	c.mu.Unlock()
	c.writers.leaveAll(c.op.step)
	for _, deleted := range partDeletes {
		c.observe(deleted)
	}
	if !end.Absent {
		c.observe(end.Operation)
	}
	c.tidy(sequence)
}

func (c *call) problem(err error) *events.Problem {
	p := &fault.At(lookup.Shown(err), fault.ResourceFailed, c.op.Stack.Name, c.op.LogicalID)[0]
	p.Next = cmp.Or(p.Next, "Correct the cause, then run again.")
	if waited, ok := errors.AsType[waitedOut](err); ok {
		p.Message += waited.note
	}
	return p
}

// tidy lets the provider drop what it kept, once the entry with the sequence is durable.
func (c *call) tidy(sequence int) {
	tidier, keeps := c.provider.(resource.Tidier)
	if !keeps || c.journalOf(c.op.Stack).journal.Sync(sequence) != nil {
		return
	}
	if err := tidier.Tidy(c.background, c.newRequest()); err != nil {
		c.warnings = nil
		c.warn(scratchLeft(err))
		c.write(c.op.Stack, Entry{Warnings: c.warnings})
	}
}

func (l *lane) describe(op *openOperation, outcome events.Outcome) events.Operation {
	out := events.Operation{
		Stack: op.Stack.Name, Region: op.Stack.Region, LogicalID: op.LogicalID, Action: op.Action, Undo: op.Undo,
		Outcome: outcome, Started: op.Started,
	}
	r := op.Record
	if op.Action == remove && r == nil {
		r = l.get(op.Stack, op.Part, op.Slot)
	}
	if r != nil {
		out.ResourceType, out.Route, out.PhysicalID = r.Type, r.ProvisionedBy, r.PhysicalID
	}
	return out
}

func (l *lane) observe(op events.Operation) {
	if l.Observe != nil {
		l.Observe(op)
	}
}

// showWait tells what an operation waits for, whenever that changes. Empty is AWS's own work.
func (l *lane) showWait(op *openOperation, what string) {
	if what == op.shownWait {
		return
	}
	op.shownWait = what
	waiting := l.describe(op, events.Begun)
	waiting.WaitingFor = what
	if l.Delayed != nil {
		l.Delayed(waiting)
	} else if what != "" {
		slog.InfoContext(l.background, "waiting", "stack", waiting.Stack, "resource", waiting.LogicalID, "for", what)
	}
}
