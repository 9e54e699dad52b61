package execute

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// Clock is the source of time.
type Clock interface {
	Now() time.Time
	After(time.Duration) <-chan time.Time
}

// Env is what a slice works with.
type Env struct {
	Store  *store.Store
	World  *lookup.World
	Cloud  *cloud.Session // for calls that change resources
	Leases *store.Keeper
	Clock  Clock
	// Budget is the longest time for which a slice starts new work. Zero leaves it to the context.
	Budget time.Duration

	Plan *plan.Plan
	// App opens the assembly. Only steps that evaluate a template or publish an asset call it.
	App func() (*plan.App, error)
	// Extra carries out the steps of other actions. It must be safe to repeat from the start. With
	// a pause, it is called again after that.
	Extra func(context.Context, Env, *plan.Step) (pause time.Duration, err error)
	// Amend, if set, is Extra for steps that read their stack's state as it is by then, and end with edits.
	Amend func(context.Context, *plan.Step, *state.Stack) (edits []state.Edit, pause time.Duration, err error)
	// Publisher names the app whose assets count as present.
	Publisher string
	// Cancelled reports whether the run has been asked to stop. It must not block.
	Cancelled func() bool
	// Observe hears of each operation as it begins and ends. It may be nil.
	Observe func(events.Operation)
	// Delayed hears what a running operation waits for, whenever that changes. Without it, that is logged.
	Delayed func(events.Operation)
}

// lane is one slice's view of a lane.
type lane struct {
	Env
	stacks []state.ID
	steps  []plan.Step
	// bakes has the indices of the Bake steps, and dueBakes counts those that wait for nothing but the bake.
	bakes    []int
	dueBakes int
	// background outlives the calls of a slice, to write down what they did.
	background context.Context
	closing    time.Time     // when to stop starting work; zero is never
	nap        time.Duration // the longest wait that is not left to the state machine
	settling   bool
	uploads    chan struct{}
	openings   map[string]func() opening // of the uploads that began ahead of their steps
	writers    writers
	// releasing makes one step of looking for a thing's survivor and letting go of it.
	releasing sync.Mutex

	mu       sync.Mutex
	journals map[state.ID]*journalState
	units    sync.Map
}

// Outcome is a slice's answer.
type Outcome struct {
	Next   events.Next
	Wait   time.Duration
	Report Report
}

// Slice runs the ready steps of one kind until none is left or time is short.
func Slice(ctx context.Context, env Env, in events.Lane) (Outcome, error) {
	planned := env.Plan.Lanes[in.Lane]
	l, calls, done := newLane(ctx, env, planned.Stacks)
	defer done()
	if in.Slice*len(env.Plan.Lanes) > sparingSlices {
		l.nap = sparingNap
	}
	// A run that the first release planned may have begun its journal in the shared folder.
	own := JournalRef{Run: env.Plan.Run, Begun: in.Slice > 0, fresh: in.Slice == 0 && env.Plan.Version > 1}
	journals := map[state.ID]JournalRef{}
	for _, id := range l.stacks {
		journals[id] = own
	}
	if in.Slice == 0 && !env.Cancelled() {
		stopUploads := l.openUploads(calls, planned.Steps)
		defer stopUploads()
	}
	if err := l.openJournals(ctx, journals); err != nil {
		return Outcome{}, err
	}
	l.takeSteps(planned.Steps, in.Bake)
	if in.Slice == 0 {
		l.noteBegun(ctx)
		waitForExpiry := l.expireJournals(calls)
		defer waitForExpiry()
	}
	out, err := l.run(calls, in.Next)
	if err == nil {
		err = l.foldJournals(ctx, out.Next == events.NextFinish)
	}
	if err != nil {
		return Outcome{}, err
	}
	out.Report = l.report(out.Next == events.NextFinish)
	return out, nil
}

// newLane also gives the context for provider calls, which ends early enough to record them.
func newLane(ctx context.Context, env Env, stacks []state.ID) (l *lane, calls context.Context, done func()) {
	l = &lane{Env: env, stacks: stacks, background: ctx, nap: longestNap, journals: map[state.ID]*journalState{}}
	l.uploads = make(chan struct{}, positive(env.Plan.Request.AssetPublishConcurrency, defaultUploads))
	l.openings = map[string]func() opening{}
	calls, cancel := context.WithCancel(cloud.WithGuard(ctx, func() error { return env.Leases.Check(ctx) }))
	done, budget := cancel, time.Duration(math.MaxInt64)
	if deadline, ok := ctx.Deadline(); ok {
		margin := min(time.Until(deadline)/3, 90*time.Second)
		budget = time.Until(deadline) - margin
		var stop func()
		calls, stop = context.WithDeadline(calls, deadline.Add(-margin/3))
		done = func() { stop(); cancel() }
	}
	if env.Budget > 0 {
		budget = min(budget, env.Budget)
	}
	if budget < math.MaxInt64 {
		l.closing = time.Now().Add(budget)
	}
	go env.Leases.Keep(cloud.WithGuard(calls, nil))
	return l, calls, done
}

// late reports whether the slice should start nothing more. A handler's deadline is in real time.
func (l *lane) late() bool { return !l.closing.IsZero() && time.Now().After(l.closing) }

func (l *lane) openJournals(ctx context.Context, journals map[state.ID]JournalRef) error {
	// A holder that has lost its lease must not fence the one that settles its journal.
	if err := l.Leases.Check(ctx); err != nil {
		return err
	}
	err := store.Each(l.stacks, func(_ int, id state.ID) error {
		j, err := openJournalState(ctx, l.Store, l.Clock, id, journals[id], l.Plan.Known(id))
		if err != nil {
			return err
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.journals[id] = j
		return nil
	})
	if err != nil {
		return err
	}
	l.restoreWriters()
	resumed, interrupted := false, false
	for _, j := range l.journals {
		resumed = resumed || j.resumed
		for _, op := range j.open {
			interrupted = interrupted || op.interrupted
		}
	}
	if interrupted { // its slice may be alive, and asking AWS too soon would miss a call under way
		select {
		case <-l.Clock.After(store.Handover):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if resumed { // a late duplicate must not replay a closed journal over a later run's state
		if err := l.Leases.Renew(ctx, l.stacks); err != nil {
			return err
		}
	}
	l.tidyAfterDead(ctx)
	return nil
}

// noteBegun has each lease say that its journal has a batch. The write goes beside that of the first intents.
func (l *lane) noteBegun(ctx context.Context) {
	for id, j := range l.journals {
		j.awaitBegun = sync.OnceValue(func() error { return l.Store.NoteBegun(ctx, id, j.run) })
		go j.awaitBegun() //nolint:errcheck // entitled gets the error
	}
}

// entitled makes sure that the slice is still the one writer of a journal's stack.
func (l *lane) entitled(j *journalState) error {
	if err := j.awaitBegun(); err != nil {
		return err
	}
	if err := l.Leases.Check(l.background); err != nil {
		return err
	}
	return j.journal.Confirm(l.background)
}

// guarded is ctx for calls on behalf of a journal's stack.
func (l *lane) guarded(ctx context.Context, j *journalState) context.Context {
	return cloud.WithGuard(ctx, func() error { return l.entitled(j) })
}

func (l *lane) foldJournals(ctx context.Context, last bool) error {
	return store.Each(l.stacks, func(_ int, id state.ID) error {
		j := l.journals[id]
		if err := l.fold(ctx, j); err != nil {
			return err
		} else if last {
			return l.tidyVault(ctx, j)
		}
		return j.journal.Checkpoint(ctx)
	})
}

func (l *lane) journalOf(id state.ID) *journalState { return l.journals[id.Root()] }

// write adds an entry to the journal of a stack's tree.
func (l *lane) write(id state.ID, e Entry) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.journalOf(id).write(l.background, e)
}

// get is a record as it is now, or nil.
func (l *lane) get(id state.ID, part state.Part, key string) *state.Record {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.journalOf(id).tree[id].Get(part, key)
}

// snapshot is a stack's state as it is now.
func (l *lane) snapshot(id state.ID) *state.Stack {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.journalOf(id).tree[id]; s != nil {
		return s.Clone()
	}
	return state.New(id)
}

func (l *lane) stopped() *Stop {
	l.mu.Lock()
	defer l.mu.Unlock()
	var stop *Stop
	for _, j := range l.journals {
		stop = stop.with(j.stop)
	}
	return stop
}

// halt tells every journal of the lane that nothing new starts.
func (l *lane) halt(stop Stop) {
	for _, id := range l.stacks {
		l.write(id, Entry{Stop: &stop})
	}
}

// park ends a slice that leaves work for the next.
func (l *lane) park(wake map[string]time.Time) {
	if wake == nil {
		wake = map[string]time.Time{}
	}
	for _, id := range l.stacks {
		l.write(id, Entry{Parked: &wake})
	}
}

func positive(n, fallback int) int {
	if n > 0 {
		return n
	}
	return fallback
}
