package guarantees

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// repeat runs the latest invocation of a handler once more.
func (w *world) repeat(handler string) {
	for _, in := range slices.Backward(w.script.past) {
		if in.handler == handler {
			w.alone(func() *process { return w.spawn(in, true) })
			return
		}
	}
	w.T.Fatalf("%s was never invoked", handler)
}

var twoAPIs = app{"Api": {Kind: api, Stack: producer}, "Later": {Kind: api, Stack: consumer}}

// G1, G5
func TestALateLockLeavesTheJournalOfItsRunOpen(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	defer w.close()
	w.arm(fault{Kind: aborted, On: changing + "apigateway"})
	w.run(twoAPIs.assembly(), plain)
	w.repeat("lock")
	w.clock.skip(3 * time.Minute)
	w.Succeeded(w.run(twoAPIs.assembly(), plain))
	w.matches(twoAPIs)
	w.report("")
}

// G5
func TestALateSliceDoesNotReplayItsJournalOverALaterRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	defer w.close()
	w.arm(fault{Kind: paused, On: "UpdateItem by apply", Skip: 1}) // it has just renewed both leases
	w.Succeeded(w.run(twoAPIs.assembly(), plain))
	later := twoAPIs.with(replace, "Api", "Later")
	w.Succeeded(w.run(later.assembly(), plain))
	w.wake()
	w.matches(later)
	w.report("")
}

// G6
func TestARedrivenExecutionStartsNothingUnderARecordThatHasEnded(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	defer w.close()
	w.arm(fault{Kind: aborted, On: changing + "apigateway"})
	if run := w.run(twoAPIs.assembly(), plain); run.Status != events.Cancelled {
		t.Fatalf("the stopped run ended as %s", run.Status)
	}
	w.repeat("apply")
	if w.agree(); w.State(producer) == nil || w.State(consumer) != nil {
		t.Errorf("want only what was begun in state: %+v, %+v", w.State(producer), w.State(consumer))
	}
	w.report("")
}

// G6
func TestADeployStillFailsWhenOnlyAnotherStacksJournalHasItsStop(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	defer w.close()
	w.beforeLock = sync.OnceFunc(func() { w.squat("Jobs-0") })
	var lost atomic.Bool
	stopIsStored := make(chan struct{})
	stored := sync.OnceFunc(func() { close(stopIsStored) })
	w.tamper = func(c sandbox.Call, next http.Handler) http.Handler {
		switch {
		case !writesJournal(c):
		case strings.Contains(c.Path, "/"+consumer+"/") && bytes.Contains(c.Body, []byte(`"stop"`)):
			defer stored()
		case bytes.Contains(c.Body, []byte(`"stop"`)) && lost.CompareAndSwap(false, true):
			return http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				<-stopIsStored
				dying := r.Context().Value(exchangeKey{}).(*exchange)
				dying.stray.Store(true)
				dying.kill()
			})
		}
		return next
	}
	run := w.run(app{"Jobs": {Kind: named, Stack: producer}}.assembly(), plain)
	if w.Failed(run, "NAME_TAKEN"); !lost.Load() {
		t.Error("no result was lost")
	}
	w.agree()
	w.report("")
}
