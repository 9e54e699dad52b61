package run

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stackrun/stackrun/engine/internal/approval"
	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/inbox"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/notify"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// Service carries out the runs of one installation. It is safe for concurrent use.
type Service struct {
	inst     *installation.Installation
	commands command.Table
	gate     *approval.Gate
	notifier *notify.Notifier

	uploads inbox.Recent
	directs sync.Map // run id -> *Direct
}

// NewService makes no call.
func NewService(inst *installation.Installation, commands command.Table, notifier *notify.Notifier) *Service {
	return &Service{inst: inst, commands: commands, gate: approval.NewGate(inst), notifier: notifier}
}

// host gives a run's host: this process if it began the run, and otherwise the pipeline.
func (s *Service) host(id string) host {
	if direct, found := s.directs.Load(id); found {
		return direct.(*Direct)
	}
	return pipeline{s, id}
}

// endOnRefusal turns an error that a retry cannot cure into the end of the run. It passes any other result on.
func endOnRefusal(ctx context.Context, h host, in, out events.Payload, err error) (events.Payload, error) {
	if err == nil || retry.MayHelp(err) {
		return out, err
	}
	problems := fault.List(err, fault.AWSError)
	in.Next, in.Outcome = events.NextFinish, events.Failed
	_, err = h.updateRecord(ctx, func(run *events.Run) { run.Errors = problems })
	return in, err
}

// release gives up those of the share's leases that a run still holds.
func (s *Service) release(ctx context.Context, id string, sh share, how func(state.ID) store.Release) error {
	s.host(id).stopRenewing(sh)
	return sh.leases.Release(ctx, id, sh.plan.Stacks(), how)
}

// watchForCancel looks now and then whether a run has been cancelled, until ctx ends.
func (s *Service) watchForCancel(ctx context.Context, id string, cancelled *atomic.Bool) {
	tick := time.NewTicker(2 * time.Second)
	defer tick.Stop()
	for !cancelled.Load() {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		control, err := s.inst.Store.Control(ctx, id)
		if err == nil && control.Cancelled != "" {
			cancelled.Store(true)
		}
	}
}
