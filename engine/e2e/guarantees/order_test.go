package guarantees

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

var rootStacks = []string{producer, consumer}

// taking is a run's call for a stack's lease, for the plan that has this digest.
type taking struct{ run, digest, stack string }

func (w *world) noteTaking(p *process, c sandbox.Call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, stack := range rootStacks {
		if bytes.Contains(c.Body, []byte("/"+stack+"/")) {
			w.watch.leases = append(w.watch.leases, taking{p.event.Run, p.event.Digest, stack})
		}
	}
}

// checkOrder holds for apps of one lane: on each stack, a writer never comes back after another, and an
// older upload never follows a newer one.
func (w *world) checkOrder() {
	w.mu.Lock()
	var breaches []string
	for _, stack := range rootStacks {
		breaches = append(breaches, breachesOfOrder(w.writersOf(stack), w.runs.order)...)
	}
	w.mu.Unlock()
	slices.Sort(breaches)
	for _, breach := range slices.Compact(breaches) {
		w.violate("%s", breach)
	}
}

// writersOf counts a writer for every stack of the app, even one that its plan leaves alone, unless its
// run takes the stacks in turn. One wave may then work beside another upload's. The caller holds the lock.
func (w *world) writersOf(stack string) []writer {
	return slices.Compact(slices.DeleteFunc(slices.Clone(w.watch.writers), func(p writer) bool {
		took := func(stack string) bool {
			return slices.Contains(w.watch.leases, taking{p.event.Run, p.event.Digest, stack})
		}
		tookOnlyTheOther := !took(stack) && slices.ContainsFunc(rootStacks, took)
		return w.runs.rivals[p.event.Run] || w.runs.inTurn[p.event.Run] && tookOnlyTheOther
	}))
}

func breachesOfOrder(writers []writer, order map[string]int) (breaches []string) {
	for i, p := range writers {
		if slices.Contains(writers[:i], p) {
			breaches = append(breaches, fmt.Sprintf("G5: %s of run %s changed a resource after %s had taken over", p.handler, p.event.Run, writers[i-1].handler))
		}
	}
	// To settle is only to finish a dead run's work. An upload that got no further has deployed nothing.
	// A direct run is no upload.
	writers = slices.DeleteFunc(writers, func(p writer) bool { return p.event.Next == events.NextSettle || p.job != nil })
	for i := 1; i < len(writers); i++ {
		if now, before := order[writers[i].event.Run], order[writers[i-1].event.Run]; now < before {
			breaches = append(breaches, fmt.Sprintf("G5: upload %d changed a resource after upload %d", now, before))
		}
	}
	return breaches
}

// G5
func TestAnOlderUploadDeploysTheWaveThatANewerOneNeverReached(t *testing.T) {
	t.Parallel()
	w := newWorldAcross(t)
	defer w.close()
	request, failing := producersFirst.of(plain), twoAPIs.with(func(p *part) { *p = part{Kind: queue, Stack: producer, Broken: true} }, "Wrong")
	older, newer := w.put(w.assemble(twoAPIs), request), w.put(w.assemble(failing), request)
	var failed *events.Run
	overtake := sync.OnceFunc(func() { failed = w.await(w.deliver(newer)) })
	w.beforeHandler = func(in invocation) {
		var event events.Payload
		if json.Unmarshal(in.payload, &event) == nil && event.Wave > 1 {
			overtake()
		}
	}
	olderRun := w.Succeeded(w.await(w.deliver(older)))
	if failed == nil || failed.Status == events.Succeeded {
		t.Fatalf("the newer upload was to fail between the older one's waves, and gave %+v", failed)
	}
	w.allMatch(twoAPIs)
	w.report("")

	// Had the newer upload been for both stacks at once, it would have had to keep the older one out.
	w.runs.inTurn[failed.ID] = false
	w.wantBreach("G5: upload 1 changed a resource after upload 2")

	// Each of the older upload's waves still counts for its own stack.
	for _, stack := range rootStacks {
		if !slices.ContainsFunc(w.writersOf(stack), func(p writer) bool { return p.event.Run == olderRun.ID }) {
			t.Errorf("the older upload is not seen to write %s", stack)
		}
	}
}

// G5
func TestAnEventThatIsRepeatedAfterANewerUploadStartsNoRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	defer w.close()
	older, newest := w.put(twoAPIs.assembly(), plain), twoAPIs.with(revise, "Api")
	id := w.Succeeded(w.await(w.deliver(older))).ID
	w.Clock.Advance(time.Minute) // S3 dates an upload in whole seconds
	w.Succeeded(w.run(newest.assembly(), plain))

	if again := w.await(w.deliver(older)).ID; again != id {
		t.Errorf("the upload of run %s also started %s", id, again)
	}
	w.allMatch(newest)
	w.report("")
}
