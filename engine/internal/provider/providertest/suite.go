package providertest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type suite struct {
	Case
	provider resource.Provider
}

// begin makes the prerequisites. It returns the request to create with, and what must
// then be read back.
func (s suite) begin(t *testing.T) (*Env, resource.Request, value.Object) {
	e := New(t)
	for operation, answer := range s.Stubs {
		e.Stub(operation, answer)
	}
	if s.Setup != nil {
		s.Setup(e)
	}
	r := e.Request(s.Type, cmp.Or(s.Base, "{}"))
	want := value.Without(r.Properties, s.Unread...)
	for _, p := range s.Props {
		r.Properties[p.Name] = e.JSON(p.A)
		if p.Wire == nil {
			want[p.Name] = e.JSON(cmp.Or(p.ReadA, p.A))
		}
	}
	e.Calls()
	return e, r, want
}

func (s suite) create(e *Env, r resource.Request) *Resource {
	e.T.Helper()
	result, err := e.Do(s.provider.Create, r)
	if err != nil {
		e.T.Fatalf("create: %v", err)
	}
	return s.created(e, merged(r, result))
}

func (s suite) created(e *Env, r resource.Request) *Resource {
	e.T.Helper()
	e.Set("id", r.ID)
	if r.ID == "" || s.ID != "" && !Contains(r.ID, e.Expand(s.ID)) {
		e.T.Errorf("the id is %q, want %q", r.ID, e.Expand(cmp.Or(s.ID, "*")))
	}
	e.expect("attributes", e.Object(s.Attributes), r.Attributes)
	return e.track(s.provider, r)
}

func (s suite) readBack(res *Resource, step string, want value.Object) resource.Result {
	res.env.T.Helper()
	live, err := res.readUntil(holding(want))
	if errors.Is(err, resource.ErrUnreadable) && len(want) == 0 {
		return resource.Result{Attributes: res.Attributes}
	}
	if err != nil {
		res.env.T.Fatalf("%s: read: %v", step, err)
	}
	res.env.expect(step, want, live.Properties)
	return live
}

func (s suite) lifecycle(t *testing.T) {
	e, r, want := s.begin(t)
	s.absent(e, r, "before the create")
	res := s.create(e, r)
	calls := e.Calls()
	for _, p := range s.Props {
		if p.Wire != nil {
			e.Sent(calls, p.Wire.A)
		}
	}
	live := s.readBack(res, "after the create", want)
	for key, v := range e.Object(s.Attributes) {
		if !value.HasHidden(res.Attributes[key]) { // a credential is given only once
			e.expect("attributes read", value.Object{key: v}, live.Attributes)
		}
	}
	s.strangerFindsNothing(e, r)
	s.vary(res, want)

	e.Calls()
	e.Check(res.Delete())
	if s.Deleted != "" {
		e.Sent(e.Calls(), s.Deleted)
	}
	if !s.Lingers {
		s.deleted(res, r)
	}
	if err := res.Delete(); err != nil {
		t.Errorf("second delete: %v", err)
	}
}

// deleted checks that the delete left nothing of what the request created.
func (s suite) deleted(res *Resource, create resource.Request) {
	res.env.T.Helper()
	if _, err := res.readUntil(gone); !cloud.Missing(err) && !errors.Is(err, resource.ErrUnreadable) {
		res.env.T.Errorf("read after the delete: got %v, want it missing", err)
	}
	s.absent(res.env, create, "after the delete")
}

// absent checks that neither a probe nor Find sees the resource.
func (s suite) absent(e *Env, r resource.Request, when string) {
	e.T.Helper()
	e.Calls()
	if holder, err := e.askUntil(s.provider.Probe, r, gone); !cloud.Missing(err) {
		e.T.Errorf("probe %s: got %+v, %v; want it not found", when, holder, err)
	}
	if calls := e.Calls(); slices.ContainsFunc(calls, Call.Mutates) {
		e.T.Errorf("the probe changed something: %s", value.JSON(calls))
	}
	found, err := e.askUntil(s.provider.Find, r, gone)
	if excused := s.Unconfirmed && errors.Is(err, resource.ErrUnconfirmed); !cloud.Missing(err) && !excused {
		e.T.Errorf("find %s: got %+v, %v; want it not found", when, found, err)
	}
	e.Calls()
}

// strangerFindsNothing checks that a later create with the same properties would not adopt
// the resource.
func (s suite) strangerFindsNothing(e *Env, r resource.Request) {
	r.Token, r.Started, r.Now = token(), r.Started.Add(time.Hour), r.Now.Add(time.Hour)
	if r.Properties["Tags"] != nil && !s.Repeatable {
		if found, err := s.provider.Find(e.Ctx, r); err == nil && !found.Foreign {
			e.T.Errorf("another create's find adopted %s", found.ID)
		}
	}
	found, err := s.provider.Probe(e.Ctx, r)
	// The executor probes only a resource that it knows to claim something.
	claims := catalog.Lookup(s.Type).Things("", catalog.Instance{Properties: r.Properties})
	if s.Named && len(claims) == 0 {
		e.T.Errorf("someone else could hold its name, and the catalog does not say so")
	}
	if s.Named && (err != nil || !found.Foreign) || !s.Named && !cloud.Missing(err) {
		e.T.Errorf("probe beside the resource (Named: %t): got %+v, %v", s.Named, found, err)
	}
}

// vary changes each property, removes each, and adds them back together.
func (s suite) vary(res *Resource, want value.Object) {
	e, firstProps, firstWant := res.env, res.Properties, want
	step := func(name string, p Prop, props value.Object, read string, request func(*Wire) string) {
		e.T.Helper()
		e.Calls()
		if err := res.update(props); err != nil {
			e.T.Fatalf("%s %s: %v", name, p.Name, err)
		}
		if p.Wire != nil {
			e.Sent(e.Calls(), request(p.Wire))
		} else {
			want = value.With(want, e.JSON(read), p.Name)
		}
		s.readBack(res, name+" "+p.Name, want)
	}
	for _, p := range s.Props {
		if p.B != "" {
			step("change", p, value.With(res.Properties, e.JSON(p.B), p.Name), cmp.Or(p.ReadB, p.B), func(w *Wire) string { return w.B })
		}
	}
	for _, p := range slices.Backward(s.Props) {
		if p.B != "" && !p.Required {
			if p.Reset != "" {
				p.Wire, want = &Wire{Removed: p.Reset}, value.Without(want, p.Name)
			}
			step("remove", p, value.Without(res.Properties, p.Name), p.Default, func(w *Wire) string { return w.Removed })
		}
	}
	if err := res.update(firstProps); err != nil {
		e.T.Fatalf("back to the first properties: %v", err)
	}
	s.readBack(res, "back to the first properties", firstWant)
}

func (s suite) loseEachResponse(t *testing.T) {
	if s.Calls > 0 {
		t.Run("calls", s.countCalls)
	}
	more := true
	for n := 1; more; n++ {
		more = false
		t.Run(fmt.Sprint("lost ", n), func(t *testing.T) { more = s.lose(t, n, false) })
	}
	if s.Named && catalog.Lookup(s.Type).NamePath() != nil {
		t.Run("lost with a generated name", func(t *testing.T) { s.lose(t, 1, true) })
	}
}

func (s suite) countCalls(t *testing.T) {
	e, r, _ := s.begin(t)
	for _, p := range s.Props {
		if !p.Required {
			delete(r.Properties, p.Name)
		}
	}
	result, err := e.Do(s.provider.Create, r)
	e.Check(err)
	e.track(s.provider, merged(r, result))
	if calls := e.Calls(); len(calls) != s.Calls {
		t.Errorf("a plain create made %d calls, want %d: %s", len(calls), s.Calls, value.JSON(calls))
	}
}

// lose drops the response to Create's nth mutating call. It reports whether there was one.
func (s suite) lose(t *testing.T, n int, generated bool) bool {
	e, r, want := s.begin(t)
	r.Generated, e.loseIn = generated, n
	partial, err := e.Do(s.provider.Create, r)
	if e.loseIn > 0 {
		e.Check(err)
		e.loseIn = 0
		s.created(e, merged(r, partial))
		return false
	}
	if cloud.Classify(err) != cloud.Ambiguous {
		t.Fatalf("create: got %v, want the lost response reported", err)
	}
	r.Resumed = true
	found, err := s.provider.Find(e.Ctx, r)
	switch {
	case s.Unconfirmed && errors.Is(err, resource.ErrUnconfirmed):
		return true
	case s.Repeatable && cloud.Missing(err):
		s.readBack(s.create(e, r), "after the second create", want)
		return true
	case err != nil || found.Foreign || partial.ID != "" && found.ID != partial.ID:
		t.Fatalf("find: got %+v, %v; want our resource %s", found, err, partial.ID)
	}
	finish := merged(r, found)
	method := s.provider.Create
	if finish.Handle = found.Handle; found.Handle == "" {
		method, finish.Resend = s.provider.Update, true
	}
	result, err := e.Do(method, finish)
	if err != nil {
		t.Fatalf("finishing the resource: %v", err)
	}
	res := s.created(e, merged(r, result))
	s.readBack(res, "after finishing", want)
	e.Check(res.Delete())
	if !s.Lingers {
		s.absent(e, r, "after the delete, so there was a second one")
	}
	return true
}
