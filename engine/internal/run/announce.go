package run

import (
	"context"
	"log/slog"

	"github.com/stackrun/stackrun/engine/internal/publish"
	"github.com/stackrun/stackrun/engine/internal/runfiles"
	"github.com/stackrun/stackrun/events"
)

func (h pipeline) publish(ctx context.Context, run *events.Run) {
	if run.ActsForApp() && run.Status.Ended() {
		publish.New(h.service.inst).Run(ctx, run)
	}
}

func (h pipeline) announce(ctx context.Context, run *events.Run) {
	if !run.ActsForApp() {
		return
	}
	if err := h.announceUntilCurrent(ctx, run); err != nil {
		slog.WarnContext(ctx, "the run was not announced", "run", h.id, "error", err)
	}
}

// announceUntilCurrent reads the record again after it has shown it. The run may have moved on meanwhile, and what
// another handler showed of that may have arrived first.
func (h pipeline) announceUntilCurrent(ctx context.Context, run *events.Run) error {
	for {
		review, err := runfiles.Review(ctx, h.store(), run)
		if err != nil {
			return err
		}
		if err := h.service.notifier.Announce(ctx, run, review); err != nil || run.Status.Ended() {
			return err
		}
		latest, err := h.record(ctx)
		if err != nil || standsAlike(run, latest) {
			return err
		}
		run = latest
	}
}

func standsAlike(a, b *events.Run) bool {
	return a.Status == b.Status && a.Wave == b.Wave && a.Digest == b.Digest && a.Waiting == b.Waiting && len(a.Decisions) == len(b.Decisions)
}
