package guarantees

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// unmoved and rearranged differ by moves in both directions between the stacks, one of them with a secret.
var (
	unmoved = app{
		"Jobs":  {Kind: queue, Stack: producer},
		"Note":  {Kind: parameter, Stack: nested},
		"Thing": {Kind: custom, Stack: consumer},
	}
	rearranged = app{
		"Jobs":  {Kind: queue, Stack: consumer, Renames: 1},
		"Note":  {Kind: parameter, Stack: producer},
		"Thing": {Kind: custom, Stack: nested},
	}
	rearrangement = map[string]string{
		producer + ".Jobs": consumer + ".JobsRenamed1", nested + ".Note": producer + ".Note",
		consumer + ".Thing": nested + ".Thing", consumer + ".ThingAlso": nested + ".ThingAlso",
	}
)

// These sequels first settle one of the stacks by itself, and the other days later.
const (
	producerFirst sequel = "producer first"
	consumerFirst sequel = "consumer first"
)

// placesOf gives the physical id of each record, by Stack.LogicalId, and checks that its secrets can be opened.
func (w *world) placesOf() map[string]string {
	all := map[string]string{}
	for _, root := range []string{producer, consumer} {
		tree := rig.Must(w.Store.Tree(w.ctx, state.ID{Name: root, Region: rig.Region}))
		rig.Must(0, w.Store.Unmask(w.ctx, tree))
		for id, s := range tree {
			for logicalID, r := range s.Resources {
				all[id.Name+"."+logicalID] = r.PhysicalID
				if value.Any(r.Properties, func(leaf any) bool { return leaf == value.Mask }) {
					w.violate("G1: the vault of %s lacks a secret of %s", root, logicalID)
				}
			}
		}
	}
	return all
}

// killMoves kills a run that rearranges the app after its nth mutating call.
func killMoves(t *testing.T, command events.Command, n int, then sequel) (writes int, struck bool) {
	w := newWorld(t)
	defer w.close()
	w.succeed(w.run(unmoved.assembly(), plain))
	before, after := w.placesOf(), w.placesOf()
	for from, to := range rearrangement {
		delete(after, from)
		after[to] = before[from]
	}
	result, request := rearranged, events.Request{Command: command}
	request.Move = events.Pairs{consumer + ".Thing": nested + ".Thing"}
	if command == events.Deploy {
		request.Refactor = true
		result = result.with(func(p *part) { *p = part{Kind: queue, Stack: consumer} }, "Extra")
	}
	kill := then.kill(mutating, n)
	w.arm(kill)
	run := w.run(result.assembly(), request)
	writes, struck = w.script.writes, w.script.struck[kill.Kind] > 0
	w.arm()
	w.clock.skip(3 * time.Minute)

	kept := func() map[string]string {
		now := w.placesOf()
		delete(now, consumer+".Extra")
		return now
	}
	for _, name := range map[sequel][]string{producerFirst: {producer, consumer}, consumerFirst: {consumer, producer}}[then] {
		w.succeed(w.run(unmoved.assembly(), events.Request{Command: events.Rollback, Stacks: []string{name}}))
		w.clock.skip(48 * time.Hour)
	}
	if settledApart := then == producerFirst || then == consumerFirst; settledApart {
		if now := kept(); !w.settled() || !maps.Equal(now, before) && !maps.Equal(now, after) {
			w.violate("G1: once each stack is settled, state has %v; before the moves it had %v", now, before)
		}
		w.agree()
	}
	if then != retried {
		run = w.run(result.assembly(), request)
	}
	if now := kept(); w.succeed(run) && !maps.Equal(now, after) {
		w.violate("G1: the moves have left %v, want %v", now, after)
	}
	w.Calls()
	if w.succeed(w.run(result.assembly(), plain)); len(w.Changes()) > 0 {
		w.violate("G6: the run succeeded, and left something to change")
	}
	w.matches(result)
	w.report("killed after " + w.script.last)
	return writes, struck
}

// G1, G4, G5
func TestAMoveKilledAfterAnyWriteLeavesEachResourceOneRecord(t *testing.T) {
	t.Parallel()
	for i, command := range []events.Command{events.Refactor, events.Deploy} {
		t.Run(string(command), func(t *testing.T) {
			t.Parallel()
			writes, _ := killMoves(t, command, 1<<30, retried)
			if t.Failed() {
				return
			}
			kills, seeded := 0, rand.New(rand.NewPCG(18, uint64(i)))
			for _, then := range []sequel{retried, same, producerFirst, consumerFirst} {
				points := seeded.Perm(writes + 2) // entries are batched as they come, so one run has more writes than another
				if !rig.Soak {
					points = points[:2]
				}
				for _, n := range slices.Sorted(slices.Values(points)) {
					t.Run(fmt.Sprintf("%s/%d", then, n), func(t *testing.T) {
						if _, struck := killMoves(t, command, n, then); struck {
							kills++
						}
					})
				}
			}
			t.Logf("%d mutating calls, %d kills", writes, kills)
		})
	}
}
