package guarantees

import (
	"maps"
	"slices"
	"sync"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// origin is where a run starts.
type origin string

const (
	pipeline origin = ""
	atHome   origin = "home"   // a direct run, for both accounts
	inside   origin = "inside" // a direct run with the target's credentials, for its stacks
)

// directJob is what a process knows if it is a direct run.
type directJob struct {
	from    origin
	rollout rollout
}

// runFrom deploys or destroys an app, and waits for the end.
func (w *world) runFrom(from origin, r rollout, request events.Request) *events.Run {
	if from != pipeline {
		return w.direct(directJob{from, r}, request, false)
	}
	id := w.deliver(w.put(w.assemble(r.app), r.waves.of(request)))
	w.expect(id, r)
	return w.await(id)
}

// direct carries out a run in one process. The record of one that was killed has no status.
func (w *world) direct(job directJob, request events.Request, stray bool) *events.Run {
	config := engine.Config{AWS: w.config.AWS, Slice: w.config.Slice, StateBucket: w.config.StateBucket}
	if job.from == inside {
		config.AWS, config.StateBucket = w.ConfigIn(target), ""
		request.Account, request.Waves, job.rollout.waves = events.List{target}, nil, atOnce
	}
	request.All, request.Yes = true, true
	var mu sync.Mutex
	shown := map[int]*events.Plan{} // by wave
	planned := func(review *events.Plan) {
		mu.Lock()
		defer mu.Unlock()
		if shown[review.Wave] = review; w.beforeLock != nil {
			w.beforeLock()
		}
	}
	run, p := new(events.Run), &process{invocation: invocation{handler: "the CLI"}, job: &job}
	<-w.start(p, stray, config, func(e *engine.Engine) {
		ended, err := local.Run(p.ctx, e, engine.Job{FS: w.assemble(job.rollout.app), Request: job.rollout.waves.of(request), Planned: planned})
		if err == nil && p.ctx.Err() == nil {
			run = ended
		}
	}).ended
	mu.Lock()
	defer mu.Unlock()
	w.shown.Store(run, slices.Collect(maps.Values(shown)))
	return run
}

// contested is the app with a note in each top-level stack, so that its run needs every lease and shows who came last.
func (a app) contested() app {
	for _, stack := range []string{producer, consumer} {
		a = a.with(func(p *part) { *p = part{Kind: queue, Stack: stack} }, "Note"+stack)
	}
	return a
}

func (w *world) isContested() bool {
	s := w.State(producer)
	return s != nil && s.Resources["Note"+producer] != nil
}

// compete has a direct run that does not queue come between two calls of whatever runs.
func (w *world) compete(kind mishap) {
	w.meanwhile(func() {
		if kind == oustedFromHome || kind == oustedFromInside {
			w.outwaitLeases()
		}
		from, request := atHome, plain
		if kind == metFromInside || kind == oustedFromInside {
			from = inside
		}
		request.LockTimeout = "0s"
		run := w.direct(directJob{from, rollout{app: w.script.contest}}, request, true)
		w.script.contestants = append(w.script.contestants, run)
		for _, in := range w.accounts {
			if run.Status == events.Succeeded && (from == atHome || in.Account == target) && in.settled() {
				in.matches(w.script.contest)
			}
		}
	})
}
