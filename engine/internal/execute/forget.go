package execute

import (
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

const forget = "forget"

// forget drops the step's records in one entry, so that a kill leaves all of them or none.
func (t *turn) forget() {
	var ops []events.Operation
	now := t.Clock.Now()
	for _, e := range t.Edits {
		if r := t.get(e.Stack, e.Part, e.Key); r != nil {
			ops = append(ops, events.Operation{
				Stack: e.Stack.Name, Region: e.Stack.Region, LogicalID: e.Key, ResourceType: r.Type, Action: forget,
				PhysicalID: r.PhysicalID, Outcome: events.Done, Started: now, Ended: now,
			})
		}
	}
	t.write(t.Stack, Entry{Step: t.Key, Edits: t.Edits, Operations: ops, Result: &Result{Stack: t.Stack}})
	for _, op := range ops {
		t.observe(op)
	}
}

func countForgotten(j *journalState, sum func(state.ID) *events.StackResult) {
	for _, op := range j.all {
		if op.Action == forget {
			sum(state.ID{Name: op.Stack, Region: op.Region}).Forgotten++
		}
	}
}
