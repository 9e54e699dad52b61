package formation

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

type changeSet struct {
	id, name, kind, description, token string
	status, execution, reason          string
	created                            time.Time
	stack                              *stack
	definition                         *definition
	targets                            map[string]target
	changes                            []change
	// parent is set for that of a nested stack, which can only be described. nested has their ids by logical id.
	parent *changeSet
	nested map[string]string
}

func (c *changeSet) executed() bool { return strings.HasPrefix(c.execution, "EXECUTE_") }

// open reports whether it is still listed, and found by its name.
func (c *changeSet) open() bool {
	return c.stack.status != deleted && c.parent == nil && (!c.executed() || c.execution == "EXECUTE_IN_PROGRESS")
}

func (g *region) findChangeSet(in form) (*changeSet, error) {
	name, s := in.Get("ChangeSetName"), g.find(in.Get("StackName"))
	for _, c := range g.changeSets {
		if c.id == name || c.name == name && c.stack == s && c.open() {
			return c, nil
		}
	}
	if s == nil && !strings.HasPrefix(name, "arn:") {
		return nil, noStackToChange.broken(in.Get("StackName"))
	}
	return nil, noChangeSet.broken(name)
}

func (g *region) createChangeSet(in form) (string, error) {
	name, kind, token := in.Get("ChangeSetName"), cmp.Or(in.Get("ChangeSetType"), "UPDATE"), in.Get("ClientToken")
	if !namePattern.MatchString(name) {
		return "", badName.broken(name, "changeSetName")
	}
	if earlier, _ := g.findChangeSet(in); earlier != nil {
		if token == "" || token != earlier.token {
			return "", changeSetExists.broken(name)
		}
		return fields("Id", earlier.id, "StackId", earlier.stack.id), nil
	}
	s, err := g.stackToChange(in.Get("StackName"), kind, name)
	if err != nil {
		return "", err
	}
	targets, err := targetsOf(in)
	if err != nil {
		return "", err
	}
	d, err := g.define(in, s)
	if err != nil {
		return "", err
	}
	p, err := g.preview(s, d, kind == "UPDATE")
	if err == nil && kind == "IMPORT" {
		err = p.checkImport(targets)
	}
	if err != nil {
		return "", err
	}
	if s.status == "" {
		g.stacks = append(g.stacks, s)
		g.setStatus(s, inReview, "User Initiated")
	}
	c := g.addChangeSet(name, p)
	c.kind, c.token, c.description, c.targets, c.status = kind, token, in.Get("Description"), targets, "CREATE_IN_PROGRESS"
	g.later(func() { g.complete(c, p, in.flag("IncludeNestedStacks")) })
	return fields("Id", c.id, "StackId", s.id), nil
}

// stackToChange gives the stack of a new change set. One that is new itself has no status.
func (g *region) stackToChange(name, kind, changeSetName string) (*stack, error) {
	s := g.find(name)
	switch isNew := s == nil || s.status == inReview; {
	case !slices.Contains([]string{"CREATE", "UPDATE", "IMPORT"}, kind):
		return nil, badValue.broken(kind, "changeSetType")
	case isNew && kind == "UPDATE":
		return nil, noStackToChange.broken(name)
	case s == nil:
		return g.newStack(name)
	case isNew:
		return s, nil
	case kind == "CREATE":
		return nil, createdAgain.broken(name, changeSetName)
	}
	return s, s.checkChangeable()
}

func (g *region) addChangeSet(name string, p *preview) *changeSet {
	c := &changeSet{
		id: g.cloud.ARN("cloudformation", "changeSet/"+name+"/"+uuid.NewString()), name: name, created: g.service.Now(),
		status: "CREATE_COMPLETE", execution: "UNAVAILABLE", stack: p.stack, definition: p.definition, nested: map[string]string{},
	}
	g.changeSets = append(g.changeSets, c)
	return c
}

// complete ends the creation of a change set.
func (g *region) complete(c *changeSet, p *preview, withNested bool) {
	var err error
	if c.kind == "IMPORT" {
		var ids map[string]string
		ids, err = g.tryImport(c.stack, c.definition, c.targets)
		for i, row := range p.changes {
			p.changes[i].action, p.changes[i].physicalID = "Import", ids[row.logicalID]
		}
	} else if c.kind == "UPDATE" && !p.differs {
		err = noChanges.broken()
	}
	if err != nil {
		c.status, c.reason = "FAILED", err.Error()
		return
	}
	c.status, c.execution, c.changes = "CREATE_COMPLETE", "AVAILABLE", p.changes
	if withNested {
		g.addNestedChangeSets(c)
	}
}

func (g *region) addNestedChangeSets(parent *changeSet) {
	for _, row := range parent.changes {
		if row.nested != nil {
			c := g.addChangeSet(parent.name, row.nested)
			c.parent, c.changes, parent.nested[row.logicalID] = parent, row.nested.changes, c.id
			g.addNestedChangeSets(c)
		}
	}
}

func (g *region) executeChangeSet(in form) (string, error) {
	c, err := g.findChangeSet(in)
	s := g.find(in.Get("StackName"))
	if c != nil {
		s = c.stack
	}
	if s != nil {
		if repeated, err := s.repeats(in); repeated || err != nil {
			return "", err
		}
	}
	switch {
	case err != nil:
		return "", err
	case c.status != "CREATE_COMPLETE":
		return "", changeSetUnready.broken(c.id, "executed", c.status)
	case c.execution != "AVAILABLE" || s.status == deleted:
		return "", changeSetUnready.broken(c.id, "executed", c.execution)
	case s.status != inReview:
		if err := s.checkChangeable(); err != nil {
			return "", err
		}
	}
	c.execution = "EXECUTE_IN_PROGRESS"
	g.begin(s, in, c.kind, func(o *operation) (err error) {
		if c.kind == "IMPORT" {
			err = o.adopt(s, c.definition, c.targets)
		} else {
			err = o.converge(s, c.definition)
		}
		if c.execution = "EXECUTE_COMPLETE"; err != nil {
			c.execution = "EXECUTE_FAILED"
		}
		return err
	})
	return "", nil
}

func (g *region) deleteChangeSet(in form) (string, error) {
	c, err := g.findChangeSet(in)
	switch {
	case c == nil && g.find(in.Get("StackName")) != nil:
		return "", nil
	case err != nil:
		return "", err
	case c.status == "CREATE_IN_PROGRESS":
		return "", changeSetUnready.broken(c.id, "deleted", c.status)
	case c.execution == "EXECUTE_IN_PROGRESS":
		return "", changeSetUnready.broken(c.id, "deleted", c.execution)
	}
	g.changeSets = slices.DeleteFunc(g.changeSets, func(other *changeSet) bool { return other == c })
	return "", nil
}

func (c *changeSet) summary() string {
	return fields("ChangeSetId", c.id, "ChangeSetName", c.name, "StackId", c.stack.id, "StackName", c.stack.name, "Description", c.description,
		"Status", c.status, "StatusReason", c.reason, "ExecutionStatus", c.execution, "CreationTime", timestamp(c.created))
}

func (g *region) listChangeSets(in form) (string, error) {
	s, err := g.named(in)
	if err != nil {
		return "", err
	}
	open := slices.DeleteFunc(slices.Clone(g.changeSets), func(c *changeSet) bool { return c.stack != s || !c.open() })
	return page(in, "Summaries", open, (*changeSet).summary)
}

func (g *region) describeChangeSet(in form) (string, error) {
	c, err := g.findChangeSet(in)
	if err != nil {
		return "", err
	}
	changes, err := page(in, "Changes", c.changes, func(row change) string {
		return fields("Type", "Resource") + wire.Nest("ResourceChange", row.describe()+fields("ChangeSetId", c.nested[row.logicalID]))
	})
	return c.summary() + c.definition.describe() + changes, err
}

func (c change) describe() string {
	scope, details := c.attributes, slices.Concat(c.properties, c.attributes)
	if len(c.properties) > 0 {
		scope = append([]string{"Properties"}, scope...)
	}
	return fields("Action", c.action, "LogicalResourceId", c.logicalID, "PhysicalResourceId", c.physicalID, "ResourceType", c.typ,
		"Replacement", c.replacement, "PolicyAction", c.policy) + texts("Scope", scope) +
		list("Details", details, func(name string) string {
			switch {
			case slices.Contains(c.recreating, name):
				return wire.Nest("Target", fields("Attribute", "Properties", "Name", name, "RequiresRecreation", "Always"))
			case slices.Contains(c.properties, name):
				return wire.Nest("Target", fields("Attribute", "Properties", "Name", name, "RequiresRecreation", "Never"))
			}
			return wire.Nest("Target", fields("Attribute", name, "RequiresRecreation", "Never"))
		})
}
