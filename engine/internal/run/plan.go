package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/approval"
	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lease"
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
	out := events.Payload{Run: in.Run, Digest: in.Digest, Round: in.Round + 1, Tries: in.Tries, Next: events.NextFinish}
	if out.Round > maxRounds {
		return out, fault.New(fault.LockError, "Run again when fewer runs compete.", "its stacks changed under it %d times", maxRounds)
	}
	survey, err := s.survey(ctx, h)
	if err != nil {
		return out, err
	}
	survey.Again = in.Round > 0
	p, err := survey.Plan(s.commands)
	if err == nil && !p.Provisional {
		p.Approval, err = h.judge(ctx, survey, p)
	}
	if err == nil {
		err = s.takePlace(ctx, h, survey, p)
	}
	if err != nil {
		noteOrigin(ctx, h, survey)
	}
	if errors.Is(err, command.ErrSuperseded) {
		out.Outcome = events.Superseded
		if in.Digest != "" { // Finish knows its stacks from the last plan
			return out, nil
		}
		return out, s.warnOfDropped(ctx, h, slices.Collect(maps.Keys(survey.Leases)))
	}
	if err != nil {
		return out, err
	}
	hasWork := len(p.Lanes) > 0 && !p.Request.DryRun
	p.Review.Digest = p.Sum()
	out.Digest = p.Review.Digest

	_, simulated := survey.World.Notes()
	run, err := storePlan(ctx, h, p, simulated)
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

// survey opens what a run asks for.
func (s *Service) survey(ctx context.Context, h host) (*command.Survey, error) {
	run, err := h.lastRecord(ctx)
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
	survey := command.NewSurvey(ctx, s.inst, app)
	survey.Run = run
	return survey, nil
}

// noteOrigin is for an upload that gets no plan, with which its record would learn its origin.
func noteOrigin(ctx context.Context, h host, survey *command.Survey) {
	if origin := survey.App.Request.Origin; origin != survey.Run.Origin {
		_, _ = h.updateRecord(ctx, func(run *events.Run) { run.Origin = origin }) // why it has no plan matters more
	}
}

// takePlace enters a run in the upload order, if its command has one and its plan is more than provisional.
func (s *Service) takePlace(ctx context.Context, h host, survey *command.Survey, p *plan.Plan) error {
	mark := s.commands[p.Request.Command].Mark(survey.Run, p.Request)
	if mark == "" || p.Provisional {
		return nil
	}
	return h.takePlace(ctx, placing{s, survey.Run, p, mark, survey.Leases})
}

// storePlan saves a plan, and has the run's record name it.
func storePlan(ctx context.Context, h host, p *plan.Plan, simulated []string) (run *events.Run, err error) {
	name := func(run *events.Run) {
		run.Command, run.DryRun, run.Simulated = p.Request.Command, p.Request.DryRun, simulated
		run.Origin = p.Request.Origin
		if !p.Provisional && run.Status != events.Running { // a late duplicate must not hide the plan that runs
			run.Digest, run.Gate = p.Review.Digest, p.Review.Gate
		}
	}
	err = store.All(
		func() error { return h.savePlan(ctx, p) },
		func() (err error) { run, err = h.updateRecord(ctx, name); return })
	return run, err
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

// superseder names the newer run that has superseded an upload, or is empty.
func (s *Service) superseder(run *events.Run, p *plan.Plan, leases []store.Lease) string {
	mark := s.commands[p.Request.Command].Mark(run, p.Request)
	if run.Upload == nil || mark == "" || p.Ties.Awaited {
		return ""
	}
	return lease.Newer(mark, leases)
}
