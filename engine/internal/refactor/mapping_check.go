package refactor

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// checkOneToOne refuses two mappings with one source or one destination.
func (m *matcher) checkOneToOne() error {
	var errs []error
	byRecord, byPlace := map[*record]mappedMove{}, map[plan.Owner]mappedMove{}
	for _, mv := range m.mapped {
		if other, taken := byPlace[mv.to]; taken && other.record != mv.record {
			errs = append(errs, mv.refuse("Keep one of the two.", "%q has the same destination", other.text))
		}
		byPlace[mv.to] = mv
		if mv.stays() { // it may be the finished start of a chain
			continue
		}
		if other, taken := byRecord[mv.record]; taken && other.to != mv.to {
			errs = append(errs, mv.refuse("Keep one of the two.", "%q has the same source", other.text))
		}
		byRecord[mv.record] = mv
	}
	sources := map[state.ID]state.ID{}
	for _, id := range slices.SortedFunc(maps.Keys(m.stacks), state.ID.Compare) {
		to := m.newID(id)
		if other, taken := sources[to]; taken {
			errs = append(errs, fault.New(fault.InvalidMapping, "Keep one of the two.", "both %s and %s would become %s", other.Name, id.Name, to.Name))
		}
		sources[to] = id
	}
	return errors.Join(errs...)
}

// leaving gives the index of each mapping that moves a record, by the record's place.
func (m *matcher) leaving() map[plan.Owner]int {
	from := map[plan.Owner]int{}
	for i, mv := range m.mapped {
		if !mv.stays() {
			from[mv.record.at] = i
		}
	}
	return from
}

// skipFinishedChains allows for A=B and B=C given again. A is gone, so what is at B has come from there, and stays.
func (m *matcher) skipFinishedChains() {
	from := m.leaving()
	for _, start := range m.mapped {
		for at := start.to; start.stays(); {
			i, goesOn := from[at]
			if !goesOn || m.stored[m.mapped[i].to] == nil {
				break
			}
			delete(from, at)
			at = m.mapped[i].to
			m.mapped[i].record = m.stored[at]
		}
	}
}

// swaps lists the cycles among the mappings, each as indexes.
func (m *matcher) swaps() [][]int {
	var all [][]int
	from := m.leaving()
	for _, start := range m.mapped {
		var cycle []int
		at := start.record.at
		for i, goesOn := from[at]; goesOn; i, goesOn = from[at] {
			delete(from, at)
			cycle, at = append(cycle, i), m.mapped[i].to
		}
		if len(cycle) > 0 && at == start.record.at {
			all = append(all, cycle)
		}
	}
	return all
}

// skipFinishedSwaps keeps a swap that is given again from swapping back. The same places have records before and after
// it, so it is carried out only if the templates then fit state better.
func (m *matcher) skipFinishedSwaps() error {
	swaps := m.swaps()
	if len(swaps) == 0 {
		return nil
	}
	given := slices.Clone(m.mapped)
	ifSwapped := m.misfits()
	for _, i := range slices.Concat(swaps...) {
		m.mapped[i].record = m.stored[m.mapped[i].to]
	}
	ifLeft := m.misfits()

	var errs []error
	for _, swap := range swaps {
		var own, readers int // how much better they fit if swapped
		for _, i := range swap {
			at := given[i].to
			own, readers = own+ifLeft[at].own-ifSwapped[at].own, readers+ifLeft[at].readers-ifSwapped[at].readers
		}
		switch gain := cmp.Or(own, readers); {
		case gain > 0:
			for _, i := range swap {
				m.mapped[i] = given[i]
			}
		case gain == 0:
			errs = append(errs, given[swap[0]].refuse("If it has, leave it out. If not, swap in two steps, by way of a third logical id.",
				"the templates fit state as well before the swap as after it, so nothing tells whether it has been carried out"))
		default:
			m.warn(given[swap[0]].to, fault.New(fault.NotMoved, "Leave its mappings out.",
				"the swap with %q is taken as carried out, since the templates fit state better as it is", given[swap[0]].text))
		}
	}
	return errors.Join(errs...)
}

// misfit counts the properties that differ from their records', in a target and in those that read it.
type misfit struct{ own, readers int }

func (m *matcher) misfits() map[plan.Owner]misfit {
	last, _ := m.converge()
	all := map[plan.Owner]misfit{}
	for _, t := range last.targets { // readers come later
		differences := len(t.want.Properties)
		if t.record != nil {
			differences = t.differences()
		}
		if t.group != nil { // a reader that has to move is itself a misfit
			differences++
		}
		all[t.at] = misfit{own: differences}
		for _, logicalID := range t.reads {
			at := plan.Owner{Stack: t.at.Stack, LogicalID: logicalID}
			all[at] = misfit{all[at].own, all[at].readers + differences}
		}
	}
	return all
}

// checkMappings refuses the mappings whose destinations do not suit.
func (m *matcher) checkMappings(p *pass) error {
	mayLeave := map[*record]bool{}
	for _, g := range p.groups {
		for _, r := range g.records {
			mayLeave[r] = !g.targets[0].onlyResembles()
		}
	}
	var errs []error
	for _, mv := range m.mapped {
		t, occupant := p.declared[mv.to], m.atHome[mv.to]
		// While the source is still declared, the mapping would apply again each time, and a match would complete the swap back.
		isVacated := occupant == nil || occupant == mv.record || p.isSettledAway(occupant) || mayLeave[occupant] && p.declared[mv.record.home] == nil
		switch {
		case t == nil:
			errs = append(errs, mv.refuse("Check its spelling.", "the app has no %s", spell(mv.to)))
		case t.want.Type != mv.record.Type:
			errs = append(errs, mv.refuse("", "%s is of the type %s, and %s of the type %s", spell(mv.record.at), mv.record.Type, spell(mv.to), t.want.Type))
		case !isVacated:
			errs = append(errs, mv.refuse("Map that one too, or remove it in a deploy of its own. If this mapping has been carried out, leave it out.",
				"%s has a resource already", spell(mv.to)))
		}
	}
	return errors.Join(errs...)
}

// checkOnePerPlace is the last guard against a move that would overwrite a record.
func (m *matcher) checkOnePerPlace(goesTo map[*record]plan.Owner) error {
	var errs []error
	holders := make(map[plan.Owner]*record, len(m.records))
	for _, r := range m.records {
		to := goesTo[r]
		if other := holders[to]; other != nil {
			errs = append(errs, problemAt(to, fault.New(fault.AmbiguousMove, "Map one of them elsewhere with --move From=To.",
				"both %s and %s would end up here", spell(other.at), spell(r.at))))
		}
		holders[to] = r
	}
	return errors.Join(errs...)
}
