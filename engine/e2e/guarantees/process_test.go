// Package guarantees tests what stackrun promises about crashes, races and secrets. Each
// invocation of a handler is a process of its own, which a test can kill, pause and repeat.
package guarantees

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/functions"
)

// invocation is what Lambda is asked to run.
type invocation struct {
	handler string
	payload []byte
}

// run is empty for the events that name none.
func (in invocation) run() string {
	var event events.Payload
	_ = json.Unmarshal(in.payload, &event)
	return event.Run
}

// process is one invocation on a cold Lambda, or one direct run. It is its engine's HTTP client and clock.
type process struct {
	invocation
	world *world
	event events.Payload // the fields that all payloads of a run share
	// job is set if it is a whole direct run.
	job     *directJob
	takings atomic.Int64 // of leases
	// stray says that the state machine does not wait for its answer. It meets no faults.
	stray atomic.Bool

	ctx  context.Context
	kill context.CancelFunc
	// lost is closed when the state machine is told that it has died, and ended when it has returned.
	lost, ended chan struct{}
	lose        func()
	output      []byte
	err         error

	serving sync.RWMutex // shared by the calls that the cloud is at work on
	frozen  atomic.Pointer[chan struct{}]
}

func (w *world) spawn(in invocation, stray bool) *process {
	p := &process{invocation: in}
	_ = json.Unmarshal(in.payload, &p.event) // other events name no run
	return w.start(p, stray, w.config, func(e *engine.Engine) {
		p.output, p.err = functions.Handlers(e)[in.handler].Invoke(p.ctx, in.payload)
	})
}

// start has a process work with an engine of its own.
func (w *world) start(p *process, stray bool, config engine.Config, work func(*engine.Engine)) *process {
	p.world, p.lost, p.ended = w, make(chan struct{}), make(chan struct{})
	p.ctx, p.kill = context.WithTimeout(w.ctx, 15*time.Minute)
	p.lose = sync.OnceFunc(func() { p.stray.Store(true); close(p.lost) })
	p.stray.Store(stray)
	w.processes.Store(p, nil)
	go func() {
		defer close(p.ended)
		defer w.processes.Delete(p)
		defer p.kill()
		config.AWS.HTTPClient, config.Clock = p, p
		var e *engine.Engine
		if e, p.err = engine.New(p.ctx, config); p.err == nil {
			work(e)
		}
	}()
	return p
}

// freeze stops the process, once its calls under way have been served. It reports false if it stood still already.
func (p *process) freeze() bool {
	p.serving.Lock()
	defer p.serving.Unlock()
	return p.frozen.CompareAndSwap(nil, new(make(chan struct{})))
}

func (p *process) thaw() {
	if gate := p.frozen.Swap(nil); gate != nil {
		close(*gate)
	}
}

// awake waits while the process is frozen.
func (p *process) awake() {
	for gate := p.frozen.Load(); gate != nil && p.ctx.Err() == nil; gate = p.frozen.Load() {
		select {
		case <-*gate:
		case <-p.ctx.Done():
		}
	}
}

func (p *process) Now() time.Time { return p.world.clock.Now() }

func (p *process) After(d time.Duration) <-chan time.Time {
	return p.world.clock.after(d, func() bool { return p.frozen.Load() == nil || p.ctx.Err() != nil })
}

// exchange is one call of a process, on its way through the sandbox.
type exchange struct {
	*process
	unanswered bool
}

type exchangeKey struct{}

// Do implements aws.HTTPClient.
func (p *process) Do(r *http.Request) (*http.Response, error) {
	x, answer := &exchange{process: p}, httptest.NewRecorder()
	if trace := httptrace.ContextClientTrace(r.Context()); trace != nil && trace.WroteRequest != nil {
		trace.WroteRequest(httptrace.WroteRequestInfo{})
	}
	if r.Context().Err() == nil {
		p.world.ServeHTTP(answer, r.WithContext(context.WithValue(p.world.ctx, exchangeKey{}, x)))
	}
	p.awake()
	if err := errors.Join(p.ctx.Err(), r.Context().Err()); err != nil {
		return nil, cancelled{err}
	} else if x.unanswered {
		return nil, errors.New("connection reset by peer")
	}
	response := answer.Result()
	response.Request = r
	return response, nil
}

// cancelled is an error after which the SDK does not try again.
type cancelled struct{ error }

func (cancelled) CanceledError() bool { return true }
func (c cancelled) Unwrap() error     { return c.error }

// clock is real time that skips whatever is waited for.
type clock struct {
	mu    sync.Mutex
	ahead time.Duration
	ctx   context.Context
	idle  func() bool
}

func (c *clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Now().Add(c.ahead)
}

// After is for the state machine. Time skips only while no handler is at work, so that a
// queued run cannot use up the time of a slow one. A wait for approval never ends.
func (c *clock) After(d time.Duration) <-chan time.Time {
	if d > time.Hour {
		return nil
	}
	return c.after(d, c.idle)
}

func (c *clock) after(d time.Duration, ready func() bool) <-chan time.Time {
	alarm, due := make(chan time.Time, 1), c.Now().Add(d)
	go func() {
		for time.Sleep(time.Millisecond); !ready() && c.ctx.Err() == nil; {
			time.Sleep(5 * time.Millisecond)
		}
		c.skipTo(due)
		alarm <- due
	}()
	return alarm
}

func (c *clock) skipTo(t time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ahead = max(c.ahead, time.Until(t))
}

func (c *clock) skip(d time.Duration) { c.skipTo(c.Now().Add(d)) }
