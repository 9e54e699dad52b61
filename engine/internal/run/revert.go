package run

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/stackrun/stackrun/engine/internal/revert"
	"github.com/stackrun/stackrun/events"
)

// startsAtOnce keeps the runs of many apps within the rate at which Step Functions starts executions.
const startsAtOnce = 8

// StartReverts starts the runs that a click in a night's message has asked for, and gives their ids. A repeat starts
// only those that are missing.
func (s *Service) StartReverts(ctx context.Context, night string) ([]string, error) {
	runs, err := revert.Runs(ctx, s.inst.Store, night)
	if err != nil {
		return nil, err
	}
	ids, errs := make([]string, len(runs)), make([]error, len(runs))
	var group errgroup.Group
	group.SetLimit(startsAtOnce)
	for i, run := range runs {
		ids[i] = run.ID
		group.Go(func() error { errs[i] = s.start(ctx, run); return nil })
	}
	_ = group.Wait() // none fails
	return ids, errors.Join(errs...)
}

// revertRequest names only the accounts. The survey of each takes its stacks from the run's record.
func revertRequest(asked *events.NightRevert) events.Request {
	request := events.Request{Command: events.Drift, Revert: true, All: true}
	for _, stack := range asked.Stacks {
		if !slices.Contains(request.Account, stack.Account) {
			request.Account = append(request.Account, stack.Account)
		}
	}
	return request
}
