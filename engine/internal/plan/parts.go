package plan

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// An API takes one write at a time, so deleting its methods one by one is slow, and its own delete removes them all.

// deletePartsWithContainers has each container's delete stand for those of its parts. All the deletes follow after.
func deletePartsWithContainers(all []deletion, after *Node) {
	all = slices.DeleteFunc(slices.Clone(all), func(d deletion) bool { return !d.isPlainDelete() })
	parts := map[catalog.Container][]*Node{}
	for _, d := range all {
		if container, isPart := d.record.Facts().PartOf(d.record.Properties); isPart {
			parts[container] = append(parts[container], d.first)
		}
	}
	for _, d := range all {
		self := catalog.Container{Type: d.record.Type, ID: d.record.PhysicalID}
		if len(parts[self]) > 0 {
			deleteTogether(d.first, parts[self], after)
			delete(parts, self)
		}
	}
}

// isPlainDelete reports whether a present resource goes from AWS for good, with nothing more to undo.
func (d deletion) isPlainDelete() bool {
	hasMoreToUndo := d.record.Wrapped() || d.record.Own.Displaced != nil || WantsSnapshot(d.record, d.record.DeletionPolicy)
	return d.first.Action == Delete && d.first.Part == state.Resources && !d.first.Undo && !d.record.Retained() && !hasMoreToUndo
}

// deleteTogether has a container wait for all that its parts wait for, and the parts' steps follow it. It leaves
// the order alone if some other resource must go between two of them, as does a function that names the API.
func deleteTogether(container *Node, parts []*Node, after *Node) {
	together := map[*Node]bool{container: true}
	for _, part := range parts {
		together[part] = true
	}
	var outside []*Node
	for _, n := range append([]*Node{container}, parts...) {
		outside = append(outside, slices.DeleteFunc(slices.Clone(n.needs), func(need *Node) bool { return together[need] })...)
	}
	earlier, _ := sorted(outside, func(n *Node) []*Node {
		if n == after {
			return nil
		}
		return n.needs
	})
	if slices.ContainsFunc(earlier, func(n *Node) bool { return together[n] }) {
		return
	}
	container.needs = outside
	for _, part := range parts {
		container.Parts = append(container.Parts, part.LogicalID)
		part.needs, part.GoesWithContainer = []*Node{container}, true
	}
}
