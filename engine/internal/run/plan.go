package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stackrun/stackrun/engine/internal/approval"
	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// maxRounds bounds how often a run plans again because its stacks keep changing.
const maxRounds = 200

// Plan works out a run's steps, and answers whether it needs approval, a lock, or nothing.
func (s *Service) Plan(ctx context.Context, in events.Payload) (events.Payload, error) {
	h := s.host(in.Run)
	out, err := s.planRound(ctx, h, in)
	if errors.Is(err, errStale) { // its marks now keep older runs out, so once more is enough
		out, err = s.planRound(ctx, h, in)
	}
	return endOnRefusal(ctx, h, in, out, err)
}

// errStale says that an older run may have changed a stack while the plan was made. It is a lost race, so it may be retried.
var errStale = fmt.Errorf("a stack may have changed while it was planned: %w", store.ErrConflict)

func (s *Service) planRound(ctx context.Context, h host, in events.Payload) (events.Payload, error) {
	out := events.Payload{Run: in.Run, Digest: in.Digest, Round: in.Round + 1, Tries: in.Tries, Wave: in.Wave, Next: events.NextFinish}
	if out.Round > maxRounds {
		return out, fault.New(fault.LockError, "Run again when fewer runs compete.", "its stacks changed under it %d times", maxRounds)
	}
	if in.Wave > 1 { // the wave before may have had nothing left to cancel
		if said, err := h.signals(ctx); err != nil || said.cancelled {
			out.Outcome = events.Cancelled
			return out, err
		}
	}
	scope, err := s.scope(ctx, h, in)
	if err != nil {
		return out, err
	}
	p, err := scope.Plan()
	if err == nil && !p.Provisional {
		p.Approval, err = h.judge(scope, p)
	}
	if err == nil {
		err = s.takePlace(ctx, h, scope, p)
	}
	if err != nil {
		noteUnplanned(ctx, h, scope)
	}
	if errors.Is(err, command.ErrSuperseded) {
		out.Outcome = events.Superseded
		if in.Digest != "" { // Finish knows its stacks from the last plan
			return out, nil
		}
		return out, s.warnOfDropped(ctx, h, surveyed(scope))
	}
	if err != nil {
		return out, err
	}
	hasWork := len(p.Lanes) > 0 && !p.Request.DryRun
	p.Review.Digest = p.Sum()
	out.Digest = p.Review.Digest

	run, err := storePlan(ctx, h, scope, p)
	if err != nil {
		return out, err
	}
	if !p.Provisional && out.Digest != in.Digest {
		h.showPlan(&p.Review)
	}
	switch {
	case p.Approval && !approval.Granted(run, &p.Review):
		out.Next, out.WaitSeconds = events.NextApprove, int(max(s.inst.ApprovalTimeout/time.Second, 1))
	case hasWork:
		out.Next = events.NextLock
	}
	return out, nil
}

// scope opens what a run asks for.
func (s *Service) scope(ctx context.Context, h host, in events.Payload) (*command.Scope, error) {
	read := h.lastRecord
	if in.Wave > 1 {
		read = h.record
	}
	run, err := read(ctx)
	if err != nil {
		return nil, err
	}
	app, err := h.app(ctx, run)
	if err != nil {
		return nil, err
	}
	// An upload's record learns its command with the plan, which is too late if that command concludes a failed one.
	if name := app.Request.Command; s.commands[name].Conclude != nil && run.Command != name {
		if _, err := h.updateRecord(ctx, func(run *events.Run) { run.Command = name }); err != nil {
			return nil, err
		}
	}
	rules, err := h.policy(ctx)
	return &command.Scope{
		Ctx: ctx, Home: s.inst, App: app, Command: s.commands[app.Request.Command], Run: run, Again: in.Round > 0, Policy: rules,
	}, err
}

// noteUnplanned is for a round that gets no plan, with which the record would learn its origin, accounts and waves.
func noteUnplanned(ctx context.Context, h host, scope *command.Scope) {
	if isNews := scope.App.Request.Origin != scope.Run.Origin || len(scope.Accounts)+len(scope.Waves) > 0; isNews {
		_, _ = h.updateRecord(ctx, func(run *events.Run) { noteScope(run, scope) }) // why it has no plan matters more
	}
}

// noteScope enters in the record what the first wave's rounds find out about the whole run.
func noteScope(run *events.Run, scope *command.Scope) {
	run.Origin = scope.App.Request.Origin
	if run.Wave <= 1 && run.Status != events.Running {
		run.Accounts, run.Wave, run.Waves = scope.Accounts, scope.Wave, scope.Waves
	}
}

// takePlace enters a run in the upload order, if its command has one and its plan is more than provisional.
func (s *Service) takePlace(ctx context.Context, h host, scope *command.Scope, p *plan.Plan) error {
	mark := scope.Command.Mark(scope.Run, p.Request)
	if mark == "" || p.Provisional {
		return nil
	}
	return h.takePlace(ctx, placing{s, scope.Run, p, mark, surveyed(scope)})
}

// storePlan saves a plan, and has the run's record name it.
func storePlan(ctx context.Context, h host, scope *command.Scope, p *plan.Plan) (run *events.Run, err error) {
	name := func(run *events.Run) {
		run.Command, run.DryRun = p.Request.Command, p.Request.DryRun
		run.Simulated = command.Distinct(run.Simulated, scope.Simulated())
		noteScope(run, scope)
		if !p.Provisional && !isPastPlanning(run, p) {
			run.Digest, run.Gate = p.Review.Digest, p.Review.Gate
		}
	}
	err = store.All(
		func() error { return h.savePlan(ctx, p) },
		func() (err error) { run, err = h.updateRecord(ctx, name); return })
	return run, err
}

// isPastPlanning reports whether the handler that has a plan is a late duplicate, which must not hide what runs now.
func isPastPlanning(run *events.Run, p *plan.Plan) bool {
	return run.Status == events.Running || run.Wave > p.Review.Wave
}

// PromptWait asks for approval of a plan. The answer completes the prompt's task.
func (s *Service) PromptWait(ctx context.Context, prompt events.Prompt) error {
	h := s.host(prompt.Payload.Run)
	p, err := h.plan(ctx, prompt.Payload.Digest)
	if err != nil {
		return err
	}
	return h.ask(ctx, prompt, p)
}
