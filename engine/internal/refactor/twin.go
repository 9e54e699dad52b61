package refactor

import (
	"errors"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Twins warns of each resource holding data that a deploy's plan gives up, while it creates one just like it.
// It asks nothing of AWS, and looks at the templates only if the plan deletes and creates one type that holds data.
func Twins(in plan.Input, app *plan.App, p *plan.Plan) []events.Problem {
	rows := dataRows(p)
	if !rows.mayHaveTwins() {
		return nil
	}
	in.Facts, in.Request.Move = planned{in.Facts, &plan.Freezer{Live: unasked{}, Frozen: p.Frozen}}, nil
	m := newMatcher(in, app)
	last, _ := m.solve() // the plan has reported what is wrong with the templates
	if last == nil {
		return nil
	}
	var warnings []events.Problem
	isCreated := func(t *target) bool { return rows.created[t.at] != "" }
	warn := func(r *record, twin *target) {
		isHandedOver := rows.kept[r.at] && !r.Retained() // the twin has its name, so no data is left behind
		if rows.deleted[r.at] == "" || isHandedOver {
			return
		}
		fate := "deletes it with its data"
		if r.Retained() {
			fate = "leaves it and its data in AWS, outside any stack,"
		}
		warnings = append(warnings, *problemAt(r.at, fault.New(fault.LooksRenamed,
			"To keep it under the new name, deploy with --refactor, or run `stackrun refactor` first.",
			"this looks like a rename: the deploy %s and creates %s, which is just like it but empty", fate, spell(twin.at))))
	}
	for _, t := range last.targets {
		if t.group == nil && t.record != nil && isCreated(t) {
			warn(t.record, t)
		}
	}
	for _, g := range last.groups {
		if i := slices.IndexFunc(g.targets, isCreated); i >= 0 {
			for _, r := range g.records {
				warn(r, g.targets[i])
			}
		}
	}
	return warnings
}

// changedData has the types of the resources that hold data, and that a plan creates or deletes.
type changedData struct {
	created, deleted map[plan.Owner]string
	kept             map[plan.Owner]bool // those of the deleted that stay in AWS
}

func dataRows(p *plan.Plan) changedData {
	rows := changedData{map[plan.Owner]string{}, map[plan.Owner]string{}, map[plan.Owner]bool{}}
	for _, s := range p.Review.All() {
		for _, c := range s.Changes {
			at := plan.Owner{Stack: state.ID{Name: s.Stack, Region: s.Region}, LogicalID: c.LogicalID}
			switch {
			case catalog.Lookup(c.ResourceType).Stateful == catalog.Stateless:
			case c.ChangeType == events.Create:
				rows.created[at] = c.ResourceType
			case c.ChangeType == events.Delete:
				rows.deleted[at], rows.kept[at] = c.ResourceType, c.Retained
			}
		}
	}
	return rows
}

func (rows changedData) mayHaveTwins() bool {
	deleted := map[string]bool{}
	for _, typ := range rows.deleted {
		deleted[typ] = true
	}
	for _, typ := range rows.created {
		if deleted[typ] {
			return true
		}
	}
	return false
}

// TwinStacks warns of each new stack whose resources that hold data are, by logical id and type, those of a stack that the
// app does not have. That takes every stack's state, so it looks only if the plan has read that, as it does for a new export.
func TwinStacks(in plan.Input, app *plan.App, p *plan.Plan) []events.Problem {
	isNew := func(id state.ID) bool { return len(in.States[id]) == 0 }
	if len(p.Ties.Exports) == 0 || !slices.ContainsFunc(in.Stacks, isNew) {
		return nil
	}
	created := map[state.ID]value.Object{}
	for at, typ := range dataRows(p).created {
		if created[at.Stack] == nil {
			created[at.Stack] = value.Object{}
		}
		created[at.Stack][at.LogicalID] = typ
	}
	stacks, _ := in.Facts.States() // the plan would have failed
	left := map[likeness][]state.ID{}
	for _, s := range stacks {
		data := value.Object{}
		for logicalID, r := range s.Resources {
			if r.Facts().Stateful != catalog.Stateless {
				data[logicalID] = r.Type
			}
		}
		if len(data) > 0 && !isNestedStack(s.ID()) && app.Stack(s.ID()) == nil {
			key := likeness{region: s.Region, sum: digest(data, nil)}
			left[key] = append(left[key], s.ID())
		}
	}
	var warnings []events.Problem
	for _, id := range in.Stacks {
		// Several twins are copies of one app, such as each developer's own, and this is one more.
		if twins := left[likeness{region: id.Region, sum: digest(created[id], nil)}]; isNew(id) && len(twins) == 1 {
			warnings = append(warnings, *problemAt(plan.Owner{Stack: id}, fault.New(fault.LooksRenamed,
				"If it is that stack under a new name, deploy with --refactor --move "+twins[0].Name+"="+id.Name+".",
				"this looks like a rename of %s, which the app does not have: the data stays there, and this stack starts empty", twins[0].Name)))
		}
	}
	return warnings
}

// planned answers a pass from what a plan has learnt already. All else is unknown.
type planned struct {
	plan.Facts
	frozen plan.Outside
}

func (f planned) Export(region, name string) (plan.Found, error) {
	return f.frozen.Export(region, name)
}
func (f planned) AZs(region string) (plan.Found, error)       { return f.frozen.AZs(region) }
func (f planned) SSM(region, name string) (plan.Found, error) { return f.frozen.SSM(region, name) }
func (planned) Reveal(_, name string) (string, error)         { return name, nil }

func (f planned) StackOutput(o template.StackOutput) (plan.Found, error) {
	return f.frozen.StackOutput(o)
}

func (f planned) Query(region string, q template.Query) (plan.Found, error) {
	return f.frozen.Query(region, q)
}

func (planned) Attribute(state.ID, string, *state.Record, string) (any, error) {
	return value.Unknown{}, nil
}

type unasked struct{}

var unknown = plan.Found{Value: value.Unknown{}}

func (unasked) Export(_, _ string) (plan.Found, error)               { return unknown, nil }
func (unasked) StackOutput(template.StackOutput) (plan.Found, error) { return unknown, nil }
func (unasked) SSM(_, _ string) (plan.Found, error)                  { return unknown, nil }
func (unasked) Query(string, template.Query) (plan.Found, error)     { return unknown, nil }
func (unasked) AZs(string) (plan.Found, error) {
	return plan.Found{}, errors.New("the plan did not list the zones")
}
