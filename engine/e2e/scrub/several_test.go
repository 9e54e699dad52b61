package scrub

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// S16
func TestAllMeansThisApp(t *testing.T) {
	s := newSite(t)
	for _, stack := range []string{"App", "App2", "App2~Child"} {
		s.plant(stack, has(plain))
	}
	s.scrub(one(uses(ref)), "--all --fail", 0).covers("App")
	s.holds("App2", valuePath, plain)
}

// S17
func TestProducersGoFirst(t *testing.T) {
	s := newSite(t)
	stack := func(name string, template o, needs ...string) rig.Stack {
		s.plant(name, and(has(plain), exported(name+"-out", plain)))
		return rig.Stack{Name: name, Template: value.JSON(and(template, exporting(name+"-out", ref))), Needs: needs}
	}
	for _, line := range []string{"--all", "A B C D"} {
		assembly := rig.App(stack("A", uses(ref), "B"), stack("B", uses(importValue("C-out"))), stack("C", uses(stackOutput("D", "Out"))), stack("D", uses(ref)))
		s.scrub(assembly, line+" --fail", 0).covers("D", "C", "B", "A")
	}
}

// S18, S19, S29, S57, S58
func TestARefusalStopsNoOtherStack(t *testing.T) {
	s := newSite(t)
	assembly := app(map[string]o{
		"Broken": and(uses([]any{ref, importValue("gone")}), o{"Resources": o{"Child": nested("child.json", o{})}}), "Damaged": uses(ref), "Fine": uses(ref),
		"child.json": and(uses(ref), o{"Resources": o{"Deep": nested("deep.json", o{})}}), "deep.json": uses(ref),
	})
	s.plant("Broken", and(has(plain), o{"resources": o{"Child": row(o{}, o{})}}))
	s.plant("Broken~Child", and(has(plain), o{"resources": o{"Deep": row(o{}, o{})}}))
	s.plant("Broken~Child~Deep", has(plain))
	s.plant("Fine", has(plain))
	rig.Must(s.Store.Put(t.Context(), s.Store.StateKey(id("Damaged")), []byte(`{"resources": "`+plain)))

	s.scrub(assembly, gate, 2).says("Examined 1 stack: 1 value left in the clear; 4 stacks not examined.")
	run := s.scrub(assembly, "--all", 2).says("Examined 1 stack: 1 value scrubbed; 4 stacks not examined.").refused("Damaged", "STATE_ERROR").
		refused("Broken~Child", unresolvable, "parent failed", "Put Broken right").refused("Broken~Child~Deep", unresolvable, "parent failed")
	if last := run.Errors[len(run.Errors)-1]; last.Code != "SCRUB_STACKS_FAILED" || last.Message != "these stacks were not examined: Broken, Broken~Child, Broken~Child~Deep, Damaged" {
		t.Errorf("the closing error is %v", &last)
	}
	if keys := s.writes(); len(keys) != 1 {
		t.Errorf("it wrote %v", keys)
	}
	s.holds("Fine", valuePath, ref)
}

func TestResumesAcrossSlicesAndLostAnswers(t *testing.T) {
	var slices atomic.Int32
	var s *site
	s = newSite(t, func(o *local.Options) {
		o.Engine.Slice = time.Nanosecond
		o.Wrap = func(next local.Invoke) local.Invoke {
			return func(ctx context.Context, handler string, payload []byte) ([]byte, error) {
				answer, err := next(ctx, handler, payload)
				if handler == "scrub" && slices.Add(1) == 1 { // it dies after its write, and before its report
					var lane events.Lane
					rig.Must(0, errors.Join(json.Unmarshal(payload, &lane), s.Store.Delete(ctx, store.RunKey(lane.Run, "lanes/0.json"), "")))
					return nil, errors.New("killed")
				}
				return answer, err
			}
		}
	})
	run := s.ended(s.Await(s.Upload(s.chain(), request("--all --fail --purge-history"))), 0).covers("Origin", "Middle", "End").says("Stack Origin (us-east-1): 2 values scrubbed")
	if n := s.copies(plain, "", true); slices.Load() != 4 || n != 0 {
		t.Errorf("after %d slices the bucket holds %d copies:\n%s", slices.Load(), n, run.summary)
	}
}

func TestAnUploadWaitsForApprovalOnlyToWrite(t *testing.T) {
	s := newSite(t, rig.Approval(engine.ApproveDestructive))
	both := app(map[string]o{"App": uses(ref), "Stuck": uses(ref)})
	s.plant("App", has(plain))
	s.plant("Stuck", and(exported("x", plain), o{"version": 17}))
	s.ended(s.Await(s.Upload(both, request(gate))), 1)
	waiting := s.Await(s.Upload(both, request("App")), events.AwaitingApproval)
	if review := rig.Must(s.Engine.Review(t.Context(), waiting)); waiting.Status != events.AwaitingApproval || len(review.Stacks) != 1 || len(review.Stacks[0].Changes) != 1 {
		t.Fatalf("the run is %s with the review %+v", waiting.Status, review)
	}
	s.holds("App", valuePath, plain)
	rig.Must(0, s.Engine.Decide(t.Context(), waiting.ID, events.Decision{Approved: true, By: "test"}))
	s.ended(s.Await(waiting.ID), 0)
	s.holds("App", valuePath, ref)
	s.ended(s.Await(s.Upload(both, request("App --fail"))), 0)
	if n := s.copies(plain, "stackrun/", true); n != 0 {
		t.Errorf("the runs' own files hold %d copies", n)
	}
}
