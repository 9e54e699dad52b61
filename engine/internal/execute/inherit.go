package execute

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// This file has a record take things that another record of the lane is about to give up. release.go is the other side.

func (t *turn) ownPlace() place { return place{t.Stack, state.Resources, t.LogicalID} }

// takeOver gives a renamed resource a copy of the record that it had under its old name.
func (t *turn) takeOver(want *state.Record) *state.Record {
	r := t.current(t.TakesOver.Stack, t.TakesOver.LogicalID).HiddenLike(want)
	if r != nil {
		t.write(t.Stack, Entry{Edits: []state.Edit{state.Put(t.Stack, state.Resources, t.LogicalID, r)}})
	}
	return r
}

// checkClaims refuses to give a resource a thing that another record keeps. The plan has done
// so already, unless that takes a value which it did not know. now is nil for a new resource.
func (t *turn) checkClaims(now, want *state.Record) error {
	if t.Plan.Request.AllowSharedResources || t.wentWithParent() {
		return nil
	}
	next, had := want.Copy(), among(nil)
	if now != nil {
		next.PhysicalID, next.Own.GeneratedName, had = now.PhysicalID, now.Own.GeneratedName, among(now.Things(t.Stack.Region))
	}
	for _, thing := range slices.DeleteFunc(next.Things(t.Stack.Region), had) {
		for _, held := range t.holders(thing, t.ownPlace()) {
			// Where each has its own id, AWS refuses a second one, and lets two change places.
			keepsIt := !held.Leftover && !thing.OwnID && !t.givesUp(held)
			if keepsIt && !plan.MayShare(thing, t.Stack, held.Stack) {
				return plan.ClaimedTwice(thing, held.Owner, t.Stack)
			}
		}
	}
	return nil
}

// giver finds the record that gives a thing up to this step's resource.
func (t *turn) giver(thing catalog.Thing) (plan.Holding, bool) {
	held := t.holders(thing, t.ownPlace())
	if i := slices.IndexFunc(held, t.givesUp); i >= 0 {
		return held[i], true
	}
	return plan.Holding{}, false
}

// unheld is a record less the things that other records of the lane give up or rightly share, or
// nil if that is all of them. Only the rest can be someone else's.
func (t *turn) unheld(r *state.Record) *state.Record {
	replaced := among(nil)
	if now := t.current(t.Stack, t.LogicalID); now != nil {
		replaced = among(now.Things(t.Stack.Region))
	}
	return r.Without(t.Stack.Region, func(thing catalog.Thing) bool {
		return thing.Overwritten && replaced(thing) || slices.ContainsFunc(t.holders(thing, t.ownPlace()), func(held plan.Holding) bool {
			isAllowed := t.Plan.Request.AllowSharedResources && !thing.OwnID
			return t.givesUp(held) || isAllowed || plan.MayShare(thing, t.Stack, held.Stack)
		})
	})
}

// inherit records a new resource as the thing that another record gives up, where a create would
// be a duplicate. It reports whether it did. The next turn updates the resource to its template.
func (t *turn) inherit(want *state.Record) (bool, error) {
	things := want.Things(t.Stack.Region)
	if len(things) == 0 || things[0].Form != catalog.Whole {
		return false, nil
	}
	thing := things[0]
	from, isGivenUp := t.giver(thing)
	_, traits := t.World.Provider(want)
	if !isGivenUp || thing.Overwritten && traits.Stepwise {
		return false, nil
	}
	if exists, err := t.World.Exists(from.Stack, from.LogicalID, from.Record); !exists {
		return false, err
	}
	switch obstacle := plan.CannotInherit(t.Stack, want, thing, from); {
	case obstacle != nil && !thing.Overwritten:
		return false, obstacle
	case obstacle != nil && from.Record.Type == want.Type, t.current(t.Stack, t.LogicalID) != nil:
		return false, nil
	}

	r := want.Copy()
	if from.Record.Type == want.Type {
		r.PhysicalID, r.Attributes = from.Record.PhysicalID, from.Record.Attributes
	} else if found, err := t.locate(r); !found {
		return false, err
	}
	r.Own.Incomplete = true
	if thing.Content != nil {
		r.Properties = thing.SetIn(r.Properties, from.Thing.Content)
	}
	t.write(t.Stack, Entry{Edits: []state.Edit{state.Put(t.Stack, state.Resources, t.LogicalID, r.HiddenLike(want))}})
	return true, nil
}

// locate fills in the id of a thing that a record of another type has made, if AWS has it.
func (t *turn) locate(r *state.Record) (bool, error) {
	p, _ := t.World.Provider(r)
	request := t.World.Request(t.Stack, t.LogicalID, r)
	request.Now = t.Clock.Now()
	found, err := t.World.Call(t.ctx, p.Probe, request, false)
	if cloud.Missing(lookup.Cause(err)) {
		return false, nil
	}
	r.PhysicalID, r.Attributes = found.ID, found.Attributes
	return err == nil && found.ID != "", lookup.Shown(err)
}

// inheritVersion is inherit for a version of something that has not changed, of which AWS makes no second one.
// AWS says which version a create would give, and the new resource takes that if its record leaves.
func (t *turn) inheritVersion(want *state.Record) (bool, error) {
	p, traits := t.World.Provider(want)
	isNew := t.current(t.Stack, t.LogicalID) == nil
	if !want.Facts().NeedsChangeToRenew() || !traits.Stepwise || !isNew {
		return false, nil
	}
	isWritten := func(logicalID string) bool { return t.wasWritten(plan.Owner{Stack: t.Stack, LogicalID: logicalID}) }
	twins := t.leavingTwins(want)
	if len(twins) == 0 || slices.ContainsFunc(t.Dependencies, isWritten) {
		return false, nil
	}
	found, err := t.World.Call(t.ctx, p.Find, t.World.Request(t.Stack, t.LogicalID, want), false)
	if cloud.Missing(lookup.Cause(err)) {
		return false, nil
	}
	if err != nil || !slices.Contains(twins, found.ID) {
		return false, lookup.Shown(err)
	}
	r := want.AsIncomplete()
	r.PhysicalID, r.Attributes = found.ID, found.Attributes
	t.write(t.Stack, Entry{Edits: []state.Edit{state.Put(t.Stack, state.Resources, t.LogicalID, r)}})
	return true, nil
}

// leavingTwins gives the ids of the resources that the lane removes, and that have the same type and properties.
func (t *turn) leavingTwins(want *state.Record) []string {
	var ids []string
	for i := range t.steps {
		step := &t.steps[i]
		if step.Action != plan.Delete || step.Part != state.Resources {
			continue
		}
		if r := t.current(step.Stack, step.LogicalID); r != nil && r.Type == want.Type && value.Equal(r.Properties, want.Properties) {
			ids = append(ids, r.PhysicalID)
		}
	}
	return ids
}
