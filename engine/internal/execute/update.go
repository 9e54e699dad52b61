package execute

import (
	"cmp"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/execute/operation"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// previous is the side that an update starts from. After one that stopped halfway, AWS may
// hold either side of that: what only its new side had is undone first.
func (c *call) previous() value.Object {
	if attempted := c.was.Own.Attempted; attempted != nil && !value.Equal(attempted, c.op.Record.Properties) {
		return attempted
	}
	return c.was.Properties
}

// endUpdate records how an update has ended.
func (c *call) endUpdate(how operation.Ending, result resource.Result, err error) {
	if how != operation.Succeeded {
		c.failUpdate(err)
		return
	}
	r := c.op.Record.Copy()
	r.PhysicalID = cmp.Or(result.ID, c.request.ID)
	edits := []state.Edit{state.Put(c.op.Stack, state.Resources, c.op.LogicalID, r)}
	if !r.Facts().Custom {
		// An attribute that repeats a changed property is stale, and the property answers in its place.
		stale := append(c.unread(), value.ChangedKeys(c.was.Properties, r.Properties)...)
		r.Attributes = merged(value.Without(c.was.Attributes, stale...), result.Attributes)
	} else if r.Attributes = result.Attributes; r.PhysicalID != c.was.PhysicalID {
		edits = append(edits, c.retired(r))
		c.end(events.Done, nil, edits...)
		return
	}
	if !value.Equal(c.previous(), c.was.Properties) && !value.Equal(c.was.Properties, r.Properties) {
		r.Own.Incomplete, r.Own.Attempted = true, c.was.Properties
	}
	c.end(events.Done, nil, edits...)
}

// unread names the attributes that an import masked on Cloud Control. That lasts until an update.
func (c *call) unread() []string {
	return slices.DeleteFunc(value.Keys(c.was.Attributes), func(name string) bool {
		return c.facts.Stepwise || c.was.Attributes[name] != value.Mask || c.was.Own.Vault["/attributes/"+name] != ""
	})
}

// failUpdate records that AWS may hold part of the update, unless it certainly holds none.
func (c *call) failUpdate(err error) {
	cause := lookup.Cause(err)
	if fault.Is(cause, resource.CodeUpdateNotSupported) || fault.Is(cause, resource.CodeInvalid) && c.progress.Tries == 0 && c.progress.Handle == "" {
		c.end(events.Errored, err)
		return
	}
	if c.was.ProvisionedBy == events.SDK && !c.facts.Stepwise && !c.was.Facts().Custom && (cloud.Missing(cause) && cloud.Code(cause) != "ReferenceNotFound" || fault.Is(cause, resource.CodeUnaddressable)) {
		c.end(events.Errored, fault.New("ROUTE_MOVE_FAILED", "Deploy with --recreate-via-cc-api "+c.op.LogicalID+", which deletes it and creates it again.",
			"Cloud Control does not know it by the id %q: %v", c.was.PhysicalID, err))
		return
	}
	r := c.was.HiddenLike(c.op.Record).AsIncomplete()
	if r.Own.Attempted == nil || !value.Equal(c.op.Record.Properties, r.Properties) {
		r.Own.Attempted = merged(r.Own.Attempted, c.op.Record.Properties)
	}
	if !c.facts.Stepwise && !r.Facts().Custom && c.op.Record.ProvisionedBy == events.CloudControl {
		r.ProvisionedBy = events.CloudControl // only that route can take back what it may have sent
	}
	c.end(events.Errored, err, state.Put(c.op.Stack, state.Resources, c.op.LogicalID, r))
}

// retired moves the resource that a new one replaces among the leftovers.
func (c *call) retired(by *state.Record) state.Edit {
	slot := cmp.Or(c.op.Slot, c.op.LogicalID+"-"+c.op.Token[:10])
	return state.Put(c.op.Stack, state.Leftovers, slot, c.was.HiddenLike(by).AsLeftover(c.op.LogicalID, by.UpdateReplacePolicy))
}

func merged(old, fresh value.Object) value.Object {
	out := value.Without(old)
	if out == nil {
		return fresh
	}
	for key, v := range fresh {
		out[key] = v
	}
	return out
}

// endDelete records how a delete has ended.
func (c *call) endDelete(how operation.Ending, err error) {
	edits := []state.Edit{state.Put(c.op.Stack, c.op.Part, c.op.Slot, nil)}
	if c.op.Recreating {
		edits = plan.Removal(c.snapshot(c.op.Stack), c.op.LogicalID)
	}
	if how == operation.Succeeded {
		c.end(events.Done, nil, edits...)
		return
	}
	// A delete may strip a resource of its policies and links before it fails.
	var damaged []state.Edit
	for _, e := range edits {
		if (c.facts.Stepwise || c.op.Recreating) && e.Part == state.Resources && !fault.Coded(lookup.Cause(err)) {
			damaged = append(damaged, state.Put(e.Stack, e.Part, e.Key, c.get(e.Stack, e.Part, e.Key).AsIncomplete()))
		}
	}
	if c.op.Recreating {
		c.end(events.Errored, err, damaged...)
		return
	}
	c.end(events.Unaddressed, err, damaged...)
}
