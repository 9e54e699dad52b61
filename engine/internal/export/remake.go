package export

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/store"
)

// inTheWay lists the old resources beside which CloudFormation's creates would fail.
func (c change) inTheWay() []*item {
	var all []*item
	for _, it := range c.remakes {
		if it.remake.InTheWay {
			all = append(all, it)
		}
	}
	return all
}

// clear deletes what is in the way. That comes last, once the change set is ready, to keep the gap short. The records stay.
func (h *handover) clear(ctx context.Context) error {
	if done, err := h.isDone(ctx); done || err != nil {
		return err
	}
	set, err := h.remote.changeSet(ctx, h.changeSetName())
	if err != nil || set == nil || set.ExecutionStatus != types.ExecutionStatusAvailable {
		return err
	}
	err = h.eachUnheld(ctx, func(it *item) error {
		p, _ := h.world.Provider(h.record(it.LogicalID))
		err := h.call(ctx, p.Delete, h.request(it), false)
		if err == nil || cloud.Missing(lookup.Cause(err)) {
			return nil
		}
		return h.failed("%s could not be deleted: %v", it.LogicalID, lookup.Shown(err))
	})
	if err != nil {
		return errors.Join(err, h.putBack(ctx))
	}
	return nil
}

// putBack ends the gap after a remake that has failed, so that the app works until the export is run again.
func (h *handover) putBack(ctx context.Context) error {
	return h.eachUnheld(ctx, func(it *item) error {
		record := h.record(it.LogicalID)
		// A read may be stale, so it is asked only once the create has failed.
		p, _ := h.world.Provider(record)
		request := h.request(it)
		request.ID, request.Attributes = "", nil
		err := h.call(ctx, p.Create, request, true)
		if err == nil {
			return nil
		}
		if exists, _ := h.world.Exists(h.id, it.LogicalID, record); exists {
			return nil
		}
		return fault.New(fault.ExportFailed, goOn, "%s was deleted to be made again, and is still missing: %v", it.LogicalID, lookup.Shown(err))
	})
}

// eachUnheld calls f for each resource that is in the way, unless CloudFormation owns it by now.
func (h *handover) eachUnheld(ctx context.Context, f func(*item) error) error {
	items := h.change.inTheWay()
	if len(items) == 0 {
		return nil
	}
	held, err := h.remote.held(ctx)
	if err != nil {
		return err
	}
	errs := make([]error, len(items))
	_ = store.Each(items, func(i int, it *item) error { // one failure must not stop the others
		if !held[it.LogicalID] {
			errs[i] = f(it)
		}
		return nil
	})
	return errors.Join(errs...)
}

func (h *handover) request(it *item) resource.Request {
	request := h.world.Request(h.id, it.LogicalID, h.record(it.LogicalID))
	request.Cloud, request.Token = h.run.Cloud.In(h.id.Region), plan.Token(h.run.Plan.Run, h.id.String(), it.LogicalID)
	request.NoWait, request.Started = true, h.run.Clock.Now()
	return request
}

// call takes an operation to its end. Those of the types that are made again have a few short steps at most.
func (h *handover) call(ctx context.Context, method lookup.Method, request resource.Request, sending bool) error {
	const maxCalls = 30
	for n := 1; ; n++ {
		request.Now = h.run.Clock.Now()
		result, err := h.world.Call(ctx, method, request, sending)
		switch isBusy := cloud.Throttled(lookup.Cause(err)); {
		case err == nil && result.Handle == "", err != nil && (!isBusy || n == maxCalls):
			return err
		case n == maxCalls:
			return errors.New("AWS has not finished with it")
		case err == nil:
			request.Handle = result.Handle
		}
		select {
		case <-h.run.Clock.After(max(result.RetryAfter, time.Second)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
