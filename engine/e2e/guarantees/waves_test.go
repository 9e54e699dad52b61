package guarantees

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// layout is how a run across accounts is parted into two waves.
type layout string

const (
	atOnce      layout = ""
	homeFirst   layout = "home first"
	targetFirst layout = "target first"
	// producersFirst has both accounts in each wave.
	producersFirst layout = "producers first"
)

// of gives the request with the layout's waves, unless it has its own.
func (l layout) of(request events.Request) events.Request {
	if len(request.Waves) == 0 {
		request.Waves = map[layout][]events.Wave{
			homeFirst:      {{Accounts: events.List{home}}, {Accounts: events.List{target}}},
			targetFirst:    {{Accounts: events.List{target}}, {Accounts: events.List{home}}},
			producersFirst: {{Stacks: events.List{"*/" + producer}}, {Stacks: events.List{"*/" + consumer}}},
		}[l]
	}
	return request
}

func (l layout) isLater(account, stack string) bool {
	return l == homeFirst && account == target || l == targetFirst && account == home || l == producersFirst && stack == consumer
}

// rollout is what a run deploys, and in which waves.
type rollout struct {
	app   app
	waves layout
}

// expect has the waves of an upload's run watched.
func (w *world) expect(run string, r rollout) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.runs.rollouts[run] = r
}

// forgetRollouts ends that, as the next round changes what the earlier wave left. A process that wakes after it is G5's matter.
func (w *world) forgetRollouts() {
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.runs.rollouts)
}

// checkTurn looks at each intent, with which any change begins. If it is of the later wave, state must have all of the earlier.
func (w *world) checkTurn(p *process, c sandbox.Call) {
	w.mu.Lock()
	r := w.runs.rollouts[p.event.Run]
	w.mu.Unlock()
	if p.job != nil {
		r = p.job.rollout
	}
	stack := producer
	if strings.Contains(c.Path, "/"+consumer+"/") {
		stack = consumer
	}
	isIntent := writesJournal(c) && bytes.Contains(c.Body, []byte(`"intent"`))
	if !isIntent || !r.waves.isLater(w.Account, stack) {
		return
	}
	for _, in := range w.accounts {
		for id, part := range in.share(r.app) {
			if !r.waves.isLater(in.Account, part.Stack) && !in.hasFinished(id, part) {
				w.violate("G2: the later wave changes %s, and the earlier has not finished %s in %s", stack, id, in.Account)
			}
		}
	}
}

func (w *world) hasFinished(id string, p part) bool {
	s := w.State(p.Stack)
	if s == nil || s.Own.Unfinished != "" {
		return false
	}
	record := s.Resources[p.logicalID(id)]
	return record != nil && strings.HasPrefix(fmt.Sprint(markOf(record)), p.text(id))
}

// earlierWave lists a run's invocations up to its first Finish, once the next wave has begun.
func (s *script) earlierWave(run string) []invocation {
	own := slices.DeleteFunc(slices.Clone(s.past), func(in invocation) bool { return run == "" || !bytes.Contains(in.payload, []byte(run)) })
	finish := slices.IndexFunc(own, func(in invocation) bool { return in.handler == "finish" })
	if finish < 0 || !slices.ContainsFunc(own[finish:], func(in invocation) bool { return in.handler == "plan" }) {
		return nil
	}
	return own[:finish+1]
}

func (w *world) duplicateEarlierWave(run string) {
	w.mu.Lock()
	past := w.script.earlierWave(run)
	in := past[w.script.writes%len(past)]
	w.mu.Unlock()
	w.alone(func() *process { return w.spawn(in, true) })
}

// small has a resource in each stack that a second create would duplicate, and a reader, which gives its wave passes.
var small = twoAPIs.withReader(producer)

// echoFirstWave repeats every invocation of a run's first wave before each of the second's. It gives the handlers so repeated.
func (w *world) echoFirstWave() map[string]bool {
	echoed := map[string]bool{}
	w.beforeHandler = func(next invocation) {
		w.mu.Lock()
		past := w.script.earlierWave(next.run())
		w.mu.Unlock()
		for _, in := range past {
			w.alone(func() *process { echoed[in.handler] = true; return w.spawn(in, true) })
		}
	}
	return echoed
}

// G1, G2, G5, G6
func TestLateDuplicatesOfAnEarlierWaveDoNoHarm(t *testing.T) {
	t.Parallel()
	for approval, request := range map[engine.Approval]events.Request{engine.ApproveNever: producersFirst.baking(plain), engine.ApproveAlways: plain} {
		t.Run(string(approval), func(t *testing.T) {
			t.Parallel()
			w := newWorldAcross(t, rig.Approval(approval))
			defer w.close()
			echoed := w.echoFirstWave()
			run := w.Succeeded(w.runFrom(pipeline, rollout{small, producersFirst}, request))
			for _, in := range w.script.earlierWave(run.ID) {
				w.alone(func() *process { return w.spawn(in, true) })
			}
			if !w.allSettled() {
				t.Error("a lease or a journal is left")
			}
			w.allMatch(small)
			w.report("")
			if !echoed["plan"] || !echoed["lock"] || !echoed["apply"] || !echoed["finish"] {
				t.Errorf("only %v came late", echoed)
			}
			if run = w.await(run.ID); len(run.Stacks) != 2*len(stacks) || len(run.Errors)+len(run.Warnings) > 0 {
				t.Errorf("the record has %+v, %+v and %+v", run.Stacks, run.Errors, run.Warnings)
			}
		})
	}
}
