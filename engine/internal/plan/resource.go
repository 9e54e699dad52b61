package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// resource decides about one resource, and enters the decision in the graph and the review.
// ready is the gate that follows all that the resource needs.
func (s *stack) resource(r template.Resource, props value.Object, ready *Node, dependencies []string) *outcome {
	have := recorded{stack: s.was, parents: s.parentage.losses[r.LogicalID]}
	declared, err := s.unit.declaration(r.LogicalID)
	if err != nil {
		s.fail(err, s.id, r.LogicalID)
	}
	want := desired{
		declared: declared, ignored: r.Ignored, tagsHeld: s.tagsHeld,
		logicalID: r.LogicalID, record: Desired(r, props, dependencies, nil), stackTags: s.unit.Tags, masked: s.masked,
		readsReplaced: func(property string) bool {
			return slices.ContainsFunc(s.unit.ReadsIn(r.LogicalID, property), s.getsNewID)
		},
	}
	have.predecessor = s.predecessorOf(want.record)
	drift, left := s.driftOf(r.LogicalID)
	have.drift = drift
	d := decide(have, want, s.Facts, options{run: s.Seed(), request: s.Request, preview: s.Preview})

	s.was = d.recovery.state
	s.report(d.notices(), r.LogicalID)
	s.noteConvergence(d)
	s.noteDrift(d, left)
	claims := s.noteClaims(r, d)
	out := d.outcome()
	out.node = ready
	step, needed := d.step()
	if !needed {
		return &out
	}

	s.touch()
	if d.retiresOld() {
		s.retire(r.LogicalID, step.Slot, d.subject.old)
	}
	if d.deletesFirst() || d.mayDeleteFirst() {
		s.parentage.noteDelete(r.LogicalID, d.subject.old, d.deletesFirst())
	}
	if d.deletesFirst() {
		s.checkSecrets(r.LogicalID, props)
	}
	s.claimName(d.claim(), step, d.subject.want, ready)
	if step.Replacement == events.Recreated {
		s.warnOfConsumers(r.LogicalID)
	}
	if row, shown := d.row(); shown {
		before, after := d.sides()
		s.show(&s.rows, row, before, after)
		if old := d.subject.old; old != nil && old.Type != row.ResourceType {
			s.review.AddFinding(events.PlanFinding{Kind: events.ReplacesResource, Stack: s.id.Name, Resource: r.LogicalID, Type: old.Type})
		}
		s.root.noteUses(s.id, r.LogicalID, d.subject.want)
	}

	out.node = s.Add(step, r.LogicalID).Follows(ready)
	claims.node = out.node
	s.checkPlaces(d, out.node)
	if s.root.needsAssets(props) {
		out.node.Follows(s.root.assets)
		s.root.assetUsers = append(s.root.assetUsers, props)
	}
	for _, parent := range have.parents.certain {
		shortenAbsence(out.node, s.outcomes[parent].node)
	}
	return &out
}

// getsNewID reports whether a resource that has been decided is certain to have an id that it never had.
func (s *stack) getsNewID(logicalID string) bool {
	out := s.outcomes[logicalID]
	return out != nil && out.unknown != nil && !out.unknown.Maybe && !out.recreated
}

func (s *stack) report(notices []notice, logicalID string) {
	for _, n := range notices {
		about := cmp.Or(n.resource, logicalID)
		switch n.severity {
		case fails:
			s.fail(n.err, s.id, about)
		case refuses:
			s.refuse(&fault.List(n.err, "")[0], s.id, about)
		case warns:
			s.warn(&fault.List(n.err, "")[0], s.id, about)
		}
	}
}

// retire plans the deletion of the old resource, should its step replace it.
func (s *stack) retire(logicalID, slot string, old *state.Record) {
	n := s.Add(s.deleteStep(s.id, state.Leftovers, slot, logicalID, old), slot)
	s.retired = append(s.retired, deletion{logicalID, old, n, n})
}

// checkSecrets refuses to delete a resource whose create would fail for want of a secret.
func (s *stack) checkSecrets(logicalID string, props value.Object) {
	for _, ref := range value.References(props) {
		s.ask(s.id, logicalID, func() error { return s.Facts.Resolves(s.id.Region, ref) })
	}
}

// claimName deletes a leftover of ours that has a new resource's name, or refuses a name that someone else holds.
func (s *stack) claimName(claim nameClaim, step Step, want *state.Record, ready *Node) {
	switch {
	case claim.leftover != "":
		s.cleared[claim.leftover] = true
		deleted := s.planDelete(&s.rows, s.id, state.Leftovers, claim.leftover, s.was.Own.Leftovers[claim.leftover])
		ready.Follows(deleted.last.Follows(s.begin))
	case claim.probe:
		probe := want.Copy()
		probe.ProvisionedBy = step.NewRoute
		s.ask(s.id, step.LogicalID, func() error {
			unheld := s.unheld(step.LogicalID, probe)
			if unheld == nil {
				return nil
			}
			if taken, err := s.Facts.Taken(s.id, step.LogicalID, unheld); !taken {
				return err
			}
			return s.nameTaken(step.LogicalID, probe)
		})
	}
}

// warnOfConsumers names the stacks outside the run that may hold the id of a resource that is recreated.
func (s *stack) warnOfConsumers(logicalID string) {
	const next = "Deploy them afterwards. With many stacks, recreate from the leaves towards the root."
	consumers, err := s.consumers(s.id, func(state.Read) bool { return true })
	consumers = slices.DeleteFunc(consumers, func(id state.ID) bool { return slices.Contains(s.Stacks, id.Root()) })
	if err != nil {
		s.warn(fault.New(fault.RecreateHasConsumers, next,
			"stacks that read this one's outputs keep the old values, and they could not be listed: %v", err), s.id, logicalID)
	} else if len(consumers) > 0 {
		s.rows.Consumers = stackNames(consumers)
		s.warn(fault.New(fault.RecreateHasConsumers, next,
			"these stacks read this one's outputs, and keep the old values until their next deploy: %s",
			strings.Join(s.rows.Consumers, ", ")), s.id, logicalID)
	}
}
