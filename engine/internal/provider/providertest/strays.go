package providertest

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// ExpectStrays fails the test unless an audit lists exactly these resources as members. Each must stand for the same thing as its
// record would, and must go when its provider deletes it by what the audit says.
func (r *Resource) ExpectStrays(strays ...*Resource) {
	e := r.env
	e.T.Helper()
	members := func() []resource.Member {
		audit := r.next()
		audit.Audit = true
		live, err := r.provider.Read(e.Ctx, audit)
		e.Check(err)
		return live.Members
	}
	listed := members()
	if len(listed) != len(strays) {
		e.T.Fatalf("the audit lists %+v, want %d members", listed, len(strays))
	}
	for _, stray := range strays {
		thing := func(in catalog.Instance) string { return catalog.Lookup(stray.Type).Things(region, in)[0].Key }
		recorded := thing(catalog.Instance{ID: stray.ID, Properties: stray.Properties, Attributes: stray.Attributes})
		i := slices.IndexFunc(listed, func(m resource.Member) bool {
			return m.Type == stray.Type && thing(catalog.Instance{ID: m.ID, Properties: m.Properties}) == recorded
		})
		if i < 0 {
			e.T.Fatalf("the record of %s %s stands for none of %+v", stray.Type, stray.ID, listed)
		}
		remove := e.Request(stray.Type, "")
		remove.ID, remove.Properties = listed[i].ID, listed[i].Properties
		_, err := e.Do(stray.provider.Delete, remove)
		e.Check(err)
	}
	if left := members(); len(left) > 0 {
		e.T.Errorf("after their deletes, the audit still lists %+v", left)
	}
}
