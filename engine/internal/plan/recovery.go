package plan

import (
	"cmp"

	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

const takenBack = "taken back after a rollback retained it"

// recovery is the return to a resource that an earlier run left behind. It comes before the decision,
// which then compares the template with the recovered record.
type recovery struct {
	state  *state.Stack
	record *state.Record // nil if the stack has no such resource
	edits  []state.Edit  // applied ahead of the step
	note   string        // empty if nothing is recovered
	// displaced is the resource that gives way to the recovered one, and becomes a leftover.
	displaced *state.Record
	// predecessor is the resource whose record it is, if that was renamed.
	predecessor *Owner
	err         error
	refusal     *events.Problem
}

func (s subject) recovery() recovery {
	if s.drift.Gone {
		return s.forgetGone()
	}
	if slot, ok := s.replacedLeftover(); ok {
		return s.returnTo(slot)
	}
	r := recovery{state: s.state, record: s.old}
	if s.old != nil {
		if s.state.Own.Detached[s.logicalID] != nil {
			r.note = "gets back the links that an unfinished recreate removed"
		}
		return r
	}
	if renamed, ok := s.takeOver(); ok {
		return renamed
	}
	orphan := s.findOrphan(func(*state.Record) bool { return true })
	r.record, r.edits, r.err = orphan.found, orphan.edits, orphan.err
	if orphan.found != nil {
		r.note = takenBack
	}
	return r
}

// replacedLeftover finds the resource that an unfinished deploy replaced, if the template has its name
// again. That name is not free, and the resource still has its data.
func (s subject) replacedLeftover() (slot string, ok bool) {
	for _, slot := range value.Keys(s.state.Own.Leftovers) {
		left := s.state.Own.Leftovers[slot]
		if left.Own.LogicalID == s.logicalID && !createNeverFinished(left) && !left.Same(s.old) && s.wantsNameOf(left) {
			return slot, true
		}
	}
	return "", false
}

func createNeverFinished(r *state.Record) bool { return r.Own.Incomplete && r.Own.Attempted == nil }

// returnTo has a leftover change places with the stack's resource.
func (s subject) returnTo(slot string) recovery {
	record := s.state.Own.Leftovers[slot].AsLeftover("", s.want.DeletionPolicy)
	edits := []state.Edit{state.Put(s.stack, state.Leftovers, slot, nil), state.Put(s.stack, state.Resources, s.logicalID, record)}
	if s.old != nil {
		newSlot := s.logicalID + "-" + stepToken(s.run, s.stack, s.logicalID, "take back", s.old.PhysicalID)[:suffixLength]
		edits = append(edits, state.Put(s.stack, state.Leftovers, newSlot, s.old.AsLeftover(s.logicalID, s.want.UpdateReplacePolicy)))
	}
	tree := state.Tree{s.stack: s.state.Clone()}
	for _, e := range edits {
		tree.Apply(e)
	}
	return recovery{
		state: tree[s.stack], record: record, edits: edits, displaced: s.old,
		note: "returns to the resource that an unfinished deploy replaced",
	}
}

// orphanSearch is the result of looking for a resource that a rollback had to retain.
type orphanSearch struct {
	found *state.Record
	edits []state.Edit // they take it back, or forget it if it is gone or another stack has recorded it since
	err   error
}

func (s subject) findOrphan(fits func(*state.Record) bool) orphanSearch {
	orphan := s.state.Get(state.Orphans, s.logicalID)
	if orphan == nil || orphan.Type != s.want.Type || !fits(orphan) {
		return orphanSearch{}
	}
	exists, err := s.facts.Exists(s.stack, s.logicalID, orphan)
	stacks, scanErr := s.facts.States()
	search := orphanSearch{edits: []state.Edit{state.Put(s.stack, state.Orphans, s.logicalID, nil)}, err: cmp.Or(err, scanErr)}
	if exists && !recordedIn(stacks, s.stack.Region, orphan) {
		search.found = orphan
		search.edits = append(search.edits, state.Put(s.stack, state.Resources, s.logicalID, orphan))
	}
	return search
}

// findOrphanedReplacement looks for an orphan that can take the old resource's place as it is.
func (s subject) findOrphanedReplacement() orphanSearch {
	return s.findOrphan(func(r *state.Record) bool {
		return len(Compare(r, s.want.Properties, s.registry).Replacing) == 0 && len(r.Own.Withheld) == 0
	})
}

func recordedIn(stacks []*state.Stack, region string, r *state.Record) bool {
	for _, stack := range stacks {
		for _, other := range stack.Resources {
			if stack.Region == region && other.Same(r) {
				return true
			}
		}
	}
	return false
}
