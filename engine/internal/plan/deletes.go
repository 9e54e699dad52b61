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

// deletion is a resource that goes. first and last are one step, except for a nested stack.
type deletion struct {
	logicalID   string
	record      *state.Record
	first, last *Node
}

func (p *planner) deleteStep(id state.ID, part state.Part, slot, logicalID string, r *state.Record) Step {
	return Step{
		Action: Delete, Kind: events.NextApply, Stack: id, LogicalID: logicalID, Part: part, Slot: slot,
		Token: p.token(id, slot, "delete", r.PhysicalID),
	}
}

// planDelete plans the deletion of one record, and shows it.
func (p *planner) planDelete(rows *events.StackPlan, id state.ID, part state.Part, slot string, r *state.Record) deletion {
	logicalID := cmp.Or(r.Own.LogicalID, slot)
	row := events.Change{
		LogicalID: logicalID, ResourceType: r.Type, ChangeType: events.Delete, PhysicalID: r.PhysicalID,
		Route: r.ProvisionedBy, Retained: r.Retained(),
	}
	if part == state.Resources && r.Facts().Nested && !row.Retained {
		p.show(rows, row, nil, nil)
		first := p.gate(id, "delete "+slot)
		child, last := p.dismantle(id.Child(slot), first)
		rows.Children = append(rows.Children, child)
		return deletion{logicalID, r, first, last}
	}
	if part == state.Resources {
		p.ledger.noteHeirs(&row, id, r)
	}
	if !row.Retained && part != state.Pending {
		row.DataLoss = dataLoss(r)
		p.checkSnapshot(id, logicalID, r, r.DeletionPolicy)
	}
	switch part {
	case state.Resources:
		if r.DeletionPolicy == "" && !row.Retained && WantsSnapshot(r, "") && !p.Request.SkipFinalSnapshot {
			row.Note = "after a final snapshot, the default for its type"
		} else if row.Retained && r.Wrapped() {
			row.Note = "its CloudFormation stack stays too: " + r.Wrapper()
		}
	case state.Leftovers:
		row.Note = "left by an earlier run"
	case state.Pending:
		row.Note, row.Conditional = "only if a killed run created it after all", true
	}
	switch {
	case r.Own.Unconfirmed != "":
		p.warn(Unconfirmed(r), id, logicalID)
	case row.Retained:
		p.show(rows, row, nil, nil)
	default:
		p.show(rows, row, r.Properties, nil)
	}
	n := p.Add(p.deleteStep(id, part, slot, logicalID, r), string(part)+" "+slot)
	return deletion{logicalID, r, n, n}
}

// Unconfirmed reports a create of which AWS cannot say whether it happened.
func Unconfirmed(r *state.Record) *events.Problem {
	return fault.New(fault.ResourceUnconfirmed, "Look for it in AWS, and delete or import it if it is there.",
		"a create of this %s was begun at %s, and AWS cannot confirm whether it happened",
		r.Type, r.Own.Started.UTC().Format("2006-01-02 15:04:05 MST"))
}

// WantsSnapshot reports whether a resource that is deleted under a policy is to get a final
// snapshot. Without a policy its type decides, unless its create never finished.
func WantsSnapshot(r *state.Record, policy string) bool {
	halfMade := r.Own.LogicalID != "" && createNeverFinished(r)
	return policy == state.Snapshot || policy == "" && !halfMade && r.Facts().SnapshotByDefault(r.Properties)
}

func (p *planner) checkSnapshot(id state.ID, logicalID string, r *state.Record, policy string) {
	if problem := snapshotRefusal(r, policy, p.Request, p.Facts); problem != nil {
		p.refuse(problem, id, logicalID)
	}
}

func snapshotRefusal(r *state.Record, policy string, request events.Request, facts Facts) *events.Problem {
	if policy != state.Snapshot || request.SkipFinalSnapshot || facts.CanSnapshot(r) {
		return nil
	}
	return NoSnapshot(r)
}

// NoSnapshot refuses to delete a resource that is to get a final snapshot and cannot have one.
func NoSnapshot(r *state.Record) *events.Problem {
	return fault.New(fault.FinalSnapshotUnsupported, "Change the policy, or pass --skip-final-snapshot.",
		"its policy is Snapshot, and this %s cannot have a final snapshot", r.Type)
}

// orderDeletes orders the deletes of one stack against their dependencies, recorded and implied.
// It gives a gate that follows them all.
func (p *planner) orderDeletes(id state.ID, all []deletion, after *Node) *Node {
	done := p.gate(id, "deleted", after)
	if len(all) == 0 {
		return done
	}
	records := map[string]*state.Record{}
	if s := p.old(id); s != nil {
		maps.Copy(records, s.Resources)
	}
	byID, byType := map[string][]deletion{}, map[string][]deletion{}
	for _, d := range all {
		byID[d.logicalID] = append(byID[d.logicalID], d)
		byType[d.record.Type] = append(byType[d.record.Type], d)
		records[d.logicalID] = d.record
	}
	implied := impliedNeeds(recordedMembers(records))
	for _, d := range all {
		d.first.Follows(after)
		done.Follows(d.last)
		for _, dependency := range slices.Concat(d.record.Dependencies, implied[d.logicalID]) {
			for _, other := range byID[dependency] {
				p.deleteAfter(other, d)
			}
		}
		t := d.record.Facts()
		for _, typ := range t.DeletedAfter() {
			for _, other := range byType[typ] {
				needsOther := slices.Contains(d.record.Dependencies, other.logicalID)
				if !needsOther && t.DeleteWaitsFor(d.record.Instance(), other.record.Facts(), other.record.Instance()) {
					d.first.Follows(other.last)
				}
			}
		}
	}
	deletePartsWithContainers(all, after)
	return done
}

// deletes plans the removal of what the template no longer has.
func (s *stack) deletes(after *Node) *Node {
	if s.unit == nil {
		return after
	}
	after = s.release(after)
	all := slices.Clone(s.retired)
	for _, logicalID := range value.Keys(s.was.Resources) {
		if _, stays := s.declared[logicalID]; !stays {
			all = append(all, s.planDelete(&s.rows, s.id, state.Resources, logicalID, s.was.Resources[logicalID]))
		}
	}
	for _, slot := range value.Keys(s.was.Own.Leftovers) {
		if !s.cleared[slot] {
			all = append(all, s.planDelete(&s.rows, s.id, state.Leftovers, slot, s.was.Own.Leftovers[slot]))
		}
	}
	for _, slot := range value.Keys(s.was.Own.Pending) {
		r, out := s.was.Own.Pending[slot], s.outcomes[slot]
		resumed := out != nil && out.node.resumesCreate()
		if r.Own.Unconfirmed == s.Run { // it stays in state until a later run
			s.warn(Unconfirmed(r), s.id, slot)
		} else if !resumed {
			all = append(all, s.planDelete(&s.rows, s.id, state.Pending, slot, r))
		}
	}
	if len(all) > 0 {
		s.touch()
	}
	for _, child := range s.children {
		_, logicalID, _ := child.id.Parent()
		first := s.gate(child.id, "deletes")
		last := child.deletes(first)
		if row := s.was.Resources[logicalID]; row != nil {
			all = append(all, deletion{logicalID, row, first, last})
		} else {
			first.Follows(after)
		}
	}
	if len(s.keep) > 0 {
		after = s.Add(Step{Action: Outputs, Stack: s.id, Dependencies: s.last.Dependencies}, "dropped exports").Follows(after)
	}
	return s.finishMending(s.orderDeletes(s.id, all, after))
}

// dismantle plans the deletion of a whole stack, and then of its state.
func (p *planner) dismantle(id state.ID, after *Node) (events.StackPlan, *Node) {
	rows := NewStackPlan(id)
	var all []deletion
	if s := p.old(id); s != nil {
		rows.OutputChanges = droppedOutputs(s)
		// Its outputs go first, so that nothing new is wired to what is being deleted. Its reads go last, with the file.
		headers := []state.Edit{state.SetOutputs(id, nil, nil), {Stack: id, Part: state.Unfinished}}
		after = p.Add(Step{Action: Edit, Stack: id, Edits: headers}, "clear").Follows(after)
		for _, shelf := range []struct {
			part    state.Part
			records map[string]*state.Record
		}{{state.Resources, s.Resources}, {state.Leftovers, s.Own.Leftovers}, {state.Pending, s.Own.Pending}} {
			for _, slot := range value.Keys(shelf.records) {
				all = append(all, p.planDelete(&rows, id, shelf.part, slot, shelf.records[slot]))
			}
		}
		for _, o := range s.Orphans {
			if o.State != nil {
				forgotten := fault.New(fault.OrphanForgotten, "", "a rollback retained %s, which stays in AWS", o.State.PhysicalID)
				p.warn(forgotten, id, o.LogicalID)
			}
		}
	}
	return rows, p.Add(Step{Action: Drop, Stack: id}, "").Follows(p.orderDeletes(id, all, after))
}
