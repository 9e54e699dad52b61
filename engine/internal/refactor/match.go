package refactor

import (
	"cmp"
	"errors"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Matching pairs records with targets, which are the resources that the templates declare.
//
// A record holds resolved values, so a target can be compared only once those that it reads have their records. A pass
// evaluates all targets in that order, and gives each the record that it seems to be. What the whole pass then shows, such
// as that a second target wants the same record, is kept for the next one. The last pass is the one that shows nothing new.
//
// A record's home is where it is if no match moves it: its own place, or the same logical id in its stack's new name.

// maxPasses keeps the time linear. Renaming a whole app takes one pass, and each layer of look-alikes about two more.
const maxPasses = 24

// record is a resource in state.
type record struct {
	*state.Record
	at, home plan.Owner
	// weakest is the weakest evidence on which it may still go to a target away from home.
	weakest evidence
	// isSettled says that a mapping, or what reads it, has decided its target.
	isSettled bool
}

type matcher struct {
	in  plan.Input
	app *plan.App

	stacks  map[state.ID]*state.Stack
	records []*record // in a fixed order
	stored  map[plan.Owner]*record
	index   map[likeness][]*record

	mapped  []mappedMove
	renamed map[state.ID]state.ID // stacks, from old to new
	guessed map[state.ID]bool     // those of them that no mapping names

	// The rest is worked out anew for each set of renamed stacks.
	formerly  map[state.ID]state.ID
	atHome    map[plan.Owner]*record
	settled   map[plan.Owner]*record // by target
	barred    map[plan.Owner]bool    // targets that can take no record from elsewhere
	contested map[likeness]bool      // what several targets have

	warnings []events.Problem
}

// Match finds the records that are to move. in.Stacks are the selected stacks of the app, and then OtherStacks.
// The app must have its AssetBuckets, as for a deploy.
func Match(in plan.Input, app *plan.App) (Moves, error) {
	m := newMatcher(in, app)
	if err := m.readMappings(); err != nil {
		return Moves{}, err
	}
	last, err := m.solve()
	if err != nil {
		return Moves{}, err
	}
	if err := errors.Join(m.checkMappings(last), last.ambiguities()); err != nil {
		return Moves{}, err
	}
	goesTo := m.destinations(last)
	if err := errors.Join(m.checkOnePerPlace(goesTo), m.checkWipers(last, goesTo)); err != nil {
		return Moves{}, err
	}
	m.warnOfUnmoved(last, goesTo)
	return m.moves(goesTo), nil
}

func newMatcher(in plan.Input, app *plan.App) *matcher {
	m := &matcher{
		in: in, app: app, stacks: map[state.ID]*state.Stack{}, stored: map[plan.Owner]*record{}, index: map[likeness][]*record{},
		renamed: map[state.ID]state.ID{}, guessed: map[state.ID]bool{},
	}
	for _, root := range in.Stacks {
		for _, id := range in.States[root].IDs() {
			stack := in.States[root][id]
			m.stacks[id] = stack
			for _, logicalID := range value.Keys(stack.Resources) {
				r := &record{Record: stack.Resources[logicalID], at: plan.Owner{Stack: id, LogicalID: logicalID}}
				m.records, m.stored[r.at] = append(m.records, r), r
				for _, like := range likenesses(id.Region, r.Record) {
					m.index[like] = append(m.index[like], r)
				}
			}
		}
	}
	return m
}

// solve gives the last pass, once it is known which stacks were renamed.
func (m *matcher) solve() (*pass, error) {
	last, isFinal := m.converge()
	tried := map[state.ID]bool{}
	for round := 0; round < maxNesting && m.guessStacks(last, tried); round++ {
		last, isFinal = m.converge()
		for m.dropWrongGuesses(last) {
			last, isFinal = m.converge()
		}
	}
	if !isFinal {
		return nil, fault.New(fault.AmbiguousMove, "Map some of them with --move From=To, or rename fewer at once.",
			"too many layers of resources look alike to tell which became which")
	}
	return last, fault.Join(last.problems)
}

func (m *matcher) converge() (last *pass, isFinal bool) {
	m.reset()
	for range maxPasses {
		last = m.evaluate()
		if !m.learn(last) {
			return last, true
		}
	}
	return last, false
}

// reset forgets what passes have shown, and starts from the mappings and the renamed stacks.
func (m *matcher) reset() {
	m.formerly, m.atHome = map[state.ID]state.ID{}, make(map[plan.Owner]*record, len(m.records))
	m.settled, m.barred, m.contested = map[plan.Owner]*record{}, map[plan.Owner]bool{}, map[likeness]bool{}
	for id := range m.stacks {
		m.formerly[m.newID(id)] = id
	}
	for _, r := range m.records {
		r.home, r.weakest, r.isSettled = m.homeOf(r), byAllButPath, false
		m.atHome[r.home] = r
	}
	for _, move := range m.mapped {
		m.settle(move.to, move.record)
	}
}

func (m *matcher) settle(target plan.Owner, r *record) {
	m.settled[target], r.weakest, r.isSettled = r, byNothing, true
}

// destinations says where each record ends up.
func (m *matcher) destinations(last *pass) map[*record]plan.Owner {
	goesTo := make(map[*record]plan.Owner, len(m.records))
	for _, r := range m.records {
		goesTo[r] = r.home
	}
	for _, t := range last.targets {
		if t.record != nil && !t.onlyResembles() {
			goesTo[t.record] = t.at
		}
	}
	return goesTo
}

func (m *matcher) moves(goesTo map[*record]plan.Owner) Moves {
	out := Moves{Stacks: map[state.ID]state.ID{}, Warnings: m.warnings}
	for id := range m.stacks {
		if to := m.newID(id); to != id {
			out.Stacks[id] = to
		}
	}
	for _, r := range m.records {
		if goesTo[r] != r.at {
			out.Resources = append(out.Resources, Move{From: r.at, To: goesTo[r]})
		}
	}
	slices.SortFunc(out.Resources, func(a, b Move) int {
		return cmp.Or(a.From.Stack.Compare(b.From.Stack), cmp.Compare(a.From.LogicalID, b.From.LogicalID))
	})
	return out
}

func (m *matcher) warn(about plan.Owner, p *events.Problem) {
	m.warnings = append(m.warnings, *problemAt(about, p))
}

func problemAt(about plan.Owner, p *events.Problem) *events.Problem {
	p.Stack, p.Resource = about.Stack.Name, about.LogicalID
	return p
}

// spell is a resource as --move takes it.
func spell(o plan.Owner) string {
	return events.Location{Stack: o.Stack.Name, LogicalID: o.LogicalID}.String()
}

func moveFlag(from, to plan.Owner) string { return "--move " + spell(from) + "=" + spell(to) }
