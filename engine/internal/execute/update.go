package execute

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/execute/operation"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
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
	if c.op.HandOver.Back {
		c.end(events.Done, nil)
		return
	}
	r := c.op.Record.Copy()
	r.PhysicalID, r.Attributes = cmp.Or(result.ID, c.request.ID), c.attributesAfter(result)
	r.Own.SecretVersions = c.sentVersions()
	put := state.Put(c.op.Stack, state.Resources, c.op.LogicalID, r)
	if handlerReplacedIt := c.facts.RunsUserCode && r.PhysicalID != c.was.PhysicalID; handlerReplacedIt {
		c.end(events.Done, nil, put, c.retired(r))
		return
	}
	// It started from a failed update's side, so what only the recorded side had may still be there.
	startedElsewhere := !value.Equal(c.previous(), c.was.Properties)
	if startedElsewhere && !value.Equal(c.was.Properties, r.Properties) {
		r.Own.Incomplete, r.Own.Attempted = true, c.was.Properties
	}
	c.end(events.Done, nil, put)
}

// attributesAfter gives the attributes that an update leaves. A user's handler gives all of them anew.
func (c *call) attributesAfter(result resource.Result) value.Object {
	if c.facts.RunsUserCode {
		return result.Attributes
	}
	// An attribute that repeats a changed property is stale, and the property answers in its place.
	stale := append(c.unread(), value.ChangedKeys(c.was.Properties, c.op.Record.Properties)...)
	return merged(value.Without(c.was.Attributes, stale...), result.Attributes)
}

// unread names the attributes that an import masked on Cloud Control. That lasts until an update.
func (c *call) unread() []string {
	return slices.DeleteFunc(value.Keys(c.was.Attributes), func(name string) bool {
		return c.facts.Stepwise || c.was.Attributes[name] != value.Mask || c.was.Own.Vault["/attributes/"+name] != ""
	})
}

// failUpdate records that AWS may hold part of the update, unless it certainly holds none.
func (c *call) failUpdate(err error) {
	switch cause := lookup.Cause(err); {
	case c.refusedBeforeAnyChange(cause), c.op.HandOver.Back, c.onlyMends():
		c.end(events.Errored, err)
	case c.movesToCloudControl() && refusedByCloudControl(cause): // it stays on its route, where it can still be deleted
		c.end(events.Errored, err)
	case c.needsNewImport(cause):
		next := "Record it under its right id with `stackrun import " + c.op.Stack.Name + " --force --resource " +
			c.op.LogicalID + "=<id>`, using the template that was last deployed."
		c.end(events.Errored, fault.New(fault.IdentifierRejected, next, "%s", fault.List(lookup.Shown(err), "")[0].Message))
	case c.movesToCloudControl() && unknownToCloudControl(cause):
		next := "Deploy with --recreate-via-cc-api " + c.op.LogicalID + ", which deletes it and creates it again."
		c.end(events.Errored, fault.New(fault.RouteMoveFailed, next, "Cloud Control does not know it by the id %q: %v", c.was.PhysicalID, err))
	default:
		c.end(events.Errored, c.withWayBack(err), state.Put(c.op.Stack, state.Resources, c.op.LogicalID, c.partlyUpdated()))
	}
}

// withWayBack adds to an update's "not found" what to do if someone has deleted the resource.
func (c *call) withWayBack(err error) error {
	if err == nil || !cloud.Missing(lookup.Cause(err)) {
		return err
	}
	p := c.problem(err)
	p.Next = "If it was deleted outside stackrun, deploy with --revert-drift to make it again, or forget it with `stackrun drift " +
		c.op.Stack.Name + " --accept`. Otherwise correct what it refers to."
	return p
}

func (c *call) refusedBeforeAnyChange(cause error) bool {
	firstCall := c.progress.Tries == 0 && c.progress.Handle == ""
	return fault.Is(cause, fault.ResourceUpdateNotSupported) || firstCall && fault.Is(cause, fault.InvalidProperty)
}

func (c *call) usesCloudControl() bool { return !c.facts.Stepwise && !c.facts.RunsUserCode }

func (c *call) movesToCloudControl() bool {
	return c.was.ProvisionedBy == events.SDK && c.usesCloudControl()
}

// needsNewImport reports whether Cloud Control rejects the id of a record of its own, which a recreate could not delete either.
func (c *call) needsNewImport(cause error) bool {
	return c.was.ProvisionedBy == events.CloudControl && c.op.Stack == c.op.Stack.Root() && fault.Is(cause, fault.IdentifierRejected)
}

// refusedByCloudControl reports whether Cloud Control turned down the id or the type, and so never reached the resource.
func refusedByCloudControl(cause error) bool {
	return fault.Is(cause, fault.IdentifierRejected) || fault.Is(cause, fault.UnsupportedType)
}

// unknownToCloudControl reports whether it is the resource itself that was not found, and not one that it refers to.
func unknownToCloudControl(cause error) bool {
	return cloud.Missing(cause) && cloud.Code(cause) != "ReferenceNotFound" || fault.Is(cause, fault.ResourceUnaddressable)
}

// partlyUpdated is the record of a resource that may hold any mix of the update's two sides.
func (c *call) partlyUpdated() *state.Record {
	r := c.was.HiddenLike(c.op.Record).AsIncomplete()
	r.Own.Displaced = c.op.Record.Own.Displaced
	if !maps.Equal(r.Own.StackTags, c.op.Record.Own.StackTags) { // the next update removes those that it does not want
		r.Own.StackTags = map[string]string{}
		maps.Copy(r.Own.StackTags, c.op.Record.Own.StackTags)
		maps.Copy(r.Own.StackTags, c.was.Own.StackTags)
	}
	if r.Own.Attempted == nil || !value.Equal(c.op.Record.Properties, r.Properties) {
		r.Own.Attempted = merged(r.Own.Attempted, c.op.Record.Properties)
	}
	if c.usesCloudControl() && c.op.Record.ProvisionedBy == events.CloudControl {
		r.ProvisionedBy = events.CloudControl // only that route can take back what it may have sent
	}
	return r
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
