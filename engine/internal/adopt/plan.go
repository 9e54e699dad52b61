package adopt

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/adopt/cfn"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// recording is the action of the step that writes the records. It is a lane's first.
const recording plan.Action = "import"

// Plan plans the import of the one stack of in.Stacks.
func Plan(ctx context.Context, world *lookup.World, app *plan.App, in plan.Input) (*plan.Plan, error) {
	root := in.Stacks[0]
	s, err := look(ctx, world, app, in.Run, root, in.States[root])
	if errors.Is(err, errMigrated) {
		s.warn(fault.New("ALREADY_MIGRATED", "", "it has state, and CloudFormation has no stack of that name: nothing is left to migrate"), root)
		return plan.Assemble(in, nil, events.Plan{Warnings: s.warnings}), nil
	} else if err != nil {
		return nil, err
	} else if err := s.guardResumption(); err != nil {
		return nil, err
	}

	var lanes []plan.Lane
	var review events.Plan
	found := slices.ContainsFunc(s.findings(), func(f *finding) bool { return f.record != nil && !f.t.Nested })
	switch {
	case !found:
		s.warn(fault.New("NOTHING_IMPORTED", "Give ids with --resource.", "no resource was found to import, so nothing is changed"), root)
	case s.migrating:
		lanes, review.Destructive = s.lane(s.retirement()), []string{"deletes the CloudFormation stack " + s.source.Name}
	case s.source != nil:
		s.warn(fault.New("SOURCE_REMAINS", "To end that, use --migrate-from-cloudformation.", "its CloudFormation stack stays, and can still change or delete these resources"), root)
		fallthrough
	default:
		lanes = s.lane(nil)
	}
	var refused []events.Problem
	for _, stack := range s.stacks {
		for _, logicalID := range value.Keys(stack.byID) {
			f := stack.byID[logicalID]
			review.Imports, review.Warnings = append(review.Imports, f.row), append(review.Warnings, f.warnings...)
			if _, listed := s.given[f.row.Key]; f.row.Outcome == events.ImportFailed || listed && f.record == nil {
				refused = append(refused, events.Problem{Code: "NOT_IMPORTED", Stack: f.row.Stack, Resource: logicalID, Message: f.row.Reason, Next: f.row.Next})
			}
		}
	}
	review.Stacks = []events.StackPlan{s.stacks[0].reviewed(found)}
	review.Warnings = append(review.Warnings, s.warnings...)
	out := plan.Assemble(in, lanes, review)
	out.Refused = refused
	return out, nil
}

// guardResumption lets a migration that was cut short go on without --force, as that changes no record.
func (s *survey) guardResumption() error {
	for _, stack := range s.stacks {
		for logicalID, old := range stack.was.Resources {
			if f := stack.byID[logicalID]; s.migrating && !s.app.Request.Force && (f == nil || !old.Same(f.record) && !f.t.Nested) {
				return s.exists("Pass --force to rebuild its records.", "it has state already, with other resources than the CloudFormation stack")
			}
		}
	}
	return nil
}

// lane writes the records, and then runs each phase of a retirement, if there is one.
func (s *survey) lane(retirement *cfn.Retirement) []plan.Lane {
	var g plan.Graph
	last := g.Add(plan.Step{Action: recording, Kind: events.NextImport, Stack: s.root}, "records")
	for _, phase := range cfn.Phases {
		if retirement != nil {
			durable := g.Add(plan.Step{Action: plan.Barrier, Stack: s.root}, string(phase.Action)).Follows(last)
			last = g.Add(plan.Step{Action: phase.Action, Kind: events.NextImport, Stack: s.root, Detail: []byte(value.JSON(retirement))}, s.source.Name).Follows(durable)
		}
	}
	return g.Lanes([]state.ID{s.root})
}

// retirement also warns of what deleting the source will mean.
func (s *survey) retirement() *cfn.Retirement {
	s.warn(fault.New("SOURCE_RETIRED", "", "the CloudFormation stack %s is then set to retain every resource, and deleted", s.source.Name), s.root)
	for _, stack := range s.stacks {
		left := slices.DeleteFunc(value.Keys(stack.source.Resources), func(logicalID string) bool {
			f := stack.byID[logicalID]
			return f != nil && f.tookOver(stack.source.Resources[logicalID])
		})
		if len(left) > 0 {
			s.warn(fault.New("RESOURCES_UNMANAGED", "Import them later with --resource, or delete them by hand.",
				"these are not imported, and will stay in AWS with nothing to manage them: %s", strings.Join(left, ", ")), stack.id)
		}
	}
	if err := cfn.Obstacle(s.world, s.root.Region, s.source); err != nil {
		s.warn(fault.New("SOURCE_NOT_RETIRABLE", "", "the resources will be imported, but then the migration will stop: %s", brief(err)), s.root)
	}
	return &cfn.Retirement{ID: s.source.ID, Region: s.root.Region, Sum: s.source.Sum(), Leaving: s.source.Leaving()}
}

// tookOver reports whether the record is of the source's resource. An id that was given may name another.
func (f *finding) tookOver(theirs cfn.Resource) bool {
	if f.record == nil || f.Type != theirs.Type {
		return false
	} else if _, given := f.stack.given[f.row.Key]; !given || f.record.Ref() == theirs.ID || f.row.MappingID == theirs.ID {
		return true
	}
	other := f.record.Copy()
	if other.PhysicalID = theirs.ID; f.form.Listed {
		other.PhysicalID = f.accept(theirs.ID)
	}
	return other.PhysicalID == "" || f.record.Same(other) // an opaque id says nothing against it
}

// dropped lists the old records that go without a successor.
func (s *stack) dropped() []string {
	return slices.DeleteFunc(value.Keys(s.was.Resources), func(logicalID string) bool { return s.recordOf(logicalID) != nil })
}

// reviewed is the stack's part of the review, with its nested stacks. Only an import that writes has rows.
func (s *stack) reviewed(writes bool) events.StackPlan {
	out := plan.NewStackPlan(s.id)
	for _, f := range s.findings {
		if f.record != nil && writes {
			change := events.Change{LogicalID: f.LogicalID, ResourceType: f.Type, ChangeType: events.Adopt, PhysicalID: f.row.PhysicalID, Route: f.record.ProvisionedBy}
			if old := s.was.Resources[f.LogicalID]; old != nil && !old.Same(f.record) && !f.t.Nested {
				s.warn(fault.New("RECORD_REPLACED", "", "%s was %q, which will stay in AWS with nothing to manage it", f.LogicalID, old.PhysicalID), s.id)
			}
			out.Changes = append(out.Changes, change)
		}
		if f.nested != nil {
			out.Children = append(out.Children, f.nested.reviewed(writes))
		}
	}
	for _, logicalID := range s.dropped() {
		if old := s.was.Resources[logicalID]; writes {
			out.Changes = append(out.Changes, events.Change{LogicalID: logicalID, ResourceType: old.Type, ChangeType: events.Delete, PhysicalID: old.PhysicalID, Retained: true})
		}
	}
	return out
}
