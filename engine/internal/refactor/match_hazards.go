package refactor

import (
	"errors"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// This file looks at what the moves leave behind, which the next deploy deletes.

type namedResource struct{ region, typ, name string }

// checkWipers refuses to keep a resource whose data a custom resource would then destroy, as the CDK's handler that
// empties a bucket does when it is deleted.
func (m *matcher) checkWipers(p *pass, goesTo map[*record]plan.Owner) error {
	kept, heirs := map[namedResource]*record{}, map[namedResource][]*target{}
	for _, r := range m.records {
		if r.Facts().Stateful != catalog.Stateless && p.declared[goesTo[r]] != nil {
			kept[namedResource{r.at.Stack.Region, r.Type, r.PhysicalID}] = r
		}
	}
	for _, t := range p.targets {
		if typ, name := t.want.Facts().WipesOnDelete(t.want.Properties); name != "" {
			victim := namedResource{t.at.Stack.Region, typ, name}
			heirs[victim] = append(heirs[victim], t)
		}
	}
	var errs []error
	for _, r := range m.records {
		typ, name := r.Facts().WipesOnDelete(r.Properties)
		key := namedResource{r.at.Stack.Region, typ, name}
		victim := kept[key]
		if victim == nil || r.Retained() && p.declared[goesTo[r]] == nil {
			continue
		}
		next, isSafe := wiperAdvice(r, goesTo[r], heirs[key])
		isPartOfRefactor := goesTo[victim] != victim.at || goesTo[r] != r.at || p.declared[r.home] == nil && len(heirs[key]) > 0
		if !isSafe && isPartOfRefactor {
			errs = append(errs, problemAt(r.at, fault.New(fault.MoveLosesData, next,
				"%s is kept, but this %s would be deleted or replaced, and that destroys the data in it", spell(goesTo[victim]), r.Type)))
		}
	}
	return errors.Join(errs...)
}

// wiperAdvice says how to keep a custom resource from being deleted. heirs are the targets that name the same victim.
func wiperAdvice(r *record, goesTo plan.Owner, heirs []*target) (next string, isSafe bool) {
	next = "Forget it first, so that its handler is not called: `stackrun orphan " + r.at.Stack.Name + "/" + r.at.LogicalID + "`."
	for _, t := range heirs {
		sameHandler := t.want.Type == r.Type && value.Equal(t.want.Properties["ServiceToken"], r.Properties["ServiceToken"])
		if !sameHandler {
			continue
		}
		if t.at == goesTo {
			return "", true
		}
		if t.record == nil || t.record == r {
			next = "Move it too: pass " + moveFlag(r.at, t.at) + "."
		}
	}
	return next, false
}

// releasesAChange reports whether a new version or deployment is explained by a change to what it is made from.
func (t *target) releasesAChange() bool {
	changes := func(logicalID string) bool {
		other := t.scope.target(logicalID)
		return other != nil && !other.isUnchanged()
	}
	return !t.want.Facts().Custom && slices.ContainsFunc(slices.Concat(t.reads, t.dependsOn), changes)
}

// warnOfUnmoved names what looks renamed and moves only when it is mapped, and the other custom resources that are
// left behind by data that they refer to.
func (m *matcher) warnOfUnmoved(p *pass, goesTo map[*record]plan.Owner) {
	warned := map[*record]bool{}
	for _, g := range p.groups {
		t := g.targets[0]
		if !t.onlyResembles() || t.releasesAChange() {
			continue
		}
		from, _ := g.names()
		outcome := "a deploy creates it and deletes the old one"
		if t.want.Facts().NeedsChangeToRenew() {
			outcome = "a deploy asks AWS for a new one, and keeps the old one if AWS has nothing newer"
		}
		m.warn(t.at, fault.New(fault.NotMoved, "To keep the old one, pass "+g.flags()+".",
			"it looks like %s, but its type moves only when it is mapped. Otherwise %s", from, outcome))
		for _, r := range g.records {
			warned[r] = true
		}
	}
	for _, r := range m.records {
		if !r.Facts().Custom || warned[r] || r.Retained() || p.declared[goesTo[r]] != nil {
			continue
		}
		for _, logicalID := range r.Dependencies {
			read := m.stored[plan.Owner{Stack: r.at.Stack, LogicalID: logicalID}]
			if read != nil && read.Facts().Stateful != catalog.Stateless && goesTo[read] != read.at {
				m.warn(r.at, fault.New(fault.NotMoved, "Map it with --move "+spell(r.at)+"=Stack.LogicalId, or forget it with `stackrun orphan`.",
					"it will be deleted, and its handler may then change the data in %s, which is kept", spell(goesTo[read])))
				break
			}
		}
	}
}
