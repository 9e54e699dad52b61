package guarantees

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/events"
)

// spread goes to both accounts. Home's reader takes the Ref of the target's Api.
var spread = app{
	"Api":    {Kind: api, Stack: producer},
	"Secret": {Kind: parameter, Stack: nested},
	"Thing":  {Kind: custom, Stack: consumer},
}.withReader(consumer)

// afterwards follows a run that died: it keeps, changes, drops and adds.
var afterwards = spread.with(func(p *part) { p.Revision = 7 }, "Thing").with(drop, "Secret").
	with(func(p *part) { *p = part{Kind: queue, Stack: nested} }, "Mail")

// crossing is a run across accounts that is killed.
type crossing struct {
	name string
	// before is deployed first, unless it is nil. result is what both accounts hold in the end.
	before, result app
	rollout        rollout
	request        events.Request
	// prepare, if set, comes after before. fails is the code of a run that rolls back.
	prepare func(*world)
	fails   string
}

func crossings() []crossing {
	replaced, unlinked := spread.with(replace, "Api"), spread.with(drop, readerID)
	release := unlinked.with(replace, "Api").with(revise, "Thing")
	return []crossing{
		{name: "deploy", rollout: rollout{app: spread}, request: plain, result: spread},
		{name: "replacement", before: spread, rollout: rollout{app: replaced}, request: plain, result: replaced},
		{name: "destroy", before: spread, rollout: rollout{app: spread}, request: events.Request{Command: events.Destroy}},
		{name: "waves", rollout: rollout{unlinked, homeFirst}, request: plain, result: unlinked},
		{name: "bake", before: unlinked, rollout: rollout{release, homeFirst}, request: homeFirst.baking(plain), result: release},
		{
			name: "alarm", before: unlinked, rollout: rollout{release, homeFirst}, request: homeFirst.baking(plain), result: unlinked,
			prepare: func(w *world) { w.alarmWhile(release["Api"].text("Api")) }, fails: "ALARM_FIRED",
		},
	}
}

// The sequels that only a run across accounts has.
const (
	// otherWay deploys another app: directly after an upload, and by an upload after a direct run.
	otherWay sequel = "another app the other way"
	// insideFirst deploys another app inside the target, and then that app to both.
	insideFirst sequel = "inside the target"
)

// play kills the run after its nth mutating call. It gives the run's number of such calls.
func (c crossing) play(t *testing.T, from origin, n int, then sequel) (writes int, struck bool) {
	w := newWorldAcross(t)
	defer w.close()
	if c.before != nil && w.succeed(w.runFrom(atHome, rollout{app: c.before}, plain)) {
		w.allMatch(c.before)
	}
	if c.prepare != nil {
		c.prepare(w)
	}
	kill := then.kill(mutating, n)
	w.arm(kill)
	run := w.runFrom(from, c.rollout, c.request)
	writes, struck = w.script.writes, w.script.struck[kill.Kind] > 0
	w.arm()
	w.withinPlans(run)
	w.outwaitLeases()
	switch then {
	case same:
		c.judge(w, w.runFrom(from, c.rollout, c.request), then)
	case otherWay:
		w.deployEverywhere(map[origin]origin{pipeline: atHome, atHome: pipeline}[from], afterwards)
	case insideFirst:
		if w.succeed(w.runFrom(inside, rollout{app: afterwards}, plain)) {
			w.in(target).matches(afterwards)
		}
		w.deployEverywhere(from, afterwards)
	default:
		c.judge(w, run, then)
	}
	w.searchStores()
	w.report("killed after " + w.script.last)
	return writes, struck
}

// judge checks what a run of the crossing's own request has left.
func (c crossing) judge(w *world, run *events.Run, then sequel) {
	// A kill between a custom resource's intent and its call leaves nobody who could tell.
	gaveUp := then == retried && run.Status == events.Failed && has(run.Warnings, "RESOURCE_UNCONFIRMED")
	// What a dead run deployed has set off the alarm before the next began, which then halts and takes nothing back.
	halted := then == same && c.fails != "" && has(run.Errors, "ALARM_FIRING")
	if c.fails != "" { // the later wave must never have begun
		w.in(target).matches(c.before)
	}
	switch {
	case !w.allSettled():
		w.violate("G1: the run ended as %s with %+v, and left a lease or a journal", run.Status, run.Errors)
	case gaveUp, halted, then == same && has(run.Errors, c.fails):
		for _, in := range w.accounts {
			in.agree()
		}
		w.deployEverywhere(pipeline, c.result)
	case has(run.Errors, c.fails):
		w.allMatch(c.result)
	case c.fails != "":
		w.violate("G6: the run ended as %s with %+v, want %s", run.Status, run.Errors, c.fails)
	case w.succeed(run):
		w.allMatch(c.result)
	}
}

func (w *world) deployEverywhere(from origin, a app) {
	run := w.runFrom(from, rollout{app: a}, plain)
	if !w.succeed(run) {
		return
	}
	if w.allMatch(a); !w.allSettled() {
		w.violate("G1: the run succeeded, and left a lease or a journal")
	}
}

// G1, G2, G3, G4, G5, G6
func TestARunAcrossAccountsKilledAfterAnyWriteLosesNothing(t *testing.T) {
	t.Parallel()
	for i, c := range crossings() {
		for name, from := range map[string]origin{"upload": pipeline, "direct": atHome} {
			t.Run(c.name+"/"+name, func(t *testing.T) {
				t.Parallel()
				c.killEverywhere(t, from, i+len(from))
			})
		}
	}
}

// killEverywhere takes the sequels in turn, beginning with the nth: at one seeded point, or in a soak at each call.
func (c crossing) killEverywhere(t *testing.T, from origin, nth int) {
	writes, _ := c.play(t, from, 1<<30, retried)
	if t.Failed() {
		return
	}
	sequels := []sequel{same, insideFirst, otherWay}
	if from == pipeline {
		sequels = append(sequels, retried)
	}
	points, seeded := 1, rand.New(rand.NewPCG(17, uint64(nth)))
	if rig.Soak {
		points = writes
	}
	var kills atomic.Int64
	for i := range points {
		n, then := int(float64(writes)*(float64(i)+seeded.Float64())/float64(points)), sequels[(nth+i)%len(sequels)]
		t.Run(fmt.Sprintf("%s/%d", then, n), func(t *testing.T) {
			if _, struck := c.play(t, from, n, then); struck {
				kills.Add(1)
			}
		})
	}
	t.Logf("%d mutating calls, %d kills", writes, kills.Load())
}
