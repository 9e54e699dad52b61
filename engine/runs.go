package engine

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/runfiles"
	"github.com/stackrun/stackrun/events"
)

// Runs gives the records of the newest runs, newest first. A limit of zero gives all.
func (e *Engine) Runs(ctx context.Context, limit int) ([]*events.Run, error) {
	return e.inst.Store.Runs(ctx, limit)
}

// Run gives a run's record. While it runs, that has the operations that its lanes have reported.
func (e *Engine) Run(ctx context.Context, id string) (*events.Run, error) {
	return runfiles.Progress(ctx, e.inst.Store, id)
}

// Review gives a run's latest plan, or nil if it has made none.
func (e *Engine) Review(ctx context.Context, run *events.Run) (*events.Plan, error) {
	return runfiles.Review(ctx, e.inst.Store, run)
}

// Decide answers a run that waits for approval. Only the first answer counts. An empty
// Digest stands for the plan that waits, and By is ignored: AWS says who the caller is.
func (e *Engine) Decide(ctx context.Context, id string, decision events.Decision) error {
	return e.gate.Decide(ctx, id, decision)
}

// Cancel asks a run to stop. It finishes the operations that it has begun, and undoes nothing.
func (e *Engine) Cancel(ctx context.Context, id string) error { return e.gate.Cancel(ctx, id) }
