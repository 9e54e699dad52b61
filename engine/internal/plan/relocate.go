package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/construct"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// This file adds to a relocation what follows from its moves: new stacks, emptied ones, and what the templates say.

// createDestinations gives state to each stack that something moves to, and to its parents.
func (m *mover) createDestinations(r *Relocation) {
	identities := map[state.ID]state.Identity{} // of the stacks that will have state
	it := r.itinerary(nil)
	for id, s := range r.Of(m.before) {
		if to := it.stack(id); to == id {
			identities[id] = s.Identity()
		} else {
			identities[to] = s.Renamed(to).Identity()
		}
	}
	var ensure func(state.ID) state.Identity
	ensure = func(id state.ID) state.Identity {
		identity, exists := identities[id]
		if exists {
			return identity
		}
		if row, isNested := rowOf(id); isNested {
			identity = state.NewNestedIdentity(Token(m.Seed(), id.String()), ensure(row.Stack).StackName(row.Stack), row.LogicalID)
			r.Rows = append(r.Rows, NewRow{id, NestedID(id, identity, m.app.Account)})
		} else {
			identity = TopIdentity(m.Seed(), id, nil)
			m.refuseNamesake(id)
		}
		identities[id], r.Created = identity, append(r.Created, Created{id, identity})
		return identity
	}
	for _, renaming := range r.Renamed {
		row, isNested := rowOf(renaming.To)
		if !isNested {
			m.refuseNamesake(renaming.To)
			continue
		}
		ensure(row.Stack)
		if old, _ := rowOf(renaming.From); m.before[old.Stack].Get(state.Resources, old.LogicalID) == nil {
			r.Rows = append(r.Rows, NewRow{renaming.To, NestedID(renaming.To, identities[renaming.To], m.app.Account)})
		}
	}
	for _, move := range r.Moved {
		ensure(move.To.Stack)
	}
}

// refuseNamesake does for a move what refuseNamesakes does for a deploy, which would take the stack for an old one.
func (m *mover) refuseNamesake(id state.ID) {
	if m.Request.IgnoreCloudformationStack || m.before[id] != nil {
		return
	}
	if refusal := namesake(id, m.Facts.CloudFormationStatus(id)); refusal != nil {
		m.refuse(refusal, id, "")
	}
}

// consultTemplates evaluates the app on the moved records. What cannot be evaluated yet is left to the next deploy.
func (m *mover) consultTemplates() {
	in := m.inputAfter()
	in.Preview = true
	d, err := planResources(in, m.app, map[Owner]bool{})
	if err != nil {
		m.fail(err, state.ID{}, "")
		return
	}
	for _, r := range m.relocations {
		m.amendRecords(r, d)
		m.carryReads(r, d)
		m.removeEmptied(r, d)
	}
	m.apply()
	for _, r := range m.relocations {
		m.tie(r, d)
	}
	m.refuseClearSecrets(d)
}

// amendRecords gives the moved records their construct paths, and adds the dependencies to and from them.
func (m *mover) amendRecords(r *Relocation, d *deployment) {
	arrived := map[Owner]bool{}
	for _, move := range r.Moved {
		arrived[move.To] = true
	}
	for _, id := range r.Of(m.after).IDs() {
		now, declared := m.after[id], m.templateOf(id)
		var paths map[string]string
		if declared != nil {
			paths = declared.Metadata(construct.MetadataKey)
		}
		isRewritten := func(logicalID string) bool {
			return arrived[Owner{id, logicalID}] || now.Resources[logicalID] != m.before[id].Get(state.Resources, logicalID)
		}
		for _, logicalID := range value.Keys(now.Resources) {
			a := Amendment{Owner: Owner{id, logicalID}, ConstructPath: now.Resources[logicalID].Own.ConstructPath}
			if planned := d.stacks[id]; planned != nil {
				resource := planned.declared[logicalID]
				a.Dependencies = slices.DeleteFunc(distinct(resource.DependsOn, resource.Reads), func(other string) bool {
					isKnown := slices.Contains(now.Resources[logicalID].Dependencies, other)
					return isKnown || now.Resources[other] == nil || !isRewritten(logicalID) && !isRewritten(other)
				})
			}
			if whole := paths[logicalID]; isRewritten(logicalID) && construct.Path(logicalID, whole) != "" {
				a.ConstructPath = whole
			}
			if len(a.Dependencies) > 0 || a.ConstructPath != now.Resources[logicalID].Own.ConstructPath {
				r.Amended = append(r.Amended, a)
			}
		}
	}
}

// templateOf is nil if the app has no such stack.
func (m *mover) templateOf(id state.ID) *template.Template {
	tree := m.app.treeOf(id.Root())
	for _, row := range strings.Split(id.Name, "~")[1:] {
		if tree != nil {
			tree = tree.Nested[row]
		}
	}
	if tree == nil {
		return nil
	}
	return tree.Template
}

// carryReads has a stack record what its new resources took from other stacks, so that those stay protected.
func (m *mover) carryReads(r *Relocation, d *deployment) {
	it, gained := r.itinerary(nil), map[state.ID][]state.Read{}
	for _, move := range r.Moved {
		to := move.To.Stack
		for _, read := range it.reads(m.before[move.From.Stack].Reads()) {
			isKnown := slices.ContainsFunc(m.after[to].Reads(), read.Same) || slices.ContainsFunc(gained[to], read.Same)
			if !isKnown && !read.From(to) && d.mayRead(to, read.Same) {
				gained[to] = append(gained[to], read)
			}
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(gained), state.ID.Compare) {
		r.Reads = append(r.Reads, NewReads{id, gained[id]})
	}
}

// mayRead reports whether a stack's template has a matching read, or is not known.
func (d *deployment) mayRead(id state.ID, matches func(state.Read) bool) bool {
	s := d.stacks[id]
	return s == nil || s.failed || slices.ContainsFunc(s.reads, matches)
}

// removeEmptied removes the stacks that the moves leave empty, and that the app no longer has.
func (m *mover) removeEmptied(r *Relocation, d *deployment) {
	it, left := r.itinerary(nil), map[state.ID]bool{}
	for _, move := range r.Moved {
		left[it.stack(move.From.Stack)] = true
	}
	for _, renaming := range r.Renamed {
		row, _ := rowOf(renaming.From)
		left[it.stack(row.Stack)] = true
	}
	for _, id := range slices.Backward(r.Of(m.after).IDs()) { // nested stacks first
		if !left[id] || m.templateOf(id) != nil {
			continue
		}
		rest := m.after[id].Clone()
		maps.DeleteFunc(rest.Resources, func(row string, _ *state.Record) bool { return slices.Contains(r.Removed, id.Child(row)) })
		why := m.whyItStays(rest, d)
		switch row, isNested := rowOf(id); {
		case why == "":
			r.Removed, left[row.Stack] = append(r.Removed, id), true
		case !isNested: // a nested one goes with its parent's next deploy
			m.warn(fault.New(fault.StackLeftBehind, "Once it is not needed, run `stackrun state destroy "+id.Name+"`.",
				"the app no longer has it, and it stays in state as %s", why), id, "")
		}
	}
}

// whyItStays is empty if a stack's state can go.
func (m *mover) whyItStays(s *state.Stack, d *deployment) string {
	switch {
	case !s.Empty():
		return "it has resources that did not move"
	case s.Own.Protection != nil:
		return "it has termination protection"
	case len(s.Outputs) == 0:
		return ""
	}
	m.ties.guard(s.ID())
	all, err := d.Facts.States()
	m.fail(err, s.ID(), "")
	if refusal := m.unknownImporter(s.ID()); refusal != nil {
		return refusal.Message
	}
	isOfIt := func(read state.Read) bool { return read.From(s.ID()) }
	for _, other := range all {
		if slices.ContainsFunc(other.Reads(), isOfIt) && d.mayRead(other.ID(), isOfIt) {
			return other.Name + " reads its outputs"
		}
	}
	return ""
}

// tie keeps other runs from coming between a renamed stack and its readers, or a moved read and its producer.
func (m *mover) tie(r *Relocation, d *deployment) {
	for _, renaming := range r.Renamed {
		s := m.before[renaming.From]
		if len(s.Outputs) > 0 {
			m.ties.guard(renaming.From)
			if refusal := m.unknownImporter(renaming.From); refusal != nil {
				m.refuse(refusal, renaming.From, "")
			}
		}
		for _, name := range s.Exports() {
			m.ties.Exports = append(m.ties.Exports, Export{renaming.To.Root(), name})
		}
	}
	for _, id := range r.Of(m.after).IDs() {
		planned, was := d.stacks[id], cmp.Or(m.before[id], state.New(id))
		if planned == nil {
			continue
		}
		for i, read := range planned.reads {
			if slices.ContainsFunc(m.after[id].Reads(), read.Same) && !slices.ContainsFunc(was.Reads(), read.Same) {
				m.ties.AddRead(id, planned.readFrom[i])
			}
		}
	}
}

// add takes in the ties that a planner of moves makes.
func (t *Ties) add(other Ties) {
	for _, g := range other.Guarded {
		t.guard(g.Stack)
	}
	for _, readers := range other.Readers {
		for _, id := range readers.Stacks {
			t.AddRead(id, readers.Producer)
		}
	}
	t.Exports = append(t.Exports, other.Exports...)
}

// refuseClearSecrets keeps a move from copying, to the journal and a new file, a secret that an older tool stored in the clear.
func (m *mover) refuseClearSecrets(d *deployment) {
	refuseIfExposed := func(stored, wanted value.Object, id state.ID, logicalID string) {
		if value.HasSecret(wanted) && value.JSON(value.HideLike(stored, wanted)) != value.JSON(stored) {
			m.refuse(fault.New(fault.MoveRefused, "Run `stackrun scrub` or a deploy first, with the app as it was before the move.",
				"state has a value in the clear where the template has a secret, and the move would copy it"), id, logicalID)
		}
	}
	for _, c := range d.ledger.claimants {
		if r := m.after[c.Stack].Get(state.Resources, c.LogicalID); r != nil && r != m.before[c.Stack].Get(state.Resources, c.LogicalID) {
			refuseIfExposed(r.Properties, c.want.Properties, c.Stack, c.LogicalID)
		}
	}
	for _, r := range m.relocations {
		for _, renaming := range r.Renamed {
			if planned := d.stacks[renaming.To]; planned != nil {
				refuseIfExposed(planned.was.Outputs, planned.stored, renaming.To, "")
			}
		}
	}
}
