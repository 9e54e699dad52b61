package export

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// The actions of an export's steps.
const (
	preparing  plan.Action = "prepare-change-set"
	clearing   plan.Action = "clear-the-way"
	executing  plan.Action = "execute-change-set"
	releasing  plan.Action = "export"
	abandoning plan.Action = "abandon-export"
)

// detail is what a step has beyond its action and its stack.
type detail struct {
	// Sum is that of the survey which was approved.
	Sum string `json:"sum,omitempty"`
	// Change names a change, or the resource that leaves its wrapper.
	Change string `json:"change,omitempty"`
	// Name is that of the CloudFormation stack whose export is abandoned.
	Name string `json:"name,omitempty"`
	// Rows are what a release has exported.
	Rows []events.Operation `json:"rows,omitempty"`
}

// maxSetbacks is how often in a row a slice tries a step again after a throttle or a lost answer.
const maxSetbacks = 10

// runner carries out the steps of one slice.
type runner struct {
	env execute.Env

	mu       sync.Mutex
	surveys  map[state.ID]*survey
	setbacks map[string]int
}

// Slice carries out an export.
func Slice(ctx context.Context, env execute.Env, in events.Lane) (execute.Outcome, error) {
	r := &runner{env: env, surveys: map[state.ID]*survey{}, setbacks: map[string]int{}}
	env.Amend = r.step
	out, err := execute.Slice(ctx, env, in)
	report := &out.Report
	report.Errors, report.Unaddressed = append(report.Errors, report.Unaddressed...), nil
	tally(report, env.Plan.Lanes[in.Lane], env.Clock.Now())
	return out, err
}

func (r *runner) step(ctx context.Context, step *plan.Step, now *state.Stack) ([]state.Edit, time.Duration, error) {
	edits, pause, err := r.try(ctx, step, now)
	r.mu.Lock()
	defer r.mu.Unlock()
	if mayPass(err) && ctx.Err() == nil && r.setbacks[step.Key] < maxSetbacks {
		r.setbacks[step.Key]++
		return nil, poll, nil
	}
	delete(r.setbacks, step.Key)
	if err != nil && !fault.Coded(err) {
		err = fault.New(fault.ExportFailed, goOn, "%v", err)
	}
	return edits, pause, err
}

func (r *runner) try(ctx context.Context, step *plan.Step, now *state.Stack) (edits []state.Edit, pause time.Duration, err error) {
	var d detail
	departure := now.Departure()
	if json.Unmarshal(step.Detail, &d) != nil || departure == nil {
		return nil, 0, invalid(step)
	}
	switch step.Action {
	case abandoning:
		return r.abandon(ctx, now, d.Name)
	case loosening, unwrapping:
		return r.leaveWrapper(ctx, step.Action, now, d.Change)
	}
	h, err := r.look(ctx, step, d, departure)
	switch {
	case err != nil:
	case h.remote.isBusy():
		pause = poll
	case step.Action == preparing:
		edits, pause, err = h.prepare(ctx)
	case step.Action == clearing:
		err = h.clear(ctx)
	case step.Action == executing:
		pause, err = h.execute(ctx)
	case step.Action == releasing:
		edits, err = h.release(ctx)
	default:
		err = invalid(step)
	}
	return edits, pause, err
}

func invalid(step *plan.Step) error {
	return fault.New(fault.PlanInvalid, "Export again.", "the step %q cannot be carried out", step.Key)
}

// look finds a step's change, and where CloudFormation stands.
func (r *runner) look(ctx context.Context, step *plan.Step, d detail, departure *state.Departure) (*handover, error) {
	v, err := r.survey(ctx, step.Stack.Root())
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(v.stacks, func(s *stack) bool { return s.id == step.Stack })
	if v.sum() != d.Sum || at < 0 {
		return nil, fault.New(fault.PlanExceeded, "Export again.", "its resources would no longer be handed over as planned")
	}
	h := &handover{stack: v.stacks[at], run: r.env, departure: departure, changing: client(r.env.Cloud, step.Stack)}
	for _, c := range h.changes() {
		if c.name == d.Change {
			h.change = c
		}
	}
	h.remote, err = findOwn(ctx, client(v.world.Cloud, step.Stack), h.name, departure)
	return h, err
}

// survey repeats the plan's, once for a slice. A plan holds no template and no parameter.
func (r *runner) survey(ctx context.Context, root state.ID) (*survey, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if v := r.surveys[root]; v != nil {
		return v, nil
	}
	app, err := r.env.App()
	if err != nil {
		return nil, err
	}
	tree, err := r.env.Store.Tree(ctx, root, r.env.Plan.Known(root)...)
	if err == nil {
		err = r.env.Store.Unmask(ctx, tree)
	}
	if err != nil {
		return nil, err
	}
	v, err := newSurvey(r.env.World, app, root, tree)
	if err == nil {
		r.surveys[root] = v
	}
	return v, err
}

// abandon deletes the empty stack that an export has made, if any, and then lifts the departure.
func (r *runner) abandon(ctx context.Context, now *state.Stack, name string) ([]state.Edit, time.Duration, error) {
	id := now.ID()
	own, err := findOwn(ctx, client(r.env.World.Cloud, id), name, now.Departure())
	switch {
	case fault.Is(err, fault.ExportStackTaken), err == nil && own == nil:
		edits, pause, err := r.finishUnwrapping(ctx, now)
		if pause > 0 || err != nil {
			return nil, pause, err
		}
		return append(edits, state.SetDeparture(id, nil)), 0, nil
	case err != nil || own.isBusy():
		return nil, poll, err
	}
	return nil, poll, deleteEmpty(ctx, client(r.env.Cloud, id), own)
}

// tally enters the resources of the stacks that have left in a lane's report.
func tally(report *execute.Report, lane plan.Lane, now time.Time) {
	for i := range report.Stacks { // a change set that failed is no one resource's fault
		report.Stacks[i].Unchanged += report.Stacks[i].Unaddressed
		report.Stacks[i].Unaddressed = 0
	}
	for _, step := range lane.Steps {
		var d detail
		if step.Action != releasing || !slices.Contains(report.Gone, step.Stack) || json.Unmarshal(step.Detail, &d) != nil {
			continue
		}
		for _, op := range d.Rows {
			op.Action, op.Outcome, op.Started, op.Ended = string(releasing), events.Done, now, now
			report.Operations = append(report.Operations, op)
			isItsStack := func(s events.StackResult) bool { return s.Stack == op.Stack && s.Region == op.Region }
			if i := slices.IndexFunc(report.Stacks, isItsStack); i >= 0 {
				report.Stacks[i].Exported++
			}
		}
	}
}
