package drift

import (
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Plan plans what the request asks: to accept drift, to revert it, to refresh the baseline, or only to fail on drift.
func Plan(in plan.Input, stacks []Stack) (*plan.Plan, error) {
	in.Drift = Found(in.Facts, stacks)
	ids := make([]state.ID, len(stacks))
	for i, s := range stacks {
		ids[i] = s.id
	}
	p := &planner{}
	switch {
	case in.Request.Command == events.StateRefreshObserved:
		return p.plan(in, stacks, p.refresh)
	case in.Request.Accept:
		return plan.AcceptDrift(in, ids)
	case in.Request.Revert:
		return plan.Revert(in, ids)
	}
	return p.plan(in, stacks, p.report)
}

// planner gathers the steps of one stack after another.
type planner struct {
	plan.Graph
	id      state.ID
	rows    *events.StackPlan
	review  events.Plan
	refused []events.Problem
}

func (p *planner) plan(in plan.Input, stacks []Stack, each func(finding, plan.Drift)) (*plan.Plan, error) {
	for _, s := range stacks {
		rows := plan.NewStackPlan(s.id)
		p.id, p.rows = s.id, &rows
		for _, f := range s.findings {
			switch {
			case f.unknown == "":
				each(f, in.Drift[plan.Owner{Stack: s.id, LogicalID: f.logicalID}])
			case f.unreadable:
				p.review.Warnings = append(p.review.Warnings, p.problem(f, fault.DriftUnknown, "", f.unknown))
			default:
				p.refused = append(p.refused, p.problem(f, fault.DriftUnknown, "Check the deploy role's access, and run again.", "it could not be read: "+f.unknown))
			}
		}
		if err := in.States[s.id.Root()][s.id].Writable(); err != nil && len(rows.Changes) > 0 {
			return nil, err
		}
		p.review.Stacks = append(p.review.Stacks, rows)
	}
	out := plan.Assemble(in, p.Lanes(in.Stacks), p.review)
	out.Refused = p.refused
	return out, nil
}

func (p *planner) problem(f finding, code fault.Code, next, message string) events.Problem {
	return fault.At(fault.New(code, next, "%s", message), "", p.id.Name, f.logicalID)[0]
}

// report is for an upload that only asks: drift fails its run.
func (p *planner) report(f finding, d plan.Drift) {
	if d.Differs() {
		p.refused = append(p.refused, p.problem(f, fault.DriftFound, "Run drift with --accept or --revert.", d.Summary()))
	}
}

func (p *planner) refresh(f finding, _ plan.Drift) {
	switch {
	case f.gone:
		p.review.Warnings = append(p.review.Warnings, p.problem(f, fault.DriftFound, "See `stackrun drift`.", "it no longer exists"))
	case f.record.BaselineRefused:
		p.review.Warnings = append(p.review.Warnings, p.problem(f, fault.BaselineRefused, "Deploy it first.", "its secrets cannot be placed, so no baseline is stored"))
	case !value.Equal(f.record.Observed, f.observed):
		edits := []state.Edit{state.Put(p.id, state.Resources, f.logicalID, f.withBaseline(f.record))}
		p.Add(plan.Step{Action: plan.Edit, Stack: p.id, LogicalID: f.logicalID, Edits: edits}, "observe "+f.logicalID)
		p.rows.Changes = append(p.rows.Changes, events.Change{
			LogicalID: f.logicalID, ResourceType: f.record.Type, PhysicalID: f.record.PhysicalID, ChangeType: events.Update,
			Note: "records what AWS holds as its drift baseline",
		})
	}
}

// withBaseline is a record with what was read as its baseline.
func (f finding) withBaseline(r *state.Record) *state.Record {
	r = r.Copy()
	r.Observed = f.observed
	return r
}
