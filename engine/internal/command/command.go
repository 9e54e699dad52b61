// Package command is where a command plugs into a run.
//
// Every command goes through the same states: plan, approval, lock, slices and finish. A Command says what differs.
// To add one, write a package below this one that exports a Command, and list it in engine/commands.go.
//
// A scope is what one round of planning covers: the run's stacks, or those of its present wave, by account.
// A survey is the reading that comes before one account's plan: it checks the run's place in the upload order of its
// stacks, and reads their state. A planner gets a Survey, and asks it for what it needs. It never sees two accounts.
package command

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/lease"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// Command is what a run needs to know of one command. Only Plan is required.
type Command struct {
	// Select gives the stacks of the assembly, in any account, that a request means. If it is nil, the command works on
	// state alone, and its planner asks Survey.Stored.
	Select func(*plan.App) ([]*assembly.Stack, error)
	// Resources, if set, gives the names of resources by which a request without stacks picks them. Its planner asks Survey.Holding.
	Resources func(events.Request) []string
	// Unreached, if set, gives the plan for the stacks of an account that the run cannot reach, and the others go on.
	// Otherwise such an account refuses the run.
	Unreached func(in plan.Input, why *events.Problem) *plan.Plan
	// Plan works out the steps in one account.
	Plan func(*Survey) (*plan.Plan, error)
	// Confirms reports whether a direct run without --yes asks before it carries out a plan. If it is nil, none asks.
	// For an upload, the installation's policy decides.
	Confirms func(*plan.Plan) bool
	// ConfirmsAtTerminal is Confirms for a plan that goes ahead where there is nobody to ask.
	ConfirmsAtTerminal func(*plan.Plan) bool

	// Ordered says that its runs take part in the upload order: a newer one supersedes an upload that has not begun.
	Ordered bool
	// Deploys says that it puts the selected stacks' templates into effect, also where that takes no step. Its
	// app claims a new stack at once and keeps one that was rolled back, and --allow-unaddressed applies.
	Deploys bool
	// TakesDummies says that it puts no template into effect, so that a missing context value does not stop it.
	TakesDummies bool
	// ConsumersFirst says that a stack is done before those in other accounts that it depends on, and not after.
	ConsumersFirst bool
	// SelectsUnsettled says that --all and patterns also select a stack that has only an open journal.
	SelectsUnsettled bool
	// KeepsTemplates says that the templates of the stacks that it completes are stored for the nightly scrub.
	KeepsTemplates bool
	// OffersTemplates, if set, lists the stacks whose templates are stored for the nightly scrub unless a deploy's or
	// an import's are. Those are known to match state, and these are not.
	OffersTemplates func(*plan.Plan) []state.ID

	// Slice, if set, carries out the steps whose kind is SliceKind, in place of the executor.
	// The state machine needs a state for that kind.
	Slice     func(context.Context, Slice) (execute.Outcome, error)
	SliceKind events.Next
	// Conclude, if set, has the last word on the record of a run that has ended. The plan is empty if none was made.
	Conclude func(run *events.Run, last events.Payload, p *plan.Plan)
}

// Slice is what a command's own slice works with.
type Slice struct {
	Installation *installation.Installation
	Env          execute.Env
	Lane         events.Lane
	// Earlier reads what the lane's last slice reported.
	Earlier func() (execute.Report, error)
}

// Always is the Confirms of a command that asks about every plan.
func Always(*plan.Plan) bool { return true }

// UnlessForced is the Confirms of a command for which --force means --yes.
func UnlessForced(p *plan.Plan) bool { return !p.Request.Force }

// Table has each command by its name.
type Table map[events.Command]Command

// RunSlice runs a slice of a lane, with the plan's command if the next kind of step is its own, or else with the executor.
func (t Table) RunSlice(ctx context.Context, s Slice) (execute.Outcome, error) {
	if c := t[s.Env.Plan.Request.Command]; c.Slice != nil && c.SliceKind == s.Lane.Next {
		return c.Slice(ctx, s)
	}
	return execute.Slice(ctx, s.Env, s.Lane)
}

// Mark is a run's place in the upload order. It is empty if the run takes no part in that.
func (c Command) Mark(run *events.Run, request events.Request) string {
	if !c.Ordered || request.DryRun {
		return ""
	}
	return lease.Mark(run)
}
