package custom

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Simulated answers for every handler at once, with a made-up id and no attributes, so that
// an assembly can be rehearsed where its functions cannot run.
func Simulated() resource.Provider { return simulated{} }

type simulated struct{}

func (simulated) Create(_ context.Context, r resource.Request) (resource.Result, error) {
	return resource.Result{ID: value.Placeholder + "-" + r.Token}, nil
}

func (simulated) Update(_ context.Context, r resource.Request) (resource.Result, error) {
	return resource.Result{ID: r.ID}, nil
}

func (simulated) Delete(context.Context, resource.Request) (resource.Result, error) {
	return resource.Result{}, nil
}

func (simulated) Read(context.Context, resource.Request) (resource.Result, error) {
	return resource.Result{}, resource.ErrUnreadable
}

// Find reports nothing, since a simulated Create leaves nothing behind.
func (simulated) Find(context.Context, resource.Request) (resource.Result, error) {
	return resource.Result{}, resource.ErrNotFound
}

func (simulated) Gaps(value.Object) []string { return nil }
