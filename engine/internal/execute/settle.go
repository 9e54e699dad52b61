package execute

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Settle seals the journals that dead runs left open, asks AWS what became of each intent
// without a result, and folds the answers into state. It answers NextFinish once all are closed.
func Settle(ctx context.Context, env Env, journals map[state.ID]JournalRef) (Outcome, error) {
	var stacks []state.ID
	for id := range journals {
		stacks = append(stacks, id)
	}
	l, calls, done := newLane(ctx, env, stacks)
	defer done()
	if err := l.openJournals(ctx, journals); err != nil {
		return Outcome{}, err
	}
	for _, j := range l.journals {
		j.warnings = nil // those are the dead run's
	}
	if err := store.Each(stacks, func(_ int, id state.ID) error { return l.settleMove(ctx, l.journals[id]) }); err != nil {
		return Outcome{}, err
	}
	out, err := l.settleOpen(calls, events.NextApply)
	if err == nil {
		err = store.Each(stacks, func(_ int, id state.ID) error { return l.fold(ctx, l.journals[id]) })
	}
	for _, j := range l.journals {
		out.Report.Warnings = append(out.Report.Warnings, j.warnings...)
	}
	return out, err
}

// settling is the action of a step that only closes an open operation.
const settling plan.Action = "settle"

func (l *lane) settleOpen(ctx context.Context, kind events.Next) (Outcome, error) {
	var steps []plan.Step
	for _, id := range l.stacks {
		j := l.journals[id]
		for _, key := range value.Keys(j.open) {
			if op := j.open[key]; op.awaitsItsTurn() {
				l.write(id, Entry{Step: key, End: &End{Absent: true}}) // it never had its turn
			} else {
				steps = append(steps, plan.Step{Key: key, Action: settling, Stack: op.Stack})
			}
		}
	}
	l.settling = true
	defer func() { l.settling = false }()
	return l.schedule(ctx, steps, kind)
}
