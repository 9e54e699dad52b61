package execute

import (
	"context"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// turn is one look at a step that has no operation under way. From state and the step's
// earlier operations it either begins another operation or finishes the step, so a step
// can be taken up again from any point.
type turn struct {
	*lane
	*plan.Step
	ctx     context.Context
	history []End
	pause   time.Duration
}

// perform takes a step as far as it goes without waiting. An error is the slice's, not the
// step's: a step that fails has a Result that says so.
func (l *lane) perform(ctx context.Context, step *plan.Step) (done bool, wait delay, err error) {
	j, onlySettles := l.journalOf(step.Stack), step.Action == settling
	for called := false; ; {
		l.mu.Lock()
		op, history := j.open[step.Key], j.ended[step.Key]
		_, done = j.results[step.Key]
		l.mu.Unlock()
		switch {
		case onlySettles && op == nil, !onlySettles && done:
			return true, delay{}, nil
		case step.Action == plan.Barrier:
			return true, delay{}, l.flushJournals()
		case step.Action == plan.Relocate:
			return true, delay{}, l.move(step)
		case op == nil, op.Early && !onlySettles:
			wait.pause, err = l.takeTurn(ctx, step, history)
		case called && l.late():
			return false, delay{}, nil
		case op.Early && op.Action == remove:
			wait, err = l.askAboutDelete(ctx, op)
		default:
			wait, err = l.advance(ctx, op)
			called = true
		}
		if wait != (delay{}) || err != nil {
			return false, wait, err
		}
	}
}

// flushJournals waits until all that the lane has written is durable.
func (l *lane) flushJournals() error {
	return store.Each(l.stacks, func(_ int, id state.ID) error {
		_, err := l.journals[id].journal.Flush()
		return err
	})
}

// readPause is the wait before a value is read again that a new resource may not show yet.
const readPause = time.Second

func (l *lane) takeTurn(ctx context.Context, step *plan.Step, history []End) (pause time.Duration, err error) {
	t := &turn{lane: l, Step: step, ctx: ctx, history: history}
	began := l.Clock.Now()
	err = t.take()
	if err == nil {
		return t.pause, nil
	}
	if interrupted := l.interrupted(ctx); interrupted != nil {
		return 0, interrupted
	}
	if isFailedRead(err) && t.failure() == nil && began.Before(l.newestResource().Until) {
		return readPause, nil
	}
	t.fail(err)
	return 0, nil
}

// interrupted says why an error may be no fault of the step that met it.
func (l *lane) interrupted(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return l.Leases.Check(l.background)
}

func (t *turn) take() error {
	switch t.Action {
	case plan.Edit:
		edits, err := t.withInputs(t.edits())
		if err != nil {
			return err
		}
		t.enter(edits...)
		if clearsAStack := slices.ContainsFunc(edits, func(e state.Edit) bool { return e.Part == state.Outputs }); clearsAStack {
			t.announceDeletes()
		}
		return nil
	case plan.Forget:
		t.forget()
		return nil
	case plan.Enter:
		row, err := t.row(false)
		if err == nil {
			t.enter(append(t.edits(), row)...)
		}
		return err
	case plan.Baked:
		t.enter(append(t.forgetDisplaced(), t.edits()...)...)
		return nil
	case plan.Outputs:
		return t.outputs()
	case plan.Publish:
		if t.Image != nil {
			return t.push()
		}
		return t.publish()
	case plan.Ensure:
		return t.ensure()
	case plan.Restore:
		return t.restore()
	case plan.Delete:
		return t.delete()
	case plan.Mend:
		return t.mend()
	case plan.Remake:
		return t.remakeGone()
	case plan.Remove:
		return t.removeMember()
	case plan.Accept:
		return t.accept()
	case plan.Verify:
		return t.verify()
	case plan.Drop:
		t.drop()
		return nil
	default:
		return t.extra()
	}
}

func (t *turn) extra() (err error) {
	var edits []state.Edit
	switch {
	case t.Amend != nil:
		edits, t.pause, err = t.Amend(t.ctx, t.Step, t.snapshot(t.Stack))
	case t.Extra != nil:
		t.pause, err = t.Extra(t.ctx, t.Env, t.Step)
	default:
		return fault.New(fault.PlanInvalid, "Upgrade stackrun.", "the plan has a step of the unknown action %q", t.Action)
	}
	if err == nil && t.pause == 0 {
		t.finish("", edits...)
	}
	return err
}

// edits are the step's own, with their masks opened.
func (t *turn) edits() []state.Edit {
	j := t.journalOf(t.Stack)
	var all []state.Edit
	for _, e := range t.Edits {
		// A rollback that failed can be repeated, and what it left may still hold what the stack read.
		needsSuccess := t.Undo && (e.Part == state.Unfinished || e.Part == state.Reads)
		if !needsSuccess || !t.undoFailed(j) {
			all = append(all, j.vault.OpenEdit(e))
		}
	}
	return all
}

func (t *turn) undoFailed(j *journalState) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, r := range j.results {
		if len(r.Errors) > 0 && plan.IsUndo(key) {
			return true
		}
	}
	return false
}

// enter finishes the step. If it opens a stack's deploy, it also announces the creates
// that can be found by their generated names, so that none of them waits for the journal.
func (t *turn) enter(edits ...state.Edit) {
	t.mu.Lock()
	defer t.mu.Unlock()
	j := t.journalOf(t.Stack)
	j.lastDurableResult = j.write(t.background, Entry{Step: t.Key, Edits: edits, Result: &Result{Stack: t.Stack}})
	opensAStack := slices.ContainsFunc(edits, func(e state.Edit) bool { return e.Part == state.Reads })
	goingForward := !t.Undo && j.stop == nil && j.unfinished()
	if !opensAStack || !goingForward {
		return
	}
	for _, step := range t.steps {
		if step.Early != nil && step.Stack == t.Stack {
			j.lastDurableResult = j.write(t.background, Entry{Step: step.Key, Intent: &Intent{
				Action: create, Stack: step.Stack, LogicalID: step.LogicalID, Token: step.Token,
				Started: t.Clock.Now(), Record: step.Early, Early: true,
			}})
		}
	}
}

// finish closes the step with some last edits.
func (t *turn) finish(count string, edits ...state.Edit) {
	if t.Undo && count != "" {
		count = rolledBack
	}
	t.write(t.Stack, Entry{Step: t.Key, Edits: edits, Result: &Result{Stack: t.Stack, Count: count}})
}

// note closes the step with an operation that made no call to a provider.
func (t *turn) note(action, count string, r *state.Record, edits ...state.Edit) {
	if t.Undo && count != "" {
		count = rolledBack
	}
	now := t.Clock.Now()
	end := &End{Operation: events.Operation{
		Stack: t.Stack.Name, Region: t.Stack.Region, LogicalID: t.LogicalID, ResourceType: r.Type, Action: action,
		Undo: t.Undo, PhysicalID: r.PhysicalID, Outcome: events.Done, Started: now, Ended: now,
	}}
	t.write(t.Stack, Entry{Step: t.Key, End: end, Edits: edits, Result: &Result{Stack: t.Stack, Count: count}})
	t.observe(end.Operation)
}

// fail closes the step with an error. Unless it only leaves something for later, the lane stops.
func (t *turn) fail(err error) {
	result := &Result{Stack: t.Stack, Errors: fault.At(err, fault.ResourceFailed, t.Stack.Name, t.LogicalID)}
	comesLast := t.Action == plan.Delete || t.Action == plan.Remove || t.Action == plan.Verify
	result.Unaddressed = comesLast || t.Undo || t.Plan.Request.Command != events.Deploy
	if !result.Unaddressed {
		onlyOutputsFailed := t.Action == plan.Outputs && t.Stack == t.Stack.Root()
		// The stop is written first, so that no journal holds the failure without it.
		t.halt(Stop{Rollback: !onlyOutputsFailed || t.awaitsBake(), Cause: &result.Errors[0]})
	}
	t.write(t.Stack, Entry{Step: t.Key, Result: result})
}

// failure is the error of the step's first operation that failed, or nil.
func (t *turn) failure() *events.Problem {
	for _, end := range t.history {
		if end.Error != nil {
			return end.Error
		}
	}
	return nil
}

// did reports whether one of the step's operations was of this action, however it ended.
func (t *turn) did(action string) bool {
	return slices.ContainsFunc(t.history, func(end End) bool { return end.Action == action && !end.Asked && !end.HandedBack })
}

// drop removes the state of a stack that holds nothing, and its row in its parent.
func (t *turn) drop() {
	s := t.snapshot(t.Stack)
	if !t.Undo {
		s.Orphans = nil
	}
	if !s.Empty() {
		t.finish("")
		return
	}
	edits := []state.Edit{{Stack: t.Stack, Part: state.File}}
	if parent, row, nested := t.Stack.Parent(); nested {
		edits = append(edits, state.Put(parent, state.Resources, row, nil))
	}
	t.finish("", edits...)
}
