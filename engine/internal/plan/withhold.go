package plan

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Withhold takes the values of some top-level stacks out of a plan, as its uploader may read it before anyone has given
// them those stacks. It refuses a plan whose steps need such values.
func (p *Plan) Withhold(roots []state.ID) error {
	isWithheld := func(stack, region string) bool {
		return slices.Contains(roots, state.ID{Name: stack, Region: region}.Root())
	}
	for _, id := range p.revealedStacks() {
		if slices.Contains(roots, id.Root()) {
			return at(fault.New(fault.StackUnclaimed, "Have a deploy of it by this app approved first, or run the command directly.",
				"it belongs to no app yet, and this plan would show its values to the uploader"), id.Name, "")
		}
	}
	for i, idle := range p.Idle {
		if isWithheld(idle.Stack, idle.Region) {
			p.Idle[i].Outputs = nil
		}
	}
	for _, stack := range p.Review.All() {
		if !isWithheld(stack.Stack, stack.Region) {
			continue
		}
		maskValues(stack.OutputChanges)
		for i := range stack.Drift {
			stack.Drift[i].Values = nil
		}
		for i := range stack.Changes {
			row := &stack.Changes[i]
			maskValues(row.Properties)
			row.PhysicalID, row.Lost = "", nil
			if row.ChangeType == events.Forget { // its note has the id
				row.Note = ""
			}
			row.Permissions = slices.DeleteFunc(row.Permissions, func(p events.Permission) bool { return p.Lost })
		}
		if len(stack.Changes)+len(stack.OutputChanges) > 0 {
			p.Review.Warnings = append(p.Review.Warnings, *at(fault.New(fault.StackUnclaimed, "See them with `stackrun diff`.",
				"it belongs to no app yet, so the plan leaves out its values"), stack.Stack, ""))
		}
	}
	return nil
}

// revealedStacks lists the stacks whose recorded values the plan holds where they cannot be masked.
func (p *Plan) revealedStacks() []state.ID {
	var ids []state.ID
	for _, lane := range p.Lanes {
		for _, step := range lane.Steps {
			if !step.holdsRecordedValues(p.Request.Command) {
				continue
			}
			ids = append(ids, step.Stack)
			for _, edit := range step.Edits {
				ids = append(ids, edit.Stack)
			}
		}
	}
	for _, stack := range p.Review.All() {
		for _, row := range stack.Changes {
			switch row.ChangeType {
			case events.Move: // its values show wherever its new stack reads them
				ids = append(ids, state.ID{Name: row.MovedFrom.Stack, Region: stack.Region})
			case events.HandOver: // CloudFormation is told what identifies it
				ids = append(ids, state.ID{Name: stack.Stack, Region: stack.Region})
			}
		}
	}
	return ids
}

// holdsRecordedValues is false for an import's records, which are of resources that the uploader names.
func (s *Step) holdsRecordedValues(command events.Command) bool {
	editsRecord := slices.ContainsFunc(s.Edits, func(e state.Edit) bool { return e.Record != nil })
	mendsDrift := s.Mending != nil || s.Action == Verify // its rows show what AWS holds
	return s.Target != nil || len(s.Follow) > 0 || mendsDrift || editsRecord && command != events.Import
}

func maskValues(changes []events.PropertyChange) {
	mask := rawJSON(value.JSON(value.Mask))
	for i, change := range changes {
		if change.Old != nil {
			changes[i].Old = mask
		}
		if change.New != nil {
			changes[i].New = mask
		}
	}
}
