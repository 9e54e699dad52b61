package plan

import (
	"golang.org/x/sync/errgroup"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Input is what every plan is made from.
type Input struct {
	Run     string
	Request events.Request
	// Target is the id of the account, unless that is the run's own.
	Target string
	// Stacks are the selected top-level stacks, producers first, and States their state.
	Stacks []state.ID
	States map[state.ID]state.Tree
	Facts  Facts
	// Preview makes a diff: it probes nothing, and what a deploy would refuse is a warning.
	Preview bool
	// Bakes has a deploy wait between its updates and its deletes.
	Bakes bool
	// Drift has each resource that was compared with AWS. It is nil unless the run mends drift.
	Drift map[Owner]Drift
}

// Seed is what tokens and generated names derive from. A bucket's name must differ also from that of the
// same stack in another account.
func (in Input) Seed() string {
	if in.Target == "" {
		return in.Run
	}
	return in.Run + "@" + in.Target
}

// planner holds what the plans of all commands gather.
type planner struct {
	Input
	Graph
	review   events.Plan
	problems []events.Problem
	refused  []events.Problem
	checks   []check
	ledger   ledger // of a deploy
	ties     Ties
}

// check is a question for AWS. Checks run side by side and change nothing; what they return
// is then called in their order, and enters the answer in the plan.
type check func() (conclude func())

func (p *planner) old(id state.ID) *state.Stack { return p.States[id.Root()][id] }

// fail notes an error that makes the plan meaningless.
func (p *planner) fail(err error, id state.ID, logicalID string) {
	p.problems = append(p.problems, fault.At(err, fault.PlanFailed, id.Name, logicalID)...)
}

// refuse notes why a meaningful plan may not run.
func (p *planner) refuse(problem *events.Problem, id state.ID, logicalID string) {
	if p.Preview {
		problem.Message = "a deploy will refuse this: " + problem.Message
		p.warn(problem, id, logicalID)
	} else {
		p.fail(problem, id, logicalID)
	}
}

func (p *planner) warn(problem *events.Problem, id state.ID, logicalID string) {
	p.review.Warnings = append(p.review.Warnings, *at(problem, id.Name, logicalID))
}

func (p *planner) consult(c check) { p.checks = append(p.checks, c) }

// ask adds a check whose answer can only refuse the plan. A preview does without it.
func (p *planner) ask(id state.ID, logicalID string, question func() error) {
	if p.Preview {
		return
	}
	p.consult(func() (conclude func()) {
		err := question()
		return func() { p.fail(err, id, logicalID) }
	})
}

// found notes a reason for which the default policy asks for approval.
func (p *planner) found(kind events.PlanFindingKind, stack, logicalID string) {
	p.review.AddFinding(events.PlanFinding{Kind: kind, Stack: stack, Resource: logicalID})
}

func (p *planner) token(id state.ID, logicalID, operation, prior string) string {
	return stepToken(p.Seed(), id, logicalID, operation, prior)
}

// stepToken is the idempotency token of an operation on a resource, whose physical id was prior.
func stepToken(run string, id state.ID, logicalID, operation, prior string) string {
	return Token(run, id.String(), logicalID, operation, prior)
}

// finish asks the open questions side by side, and gives the plan or all its refusals.
func (p *planner) finish(order []state.ID) (*Plan, error) {
	const atOnce = 32
	var group errgroup.Group
	group.SetLimit(atOnce)
	conclusions := make([]func(), len(p.checks))
	for i, ask := range p.checks {
		group.Go(func() error { conclusions[i] = ask(); return nil })
	}
	_ = group.Wait() // none fails
	for _, conclude := range conclusions {
		conclude()
	}
	out := Assemble(p.Input, p.Lanes(order), p.review)
	out.Ties = p.ties
	for _, id := range out.Stacks() {
		for _, stack := range p.States[id] {
			if err := stack.Writable(); err != nil && !p.Preview {
				p.fail(err, id, "")
			}
		}
	}
	if len(p.problems) > 0 {
		return nil, fault.Join(p.problems)
	}
	return out, nil
}

// Assemble makes a plan of lanes and their review.
func Assemble(in Input, lanes []Lane, review events.Plan) *Plan {
	out := &Plan{Version: Version, Run: in.Run, Request: in.Request, Lanes: lanes, Review: review}
	out.Request.Parameters, out.Request.Resource, out.Review.Command = nil, nil, in.Request.Command
	if out.Review.Stacks == nil {
		out.Review.Stacks = []events.StackPlan{}
	}
	if len(lanes) > 0 && in.Request.Command != events.Deploy {
		out.Review.AddFinding(events.PlanFinding{Kind: events.RunsCommand})
	}
	locked := map[state.ID]bool{}
	for _, id := range out.Stacks() {
		locked[id] = true
	}
	for _, root := range in.Stacks {
		for _, id := range in.States[root].IDs() {
			if stack := in.States[root][id]; locked[root] {
				out.Inputs = append(out.Inputs, Seen{id, stack.Stored.ETag})
			} else {
				idle := Result(stack)
				if in.Request.Command != events.Deploy { // only a template shows that they hold no secret in the clear
					idle.Outputs = nil
				}
				out.Idle = append(out.Idle, idle)
			}
		}
	}
	return out
}

// Result sums up a stack as if nothing in it had changed.
func Result(s *state.Stack) events.StackResult {
	r := events.StackResult{Stack: s.Name, Region: s.Region, Unchanged: len(s.Resources) - len(s.Nested())}
	for name, v := range value.Without(s.Outputs, s.Aliases()...) {
		if r.Outputs == nil {
			r.Outputs = map[string]rawJSON{}
		}
		r.Outputs[name] = rawJSON(value.JSON(v))
	}
	return r
}

// NewStackPlan is a stack's part of a review, with no rows yet.
func NewStackPlan(id state.ID) events.StackPlan {
	return events.StackPlan{
		Stack: id.Name, Region: id.Region,
		Changes: []events.Change{}, OutputChanges: []events.PropertyChange{}, Children: []events.StackPlan{},
	}
}
