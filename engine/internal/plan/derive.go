package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// This file derives from one decision its step, its row in the review, and what it means for other resources.

const deletedFirst = "deleted first, as its type requires"

// step is the step that carries out the decision, if it needs one. It allows no more than the row shows.
func (d decision) step() (Step, bool) {
	s := d.subject
	step := Step{
		Action: Ensure, Kind: events.NextApply, Stack: s.stack, LogicalID: s.logicalID, Token: s.token, Name: s.name,
		Dependencies: s.want.Dependencies, Waived: s.routing.waived, Edits: d.recovery.edits, TakesOver: d.recovery.predecessor,
	}
	step.Retags, step.Resends = d.diff.Retag != nil, d.diff.Refresh
	if s.drift.Gone || d.diff.drift != nil {
		step.Mending = s.drift.mending()
	}
	if d.retiresOld() {
		step.Slot = s.leftoverSlot()
	}
	if d.comesBack() {
		step.Name, _ = s.nameAfterDelete(d.diff)
	}
	switch a := d.action.(type) {
	case unchanged, impossible:
		return Step{}, false
	case create:
		step.NewRoute, step.Name, step.Early = a.route.via, a.name, a.early
		if a.resumes {
			step.Part = state.Pending
		}
	case update:
		step.Route = a.route.via
		if a.replaceIfRejected {
			step.NewRoute = s.newRoute().via
		} else if s.parents.mayGo {
			step.NewRoute = a.route.via
		}
	case mayReplace:
		step.Replacement, step.DeleteFirst = a.when, a.deleteFirst
		step.Route, step.NewRoute = a.otherwise.route.via, s.newRoute().via
	case replace:
		step.Replacement, step.DeleteFirst, step.Route = events.Replaced, a.typeDeletesFirst, a.updateRoute
		step.Edits = slices.Concat(step.Edits, a.orphan.edits)
		if a.order == adoptOrphan { // the edits make the swap, so nothing is created
			old := s.old.HiddenLike(s.want).AsLeftover(s.logicalID, s.want.UpdateReplacePolicy)
			step.Edits = append(step.Edits, state.Put(s.stack, state.Leftovers, step.Slot, old))
		} else {
			step.NewRoute, step.Forced = a.route.via, a.forced
		}
	case recreate:
		step.Kind, step.Replacement = events.NextRecreate, events.Recreated
		step.NewRoute, step.Forced = a.route, s.typeChanges()
	case restoreChild:
		step.Route, step.NewRoute = a.route.via, a.route.via
	}
	return step, true
}

// row is the decision as a person reviews it, if there is anything to see.
func (d decision) row() (events.Change, bool) {
	var row events.Change
	switch a := d.action.(type) {
	case unchanged, impossible:
		return row, false
	case create:
		return d.createRow(a), true
	case rewrite:
		return d.changeRow(), a.shown
	case update:
		row = d.updateRow(d.changeRow(), a)
	case mayReplace:
		row = d.changeRow()
		row.Replacement, row.Retained, row.DataLoss = a.when, a.old.retained, a.old.dataLoss
		if a.deleteFirst {
			row.Note = "if replaced, " + deletedFirst
		}
		row = d.updateRow(row, a.otherwise)
	case replace:
		row = d.replaceRow(a)
	case recreate:
		row = d.changeRow()
		row.Replacement, row.Route, row.Conditional, row.Retained = events.Recreated, a.route, false, a.retained
		if !a.retained {
			row.DataLoss = a.dataLoss
		}
	case restoreChild:
		row = d.changeRow()
		row.Replacement, row.Route, row.Conditional = events.Restored, a.route.via, false
	}
	if from := d.subject.old.ProvisionedBy; row.Route != from {
		row.FromRoute = from
	}
	row.RouteReason = d.subject.reasonOn(row.Route)
	return row, true
}

func (d decision) createRow(a create) events.Change {
	s := d.subject
	row := events.Change{
		LogicalID: s.logicalID, ResourceType: s.want.Type, ChangeType: events.Create, After: s.want.Dependencies,
		Properties: Differences(nil, s.want.Properties, value.Keys(s.want.Properties), nil),
		Route:      a.route.via, Gaps: s.routing.gapsOn(a.route.via), RouteReason: s.reasonOn(a.route.via),
	}
	if a.missing {
		row.Note = cmp.Or(d.recovery.note, "missing since a recreate did not finish")
	}
	return row
}

// changeRow is what the rows of all changes to a recorded resource share.
func (d decision) changeRow() events.Change {
	s, diff := d.subject, d.diff.shown()
	row := events.Change{
		LogicalID: s.logicalID, ResourceType: s.want.Type, ChangeType: events.Update, After: s.want.Dependencies,
		PhysicalID: s.old.PhysicalID, Conditional: onlyUnknownsDiffer(diff.Before, diff.After),
		Note:       cmp.Or(d.recovery.note, diff.resendNote()),
		Properties: append(Differences(diff.Before, diff.After, diff.Changed, diff.Replacing), policyChanges(s.old, s.want)...),
	}
	if s.typeChanges() {
		row.Note = "its type was " + s.old.Type
	}
	return row
}

func (d decision) updateRow(row events.Change, a update) events.Change {
	s := d.subject
	row.Route, row.Gaps = a.route.via, s.routing.gapsOn(a.route.via)
	if a.onlyForParent {
		row.Conditional = len(row.Properties) == 0
	}
	if s.old.Own.Incomplete {
		row.Note, row.Conditional = "finishes an operation that did not complete", false
	}
	switch {
	case len(s.parents.certain) > 0:
		row.Conditional = false
		if row.Replacement == "" {
			row.Replacement, row.Note = events.Restored, "only its link is made again"
		}
	case s.parents.affected:
		row.Note = cmp.Or(row.Note, "made again if its parent is replaced")
	}
	return row
}

func (d decision) replaceRow(a replace) events.Change {
	row := d.changeRow()
	row.Replacement, row.Retained, row.DataLoss = events.Replaced, a.old.retained, a.old.dataLoss
	row.Route, row.Gaps = a.route.via, d.subject.routing.gapsOn(a.route.via)
	row.Conditional = row.Conditional && !a.forced
	switch {
	case a.order == adoptOrphan:
		row.Note = takenBack
	case a.order == deleteFirstForType:
		row.Note = deletedFirst
	case a.order == deleteFirstForName:
		row.Note = "deleted first, to free its name"
	case len(a.delivers) > 0:
		row.Note = "delivers " + strings.Join(a.delivers, ", ")
	}
	return row
}

// sides are the properties before and after the decision.
func (d decision) sides() (before, after value.Object) {
	if d.subject.old == nil {
		return nil, d.subject.want.Properties
	}
	diff := d.diff.shown()
	return diff.Before, diff.After
}

// outcome is what the resource's readers see.
func (d decision) outcome() outcome {
	s := d.subject
	out := outcome{record: s.old, changed: d.diff.shown().Changed}
	switch a := d.action.(type) {
	case create:
		out.unknown = &value.Unknown{Maybe: a.missing} // one that is missing may come back under its old id
	case update:
		if d.retiresOld() || s.parents.mayGo {
			out.unknown = &value.Unknown{Maybe: true}
		}
	case mayReplace:
		out.unknown, out.recreated = &a.newID, a.when == events.IfIDChanges
	case replace:
		out.unknown = &value.Unknown{}
	case recreate, restoreChild:
		out.unknown, out.recreated = &value.Unknown{}, true
	}
	if _, inPlace := d.inPlace(); inPlace && s.old.Own.Incomplete {
		out.changed = value.Keys(s.old.Properties, s.want.Properties)
	}
	if d.comesBack() {
		out.recreated = true
		_, out.sameRef = s.nameAfterDelete(d.diff)
	}
	return out
}

// inPlace is the update that the decision makes, or may make.
func (d decision) inPlace() (update, bool) {
	if a, ok := d.action.(mayReplace); ok {
		return a.otherwise, true
	}
	a, ok := d.action.(update)
	return a, ok
}

// deletesFirst reports whether the step is certain to delete the resource ahead of its create.
func (d decision) deletesFirst() bool {
	switch a := d.action.(type) {
	case replace:
		return a.order == deleteFirstForType || a.order == deleteFirstForName
	case recreate:
		return !a.retained
	}
	return false
}

// mayDeleteFirst reports whether --replace lets the step do so, should AWS refuse what is planned.
func (d decision) mayDeleteFirst() bool {
	if a, ok := d.action.(replace); ok { // AWS may yet find that the names clash
		return a.order == createFirst && d.subject.request.Replace && !a.old.retained
	}
	a, ok := d.inPlace()
	return ok && a.replaceIfRejected
}

// comesBack reports whether the resource is gone for a time, and is then made again.
func (d decision) comesBack() bool {
	_, withParent := d.action.(restoreChild)
	return withParent || d.deletesFirst()
}

// retiresOld reports whether the step may leave the old resource among the leftovers, for a later step to remove.
func (d decision) retiresOld() bool {
	switch a := d.action.(type) {
	case replace, mayReplace:
		return true
	case recreate:
		return a.retained
	case update:
		return a.replaceIfRejected || d.subject.t.Custom // a handler may answer with a new id
	}
	return false
}

// claim is what must happen before the new resource takes its name.
func (d decision) claim() nameClaim {
	switch a := d.action.(type) {
	case create:
		return a.claim
	case replace:
		return a.claim
	case recreate:
		return a.claim
	}
	return nameClaim{}
}
