// Package approval is a pipeline run's wait for a person.
//
// The run's execution waits on a task token. The token, the first verdict and a request to cancel are kept in one
// item of the lock table, the run's control. A verdict is bound to a plan's digest, and is a person's answer or
// a withdrawal: the run was cancelled, or a newer one superseded it.
package approval

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// Gate answers the waits of one installation.
type Gate struct{ inst *installation.Installation }

// NewGate makes no call.
func NewGate(inst *installation.Installation) *Gate { return &Gate{inst} }

// Required reports whether the installation's policy has an upload's plan wait for a person.
func (g *Gate) Required(p *plan.Plan) bool {
	switch g.inst.Approval {
	case installation.ApproveAlways:
		return true
	case installation.ApproveDestructive:
		return len(p.Review.Destructive) > 0
	}
	return false
}

// Await stores the task token, and gives the control as it then is.
func (g *Gate) Await(ctx context.Context, prompt events.Prompt) (store.Control, error) {
	in := prompt.Payload
	expires := g.inst.Now().Add(time.Duration(in.WaitSeconds) * time.Second)
	return g.inst.Store.Await(ctx, in.Run, store.Control{Token: prompt.Token, Digest: in.Digest, Round: in.Round, Expires: expires.UnixMilli()})
}

// Decide answers a run that waits, if isShown accepts the digest of its plan. Only the first answer counts.
func (g *Gate) Decide(ctx context.Context, id string, decision events.Decision, isShown func(digest string) bool) error {
	var run *events.Run
	var control store.Control
	err := store.All(
		func() (err error) { run, err = g.inst.Store.Run(ctx, id); return },
		func() (err error) { control, err = g.inst.Store.Control(ctx, id); return })
	if err != nil {
		return err
	}
	neverAsked, endedUnanswered := control.Token == "", run.Status.Ended() && control.Answer() == nil
	switch {
	case neverAsked || endedUnanswered:
		return fault.New(fault.RunNotWaiting, "", "run %s is not waiting for approval: its status is %s", id, run.Status)
	case !isShown(control.Digest):
		return fault.New(fault.PlanChanged, "Review the new plan.", "the plan of run %s has changed since that one", id)
	}

	decision.By, decision.Digest, decision.At = cmp.Or(decision.By, g.inst.Caller), control.Digest, g.inst.Now()
	control, first, err := g.inst.Store.Decide(ctx, id, Verdict(decision))
	if err != nil {
		return err
	}
	answer := control.Answer()
	switch {
	case answer == nil && control.Digest != decision.Digest:
		return fault.New(fault.PlanChanged, "Review the new plan.", "the plan of run %s has just changed", id)
	case answer == nil:
		return fault.New(fault.RunNotWaiting, "Upload again.", "the wait of run %s has expired", id)
	}
	// Sent also for a later answer, in case the first one's sender died before it could.
	if err := g.Resume(ctx, run, control); err != nil || first {
		return err
	}
	return fault.New(fault.AlreadyDecided, "", "run %s was already %s by %s", id, cmp.Or(answer.Outcome, "approved"), answer.By)
}

// Resume hands the control's verdict to the execution, if it still waits.
func (g *Gate) Resume(ctx context.Context, run *events.Run, control store.Control) error {
	output, err := json.Marshal(Answer(run.ID, control.Round, *control.Answer()))
	if err != nil {
		return err
	}
	in := &sfn.SendTaskSuccessInput{TaskToken: &control.Token, Output: new(string(output))}
	_, err = g.inst.StepFunctions(run.Execution).SendTaskSuccess(ctx, in)
	if code := cloud.Code(err); code == "TaskTimedOut" || code == "TaskDoesNotExist" {
		return nil
	}
	return err
}

// Withdraw ends a run's wait with an outcome, if it still waits.
func (g *Gate) Withdraw(ctx context.Context, id string, outcome events.Status, by string) error {
	control, err := g.inst.Store.Control(ctx, id)
	if err != nil {
		return err
	}
	if waits := control.Token != "" && control.Answer() == nil; !waits {
		return nil
	}
	withdrawal := store.Verdict{Decision: events.Decision{By: by, Digest: control.Digest, At: g.inst.Now()}, Outcome: outcome}
	control, first, err := g.inst.Store.Decide(ctx, id, withdrawal)
	if err != nil || !first {
		return err
	}
	run, err := g.inst.Store.LastRun(ctx, id)
	if err != nil {
		return err
	}
	return g.Resume(ctx, run, control)
}

// Supersede withdraws a run in favour of a newer one.
func (g *Gate) Supersede(ctx context.Context, id, newer string) error {
	return g.Withdraw(ctx, id, events.Superseded, "run "+newer)
}

// Cancel asks a run to stop, and withdraws it if it waits.
func (g *Gate) Cancel(ctx context.Context, id string) error {
	run, err := g.inst.Store.Run(ctx, id)
	if err != nil {
		return err
	}
	if run.Status.Ended() {
		return fault.New(fault.RunEnded, "", "run %s has ended already, as %s", id, run.Status)
	}
	by := cmp.Or(g.inst.Caller, "someone")
	if _, err := g.inst.Store.Cancel(ctx, id, by, g.inst.Now()); err != nil {
		return err
	}
	return g.Withdraw(ctx, id, events.Cancelled, by)
}
