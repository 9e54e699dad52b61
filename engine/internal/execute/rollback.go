package execute

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// run goes forward, and after a failure back.
func (l *lane) run(ctx context.Context, kind events.Next) (Outcome, error) {
	if undo := l.journals[l.stacks[0]].undo; undo != nil {
		l.setUndo(undo)
		return l.schedule(ctx, *undo, kind)
	}
	out, err := l.schedule(ctx, l.steps, kind)
	if err == nil && out.Next == events.NextFinish {
		// An early intent that a dead slice may have acted on is still open if its turn never came.
		out, err = l.settleOpen(ctx, kind)
	}
	switch {
	case err != nil || out.Next != events.NextFinish:
	case l.isHeld():
		l.park(nil)
		out.Next = events.NextHold
	case l.mustRollBack():
		return l.beginRollback()
	}
	return out, err
}

func (l *lane) mustRollBack() bool {
	stop := l.stopped()
	return stop != nil && stop.Rollback && !stop.Cancelled && !l.Plan.Request.NoRollback
}

func (l *lane) setUndo(steps *[]plan.Step) {
	for _, j := range l.journals {
		j.undo = steps
	}
}

// beginRollback journals the steps that undo the lane's unfinished stacks, for the next slice to run.
func (l *lane) beginRollback() (Outcome, error) {
	// The steps point to entries of each journal and vault, so those go first.
	if err := l.flushJournals(); err != nil {
		return Outcome{}, err
	}
	in := plan.Input{Run: l.Plan.Run, Request: l.Plan.Request, States: map[state.ID]state.Tree{}, Facts: l.World}
	histories := map[state.ID]plan.History{}
	for _, id := range l.stacks {
		j := l.journals[id]
		switch running := j.running(); {
		case !j.unfinished():
		case len(running) > 0:
			l.write(id, Entry{Warnings: []events.Problem{*Withheld(id.Name, running)}})
		default:
			in.Stacks, in.States[id], histories[id] = append(in.Stacks, id), j.tree, j.history
		}
	}
	if len(in.Stacks) == 0 {
		return Outcome{Next: events.NextFinish}, nil
	}
	steps := plan.Undo(in, histories, l.steps)
	l.setUndo(&steps)
	l.write(l.stacks[0], Entry{Undo: &steps})
	l.park(nil)
	return Outcome{Next: events.NextRollback}, nil
}
