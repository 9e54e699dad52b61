package simulation

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Handlers answers for every custom resource's handler at once, with a made-up id and no
// attributes, so that an assembly can be rehearsed where its functions cannot run.
func Handlers() resource.Provider { return handlers{} }

type handlers struct{}

func (handlers) Create(_ context.Context, r resource.Request) (resource.Result, error) {
	return resource.Result{ID: value.Placeholder + "-" + r.Token}, nil
}

func (handlers) Update(_ context.Context, r resource.Request) (resource.Result, error) {
	return resource.Result{ID: r.ID}, nil
}

func (handlers) Delete(context.Context, resource.Request) (resource.Result, error) {
	return resource.Result{}, nil
}

func (handlers) Read(context.Context, resource.Request) (resource.Result, error) {
	return resource.Result{}, resource.ErrUnreadable
}

func (handlers) Probe(context.Context, resource.Request) (resource.Result, error) {
	return resource.Result{}, resource.ErrNotFound
}

// Find reports nothing, since a simulated Create leaves nothing behind.
func (handlers) Find(context.Context, resource.Request) (resource.Result, error) {
	return resource.Result{}, resource.ErrNotFound
}

// Traits are the real provider's, so that a rehearsal takes the same path through the executor.
func (handlers) Traits() resource.Traits { return resource.Traits{RunsUserCode: true} }

func (handlers) Gaps(value.Object) []string { return nil }

// unanswered has the planner refuse a custom resource, where a deploy would otherwise wait for its handler in vain.
type unanswered struct{ resource.Provider }

func (unanswered) Check(value.Object) error {
	return fault.New(fault.SandboxRunsNoCode, "Start the sandbox again as `stackrun local --simulate`, which stands in for handlers.",
		"this is a custom resource, and the sandbox cannot run its handler")
}
