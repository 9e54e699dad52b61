package plan

import (
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// AcceptDrift plans to have the records of the stacks that were examined say what in.Drift found.
func AcceptDrift(in Input, stacks []state.ID) (*Plan, error) {
	m := newMender(in)
	m.each(stacks, m.accept)
	return m.conclude(stacks)
}

func (m *mender) accept(rows *events.StackPlan, at Owner, r *state.Record, d Drift) {
	row := events.Change{LogicalID: at.LogicalID, ResourceType: r.Type, ChangeType: events.Update, PhysicalID: r.PhysicalID}
	switch {
	case d.Remains != "": // deleting that later would delete a new resource of the same name
		m.giveUp(cannotRemake(d), at)
		return
	case d.Gone:
		row.ChangeType, row.Retained, row.Gone = events.Delete, true, true
		row.Note = "it no longer exists, so the next deploy creates it"
		rows.Changes = append(rows.Changes, row)
	case len(d.Places) > 0:
		row.Note, row.Properties = m.afterAccepting(at.Stack.Region, r, d), Differences(d.Expected, d.Actual, d.Keys(), nil)
		m.show(rows, row, d.Expected, d.Actual)
	case len(d.Members) == 0:
		return
	}
	mending := d.mending()
	for _, member := range d.Members {
		props := member.Record.Properties
		m.show(rows, events.Change{
			LogicalID: at.LogicalID, ResourceType: member.Record.Type, ChangeType: events.Update, PhysicalID: member.Record.PhysicalID,
			Note: "changes state only; it stays on this resource, and no deploy removes it", Properties: Differences(nil, props, value.Keys(props), nil),
		}, nil, props)
		mending.Members = append(mending.Members, member.Sum)
	}
	m.add(Step{Action: Accept, Mending: mending}, at)
}

// afterAccepting says what the next deploy does about properties that are accepted.
func (m *mender) afterAccepting(region string, r *state.Record, d Drift) string {
	switch {
	case r.Wrapped():
		return "changes state only; CloudFormation leaves it so until its template changes"
	case len(m.Facts.Type(region, r.Type).Replaces(d.Actual, d.Expected)) > 0:
		return "changes state only; the next deploy replaces it, unless the template then says the same"
	}
	return "changes state only; the next deploy sets it back, unless the template then says the same"
}
