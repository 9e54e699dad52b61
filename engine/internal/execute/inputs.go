package execute

import (
	"github.com/stackrun/stackrun/engine/internal/state"
)

// storedInputs are those of a top-level stack. Once its first step has run, they are this run's own.
func (l *lane) storedInputs(id state.ID) *state.Inputs {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.journalOf(id).tree[id].Inputs()
}

// withParameters completes the edit that records a deploy's inputs, since the plan holds no parameter.
func (t *turn) withParameters(edits []state.Edit) ([]state.Edit, error) {
	for i, e := range edits {
		if !t.RecordsInputs || e.Part != state.Given {
			continue
		}
		app, err := t.App()
		if err != nil {
			return nil, err
		}
		edits[i] = state.SetInputs(e.Stack, app.WithParameters(*e.Header.Inputs, app.Stack(e.Stack), t.storedInputs(e.Stack)))
	}
	return edits, nil
}
