package plan

import (
	"github.com/stackrun/stackrun/engine/internal/construct"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Desired is the record that a resource is to have, given its record so far, if any.
func Desired(r template.Resource, props value.Object, dependencies []string, old *state.Record) *state.Record {
	out := &state.Record{ProvisionedBy: events.SDK}
	if old != nil {
		out = old.HiddenLike(&state.Record{Properties: props}).Copy()
	}
	out.Type, out.Properties, out.Dependencies = r.Type, props, append([]string{}, dependencies...)
	out.DeletionPolicy, out.UpdateReplacePolicy = r.DeletionPolicy, r.UpdateReplacePolicy
	if whole, _ := r.Metadata[construct.MetadataKey].(string); construct.Path(r.LogicalID, whole) != "" {
		out.Own.ConstructPath = whole
	}
	return out
}

// nested plans a nested stack in the place of its row.
func (s *stack) nested(r template.Resource, props value.Object, first *Node, dependencies []string) *outcome {
	old := s.was.Resources[r.LogicalID]
	if old.Wrapped() && old.Type == r.Type {
		s.fail(typeChange("a template given by URL", "one in the assembly"), s.id, r.LogicalID)
	} else if old != nil && !old.Facts().Nested {
		s.fail(typeChange(old.Type, r.Type), s.id, r.LogicalID)
	}
	child := s.newStack(s.id.Child(r.LogicalID), s.root)
	s.children = append(s.children, child)
	child.begin.Follows(first).Dependencies = dependencies
	child.last.Dependencies = dependencies
	identity := s.unit.NestedIdentity(s.Seed(), r.LogicalID, s.old(child.id), old)
	unit, err := s.unit.Nested(r.LogicalID, identity, props, child)
	child.tagsHeld = s.nestedHoldsTags(old, props)
	child.plan(unit, err)
	if child.failed {
		return &outcome{node: child.last, nested: child, unknown: &value.Unknown{}}
	}

	want := Desired(r, props, dependencies, old)
	want.PhysicalID = NestedID(child.id, identity, s.app.Account)
	row := events.Change{LogicalID: r.LogicalID, ResourceType: r.Type, ChangeType: events.Create, After: dependencies}
	if old != nil {
		want.PhysicalID = old.PhysicalID
		// The template's URL is a hash of it, and the stack's own rows say what differs.
		before, after := value.Without(old.Properties, "TemplateURL"), value.Without(props, "TemplateURL")
		row.ChangeType, row.PhysicalID, row.Conditional = events.Update, old.PhysicalID, onlyUnknownsDiffer(before, after)
		row.Properties = append(Differences(before, after, s.shownKeys(before, after), nil), policyChanges(old, want)...)
	}
	rowChanges := old == nil || len(row.Properties) > 0
	if rowChanges {
		s.rows.Changes = append(s.rows.Changes, row)
	}
	recordChanges := rowChanges || !sameDependencies(old, want) || len(keysToStore(old.Attributes, RowAttributes(child.outputs))) > 0
	if recordChanges || s.old(child.id) == nil {
		child.touch()
	}
	s.changed = s.changed || child.changed
	return &outcome{node: child.last, nested: child, record: want}
}

// RowAttributes are the attributes of the row of a nested stack with these outputs.
func RowAttributes(outputs value.Object) value.Object {
	attributes := value.Object{}
	for name, v := range outputs {
		attributes[OutputPrefix+name] = v
	}
	return attributes
}

func typeChange(from, to string) error {
	return fault.New(fault.TypeChangeUnsupported, "Give the new resource another logical id.",
		"it cannot change from %s to %s", from, to)
}
