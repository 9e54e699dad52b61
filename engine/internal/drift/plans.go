package drift

import (
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// planner gathers the steps of one stack after another.
type planner struct {
	plan.Graph
	run     string
	id      state.ID
	rows    *events.StackPlan
	review  events.Plan
	refused []events.Problem
}

// Plan plans what the request asks: to accept drift, to revert it, or to refresh the baseline.
func Plan(in plan.Input, stacks []Stack) (*plan.Plan, error) {
	p := &planner{run: in.Run}
	each := p.refresh
	switch {
	case in.Request.Command == events.StateRefreshObserved:
	case in.Request.Accept:
		each = p.accept
	case in.Request.Revert:
		each = p.revert
	default:
		each = p.report
	}
	for _, s := range stacks {
		rows := plan.NewStackPlan(s.id)
		p.id, p.rows = s.id, &rows
		for _, f := range s.findings {
			switch {
			case f.unknown == "":
				each(f)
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

func (p *planner) row(f finding, change events.ChangeType, note string, properties []events.PropertyChange) {
	p.rows.Changes = append(p.rows.Changes, events.Change{
		LogicalID: f.logicalID, ResourceType: f.record.Type, PhysicalID: f.record.PhysicalID, ChangeType: change, Note: note, Properties: properties, Retained: change == events.Delete,
	})
}

func (p *planner) store(f finding, what string, r *state.Record) *plan.Node {
	edits := []state.Edit{state.Put(p.id, state.Resources, f.logicalID, r)}
	return p.Add(plan.Step{Action: plan.Edit, Stack: p.id, LogicalID: f.logicalID, Edits: edits}, what+" "+f.logicalID)
}

// report is for an upload that only asks: drift fails its run.
func (p *planner) report(f finding) {
	const next = "Run drift with --accept or --revert."
	if f.gone {
		p.refused = append(p.refused, p.problem(f, fault.DriftFound, next, "it no longer exists"))
	} else if len(f.keys) > 0 {
		p.refused = append(p.refused, p.problem(f, fault.DriftFound, next, "it differs in "+strings.Join(f.keys, ", ")))
	}
}

func (p *planner) refresh(f finding) {
	switch {
	case f.gone:
		p.review.Warnings = append(p.review.Warnings, p.problem(f, fault.DriftFound, "See `stackrun drift`.", "it no longer exists"))
	case f.record.BaselineRefused:
		p.review.Warnings = append(p.review.Warnings, p.problem(f, fault.BaselineRefused, "Deploy it first.", "its secrets cannot be placed, so no baseline is stored"))
	case !value.Equal(f.record.Observed, f.observed):
		r := f.record.Copy()
		r.Observed = f.observed
		p.store(f, "observe", r)
		p.row(f, events.Update, "records what AWS holds as its drift baseline", nil)
	}
}

// overlaid is o with the drifted keys as they are in from.
func (f finding) overlaid(o, from value.Object) value.Object {
	o = value.Without(o, f.keys...)
	for _, key := range f.keys {
		if from[key] != nil {
			o = value.With(o, from[key], key)
		}
	}
	return o
}

func (p *planner) accept(f finding) {
	r := f.record.Copy()
	switch {
	case f.remains != "": // deleting that later would delete a new resource of the same name
		p.refused = append(p.refused, p.problem(f, fault.DriftFound, "Delete that stack, and run again.", f.remains))
		return
	case f.gone:
		p.store(f, "forget", nil)
		p.row(f, events.Delete, "it no longer exists, so the next deploy creates it", nil)
		return
	case len(f.keys) == 0:
		return
	case r.Observed != nil:
		r.Observed = f.overlaid(r.Observed, f.live)
	case r.Wrapped(): // its properties must go on saying what its wrapper was sent
		r.Observed = f.live
	default:
		r.Properties = f.overlaid(r.Properties, f.live)
	}
	p.store(f, "accept", r)
	p.row(f, events.Update, "changes state only", plan.Differences(f.baseline, f.live, f.keys, nil))
}

// revert has state say what AWS holds, updates the resource back from there, and restores the record.
func (p *planner) revert(f finding) {
	live, target := f.record.Copy(), f.record.Copy()
	live.Properties, target.Properties = f.overlaid(live.Properties, f.live), f.overlaid(target.Properties, f.baseline)
	switch fixed := f.record.Facts().Replaces(live.Properties, target.Properties); {
	case f.gone:
		p.refused = append(p.refused, p.problem(f, fault.DriftNotReverted, "Run drift with --accept, then deploy.", "it no longer exists"))
	case f.record.Wrapped() && len(f.keys) > 0:
		p.refused = append(p.refused, p.problem(f, fault.DriftNotReverted, "Change it back in AWS yourself.",
			"CloudFormation sends only what changes in a template"))
	case len(fixed) > 0:
		p.refused = append(p.refused, p.problem(f, fault.DriftNotReverted, "Run drift with --accept, then deploy.", strings.Join(fixed, ", ")+" cannot be changed in place"))
	case len(f.keys) > 0:
		send := p.Add(plan.Step{
			Action: plan.Restore, Kind: events.NextApply, Stack: p.id, LogicalID: f.logicalID, Target: target, Token: plan.Token(p.run, p.id.String(), f.logicalID, "revert"),
		}, f.logicalID).Follows(p.store(f, "drifted", live))
		p.store(f, "reverted", f.record).Follows(send)
		p.row(f, events.Update, "", plan.Differences(f.live, f.baseline, f.keys, nil))
	}
}
