package cloud

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go/middleware"
)

const (
	// Rates are in calls a second. A throttle slows an operation to firstRate at least, unless AWS has just accepted more.
	firstRate   = 20.0
	slowestRate = 0.5
	// rateStep is what each accepted call adds, so that the pace finds a limit that has risen.
	rateStep = 0.5
	// memory is how far back accepted calls count as one second's worth. The extra quarter errs
	// towards a throttle, which costs one call, and away from leaving the quota unused.
	memory = 1250 * time.Millisecond
	// calm is how long an operation must not have throttled for its calls to go unpaced again.
	calm = 10 * time.Second
)

// throttlePauses precede a throttled call's retries. The first ones need only wait for their turn at the pacer.
var throttlePauses = []time.Duration{0, 0, 0, 100 * time.Millisecond, 250 * time.Millisecond, time.Second, 4 * time.Second, maxBackoff}

// paced is the retryer of one client, so of one service in one region. Most quotas are for
// one operation, so each has a pacer of its own.
type paced struct {
	aws.RetryerV2
	pacers sync.Map
}

func pace(r aws.RetryerV2) *paced { return &paced{RetryerV2: r} }

// GetAttemptToken is called by the SDK ahead of each attempt, and its result after.
func (p *paced) GetAttemptToken(ctx context.Context) (func(error) error, error) {
	own, _ := p.pacers.LoadOrStore(middleware.GetOperationName(ctx), newPacer())
	return own.(*pacer).admit(ctx)
}

// RetryDelay replaces the SDK's backoff after a throttle, which leaves most of a quota unused.
func (p *paced) RetryDelay(attempt int, err error) (time.Duration, error) {
	if !Throttled(err) {
		return p.RetryerV2.RetryDelay(attempt, err)
	}
	return throttlePauses[min(max(attempt-1, 0), len(throttlePauses)-1)], nil
}

// pacer spaces the attempts at an operation that was throttled, at the rate that AWS has been
// accepting. The SDK's adaptive mode starts from the rate that it has sent, which for a run's
// opening burst is close to none.
type pacer struct {
	turn chan struct{} // held while waiting for a gap to pass

	mu           sync.Mutex
	rate         float64 // zero while calls are not paced
	sent, slowed time.Time
	flowing      bool // a call has been accepted since the last slowdown
	// accepted has the times of the recent attempts that were not throttled, or not yet. The oldest is first.
	accepted []time.Time
}

func newPacer() *pacer { return &pacer{turn: make(chan struct{}, 1)} }

func (p *pacer) admit(ctx context.Context) (func(error) error, error) {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if wait := p.untilDue(); wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	sent := p.send()
	return func(err error) error { p.learn(sent, Throttled(err)); return nil }, nil //nolint:unparam // the SDK fixes the signature
}

func (p *pacer) untilDue() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.slowed) > calm {
		p.rate = 0
		return 0
	}
	return time.Duration(float64(time.Second)/p.rate) - time.Since(p.sent)
}

func (p *pacer) send() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sent = time.Now()
	forgotten, _ := slices.BinarySearchFunc(p.accepted, p.sent.Add(-memory), time.Time.Compare)
	p.accepted = append(p.accepted[forgotten:], p.sent)
	return p.sent
}

func (p *pacer) learn(sent time.Time, throttled bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !throttled {
		if p.rate > 0 {
			p.rate, p.flowing = p.rate+rateStep, true
		}
		return
	}
	if at, found := slices.BinarySearchFunc(p.accepted, sent, time.Time.Compare); found {
		p.accepted = slices.Delete(p.accepted, at, at+1)
	}
	if knewOfLimit := sent.After(p.slowed); knewOfLimit { // the rest of a burst says nothing new
		p.rate = slower(p.rate, len(p.accepted), p.flowing)
		p.slowed, p.flowing = time.Now(), false
	}
}

// slower is the rate after a throttle: that of the calls which AWS has just accepted. Few of those
// may only mean that few were sent, so the rate is halved at most.
func slower(rate float64, accepted int, flowing bool) float64 {
	recent := float64(accepted)
	switch {
	case rate == 0:
		return max(recent, firstRate)
	case !flowing: // what was accepted was the quota's burst, which says nothing of its rate
		recent = min(recent, firstRate)
	}
	return max(min(recent, rate), rate/2, slowestRate)
}
