package guarantees

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// forgotten are in two state files of one tree. The second resource of Thing has a value in the vault.
var forgotten = [][2]string{{producer, "Thing"}, {producer, "ThingAlso"}, {nested, "Mail"}}

// playOrphan kills an orphan after its nth mutating call, and gives the run's number of such calls.
func playOrphan(t *testing.T, n int, then sequel) (writes int, struck bool) {
	w := newWorld(t)
	defer w.close()
	before := app{"Thing": {Kind: custom, Stack: producer}, "Mail": {Kind: queue, Stack: nested}, "Note": {Kind: parameter, Stack: producer}}
	after := before.with(drop, "Thing", "Mail")
	w.succeed(w.run(before.assembly(), plain))
	request := events.Request{Command: events.Orphan}
	var records []*state.Record
	for _, at := range forgotten {
		request.Forget, records = append(request.Forget, at[0]+"/"+at[1]), append(records, w.Record(at[0], at[1]))
	}
	vault := func() []byte {
		return rig.Must(w.Store.Get(w.ctx, w.Store.StackKey(w.State(producer).ID(), "vault.json"))).Data
	}
	if !bytes.Contains(vault(), []byte(madeSecret)) {
		t.Fatal("the vault has nothing to forget")
	}

	kill := then.kill(mutating, n)
	w.arm(kill)
	run := w.run(after.assembly(), request)
	writes, struck = w.script.writes, w.script.struck[kill.Kind] > 0
	w.arm()
	w.clock.skip(3 * time.Minute)
	switch then {
	case same:
		if run = w.run(after.assembly(), request); !has(run.Errors, "RESOURCE_NOT_FOUND") {
			w.succeed(run)
		}
	case another: // it settles the journal, and changes no resource
		w.succeed(w.run(after.assembly(), events.Request{Command: events.StateRefreshObserved}))
	case retried:
		if w.succeed(run) && len(run.Operations) != len(forgotten) {
			w.violate("G6: the run reports %+v", run.Operations)
		}
	}

	left := 0
	for _, at := range forgotten {
		if w.State(at[0]).Resources[at[1]] != nil {
			left++
		}
	}
	if neverBegan := then == another && left == len(forgotten); neverBegan {
		w.matches(before)
		w.succeed(w.run(after.assembly(), request))
	} else if left > 0 || !w.settled() {
		w.violate("G1: %d of %d records are left, and settled is %t", left, len(forgotten), w.settled())
	}
	for _, r := range records {
		w.watch.unmanaged[identify(r)] = true
	}
	if changed := after.with(revise, "Note"); w.succeed(w.run(changed.assembly(), plain)) {
		w.matches(changed)
	}
	live := w.inventory()
	for _, r := range records {
		if _, exists := live[identify(r)]; !exists {
			w.violate("G3: the forgotten %v was deleted", identify(r))
		}
	}
	if bytes.Contains(vault(), []byte(madeSecret)) {
		w.violate("G4: the vault still has a forgotten resource's secret")
	}
	w.report("killed after " + w.script.last)
	return writes, struck
}

// G1, G3, G4, G6
func TestAKilledOrphanForgetsAllOrNothing(t *testing.T) {
	t.Parallel()
	writes, _ := playOrphan(t, 1<<30, retried)
	kills := 0
	for _, then := range []sequel{retried, same, another} {
		points := []int{writes * 2 / 3}
		if rig.Soak {
			points = nil
			for n := range writes + 2 {
				points = append(points, n)
			}
		}
		for _, n := range points {
			t.Run(fmt.Sprintf("%s/%d", then, n), func(t *testing.T) {
				if _, struck := playOrphan(t, n, then); struck {
					kills++
				}
			})
		}
	}
	t.Logf("%d mutating calls, %d kills", writes, kills)
}
