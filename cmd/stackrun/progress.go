package main

import (
	"bytes"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/events"
)

const (
	frameTime = 100 * time.Millisecond
	// reminder is how often a pipe hears of what is still running.
	reminder = 30 * time.Second
	liveRows = 6
)

// progress prints a line for each operation that ends. On a terminal, those still running
// are shown below them and redrawn.
type progress struct {
	log           engine.Printer
	live, verbose bool
	stopped, done chan struct{}

	mu       sync.Mutex
	pending  bytes.Buffer // lines that wait for the next frame
	running  []events.Operation
	ended    int
	drawn    int // rows to erase before the next frame
	holder   string
	declined bool
	reminded time.Time
	accounts []events.Account // for their aliases
	waves    *waveLog         // nil unless the run is direct
}

func (c *cli) startProgress() *progress {
	p := &progress{log: c.log, live: redraws(os.Stderr), verbose: c.verbose, stopped: make(chan struct{}), done: make(chan struct{}), reminded: time.Now()}
	go func() {
		defer close(p.done)
		tick := time.NewTicker(frameTime)
		defer tick.Stop()
		for interrupted := c.interrupted; ; {
			select {
			case <-p.stopped:
				return
			case <-interrupted:
				if interrupted = nil; c.drains.Load() {
					p.say(p.cancelling)
				}
			case now := <-tick.C:
				p.mu.Lock()
				p.frame(now)
				p.mu.Unlock()
			}
		}
	}()
	return p
}

func (p *progress) stop() {
	close(p.stopped)
	<-p.done
	p.say(func() {
		if p.ended > 0 {
			p.log.Linef("")
		}
	})
}

func (p *progress) buffered() engine.Printer {
	return engine.Printer{Out: &p.pending, Colour: p.log.Colour}
}

// resourceKey tells a resource from its namesakes in other stacks, regions and accounts.
type resourceKey struct{ account, region, stack, logicalID string }

func resourceOf(op events.Operation) resourceKey {
	return resourceKey{op.Account, op.Region, op.Stack, op.LogicalID}
}

func sameOperation(a, b events.Operation) bool {
	return resourceOf(a) == resourceOf(b) && a.Action == b.Action && a.Undo == b.Undo
}

func (p *progress) observe(op events.Operation) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = slices.DeleteFunc(p.running, func(other events.Operation) bool { return sameOperation(op, other) })
	if op.Outcome == events.Begun {
		p.running = append(p.running, op)
	} else {
		p.ended++
	}
	if p.waves != nil {
		p.waves.observe(op)
	}
	if op.Outcome != events.Begun || p.verbose {
		p.buffered().OperationAmong(op, p.accounts)
	}
}

// delayed notes what an operation waits for. A pipe gets a line; a terminal shows it in the live rows.
func (p *progress) delayed(op events.Operation) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.running, func(other events.Operation) bool { return sameOperation(op, other) }); i >= 0 {
		p.running[i] = op
	} else {
		p.running = append(p.running, op)
	}
	if op.WaitingFor != "" && (!p.live || p.verbose) {
		p.buffered().OperationAmong(op, p.accounts)
	}
}

func (p *progress) among(accounts []events.Account) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.accounts = accounts
}

func (p *progress) waiting(holder string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if holder != p.holder && holder != "" {
		p.buffered().Linef("Waiting for %s", holder)
	}
	p.holder = holder
}

// say lets something else print, below all that has ended.
func (p *progress) say(write func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.flush()
	write()
}

// ask keeps the terminal for a question until it is answered.
func (p *progress) ask(question func() bool) (yes bool) {
	p.say(func() { yes = question(); p.declined = !yes })
	return yes
}

func (p *progress) cancelling() {
	if !p.declined {
		p.log.Linef("Cancelling: what has begun will finish first. Interrupt again to leave at once.")
	}
}

// flush erases the live rows and prints what is pending, in one write so that nothing flickers.
func (p *progress) flush() {
	frame := append(bytes.Repeat([]byte("\x1b[A\r\x1b[2K"), p.drawn), p.pending.Bytes()...)
	p.pending.Reset()
	if p.drawn = 0; len(frame) > 0 {
		_, _ = p.log.Out.Write(frame) // a closed terminal leaves nobody to tell
	}
}

func (p *progress) frame(now time.Time) {
	rows := 0
	if len(p.running) > 0 && p.live {
		p.pending.WriteString("\x1b[?7l") // no wrapping, so that rows can be counted
		rows = p.listRunning(now)
		p.pending.WriteString("\x1b[?7h")
	} else if len(p.running) > 0 && now.Sub(p.reminded) > reminder && now.Sub(p.running[0].Started) > reminder {
		p.reminded = now
		p.listRunning(now)
	}
	p.flush()
	p.drawn = rows
}

func (p *progress) listRunning(now time.Time) (rows int) {
	shown := p.running[:min(len(p.running), liveRows)]
	for _, op := range shown {
		op.Ended = now
		p.buffered().OperationAmong(op, p.accounts)
	}
	p.buffered().Linef("  %d ended, %d running", p.ended, len(p.running))
	return len(shown) + 1
}
