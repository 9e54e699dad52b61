package adopt

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/internal/adopt/cfn"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Slice carries out an import. The first slice only writes the records, so that the state
// files are whole before any later one touches CloudFormation.
func Slice(ctx context.Context, env execute.Env, in events.Lane) (execute.Outcome, error) {
	lane, started := env.Plan.Lanes[in.Lane], env.Clock.Now()
	first := in.Slice == 0
	env.Extra = retire
	var warnings []events.Problem
	if first {
		s, err := surveyAgain(ctx, env, lane.Stacks[0])
		if err != nil {
			return execute.Outcome{}, err
		}
		env.Plan = onlyEdits(*env.Plan, lane, s.edits())
		for _, f := range s.findings() {
			warnings = append(warnings, f.warnings...)
		}
	}
	out, err := execute.Slice(ctx, env, in)
	r := &out.Report
	r.Errors = append(r.Errors, r.Unaddressed...)
	r.Unaddressed = nil
	r.Warnings = append(r.Warnings, warnings...)
	recordsUnwritten := first && (r.Cancelled || len(r.Errors) > 0)
	if err != nil || recordsUnwritten {
		return out, err
	}
	if first && len(lane.Steps) > 1 { // the retirement is still to come
		out.Next, r.Done = events.NextImport, false
	}
	tally(r, env.Plan, started, env.Clock.Now())
	return out, nil
}

// onlyEdits is the plan with just the lane's first step, which now makes these edits.
func onlyEdits(p plan.Plan, lane plan.Lane, edits []state.Edit) *plan.Plan {
	step := lane.Steps[0]
	step.Action, step.Edits = plan.Edit, edits
	p.Lanes = []plan.Lane{{Stacks: lane.Stacks, Steps: []plan.Step{step}}}
	return &p
}

// surveyAgain surveys the stack under its lease, and keeps to the rows that were approved.
func surveyAgain(ctx context.Context, env execute.Env, root state.ID) (*survey, error) {
	app, err := env.App()
	if err != nil {
		return nil, err
	}
	tree, err := env.Store.Tree(ctx, root, env.Plan.Known(root)...)
	if err == nil {
		err = env.Store.Unmask(ctx, tree)
	}
	if err != nil {
		return nil, err
	}
	again := *app
	// The plan has judged what state held. By now that may be this run's own records.
	again.Request.Force = again.Request.Force || !again.Request.MigrateFromCloudformation.On
	s, err := newSurvey(ctx, env.World, &again, env.Plan.Run, root, tree)
	if err != nil {
		return nil, err
	}
	approved := map[string]events.ImportRow{}
	for _, row := range env.Plan.Review.Imports {
		approved[row.Key] = row
	}
	for _, f := range s.findings() {
		switch row := approved[f.row.Key]; {
		case row.Outcome != events.Imported:
			f.record, f.warnings = nil, nil
		case row.PhysicalID != f.row.PhysicalID:
			return nil, &events.Problem{
				Code: string(fault.PlanExceeded), Stack: row.Stack, Resource: row.LogicalID, Next: "Import again.",
				Message: strings.TrimSuffix("it is no longer found as planned, so nothing is recorded: "+f.row.Reason, ": "),
			}
		}
	}
	return s, nil
}

func (s *survey) edits() []state.Edit {
	var edits []state.Edit
	for _, stack := range s.stacks {
		edits = append(edits, stack.edits()...)
	}
	return edits
}

func (s *stack) edits() []state.Edit {
	var edits []state.Edit
	drop := func(part state.Part, key string) { edits = append(edits, state.Put(s.id, part, key, nil)) }
	if s.tree[s.id] == nil {
		slices.SortFunc(s.reads, func(a, b state.Read) int { return strings.Compare(value.JSON(a), value.JSON(b)) })
		edits = append(edits,
			s.published().Edit(s.id), state.SetReads(s.id, s.reads), state.SetIdentity(s.id, s.unit.Identity))
		if s.id == s.id.Root() {
			edits = append(edits, state.SetProtection(s.id, s.app.Protection(s.app.Stack(s.id))))
			edits = append(edits, state.SetInputs(s.id, s.app.Inputs(s.app.Stack(s.id), nil)))
		}
	}
	for _, logicalID := range s.dropped() {
		drop(state.Resources, logicalID)
	}
	for _, f := range s.findings {
		oldRecordStays := s.was.Resources[f.LogicalID] != nil && !s.app.Request.Force
		if f.record == nil || oldRecordStays {
			continue
		}
		edits = append(edits, state.Put(s.id, state.Resources, f.LogicalID, f.record))
		// The next deploy would delete what these stand for, and that is now this resource.
		drop(state.Pending, f.LogicalID)
		for _, slot := range value.Keys(s.was.Own.Leftovers) {
			if f.record.Same(s.was.Own.Leftovers[slot]) {
				drop(state.Leftovers, slot)
			}
		}
		if f.record.Same(s.was.Get(state.Orphans, f.LogicalID)) {
			drop(state.Orphans, f.LogicalID)
		}
	}
	return edits
}

// published leaves out the exports that another stack has. The next deploy reports those.
func (s *stack) published() plan.Published {
	others, _ := s.world.States() // the survey has read them
	published := s.outputs
	for _, other := range others {
		if other.Region == s.id.Region {
			published.Exported = value.Without(published.Exported, other.Exports()...)
		}
	}
	return published
}

// retire runs one phase of the source's retirement.
func retire(ctx context.Context, env execute.Env, step *plan.Step) (time.Duration, error) {
	r := cfn.Retirement{Run: env.Plan.Run, World: env.World, Changing: env.Cloud}
	i := slices.IndexFunc(cfn.Phases, func(phase cfn.Phase) bool { return phase.Action == step.Action })
	err := json.Unmarshal(step.Detail, &r)
	if i < 0 || err != nil {
		return 0, fault.New(fault.PlanInvalid, "Import again.", "the step %q cannot be carried out", step.Key)
	}
	pause, err := cfn.Phases[i].Run(r, ctx)
	return pause, fault.Join(fault.List(err, fault.MigrationFailed))
}

// tally counts the imported rows in a lane's report.
func tally(r *execute.Report, p *plan.Plan, started, ended time.Time) {
	for _, stack := range p.Review.All() {
		i := slices.IndexFunc(r.Stacks, func(result events.StackResult) bool { return result.Stack == stack.Stack })
		if i < 0 {
			continue
		}
		result := &r.Stacks[i]
		for _, c := range stack.Changes {
			if c.ChangeType != events.Adopt || c.ResourceType == cfn.NestedType && c.Route != events.CloudFormation {
				continue
			}
			result.Imported++
			result.Unchanged = max(0, result.Unchanged-1)
			r.Operations = append(r.Operations, events.Operation{
				Stack: stack.Stack, Region: stack.Region, LogicalID: c.LogicalID, ResourceType: c.ResourceType,
				Action: string(recording), Route: c.Route, PhysicalID: c.PhysicalID,
				Outcome: events.Done, Started: started, Ended: ended,
			})
		}
	}
	for i := range r.Stacks { // a retirement that failed is no resource's fault
		r.Stacks[i].Unchanged += r.Stacks[i].Unaddressed
		r.Stacks[i].Unaddressed = 0
	}
}
