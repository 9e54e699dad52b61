package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// reversal is one stack's part of a rollback.
type reversal struct {
	*undo
	id    state.ID
	now   *state.Stack
	fresh bool // the run made its state file
	// was has the earlier record of each resource that the run touched: nil if it is new.
	was     map[string]*state.Record
	headers []state.Edit
	// leftovers has the slots that the run filled, by logical id, and pending its unsettled creates.
	leftovers map[string][]string
	pending   map[string]bool

	kept      map[string]bool // left as the run made them
	stayed    map[string]bool // replaced, and not returned to
	redone    map[string]bool // replaced by deleting first, and returned to in the same way
	rows      events.StackPlan
	deletions []deletion
}

func (u *undo) newReversal(id state.ID) *reversal {
	r := &reversal{
		undo: u, id: id, now: cmp.Or(u.tree[id], state.New(id)), rows: NewStackPlan(id), was: map[string]*state.Record{},
		leftovers: map[string][]string{}, pending: map[string]bool{}, kept: map[string]bool{}, stayed: map[string]bool{},
		redone: map[string]bool{},
	}
	for _, e := range u.before[id] {
		switch current := r.now.Get(e.Part, e.Key); {
		case e.Part == state.File:
			r.fresh = true
		case e.Header != nil:
			r.headers = append(r.headers, e)
		case e.Part == state.Resources:
			r.was[e.Key] = e.Record
		case e.Record != nil || current == nil:
			continue
		case e.Part == state.Leftovers:
			r.leftovers[current.Own.LogicalID] = append(r.leftovers[current.Own.LogicalID], e.Key)
		case e.Part == state.Pending && current.Own.Unconfirmed == "":
			r.pending[e.Key] = true
		}
	}
	for _, logicalID := range u.Request.Orphan {
		r.kept[logicalID] = true
	}
	for logicalID := range u.Recreated[id] {
		if old, current := r.was[logicalID], r.now.Resources[logicalID]; old != nil && current != nil {
			r.redone[logicalID] = r.replacesBack(old, current)
			if !r.redone[logicalID] {
				r.keepNeededBy(old, current)
			}
		}
	}
	return r
}

// keepNeededBy spares what a recreated resource names in the properties that cannot go back.
func (r *reversal) keepNeededBy(old, current *state.Record) {
	_, fixed := Revertible(r.Facts, r.id.Region, current, old.Properties)
	for _, dependency := range current.Dependencies {
		other := r.now.Resources[dependency]
		if other != nil && slices.ContainsFunc(fixed, func(key string) bool { return mentions(current.Properties[key], other) }) {
			r.keep(dependency)
		}
	}
}

// replacesBack reports whether a resource that was deleted first, as its type requires, goes
// back by a second replacement. One that holds data or must be retained stays as it is.
func (r *reversal) replacesBack(old, current *state.Record) bool {
	if old.Type != current.Type || dataLoss(current) != "" || current.DeletionPolicy == state.Retain {
		return false
	}
	registry := func() *catalog.Type { return r.Facts.Type(r.id.Region, current.Type) }
	return len(Compare(current, old.Properties, registry).Replacing) > 0 && registry().DeleteThenCreate
}

// keep spares a new resource that something which stays cannot do without, and what that needs in turn.
func (r *reversal) keep(logicalID string) {
	old, touched := r.was[logicalID]
	current := r.now.Resources[logicalID]
	isNew := touched && current != nil && !current.Same(old)
	if isNew && !r.kept[logicalID] && !r.Recreated[r.id][logicalID] {
		r.kept[logicalID] = true
		for _, dependency := range current.Dependencies {
			r.keep(dependency)
		}
	}
}

// Needed says why a rollback leaves a resource as the run made it.
func Needed() *events.Problem {
	return fault.New(fault.NotRestored, "Deploy the version that you want.",
		"it stays, as a resource that was recreated cannot do without it")
}

// earlier has the record that each resource had before the run.
func (r *reversal) earlier() map[string]*state.Record {
	records := map[string]*state.Record{}
	maps.Copy(records, r.now.Resources)
	maps.Copy(records, r.was)
	maps.DeleteFunc(records, func(_ string, record *state.Record) bool { return record == nil })
	return records
}

// order lists the resources, each after those that it used to depend on.
func (r *reversal) order() []string {
	order, _ := sorted(value.Keys(r.was, r.now.Resources), func(logicalID string) []string {
		return cmp.Or(r.was[logicalID], r.now.Resources[logicalID], &state.Record{}).Dependencies
	})
	return order
}

// resource plans one resource's way back. It gives the step that restores it, if there is one.
func (r *reversal) resource(logicalID string) *Node {
	old, touched := r.was[logicalID]
	switch current := r.now.Resources[logicalID]; {
	case r.kept[logicalID]:
		r.stayed[logicalID] = old != nil && !old.Same(current)
		if !slices.Contains(r.Request.Orphan, logicalID) {
			r.warn(Needed(), r.id, logicalID)
			return r.add(Step{Action: Restore, Stack: r.id, LogicalID: logicalID}, logicalID) // it only reports
		}
	case current != nil && current.Facts().Nested:
		last, deletes := r.gate(r.id, "undone "+logicalID), r.gate(r.id, "undo deletes "+logicalID)
		child, gone := r.stack(r.id.Child(logicalID), last, deletes)
		if old != nil {
			putBack := []state.Edit{state.Put(r.id, state.Resources, logicalID, old)}
			last = r.add(Step{Action: Edit, Stack: r.id, Edits: putBack}, logicalID).Follows(last)
		}
		r.rows.Children = append(r.rows.Children, child)
		r.deletions = append(r.deletions, deletion{logicalID, current, deletes, gone})
		return last
	case old != nil && (current != nil || r.Recreated[r.id][logicalID]): // other deletions are not undone
		return r.restore(logicalID, old, current)
	case current != nil && !touched:
		return r.restore(logicalID, current, current)
	case current != nil:
		r.deletions = append(r.deletions, r.discard(state.Resources, logicalID, current))
	}
	return nil
}

// follows gives the earlier records of the resources that props reads and that may have a new id.
func (r *reversal) follows(logicalID string, props value.Object, dependencies []string) map[string]*state.Record {
	follow := map[string]*state.Record{}
	for _, other := range dependencies {
		if r.was[other] != nil && (r.stayed[other] || r.Recreated[r.id][other]) {
			follow[followKey(r.id, other)] = r.was[other]
		}
	}
	for key, old := range r.remade {
		if key != followKey(r.id, logicalID) && mentions(props, old) {
			follow[key] = old
		}
	}
	return follow
}

func (r *reversal) current(id state.ID, logicalID string) *state.Record {
	return r.tree[id].Get(state.Resources, logicalID)
}

// restore plans the return of a resource to its earlier record, if it may differ from that.
func (r *reversal) restore(logicalID string, old, current *state.Record) *Node {
	step := Step{
		Action: Restore, Stack: r.id, LogicalID: logicalID, Target: old, Dependencies: old.Dependencies,
		Follow: r.follows(logicalID, old.Properties, old.Dependencies),
	}
	if old == current && len(step.Follow) == 0 {
		return nil
	}
	row := events.Change{LogicalID: logicalID, ResourceType: old.Type, ChangeType: events.Update, PhysicalID: old.PhysicalID}
	unknown := false // it reads a resource that is yet to be restored
	if r.Recreated[r.id][logicalID] {
		step.Replacement = events.Recreated
	}
	step.Followed(func(id state.ID, other string, was *state.Record) {
		unknown = unknown || r.current(id, other) == nil || id == r.id && r.redone[other]
		if step.Replacement != "" && id == r.id && was.Facts().IsParentOf(old.Type) {
			step.Replacement = events.Restored
		}
	})
	props := step.Refresh(old.Properties, r.current)
	if current == nil {
		row.ChangeType, row.Route, row.Note = events.Create, old.ProvisionedBy, "made again, without what it held"
		r.show(&r.rows, row, nil, props)
		return r.add(step, logicalID).Follows(r.clear(logicalID)...)
	}
	updateFailed := old != current && current.Own.Attempted != nil
	if updateFailed && !r.automatic && !r.Request.RevertFailed {
		r.keepFailed(logicalID, "the update that failed may be partly applied")
		return nil
	}

	if r.redone[logicalID] {
		step.DeleteFirst = true
		row.Replacement, row.Route, row.Note = events.Replaced, old.ProvisionedBy, deletedFirst
		row.Properties = Differences(current.Properties, props, value.ChangedKeys(current.Properties, props), nil)
		r.show(&r.rows, row, current.Properties, props)
		return r.add(step, logicalID)
	}

	props, fixed := r.destination(&step, current, props)
	diff := Comparison{Before: current.Properties, After: props, Changed: value.ChangedKeys(current.Properties, props)}
	if current.Same(old) {
		diff.Retag = Retagging(r.Facts, current, props, old.Own.StackTags)
	}
	diff = diff.shown()
	before, after := current.Properties, props
	if mended := r.Mended[Owner{r.id, logicalID}]; mended != nil && current.Same(old) && len(fixed) == 0 {
		step.Sides, before, after = &Sides{From: mended.To, To: mended.From}, mended.To.Properties, mended.From.Properties
		diff, row.Note = Comparison{Before: before, After: after, Changed: value.ChangedKeys(before, after)}, "returns to what AWS held, drift included"
	}
	row.Properties = append(Differences(diff.Before, diff.After, diff.Changed, nil), policyChanges(current, old)...)
	switch {
	case step.Slot != "":
		row.Note = "returns to the resource that was replaced"
	case len(fixed) > 0:
		row.Note = "keeps its present " + strings.Join(fixed, ", ")
	case len(row.Properties) > 0: // they speak for themselves
	case old != current && current.Own.Incomplete:
		row.Note = "undoes an operation that did not complete"
	case unknown:
		row.Conditional = true
	case old == current:
		return nil
	default: // at most its record changes
		return r.add(step, logicalID)
	}
	r.show(&r.rows, row, before, after)
	return r.add(step, logicalID)
}

// destination gives the properties that a resource goes back to. If it was replaced, the
// step returns to the old one, unless that is tied to an id which no longer exists.
func (r *reversal) destination(step *Step, current *state.Record, props value.Object) (out value.Object, fixed []string) {
	logicalID, old := step.LogicalID, step.Target
	for _, slot := range r.leftovers[logicalID] {
		if !r.now.Own.Leftovers[slot].Same(old) {
			continue
		}
		if _, tied := Revertible(r.Facts, r.id.Region, old, props); len(tied) == 0 {
			step.Slot = slot
			r.deletions = append(r.deletions, r.discard(state.Leftovers, slot, current.AsLeftover(logicalID, current.DeletionPolicy)))
			return props, nil
		}
	}
	r.stayed[logicalID] = !old.Same(current)
	if old.Type != current.Type {
		return current.Properties, []string{"Type"}
	}
	return Revertible(r.Facts, r.id.Region, current, props)
}

func (r *reversal) keepFailed(logicalID, what string) {
	r.partial = true
	r.warn(fault.New(fault.FailedOperationKept, "Roll back with --revert-failed to undo it too.", "%s", what), r.id, logicalID)
}

// clear plans the deletion of what a failed create may have left under a resource's name.
func (r *reversal) clear(logicalID string) []*Node {
	var all []*Node
	for _, slot := range r.leftovers[logicalID] {
		all = append(all, r.discard(state.Leftovers, slot, r.now.Own.Leftovers[slot]).last)
	}
	if r.pending[logicalID] {
		all = append(all, r.discard(state.Pending, logicalID, r.now.Own.Pending[logicalID]).last)
	}
	delete(r.leftovers, logicalID)
	delete(r.pending, logicalID)
	return all
}

// discardUnused plans the deletion of what the run made and the stack does not use. The old side
// of a replacement that stays is left to the next deploy, and so is a create that may still
// be under way, unless the rollback is asked to undo that too.
func (r *reversal) discardUnused() {
	for _, logicalID := range value.Keys(r.leftovers) {
		for _, slot := range r.leftovers[logicalID] {
			if left := r.now.Own.Leftovers[slot]; !r.kept[logicalID] && !left.Same(r.was[logicalID]) {
				r.deletions = append(r.deletions, r.discard(state.Leftovers, slot, left))
			}
		}
	}
	for _, logicalID := range value.Keys(r.pending) {
		switch {
		case r.kept[logicalID] || r.automatic:
			continue
		case r.Request.RevertFailed:
			r.deletions = append(r.deletions, r.discard(state.Pending, logicalID, r.now.Own.Pending[logicalID]))
		default:
			r.keepFailed(logicalID, "the create that did not finish may yet have made it")
		}
	}
}

// discard plans the deletion of a resource that the run created.
func (r *reversal) discard(part state.Part, slot string, record *state.Record) deletion {
	logicalID := cmp.Or(record.Own.LogicalID, slot)
	row := events.Change{
		LogicalID: logicalID, ResourceType: record.Type, ChangeType: events.Delete, PhysicalID: record.PhysicalID,
		Route: record.ProvisionedBy, Retained: record.OutlivesRollback(), Conditional: part == state.Pending,
	}
	if record.Own.Displaced != nil {
		row.Note = "puts back what it took over"
	}
	if !row.Retained {
		row.DataLoss = dataLoss(record)
		r.checkSnapshot(r.id, logicalID, record, record.DeletionPolicy)
	}
	r.show(&r.rows, row, record.Properties, nil)
	n := r.add(Step{Action: Delete, Stack: r.id, LogicalID: logicalID, Part: part, Slot: slot}, string(part)+" "+slot)
	return deletion{logicalID, record, n, n}
}
