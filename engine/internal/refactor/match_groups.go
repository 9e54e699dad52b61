package refactor

import (
	"errors"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

// group is the records and targets that share a likeness, and are not each other's at home. One of each is a match.
type group struct {
	like    likeness
	records []*record
	targets []*target
}

func (g *group) isMatch() bool { return len(g.records) == 1 && len(g.targets) == 1 }

// pick gives a target the record that it seems to be.
func (p *pass) pick(t *target) {
	m := p.m
	if r := m.settled[t.at]; r != nil {
		if r.Type == t.want.Type { // or else the mapping is refused
			t.record = r
		}
		return
	}
	likes := likenesses(t.at.Stack.Region, t.want)
	if r := m.atHome[t.at]; r != nil && r.Type == t.want.Type && !p.isSettledAway(r) {
		t.record = r
		t.keeps = t.differences() == 0 || sharesAny(likes, r)
	}
	if t.keeps || m.barred[t.at] {
		return
	}
	for _, like := range likes {
		g := p.group(like)
		if len(g.records) == 0 || len(g.records) == 1 && g.records[0] == t.record {
			continue
		}
		if len(g.targets) == 0 {
			p.groups = append(p.groups, g)
		}
		g.targets, t.group, t.record = append(g.targets, t), g, nil
		if len(g.records) == 1 && !m.contested[like] {
			t.record = g.records[0]
		}
		return
	}
}

func (p *pass) isSettledAway(r *record) bool { return r.isSettled && p.m.settled[r.home] != r }

// sharesAny reports whether a record has one of a target's likenesses.
func sharesAny(likes []likeness, r *record) bool {
	return slices.ContainsFunc(likenesses(r.at.Stack.Region, r.Record), func(like likeness) bool { return slices.Contains(likes, like) })
}

func (p *pass) group(like likeness) *group {
	g := p.groupOf[like]
	if g == nil {
		g = &group{like: like}
		for _, r := range p.m.index[like] {
			if like.evidence <= r.weakest {
				g.records = append(g.records, r)
			}
		}
		p.groupOf[like] = g
	}
	return g
}

// learn keeps what a pass has shown, and reports whether another would come out differently. Each step trusts the
// groups only if those before it have found nothing wrong with them.
func (m *matcher) learn(p *pass) bool {
	return m.reserveRecords(p) || m.noteContests(p) || m.settleByReaders(p) || m.pruneEdits(p)
}

// reserveRecords keeps each record for the targets that have the strongest evidence for it.
func (m *matcher) reserveRecords(p *pass) (learnt bool) {
	for _, t := range p.targets {
		if t.keeps {
			t.record.weakest = byNothing
		}
	}
	for _, g := range p.groups {
		for _, r := range g.records {
			r.weakest = min(r.weakest, g.like.evidence)
		}
	}
	return slices.ContainsFunc(p.groups, func(g *group) bool {
		return slices.ContainsFunc(g.records, func(r *record) bool { return r.weakest < g.like.evidence })
	})
}

// noteContests notes the records that several targets want, so that none of their readers is matched through them.
func (m *matcher) noteContests(p *pass) (learnt bool) {
	for _, g := range p.groups {
		isContested := len(g.records) == 1 && len(g.targets) > 1
		learnt = learnt || len(g.records) == 1 && isContested != m.contested[g.like]
		m.contested[g.like] = isContested
	}
	return learnt
}

// pruneEdits takes out of the groups what is as well explained by an edit in place. A target takes a record from elsewhere
// only if its own has somewhere to go. A record leaves a logical id that is still declared only if another comes there, or if
// its name goes with it. So swaps and chains remain.
func (m *matcher) pruneEdits(p *pass) (learnt bool) {
	pr := pruner{pass: p, groupOf: map[*record]*group{}, records: map[*group]int{}, targets: map[*group]int{}, out: map[*target]bool{}}
	for _, g := range p.groups {
		pr.records[g], pr.targets[g] = len(g.records), len(g.targets)
		for _, r := range g.records {
			pr.groupOf[r] = g
		}
	}
	for _, g := range p.groups {
		for _, t := range g.targets {
			pr.checkTarget(t)
		}
		for _, r := range g.records {
			pr.checkRecord(r)
		}
	}
	return pr.learnt
}

type pruner struct {
	*pass
	groupOf          map[*record]*group // of those that are still in one
	out              map[*target]bool
	records, targets map[*group]int // how many are left
	learnt           bool
}

func (pr *pruner) mayBeFilled(t *target) bool {
	return pr.m.settled[t.at] != nil || t.group != nil && !pr.out[t]
}

func (pr *pruner) checkTarget(t *target) {
	occupant := pr.m.atHome[t.at]
	if occupant != nil && pr.groupOf[occupant] == nil && !pr.isSettledAway(occupant) {
		pr.dropTarget(t)
	}
}

func (pr *pruner) checkRecord(r *record) {
	g, successor := pr.groupOf[r], pr.declared[r.home]
	if g != nil && g.like.evidence != byName && successor != nil && successor.want.Type == r.Type && !pr.mayBeFilled(successor) {
		pr.dropRecord(r)
	}
}

func (pr *pruner) dropTarget(t *target) {
	if t.group == nil || pr.out[t] {
		return
	}
	pr.out[t], pr.m.barred[t.at], pr.learnt = true, true, true
	if pr.targets[t.group]--; pr.targets[t.group] == 0 {
		for _, r := range t.group.records {
			pr.dropRecord(r)
		}
	}
	if occupant := pr.m.atHome[t.at]; occupant != nil {
		pr.checkRecord(occupant)
	}
}

func (pr *pruner) dropRecord(r *record) {
	g := pr.groupOf[r]
	if g == nil {
		return
	}
	delete(pr.groupOf, r)
	r.weakest, pr.learnt = byNothing, true
	if pr.records[g]--; pr.records[g] == 0 {
		for _, t := range g.targets {
			pr.dropTarget(t)
		}
	}
	if successor := pr.declared[r.home]; successor != nil {
		pr.checkTarget(successor)
	}
}

// ambiguities lists each group in which more than one pairing is possible.
func (p *pass) ambiguities() error {
	var errs []error
	for _, g := range p.groups {
		if g.isMatch() || g.targets[0].onlyResembles() {
			continue
		}
		from, to := g.names()
		errs = append(errs, problemAt(g.targets[0].at, fault.New(fault.AmbiguousMove,
			"Say which became which. If they are in this order, pass "+g.flags()+".",
			"these resources of the type %s look alike, and nothing tells which became which: %s in state, and %s in the app",
			g.like.typ, from, to)))
	}
	return errors.Join(errs...)
}

func (g *group) names() (records, targets string) {
	var from, to []string
	for _, r := range g.records {
		from = append(from, spell(r.at))
	}
	for _, t := range g.targets {
		to = append(to, spell(t.at))
	}
	return strings.Join(from, ", "), strings.Join(to, ", ")
}

// flags pairs the group's records and targets in their order.
func (g *group) flags() string {
	flags := make([]string, min(len(g.records), len(g.targets)))
	for i := range flags {
		flags[i] = moveFlag(g.records[i].at, g.targets[i].at)
	}
	return strings.Join(flags, " ")
}
