// Package compare says how what AWS holds of one resource differs from what was sent to it. It reads nothing itself.
package compare

import (
	"cmp"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Input is what is known of one resource.
type Input struct {
	Type       *catalog.Type
	Region, ID string
	Attributes value.Object
	// Sent is what the resource was last given.
	Sent value.Object
	// Baseline is what AWS held when someone last accepted that, or nil. It may be in any shape, and may lack properties.
	Baseline value.Object
	// Live is an audit's answer.
	Live resource.Result
	// SDK says that a provider of ours read it, so that the catalog knows each default.
	SDK bool
	// WholeBaseline says that Baseline came from the same kind of read as Live, so that what it lacks was not there.
	WholeBaseline bool
	// Claimed reports whether any record has one of these claims of the catalog's. It may be nil.
	Claimed func(claims ...string) (bool, error)
	// Ignores reports whether the team ignores a path, or a type of member. It may be nil.
	Ignores func(path []string) bool
}

func (in Input) instance() catalog.Instance {
	return catalog.Instance{ID: in.ID, Properties: in.Sent, Attributes: in.Attributes}
}

// Result is how a resource differs.
type Result struct {
	// Expected is what AWS should hold: what was sent, and the baseline's value wherever AWS has left that.
	// Actual is Expected with each difference made, in the template's shape. So an update from Actual to Expected undoes
	// the drift and nothing else. It has no default, nothing ignored and nothing that another record stands for.
	// What may be a secret is value.Hidden in it.
	Expected, Actual value.Object
	// Keys are the top-level properties in which the two differ, sorted.
	Keys        []string
	Differences []Difference
	// Members hang on the resource, and no record stands for them.
	Members     []resource.Member
	NotCompared []events.NotCompared
	// Ignored has the dotted paths, and the types of members, that differ and that the team ignores.
	Ignored []string
}

// Difference is one place that differs. Either side may be nil.
type Difference struct {
	// Path has "*" for an item of a list, and a tag's key for a tag.
	Path             []string
	Expected, Actual any
	// Default is what AWS would hold there by itself, if nothing is expected and that is known.
	Default any
}

// Drifted reports whether anything differs.
func (r Result) Drifted() bool { return len(r.Keys)+len(r.Members) > 0 }

// Resource compares one resource.
func Resource(in Input) Result {
	w := newWalker(in)
	out := Result{Expected: value.Object{}, Actual: value.Object{}}
	live := catalog.Omit(in.Live.Properties, in.Type.ReadOnly)
	baseline := catalog.Omit(in.Baseline, in.Type.ReadOnly)
	for _, key := range value.Keys(w.Sent, baseline, live) {
		before := w.mark()
		expected, actual := w.property(key, baseline[key], live[key])
		if w.differsSince(before) {
			out.Keys = append(out.Keys, key)
		}
		put(out.Expected, key, expected)
		put(out.Actual, key, actual)
	}
	out.Members = w.members()
	for _, unread := range in.Live.Unread {
		w.skip([]string{unread}, events.BlindUnread)
	}
	if !w.knowsUndeclared() {
		w.skip(nil, events.BlindUndeclared)
	}
	slices.SortFunc(w.skipped, func(a, b events.NotCompared) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Why, b.Why))
	})
	slices.Sort(w.ignored)
	out.Differences, out.NotCompared, out.Ignored = w.differences, slices.Compact(w.skipped), slices.Compact(w.ignored)
	return out
}

// Baseline is what AWS holds, fit to be stored as the resource's baseline. Like Result.Actual, it has nothing that
// another record stands for, as a later deploy may take that away.
func Baseline(in Input) value.Object {
	in.Baseline, in.WholeBaseline, in.Ignores = value.Object{}, true, nil
	unread := slices.DeleteFunc(slices.Clone(in.Type.WriteOnly), func(path []string) bool { return value.Get(in.Live.Properties, path...) != nil })
	return catalog.Omit(Resource(in).Actual, unread)
}

func (in Input) knowsUndeclared() bool { return in.SDK || in.Baseline != nil && in.WholeBaseline }

// property compares one top-level property. AWS may hold what was sent, or what the baseline says.
func (w *walker) property(key string, baseline, live any) (expected, actual any) {
	sent := w.Sent[key]
	if slices.Contains(w.Live.Unread, key) {
		return sent, sent
	}
	at := place{path: []string{key}, closed: w.knowsUndeclared() || baseline != nil}
	start := w.mark()
	actual = w.member(at, w.Sent, live)
	// Where defaults are not known, only the baseline tells that a setting has gone.
	holdsWhatWasSent := !w.differsSince(start) && (w.SDK || w.Type.SharesList(key))
	if baseline == nil || holdsWhatWasSent {
		return sent, actual
	}
	w.forget(start)
	accepting := *w
	accepting.notes, accepting.Ignores = notes{}, nil
	expected = accepting.member(at, w.Sent, baseline)
	// A declared value that left the baseline for the template's is where it should be.
	baselineContradicts := sent != nil && !w.same(place{path: at.path}, sent, baseline)
	if baselineContradicts && w.same(at, sent, live) {
		expected = sent
	}
	return expected, w.member(at, value.With(w.Sent, expected, key), live)
}

// members lists those that nobody accounts for.
func (w *walker) members() []resource.Member {
	var undeclared []resource.Member
	for _, m := range w.Live.Members {
		t, at := catalog.Lookup(m.Type), []string{m.Type}
		if t.ValidatesCertificate(m.Properties) {
			continue
		}
		claims := t.MemberClaims(w.Region, catalog.Instance{ID: m.ID, Properties: m.Properties}, w.instance())
		if w.accountedFor(at, claims...) || w.ignores(at) {
			continue
		}
		m.Properties, _ = newWalker(Input{Type: t}).shown(place{}, m.Properties).(value.Object)
		undeclared = append(undeclared, m)
	}
	return undeclared
}

func put(o value.Object, key string, v any) {
	if v != nil {
		o[key] = v
	}
}
