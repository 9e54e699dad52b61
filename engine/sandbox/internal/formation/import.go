package formation

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// target is a ResourceToImport.
type target struct {
	logicalID, typ string
	keys           map[string]string
}

// identifier is Cloud Control's, or a stack's id.
func (t target) identifier() string {
	var parts []string
	for _, key := range importKeys(t.typ) {
		parts = append(parts, t.keys[key])
	}
	return strings.Join(parts, "|")
}

func targetsOf(in form) (map[string]target, error) {
	items, targets := in.items("ResourcesToImport.member"), map[string]target{}
	for _, item := range items {
		t := target{item.Get("LogicalResourceId"), item.Get("ResourceType"), item.pairs("ResourceIdentifier.entry", "key", "value")}
		if _, repeated := targets[t.logicalID]; repeated {
			return nil, importRepeated.broken(t.logicalID)
		}
		targets[t.logicalID] = t
	}
	if imports := in.Get("ChangeSetType") == "IMPORT"; imports != (len(items) > 0) {
		return nil, importsNothing.broken()
	}
	return targets, atMost("resources to import", len(items), maxImports)
}

// checkImport applies the rules that need no look at the resources.
func (p *preview) checkImport(targets map[string]target) error {
	declared := map[string]template.Resource{}
	for _, r := range p.resources {
		declared[r.LogicalID] = r
	}
	for _, id := range value.Keys(targets) {
		if err := p.checkTarget(targets[id], declared[id]); err != nil {
			return err
		}
	}
	var others, added []string
	for _, c := range p.changes {
		if _, imported := targets[c.logicalID]; !imported {
			others = append(others, c.logicalID)
		}
	}
	if others != nil {
		return importModifies.broken(bracketed(others))
	}
	if p.stack.role != p.definition.role {
		added = append(added, "RoleArn")
	}
	if !maps.Equal(p.stack.tags, p.definition.tags) {
		added = append(added, "Tags")
	}
	if !sameSection(p.stack.definition, p.definition, "Outputs") {
		added = append(added, "Outputs")
	}
	if added != nil {
		return importAdds.broken(bracketed(added))
	}
	return nil
}

func (p *preview) checkTarget(t target, r template.Resource) error {
	keys := importKeys(t.typ)
	switch {
	case r.Type == "":
		return importUndeclared.broken(t.logicalID)
	case p.stack.resources[t.logicalID] != nil:
		return importRepeated.broken(t.logicalID)
	case r.Type != t.typ:
		return importWrongType.broken(t.typ, r.Type)
	case keys == nil:
		return unimportable.broken(t.typ)
	case len(keys) != len(t.keys) || slices.ContainsFunc(keys, func(key string) bool { return t.keys[key] == "" }):
		return wrongIdentifier.broken(t.typ, bracketed(keys))
	case r.DeletionPolicy == "":
		return needsPolicy.broken(t.logicalID)
	}
	m, err := p.member(r)
	if err != nil {
		return badTemplate.broken(err)
	}
	for _, key := range keys {
		if written, isText := value.Get(p.definition.document, "Resources", t.logicalID, "Properties", key).(string); isText && written != t.keys[key] {
			return otherIdentifier.broken(key, t.logicalID)
		}
	}
	for _, key := range m.facts().Required {
		if m.declared[key] == nil {
			return offSchema.broken(t.logicalID, "missing required", key)
		}
	}
	for _, key := range value.Keys(m.declared) {
		if !slices.Contains(m.facts().Properties, key) {
			return offSchema.broken(t.logicalID, "extraneous", key)
		}
	}
	return nil
}

// adopt takes the targets into a stack. It changes no resource, so its rollback deletes none.
func (o *operation) adopt(s *stack, d *definition, targets map[string]target) error {
	e, err := o.evaluate(s, d)
	if err != nil {
		return err
	}
	o.remember(s)
	var order []string
	for _, r := range e.resources {
		order = append(order, r.LogicalID)
		m, err := e.member(r) // for the others too, to learn which exports they read
		t, imported := targets[r.LogicalID]
		if err == nil && imported {
			o.note(s, m, "IMPORT_IN_PROGRESS", "")
			err = o.locate(e, m, t)
		}
		if err != nil {
			o.note(s, m, "IMPORT_FAILED", err.Error())
			return err
		}
		if imported {
			o.put(s, m, "IMPORT_COMPLETE")
		}
	}
	maps.Copy(e.imports, s.imports)
	s.contents = contents{d, s.resources, order, s.outputs, e.imports}
	return nil
}

// locate ties a member to the resource that exists. From then on CloudFormation takes the template's word for its properties.
func (o *operation) locate(e *evaluation, m *member, t target) error {
	if m.facts().Nested {
		return o.nest(e, m, t.identifier())
	}
	live, err := o.manage(m).Read(t.identifier())
	if err != nil {
		return err
	}
	for _, s := range o.holders(e.stack) {
		for _, other := range s.resources {
			if other.Type == m.Type && other.live.Identifier == live.Identifier {
				return inOtherStack.broken(live.Identifier, s.id)
			}
		}
	}
	props := m.facts().Coerce(m.declared)
	if path := m.facts().NamePath(); path != nil && value.Get(props, path...) == nil && value.Get(live.Properties, path...) != nil {
		props = value.With(props, value.Get(live.Properties, path...), path...)
	}
	m.live, m.live.Properties = live, props
	return nil
}

// holders is the stacks whose resources cannot be imported into s, which may be a trial's copy.
func (g *region) holders(s *stack) []*stack { return append(g.existing(), s) }

func (o *operation) nest(e *evaluation, m *member, id string) error {
	child := o.find(id)
	switch {
	case child == nil || child.id != id || child.status == deleted:
		return noStack.broken(id)
	case child.parent != nil:
		return inOtherStack.broken(id, child.parent.id)
	case e.stack.parent != nil:
		return nestsTooDeep.broken(e.stack.name + " is a nested stack")
	case len(child.family()) > 1:
		return nestsTooDeep.broken(child.name + " has nested stacks")
	case !slices.Contains(nestable, child.status):
		return nestedUnready.broken(id, child.status)
	}
	d, err := o.defineNested(m, e.definition)
	switch {
	case err != nil:
		return err
	case !value.Equal(d.document, child.document):
		return nestedDiffers.broken("template's contents", m.LogicalID, id)
	case !maps.EqualFunc(d.parameters, child.parameters, value.Equal):
		return nestedDiffers.broken("parameters", m.LogicalID, id)
	case !maps.Equal(ownTags(m), child.tags):
		return nestedDiffers.broken("tags", m.LogicalID, id)
	}
	child.parent, m.child, m.live.ID = e.stack, child, id
	o.undo = append(o.undo, func() error {
		child.parent = nil
		return nil
	})
	return nil
}

// tryImport goes through an import on a copy of the stack, and gives the physical ids that it found.
func (g *region) tryImport(s *stack, d *definition, targets map[string]target) (map[string]string, error) {
	trial, o := *s, &operation{region: g}
	trial.events = nil
	err := o.adopt(&trial, d, targets)
	ids := map[string]string{}
	for id, m := range trial.resources {
		ids[id] = m.physicalID()
	}
	for _, step := range o.undo {
		err = errors.Join(err, step())
	}
	return ids, err
}
