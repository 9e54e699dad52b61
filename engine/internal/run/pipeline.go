package run

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stackrun/stackrun/engine/internal/approval"
	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/inbox"
	"github.com/stackrun/stackrun/engine/internal/lease"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/policy"
	"github.com/stackrun/stackrun/engine/internal/runfiles"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// pipeline hosts a run whose states are Lambda calls. Everything between them goes through the store.
type pipeline struct {
	service *Service
	id      string
}

func (h pipeline) store() *store.Store { return h.service.inst.Store }

func (h pipeline) record(ctx context.Context) (*events.Run, error) { return h.store().Run(ctx, h.id) }

func (h pipeline) lastRecord(ctx context.Context) (*events.Run, error) {
	return h.store().LastRun(ctx, h.id)
}

func (h pipeline) updateRecord(ctx context.Context, change func(*events.Run)) (*events.Run, error) {
	return h.store().UpdateRun(ctx, h.id, change)
}

// end releases first, so that whoever sees the run end finds its stacks free.
func (h pipeline) end(ctx context.Context, conclude func(*events.Run), release func() error) (*events.Run, error) {
	if err := release(); err != nil {
		return nil, err
	}
	return h.updateRecord(ctx, conclude)
}

func (h pipeline) app(ctx context.Context, run *events.Run) (*plan.App, error) {
	switch {
	case run.Revert != nil:
		return h.service.inst.App(nil, revertRequest(run.Revert)), nil
	case run.Upload == nil:
		return nil, fault.New(fault.RunInvalid, "Run the command again.", "run %s was not started by an upload", run.ID)
	case run.App == "":
		return nil, fault.New(fault.UploadKeyInvalid, "Upload to <app>/<anything>.zip.", "the key %q names no app", run.Upload.Key)
	}
	return inbox.Open(ctx, h.service.inst, *run.Upload, &h.service.uploads)
}

func (h pipeline) savePlan(ctx context.Context, p *plan.Plan) error {
	encoded, err := runfiles.EncodePlan(p)
	if err != nil {
		return err
	}
	return store.All(
		func() error { return encoded.Save(ctx, h.store()) },
		func() error { return runfiles.SaveParts(ctx, h.store(), p) })
}

func (pipeline) parts(p *plan.Plan) ([]runfiles.EncodedPart, error) { return runfiles.Parts(p) }

func (h pipeline) plan(ctx context.Context, digest string) (*plan.Plan, error) {
	return runfiles.Plan(ctx, h.store(), h.id, digest)
}

func (h pipeline) saveReport(ctx context.Context, lane runfiles.LaneID, report execute.Report) error {
	return runfiles.SaveReport(ctx, h.store(), h.id, lane, report)
}

func (h pipeline) report(ctx context.Context, lane runfiles.LaneID) (execute.Report, error) {
	return runfiles.Report(ctx, h.store(), h.id, lane)
}

func (h pipeline) policy(ctx context.Context) (*policy.Policy, error) {
	rules, err := h.service.gate.Policy(ctx)
	return &rules, err
}

func (h pipeline) judge(scope *command.Scope, p *plan.Plan) (bool, error) {
	if len(p.Lanes) == 0 {
		return false, nil
	}
	gate := h.service.gate.Judge(*scope.Policy, scope.Run.App, p)
	// What is allowed needs no reason, and would only make an approval depend on more of the policy.
	gate.Reasons = slices.DeleteFunc(gate.Reasons, func(r events.GateReason) bool { return r.Effect == events.Allow })
	if scope.Run.Revert != nil {
		approval.Insist(gate, p, "a revert from the night's message always asks")
	}
	p.Review.Gate = gate
	if p.Request.DryRun {
		p.Review.Warnings = append(p.Review.Warnings, approval.Denials(gate)...)
		return false, nil
	}
	return gate.Effect == events.Ask, fault.Join(approval.Denials(gate))
}

func (h pipeline) frozen(ctx context.Context, run *events.Run, p *plan.Plan) (string, error) {
	return h.service.gate.Frozen(ctx, run.App, p)
}

// ask stores the task token that an approver's answer will complete, and asks for that answer.
func (h pipeline) ask(ctx context.Context, prompt events.Prompt, p *plan.Plan) error {
	gate := h.service.gate
	control, err := gate.Await(ctx, prompt)
	if err != nil {
		return err
	}
	run, err := h.updateRecord(ctx, func(run *events.Run) {
		if !approval.Answered(run, control.Round) { // an answer may have moved the run on already
			run.Status, run.Digest, run.Expires = events.AwaitingApproval, control.Digest, time.UnixMilli(control.Expires).UTC()
		}
	})
	if err != nil {
		return err
	}
	newer, err := h.service.findSuperseder(ctx, run, p)
	if err != nil {
		return err
	}
	// Whatever came before the token was stored could not end the wait.
	switch {
	case control.Answer() != nil:
		return gate.Resume(ctx, run, control)
	case control.Cancelled != "":
		return gate.Withdraw(ctx, h.id, events.Cancelled, control.Cancelled)
	case newer != "":
		return gate.Supersede(ctx, h.id, newer)
	}
	h.announce(ctx, run)
	return nil
}

func (h pipeline) signals(ctx context.Context) (signals, error) {
	control, err := h.store().Control(ctx, h.id)
	return signals{cancelled: control.Cancelled != "", verdict: control.Answer(), round: control.Round}, err
}

// Its people read the record for these.
func (pipeline) showPlan(*events.Plan) {}
func (pipeline) showWaiting(string)    {}

func (h pipeline) warn(ctx context.Context, warning *events.Problem) error {
	_, err := h.updateRecord(ctx, func(run *events.Run) { run.Warnings = command.Distinct(run.Warnings, []events.Problem{*warning}) })
	return err
}

func (h pipeline) warnLate(ctx context.Context, warning *events.Problem) {
	slog.WarnContext(ctx, warning.Message, "run", h.id, "code", warning.Code)
}

// takePlace does so before any approval, so that nobody is asked about an upload that a newer one has replaced.
func (h pipeline) takePlace(ctx context.Context, p placing) error {
	result, err := p.raiseMarks(ctx)
	for _, warning := range result.warnings {
		err = errors.Join(err, h.warn(ctx, &warning))
	}
	switch {
	case err != nil:
		return err
	case result.overtaken:
		return command.ErrSuperseded
	case result.stale:
		return errStale
	}
	return nil
}

func (pipeline) startingLanes() {}

func (pipeline) leaseLife() time.Duration { return lease.HandlerLife }

func (pipeline) patience(tries int, _ events.Request) (seconds int, giveUp bool) {
	const (
		maxTries     = 1500 // keeps a queued execution well inside the limit on its history
		longestPause = 30
	)
	return min(1+tries/3, longestPause), tries > maxTries
}

// Between its slices nothing runs that could renew a lease. Its execution shows that it lives.
func (pipeline) startRenewing(share, time.Time) {}
func (pipeline) stopRenewing(share)             {}

func (h pipeline) keeper(sh share) *store.Keeper {
	return sh.leases.Keeper(h.id, sh.plan.Stacks(), h.leaseLife())
}

func (pipeline) rest(_ context.Context, pause time.Duration) time.Duration { return pause }

func (h pipeline) lanesAtOnce(ctx context.Context, lanes int) int {
	return h.service.inst.LanesAtOnce(ctx, lanes)
}

func (h pipeline) equip(ctx context.Context, env *execute.Env, work sliceWork) {
	env.Leases = work.leases.Keeper(h.id, work.stacks, h.leaseLife())
	env.Leases.Writing = work.writing
	var cancelled atomic.Bool
	cancelled.Store(work.cancelled)
	env.Cancelled = cancelled.Load
	go h.service.watchForCancel(ctx, h.id, &cancelled)
}
