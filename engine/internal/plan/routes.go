package plan

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/template"
)

// The CDK has a function in a VPC, its role and its security group wait for the VPC's routes, which only the
// function's invocations need. That would put the minutes of a NAT gateway and those of the function end to end.

// ignoresRoutes reports whether a dependency is such a wait, and the request lets it go.
func (p *planner) ignoresRoutes(t, other *catalog.Type) bool {
	return !p.Request.NoAggressiveVpcParallel && t.IgnoresDependsOn(other)
}

// dependsOn is a resource's DependsOn, less its needless waits for routes. It gains those that it had through a security group.
func (s *stack) dependsOn(r template.Resource) []string {
	typeOf := func(logicalID string) *catalog.Type { return catalog.Lookup(s.declared[logicalID].Type) }
	all := slices.Clone(r.DependsOn)
	for _, used := range slices.Concat(r.DependsOn, r.Reads) {
		if !typeOf(used).SharedWithOthers() {
			continue
		}
		for _, other := range s.declared[used].DependsOn {
			if s.ignoresRoutes(typeOf(used), typeOf(other)) {
				all = append(all, other)
			}
		}
	}
	return slices.DeleteFunc(all, func(other string) bool { return s.ignoresRoutes(catalog.Lookup(r.Type), typeOf(other)) })
}

// deleteAfter has a delete wait for that of a resource which depended on it. A route outlives the function
// that uses it, but not the network interfaces that the function leaves behind, nor its role or security group.
func (p *planner) deleteAfter(used, user deletion) {
	t := user.record.Facts()
	runsCode := t.RoleProperty() != ""
	switch {
	case !p.ignoresRoutes(t, used.record.Facts()):
		used.first.Follows(user.last)
	case runsCode:
		used.first.Follows(user.last)
		used.first.Overlaps = append(used.first.Overlaps, user.logicalID)
	}
}
