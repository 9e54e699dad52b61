package execute

import (
	"path"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// This file keeps a create or an update from taking what is someone else's. Many calls succeed on
// what exists, so AWS is asked first, ahead of the intent. What is overwritten goes into the intent's
// record, and so it is durable before the call.

// vetCreate refuses a new resource whose name or place is someone else's, unless it may overwrite
// that. It gives the record to create. justDeleted says that the run has deleted its forerunner.
func (t *turn) vetCreate(want *state.Record, justDeleted bool) (*state.Record, error) {
	facts := want.Facts()
	if facts.NamedApartOnOthers() && !t.parentsAre(want, t.isRecorded) {
		want.Own.GeneratedName = t.Token
	}
	nobodyCanHaveIt := want.Own.GeneratedName != "" || facts.NamedWithinParent(want.Properties) && t.parentsAre(want, t.isNew)
	if nobodyCanHaveIt {
		return want, nil
	}
	hasGivenName := facts.Collides(want.Properties, want.Properties) && !justDeleted && !t.World.Upserts(want.Type)
	probe := func() error { return nil }
	if unheld := t.unheld(want); hasGivenName && unheld != nil {
		probe = func() error { return t.probe(unheld) }
	}
	others := t.notOurs(want)
	switch {
	case others == nil || t.parentsAre(want, t.isNew):
		return want, probe()
	case t.World.Upserts(want.Type):
		return t.displace(want, others)
	case !hasGivenName:
		probe = func() error { return t.probe(others) }
	}
	return want, t.reserve(others, probe)
}

// vetUpdate is vetCreate for an update that attaches a resource to more parents.
func (t *turn) vetUpdate(next *state.Record) (*state.Record, error) {
	claims := plan.Claims(next, t.Stack.Region)
	if len(claims) == 0 || claims[0].Form != catalog.Listed {
		return next, nil
	}
	switch others := t.notOurs(next); {
	case others == nil || t.parentsAre(others, t.isNew):
		return next, nil
	case t.World.Upserts(next.Type):
		return t.displace(next, others)
	default:
		return next, t.reserve(others, func() error { return t.probe(others) })
	}
}

// notOurs is a record less the things that a record of the lane holds, or that this resource held
// before the run. It is nil if no thing is left, and in a rollback, which only returns to what we had.
func (t *turn) notOurs(r *state.Record) *state.Record {
	if t.Undo || len(plan.Claims(r, t.Stack.Region)) == 0 {
		return nil
	}
	wasOurs := among(t.thingsDeletedFirst())
	return r.Without(t.Stack.Region, func(thing catalog.Thing) bool { return wasOurs(thing) || len(t.holders(thing, place{})) > 0 })
}

// thingsDeletedFirst lists what the resource stood for, if the run has deleted it to make it again. AWS may still show that.
func (t *turn) thingsDeletedFirst() []catalog.Thing {
	t.mu.Lock()
	defer t.mu.Unlock()
	history := t.journalOf(t.Stack).history
	if !history.Recreated[t.Stack][t.LogicalID] {
		return nil
	}
	for _, e := range history.Before {
		if e.Record != nil && (place{e.Stack, e.Part, e.Key}) == t.ownPlace() {
			return e.Record.Things(t.Stack.Region)
		}
	}
	return nil
}

func (t *turn) probe(r *state.Record) error {
	if taken, err := t.World.Taken(t.Stack, t.LogicalID, r); !taken {
		return err
	}
	return plan.NameTaken(r)
}

// displace gives an upsert's record with what it will overwrite. others is the part of it that may do so.
func (t *turn) displace(r, others *state.Record) (*state.Record, error) {
	var found plan.Trespass
	isShown := func() bool {
		return !slices.ContainsFunc(found.Places(), func(place string) bool { return !slices.Contains(t.Overwrites, place) })
	}
	err := t.reserve(others, func() error {
		found = plan.Inspect(t.World, t.Stack, t.LogicalID, others)
		refusal := found.Refusal(t.World, t.Plan.Request)
		if refusal == nil && !isShown() && !t.Plan.Request.TakeOver && !found.IsAccountWide() {
			return found.Unplanned()
		}
		return refusal
	})
	if err != nil {
		return nil, err
	}
	if warning := found.Warning(); warning != nil && (!isShown() || found.Unread != nil) {
		t.caution(warning)
	}
	return r.Displacing(found.Occupants), nil
}

// forgetDisplaced gives the edits that drop what a stack's records overwrote, now that its deploy is
// complete. A record that the deploy is about to delete was never part of a complete one, and keeps it.
func (t *turn) forgetDisplaced() []state.Edit {
	t.mu.Lock()
	defer t.mu.Unlock()
	var edits []state.Edit
	tree := t.journalOf(t.Stack).tree
	for _, id := range tree.IDs() {
		for _, logicalID := range value.Keys(tree[id].Resources) {
			if r := tree[id].Resources[logicalID]; r.Own.Displaced != nil && !t.willDelete(id, logicalID) {
				r = r.Copy()
				r.Own.Displaced = nil
				edits = append(edits, state.Put(id, state.Resources, logicalID, r))
			}
		}
	}
	return edits
}

func (l *lane) willDelete(id state.ID, logicalID string) bool {
	return slices.ContainsFunc(l.steps, func(step plan.Step) bool {
		return step.Action == plan.Delete && step.Stack == id && step.Part == state.Resources && step.Slot == logicalID
	})
}

// parentsAre reports whether a resource has parents, and all of them pass a test.
func (t *turn) parentsAre(r *state.Record, test func(name string, mayBe func(*catalog.Type) bool) bool) bool {
	parents := r.Facts().Parents(r.Properties)
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(parents) > 0 && !slices.ContainsFunc(parents, func(parent catalog.Parent) bool {
		name, _ := parent.Name.(string)
		return !test(name, func(typ *catalog.Type) bool { return typ.MayBe(parent, r.Type) })
	})
}

// isNew reports whether this run has made a parent, so that nobody has attached anything to it. The caller holds the lane's lock.
func (l *lane) isNew(name string, mayBe func(*catalog.Type) bool) bool {
	return slices.ContainsFunc(l.stacks, func(root state.ID) bool { return slices.ContainsFunc(l.journals[root].made[name], mayBe) })
}

// isRecorded reports whether a parent is one of the stack's own. The caller holds the lane's lock.
func (t *turn) isRecorded(name string, _ func(*catalog.Type) bool) bool {
	_, found := t.journalOf(t.Stack).byAlias()[name]
	return found
}

// madeIndex has the types of the resources that a run has made, by the texts that may name them as a parent.
type madeIndex map[string][]*catalog.Type

// note takes in the entry that ends an operation. What it found of an earlier run's is not new.
func (x madeIndex) note(op *openOperation, e Entry) {
	if op.Action != create || op.Ask || e.End.Outcome != events.Done {
		return
	}
	for _, edit := range e.Edits {
		if r := edit.Record; r != nil && edit.Part == state.Resources {
			for _, name := range append(aliases(r), path.Base(r.PhysicalID)) { // a GraphQL API goes by the end of its ARN
				x[name] = append(x[name], r.Facts())
			}
		}
	}
}

// withAttempted adds to a delete's properties the parents that only a failed update had. That may have reached them.
func (c *call) withAttempted(props value.Object) value.Object {
	if c.subject.Own.Attempted == nil || !c.facts.Stepwise {
		return props
	}
	region := c.op.Stack.Region
	for _, thing := range c.subject.Things(region) {
		wider := c.subject.Copy()
		wider.Properties, wider.Own.Attempted = thing.AddedTo(props), nil
		// If the update changed its name too, the item would stand for another thing.
		if thing.Form == catalog.Listed && among(wider.Things(region))(thing) {
			props = wider.Properties
		}
	}
	return props
}
