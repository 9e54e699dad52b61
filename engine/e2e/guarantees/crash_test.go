package guarantees

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/events"
)

// mixed has every kind of part, in all three stacks.
var mixed = app{
	"Api":     {Kind: api, Stack: producer},
	"Gateway": {Kind: gateway, Stack: nested},
	"Jobs":    {Kind: named, Stack: producer},
	"Mail":    {Kind: queue, Stack: producer, Reads: "Jobs"},
	"Thing":   {Kind: custom, Stack: consumer},
}

var everything = []string{"Api", "Gateway", "Jobs", "Mail", "Thing"}

// different follows a run that was aborted: it keeps, changes, replaces, drops and adds.
var different = mixed.with(func(p *part) { p.Revision = 7 }, "Jobs", "Thing").with(func(p *part) { p.Generation = 4 }, "Gateway").
	with(drop, "Api").with(func(p *part) { *p = part{Kind: parameter, Stack: nested} }, "Note")

var plain = events.Request{ForceStatefulRecreation: true}

// scenario is a run that is killed.
type scenario struct {
	name string
	// prepare sets the scene, and gives the request. By default it deploys mixed.
	prepare func(*world) events.Request
	upload  fs.FS
	request events.Request
	// result is what the cloud holds afterwards, and fails is the code of a run that rolls back.
	result app
	fails  string
	// other follows if the run is aborted and another upload comes.
	other app
	// repeated is the code with which the same upload is refused, if the first did its work.
	repeated string
	// proof has to succeed afterwards and change nothing.
	proof *events.Request
	// realistic has the sandbox lag and refuse as AWS does.
	realistic bool
}

func (s scenario) options(seed int) []rig.Option {
	if s.realistic {
		return []rig.Option{rig.Realistic(uint64(seed))}
	}
	return nil
}

func deploying(name string, a app) scenario {
	return scenario{name: name, upload: a.assembly(), request: plain, result: a, other: different}
}

func scenarios() []scenario {
	first := deploying("deploy", mixed)
	first.prepare = func(*world) events.Request { return plain }

	recreate := deploying("recreate", mixed)
	recreate.request.RecreateViaCcAPI, recreate.repeated = events.List{"Jobs"}, "RECREATE_TARGETS_INVALID"

	// The part that fails comes last, after an update, a replacement and a create.
	rollback := deploying("rollback", mixed.with(revise, "Jobs").with(replace, "Api", "Gateway").
		with(func(p *part) { *p = part{Kind: custom, Stack: producer, Reads: "Mail"} }, "New").
		with(func(p *part) { *p = part{Kind: queue, Stack: producer, Reads: "New", Broken: true} }, "Wrong"))
	rollback.result, rollback.fails = mixed, "RESOURCE_FAILED"

	destroy := deploying("destroy", mixed)
	destroy.request, destroy.result = events.Request{Command: events.Destroy}, nil
	return []scenario{
		first, deploying("update", mixed.with(revise, everything...)), deploying("replacement", mixed.with(replace, everything...)),
		recreate, rollback, destroy,
	}
}

// importing adopts the consumer's resources, after their state was lost.
func importing() scenario {
	a := app{"Jobs": {Kind: named, Stack: consumer}, "Mail": {Kind: queue, Stack: consumer, Reads: "Jobs"}, "Gateway": {Kind: gateway, Stack: consumer}}
	s := deploying("import", a)
	s.repeated, s.proof = "STATE_EXISTS", &plain
	s.prepare = func(w *world) events.Request {
		w.succeed(w.run(s.upload, plain))
		request := events.Request{Command: events.Import, Stacks: []string{consumer}, ImportOptions: events.ImportOptions{Resource: events.Pairs{}}}
		lost := w.State(consumer)
		for id, r := range lost.Resources {
			request.Resource[id], w.watch.unmanaged[identify(r)] = r.PhysicalID, true
		}
		rig.Must(0, w.Store.RemoveState(w.ctx, lost.ID(), lost.Stored))
		return request
	}
	s.other = app{"Note": {Kind: parameter, Stack: consumer}}
	return s
}

// scrubbing finds a secret in the clear in each state file, as older tools left it.
func scrubbing() scenario {
	a := mixed
	for i, stack := range stacks {
		a = a.with(func(p *part) { *p = part{Kind: parameter, Stack: stack} }, fmt.Sprint("Secret", i))
	}
	s := deploying("scrub", a)
	s.proof = &events.Request{Command: events.Scrub, DryRun: true, ScrubOptions: events.ScrubOptions{Fail: true}}
	s.prepare = func(w *world) events.Request {
		w.succeed(w.run(s.upload, plain))
		for _, stack := range stacks {
			key := w.Store.StateKey(w.State(stack).ID())
			rig.Must(w.Store.Put(w.ctx, key, bytes.ReplaceAll(rig.Must(w.Store.Get(w.ctx, key)).Data, []byte(secretReference), []byte(storedSecret))))
		}
		return events.Request{Command: events.Scrub}
	}
	s.other = different.with(func(p *part) { *p = part{Kind: parameter, Stack: producer, Revision: 1} }, "Secret0")
	return s
}

// sequel is how things go on after a kill.
type sequel string

const (
	retried sequel = "retried"
	same    sequel = "same upload"
	another sequel = "another upload"
)

// kill is the fault that strikes the matching call after n others. A handler that is killed is retried; otherwise the execution ends.
func (then sequel) kill(on string, n int) fault {
	if then == retried {
		return fault{Kind: killed, On: on, Skip: n}
	}
	return fault{Kind: aborted, On: on, Skip: n}
}

func has(problems []events.Problem, code string) bool {
	return slices.ContainsFunc(problems, func(p events.Problem) bool { return p.Code == code })
}

// play kills the scenario's run after its nth mutating call. It gives the run's number of such
// calls, and whether the kill left a create unconfirmed.
func (s scenario) play(t *testing.T, n int, then sequel) (writes int, struck, unconfirmed bool) {
	w := newWorld(t, s.options(n)...)
	defer w.close()
	if s.prepare != nil {
		s.request = s.prepare(w)
	} else {
		w.succeed(w.run(mixed.assembly(), plain))
	}
	kill := then.kill(mutating, n)
	w.arm(kill)
	run := w.run(s.upload, s.request)
	writes, struck = w.script.writes, w.script.struck[kill.Kind] > 0
	w.arm()
	if then != another {
		clear(w.watch.unmanaged) // the import has to adopt them all
	}
	w.clock.skip(3 * time.Minute)
	if then == same {
		run = w.run(s.upload, s.request)
	}

	// A kill between a custom resource's intent and its call leaves nobody who could tell.
	unconfirmed = has(run.Warnings, "RESOURCE_UNCONFIRMED")
	switch {
	case then == another:
		if run = w.run(s.other.assembly(), plain); w.succeed(run) {
			w.matches(s.other)
		}
		unconfirmed = has(run.Warnings, "RESOURCE_UNCONFIRMED")
	case !w.settled():
		w.violate("G1: the run ended as %s with %+v, and left a lease or a journal", run.Status, run.Errors)
	case s.fails != "" && then == retried && has(run.Errors, s.fails):
		w.matches(s.result)
	case s.fails != "" && has(run.Errors, s.fails), then == same && has(run.Errors, s.repeated), then == retried && unconfirmed && run.Status == events.Failed:
		if w.agree(); w.succeed(w.run(s.result.assembly(), plain)) {
			w.matches(s.result)
		}
	case w.succeed(run):
		w.matches(s.result)
	}
	if s.proof != nil && then != another {
		w.Calls()
		if w.succeed(w.run(s.result.assembly(), *s.proof)); len(w.Changes()) > 0 {
			w.violate("G6: the run succeeded, and left something to change")
		}
	}
	w.report("killed after " + w.script.last)
	return writes, struck, unconfirmed
}

// G1, G4, G5, G6
func TestARunKilledAfterAnyWriteLosesNothing(t *testing.T) {
	killEverywhere(t, false, 2)
}

// G1, G4, G5, G6
func TestARunKilledAfterAnyWriteLosesNothingWhileAWSLags(t *testing.T) {
	killEverywhere(t, true, 1)
}

// killEverywhere plays each scenario with each sequel: at some seeded points, or in a soak at all.
func killEverywhere(t *testing.T, realistic bool, sampled int) {
	t.Parallel()
	for i, s := range slices.Concat(scenarios(), []scenario{importing(), scrubbing()}, routeScenarios(), []scenario{headStart()}) {
		s.realistic = realistic
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			writes, _, _ := s.play(t, 1<<30, retried)
			if t.Failed() {
				return
			}
			var kills, doubts atomic.Int64
			t.Cleanup(func() {
				t.Logf("%d mutating calls, %d kills, %d of which left a create unconfirmed", writes, kills.Load(), doubts.Load())
			})
			seeded := rand.New(rand.NewPCG(9, uint64(i)))
			for _, then := range []sequel{retried, same, another} {
				points := make([]int, sampled)
				for j := range points {
					points[j] = int(float64(writes) * (float64(j) + seeded.Float64()) / float64(sampled))
				}
				// Entries are batched as they come, so one run has a few more writes than another.
				for j := 0; j < len(points) || rig.Soak; j++ {
					n, struck := j, true
					if !rig.Soak {
						n = points[j]
					}
					t.Run(fmt.Sprintf("%s/%d", then, n), func(t *testing.T) {
						var unconfirmed bool
						if _, struck, unconfirmed = s.play(t, n, then); struck {
							kills.Add(1)
						}
						if unconfirmed {
							doubts.Add(1)
						}
					})
					if rig.Soak && n >= writes && (!struck || n > 2*writes) {
						break
					}
				}
			}
		})
	}
}
