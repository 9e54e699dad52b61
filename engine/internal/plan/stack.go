package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// stack plans one top-level or nested stack. It is the template.Env of that stack: it
// answers with what will be true once the steps so far have run.
type stack struct {
	*deployment
	Env
	id   state.ID
	root *root
	unit *Unit
	was  *state.Stack // empty if it has no state
	rows events.StackPlan

	declared  map[string]template.Resource
	outcomes  map[string]*outcome
	children  []*stack // its nested stacks
	parentage parentage
	retired   []deletion      // old sides of replacements
	cleared   map[string]bool // leftovers that go ahead of a create
	releases  []*Node         // steps that let go of what other resources have taken
	begin     *Node
	last      *Node
	reading   *Node // the step whose properties or outputs are being evaluated
	changed   bool  // its state file will be written
	failed    bool
	masked    error
	tagsHeld  bool     // see App.holdsTags
	staleTags []string // the resources that are left behind for that reason
	// mended has the resources whose drift is undone, each with what is ignored of it.
	mended map[string][]string

	outputs     value.Object // by logical name
	exported    value.Object // also by export name
	stored      value.Object // both, as state will have them
	exportNames []string
	reads       []state.Read
	readFrom    []state.ID // the source of each read
	keep        []string
}

// outcome is what becomes of a resource, as its readers see it.
type outcome struct {
	node   *Node
	record *state.Record
	// unknown is set if it will, or may, be another resource. sameRef says that Ref stays anyway.
	unknown   *value.Unknown
	sameRef   bool
	recreated bool     // it is deleted and made again, so it may get its old id back
	changed   []string // the properties that an update changes
	nested    *stack
}

func (d *deployment) newStack(id state.ID, r *root) *stack {
	s := &stack{
		deployment: d, id: id, root: r, was: cmp.Or(d.old(id), state.New(id)), rows: NewStackPlan(id),
		declared: map[string]template.Resource{}, outcomes: map[string]*outcome{}, cleared: map[string]bool{},
	}
	s.Env = Env{
		Stack: id, Outside: neighbours{d.outside, s}, Read: d.Facts.Attribute, Masked: func(err error) { s.masked = err },
		Record: func(logicalID string) *state.Record { return s.outcomes[logicalID].record },
	}
	s.begin = d.gate(id, "begin")
	s.last = d.gate(id, "outputs", s.begin)
	s.reading, d.stacks[id] = s.begin, s
	return s
}

// Ref implements template.Env.
func (s *stack) Ref(logicalID string) (any, error) {
	switch out := s.outcomes[logicalID]; {
	case out == nil:
		return value.Unknown{}, nil
	case out.unknown != nil && !out.sameRef:
		return *out.unknown, nil
	}
	return s.Env.Ref(logicalID)
}

// GetAtt implements template.Env.
func (s *stack) GetAtt(logicalID, name string) (any, error) {
	out, t := s.outcomes[logicalID], catalog.Lookup(s.declared[logicalID].Type)
	switch {
	case out == nil || out.nested != nil && out.nested.failed:
		return value.Unknown{}, nil
	case out.nested != nil:
		output, ok := strings.CutPrefix(name, OutputPrefix)
		if v, has := out.nested.outputs[output]; ok && has {
			return v, nil
		}
		return nil, noOutput(logicalID, name)
	case !t.HasAttribute(name) && !s.Facts.Type(s.id.Region, t.Name).HasAttribute(name):
		return nil, fault.New(fault.UnknownAttribute, "Correct the template.", "%s (%s) has no attribute %q", logicalID, t.Name, name)
	case out.unknown != nil:
		return *out.unknown, nil
	case out.mayChange(t, name):
		return value.Unknown{Maybe: true}, nil
	}
	return s.Env.GetAtt(logicalID, name)
}

// mayChange reports whether an update in place may give an attribute another value, or its first.
func (o *outcome) mayChange(t *catalog.Type, attribute string) bool {
	if slices.Contains(o.changed, catalog.AttributesKey) && o.record.Attributes[attribute] == nil {
		return true
	}
	changed := o.changed
	if o.record.Wrapped() && !t.HidesResources(o.record.Properties) { // a nested stack may change with any update
		changed = slices.DeleteFunc(slices.Clone(changed), catalog.IsWrapperKey)
	}
	return len(changed) > 0 && t.AttributeMayChange(attribute, changed)
}

// isForeignStack reports whether a nested stack is left to CloudFormation, as the assembly lacks its template.
// One that stackrun has deployed from a template stays its own.
func (s *stack) isForeignStack(logicalID string) bool {
	old := s.was.Resources[logicalID]
	return s.unit.NestedByURL(logicalID) && (old == nil || !old.Facts().Nested)
}

// touch notes that the stack has something to do.
func (s *stack) touch() { s.changed, s.root.hasWork = true, true }

func (s *stack) plan(unit *Unit, err error) {
	if err != nil {
		s.fail(err, s.id, "")
		s.failed = true
		return
	}
	s.unit = unit
	resources := unit.Resources()
	ids := make([]string, len(resources))
	for i, r := range resources {
		ids[i], s.declared[r.LogicalID] = r.LogicalID, r
	}
	s.findTargets()
	stated := s.edges(ids)
	waits := s.withImplied(stated, ids)
	order, cycle := sorted(ids, waits.of)
	if cycle != nil {
		s.fail(cycleError("resources", cycle), s.id, "")
		s.failed = true
		return
	}
	for _, logicalID := range order {
		r := s.declared[logicalID]
		ready := s.gate(s.id, logicalID, s.begin)
		named := s.onlyNamed(r, waits[logicalID])
		for _, need := range waits[logicalID] {
			if !slices.Contains(named, need) {
				ready.Follows(s.outcomes[need].node)
			}
		}
		s.masked, s.reading = nil, ready
		props, err := unit.Properties(logicalID)
		ready.Follows(s.imagesFor(logicalID, props)...)
		out := &outcome{node: ready, unknown: &value.Unknown{}}
		switch {
		case err != nil:
			s.fail(err, s.id, logicalID)
		case catalog.Lookup(r.Type).Nested && !s.isForeignStack(logicalID):
			out = s.nested(r, props, ready, s.storedDependencies(r, stated[logicalID]))
		default:
			out = s.resource(r, props, ready, s.storedDependencies(r, stated[logicalID]))
			if hasStep := out.node != ready; hasStep {
				s.noteWriter(catalog.Lookup(r.Type), props, out)
			}
		}
		out.node = s.giveHeadStart(logicalID, out.node, named)
		s.outcomes[logicalID] = out
		s.last.Follows(out.node)
	}
	s.warnOfStaleTags()
	s.planOutputs()
}

// edges gives the resources that each must wait for, by its template and by what it is made of.
func (s *stack) edges(ids []string) needs {
	policies := map[string][]string{} // by role
	for _, id := range ids {
		if property := catalog.Lookup(s.declared[id].Type).AttachesToRoles(); property != "" {
			for _, role := range s.unit.ReadsIn(id, property) {
				policies[role] = append(policies[role], id)
			}
		}
	}
	edges := make(needs, len(ids))
	for _, id := range ids {
		r := s.declared[id]
		all := s.dependsOn(r)
		edges[id] = slices.DeleteFunc(append(all, r.Reads...), func(other string) bool { _, ok := s.declared[other]; return !ok })
	}
	for _, id := range ids {
		for _, parent := range s.parentage.parents[id] {
			if _, declared := s.declared[parent]; declared {
				edges.addUnlessCycle(id, parent)
			}
		}
		if !catalog.Lookup(s.declared[id].Type).Custom {
			continue
		}
		for _, handler := range s.unit.ReadsIn(id, "ServiceToken") {
			if property := catalog.Lookup(s.declared[handler].Type).RoleProperty(); property != "" {
				for _, role := range s.unit.ReadsIn(handler, property) {
					for _, policy := range policies[role] {
						edges.addUnlessCycle(id, policy)
					}
				}
			}
		}
	}
	return edges
}

// withImplied is edges, and those that the catalog implies.
func (s *stack) withImplied(edges needs, ids []string) needs {
	members := make(map[string]member, len(ids))
	all := make(needs, len(ids))
	for _, id := range ids {
		r := s.declared[id]
		sets := func(property string) bool { return s.unit.Writes(id, property) }
		members[id] = member{catalog.Lookup(r.Type), slices.Concat(r.DependsOn, r.Reads), sets}
		all[id] = slices.Clone(edges[id])
	}
	implied := impliedNeeds(members)
	for _, id := range ids {
		for _, other := range implied[id] {
			all.addUnlessCycle(id, other)
		}
	}
	return all
}

// storedDependencies gives the dependencies to store. They order deletes, so they keep what a create may ignore.
// Implied edges are not stored: they are worked out again from the records.
func (s *stack) storedDependencies(r template.Resource, waits []string) []string {
	all := slices.Concat(r.DependsOn, r.Reads)
	if catalog.Lookup(r.Type).Custom {
		all = append(all, waits...)
	}
	slices.Sort(all)
	return append([]string{}, slices.Compact(all)...)
}

// reviewed is the stack's part of the review, with its nested stacks.
func (s *stack) reviewed() events.StackPlan {
	rows := s.rows
	for _, child := range s.children {
		rows.Children = append(rows.Children, child.reviewed())
	}
	return rows
}

// addStateWrites turns the gates around a stack that changes into steps that write its state.
func (s *stack) addStateWrites() {
	for _, child := range s.children {
		child.addStateWrites()
	}
	top := s.root.stack == s
	if !s.root.hasWork || !s.changed && !top {
		return
	}
	// Reads are recorded first, so that a producer stays protected if the deploy stops midway.
	reads := state.SetReads(s.id, s.readsMeanwhile())
	s.begin.Action, s.begin.Edits = Enter, []state.Edit{reads}
	s.last.Action, s.last.Edits, s.last.Keep = Outputs, []state.Edit{reads}, s.keep // releaseReads narrows them later
	if top {
		s.begin.Action, s.begin.Edits = Edit, append(s.begin.Edits, state.Edit{Stack: s.id, Part: state.Unfinished, Key: s.Run})
		s.root.addEnd()
	}
}
