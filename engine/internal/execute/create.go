package execute

import (
	"cmp"
	"errors"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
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

// errAbsent ends a create or a delete that was only asked about, and has not happened.
var errAbsent = errors.New("the operation did not happen")

// endCreate records how a create has ended.
func (c *call) endCreate(how operation.Ending, result resource.Result, err error) {
	switch how {
	case operation.Succeeded:
		c.made(false)
	case operation.FoundIncomplete:
		c.made(true)
	case operation.FoundDamaged:
		c.failCreate(fault.New(fault.ResourceFailed, "", "%s", result.Warnings[0]))
	case operation.NameTaken:
		c.failCreate(plan.NameTaken(c.op.Record))
	case operation.NeverMade:
		c.end(events.Done, errAbsent, c.droppingPending()...)
	case operation.NotFound:
		c.notFound()
	case operation.TimedOut, operation.StillRunning, operation.Unknown:
		c.abandon(err)
	case operation.Unconfirmed:
		c.unconfirmed(err)
	default:
		if c.collidedWithPredecessor(err) {
			err = plan.Collision(false)
		}
		c.failCreate(err)
	}
}

// collidedWithPredecessor reports whether a replacement failed on the name of the resource that it replaces.
func (c *call) collidedWithPredecessor(err error) bool {
	return cloud.Classify(lookup.Cause(err)) == cloud.Exists && c.progress.Made == nil && c.was != nil &&
		c.op.Record.Facts().Collides(c.was.Named(c.was.Properties), c.op.Record.Properties)
}

// learn keeps the id and attributes that AWS has named.
func (c *call) learn(result resource.Result) {
	made := &state.Record{PhysicalID: result.ID, Attributes: result.Attributes}
	if c.facts.Stepwise && c.progress.Phase == operation.Finding {
		made.Attributes = value.Without(made.Attributes, c.echoes(made.Attributes)...)
	}
	if old := c.progress.Made; old != nil && old.PhysicalID == result.ID {
		made.Attributes = merged(old.Attributes, result.Attributes)
		if value.Equal(made.Attributes, old.Attributes) {
			return
		}
	} else {
		c.progress.Born = c.facts.Now
	}
	c.progress.Made = made
}

// echoes names the attributes of a resource that was found which may repeat a secret property.
// Nothing would conceal that if the secret has rotated since, or an early intent left it out.
// The update that finishes the resource gives them again.
func (c *call) echoes(attributes value.Object) []string {
	r := c.op.Record
	return slices.DeleteFunc(value.Keys(catalog.Omit(attributes, r.Facts().ReadOnly)), func(name string) bool {
		property := r.Named(r.Properties)[name]
		return !value.HasSecret(property) && (property != nil || !r.Own.Incomplete)
	})
}

func (c *call) record() *state.Record {
	r := c.op.Record.Copy()
	if made := c.progress.Made; made != nil {
		r.PhysicalID, r.Attributes = made.PhysicalID, made.Attributes
	}
	return r
}

// droppingPending adds the edit that drops the pending create which this one answers, if there is one.
func (c *call) droppingPending(edits ...state.Edit) []state.Edit {
	pending := c.get(c.op.Stack, state.Pending, c.op.LogicalID)
	if pending != nil && pending.Own.Token == c.op.Token {
		edits = append(edits, state.Put(c.op.Stack, state.Pending, c.op.LogicalID, nil))
	}
	return edits
}

// made records the new resource, and retires the one that it replaces.
func (c *call) made(incomplete bool) {
	r := c.record()
	r.Own.Incomplete = incomplete || c.op.Early
	put := state.Put(c.op.Stack, state.Resources, c.op.LogicalID, r)
	switch {
	case r.PhysicalID == "":
		c.abandon(fault.New(fault.ResourceFailed, "", "AWS accepted the create and named no resource"))
	case c.op.Ask && c.op.Slot != "":
		policy := r.DeletionPolicy
		if policy != state.Retain {
			policy = ""
		}
		leftover := state.Put(c.op.Stack, state.Leftovers, c.op.Slot, r.AsLeftover(c.op.LogicalID, policy))
		c.end(events.Done, nil, c.droppingPending(leftover)...)
	case c.was == nil:
		c.end(events.Done, nil, c.droppingPending(put)...)
	case !c.was.Same(r):
		c.end(events.Done, nil, c.droppingPending(put, c.retired(r))...)
	case r.Facts().UniqueName():
		c.end(events.Errored, fault.New(fault.NamedReplacementIdempotentCreate, "Give it a new name, or pass --replace to delete the old one first.",
			"creating its replacement only returned the old resource"), c.droppingPending()...)
	default:
		c.end(events.Done, nil, c.droppingPending(put)...)
	}
}

// failCreate ends a create that will not succeed. What it made is due for deletion.
func (c *call) failCreate(err error) {
	r := c.record()
	madeNothing := r.PhysicalID == "" || r.Same(c.was)
	slot := halfMade(c.op.LogicalID, c.op.Token)
	leftover := r.AsLeftover(c.op.LogicalID, "").AsIncomplete()
	switch {
	case madeNothing && c.facts.Inquiry:
		c.end(events.Done, errAbsent, c.droppingPending()...)
	case madeNothing:
		c.end(events.Errored, err, c.droppingPending()...)
	case c.op.Ask: // the step goes on, and the next deploy deletes this
		c.end(events.Done, nil, c.droppingPending(state.Put(c.op.Stack, state.Leftovers, cmp.Or(c.op.Slot, slot), leftover))...)
	default:
		c.end(events.Errored, err, c.droppingPending(state.Put(c.op.Stack, state.Leftovers, slot, leftover))...)
	}
}

func (c *call) pending() state.Edit {
	r := c.op.Record.Copy()
	r.Own.Token, r.Own.Attempt, r.Own.Started = c.op.Token, c.progress.Attempt, c.op.Started
	return state.Put(c.op.Stack, state.Pending, c.op.LogicalID, r)
}

// notFound ends a create that was looked for in vain. One more deploy asks again, as a request
// that was in flight may yet arrive.
func (c *call) notFound() {
	if c.op.Ask {
		c.end(events.Done, errAbsent)
	} else {
		c.end(events.Done, errAbsent, c.pending())
	}
}

// abandon ends a create whose outcome is not known yet. The next deploy asks about it.
func (c *call) abandon(err error) { c.end(events.Errored, err, c.pending()) }

// unconfirmed ends a create whose outcome AWS will never tell.
func (c *call) unconfirmed(err error) {
	e := c.pending()
	e.Record.Own.Unconfirmed = c.Plan.Run
	c.warn(plan.Unconfirmed(e.Record))
	if c.facts.Inquiry {
		err = nil
	}
	c.end(events.Unconfirmed, err, e)
}
