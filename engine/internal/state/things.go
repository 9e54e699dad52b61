package state

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Things lists what the record stands for in AWS, given its stack's region. After an update that
// stopped halfway, that includes what only the update had.
func (r *Record) Things(region string) []catalog.Thing {
	all := r.thingsIn(region, r.Properties)
	if r.Own.Attempted != nil {
		for _, thing := range r.thingsIn(region, r.Own.Attempted) {
			if !slices.ContainsFunc(all, func(other catalog.Thing) bool { return other.Key == thing.Key }) {
				all = append(all, thing)
			}
		}
	}
	return all
}

func (r *Record) thingsIn(region string, props value.Object) []catalog.Thing {
	return r.Facts().Things(region, catalog.Instance{ID: r.PhysicalID, Properties: r.Named(props), Attributes: r.Attributes})
}

// Without is the record less the things that match. It is nil if the record stood for nothing else.
func (r *Record) Without(region string, matches func(catalog.Thing) bool) *Record {
	things := r.Things(region)
	if slices.ContainsFunc(things, func(thing catalog.Thing) bool { return thing.Form == catalog.Whole && matches(thing) }) {
		return nil
	}
	out := r.Copy()
	out.Properties = r.Strip(region, r.Properties, matches)
	if r.Own.Attempted != nil {
		out.Own.Attempted = r.Strip(region, r.Own.Attempted, matches)
	}
	if isOnlyAList := len(things) > 0 && things[0].Form == catalog.Listed; isOnlyAList && len(out.Things(region)) == 0 {
		return nil
	}
	return out
}

// Strip is properties of this resource without the list items whose things match.
func (r *Record) Strip(region string, props value.Object, matches func(catalog.Thing) bool) value.Object {
	for _, thing := range r.thingsIn(region, props) {
		if thing.Form != catalog.Whole && matches(thing) {
			props = thing.RemovedFrom(props)
		}
	}
	return props
}
