package providertest

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/aws/smithy-go"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// errThrottled is a passing error that every service gives.
var errThrottled = &smithy.GenericAPIError{Code: "ThrottlingException", Message: "Rate exceeded"}

// action is the provider's method that an operation begins with.
type action int

const (
	creating action = iota
	updating
	deleting
)

// trial is one operation, of which one call is refused.
type trial struct {
	refuse  int   // which call, counted from 1
	refusal error // what it is answered with

	calls    int
	refused  string // the operation's name, once that has happened
	partDone bool   // a create had made its resource by then
	sent     []Call // the mutating calls that were not refused, less those that were undone
}

// answer is what AWS says to the next call in moto's place, or nil.
func (tr *trial) answer(call Call) error {
	if tr.calls++; tr.calls == tr.refuse {
		tr.refused = call.Operation
		return tr.refusal
	}
	if !call.Mutates() {
		return nil
	}
	tr.sent = slices.DeleteFunc(tr.sent, func(earlier Call) bool { return slices.Contains(undoes[call.Operation], earlier.Operation) })
	repeated := slices.ContainsFunc(tr.sent, func(earlier Call) bool {
		return earlier.Operation == call.Operation && value.Equal(earlier.Input, call.Input)
	})
	tr.sent = append(tr.sent, call)
	if code := repeatAnswers[call.name()]; repeated && code != "" {
		return &smithy.GenericAPIError{Code: code, Message: "the same request has succeeded before"}
	}
	return nil
}

func (tr *trial) count(name string) int {
	n := 0
	for _, call := range tr.sent {
		if call.name() == name {
			n++
		}
	}
	return n
}

// retrying holds a case's trials by step. A step is over once it has run with no call left to refuse.
type retrying struct {
	suite
	trials map[string][]*trial
	over   map[string]bool
}

// refuseEachCall takes a resource through its life once for each n, refusing the nth call of every step.
func (s suite) refuseEachCall(t *testing.T) {
	r := retrying{s, map[string][]*trial{}, map[string]bool{}}
	for n := 1; n == 1 || len(r.over) < len(r.trials); n++ {
		completed := false // not if it fails, or if -run leaves it out
		t.Run(fmt.Sprint("refused ", n), func(t *testing.T) {
			r.live(t, n)
			completed = !t.Failed()
		})
		if !completed {
			return
		}
	}
	for i, tr := range r.trials["create"] {
		if tr.partDone {
			t.Run(fmt.Sprint("unseen ", i+1), func(t *testing.T) { r.createUnseen(t, tr.refuse) })
		}
	}
	for _, step := range value.Keys(r.trials) {
		s.compareTrials(t, step, r.trials[step])
	}
}

// state is a resource's properties, and what must be read back then.
type state struct{ props, want value.Object }

// states gives the resource with every B, and then without whatever can be removed.
func (s suite) states(e *Env, first state) (changed, bare state) {
	changed, bare = first, first
	for _, p := range s.Props {
		if p.B == "" {
			continue
		}
		for _, next := range []*state{&changed, &bare} {
			next.props = value.With(next.props, e.JSON(p.B), p.Name)
			if p.Wire == nil {
				next.want = value.With(next.want, e.JSON(cmp.Or(p.ReadB, p.B)), p.Name)
			}
		}
		if p.Required {
			continue
		}
		bare = state{value.Without(bare.props, p.Name), value.Without(bare.want, p.Name)}
		if p.Wire == nil && p.Reset == "" {
			bare.want = value.With(bare.want, e.JSON(p.Default), p.Name)
		}
	}
	return changed, bare
}

func (r retrying) live(t *testing.T, n int) {
	e, request, want := r.begin(t)
	res := r.created(e, r.run(e, "create", creating, request, &trial{refuse: n, refusal: errThrottled}))
	if !r.over["create"] {
		r.readBack(res, "after the retried create", want)
	}

	first := state{res.Properties, want}
	changed, bare := r.states(e, first)
	updatesOver := r.over["change"] && r.over["remove"] && r.over["restore"]
	for _, step := range []struct {
		name string
		state
	}{{"change", changed}, {"remove", bare}, {"restore", first}} {
		if updatesOver {
			break
		}
		next := res.next()
		next.Previous, next.Properties = res.Properties, step.props
		if !value.Equal(next.Previous, next.Properties) {
			done := r.run(e, step.name, updating, next, &trial{refuse: n, refusal: errThrottled})
			res.ID, res.Attributes, res.Properties = done.ID, done.Attributes, step.props
			if !r.over[step.name] {
				r.readBack(res, "after the retried "+step.name, step.want)
			}
		}
	}

	if n == 1 {
		r.unseenDelete(res)
	}
	r.run(e, "delete", deleting, res.next(), &trial{refuse: n, refusal: errThrottled})
	if !r.Lingers {
		r.deleted(res, request)
	}
}

// createUnseen has AWS deny, on the create's nth call, that the new resource exists.
func (r retrying) createUnseen(t *testing.T, n int) {
	e, request, want := r.begin(t)
	res := r.created(e, r.run(e, "create", creating, request, &trial{refuse: n, refusal: resource.ErrNotFound}))
	r.readBack(res, "after the retried create", want)
}

// run carries out an operation, and retries it as the executor would. It gives the request
// with the id and attributes that the operation ended with.
func (r retrying) run(e *Env, step string, a action, request resource.Request, tr *trial) resource.Request {
	e.T.Helper()
	e.during(tr.answer)
	defer e.during(nil)

	method := map[action]Method{creating: r.provider.Create, updating: r.provider.Update, deleting: r.provider.Delete}[a]
	failed := func(err error) bool { return err != nil && (a != deleting || !cloud.Missing(err)) }
	request, _, err := e.poll(method, request)
	tr.partDone = tr.refused != "" && a == creating && request.ID != ""
	if failed(err) && tr.refused != "" {
		if class := cloud.Classify(err); class != cloud.Classify(tr.refusal) {
			e.T.Fatalf("%s: the refusal of %s came back as another kind of error: %v", step, tr.refused, err)
		}
		if request.Handle == "" {
			request.Attempt++
		}
		if tr.partDone && request.Handle == "" {
			method = r.provider.Update
		}
		request.Resend = a == updating || a == creating && (tr.partDone || request.Handle != "")
		request, _, err = e.poll(method, request)
	}
	if failed(err) {
		e.T.Fatalf("%s, with call %d (%s) refused once: %v", step, tr.refuse, tr.refused, err)
	}

	if tr.refused != "" || !r.over[step] {
		r.trials[step] = append(r.trials[step], tr)
	}
	if tr.refused == "" {
		r.over[step] = true
	}
	request.Handle, request.Resend, request.Attempt = "", false, 0
	return request
}

// compareTrials holds each retried operation against the one that nothing disturbed. It must
// send each change that that one sent, and more of it only where a repeat does no harm.
func (s suite) compareTrials(t *testing.T, step string, trials []*trial) {
	clean := trials[slices.IndexFunc(trials, func(tr *trial) bool { return tr.refused == "" })]
	for _, tr := range trials {
		names := map[string]bool{}
		for _, call := range slices.Concat(clean.sent, tr.sent) {
			if !slices.Contains(s.Inert, call.Operation) {
				names[call.name()] = true
			}
		}
		for _, name := range value.Keys(names) {
			got, want := tr.count(name), clean.count(name)
			if got < want {
				t.Errorf("%s, with call %d (%s) refused: %s was sent %d times, want %d", step, tr.refuse, tr.refused, name, got, want)
			}
			if got > want && !mayRepeat(name) {
				t.Errorf("%s, with call %d (%s) refused: %s was sent %d times, want %d; AWS refuses or duplicates a repeat",
					step, tr.refuse, tr.refused, name, got, want)
			}
		}
	}
}

// unseenDelete checks that a delete tells the executor when AWS finds nothing. The resource
// may only be too new to show, and the executor then asks again.
func (s suite) unseenDelete(res *Resource) {
	e := res.env
	e.Calls()
	e.during(func(Call) error { return resource.ErrNotFound })
	defer e.during(nil)
	_, err := e.Do(s.provider.Delete, res.next())
	if calls := e.Calls(); len(calls) > 0 && !cloud.Missing(err) {
		e.T.Errorf("a delete that AWS found nothing for gave %v, want the not-found error", err)
	}
}
