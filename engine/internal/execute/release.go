package execute

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// This file keeps a delete or an update from removing what another record of the lane stands for.
// Such a thing is released: it leaves the record, and stays in AWS. Of several records that
// leave, the last therefore removes it.

// HandOver is how an update differs while things pass between records. Things are given by
// their index, as their keys may hold secrets.
type HandOver struct {
	// Untouched are things of the record before the update, which the provider is not told of.
	Untouched []int `json:"untouched,omitempty"`
	// Inherited are things of the record after it, which the provider is told that it had.
	Inherited []int `json:"inherited,omitempty"`
	// Back marks an update that only gives a thing its survivor's content, ahead of a release.
	// It is of the record at the intent's Part and Slot, which stays as it is.
	Back bool `json:"back,omitempty"`
}

// sharedThing is a thing of a record that leaves, with a survivor: another record that stands for it.
type sharedThing struct {
	catalog.Thing
	survivor plan.Holding
}

// shared lists those of a record's things that it is to lose, and that have a survivor.
func (t *turn) shared(at place, r *state.Record, loses func(catalog.Thing) bool) []sharedThing {
	var all []sharedThing
	for _, thing := range r.Things(at.stack.Region) {
		if !loses(thing) {
			continue
		}
		held := slices.DeleteFunc(t.holders(thing, at), func(held plan.Holding) bool {
			return held.Leftover || thing.OwnID && !held.Record.Same(r)
		})
		if len(held) > 0 {
			stays := slices.IndexFunc(held, func(held plan.Holding) bool { return !t.givesUp(held) })
			all = append(all, sharedThing{thing, held[max(stays, 0)]})
		}
	}
	return all
}

func thingsOf(shared []sharedThing) []catalog.Thing {
	things := make([]catalog.Thing, len(shared))
	for i, s := range shared {
		things[i] = s.Thing
	}
	return things
}

// lostByDelete matches what a delete could spare. What is inline goes with its parent, whoever stands for it.
func lostByDelete(thing catalog.Thing) bool { return thing.Form != catalog.Inline }

// lostByUpdate matches what an update of a record to other properties removes.
func lostByUpdate(region string, now *state.Record, props value.Object) func(catalog.Thing) bool {
	next := now.Copy()
	next.Properties, next.Own.Attempted = props, nil
	keeps := among(next.Things(region))
	return func(thing catalog.Thing) bool { return thing.Form != catalog.Whole && !keeps(thing) }
}

// released is what became of a record that was to let go of its shared things.
type released struct {
	busy bool          // an operation must come first
	rest *state.Record // what state has now; nil if the record stood for nothing else
}

// release takes the things that have a survivor out of a record.
func (t *turn) release(part state.Part, slot string, loses func(catalog.Thing) bool) released {
	t.releasing.Lock()
	defer t.releasing.Unlock()
	r := t.get(t.Stack, part, slot)
	if r == nil {
		return released{}
	}
	at := place{t.Stack, part, slot}
	shared := t.shared(at, r, loses)
	if len(shared) == 0 {
		return released{rest: r}
	}
	owed := slices.DeleteFunc(slices.Clone(shared), func(s sharedThing) bool { return !t.owesContent(r, s) })
	if done := t.handedBack(); done < len(owed) {
		t.handBack(at, r, owed[done])
		return released{busy: true}
	}
	t.warnOfFixedContent(r, shared[0])
	rest := r.Without(t.Stack.Region, among(thingsOf(shared)))
	if staysInItsStack := t.Action != plan.Delete; rest == nil && staysInItsStack {
		rest = r.Copy()
		rest.Properties, rest.Own.Attempted = r.Strip(t.Stack.Region, r.Properties, among(thingsOf(shared))), nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	j := t.journalOf(t.Stack) // the survivor's delete must not overtake this entry
	j.lastDurableResult = j.write(t.background, Entry{Edits: []state.Edit{state.Put(t.Stack, part, slot, rest)}})
	return released{rest: rest}
}

// owesContent reports whether a thing may hold what a record wrote, and not what its survivor says.
func (t *turn) owesContent(r *state.Record, s sharedThing) bool {
	partlyUpdated := r.Own.Attempted != nil && s.Content != nil
	isMasked := value.Any(s.survivor.Thing.Content, func(leaf any) bool { return leaf == value.Mask })
	isItsOwnPast := s.survivor.Owner == plan.Owner{Stack: t.Stack, LogicalID: t.LogicalID} && !s.Overwritten
	switch {
	case !s.Differs(s.survivor.Thing) && !partlyUpdated, isMasked, isItsOwnPast:
		return false
	case t.Undo:
		return true
	}
	// A survivor that the run has written is right already, but for what only the other could set.
	survivorIsRight := s.survivor.Thing.Content != nil && t.wasWritten(s.survivor.Owner)
	survivorGoesToo := s.survivor.Owner != plan.Owner{Stack: t.Stack, LogicalID: t.LogicalID} && t.givesUp(s.survivor)
	// The delete of an account's setting spares a content that is not its own, so the last to go must find its own.
	isSetting := s.Overwritten && s.Sharing == catalog.Anywhere
	return !survivorIsRight && (!survivorGoesToo || isSetting)
}

// warnOfFixedContent names what a rollback cannot give back, as only a create sets it.
func (t *turn) warnOfFixedContent(r *state.Record, s sharedThing) {
	if !t.Undo || !s.Overwritten || s.Form != catalog.Whole || r.Type != s.survivor.Record.Type {
		return
	}
	if fixed := slices.DeleteFunc(r.Facts().Replaces(r.Properties, s.survivor.Record.Properties), s.IsIdentifiedBy); len(fixed) > 0 {
		t.caution(fault.New(fault.NotRestored, "Set it back in AWS, or deploy the version that failed once it is corrected.",
			"it overwrote the %s of %s, whose %s cannot be changed back in place", s.Kind, s.survivor.LogicalID, fixed[0]))
	}
}

func (t *turn) handedBack() (count int) {
	for _, end := range t.history {
		if end.HandedBack {
			count++
		}
	}
	return count
}

// handBack begins the update that gives one thing of a record its survivor's content.
func (t *turn) handBack(at place, r *state.Record, s sharedThing) {
	next := r.Copy()
	next.Properties, next.Own.Attempted = s.SetIn(s.AddedTo(r.Properties), s.survivor.Thing.Content), nil
	handOver := HandOver{Back: true}
	othersHave := among(thingsOf(t.shared(at, r, lostByUpdate(t.Stack.Region, r, next.Properties))))
	for i, thing := range r.Things(t.Stack.Region) {
		isAnotherOfTheList := thing.Form == catalog.Listed && thing.Key != s.Key
		if isAnotherOfTheList || othersHave(thing) {
			handOver.Untouched = append(handOver.Untouched, i)
		}
	}
	t.begin(Intent{Action: update, Record: next, Part: at.part, Slot: at.key, HandOver: handOver}, nil)
}

// planHandOver says how an update treats the things that change hands. Those that it leaves to
// another resource stay in the record until a later step releases them: that one may not exist yet.
func (t *turn) planHandOver(next *state.Record) HandOver {
	var handOver HandOver
	now, region := t.current(t.Stack, t.LogicalID), t.Stack.Region
	before, loses := now.Things(region), lostByUpdate(region, now, next.Properties)
	for i, thing := range next.Things(region) {
		if thing.Form == catalog.Listed && indexOf(before, thing) < 0 && len(t.holders(thing, t.ownPlace())) > 0 {
			handOver.Inherited = append(handOver.Inherited, i)
		}
	}
	for i, thing := range before {
		if !slices.Contains(t.Leaves, i) || !loses(thing) {
			continue
		}
		handOver.Untouched = append(handOver.Untouched, i)
		// If the rest of its key changes too, the item would stand for another thing.
		if kept := thing.AddedTo(next.Properties); !lostByUpdate(region, now, kept)(thing) {
			next.Properties = kept
		}
	}
	return handOver
}

// adjustForHandOver applies an update's HandOver to its request. Cloud Control takes whole lists,
// so there it is the record's keeping of an item that spares it.
func (c *call) adjustForHandOver(request *resource.Request) {
	handOver, region := c.op.HandOver, c.op.Stack.Region
	if !c.facts.Stepwise || len(handOver.Untouched)+len(handOver.Inherited) == 0 {
		return
	}
	untouched := among(pick(c.was.Things(region), handOver.Untouched))
	request.Previous = c.was.Strip(region, request.Previous, untouched)
	request.Properties = c.was.Strip(region, request.Properties, untouched)
	for _, thing := range pick(c.op.Record.Things(region), handOver.Inherited) {
		request.Previous, request.Resend = thing.AddedTo(request.Previous), true
	}
}

func pick(things []catalog.Thing, indices []int) []catalog.Thing {
	var picked []catalog.Thing
	for i, thing := range things {
		if slices.Contains(indices, i) {
			picked = append(picked, thing)
		}
	}
	return picked
}
