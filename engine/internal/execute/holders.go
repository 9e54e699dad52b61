package execute

import (
	"cmp"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// thingIndex has the places whose records have stood for each thing, by its key. It only grows,
// so a place must be checked against its present record.
type thingIndex map[string][]place

func (x thingIndex) add(at place, r *state.Record) {
	if x == nil || r == nil || at.part != state.Resources && at.part != state.Leftovers {
		return
	}
	for _, thing := range r.Things(at.stack.Region) {
		if !slices.Contains(x[thing.Key], at) {
			x[thing.Key] = append(x[thing.Key], at)
		}
	}
}

// thingIndex is built when it is first needed. Edits keep it up to date from then on.
func (j *journalState) thingIndex() thingIndex {
	if j.things == nil {
		j.things = thingIndex{}
		for _, id := range j.tree.IDs() {
			s := j.tree[id]
			for _, logicalID := range value.Keys(s.Resources) {
				j.things.add(place{id, state.Resources, logicalID}, s.Resources[logicalID])
			}
			for _, slot := range value.Keys(s.Own.Leftovers) {
				j.things.add(place{id, state.Leftovers, slot}, s.Own.Leftovers[slot])
			}
		}
	}
	return j.things
}

// holders lists the records of the lane that stand for a thing now, other than the one at a place.
func (l *lane) holders(thing catalog.Thing, except place) []plan.Holding {
	l.mu.Lock()
	defer l.mu.Unlock()
	var all []plan.Holding
	for _, root := range l.stacks {
		j := l.journals[root]
		for _, at := range j.thingIndex()[thing.Key] {
			r := j.tree[at.stack].Get(at.part, at.key)
			if r == nil || at == except {
				continue
			}
			things := r.Things(at.stack.Region)
			if i := indexOf(things, thing); i >= 0 {
				owner := plan.Owner{Stack: at.stack, LogicalID: cmp.Or(r.Own.LogicalID, at.key)}
				all = append(all, plan.Holding{Owner: owner, Leftover: at.part == state.Leftovers, Record: r, Thing: things[i]})
			}
		}
	}
	return all
}

func indexOf(things []catalog.Thing, thing catalog.Thing) int {
	return slices.IndexFunc(things, func(other catalog.Thing) bool { return other.Key == thing.Key })
}

// among matches the things of a list.
func among(things []catalog.Thing) func(catalog.Thing) bool {
	return func(thing catalog.Thing) bool { return indexOf(things, thing) >= 0 }
}

// givesUp reports whether the plan has a holder let go of its thing, in time for another record to take it.
func (l *lane) givesUp(held plan.Holding) bool {
	if held.Leftover {
		return held.Thing.Overwritten
	}
	for i := range l.steps {
		step := &l.steps[i]
		if step.Stack != held.Stack || step.LogicalID != held.LogicalID {
			continue
		}
		isRemoved := step.Action == plan.Delete && step.Part == state.Resources
		mayBeReplaced := step.Replacement != ""
		if isRemoved || mayBeReplaced && held.Thing.Overwritten || step.Releases && held.Thing.Form != catalog.Whole {
			return true
		}
	}
	return false
}

// wasWritten reports whether the run has created or updated a resource.
func (l *lane) wasWritten(owner plan.Owner) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.journalOf(owner.Stack).all, func(op events.Operation) bool {
		isIt := op.Stack == owner.Stack.Name && op.LogicalID == owner.LogicalID
		return isIt && op.Outcome == events.Done && (op.Action == create || op.Action == update)
	})
}
