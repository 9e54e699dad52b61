package notify

import (
	"context"
	"io"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/report"
	"github.com/stackrun/stackrun/engine/internal/runfiles"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// Page writes a run's report page. The plan may be nil.
func (n *Notifier) Page(ctx context.Context, w io.Writer, run *events.Run, review *events.Plan) error {
	shown, err := n.planToShow(ctx, run, review)
	if err != nil {
		return err
	}
	return report.HTML(w, run, shown)
}

// planToShow is a run's latest plan while the run goes on, as that is the one to approve. Afterwards it is
// the plans of all its waves, or with an error still the latest.
func (n *Notifier) planToShow(ctx context.Context, run *events.Run, latest *events.Plan) (*events.Plan, error) {
	if !run.Status.Ended() || !report.HasWaves(run) {
		return latest, nil
	}
	plans := make([]*events.Plan, len(run.Waves))
	err := store.Each(run.Waves, func(i int, wave events.WaveResult) (err error) {
		if wave.Digest != run.Digest {
			plans[i], err = runfiles.Review(ctx, n.inst.Store, &events.Run{ID: run.ID, Digest: wave.Digest})
		}
		return err
	})
	plans = slices.DeleteFunc(append(plans, latest), func(p *events.Plan) bool { return p == nil })
	if err != nil || len(plans) == 0 {
		return latest, err
	}
	return report.Join(plans), nil
}
