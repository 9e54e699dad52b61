package adopt

import (
	"cmp"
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
	s, err := newSurvey(ctx, world, app, in.Run, root, in.States[root])
	if errors.Is(err, errMigrated) {
		s.warn(fault.New(fault.AlreadyMigrated, "",
			"it has state, and CloudFormation has no stack of that name: nothing is left to migrate"), root)
		return plan.Assemble(in, nil, events.Plan{Warnings: s.warnings}), nil
	}
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(s.guardResumption(), s.refuseStranding()); err != nil {
		return nil, err
	}

	var lanes []plan.Lane
	var review events.Plan
	found := slices.ContainsFunc(s.findings(), func(f *finding) bool { return f.record != nil && !f.t.Nested })
	switch {
	case !found:
		s.warn(fault.New(fault.NothingImported, "Give ids with --resource.",
			"no resource was found to import, so nothing is changed"), root)
	case s.migrating:
		s.warnOfRetirement()
		lanes = s.lane(s.retirement())
		review.AddFinding(events.PlanFinding{Kind: events.DeletesCloudFormationStack, Stack: s.source.Name})
	case s.source != nil:
		s.warn(fault.New(fault.SourceRemains, "To end that, use --migrate-from-cloudformation.",
			"its CloudFormation stack stays, and can still change or delete these resources"), root)
		lanes = s.lane(nil)
	default:
		lanes = s.lane(nil)
	}
	var refused []events.Problem
	for _, stack := range s.stacks {
		for _, logicalID := range value.Keys(stack.byID) {
			f := stack.byID[logicalID]
			review.Imports = append(review.Imports, f.row)
			review.Warnings = append(review.Warnings, f.warnings...)
			if f.failsImport() {
				refused = append(refused, events.Problem{
					Code: string(fault.NotImported), Stack: f.row.Stack, Resource: logicalID, Message: f.row.Reason, Next: f.row.Next,
				})
			}
		}
	}
	review.Stacks = []events.StackPlan{s.stacks[0].reviewed(found)}
	review.Warnings = append(review.Warnings, s.warnings...)
	out := plan.Assemble(in, lanes, review)
	out.Refused, out.Ties = refused, s.ties()
	return out, nil
}

// ties has the reads and exports that the stacks without state will be recorded with.
func (s *survey) ties() plan.Ties {
	var ties plan.Ties
	for _, stack := range s.stacks {
		if s.tree[stack.id] != nil {
			continue
		}
		for _, read := range stack.reads {
			if !state.HoldsSecret(read.SourceStack) {
				ties.AddRead(stack.id, read.Source())
			}
		}
		for _, name := range value.Keys(stack.published().Exported) {
			ties.Exports = append(ties.Exports, plan.Export{Stack: s.root, Name: name})
		}
	}
	return ties
}

// failsImport reports whether the miss is an error. That of a resource which nobody asked for by id may be none.
func (f *finding) failsImport() bool {
	return f.row.Outcome == events.ImportFailed || f.isGiven() && f.record == nil
}

// guardResumption lets a migration that was cut short go on without --force, as that changes no record.
func (s *survey) guardResumption() error {
	if !s.migrating || s.app.Request.Force {
		return nil
	}
	for _, stack := range s.stacks {
		for logicalID, old := range stack.was.Resources {
			if f := stack.byID[logicalID]; f == nil || f.differsFrom(old) {
				return s.exists("Pass --force to rebuild its records.",
					"it has state already, with other resources than the CloudFormation stack")
			}
		}
	}
	return nil
}

// differsFrom reports whether an old record is of another resource than the one that was found.
func (f *finding) differsFrom(old *state.Record) bool {
	return old != nil && !f.t.Nested && !old.Same(f.record)
}

// lane writes the records, and then runs each phase of a retirement, if there is one.
func (s *survey) lane(retirement *cfn.Retirement) []plan.Lane {
	var g plan.Graph
	last := g.Add(plan.Step{Action: recording, Kind: events.NextImport, Stack: s.root}, "records")
	if retirement != nil {
		detail := []byte(value.JSON(retirement))
		for _, phase := range cfn.Phases {
			durable := g.Add(plan.Step{Action: plan.Barrier, Stack: s.root}, string(phase.Action)).Follows(last)
			step := plan.Step{Action: phase.Action, Kind: events.NextImport, Stack: s.root, Detail: detail}
			last = g.Add(step, s.source.Name).Follows(durable)
		}
	}
	return g.Lanes([]state.ID{s.root})
}

func (s *survey) retirement() *cfn.Retirement {
	return &cfn.Retirement{ID: s.source.ID, Region: s.root.Region, Sum: s.source.Sum(), Leaving: s.source.Leaving()}
}

// warnOfRetirement says what deleting the source will mean.
func (s *survey) warnOfRetirement() {
	s.warn(fault.New(fault.SourceRetired, "",
		"the CloudFormation stack %s is then set to retain every resource, and deleted", s.source.Name), s.root)
	for _, stack := range s.stacks {
		left := slices.DeleteFunc(value.Keys(stack.source.Resources), func(logicalID string) bool {
			f := stack.byID[logicalID]
			return f != nil && f.tookOver(stack.source.Resources[logicalID])
		})
		if len(left) > 0 {
			s.warn(fault.New(fault.ResourcesUnmanaged,
				"Import them later with --resource, into a top-level stack whose template has them, or delete them by hand.",
				"these are not imported, and will stay in AWS with nothing to manage them: %s",
				strings.Join(left, ", ")), stack.id)
		}
	}
	if err := cfn.Obstacle(s.world, s.root.Region, s.source); err != nil {
		s.warn(fault.New(fault.SourceNotRetirable, "",
			"the resources will be imported, but then the migration will stop: %s", brief(err)), s.root)
	}
}

// tookOver reports whether the record is of the source's resource. An id that was given may name another.
func (f *finding) tookOver(theirs cfn.Resource) bool {
	if f.record == nil || f.Type != theirs.Type {
		return false
	}
	if !f.isGiven() || f.record.Ref() == theirs.ID || f.row.MappingID == theirs.ID {
		return true
	}
	other := f.record.Copy()
	other.PhysicalID = theirs.ID
	if f.form.Listed {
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
			change := events.Change{
				LogicalID: f.LogicalID, ResourceType: f.Type, ChangeType: events.Adopt,
				PhysicalID: f.row.PhysicalID, Route: f.record.ProvisionedBy,
			}
			if old := s.was.Resources[f.LogicalID]; f.differsFrom(old) {
				s.warn(fault.New(fault.RecordReplaced, "",
					"%s was %q, which will stay in AWS with nothing to manage it", f.LogicalID, old.PhysicalID), s.id)
			}
			out.Changes = append(out.Changes, change)
		}
		if f.nested != nil {
			out.Children = append(out.Children, f.nested.reviewed(writes))
		}
	}
	if !writes {
		return out
	}
	for _, logicalID := range s.dropped() {
		old := s.was.Resources[logicalID]
		out.Changes = append(out.Changes, events.Change{
			LogicalID: logicalID, ResourceType: old.Type, ChangeType: events.Delete, PhysicalID: old.PhysicalID, Retained: true,
		})
	}
	return out
}
