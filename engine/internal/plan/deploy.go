package plan

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// deployment plans a deploy of several stacks.
type deployment struct {
	planner
	app     *App
	outside *Freezer
	roots   []*root
	stacks  map[state.ID]*stack
	// exports and written hold what the stacks planned so far will publish, by region and name.
	exports  map[[2]string]*stack
	written  map[[2]string]writer
	handlers []writer        // the custom resources that will be called
	targets  map[string]bool // the recreate targets that some stack has
}

// root is a top-level stack's part of a deployment.
type root struct {
	*stack
	source *assembly.Stack
	// start precedes all its steps, assets follows its uploads, and end its creates and updates.
	start, assets, end *Node
	baked              *Node // follows the bake of its lane, if there is one
	buckets            []string
	assetUsers         []value.Object // the properties of the steps that follow assets
	images             []imageAsset
	producers          []state.ID
	place              int // in the order of planning
	hasWork, empty     bool
	familiar           Familiar // built on first use
}

// Deploy plans a deploy of the app's stacks, which are in.Stacks.
func Deploy(in Input, app *App) (*Plan, error) {
	d, err := planChanges(in, app)
	if err != nil {
		return nil, err
	}
	d.planDeletes()
	return d.conclude()
}

// planChanges plans all but the deletes, whose order depends on the lanes.
func planChanges(in Input, app *App) (*deployment, error) {
	d, err := planResources(in, app, map[Owner]bool{})
	if err == nil && d.hasRenames() { // what leaves is known only now, and a rename changes what its readers see
		d, err = planResources(in, app, d.ledger.removed)
	}
	if err != nil {
		return nil, err
	}
	d.planHandOvers()
	d.reportUnknownTargets()
	d.skipEmpty()
	d.refuseNamesakes()
	d.protectExports()
	return d, nil
}

func (d *deployment) conclude() (*Plan, error) {
	out, err := d.finish(d.Stacks)
	if err == nil {
		out.Frozen, out.AssetBuckets, out.Repositories = d.outside.Frozen, d.app.AssetBuckets, d.app.Repositories
		out.Outputs, out.Refused = d.plannedOutputs(), d.refused
	}
	return out, err
}

func (d *deployment) plannedOutputs() map[state.ID]value.Object {
	all := map[state.ID]value.Object{}
	for id, s := range d.stacks {
		all[id] = s.outputs
	}
	return all
}

// planResources plans the creates and updates of all stacks. removed has the resources that are known to leave.
func planResources(in Input, app *App, removed map[Owner]bool) (*deployment, error) {
	d := &deployment{
		planner: planner{Input: in}, app: app, outside: &Freezer{Live: in.Facts, Frozen: Frozen{}, Learn: true},
		stacks: map[state.ID]*stack{}, exports: map[[2]string]*stack{},
		written: map[[2]string]writer{}, targets: map[string]bool{},
	}
	d.ledger = newLedger(d.recordedHoldings(), removed)
	sources := make([]*assembly.Stack, len(in.Stacks))
	for i, id := range in.Stacks {
		sources[i] = app.Stack(id)
	}
	d.fail(app.unusedParameters(slices.Concat(sources, app.Others)), state.ID{}, "")
	producers := app.Producers(sources)
	size := 0
	for i, source := range sources {
		r := &root{source: source, place: i}
		for _, producer := range producers[source] {
			r.producers = append(r.producers, app.ID(producer))
		}
		contents, _ := source.Load() // Select has reported any error
		size += contents.Tree.Size()
		if size > template.MaxResources {
			return nil, fault.New(fault.LimitExceeded, "Deploy fewer stacks at once.",
				"the run has over %d resources", template.MaxResources)
		}
		d.planRoot(r, contents)
	}
	for _, r := range d.roots {
		r.noteRemoved()
	}
	return d, nil
}

// planRoot plans the creates and updates of a top-level stack and its nested stacks.
func (d *deployment) planRoot(r *root, contents *assembly.Contents) {
	id := d.app.ID(r.source)
	d.annotations(id, contents)
	r.stack = d.newStack(id, r)
	r.start = r.begin
	r.assets = d.gate(id, "assets", r.start)
	assets := d.assets(r, contents)
	r.placeImages()
	d.roots = append(d.roots, r)
	unit, err := d.app.Bind(r.source, TopIdentity(d.Seed(), id, d.old(id)), r.was.Inputs(), r.stack)
	r.planInputs()
	r.plan(unit, err)
	r.end = d.Add(Step{Action: Barrier, Stack: id}, "end").Follows(r.last)

	for _, producer := range r.sources(r.producers) {
		r.start.Follows(producer.end)
	}
	r.empty = err == nil && d.old(id) == nil && len(unit.Resources()) == 0
	if r.hasWork && !r.empty && !d.Request.SkipAssets {
		d.publish(r, assets)
		r.pushImages()
	}
}

// skipEmpty leaves out the new stacks that have nothing to provision and nothing for others.
func (d *deployment) skipEmpty() {
	read := map[state.ID]bool{}
	for _, s := range d.stacks {
		for _, source := range s.readFrom {
			read[source] = true
		}
	}
	for _, r := range d.roots {
		if r.empty && len(r.exportNames) == 0 && !read[r.id] {
			d.warn(fault.New(fault.StackEmpty, "", "it has no resources and no state, and is skipped"), r.id, "")
			r.hasWork, r.rows = false, NewStackPlan(r.id)
		}
	}
}

func (d *deployment) annotations(id state.ID, contents *assembly.Contents) {
	for _, text := range contents.Errors {
		if !d.Request.IgnoreErrors {
			d.refuse(fault.New(fault.SynthError, "Correct the app, or pass --ignore-errors.", "%s", text), id, "")
		}
	}
	for _, text := range contents.Warnings {
		if d.Request.Strict && !d.Request.IgnoreErrors {
			d.refuse(fault.New(fault.SynthWarning, "Correct the app, or deploy without --strict.", "%s", text), id, "")
		} else {
			d.warn(fault.New(fault.SynthWarning, "", "%s", text), id, "")
		}
	}
}

// sources are the roots of the run among some stacks, other than r, which then share its lane.
func (r *root) sources(ids []state.ID) []*root {
	var all []*root
	for _, id := range ids {
		if s := r.stacks[id.Root()]; s != nil && s.root != r {
			r.Join(id, r.id)
			all = append(all, s.root)
		}
	}
	return all
}

// planDeletes adds the deletes. They follow all creates and updates of their lane, so that
// readers have moved and a rollback can return to the old resource. Consumers go first,
// and what a stack read before counts above what it reads now: only old resources go.
func (d *deployment) planDeletes() {
	before, now := map[*root][]*root{}, map[*root][]*root{}
	for _, r := range d.roots {
		before[r], now[r] = r.sources(d.recordedSources(r.id)), r.sources(r.producers)
	}
	barriers := map[state.ID]*Node{}
	for _, r := range d.roots {
		leader := d.leader(r.id)
		if barriers[leader] == nil {
			barriers[leader] = d.Add(Step{Action: Barrier, Stack: leader}, "lane")
		}
		barriers[leader].Follows(r.end)
	}
	if d.Bakes {
		d.planBakes(barriers)
	}
	order, _ := sorted(d.roots, func(r *root) []*root { return before[r] })
	consumers := map[*root][]*Node{}
	for _, r := range slices.Backward(order) {
		last := r.deletes(d.gate(r.id, "deletes", barriers[d.leader(r.id)], r.baked).Follows(consumers[r]...))
		last = r.releaseReads(last)
		for _, producer := range slices.Concat(before[r], now[r]) {
			consumers[producer] = append(consumers[producer], last)
		}
		r.addStateWrites()
		r.recordIdentities()
		r.recordRepository()
		r.recordProtection()
		if r.hasWork {
			r.tieReads()
		}
	}
	for _, r := range d.roots {
		r.noteProducers()
		d.review.Stacks = append(d.review.Stacks, r.reviewed())
	}
	if d.Request.Replace && slices.ContainsFunc(d.roots, func(r *root) bool { return r.hasWork }) {
		d.warn(fault.New(fault.ReplaceAllowed, "", "with --replace, an update that AWS rejects as impossible becomes a replacement"),
			state.ID{}, "")
		d.found(events.MayReplaceResource, "", "")
	}
}
