package execute

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/state"
)

// storedInputs are those of a top-level stack. Once its first step has run, they are this run's own.
func (l *lane) storedInputs(id state.ID) *state.Inputs {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.journalOf(id).tree[id].Inputs()
}

// withInputs adds the stack's inputs to the edits that begin its deploy. They are not in the plan, which holds no parameter.
func (t *turn) withInputs(edits []state.Edit) ([]state.Edit, error) {
	beginsDeploy := slices.ContainsFunc(edits, func(e state.Edit) bool { return e.Part == state.Unfinished && e.Key != "" })
	if !beginsDeploy {
		return edits, nil
	}
	app, err := t.App()
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	stored := t.journalOf(t.Stack).tree[t.Stack]
	if next := app.Inputs(app.Stack(t.Stack), stored); !next.Equal(stored.Inputs()) {
		edits = append(edits, state.SetInputs(t.Stack, next))
	}
	return edits, nil
}
