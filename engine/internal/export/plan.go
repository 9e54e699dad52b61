package export

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// planner plans the export of one account's stacks.
type planner struct {
	plan.Graph
	world *lookup.World
	app   *plan.App
	in    plan.Input

	review  events.Plan
	blocked []events.Problem
	// released has the last step of each stack that has been planned.
	released map[state.ID]*plan.Node
}

// Plan plans the export of in.Stacks. If anything blocks one of them, the plan has all rows, and no step.
func Plan(ctx context.Context, world *lookup.World, app *plan.App, in plan.Input) (*plan.Plan, error) {
	p := &planner{world: world, app: app, in: in, released: map[state.ID]*plan.Node{}}
	planStack := p.planAbandonment
	if !in.Request.Abandon {
		if err := p.requireDeployed(); err != nil {
			return nil, err
		}
		planStack = p.planExport
	}
	var errs []error
	for _, id := range in.Stacks {
		errs = append(errs, fault.Join(fault.At(planStack(ctx, id), fault.AWSError, id.Name, "")))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	var lanes []plan.Lane
	if len(p.blocked) == 0 {
		lanes = p.Lanes(in.Stacks)
	}
	out := plan.Assemble(in, lanes, p.review)
	out.Refused, out.AssetBuckets, out.Repositories = p.blocked, app.AssetBuckets, app.Repositories
	return out, nil
}

func (p *planner) warn(id state.ID, next, format string, args ...any) {
	p.review.Warnings = append(p.review.Warnings, fault.At(fault.New(fault.ExportNote, next, format, args...), "", id.Name, "")...)
}

func (p *planner) block(problem *events.Problem, id state.ID, logicalID string) {
	p.blocked = append(p.blocked, fault.At(problem, "", id.Name, logicalID)...)
}

func (p *planner) planExport(ctx context.Context, id state.ID) error {
	tree := p.in.States[id]
	v, err := newSurvey(p.world, p.app, id, tree)
	switch {
	case err != nil:
		return err
	case !v.deployed() && !p.in.Request.DryRun:
		return p.explainNoState(ctx, v)
	}
	p.review.Stacks = append(p.review.Stacks, p.reviewed(v.root))
	p.describeAftermath(v)
	if !v.deployed() {
		p.warn(id, "", "it has no state, so it is judged by its templates alone")
		return nil
	}
	for _, s := range v.stacks {
		if _, err := findOwn(ctx, client(p.world.Cloud, id), s.name, tree[s.id].Departure()); err != nil {
			return err
		}
	}
	producers, err := p.producers(id)
	if err == nil {
		p.addSteps(v, producers)
	}
	return err
}

// reviewed is a stack's part of the review, with its nested stacks. It notes what blocks the export.
func (p *planner) reviewed(s *stack) events.StackPlan {
	const next = "Change the app so that this goes, or take the resource out with `stackrun orphan`."
	out := plan.NewStackPlan(s.id)
	for _, logicalID := range value.Keys(s.byID) {
		it := s.byID[logicalID]
		row := it.row()
		out.Changes = append(out.Changes, row)
		if it.way == events.HandoverBlocking {
			p.block(fault.New(fault.ExportBlocked, cmp.Or(it.recipe, next), "%s", row.Note), s.id, logicalID)
		}
		if it.nested != nil {
			out.Children = append(out.Children, p.reviewed(it.nested))
		}
	}
	if s.files.Template.HasLoops() {
		p.block(fault.New(fault.ExportBlocked, "Write the loop out, with the same logical ids.",
			"its template uses Fn::ForEach, whose resources an import cannot name"), s.id, "")
	}
	if len(s.resources) > maxResources {
		p.block(fault.New(fault.ExportBlocked, "Split it with `stackrun refactor`.",
			"it has %d resources, and a CloudFormation stack holds %d", len(s.resources), maxResources), s.id, "")
	}
	return out
}

// describeAftermath says what the rows do not.
func (p *planner) describeAftermath(v *survey) {
	diff := "no difference"
	var unpublished []string
	for _, it := range v.root.resources {
		if _, published := it.publishedTemplate(); it.nested != nil && !published {
			unpublished = append(unpublished, it.LogicalID)
		}
	}
	if len(unpublished) > 0 {
		diff = "only another TemplateURL for " + strings.Join(unpublished, ", ") + ", which changes no resource"
	}
	p.warn(v.root.id, "", "after the export, `cdk diff` of this assembly will show %s", diff)
	if assets := v.assets(); len(assets) > 0 {
		p.warn(v.root.id, "Run `cdk bootstrap` first if that bucket does not exist.",
			"its assets are first published to the CDK's bucket %s", assets[0].Bucket)
	}
	if images := v.images(); len(images) > 0 {
		p.warn(v.root.id, "Run `cdk bootstrap` first if that repository does not exist.",
			"its images are first copied to the CDK's repository %s", images[0].Repository)
	}
	for _, name := range value.Keys(v.root.written("Outputs")) {
		if unsteady := v.root.unsteadyIn(v.root.written("Outputs", name)); len(unsteady) > 0 {
			p.warn(v.root.id, "Deploy the stacks that read it afterwards.",
				"the output %s may change, as it comes from %s", name, strings.Join(unsteady, " and "))
		}
	}
}

// addSteps has a tree's stacks leave one after another. A barrier makes what state says durable before CloudFormation acts on it.
func (p *planner) addSteps(v *survey, producers []state.ID) {
	root := v.root.id
	last := p.Add(plan.Step{Action: plan.Gate, Stack: root}, "begin")
	for _, producer := range producers {
		p.Join(producer, root)
		last.Follows(p.released[producer])
	}
	begin, sum := last, v.sum()
	last = p.Add(plan.Step{Action: plan.Gate, Stack: root}, "assets").Follows(begin)
	for _, asset := range v.assets() {
		last.Follows(p.Add(plan.Step{Action: plan.Publish, Kind: events.NextImport, Stack: root, Asset: &asset}, asset.Bucket+"/"+asset.Key).Follows(begin))
	}
	for _, image := range v.images() {
		last.Follows(p.Add(plan.Step{Action: plan.Publish, Kind: events.NextImport, Stack: root, Image: &image}, image.Name()).Follows(begin))
	}
	then := func(action plan.Action, id state.ID, d detail) {
		durable := p.Add(plan.Step{Action: plan.Barrier, Stack: id}, string(action)+" "+d.Change).Follows(last)
		d.Sum = sum
		last = p.Add(plan.Step{Action: action, Kind: events.NextImport, Stack: id, Detail: []byte(value.JSON(d))}, d.Change).Follows(durable)
	}

	depart := plan.Step{Action: plan.Edit, Kind: events.NextImport, Stack: root}
	for _, s := range v.stacks {
		if v.tree[s.id].Departure() == nil {
			depart.Edits = append(depart.Edits, state.SetDeparture(s.id, &state.Departure{Token: plan.Token(p.in.Seed(), s.id.String())}))
		}
	}
	last = p.Add(depart, "departure").Follows(last)
	var rows []events.Operation
	for _, s := range v.stacks {
		for _, logicalID := range wrapped(v.tree[s.id]) {
			then(loosening, s.id, detail{Change: logicalID})
			then(unwrapping, s.id, detail{Change: logicalID})
		}
		for _, c := range s.changes() {
			then(preparing, s.id, detail{Change: c.name})
			if len(c.inTheWay()) > 0 {
				then(clearing, s.id, detail{Change: c.name})
			}
			then(executing, s.id, detail{Change: c.name})
		}
		rows = append(rows, s.operations()...)
	}
	then(releasing, root, detail{Rows: rows})
	p.released[root] = last
}

func (s *stack) operations() []events.Operation {
	var all []events.Operation
	for _, it := range s.resources {
		if row := it.row(); it.nested == nil {
			all = append(all, events.Operation{
				Stack: s.id.Name, Region: s.id.Region, LogicalID: it.LogicalID, ResourceType: it.Type, PhysicalID: row.PhysicalID,
			})
		}
	}
	return all
}

// planAbandonment lifts a tree's departures, that of the top-level stack last.
func (p *planner) planAbandonment(ctx context.Context, root state.ID) error {
	tree := p.in.States[root]
	if tree[root].Departure() == nil {
		p.warn(root, "", "no export of it is under way")
		return nil
	}
	var last *plan.Node
	for _, id := range slices.Backward(tree.IDs()) {
		departure, name := tree[id].Departure(), cloudFormationName(id, tree[id].Identity())
		if departure == nil {
			continue
		}
		own, err := findOwn(ctx, client(p.world.Cloud, id), name, departure)
		if err == nil {
			err = requireEmpty(ctx, own)
		}
		if err != nil && !fault.Is(err, fault.ExportStackTaken) {
			return err
		}
		step := plan.Step{Action: abandoning, Kind: events.NextImport, Stack: id, Detail: []byte(value.JSON(detail{Name: name}))}
		last = p.Add(step, name).Follows(last)
	}
	p.review.Stacks = append(p.review.Stacks, plan.NewStackPlan(root))
	p.warn(root, "If it was cut short while it made resources again, `stackrun drift` shows what is missing.",
		"its export is called off, and it stays in stackrun")
	return nil
}
