package execute

import (
	"context"
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// A move within one top-level stack is one entry of its journal. A move between several takes three phases:
//
//	prepare   each journal holds its stack's edits, which have no effect yet
//	decide    once all are durable, the run writes "commit" to a file that can be written only once
//	resolve   each journal gets its edits as an ordinary entry
//
// Whoever settles a journal that is prepared and not resolved tries to write "abort" to that file, and follows what
// is stored. So the stacks agree, whichever of them is settled first, and however much later the others are.

// Prepared is one stack's part of a move that is not decided yet.
type Prepared struct {
	// Decider is the stack beside whose journals the decision is stored.
	Decider    state.ID           `json:"decider"`
	Edits      []state.Edit       `json:"edits,omitempty"`
	Operations []events.Operation `json:"operations,omitempty"`
}

// move carries out a Relocate step. It can be repeated from any point. Its errors are the slice's: if the step
// failed instead, the run would close journals that may be prepared.
func (l *lane) move(step *plan.Step) error {
	r := step.Relocation
	if r == nil || len(r.Stacks) == 0 {
		return fault.New(fault.PlanInvalid, "Run again.", "the plan has a move that names no stack")
	}
	done := Entry{Step: step.Key, Result: &Result{Stack: step.Stack}}
	if len(r.Stacks) > 1 {
		if err := l.moveBetween(r); err != nil {
			return err
		}
	} else {
		parts, err := l.partsOf(r)
		if err != nil {
			return err
		}
		done.Edits, done.Operations = parts[step.Stack].Edits, parts[step.Stack].Operations
	}
	l.enterMoved(step.Stack, done)
	return l.flushJournals() // the creates that follow may not wait for the journal
}

func (l *lane) moveBetween(r *plan.Relocation) error {
	if err := l.prepare(r); err != nil {
		return err
	}
	if err := l.flushJournals(); err != nil {
		return err
	}
	if err := store.Each(r.Stacks, func(_ int, id state.ID) error { return l.entitled(l.journals[id]) }); err != nil {
		return err
	}
	committed, err := l.Store.DecideMove(l.background, r.Stacks[0], l.Plan.Run, true)
	if err != nil {
		return err
	}
	if !committed {
		return fault.New(fault.LockError, "Run again.", "another run has taken over one of the stacks, and called the move off")
	}
	for _, id := range r.Stacks {
		l.resolve(l.journals[id], true)
	}
	return l.flushJournals() // ahead of the step's result, which only one journal has
}

// prepare enters its part in each journal that lacks it. If one does, none is resolved, so state is as it was planned.
func (l *lane) prepare(r *plan.Relocation) error {
	l.mu.Lock()
	unprepared := slices.DeleteFunc(slices.Clone(r.Stacks), func(id state.ID) bool { return l.journals[id].hasPrepared })
	l.mu.Unlock()
	if len(unprepared) == 0 {
		return nil
	}
	parts, err := l.partsOf(r)
	if err != nil {
		return err
	}
	if err := store.Each(r.Renamed, func(_ int, renaming plan.Renaming) error { return l.passClaim(renaming) }); err != nil {
		return err
	}
	for _, id := range unprepared {
		l.write(id, Entry{Prepared: parts[id]})
	}
	return nil
}

// passClaim gives a stack's new name to the app that has the old one. An upload has claimed it with its lease.
func (l *lane) passClaim(renaming plan.Renaming) error {
	if isUpload := l.Publisher != ""; isUpload || renaming.From != renaming.From.Root() {
		return nil
	}
	old, err := l.Store.Lease(l.background, renaming.From)
	if err != nil || old.App == "" {
		return err
	}
	_, err = l.Store.Claim(l.guarded(l.background, l.journalOf(renaming.To)), renaming.To.Root(), old.App)
	return err
}

// partsOf works out each top-level stack's part of a move from the records as they are, with their secrets open.
func (l *lane) partsOf(r *plan.Relocation) (map[state.ID]*Prepared, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before, parts := state.Tree{}, map[state.ID]*Prepared{}
	for _, id := range r.Stacks {
		maps.Copy(before, l.journals[id].tree)
		parts[id] = &Prepared{Decider: r.Stacks[0]}
	}
	after, err := r.Apply(before)
	if err != nil {
		return nil, err
	}
	for _, edit := range r.Edits(before, after) {
		part := parts[edit.Stack.Root()]
		part.Edits = append(part.Edits, edit)
	}
	now := l.Clock.Now()
	for _, m := range r.Moved {
		part, moved := parts[m.To.Stack.Root()], before[m.From.Stack].Resources[m.From.LogicalID]
		part.Operations = append(part.Operations, events.Operation{
			Stack: m.To.Stack.Name, Region: m.To.Stack.Region, LogicalID: m.To.LogicalID, ResourceType: moved.Type,
			Action: move, PhysicalID: moved.PhysicalID, Outcome: events.Done, Started: now, Ended: now,
		})
	}
	return parts, nil
}

// resolve has a journal follow the decision, unless it has.
func (l *lane) resolve(j *journalState, committed bool) {
	l.mu.Lock()
	prepared := j.prepared
	l.mu.Unlock()
	switch {
	case prepared == nil:
	case committed:
		l.enterMoved(j.root, Entry{Resolved: true, Edits: prepared.Edits, Operations: prepared.Operations})
	default:
		l.write(j.root, Entry{Resolved: true})
	}
}

func (l *lane) enterMoved(id state.ID, e Entry) {
	l.write(id, e)
	for _, op := range e.Operations {
		l.observe(op)
	}
}

// settleMove calls off the move that a dead run has prepared in a journal, unless that run has committed it.
func (l *lane) settleMove(ctx context.Context, j *journalState) error {
	if j.prepared == nil {
		return nil
	}
	committed, err := l.Store.DecideMove(l.guarded(ctx, j), j.prepared.Decider, j.run, false)
	if err == nil {
		l.resolve(j, committed)
	}
	return err
}

// hasBegunToMove reports whether a step is a move that some journal has prepared. It is called with the lock held.
func (l *lane) hasBegunToMove(step *plan.Step) bool {
	return step.Relocation != nil && slices.ContainsFunc(step.Relocation.Stacks, func(id state.ID) bool { return l.journals[id].hasPrepared })
}

// countMoves adds a journal's moves to the sums of its stacks. A resource that only moved is not among the unchanged.
func countMoves(j *journalState, sum func(state.ID) *events.StackResult) {
	changed := map[events.Location]bool{}
	for _, op := range j.all {
		if op.Action != move {
			changed[events.Location{Stack: op.Stack, LogicalID: op.LogicalID}] = true
		}
	}
	for _, op := range j.all {
		if op.Action != move {
			continue
		}
		s := sum(state.ID{Name: op.Stack, Region: op.Region})
		s.Moved++
		if !changed[events.Location{Stack: op.Stack, LogicalID: op.LogicalID}] {
			s.Unchanged--
		}
	}
}
