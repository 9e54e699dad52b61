package night

import (
	"context"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/publish"
	"github.com/stackrun/stackrun/engine/internal/runid"
	"github.com/stackrun/stackrun/events"
)

// Owns reports whether an execution is one of the nightly state machine.
func (s *Sweeper) Owns(execution string) bool {
	return strings.HasPrefix(execution, s.inst.Executions()+"-scrub:")
}

// Stopped publishes the outcome of a night whose execution did not succeed, unless its digest has.
func (s *Sweeper) Stopped(ctx context.Context, execution string, started time.Time, status string) error {
	id := runid.OfNight(started, execution)
	run, err := s.inst.Store.Run(ctx, id)
	if err == nil {
		publish.New(s.inst).Night(ctx, run)
	}
	if !fault.Is(err, fault.RunNotFound) {
		return err
	}
	why := fault.New(fault.RunInterrupted, "See the log of the pipeline's scrub function.", "the night did not finish: its execution ended as %s", status)
	run = &events.Run{
		ID: id, Command: events.Scrub, Status: events.Failed, ExitCode: 1, Started: started.UTC(), Ended: s.inst.Now(), Errors: []events.Problem{*why},
	}
	if status == "ABORTED" {
		run.Status = events.Cancelled
	}
	publish.New(s.inst).UnrecordedNight(ctx, run)
	return nil
}
