package rig

import (
	"sync"
	"time"
)

const longWait = time.Hour

type wait struct {
	due  time.Time
	long bool
}

// Clock is real time that skips ahead: a wait of under an hour takes a few milliseconds,
// and a longer one lasts until Advance passes it.
type Clock struct {
	mu     sync.Mutex
	ahead  time.Duration
	alarms map[chan time.Time]wait

	// careful has it skip only while the engine does nothing but wait. See skipWhenIdle.
	careful  bool
	watching bool
	calls    int // under way
	activity int // grows with each sign of work
}

// Now implements engine.Clock.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.activity++
	return time.Now().Add(c.ahead)
}

// After implements engine.Clock.
func (c *Clock) After(d time.Duration) <-chan time.Time {
	alarm, due := make(chan time.Time, 1), c.Now().Add(d)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.alarms == nil {
		c.alarms = map[chan time.Time]wait{}
	}
	c.alarms[alarm] = wait{due, d >= longWait}
	switch {
	case d >= longWait:
	case !c.careful:
		time.AfterFunc(min(d, 2*time.Millisecond), func() { c.Advance(due.Sub(c.Now())) })
	case !c.watching:
		c.watching = true
		go c.skipWhenIdle()
	}
	return alarm
}

// Advance moves the clock forward.
func (c *Clock) Advance(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.advance(d)
}

// advance reports whether it woke anyone. Most alarms are left behind by a select that ended otherwise.
func (c *Clock) advance(d time.Duration) (woke bool) {
	c.ahead += max(d, 0)
	now := time.Now().Add(c.ahead)
	for alarm, w := range c.alarms {
		if !w.due.After(now) {
			alarm <- now
			woke = woke || len(alarm) == 0
			delete(c.alarms, alarm)
		}
	}
	return woke
}
