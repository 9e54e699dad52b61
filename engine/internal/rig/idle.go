package rig

import (
	"context"
	"runtime"
	"time"

	"github.com/aws/smithy-go/middleware"
)

const (
	// idleTicks is how many looks in a row, a millisecond apart, must find no sign of work.
	idleTicks = 3
	// leastSkip gathers the alarms that are close together, which saves a pause for each.
	leastSkip = 250 * time.Millisecond
)

// skipWhenIdle runs while there is a wait to skip. If the clock jumped for one step's pause while
// others were at work, minutes would pass between two calls in a row, and no lag would ever be met.
func (c *Clock) skipWhenIdle() {
	for idle, seen := 0, -1; ; {
		time.Sleep(time.Millisecond)
		runtime.Gosched() // on a busy machine, work that is ready to run goes first
		c.mu.Lock()
		woke := c.advance(0)
		if idle++; woke || c.calls > 0 || c.activity != seen {
			idle, seen = 0, c.activity
		}
		left, waiting := c.nextWait()
		for waiting && idle >= idleTicks {
			if c.advance(max(left, leastSkip)) {
				idle = 0
			}
			left, waiting = c.nextWait()
		}
		c.watching = waiting
		c.mu.Unlock()
		if !waiting {
			return
		}
	}
}

// nextWait is the time until the first alarm that is not a long wait's.
func (c *Clock) nextWait() (left time.Duration, ok bool) {
	left = longWait
	now := time.Now().Add(c.ahead)
	for _, w := range c.alarms {
		if !w.long {
			left, ok = min(left, w.due.Sub(now)), true
		}
	}
	return left, ok
}

// holdDuringCalls keeps the clock from skipping during an SDK call. That includes the SDK's
// pauses after a throttle, which pass in real time.
func (c *Clock) holdDuringCalls(stack *middleware.Stack) error {
	count := func(n int) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.calls += n
		c.activity++
	}
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("HoldClock",
		func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
			count(1)
			defer count(-1)
			return next.HandleInitialize(ctx, in)
		}), middleware.Before)
}
