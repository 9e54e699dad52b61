package plan

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// needs gives, by logical id, the resources that one is created after and deleted before.
type needs map[string][]string

func (n needs) of(id string) []string { return n[id] }

// closure is a resource and all that it needs, directly or not.
func (n needs) closure(id string) []string {
	all, _ := sorted([]string{id}, n.of)
	return all
}

// addUnlessCycle adds an edge of stackrun's own, which gives way to the template's. It reports whether it added one.
func (n needs) addUnlessCycle(id, other string) bool {
	if slices.Contains(n[id], other) || slices.Contains(n.closure(other), id) {
		return false
	}
	n[id] = append(n[id], other)
	return true
}

// member is a resource of a stack, declared or recorded, as far as its order goes.
type member struct {
	t            *catalog.Type
	dependencies []string
	sets         func(property string) bool
}

func recordedMembers(records map[string]*state.Record) map[string]member {
	members := make(map[string]member, len(records))
	for id, r := range records {
		members[id] = member{r.Facts(), r.Dependencies, func(property string) bool { return r.Properties[property] != nil }}
	}
	return members
}

// impliedNeeds gives the edges that AWS requires and the members do not state. A resource needs
// its type's prerequisites. One that invokes a function needs the routes that the function
// depends on, since the function itself does not wait for them.
func impliedNeeds(members map[string]member) needs {
	ids := value.Keys(members)
	all, byType, hasRoutes := needs{}, map[string][]string{}, false
	for _, id := range ids {
		m := members[id]
		all[id] = slices.Clone(m.dependencies)
		byType[m.t.Name] = append(byType[m.t.Name], id)
		hasRoutes = hasRoutes || m.t.Routes()
	}
	implied := needs{}
	for _, id := range ids {
		m := members[id]
		var wanted []string
		for _, typ := range m.t.Prerequisites(m.sets) {
			wanted = append(wanted, byType[typ]...)
		}
		if hasRoutes && m.t.Invokes(m.sets) {
			for _, other := range all.closure(id) {
				if found, ok := members[other]; ok && found.t.Routes() {
					wanted = append(wanted, other)
				}
			}
		}
		for _, other := range wanted {
			added := all.addUnlessCycle(id, other)
			if added {
				implied[id] = append(implied[id], other)
			}
		}
	}
	return implied
}
