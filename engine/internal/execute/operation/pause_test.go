package operation

import (
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/catalog"
)

// watch polls an operation that ends after a time, and gives how late that was noticed.
func watch(ends time.Duration, usual catalog.Span) (late time.Duration, looks int) {
	var waited time.Duration
	for ; waited < ends; looks++ {
		waited += pollInterval(waited, usual)
	}
	return waited - ends, looks
}

func TestAnEndIsNoticedSoonWithFewLooks(t *testing.T) {
	gateway := catalog.Span{From: 30 * time.Second, Until: 4 * time.Minute}
	for name, c := range map[string]struct {
		ends      time.Duration
		usual     catalog.Span
		mostLate  time.Duration
		mostLooks int
	}{
		"at the usual time":            {95 * time.Second, gateway, 4 * time.Second, 45},
		"at once, as on an emulator":   {time.Millisecond, gateway, firstPoll, 1},
		"sooner than is usual":         {10 * time.Second, gateway, 10 * time.Second, 10},
		"later than is usual":          {10 * time.Minute, gateway, time.Minute, 75},
		"a type whose time is short":   {8 * time.Second, catalog.Span{From: time.Second, Until: 30 * time.Second}, 350 * time.Millisecond, 45},
		"a type whose time is unknown": {10 * time.Second, catalog.Span{}, 2 * time.Second, 35},
		"half a day":                   {12 * time.Hour, catalog.Span{}, 15 * time.Minute, 160},
	} {
		if late, looks := watch(c.ends, c.usual); late > c.mostLate || looks > c.mostLooks {
			t.Errorf("%s: it was noticed %s late, after %d looks", name, late, looks)
		}
	}
}

func TestARetryComesSoonestWhenItsCauseIsLikelyToHavePassed(t *testing.T) {
	streak := func(cause Cause, lasted time.Duration) Progress {
		return Progress{Streak: Streak{Cause: cause, Since: ago(lasted), Count: 10}}
	}
	for name, c := range map[string]struct {
		op   Facts
		p    Progress
		want time.Duration // before jitter
	}{
		"a role that is too new":       {facts(roleAged(3 * time.Second)), streak(AccessLag, 3*time.Second), 2 * time.Second},
		"a role that is about due":     {facts(roleAged(8 * time.Second)), streak(AccessLag, 8*time.Second), closeRetry},
		"a role that is overdue":       {facts(roleAged(time.Minute)), streak(AccessLag, time.Minute), 2 * time.Second},
		"a handler starts anew seldom": {facts(handler, roleAged(8*time.Second)), streak(AccessLag, 8*time.Second), 2 * time.Second},
		"a short conflict":             {facts(), streak(Busy, 2*time.Second), 500 * time.Millisecond},
		"a long one":                   {facts(), streak(Busy, time.Minute), 8 * time.Second},
		"a handler's conflict":         {facts(handler), streak(Busy, 2*time.Second), 8 * time.Second},
		"a throttle":                   {facts(), streak(Throttled, 2*time.Second), 10 * time.Second},
	} {
		if got := retryPause(c.op, c.p); got > c.want || got < c.want/2 {
			t.Errorf("%s: the pause is %s, want %s less jitter", name, got, c.want)
		}
	}
}
