// Package approval is a pipeline's gate: its policy file and freezes, and a run's wait for a person.
//
// The run's execution waits on a task token. The token, the first verdict and a request to cancel are kept in one
// item of the lock table, the run's control. A verdict is bound to a plan's digest, and is a person's answer or
// a withdrawal: the run was cancelled, or a newer one superseded it.
package approval

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/policy"
	"github.com/stackrun/stackrun/engine/internal/slack"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Gate answers the waits of one installation.
type Gate struct{ inst *installation.Installation }

// NewGate makes no call.
func NewGate(inst *installation.Installation) *Gate { return &Gate{inst} }

// Await stores the task token, and gives the control as it then is.
func (g *Gate) Await(ctx context.Context, prompt events.Prompt) (store.Control, error) {
	in := prompt.Payload
	expires := g.inst.Now().Add(time.Duration(in.WaitSeconds) * time.Second)
	return g.inst.Store.Await(ctx, in.Run, store.Control{Token: prompt.Token, Digest: in.Digest, Round: in.Round, Expires: expires.UnixMilli()})
}

// Decide answers a run that waits, in the caller's name. An empty digest stands for the plan that waits.
func (g *Gate) Decide(ctx context.Context, id string, decision events.Decision) error {
	isShown := func(digest string) bool { return decision.Digest == "" || decision.Digest == digest }
	return g.decide(ctx, id, decision, isShown, func(run *events.Run, v *store.Verdict) (err error) {
		if v.Proof, err = g.sign(ctx, id, v.Decision); err != nil {
			return err
		}
		v.Decision, err = g.Verify(ctx, run, *v) // the pipeline does that again; this tells the caller of a fault
		if err != nil {
			return err
		}
		return requireWanted(run, v.Decision)
	})
}

// Click answers a run that waits, for a member whom Slack has vouched for.
func (g *Gate) Click(ctx context.Context, workspace *slack.Client, click slack.Click) error {
	decision := events.Decision{Approved: click.Approved, By: click.By()}
	return g.decide(ctx, click.Run, decision, click.Matches, func(run *events.Run, v *store.Verdict) (err error) {
		inSlack := slices.DeleteFunc(approversOf(run), func(approver string) bool { return !policy.IsSlackID(approver) })
		standing, err := workspace.Among(ctx, click.User, inSlack)
		if err != nil {
			return err
		}
		v.As = strings.Join(standing, " ")
		if err := requireWanted(run, v.Decision); err != nil {
			return err
		}
		_, err = g.inst.Store.Put(ctx, receiptKey(run.ID, v.Decision), []byte(value.JSON(v.Decision)))
		return err
	})
}

// requireWanted refuses an approval that would bring a run no further. Any approver may reject.
func requireWanted(run *events.Run, d events.Decision) error {
	outstanding := policy.Outstanding(run.Gate, approvals(run, d.Digest))
	answersOne := slices.ContainsFunc(outstanding, func(reason events.GateReason) bool { return policy.Answers(d, reason) })
	if !d.Approved || len(outstanding) == 0 || answersOne {
		return nil
	}
	return fault.New(fault.NotAnApprover, "Ask one of them.", "%s may not approve this: %s", d.By, outstanding[0])
}

// decide stores a verdict, if isShown accepts the digest of the plan that waits. Only the first answer counts.
// identify adds to the verdict who gives it.
func (g *Gate) decide(
	ctx context.Context, id string, decision events.Decision, isShown func(digest string) bool,
	identify func(*events.Run, *store.Verdict) error,
) error {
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

	decision.Digest, decision.Round, decision.At = control.Digest, control.Round, g.inst.Now()
	verdict := Verdict(decision)
	if err := identify(run, &verdict); err != nil {
		return err
	}
	control, first, err := g.inst.Store.Decide(ctx, id, verdict)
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
