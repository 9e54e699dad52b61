package run

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/job"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/policy"
	"github.com/stackrun/stackrun/events"
)

// Preview plans a job without a run, and stores nothing.
func (s *Service) Preview(ctx context.Context, j job.Job) (*events.Plan, error) {
	p, err := s.preview(ctx, j, "", nil)
	if err != nil {
		return nil, err
	}
	return &p.Review, nil
}

// CheckPolicy gives what a policy file, or without one the policy in effect, makes of a job's preview.
func (s *Service) CheckPolicy(ctx context.Context, j job.Job, app, file string, text []byte) (gate *events.Gate, err error) {
	var rules policy.Policy
	if text == nil {
		rules, err = s.gate.Policy(ctx)
	} else {
		rules, err = policy.Parse(file, text)
	}
	if err != nil {
		return nil, err
	}
	p, err := s.preview(ctx, j, app, &rules)
	if err != nil {
		return nil, err
	}
	return s.gate.Judge(rules, app, p), nil
}

// preview keeps to the accounts and waves that the rules, if there are any, have for an app.
func (s *Service) preview(ctx context.Context, j job.Job, app string, rules *policy.Policy) (*plan.Plan, error) {
	j = j.WithDefaults()
	j.Request.DryRun = true
	if err := j.Check(); err != nil {
		return nil, err
	}
	opened, err := j.Open()
	if err != nil {
		return nil, err
	}
	if opened != nil {
		defer opened.Close() //nolint:errcheck // it is only read
	}
	scope := command.Scope{
		Ctx: ctx, Home: s.inst, App: s.inst.App(opened, j.Request), Command: s.commands[j.Request.Command],
		Run: &events.Run{App: app}, Preview: true, Policy: rules,
	}
	return scope.Plan()
}
