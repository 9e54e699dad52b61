package providertest

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/compare"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Drift audits the resource as if it had been sent these properties, and compares. What the test made is claimed.
func (r *Resource) Drift(sent value.Object) compare.Result {
	r.env.T.Helper()
	result, err := r.audit(sent)
	r.env.Check(err)
	return result
}

func (r *Resource) audit(sent value.Object) (compare.Result, error) {
	request := r.next()
	request.Audit, request.Properties = true, sent
	live, err := r.provider.Read(r.env.Ctx, request)
	var claims []string
	for _, other := range r.env.made {
		if other != r {
			in := catalog.Instance{ID: other.ID, Properties: other.Properties, Attributes: other.Attributes}
			claims = append(claims, catalog.Lookup(other.Type).Claims(region, in)...)
		}
	}
	return compare.Resource(compare.Input{
		Type: catalog.Lookup(r.Type), Region: region, ID: r.ID, Attributes: r.Attributes, Sent: sent, Live: live, SDK: true,
		Claimed: func(keys ...string) (bool, error) {
			return slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(claims, key) }), nil
		},
	}), err
}

// auditor judges the audits of one resource.
type auditor struct {
	*Resource
	// unjudged are the properties that moto does not hold as they were sent.
	unjudged []string
	seen     map[string]bool // the properties that were found while undeclared
}

func (s suite) drift(t *testing.T) {
	e, r, _ := s.begin(t)
	a := auditor{Resource: s.create(e, r), unjudged: slices.Clone(s.Unread), seen: map[string]bool{}}
	if _, err := a.audit(a.Properties); errors.Is(err, resource.ErrUnreadable) {
		t.Skip("the type has nothing to read")
	}
	var readable []Prop
	for _, p := range s.Props {
		if p.Wire == nil {
			readable = append(readable, p)
		} else {
			a.unjudged = append(a.unjudged, p.Name)
		}
	}
	a.quiet("after the create")
	for _, p := range readable {
		a.undeclared(p)
	}
	for _, p := range s.Props {
		if before := a.Properties; p.B != "" {
			e.Check(a.update(value.With(before, e.JSON(p.B), p.Name)))
			a.quiet("after a change of " + p.Name)
			if p.Wire == nil && !a.finds(p, before, "changed") {
				t.Errorf("a change of %s by hand is not found", p.Name)
			}
		}
	}
	for _, p := range slices.Backward(s.Props) {
		if p.B == "" || p.Required {
			continue
		}
		if p.Wire == nil {
			a.undeclared(p)
		}
		e.Check(a.update(value.Without(a.Properties, p.Name)))
		if p.Stays || p.Reset != "" {
			a.unjudged = append(a.unjudged, p.Name)
		}
		a.quiet("after the removal of " + p.Name)
	}
	for _, p := range readable {
		mustBeSeen := p.B != "" && !p.Required && p.Unseen == "" && !catalog.Lookup(s.Type).Setting(p.Name).Chosen
		if mustBeSeen && !a.seen[p.Name] {
			t.Errorf("%s is not found when it is set by hand and the template leaves it out", p.Name)
		}
	}
}

// quiet checks that there is no drift from what was sent.
func (a auditor) quiet(when string) {
	a.env.T.Helper()
	a.only(a.Drift(a.Properties), when)
}

func (a auditor) undeclared(p Prop) {
	a.env.T.Helper()
	if !p.Required && p.B != "" && a.finds(p, value.Without(a.Properties, p.Name), "undeclared") {
		a.seen[p.Name] = true
	}
}

// finds reports whether an audit beside other properties finds p, or says that it did not compare it. It may find no other.
func (a auditor) finds(p Prop, sent value.Object, how string) bool {
	a.env.T.Helper()
	result, err := a.audit(sent)
	if cloud.Missing(err) { // a bare link with another end is another link
		return true
	}
	a.env.Check(err)
	a.only(result, "with "+p.Name+" "+how, append([]string{p.Name, p.ShowsIn}, p.Along...)...)
	if slices.Contains(result.Keys, p.ShowsIn) || slices.ContainsFunc(result.Members, func(m resource.Member) bool { return m.Type == p.ShowsIn }) {
		return true
	}
	isAboutIt := func(n events.NotCompared) bool { return strings.HasPrefix(n.Path+".", p.Name+".") }
	return slices.Contains(result.Keys, p.Name) || slices.ContainsFunc(result.NotCompared, isAboutIt)
}

func (a auditor) only(result compare.Result, when string, keys ...string) {
	a.env.T.Helper()
	for _, d := range result.Differences {
		if !slices.Contains(keys, d.Path[0]) && !slices.Contains(a.unjudged, d.Path[0]) {
			a.env.T.Errorf("%s: drift in %s, from %s to %s", when, strings.Join(d.Path, "."),
				value.JSON(value.Unhide(d.Expected)), value.JSON(value.Unhide(d.Actual)))
		}
	}
	for _, m := range result.Members {
		if !slices.Contains(keys, m.Type) {
			a.env.T.Errorf("%s: an undeclared %s %s", when, m.Type, value.JSON(m.Properties))
		}
	}
}
