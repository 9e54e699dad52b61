package refactor

import (
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// This file finds the stacks that were renamed as a whole. A stack that left the app is paired on trial with the new one
// that has most of its resources. The pair stands only if no resource would go along on the strength of its logical id alone.

// maxNesting is how many renamed stacks, one within the other, are found without a mapping.
const maxNesting = 4

// newID is a stack's id once it, or a stack that it is nested in, has been renamed.
func (m *matcher) newID(id state.ID) state.ID {
	if to, isRenamed := m.renamed[id]; isRenamed {
		return to
	}
	if parent, row, isNested := id.Parent(); isNested {
		return m.newID(parent).Child(row)
	}
	return id
}

func (m *matcher) homeOf(r *record) plan.Owner {
	if r.Facts().Nested {
		parent, row, _ := m.newID(r.at.Stack.Child(r.at.LogicalID)).Parent()
		return plan.Owner{Stack: parent, LogicalID: row}
	}
	return plan.Owner{Stack: m.newID(r.at.Stack), LogicalID: r.at.LogicalID}
}

func isNestedStack(id state.ID) bool { return id != id.Root() }

// guessStacks pairs stacks that have not been tried yet, and reports whether there were any.
func (m *matcher) guessStacks(p *pass, tried map[state.ID]bool) (found bool) {
	suitors := map[state.ID][]state.ID{}
	for pair, votes := range m.stackVotes(p) {
		if hasMost := 2*votes > len(m.stacks[pair.from].Resources); hasMost {
			suitors[pair.to] = append(suitors[pair.to], pair.from)
		}
	}
	for to, from := range suitors {
		if len(from) == 1 && !tried[from[0]] {
			m.renamed[from[0]], m.guessed[from[0]], tried[from[0]], found = to, true, true, true
		}
	}
	return found
}

type stackPair struct{ from, to state.ID }

// stackVotes counts the records of stacks that have left the app, by the new stack that has each one's match or else its logical id.
func (m *matcher) stackVotes(p *pass) map[stackPair]int {
	type namesake struct{ region, logicalID, typ string }
	isNew := func(id state.ID) bool { _, hasState := m.formerly[id]; return !hasState }
	declaredIn, matchedIn := map[namesake][]state.ID{}, map[*record]state.ID{}
	for _, t := range p.targets {
		if t.record != nil {
			matchedIn[t.record] = t.at.Stack
		} else if isNew(t.at.Stack) {
			key := namesake{t.at.Stack.Region, t.at.LogicalID, t.want.Type}
			declaredIn[key] = append(declaredIn[key], t.at.Stack)
		}
	}
	votes := map[stackPair]int{}
	for _, r := range m.records {
		from := r.at.Stack
		if hasLeft := p.scopes[m.newID(from)] == nil; !hasLeft || !m.mayBeRenamed(p, from.Root()) {
			continue
		}
		to, found := matchedIn[r]
		if stacks := declaredIn[namesake{from.Region, r.at.LogicalID, r.Type}]; !found && len(stacks) == 1 {
			to, found = stacks[0], true
		}
		if found && isNew(to) && isNestedStack(to) == isNestedStack(from) && m.atHome[rowOf(to)] == nil {
			votes[stackPair{from, to}]++
		}
	}
	return votes
}

// mayBeRenamed is false of a top-level stack that is in the run only because one of its resources is mapped.
func (m *matcher) mayBeRenamed(p *pass, root state.ID) bool {
	return p.scopes[m.newID(root)] != nil || slices.Contains(m.in.Request.AdditionalStackName, root.Name)
}

// rowOf is the resource that stands for a nested stack in its parent.
func rowOf(id state.ID) plan.Owner {
	parent, row, _ := id.Parent()
	return plan.Owner{Stack: parent, LogicalID: row}
}

// dropWrongGuesses parts the pairs in which a resource differs from its namesake, or data would be left to be deleted.
// It reports whether there were any.
func (m *matcher) dropWrongGuesses(p *pass) bool {
	wrong := map[state.ID]string{}
	speaksAgainst := func(r *record, how string) {
		if id, isGuess := m.guessAround(r.at.Stack); isGuess {
			wrong[id] = spell(r.at) + " " + how
		}
	}
	taken := map[*record]bool{}
	for _, t := range p.targets {
		r := t.record
		taken[r] = true
		if onlySharesID := r != nil && t.nested == nil && t.group == nil && !r.isSettled && !t.keeps; onlySharesID {
			speaksAgainst(r, "differs")
		}
	}
	for _, r := range m.records {
		if !taken[r] && r.Facts().Stateful != catalog.Stateless { // the new stack's deploy would delete it
			speaksAgainst(r, "has no match")
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(wrong), state.ID.Compare) {
		to := m.renamed[id]
		m.warn(plan.Owner{Stack: to}, fault.New(fault.NotMoved, "If it is, pass --move "+id.Name+"="+to.Name+".",
			"this may be %s under a new name, but %s, so only the resources that match are moved", id.Name, wrong[id]))
		delete(m.renamed, id)
		delete(m.guessed, id)
	}
	return len(wrong) > 0
}

// guessAround finds the renamed stack that gives a stack its new id, and reports whether no mapping names that one.
func (m *matcher) guessAround(id state.ID) (renamed state.ID, isGuess bool) {
	for {
		parent, _, isNested := id.Parent()
		if _, isRenamed := m.renamed[id]; isRenamed || !isNested {
			return id, m.guessed[id]
		}
		id = parent
	}
}
