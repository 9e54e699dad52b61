package run

import (
	"context"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// The exports index is one file for a region, so it is written once for a run. If each lane wrote it, the
// bytes moved would grow with the square of the number of stacks.

// reindex has the index say what the state of some stacks says. It gives a warning, or nil.
func (sh share) reindex(ctx context.Context, stacks store.Reindexing) *events.Problem {
	err := sh.inst.Store.Reindex(ctx, stacks, sh.inst.Now())
	if err == nil {
		return nil
	}
	return sh.placed(fault.New(fault.IndexStale, "", "the exports index was not updated, so imports will scan state: %v", err))
}

// toReindex has the stacks that the executor has finished with, and those of a deploy that needed no change.
func (e ending) toReindex() store.Reindexing {
	var stacks store.Reindexing
	if e.plan.Request.DryRun {
		return stacks
	}
	for i, report := range e.reports {
		if executed := len(report.Stamps) > 0; executed && i < len(e.plan.Lanes) {
			stacks.All = append(stacks.All, e.plan.Lanes[i].Stacks...)
			stacks.Exporters = append(stacks.Exporters, report.Exporters...)
		}
	}
	if e.command.Deploys && command.RanItsCourse(e.last) {
		for _, idle := range e.plan.Idle {
			root := state.ID{Name: idle.Stack, Region: idle.Region}.Root()
			stacks.All = append(stacks.All, root)
			if len(idle.Outputs) > 0 {
				stacks.Exporters = append(stacks.Exporters, root)
			}
		}
		stacks.All = slices.Concat(stacks.All, e.plan.Ties.Unindexed)
		stacks.Exporters = command.Distinct(stacks.Exporters, e.plan.Ties.Unindexed)
	}
	return stacks
}
