package execute

import (
	"cmp"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Report is what a lane has done so far.
type Report struct {
	// Done says that the lane has ended, and that state holds all of its journals.
	Done      bool `json:"done,omitempty"`
	Cancelled bool `json:"cancelled,omitempty"`
	// Unbaked says that it has a bake, which has not passed.
	Unbaked bool `json:"unbaked,omitempty"`
	// Errors fail the run. Unaddressed leave it partial.
	Errors      []events.Problem     `json:"errors,omitempty"`
	Unaddressed []events.Problem     `json:"unaddressed,omitempty"`
	Warnings    []events.Problem     `json:"warnings,omitempty"`
	Simulated   []string             `json:"simulated,omitempty"`
	Stacks      []events.StackResult `json:"stacks,omitempty"`
	Operations  []events.Operation   `json:"operations,omitempty"`
	Scrubbed    []events.ScrubResult `json:"scrubbed,omitempty"`
	Garbage     []events.Garbage     `json:"garbage,omitempty"`
	// Gone are the top-level stacks that have no state any more.
	Gone []state.ID `json:"gone,omitempty"`
	// Exporters are the top-level stacks whose trees export something.
	Exporters []state.ID `json:"exporters,omitempty"`
	// Stamps has the stamp of each top-level stack's state, once the lane is done.
	Stamps map[string]string `json:"stamps,omitempty"`
}

func (l *lane) report(done bool) Report {
	r := Report{Done: done, Unbaked: l.awaitsBake(), Stamps: map[string]string{}}
	r.Warnings, _ = l.World.Notes()
	if l.Store.Unversioned() {
		r.Warnings = append(r.Warnings, *fault.New(fault.VersioningOff, "Turn it on with `stackrun bootstrap`.",
			"the state bucket %s keeps no earlier versions, so a damaged or deleted file cannot be restored", l.Store.Bucket))
	}
	for _, root := range l.stacks {
		j := l.journals[root]
		r.Operations, r.Warnings = append(r.Operations, j.all...), append(r.Warnings, j.warnings...)
		if j.tree[root] == nil {
			r.Gone = append(r.Gone, root)
		}
		if slices.ContainsFunc(j.tree.IDs(), func(id state.ID) bool { return len(j.tree[id].Exports()) > 0 }) {
			r.Exporters = append(r.Exporters, root)
		}
		if done {
			r.Stamps[root.String()] = j.tree.Stamp()
		}
		r.Stacks = append(r.Stacks, l.tally(j, &r)...)
	}
	stop := cmp.Or(l.stopped(), &Stop{})
	if stop.Cancelled {
		r.Cancelled = l.skipped(func(*plan.Step) {})
	}
	if resultWasLost := stop.Cause != nil && len(r.Errors) == 0; resultWasLost {
		r.Errors = append(r.Errors, *stop.Cause)
	}
	r.Simulated = l.World.Pretended(r.Operations)
	return r
}

// skipped calls f for each step with work to do that has not had its turn, and reports whether there is one.
func (l *lane) skipped(f func(*plan.Step)) (some bool) {
	steps := l.steps
	if undo := l.journals[l.stacks[0]].undo; undo != nil {
		steps = *undo
	}
	for i, step := range steps {
		if _, done := l.journalOf(step.Stack).results[step.Key]; !done && step.Action != plan.Gate && step.Action != plan.Barrier {
			f(&steps[i])
			some = true
		}
	}
	return some
}

func (l *lane) tally(j *journalState, r *Report) []events.StackResult {
	sums := map[state.ID]*events.StackResult{}
	sum := func(id state.ID) *events.StackResult {
		if sums[id] == nil {
			sums[id] = &events.StackResult{Stack: id.Name, Region: id.Region}
			if s := j.tree[id]; s != nil {
				*sums[id] = plan.Result(s)
			}
			if !l.hasEvaluatedOutputs(j, id) {
				sums[id].Outputs = nil
			}
		}
		return sums[id]
	}
	if l.Plan.Request.Command != events.StateOrphan { // which does nothing to the stacks that stay
		for id := range j.tree {
			sum(id)
		}
	}
	for _, key := range value.Keys(j.results) {
		result := j.results[key]
		s := sum(result.Stack)
		switch {
		case result.Unaddressed:
			s.Unaddressed, r.Unaddressed = s.Unaddressed+1, append(r.Unaddressed, result.Errors...)
		case len(result.Errors) > 0:
			s.Failed, r.Errors = s.Failed+1, append(r.Errors, result.Errors...)
		case result.Count == created:
			s.Created++
		case result.Count == updated:
			s.Updated++
		case result.Count == deleted:
			s.Deleted++
		case result.Count == rolledBack:
			s.RolledBack++
		}
	}
	countMoves(j, sum)
	if r.Done && j.undo == nil {
		l.skipped(func(step *plan.Step) {
			if step.Action == plan.Delete && step.Stack.Root() == j.root && j.tree[step.Stack].Get(step.Part, step.Slot) != nil && !j.unfinished() {
				sum(step.Stack).Unaddressed++
				p := fault.New(fault.DeleteSkipped, "Run again.", "it was not deleted, as a step before it did not finish")
				p.Stack, p.Resource = step.Stack.Name, step.LogicalID
				r.Warnings = append(r.Warnings, *p)
			}
		})
	}
	countForgotten(j, sum)
	var all []events.StackResult
	for _, s := range sums {
		s.Unchanged = max(0, s.Unchanged-s.Created-s.Updated-s.Unaddressed)
		all = append(all, *s)
	}
	slices.SortFunc(all, func(a, b events.StackResult) int { return state.ID{Name: a.Stack}.Compare(state.ID{Name: b.Stack}) })
	return all
}

// hasEvaluatedOutputs reports whether a stack's stored outputs are what this run made of its template. Others
// may be another tool's, which stores secrets in the clear, so no report has them.
func (l *lane) hasEvaluatedOutputs(j *journalState, id state.ID) bool {
	if l.Plan.Request.Command == events.Import {
		return !slices.Contains(l.Plan.Known(j.root), id)
	}
	if plan.IsBystander(l.steps, j.root) {
		return false
	}
	isOutstanding := func(step plan.Step) bool {
		result, done := j.results[step.Key]
		return step.Stack == id && step.Action == plan.Outputs && (!done || len(result.Errors) > 0)
	}
	return l.Plan.Request.Command == events.Deploy && j.undo == nil && !slices.ContainsFunc(l.steps, isOutstanding)
}
