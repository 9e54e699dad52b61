package execute

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/execute/operation"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// farEnough reports whether the steps that overlap an operation may begin: AWS has named the resource that it
// is creating, or has deleted the resource and is only cleaning up after it.
func (op *openOperation) farEnough() bool {
	accepted := op.Action == create && !op.Ask && op.Phase == operation.Sending && op.Made != nil && op.Handle != ""
	return accepted || op.Action == remove && op.Gone
}

// named is a resource's record or, while AWS is creating it, what is known of that so far. The
// caller holds the lane's lock.
func (j *journalState) named(id state.ID, logicalID string) *state.Record {
	if r := j.tree[id].Get(state.Resources, logicalID); r != nil {
		return r
	}
	for _, op := range j.open {
		if op.Action == create && op.Stack == id && op.LogicalID == logicalID && op.Made != nil {
			r := op.Record.Copy()
			r.PhysicalID, r.Attributes = op.Made.PhysicalID, op.Made.Attributes
			return r
		}
	}
	return nil
}

func (l *lane) named(id state.ID, logicalID string) *state.Record {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.journalOf(id).named(id, logicalID)
}

// overlaps reports whether a step may begin before an earlier one has ended.
func overlaps(step, earlier *plan.Step) bool {
	return earlier.Action == step.Action && earlier.Stack == step.Stack && slices.Contains(step.Overlaps, earlier.LogicalID)
}

// releaseOverlapping lets the steps that overlap a waiting one go on, once that is far enough.
func (s *scheduler) releaseOverlapping(i int) {
	step := &s.steps[i]
	s.mu.Lock()
	op := s.journalOf(step.Stack).open[step.Key]
	farEnough := op != nil && op.farEnough()
	s.mu.Unlock()
	if !farEnough || s.overlapped[i] {
		return
	}
	s.overlapped[i] = true
	for _, next := range s.dependants[i] {
		if overlaps(&s.steps[next], step) {
			s.satisfy(next)
		}
	}
}
