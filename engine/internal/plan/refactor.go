package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// This file turns the wish to move records into steps and rows. relocation.go says what such a step does to state,
// and relocate.go completes it from the app's templates.

// Refactoring is the records and stacks that are to move. It lists all that goes along with a renamed stack.
type Refactoring struct {
	Stacks    map[state.ID]state.ID
	Resources []Moved
	Warnings  []events.Problem
}

// Refactor plans the moves alone. in has the selected stacks, then any others that they concern.
func Refactor(in Input, app *App, wish Refactoring) (*Plan, error) {
	m, err := planMoves(in, app, wish)
	if err != nil {
		return nil, err
	}
	for _, id := range m.selected {
		m.review.Stacks = append(m.review.Stacks, NewStackPlan(id))
	}
	m.addSteps(&m.Graph)
	out, err := m.finish(m.Stacks)
	if err == nil {
		m.addRows(&out.Review)
	}
	return out, err
}

// RefactorAndDeploy plans the moves, and then a deploy on the state that they leave.
func RefactorAndDeploy(in Input, app *App, wish Refactoring) (*Plan, error) {
	m, err := planMoves(in, app, wish)
	if err != nil {
		return nil, err
	}
	d, err := planChanges(m.inputAfter(), app)
	if err != nil {
		return nil, err
	}
	steps := m.addSteps(&d.Graph)
	d.ties.add(m.ties)
	d.planDeletes()
	for _, r := range d.roots {
		for _, step := range steps {
			if d.leader(step.Stack) == d.leader(r.id) {
				r.start.Follows(step)
			}
		}
	}
	d.review.Warnings = append(m.review.Warnings, d.review.Warnings...)
	d.Stacks, d.States = m.Stacks, m.States // the run checks the files that are there when it takes its leases
	out, err := d.conclude()
	if err == nil {
		m.addRows(&out.Review)
	}
	return out, err
}

// ReadersOf lists the top-level stacks outside the input whose state names a stack that is renamed. They take
// part in the move, so that what they read stays protected.
func ReadersOf(in Input, renamed map[state.ID]state.ID) ([]state.ID, error) {
	if len(renamed) == 0 {
		return nil, nil
	}
	all, err := in.Facts.States()
	var readers []state.ID
	for _, s := range all {
		if root := s.ID().Root(); len(namedIn(s, renamed)) > 0 && !slices.Contains(in.Stacks, root) {
			readers = append(readers, root)
		}
	}
	slices.SortFunc(readers, state.ID.Compare)
	return slices.Compact(readers), err
}

// namedIn lists the renamed stacks that a stack reads or depends on.
func namedIn(s *state.Stack, renamed map[state.ID]state.ID) []state.ID {
	var named []state.ID
	for _, read := range s.Reads() {
		named = append(named, read.Source())
	}
	if s.Own.Protection != nil {
		named = append(named, s.Own.Protection.DependsOn...)
	}
	return slices.DeleteFunc(named, func(id state.ID) bool { return renamed[id] == state.ID{} })
}

// mover plans the moves of one account.
type mover struct {
	planner
	app         *App
	selected    []state.ID
	relocations []*Relocation
	// before and after have every stack of the input, top-level or nested.
	before, after state.Tree
}

func planMoves(in Input, app *App, wish Refactoring) (*mover, error) {
	m := &mover{planner: planner{Input: in}, app: app, before: state.Tree{}}
	m.review.Warnings = slices.Clone(wish.Warnings)
	for _, s := range app.Share {
		m.selected = append(m.selected, app.ID(s))
	}
	for _, tree := range in.States {
		maps.Copy(m.before, tree)
	}
	m.group(m.explicit(wish))
	for _, r := range m.relocations {
		m.refuseUnsettled(r)
		m.createDestinations(r)
	}
	m.apply()
	if len(m.problems) == 0 && len(m.relocations) > 0 {
		m.consultTemplates()
	}
	return m, fault.Join(m.problems)
}

// explicit lists each record that leaves its state file, even one that keeps its place while its stack is renamed.
// It leaves out the rows of nested stacks.
func (m *mover) explicit(wish Refactoring) Refactoring {
	all := Refactoring{Stacks: wish.Stacks}
	destinations := map[Owner]Owner{}
	for _, move := range wish.Resources {
		destinations[move.From] = move.To
	}
	for _, id := range m.before.IDs() {
		_, isRenamed := wish.Stacks[id]
		for _, logicalID := range value.Keys(m.before[id].Resources) {
			from := Owner{id, logicalID}
			to, moves := destinations[from]
			if (moves || isRenamed) && !m.before[id].Resources[logicalID].Facts().Nested {
				all.Resources = append(all.Resources, Moved{from, cmp.Or(to, from)})
			}
		}
	}
	return all
}

// group parts the moves into relocations that share no top-level stack, and drops the unselected stacks that none concerns.
func (m *mover) group(wish Refactoring) {
	var ties Graph
	concerned := map[state.ID]bool{}
	tie := func(a, b state.ID) {
		ties.Join(a, b)
		concerned[a.Root()], concerned[b.Root()] = true, true
	}
	for _, move := range wish.Resources {
		tie(move.From.Stack, move.To.Stack)
	}
	for id, s := range m.before {
		if to, isRenamed := wish.Stacks[id]; isRenamed {
			tie(id, to)
		}
		for _, source := range namedIn(s, wish.Stacks) {
			tie(source, id)
		}
	}
	m.Stacks = slices.DeleteFunc(slices.Clone(m.Stacks), func(id state.ID) bool { return !concerned[id] && !slices.Contains(m.selected, id) })

	byLeader := map[state.ID]*Relocation{}
	for _, id := range m.Stacks {
		if !concerned[id] {
			continue
		}
		r := byLeader[ties.leader(id)]
		if r == nil {
			r = new(Relocation)
			byLeader[ties.leader(id)], m.relocations = r, append(m.relocations, r)
		}
		r.Stacks = append(r.Stacks, id)
		if !slices.Contains(m.selected, id) {
			r.Bystanders = append(r.Bystanders, id)
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(concerned), state.ID.Compare) {
		if !slices.Contains(m.Stacks, id) {
			m.fail(fault.New(fault.MoveRefused, "Select it too.", "something moves to it, and it is not selected"), id, "")
		}
	}
	for _, from := range slices.SortedFunc(maps.Keys(wish.Stacks), state.ID.Compare) {
		r := byLeader[ties.leader(from)]
		r.Renamed = append(r.Renamed, Renaming{from, wish.Stacks[from]})
	}
	for _, move := range wish.Resources {
		r := byLeader[ties.leader(move.From.Stack)]
		r.Moved = append(r.Moved, move)
	}
}

// refuseUnsettled keeps a move from the stacks for which a rollback or a recovery still goes by today's logical ids.
func (m *mover) refuseUnsettled(r *Relocation) {
	refusePending := func(o Owner) {
		if m.before[o.Stack].Get(state.Pending, o.LogicalID) != nil {
			m.refuse(fault.New(fault.MoveRefused, "Deploy the app as it was before the move, which looks for that resource again.",
				"a killed run may have created a resource under this logical id"), o.Stack, o.LogicalID)
		}
	}
	for _, root := range r.Stacks {
		if s := m.before[root]; s != nil && s.Own.Unfinished != "" {
			m.refuse(fault.New(fault.MoveRefused, "Run `stackrun rollback "+root.Name+"`, or deploy the app as it was before the move.",
				"its deploy in run %s did not finish, and could not be rolled back after a move", s.Own.Unfinished), root, "")
		}
		for _, id := range m.States[root].IDs() {
			if err := m.before[id].Writable(); err != nil && !m.Preview {
				m.fail(err, id, "")
			}
		}
	}
	for _, renaming := range r.Renamed {
		for _, logicalID := range value.Keys(m.before[renaming.From].Own.Pending) {
			refusePending(Owner{renaming.From, logicalID})
		}
	}
	for _, move := range r.Moved {
		refusePending(move.From)
		refusePending(move.To)
		if s := m.before[move.From.Stack]; s.Own.Detached[move.From.LogicalID] != nil {
			m.refuse(fault.New(fault.MoveRefused, "Deploy the app as it was before the move.",
				"it has yet to get back the links that a recreate removed"), move.From.Stack, move.From.LogicalID)
		}
	}
}

// Of picks the stacks that the relocation concerns.
func (r *Relocation) Of(all state.Tree) state.Tree {
	own := maps.Clone(all)
	maps.DeleteFunc(own, func(id state.ID, _ *state.Stack) bool { return !slices.Contains(r.Stacks, id.Root()) })
	return own
}

// apply works out after from the relocations as they are now.
func (m *mover) apply() {
	m.after = maps.Clone(m.before)
	for _, r := range m.relocations {
		before := r.Of(m.before)
		after, err := r.Apply(before)
		m.fail(err, r.Stacks[0], "")
		maps.DeleteFunc(m.after, func(id state.ID, _ *state.Stack) bool { return before[id] != nil })
		maps.Copy(m.after, after)
	}
}

// inputAfter is what a deploy of the selected stacks is planned from once the moves have happened.
func (m *mover) inputAfter() Input {
	in := m.Input
	in.Stacks, in.States, in.Facts = m.selected, map[state.ID]state.Tree{}, factsAfter{m.Facts, m.before, m.after}
	for _, id := range m.selected {
		in.States[id] = state.Tree{}
	}
	for id, s := range m.after {
		if tree := in.States[id.Root()]; tree != nil {
			tree[id] = s
		}
	}
	return in
}

// factsAfter shows the account's state as it will be after the moves.
type factsAfter struct {
	Facts
	before, after state.Tree
}

func (f factsAfter) States() ([]*state.Stack, error) {
	scanned, err := f.Facts.States()
	all := slices.DeleteFunc(slices.Clone(scanned), func(s *state.Stack) bool { return f.before[s.ID()] != nil })
	for _, id := range f.after.IDs() {
		all = append(all, f.after[id])
	}
	return all, err
}

// addSteps adds a step for each relocation, and puts its stacks in one lane.
func (m *mover) addSteps(g *Graph) []*Node {
	var steps []*Node
	for _, r := range m.relocations {
		for _, id := range r.Stacks {
			g.Join(r.Stacks[0], id)
		}
		steps = append(steps, g.Add(Step{Action: Relocate, Stack: r.Stacks[0], Relocation: r}, "records"))
	}
	return steps
}

// addRows puts the moves ahead of each stack's other rows.
func (m *mover) addRows(review *events.Plan) {
	rows := map[state.ID][]events.Change{}
	for _, r := range m.relocations {
		for _, id := range r.Stacks {
			partOf(review, id)
		}
		for _, move := range r.Moved {
			record := m.before[move.From.Stack].Resources[move.From.LogicalID]
			row := events.Change{
				LogicalID: move.To.LogicalID, ResourceType: record.Type, ChangeType: events.Move, PhysicalID: record.PhysicalID,
				MovedFrom: events.Location{Stack: move.From.Stack.Name, LogicalID: move.From.LogicalID},
			}
			if record.Facts().Custom && move.From.LogicalID != move.To.LogicalID {
				row.Note = "its handler gets the new LogicalResourceId from now on"
			}
			rows[move.To.Stack] = append(rows[move.To.Stack], row)
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(rows), state.ID.Compare) {
		part := partOf(review, id)
		part.Changes = append(rows[id], part.Changes...)
	}
}

// partOf gives a stack's part of a review, which it adds if need be.
func partOf(review *events.Plan, id state.ID) *events.StackPlan {
	list := &review.Stacks
	if parent, _, isNested := id.Parent(); isNested {
		list = &partOf(review, parent).Children
	}
	i := slices.IndexFunc(*list, func(s events.StackPlan) bool { return s.Stack == id.Name && s.Region == id.Region })
	if i < 0 {
		i, *list = len(*list), append(*list, NewStackPlan(id))
	}
	return &(*list)[i]
}
