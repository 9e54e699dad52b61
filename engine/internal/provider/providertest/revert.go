package providertest

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/compare"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// RunWithReverts also changes each property by hand, with and without a declared value, and checks that the update
// from what the audit found to what it expected leaves no drift there.
func RunWithReverts(t *testing.T, providers map[string]resource.Provider, cases ...Case) {
	Run(t, providers, cases...)
	for _, c := range cases {
		t.Run(c.Type+"/"+cmp.Or(c.Variant, "moto")+"/revert", suite{c, providers[c.Type]}.revert)
	}
}

func (s suite) revert(t *testing.T) {
	if accountOf(t) != nil {
		t.Skip("this step is for moto")
	}
	e, r, _ := s.begin(t)
	res := s.create(e, r)
	for _, p := range s.Props {
		if renames := p.Name == "PolicyName"; renames || p.Wire != nil || p.Reset != "" || p.B == "" || p.ShowsIn != "" {
			continue
		}
		res.revertsTo(r.Properties, p.Name, e.JSON(p.B))
		if !p.Required && !p.Stays && p.Unseen == "" {
			res.revertsTo(value.Without(r.Properties, p.Name), p.Name, e.JSON(p.A))
			res.revertsTo(value.Without(r.Properties, p.Name), p.Name, e.JSON(p.B))
			e.Check(res.update(r.Properties))
		}
	}
}

func (r *Resource) revertsTo(declared value.Object, property string, byHand any) {
	e := r.env
	e.T.Helper()
	for _, props := range []value.Object{declared, value.With(declared, byHand, property)} {
		err := r.update(props)
		if fault.Coded(err) { // nobody can make this change beside the other properties
			return
		}
		e.Check(err)
	}
	found, err := r.audit(declared)
	if cloud.Missing(err) { // it would be made again
		e.Check(r.update(declared))
		return
	}
	e.Check(err)
	updateFrom := func(found compare.Result, to value.Object) compare.Result {
		if r.Properties = value.Without(declared, property); found.Actual[property] != nil {
			r.Properties = value.With(declared, value.Unhide(found.Actual[property]), property)
		}
		e.Check(r.update(to))
		return r.Drift(declared)
	}
	left := updateFrom(found, found.Expected)
	for _, d := range left.Differences { // as the executor does, name the default of a setting that an update keeps
		if d.Path[0] == property && d.Default != nil {
			left = updateFrom(left, value.With(left.Expected, d.Default, d.Path...))
		}
	}
	if r.Properties = declared; slices.Contains(left.Keys, property) {
		e.T.Errorf("%s was set to %s by hand, and a revert leaves %s", property, value.JSON(byHand), value.JSON(left.Differences))
	}
}
