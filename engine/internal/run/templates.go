package run

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/scrub"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
)

// keepTemplates stores, for the nightly scrub, the templates of the stacks that a run completed, and deletes those
// of the stacks that are gone. It works beside the rest of Finish, and a failure changes no outcome.
func keepTemplates(ctx context.Context, h host, end ending) (wait func()) {
	at := end.inst.Now() // the leases are still held
	forget := func(_ int, id state.ID) error { return end.inst.Store.ForgetTemplates(ctx, id) }
	var work sync.WaitGroup
	work.Go(func() {
		err := store.All(
			func() error { return storeTemplates(ctx, h, end, at) },
			func() error { return store.Each(end.gone(), forget) })
		if err != nil {
			h.warnLate(ctx, end.placed(fault.New(fault.TemplatesNotKept, "Run it again, so that the nightly scrub has them.",
				"the stacks' kept templates were not updated: %v", err)))
		}
	})
	return work.Wait
}

// previewTemplates looks at the kept templates that a plan will replace, so that Finish can write without a look of its own.
func (s *Service) previewTemplates(ctx context.Context, p *plan.Plan) {
	if !s.commands[p.Request.Command].KeepsTemplates {
		return
	}
	_ = store.Each(s.changing(p), func(_ int, sh share) error {
		return store.Each(sh.plan.Stacks(), func(_ int, id state.ID) error {
			if hasState := len(sh.plan.Known(id)) > 0; hasState {
				sh.inst.Store.PreviewTemplates(ctx, id)
			}
			return nil
		})
	})
}

// gone lists the stacks whose state the run has deleted.
func (e ending) gone() []state.ID {
	var gone []state.ID
	for _, report := range e.reports {
		gone = append(gone, report.Gone...)
	}
	return gone
}

// completed lists the top-level stacks whose state now matches the run's templates.
func (e ending) completed() []state.ID {
	if !e.command.KeepsTemplates || e.plan.Request.DryRun || !command.RanItsCourse(e.last) {
		return nil
	}
	var completed []state.ID
	for i, report := range e.reports {
		succeeded := report.Done && !report.Cancelled && !report.Unbaked && len(report.Errors) == 0
		if succeeded && i < len(e.plan.Lanes) {
			lane := e.plan.Lanes[i]
			isBystander := func(id state.ID) bool { return plan.IsBystander(lane.Steps, id) }
			completed = append(completed, slices.DeleteFunc(slices.Clone(lane.Stacks), isBystander)...)
		}
	}
	for _, idle := range e.plan.Idle {
		id := state.ID{Name: idle.Stack, Region: idle.Region}
		if id == id.Root() && e.command.Deploys {
			completed = append(completed, id)
		}
	}
	gone := e.gone()
	return slices.DeleteFunc(completed, func(id state.ID) bool { return slices.Contains(gone, id) })
}

// offered lists the top-level stacks whose templates are kept for want of better ones.
func (e ending) offered() []state.ID {
	if e.command.OffersTemplates == nil || e.plan.Request.DryRun || !command.RanItsCourse(e.last) {
		return nil
	}
	return e.command.OffersTemplates(e.plan)
}

func storeTemplates(ctx context.Context, h host, end ending, at time.Time) error {
	offered := end.offered()
	stacks := append(end.completed(), offered...)
	if len(stacks) == 0 {
		return nil
	}
	run, err := h.lastRecord(ctx)
	if err != nil {
		return err
	}
	app, err := h.app(ctx, run)
	if err != nil || app.Assembly == nil {
		return err
	}
	app = app.In(end.inst.Account)
	return store.Each(stacks, func(_ int, id state.ID) error {
		stack := app.Stack(id)
		if stack == nil {
			return nil
		}
		source, err := scrub.Load(app, stack)
		if err != nil || source.Refusal != nil {
			return err
		}
		if slices.Contains(offered, id) {
			isUsable := func(kept []byte) bool { return scrub.Decode(id, kept).Refusal == nil }
			return end.inst.Store.OfferTemplates(ctx, id, source.Encode(), isUsable)
		}
		isNew := slices.Contains(end.plan.Stacks(), id) && len(end.plan.Known(id)) == 0
		return end.inst.Store.KeepTemplates(ctx, id, source.Encode(), at, isNew)
	})
}
