package plan

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// parentage is what the planner knows of a stack's parents and children.
type parentage struct {
	// removals has, for each resource that may be deleted ahead of its create, what its children lose.
	removals map[string][]state.Edit
	parents  map[string][]string   // the reverse: a child waits for each
	losses   map[string]parentLoss // by child
}

// parentLoss is what the deletion of its parents does to a child.
type parentLoss struct {
	affected bool     // a parent will, or may, be deleted
	certain  []string // the parents that will be
	gone     bool     // one of those takes the child with it
	mayGo    bool     // it is more than a link, so it goes with its last parent
}

// newParentage finds the children of the resources that could be deleted first.
func newParentage(s *state.Stack, candidates []string) parentage {
	p := parentage{removals: map[string][]state.Edit{}, parents: map[string][]string{}, losses: map[string]parentLoss{}}
	if len(candidates) == 0 {
		return p
	}
	all := newFamily(s)
	for _, id := range candidates {
		if s.Resources[id] == nil {
			continue
		}
		p.removals[id] = all.removal(id)[1:] // the first is its own
		for _, e := range p.removals[id] {
			p.parents[e.Key] = append(p.parents[e.Key], id)
		}
	}
	return p
}

// noteDelete tells a resource's children that it is, or else may be, deleted ahead of its create.
func (p *parentage) noteDelete(logicalID string, parent *state.Record, certain bool) {
	for _, e := range p.removals[logicalID] {
		loss := p.losses[e.Key]
		goesWithIt := e.Record == nil
		loss.affected = true
		loss.mayGo = loss.mayGo || goesWithIt || !parent.Facts().OnlyLinks(e.Record.Type)
		if certain {
			loss.certain = append(loss.certain, logicalID)
			loss.gone = loss.gone || goesWithIt
		}
		p.losses[e.Key] = loss
	}
}

// shortenAbsence shortens the time for which a child is gone. The steps between its parent and it
// count as children too, and whatever else they wait for comes before the parent's delete.
func shortenAbsence(child, parent *Node) {
	order, _ := sorted([]*Node{child}, func(n *Node) []*Node { return n.needs })
	afterParent, afterRecreate := map[*Node]bool{parent: true}, map[*Node]bool{}
	for _, n := range order {
		afterRecreate[n] = n.Kind == events.NextRecreate || n.needsAny(afterRecreate)
		if !n.needsAny(afterParent) {
			continue
		}
		afterParent[n] = true
		if n.Kind == events.NextApply {
			n.Kind = events.NextChildren
		}
		for _, need := range n.needs {
			if !afterParent[need] && !afterRecreate[need] {
				parent.Follows(need)
			}
		}
	}
}

func (n *Node) needsAny(among map[*Node]bool) bool {
	return slices.ContainsFunc(n.needs, func(need *Node) bool { return among[need] })
}
