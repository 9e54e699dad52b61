package engine

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/job"
	"github.com/stackrun/stackrun/events"
)

// InstallPolicy checks an approval policy, and puts it into effect. name is its file's, for errors.
func (e *Engine) InstallPolicy(ctx context.Context, name string, text []byte) error {
	return e.gate.Install(ctx, name, text)
}

// Policy gives the text of the installed policy file, or nil and the preset that applies without one.
func (e *Engine) Policy(ctx context.Context) (text []byte, preset Approval, err error) {
	text, err = e.gate.Installed(ctx)
	return text, Approval(e.inst.Approval), err
}

// CheckPolicy previews a job, and gives what a policy would make of it as an upload of an app.
// A nil text stands for the policy that is in effect.
func (e *Engine) CheckPolicy(ctx context.Context, j Job, app, name string, text []byte) (*events.Gate, error) {
	return e.runs.CheckPolicy(ctx, job.Job(j), app, name, text)
}

// Freeze holds each run that has not begun and would change matching stacks, until Unfreeze.
func (e *Engine) Freeze(ctx context.Context, freeze events.Freeze) error {
	return e.gate.Freeze(ctx, freeze)
}

// Unfreeze lifts the freeze with a scope's App and Stacks, or all if scope is nil. It gives those that are left.
func (e *Engine) Unfreeze(ctx context.Context, scope *events.Freeze) ([]events.Freeze, error) {
	return e.gate.Unfreeze(ctx, scope)
}

// Freezes lists those in effect.
func (e *Engine) Freezes(ctx context.Context) ([]events.Freeze, error) { return e.gate.Freezes(ctx) }
