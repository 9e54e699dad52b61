// Package publish tells programs what a pipeline did: as events on the default EventBridge bus, and as metrics.
//
// An outcome's events are sent first. A mark in the run's folder then says so, and whoever writes that mark counts the
// outcome. A handler that dies in between has the events sent again, under the same ids, and counted once.
package publish

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// These bound the sending, in real time. A night may have some thousand events.
const (
	runPatience   = 20 * time.Second
	nightPatience = 3 * time.Minute
)

// Publisher speaks for one pipeline. A failure to publish an outcome is logged, and fails nothing.
type Publisher struct{ inst *installation.Installation }

// New makes no call.
func New(inst *installation.Installation) Publisher { return Publisher{inst} }

// outcome is what is published once for a run.
type outcome struct {
	mark     string // the name of its mark in the run's folder
	events   []event
	patience time.Duration
	// ended is counted by status, and drift by nothing.
	ended string
	drift []metric
}

const markFile = "published.json"

// Run publishes how a run ended.
func (p Publisher) Run(ctx context.Context, run *events.Run) {
	ended := event{events.RunEndedType, runEnded(p.head(run.ID, "ended"), run)}
	p.once(ctx, run, outcome{mark: markFile, events: []event{ended}, patience: runPatience, ended: runsEnded})
}

// Night publishes how a night ended, and what is new of drift.
func (p Publisher) Night(ctx context.Context, run *events.Run) {
	all := append([]event{{events.NightEndedType, runEnded(p.head(run.ID, "ended"), run)}}, p.driftEvents(run)...)
	p.once(ctx, run, outcome{mark: markFile, events: all, patience: nightPatience, ended: nightsEnded, drift: driftMetrics(run.Drift)})
}

// UnrecordedNight publishes the end of a night that did not get to its record. If its execution is redriven, Night follows.
func (p Publisher) UnrecordedNight(ctx context.Context, run *events.Run) {
	ended := event{events.NightEndedType, runEnded(p.head(run.ID, "stopped"), run)}
	p.once(ctx, run, outcome{mark: "published-stop.json", events: []event{ended}, patience: runPatience, ended: nightsEnded})
}

// RevertRequested passes a click on to the trigger. Unlike an outcome, it is sent each time and may fail.
func (p Publisher) RevertRequested(ctx context.Context, night, by string) error {
	_, err := p.send(ctx, []event{{events.RevertRequestedType, events.RevertRequested{Published: p.head(night, "revert"), By: by}}})
	return err
}

func (p Publisher) head(run, what string) events.Published {
	return events.Published{Version: events.DetailVersion, ID: run + "/" + what, Pipeline: p.inst.PipelineName(), Run: run}
}

// once would rather tell twice than not at all, so a mark that cannot be read or written stops nothing.
func (p Publisher) once(ctx context.Context, run *events.Run, o outcome) {
	key := store.RunKey(run.ID, o.mark)
	if mark, err := p.inst.Store.Get(ctx, key); err == nil && mark.ETag != "" {
		return
	}
	sending, cancel := context.WithTimeout(ctx, o.patience)
	defer cancel()
	lost, err := p.send(sending, o.events)
	if err != nil {
		slog.WarnContext(ctx, "events were not published", "run", run.ID, "events", lost, "error", err)
	}
	// By its text, Swap knows a write of its own whose answer was lost.
	_, err = p.inst.Store.Swap(ctx, key, "", []byte(value.JSON(rand.Text())))
	if errors.Is(err, store.ErrConflict) {
		return
	}
	if err != nil {
		slog.WarnContext(ctx, "the outcome may be published again", "run", run.ID, "error", err)
	}
	p.count(ctx, run, o, lost)
}
