package formation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// change is a row of a change set.
type change struct {
	action, logicalID, typ, physicalID string
	replacement                        string   // "True", "False" or "Conditional", for a Modify
	properties                         []string // the top-level ones that differ
	recreating                         []string // those of them that cannot be updated in place
	attributes                         []string // what else differs: "Metadata", "DeletionPolicy", "UpdateReplacePolicy"
	policy                             string   // the PolicyAction
	nested                             *preview
}

func (c change) mayReplace() bool { return c.replacement == "True" || c.replacement == "Conditional" }

// preview is what a definition would change in a stack.
type preview struct {
	*evaluation
	changes []change
	// differs says that something changes, if only an output, a parameter or a tag.
	differs bool
}

// preview compares a stack with a definition. Only if deep does it open the templates of nested stacks.
func (g *region) preview(s *stack, d *definition, deep bool) (*preview, error) {
	e, err := g.evaluate(s, d)
	if err != nil {
		return nil, err
	}
	p := &preview{evaluation: e}
	e.foreseen = map[string]change{}
	wanted := map[string]bool{}
	for _, r := range e.resources {
		wanted[r.LogicalID] = true
		c, err := p.foresee(r, deep)
		if err != nil {
			return nil, err
		}
		if c.action != "" {
			e.foreseen[r.LogicalID] = c
		}
	}
	for _, m := range s.members() {
		if !wanted[m.LogicalID] {
			e.foreseen[m.LogicalID] = change{action: "Remove", logicalID: m.LogicalID, typ: m.Type, physicalID: m.physicalID(), policy: policyAction(m.DeletionPolicy)}
		}
	}
	for _, id := range value.Keys(e.foreseen) {
		p.changes = append(p.changes, e.foreseen[id])
	}
	p.differs = len(p.changes) > 0 || !maps.Equal(s.tags, d.tags) || s.role != d.role || !sameSection(s.definition, d, "Outputs") ||
		!maps.EqualFunc(s.parameters, d.parameters, value.Equal)
	return p, nil
}

func sameSection(a, b *definition, name string) bool {
	return maps.EqualFunc(a.section(name), b.section(name), value.Equal)
}

func policyAction(policy string) string {
	return cmp.Or(strings.TrimSuffix(policy, "ExceptOnCreate"), "Delete")
}

func (p *preview) foresee(r template.Resource, deep bool) (change, error) {
	was := p.stack.resources[r.LogicalID]
	if was == nil {
		return change{action: "Add", logicalID: r.LogicalID, typ: r.Type}, nil
	}
	if was.Type != r.Type {
		return change{}, typeChanged.broken(r.LogicalID)
	}
	now, err := p.member(r)
	if err != nil {
		return change{}, badTemplate.broken(err)
	}
	c := compare(was, now)
	if was.child == nil || !deep || !value.Known(now.declared["TemplateURL"]) {
		return c, nil
	}
	d, err := p.region.defineNested(now, p.definition)
	if err != nil {
		return c, err
	}
	if c.nested, err = p.region.preview(was.child, d, true); err != nil {
		return c, err
	}
	if c.nested.differs {
		c.action = "Modify"
	}
	return c, nil
}

// output foresees the value of an output.
func (p *preview) output(name string) (any, error) {
	outputs, err := p.scope.Outputs()
	for _, o := range outputs {
		if o.Name == name {
			return o.Value, nil
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("output '%s' not found in stack '%s'", name, p.stack.id))
}

// compare goes by the two templates alone: CloudFormation does not look at the resource.
// The change has no action if nothing differs.
func compare(was, now *member) change {
	c := change{logicalID: was.LogicalID, typ: was.Type, physicalID: was.physicalID(), replacement: "False"}
	before, after := was.tagged(), now.tagged()
	c.properties = slices.DeleteFunc(value.Keys(before, after), func(key string) bool { return value.Alike(before[key], after[key]) })
	if !maps.EqualFunc(was.Metadata, now.Metadata, value.Equal) {
		c.attributes = append(c.attributes, "Metadata")
	}
	if was.DeletionPolicy != now.DeletionPolicy {
		c.attributes = append(c.attributes, "DeletionPolicy")
	}
	if was.UpdateReplacePolicy != now.UpdateReplacePolicy {
		c.attributes = append(c.attributes, "UpdateReplacePolicy")
	}
	if len(c.properties)+len(c.attributes) > 0 {
		c.action = "Modify"
	}
	c.recreating = recreating(was.facts(), before, after, now.updatePolicy)
	for _, property := range c.recreating {
		c.policy = "ReplaceAnd" + policyAction(now.UpdateReplacePolicy)
		if value.Known(after[property]) {
			c.replacement = "True"
			break
		}
		c.replacement = "Conditional"
	}
	return c
}

// recreating lists the properties whose change replaces a resource. The schema's create-only
// ones always do, even from absent to the default. The catalog adds those that depend on the values or on the UpdatePolicy.
func recreating(t *catalog.Type, before, after, policy value.Object) []string {
	if t.Custom || t.Nested {
		return nil
	}
	properties := t.Replaces(before, value.With(after, policy, catalog.UpdatePolicyKey))
	for _, path := range t.CreateOnly {
		if !value.Alike(value.Get(before, path...), value.Get(after, path...)) {
			properties = append(properties, path[0])
		}
	}
	slices.Sort(properties)
	return slices.Compact(properties)
}
