package providertest

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// RunWithReverts also changes each property by hand, with and without a declared value, and checks that the update
// from what the audit found to what it expected leaves no drift there.
func RunWithReverts(t *testing.T, providers map[string]resource.Provider, cases ...Case) {
	RunAudited(t, providers, cases...)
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
		if p.Wire != nil || p.B == "" || p.Name == "PolicyName" { // a policy under another name is another policy
			continue
		}
		res.revertsTo(r.Properties, p.Name, e.JSON(p.B))
		if !p.Required && p.Reset == "" {
			res.revertsTo(value.Without(r.Properties, p.Name), p.Name, e.JSON(p.A))
			res.revertsTo(value.Without(r.Properties, p.Name), p.Name, e.JSON(p.B))
			e.Check(res.update(r.Properties))
		}
	}
}

func (r *Resource) revertsTo(declared value.Object, property string, byHand any) {
	e := r.env
	e.T.Helper()
	e.Check(r.update(value.With(declared, byHand, property)))
	found, next := r.Drift(declared), r.next()
	next.Previous, next.Properties, next.Reverting = value.Unhide(found.Actual).(value.Object), found.Expected, true
	if slices.Contains(found.Keys, property) {
		_, err := e.Do(r.provider.Update, next)
		e.Check(err)
	}
	r.Properties = declared
	if left := r.Drift(declared); slices.Contains(left.Keys, property) {
		e.T.Errorf("%s was set to %s by hand, and a revert leaves %s", property, value.JSON(byHand), value.JSON(left.Differences))
	}
}
