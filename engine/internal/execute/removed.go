package execute

import (
	"github.com/stackrun/stackrun/engine/internal/execute/operation"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// endDelete records how a delete has ended.
func (c *call) endDelete(how operation.Ending, err error) {
	removal := []state.Edit{state.Put(c.op.Stack, c.op.Part, c.op.Slot, nil)}
	if hasNoRecord := c.op.Record != nil; hasNoRecord {
		removal = nil
	}
	if c.op.Recreating {
		removal = plan.Removal(c.snapshot(c.op.Stack), c.op.LogicalID)
	}
	switch {
	case how == operation.Succeeded:
		c.end(events.Done, nil, removal...)
	case c.op.Recreating:
		c.end(events.Errored, err, c.damage(removal, err)...)
	default:
		c.end(events.Unaddressed, err, c.damage(removal, err)...)
	}
}

// partsGone drops the records of the parts that a finished delete has taken along, and describes their deletes.
func (c *call) partsGone(end *End) (edits []state.Edit, deletes []events.Operation) {
	if end.Outcome != events.Done || end.Absent {
		return nil, nil
	}
	for _, logicalID := range c.op.Parts {
		r := c.get(c.op.Stack, state.Resources, logicalID)
		if r == nil {
			continue
		}
		deleted := end.Operation
		deleted.LogicalID, deleted.ResourceType, deleted.Route, deleted.PhysicalID = logicalID, r.Type, r.ProvisionedBy, r.PhysicalID
		edits, deletes = append(edits, state.Put(c.op.Stack, state.Resources, logicalID, nil)), append(deletes, deleted)
	}
	return edits, deletes
}

// damage marks as incomplete what a failed delete was to remove: it may have stripped a
// resource of its policies and links first.
func (c *call) damage(removal []state.Edit, err error) []state.Edit {
	refusedByUs := fault.Coded(lookup.Cause(err))
	if refusedByUs || !c.facts.Stepwise && !c.op.Recreating {
		return nil
	}
	var edits []state.Edit
	for _, e := range removal {
		if e.Part == state.Resources {
			edits = append(edits, state.Put(e.Stack, e.Part, e.Key, c.get(e.Stack, e.Part, e.Key).AsIncomplete()))
		}
	}
	return edits
}
