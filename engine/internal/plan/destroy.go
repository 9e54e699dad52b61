package plan

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Destroy plans the deletion of stacks. declared has the assembly's stacks with termination protection,
// and producers the stacks that each selected one needs according to the assembly.
func Destroy(in Input, declared map[state.ID]*state.Protection, producers map[state.ID][]state.ID) (*Plan, error) {
	return destroy(in, in.Stacks, declared, producers)
}

// DestroyState plans the deletion of stacks by their state alone. They may be nested ones.
func DestroyState(in Input, ids []state.ID) (*Plan, error) {
	return destroy(in, slices.DeleteFunc(slices.Clone(ids), func(id state.ID) bool {
		return slices.ContainsFunc(ids, func(other state.ID) bool { return within(id, other) && id != other })
	}), nil, nil)
}

// within reports whether a stack is another, or is nested in it.
func within(id, outer state.ID) bool {
	return id == outer || id.Region == outer.Region && strings.HasPrefix(id.Name, outer.Name+"~")
}

// destruction plans a destroy.
type destruction struct {
	planner
	protected foundations
	// going are the stacks that are deleted or have yet to be decided on, consumers first.
	going []state.ID
}

func destroy(in Input, ids []state.ID, declared map[state.ID]*state.Protection, producers map[state.ID][]state.ID) (*Plan, error) {
	d := &destruction{planner: planner{Input: in}}
	var present []state.ID
	for _, id := range ids {
		if d.old(id) == nil {
			d.warn(fault.New(fault.StackNotFound, "", "it has no state in %s, so there is nothing to destroy", id.Region), id, "")
		} else {
			present = append(present, id)
		}
	}
	var err error
	if d.protected, err = d.foundations(declared); err != nil {
		return nil, err
	}
	needs := map[state.ID][]state.ID{}
	for _, id := range present {
		all := slices.Concat(producers[id], d.recordedSources(id.Root()), d.protected[id])
		needs[id] = slices.DeleteFunc(all, func(other state.ID) bool { return other == id || !slices.Contains(present, other) })
	}
	d.going, _ = sorted(present, func(id state.ID) []state.ID { return needs[id] })
	slices.Reverse(d.going)
	d.refuseAll()

	consumers := map[state.ID][]*Node{}
	d.Stacks = nil
	for _, id := range d.going {
		rows, last := d.dismantle(id, d.Add(Step{Action: Barrier, Stack: id}, "consumers").Follows(consumers[id]...))
		d.ties.guard(id)
		for _, inner := range d.tree(id) {
			d.warnOfBrokenReaders(inner, value.Keys(d.old(inner).Outputs), d.goes, &rows)
		}
		d.review.Stacks = append(d.review.Stacks, rows)
		for _, producer := range needs[id] {
			d.Join(id, producer)
			consumers[producer] = append(consumers[producer], last)
		}
		if !slices.Contains(d.Stacks, id.Root()) {
			d.Stacks = append(d.Stacks, id.Root())
		}
	}
	out, err := d.finish(d.Stacks)
	if err == nil {
		out.Refused = d.refused
	}
	return out, err
}

// tree lists a stack and those nested in it.
func (d *destruction) tree(outer state.ID) []state.ID {
	return slices.DeleteFunc(d.States[outer.Root()].IDs(), func(id state.ID) bool { return !within(id, outer) })
}

func (d *destruction) goes(id state.ID) bool {
	return slices.ContainsFunc(d.going, func(outer state.ID) bool { return within(id, outer) })
}

// refuseAll takes the stacks that must stay out of going. Each that stays may hold back others.
func (d *destruction) refuseAll() {
	for before := -1; before != len(d.refused); {
		before = len(d.refused)
		for _, id := range slices.Clone(d.going) {
			if refusal := d.refusal(id); refusal != nil {
				d.refused = append(d.refused, *at(refusal, id.Name, ""))
				d.going = slices.DeleteFunc(d.going, func(other state.ID) bool { return other == id })
			}
		}
	}
}

// refusal says why a stack must stay, or is nil.
func (d *destruction) refusal(id state.ID) *events.Problem {
	if _, isProtected := d.protected[id.Root()]; isProtected && !d.Request.RemoveProtection {
		return fault.New(fault.StackTerminationProtection, "Pass --remove-protection.", "it has termination protection")
	}
	if refusal := d.sharingRefusal(id); refusal != nil {
		return refusal
	}
	if refusal := d.importRefusal(id); refusal != nil || d.Request.IgnoreProtectedDependents {
		return refusal
	}
	return d.protected.refusal(id, func(protected state.ID) bool { return !d.goes(protected) })
}

// importRefusal keeps a stack whose exports are imported by one that does not go before it.
func (d *destruction) importRefusal(outer state.ID) *events.Problem {
	earlier := d.going[:slices.Index(d.going, outer)]
	var importers []state.ID
	exports := false
	for _, id := range d.tree(outer) {
		if len(d.old(id).Exports()) == 0 {
			continue
		}
		exports = true
		found, err := d.consumers(id, isImport)
		d.fail(err, id, "")
		staying := slices.DeleteFunc(found, func(other state.ID) bool { return slices.Contains(earlier, other.Root()) })
		importers = append(importers, staying...)
	}
	switch {
	case len(importers) > 0:
		return fault.New(fault.StackHasActiveImports, "Destroy them first, or remove their imports.",
			"its exports are imported by %s", strings.Join(stackNames(importers), ", "))
	case exports:
		return d.unknownImporter(outer)
	}
	return nil
}

// Orphan plans the removal of the state files of some stacks, and of nothing else.
func Orphan(in Input, ids []state.ID) (*Plan, error) {
	p := &planner{Input: in}
	for _, id := range ids {
		rows := NewStackPlan(id)
		for _, logicalID := range value.Keys(p.old(id).Resources) {
			r := p.old(id).Resources[logicalID]
			rows.Changes = append(rows.Changes, events.Change{
				LogicalID: logicalID, ResourceType: r.Type, ChangeType: events.Delete, PhysicalID: r.PhysicalID, Retained: true,
			})
		}
		p.review.Stacks = append(p.review.Stacks, rows)
		p.Add(Step{Action: Edit, Stack: id, Edits: []state.Edit{{Stack: id, Part: state.File}}}, "orphan")
		p.warnOfNestedState(id, ids)
	}
	return p.finish(in.Stacks)
}
