package execute

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// restore takes the next step towards a resource that matches a record from before.
func (t *turn) restore() error {
	if t.LogicalID == "" {
		t.restoreOutputs()
		return nil
	} else if t.Target == nil {
		t.caution(plan.Needed())
		t.finish("")
		return nil
	}
	now := t.current(t.Stack, t.LogicalID)
	if problem := t.failure(); problem != nil {
		return t.cleanUp(problem, now == nil)
	}
	if t.owesLinks(now) {
		return t.relink(now)
	}
	was := t.journalOf(t.Stack).vault.Open(t.Target)
	want := was.Copy()
	want.Properties = t.Refresh(was.Properties, t.current)
	if t.did(create) && t.Replacement == events.Recreated && !t.DeleteFirst {
		t.caution(fault.New(fault.RestoredEmpty, "",
			"it had been deleted, and was made again on its old route (%s): whatever it held is gone", was.ProvisionedBy))
	}
	switch parent := t.missingParent(); {
	case t.hasConverged(now):
		t.finish(updated)
	case parent != "":
		return fault.New(fault.ResourceMissing, nextDeployCreates, "it cannot be restored without %s", parent)
	case now == nil:
		return t.remake(want)
	case t.DeleteFirst && !t.did(remove):
		return t.beginDelete(state.Resources, t.LogicalID, now, now.DeletionPolicy, true)
	case t.get(t.Stack, state.Leftovers, t.Slot).Same(was):
		t.swap(now, was, want)
	default:
		if after := t.release(state.Resources, t.LogicalID, lostByUpdate(t.Stack.Region, now, want.Properties)); !after.busy {
			t.revert(after.rest, was, want)
		}
	}
	return nil
}

func (t *turn) current(id state.ID, logicalID string) *state.Record {
	return t.get(id, state.Resources, logicalID)
}

// missingParent names a parent of this child that could not be restored, if there is one.
func (t *turn) missingParent() (name string) {
	t.Followed(func(id state.ID, logicalID string, was *state.Record) {
		if t.Replacement == events.Restored && t.current(id, logicalID) == nil && was.Facts().IsParentOf(t.Target.Type) {
			name = logicalID
		}
	})
	return name
}

// remake creates a resource that was deleted, on the route that it had.
func (t *turn) remake(want *state.Record) error {
	want.PhysicalID, want.Attributes, want.Observed = "", nil, nil
	want.Own.Incomplete, want.Own.Attempted, want.Own.Differing = false, nil, nil
	// A record that was imported, or written by another tool, may hold more than its route can send.
	if gaps, provided := t.World.Gaps(want.Type, catalog.Omit(want.Properties, want.Facts().ReadOnly)); !provided && !want.Wrapped() {
		want.ProvisionedBy = events.CloudControl
	} else if want.ProvisionedBy == events.SDK && len(gaps) > len(want.Own.Withheld) {
		want.Properties, want.Own.Withheld = plan.Sendable(t.registry(want), want.Properties, gaps)
		t.caution(fault.New(fault.NotRestored, "Deploy the version that you want.",
			"its SDK provider cannot send %s", strings.Join(gaps, ", ")))
	}
	if facts := want.Facts(); want.Own.GeneratedName == "" || facts.SlowToFreeName() {
		sent := value.Without(want.Properties, want.Own.Withheld...)
		want.Own.GeneratedName = facts.GenerateName(t.Stack.Name, t.LogicalID, t.Token[:10], sent)
	}
	return t.beginCreate(want)
}

// swap returns to the resource that was replaced. Its replacement takes its place among the leftovers.
func (t *turn) swap(now, was, want *state.Record) {
	edits := []state.Edit{
		state.Put(t.Stack, state.Resources, t.LogicalID, was),
		state.Put(t.Stack, state.Leftovers, t.Slot, now.AsLeftover(t.LogicalID, now.DeletionPolicy)),
	}
	if value.Equal(was.Properties, want.Properties) {
		t.note(record, updated, was, edits...)
	} else { // the next turn updates it
		t.write(t.Stack, Entry{Edits: edits})
	}
}

// revert updates a resource back, as far as that can be done in place.
func (t *turn) revert(now, was, want *state.Record) {
	next, fixed := now.Copy(), []string{"Type"}
	if now.Type == want.Type {
		next.Properties, fixed = plan.Revertible(t.World, t.Stack.Region, now, want.Properties)
		next.Dependencies = want.Dependencies
		next.DeletionPolicy, next.UpdateReplacePolicy = want.DeletionPolicy, want.UpdateReplacePolicy
	}
	recreateCompleted := t.Replacement == events.Recreated && len(t.history) == 0 && !now.Own.Incomplete
	if recreateCompleted && now.ProvisionedBy != was.ProvisionedBy {
		t.caution(fault.New(fault.RecreateKept, "", "its recreate had completed, so it stays on its new route (%s)", now.ProvisionedBy))
	}
	if len(fixed) > 0 {
		next.Dependencies = slices.Compact(slices.Sorted(slices.Values(slices.Concat(now.Dependencies, want.Dependencies))))
		t.caution(fault.New(fault.NotRestored, "Deploy the version that you want.",
			"its %s cannot be changed in place, and stays as it is", strings.Join(fixed, ", ")))
	}
	retags := now.Same(was) && plan.Retagging(t.World, now, next.Properties, was.Own.StackTags) != nil
	switch {
	case retags || t.Sides != nil || !value.Equal(now.Properties, next.Properties) || now.Own.Incomplete && !sameRecord(now, was):
		next.Own.StackTags = was.Own.StackTags
		t.update(next, now.ProvisionedBy, t.sidesBack())
	case sameRecord(now, next):
		t.finish("")
	default:
		t.rewrite(now, next)
	}
}

// restoreOutputs has a stack's outputs name the resources that it has now.
func (t *turn) restoreOutputs() {
	s := t.snapshot(t.Stack)
	header := &state.Header{Outputs: t.Refresh(s.Outputs, t.current), ExportNames: s.ExportNames, Vault: s.Own.Vault}
	header.Evaluated = s.Own.OutputsEvaluated
	t.finish("", state.Edit{Stack: t.Stack, Part: state.Outputs, Header: header})
}

// caution journals a warning about the step's resource.
func (t *turn) caution(p *events.Problem) {
	p.Stack, p.Resource = t.Stack.Name, t.LogicalID
	t.write(t.Stack, Entry{Warnings: []events.Problem{*p}})
}
