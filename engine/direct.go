package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// Job is a run that this process carries out itself.
type Job struct {
	Request events.Request
	// App is the assembly's folder or zip archive, and FS is an assembly in memory. Commands
	// that work on state alone need neither.
	App string
	FS  fs.FS

	// Planned, if set, gets the plan before anything is changed.
	Planned func(*events.Plan)
	// Confirm asks a person about a plan that needs it. Without one, such a run fails, unless
	// the request says yes.
	Confirm func(*events.Plan) bool
	// Observe, if set, hears of each operation as it begins and ends, from many goroutines.
	Observe func(events.Operation)
	// Delayed, if set, hears of a running operation whenever its WaitingFor changes, from many goroutines.
	Delayed func(events.Operation)
	// Waiting, if set, hears who holds a lease for which the run queues.
	Waiting func(holder string)
	// Cancel, once closed, has the run finish what it has begun and start nothing more.
	Cancel <-chan struct{}
}

func (d *Direct) delayed(op events.Operation) {
	if d.job.Delayed != nil {
		d.job.Delayed(op)
	}
}

// Check reports the options that are malformed or exclude each other. It reads nothing.
func (j Job) Check() error {
	j.Request.Command = cmp.Or(j.Request.Command, events.Deploy)
	return plan.CheckRequest(j.Request)
}

// Direct is a Job under way. What a pipeline keeps in S3 between handlers, it also keeps in
// memory, so that writing it there delays nothing.
type Direct struct {
	engine   *Engine
	job      Job
	assembly *assembly.Assembly
	answer   func(token string, output []byte) error
	ctx      context.Context
	stop     func()
	asked    atomic.Bool // `stackrun cancel` was run elsewhere

	mu       sync.Mutex
	run      events.Run
	plan     *plan.Plan
	keeper   *store.Keeper
	release  func()
	reports  map[int]execute.Report
	writes   chan struct{}  // closed once the writes so far are done
	plans    sync.WaitGroup // which are written beside that queue
	writeErr error
}

// Begin registers a direct run. The caller starts the state machine with its Payload, gives
// its task tokens to answer, and closes it afterwards.
func (e *Engine) Begin(ctx context.Context, job Job, answer func(token string, output []byte) error) (*Direct, error) {
	job.Request.Command = cmp.Or(job.Request.Command, events.Deploy)
	if err := job.Check(); err != nil {
		return nil, err
	}
	d := &Direct{engine: e, job: job, answer: answer, reports: map[int]execute.Report{}, writes: make(chan struct{}), release: func() {}}
	var err error
	if d.assembly, err = job.open(); err != nil {
		return nil, err
	}
	close(d.writes)
	d.ctx, d.stop = context.WithCancel(ctx)
	now := e.now()
	d.run = events.Run{
		Version: events.RunVersion, ID: runID(now, strings.ToLower(rand.Text())), Status: events.Planning, Command: job.Request.Command, DryRun: job.Request.DryRun,
		StartedBy: e.caller, Started: now,
	}
	e.directs.Store(d.run.ID, d)
	first := d.run
	d.later(func() error { _, err := e.store.CreateRun(d.ctx, &first); return err })
	go e.watch(d.ctx, first.ID, &d.asked)
	return d, nil
}

// runID starts with the time, so that a listing is in order.
func runID(at time.Time, unique string) string {
	return at.UTC().Format("20060102-150405-") + unique[:10]
}

// Payload is the state machine's input.
func (d *Direct) Payload() events.Payload { return events.Payload{Run: d.run.ID} }

// Close gives the run's record. If the run was cut short, its leases are left to expire.
func (d *Direct) Close() *events.Run {
	d.stop()
	d.engine.directs.Delete(d.run.ID)
	if d.assembly != nil {
		_ = d.assembly.Close() // it was only read
	}
	return d.update(func(*events.Run) {})
}

// later queues a write that nothing waits for but the end of the run.
func (d *Direct) later(write func() error) {
	d.mu.Lock()
	before, done := d.writes, make(chan struct{})
	d.writes = done
	d.mu.Unlock()
	go func() {
		defer close(done)
		<-before
		d.note(write())
	}()
}

func (d *Direct) note(writeErr error) {
	d.update(func(*events.Run) { d.writeErr = cmp.Or(d.writeErr, writeErr) })
}

// written waits for the queued writes. The run's work is done, so a failed one only warns.
func (d *Direct) written() {
	d.mu.Lock()
	done := d.writes
	d.mu.Unlock()
	<-done
	d.plans.Wait()
	d.update(func(run *events.Run) {
		if d.writeErr != nil {
			run.Warnings = append(run.Warnings, *fault.New("RUN_RECORD_INCOMPLETE", "", "the run's record was not stored in full: %v", d.writeErr))
		}
	})
}

func (d *Direct) update(change func(*events.Run)) *events.Run {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(&d.run)
	run := d.run
	return &run
}

func (d *Direct) cancelled() bool {
	select {
	case <-d.job.Cancel:
		return true
	default:
		return d.asked.Load()
	}
}

// direct is the run if this process carries it out, or nil.
func (e *Engine) direct(run string) *Direct {
	d, _ := e.directs.Load(run)
	found, _ := d.(*Direct)
	return found
}

// watch looks now and then whether a run has been cancelled, until ctx ends.
func (e *Engine) watch(ctx context.Context, run string, cancelled *atomic.Bool) {
	tick := time.NewTicker(2 * time.Second)
	defer tick.Stop()
	for !cancelled.Load() {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			if control, err := e.store.Control(ctx, run); err == nil && control.Cancelled != "" {
				cancelled.Store(true)
			}
		}
	}
}
