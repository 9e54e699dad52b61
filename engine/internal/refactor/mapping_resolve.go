package refactor

import (
	"errors"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// mappedMove is a mapping of a resource, in one region. One that has been carried out has the record that is at its destination.
type mappedMove struct {
	mapping
	record *record
	to     plan.Owner
}

func (mv mappedMove) stays() bool { return mv.record.at == mv.to }

// resolver finds the records and stacks that mappings name.
type resolver struct {
	*matcher
	selected, unselected *directory
	byPath               map[string][]*record // made on first use
	declaredStacks       map[state.ID]bool
}

// readMappings enters the request's mappings for this account, and refuses those that are wrong whatever the templates evaluate to.
func (m *matcher) readMappings() error {
	m.warnOfAbsentStacks()
	if len(m.in.Request.Move) == 0 {
		return nil
	}
	var selected, unselected []*assembly.Stack
	declared := map[state.ID]bool{}
	for _, s := range m.app.Assembly.Stacks {
		if m.app.AccountOf(s) != m.app.Account || !slices.Contains(m.in.Stacks, m.app.ID(s)) {
			unselected = append(unselected, s)
			continue
		}
		selected = append(selected, s)
		for _, id := range append(m.app.NestedIDs(s), m.app.ID(s)) {
			declared[id] = true
		}
	}
	rs := resolver{matcher: m, selected: newDirectory(m.app, selected), unselected: newDirectory(m.app, unselected), declaredStacks: declared}
	mappings, err := parseMappings(m.in.Request.Move)
	errs := []error{err}
	for _, mp := range mappings {
		errs = append(errs, rs.resolve(mp))
	}
	if err := errors.Join(append(errs, m.checkOneToOne())...); err != nil {
		return err
	}
	m.skipFinishedChains()
	return m.skipFinishedSwaps()
}

func (m *matcher) warnOfAbsentStacks() {
	for _, name := range m.in.Request.AdditionalStackName {
		hasState := func(id state.ID) bool { return id.Name == name && m.stacks[id] != nil }
		if mayBeElsewhere := len(m.app.Others) > 0; !mayBeElsewhere && !slices.ContainsFunc(m.in.Stacks, hasState) {
			m.warn(plan.Owner{}, fault.New(fault.NotMoved, "Check its spelling. If the app still has it, select it instead.",
				"nothing moves from the additional stack %q, as it has no state beside the selected stacks", name))
		}
	}
}

// resolve applies a mapping in each region that has its destination.
func (rs *resolver) resolve(mp mapping) error {
	destinations := rs.selected.destinations(mp)
	if len(destinations) == 0 {
		return rs.checkIsAnothers(mp)
	}
	applies, regions := false, map[string]bool{}
	for _, to := range destinations {
		sources := rs.sources(mp, to.Stack.Region)
		if len(sources) > 1 || regions[to.Stack.Region] {
			return mp.refuse("Write Stack.LogicalId.", "one of its paths stands for several resources")
		}
		regions[to.Stack.Region] = true
		found, err := rs.resolveAt(mp, sources, to)
		if err != nil {
			return err
		}
		applies = applies || found
	}
	if applies {
		return nil
	}
	for _, id := range rs.in.Stacks {
		if !regions[id.Region] && len(rs.sources(mp, id.Region)) > 0 {
			return mp.refuse("", "%s is in %s, and nothing moves to another region", mp.from, id.Region)
		}
	}
	return mp.refuse("Check its spelling with `stackrun state show`. If the app still has its stack, select that too.",
		"state has no %s in %s", mp.from, destinations[0].Stack.Region)
}

// checkIsAnothers accepts a mapping whose destination is not among the selected stacks, if it is about other stacks altogether.
func (rs *resolver) checkIsAnothers(mp mapping) error {
	if len(rs.unselected.destinations(mp)) == 0 {
		where := ""
		if mp.account != "" {
			where = " in account " + mp.account + " and region " + mp.region
		}
		return mp.refuse("Check its spelling.", "the app has no %s%s", mp.to, where)
	}
	for _, id := range rs.in.Stacks {
		if mp.covers(rs.app.Account, id.Region) && len(rs.sources(mp, id.Region)) > 0 {
			return mp.refuse("Select both stacks. Nothing moves to another account or region.", "%s is not among the stacks selected beside %s", mp.to, mp.from)
		}
	}
	return nil
}

// sources lists what state has under a mapping's source in a region. A whole stack has no logical id.
func (rs *resolver) sources(mp mapping, region string) []plan.Owner {
	var found []plan.Owner
	if isPath(mp.from) {
		for _, r := range rs.paths()[mp.from] {
			if r.at.Stack.Region == region {
				found = append(found, r.at)
			}
		}
		return found
	}
	stack, logicalID := splitSide(mp.from)
	at := plan.Owner{Stack: state.ID{Name: stack, Region: region}, LogicalID: logicalID}
	if s := rs.stacks[at.Stack]; rs.stored[at] != nil || mp.isOfStacks() && s != nil && !s.Empty() {
		found = append(found, at)
	}
	return found
}

func (rs *resolver) paths() map[string][]*record {
	if rs.byPath == nil {
		rs.byPath = map[string][]*record{}
		for _, r := range rs.records {
			for _, name := range pathsOf(r.at, r.WholePath()) {
				rs.byPath[name] = append(rs.byPath[name], r)
			}
		}
	}
	return rs.byPath
}

// resolveAt reports whether the mapping applies at a destination, or has been carried out there.
func (rs *resolver) resolveAt(mp mapping, sources []plan.Owner, to plan.Owner) (applies bool, err error) {
	switch {
	case len(sources) == 0 && mp.isOfStacks():
		return rs.stacks[to.Stack] != nil, nil
	case mp.isOfStacks():
		return true, rs.renameStack(mp, sources[0].Stack, to.Stack)
	case len(sources) == 0 && rs.stored[to] == nil:
		return false, nil
	case len(sources) == 0:
		rs.mapped = append(rs.mapped, mappedMove{mp, rs.stored[to], to})
	case rs.stored[sources[0]].Facts().Nested:
		return true, rs.renameStack(mp, sources[0].Stack.Child(sources[0].LogicalID), to.Stack.Child(to.LogicalID))
	default:
		rs.mapped = append(rs.mapped, mappedMove{mp, rs.stored[sources[0]], to})
	}
	return true, nil
}

func (rs *resolver) renameStack(mp mapping, from, to state.ID) error {
	const byResource = "Leave it out: resources that match move by themselves, and the others can be mapped one by one."
	other, isRenamed := rs.renamed[from]
	switch {
	case from == to:
		return nil
	case !rs.declaredStacks[to]:
		return mp.refuse("Check its spelling.", "the app has no stack %s", to.Name)
	case isRenamed && other != to:
		return mp.refuse("Keep one of the two.", "%s is also mapped to %s", from.Name, other.Name)
	case isNestedStack(from) != isNestedStack(to):
		return mp.refuse("Name the old stack with --additional-stack-name if it left the app. "+byResource, "only one of the two stacks is nested")
	case rs.declaredStacks[from]:
		return mp.refuse(byResource, "the app still has %s", from.Name)
	case rs.stacks[to] != nil || isNestedStack(to) && rs.stored[rowOf(to)] != nil:
		return mp.refuse(byResource, "%s has state already", to.Name)
	}
	rs.renamed[from] = to
	return nil
}
