package plan

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Destroy plans the deletion of stacks. Protected are those with termination protection,
// and producers has the stacks that each needs according to the assembly, if there is one.
func Destroy(in Input, protected []state.ID, producers map[state.ID][]state.ID) (*Plan, error) {
	return destroy(in, in.Stacks, protected, producers)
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

func destroy(in Input, ids, protected []state.ID, producers map[state.ID][]state.ID) (*Plan, error) {
	p := &planner{Input: in}
	var present []state.ID
	for _, id := range ids {
		if p.old(id) == nil {
			p.warn(fault.New(fault.StackNotFound, "", "it has no state in %s, so there is nothing to destroy", id.Region), id, "")
		} else {
			present = append(present, id)
		}
	}
	needs := map[state.ID][]state.ID{}
	for _, id := range present {
		all := slices.Clone(producers[id])
		for _, nested := range p.States[id.Root()].IDs() {
			for _, read := range p.old(nested).Reads() {
				all = append(all, read.Source().Root())
			}
		}
		needs[id] = slices.DeleteFunc(all, func(other state.ID) bool { return other == id || !slices.Contains(present, other) })
	}
	order, _ := sorted(present, func(id state.ID) []state.ID { return needs[id] })
	slices.Reverse(order)

	var going []state.ID
	consumers := map[state.ID][]*Node{}
	for _, id := range order {
		if refusal := p.destroyRefusal(id, protected, going); refusal != nil {
			p.refused = append(p.refused, *at(refusal, id.Name, ""))
			continue
		}
		rows, last := p.dismantle(id, p.Add(Step{Action: Barrier, Stack: id}, "consumers").Follows(consumers[id]...))
		going = append(going, id)
		p.review.Stacks = append(p.review.Stacks, rows)
		for _, producer := range needs[id] {
			p.Join(id, producer)
			consumers[producer] = append(consumers[producer], last)
		}
	}
	p.Stacks = nil
	for _, id := range going {
		if !slices.Contains(p.Stacks, id.Root()) {
			p.Stacks = append(p.Stacks, id.Root())
		}
	}
	out, err := p.finish(p.Stacks)
	if err == nil {
		out.Refused = p.refused
	}
	return out, err
}

// destroyRefusal says why a stack must stay. The stacks that go before it do not count as consumers.
func (p *planner) destroyRefusal(root state.ID, protected, going []state.ID) *events.Problem {
	if slices.Contains(protected, root) && !p.Request.RemoveProtection {
		return fault.New(fault.StackTerminationProtection, "Pass --remove-protection.", "it has termination protection")
	}
	var importers []state.ID
	for _, id := range p.States[root.Root()].IDs() {
		if !within(id, root) || len(p.old(id).Exports()) == 0 {
			continue
		}
		found, err := p.consumers(id, func(r state.Read) bool { return r.ExportName != "" })
		p.fail(err, id, "")
		staying := slices.DeleteFunc(found, func(other state.ID) bool { return slices.Contains(going, other.Root()) })
		importers = append(importers, staying...)
	}
	if len(importers) == 0 {
		return nil
	}
	return fault.New(fault.StackHasActiveImports, "Destroy them first, or remove their imports.",
		"its exports are imported by %s", strings.Join(stackNames(importers), ", "))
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
