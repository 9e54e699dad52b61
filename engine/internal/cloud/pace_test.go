package cloud

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
)

// limit says whether a service accepts a call now.
type limit func(now time.Time) bool

func tokenBucket(perSecond, burst float64) limit {
	tokens, filled := burst, time.Now()
	return func(now time.Time) bool {
		tokens, filled = min(burst, tokens+now.Sub(filled).Seconds()*perSecond), now
		if tokens < 1 {
			return false
		}
		tokens--
		return true
	}
}

func slidingWindow(perSecond int) limit {
	var recent []time.Time
	return func(now time.Time) bool {
		recent = slices.DeleteFunc(recent, func(at time.Time) bool { return now.Sub(at) >= time.Second })
		if len(recent) == perSecond {
			return false
		}
		recent = append(recent, now)
		return true
	}
}

// drive has callers make calls through one pacer, with retries as the SDK makes them. It runs on synctest's clock.
func drive(t *testing.T, accepts limit, callers, each int) (took time.Duration, throttles, mostAttempts int) {
	const latency = 50 * time.Millisecond
	retryer, throttle, began := pace(retry.NewStandard()), answer(400, "ThrottlingException", ""), time.Now()
	var mu sync.Mutex
	attempt := func(n int) (err error) {
		release, _ := retryer.GetAttemptToken(t.Context())
		mu.Lock()
		if mostAttempts = max(mostAttempts, n); !accepts(time.Now()) {
			err = throttle
			throttles++
		}
		mu.Unlock()
		time.Sleep(latency)
		_ = release(err)
		return err
	}
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			for range each {
				for n := 1; attempt(n) != nil; n++ {
					pause, _ := retryer.RetryDelay(n, throttle)
					time.Sleep(pause)
				}
			}
		})
	}
	all.Wait()
	return time.Since(began), throttles, mostAttempts
}

// D60
func TestPacingUsesAQuotaFullyWithoutFloodingIt(t *testing.T) {
	for name, c := range map[string]struct {
		limit         func() limit
		callers, each int
		allows        time.Duration
	}{
		"20 in any second":               {func() limit { return slidingWindow(20) }, 82, 1, 4 * time.Second},
		"the same, fed by a few callers": {func() limit { return slidingWindow(20) }, 10, 10, 5 * time.Second},
		"3 a second":                     {func() limit { return tokenBucket(3, 10) }, 100, 1, 30 * time.Second},
		"15 a second":                    {func() limit { return tokenBucket(15, 15) }, 120, 1, 7 * time.Second},
		"a large burst":                  {func() limit { return tokenBucket(5, 200) }, 125, 2, 10 * time.Second},
		"a small burst":                  {func() limit { return tokenBucket(50, 5) }, 101, 5, 10 * time.Second},
		"one caller":                     {func() limit { return tokenBucket(10, 40) }, 1, 140, 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				took, throttles, attempts := drive(t, c.limit(), c.callers, c.each)
				if took > c.allows+c.allows/5 {
					t.Errorf("it took %s, where the limit allows %s", took, c.allows)
				}
				if calls := c.callers * c.each; throttles > 2*calls || attempts > maxAttempts {
					t.Errorf("%d calls met %d throttles, and one of them took %d attempts", calls, throttles, attempts)
				}
			})
		})
	}
}

func TestAServiceThatAcceptsNothingIsAskedSeldomAndRegainsItsSpeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const outage, callers = time.Minute, 100
		opens := time.Now().Add(outage)
		took, throttles, _ := drive(t, func(now time.Time) bool { return now.After(opens) }, callers, 1)
		if took > outage+12*time.Second || throttles > callers+60 {
			t.Errorf("it took %s, with %d throttles", took, throttles)
		}
	})
}

func TestAThrottleSlowsToWhatWasAccepted(t *testing.T) {
	for name, c := range map[string]struct {
		rate     float64
		accepted int
		flowing  bool
		want     float64
	}{
		"a burst":                       {0, 40, false, 40},
		"a stray throttle of a trickle": {0, 1, false, firstRate},
		"a little too fast":             {44, 40, true, 40},
		"after a large burst":           {200, 200, false, 100},
		"far too fast":                  {40, 3, true, 20},
		"never faster":                  {10, 50, true, 10},
		"never at a standstill":         {slowestRate, 0, false, slowestRate},
	} {
		if got := slower(c.rate, c.accepted, c.flowing); got != c.want {
			t.Errorf("%s: got %g a second, want %g", name, got, c.want)
		}
	}
}
