package formation

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

func (s *stack) summary() string {
	out := fields("StackId", s.id, "StackName", s.name, "StackStatus", s.status, "StackStatusReason", s.reason,
		"CreationTime", timestamp(s.created), "LastUpdatedTime", timestamp(s.updated), "DeletionTime", timestamp(s.removed))
	if s.parent != nil {
		out += fields("ParentId", s.parent.id, "RootId", s.root().id)
	}
	return out
}

func (d *definition) describe() string {
	return texts("Capabilities", d.capabilities) +
		list("Tags", value.Keys(d.tags), func(key string) string { return wire.Tags("Key", key, "Value", d.tags[key]) }) +
		list("Parameters", value.Keys(d.parameters), func(name string) string {
			text := textAt(d.parameters, name)
			switch {
			case d.hides(name):
				return wire.Tags("ParameterKey", name, "ParameterValue", "****")
			case d.namesStoredValue(name):
				return wire.Tags("ParameterKey", name, "ParameterValue", text, "ResolvedValue", d.stored[text].text)
			}
			return wire.Tags("ParameterKey", name, "ParameterValue", text)
		})
}

func (g *region) describeStacks(in form) (string, error) {
	stacks := g.existing()
	if in.Get("StackName") != "" {
		s, err := g.named(in)
		if err != nil {
			return "", err
		}
		stacks = []*stack{s}
	}
	return page(in, "Stacks", stacks, func(s *stack) string {
		return s.summary() + s.describe() +
			fields("RoleARN", s.role, "Description", textAt(s.document, "Description"), "EnableTerminationProtection", strconv.FormatBool(s.root().protected)) +
			list("Outputs", s.outputs, func(o output) string {
				return wire.Tags("OutputKey", o.name, "OutputValue", o.value) + fields("ExportName", o.export)
			})
	})
}

func (g *region) listStacks(in form) (string, error) {
	wanted := in.texts("StackStatusFilter")
	stacks := slices.DeleteFunc(slices.Clone(g.stacks), func(s *stack) bool { return wanted != nil && !slices.Contains(wanted, s.status) })
	return page(in, "StackSummaries", stacks, (*stack).summary)
}

func (g *region) describeEvents(in form) (string, error) {
	s, err := g.named(in)
	if err != nil {
		return "", err
	}
	newestFirst := slices.Clone(s.events)
	slices.Reverse(newestFirst)
	return page(in, "StackEvents", newestFirst, func(e event) string {
		return fields("EventId", e.id, "StackId", s.id, "StackName", s.name, "LogicalResourceId", e.logicalID, "PhysicalResourceId", e.physicalID,
			"ResourceType", e.typ, "ResourceStatus", e.status, "ResourceStatusReason", e.reason, "ClientRequestToken", e.token, "Timestamp", timestamp(e.at))
	})
}

func (m *member) describe() string {
	return fields("LogicalResourceId", m.LogicalID, "PhysicalResourceId", m.physicalID(), "ResourceType", m.Type, "ResourceStatus", m.status)
}

// describeResources gives the first hundred, and does not say that there are more.
func (g *region) describeResources(in form) (string, error) {
	s, err := g.named(in)
	if id := in.Get("PhysicalResourceId"); id != "" {
		s, err = g.holderOf(id)
	}
	if err != nil {
		return "", err
	}
	wanted := in.Get("LogicalResourceId")
	members := slices.DeleteFunc(s.members(), func(m *member) bool { return wanted != "" && m.LogicalID != wanted })
	return list("StackResources", members[:min(len(members), pageSize)], func(m *member) string {
		return m.describe() + fields("StackId", s.id, "StackName", s.name, "Timestamp", timestamp(m.changed))
	}), nil
}

func (g *region) holderOf(physicalID string) (*stack, error) {
	for _, s := range g.existing() {
		if slices.ContainsFunc(s.members(), func(m *member) bool { return m.physicalID() == physicalID }) {
			return s, nil
		}
	}
	return nil, noHolder.broken(physicalID)
}

func (g *region) listResources(in form) (string, error) {
	s, err := g.named(in)
	if err != nil {
		return "", err
	}
	return page(in, "StackResourceSummaries", s.members(), func(m *member) string {
		return m.describe() + fields("LastUpdatedTimestamp", timestamp(m.changed))
	})
}

func (g *region) getTemplate(in form) (string, error) {
	if in.Get("ChangeSetName") != "" {
		c, err := g.findChangeSet(in)
		if err != nil {
			return "", err
		}
		return wire.Tags("TemplateBody", c.definition.at(in.Get("TemplateStage"))), nil
	}
	s, err := g.named(in)
	if err != nil {
		return "", err
	}
	return wire.Tags("TemplateBody", s.at(in.Get("TemplateStage"))), nil
}

// at is the template at a stage. The default is "Processed".
func (d *definition) at(stage string) string {
	if d.transforms && stage != "Original" {
		return string(wire.Marshal(d.document))
	}
	return d.body
}

func (g *region) summarized(in form) (*definition, error) {
	if in.Get("StackName") == "" {
		return g.templateOf(in, &definition{})
	}
	s, err := g.named(in)
	if err != nil {
		return nil, err
	}
	return s.definition, nil
}

func (g *region) templateSummary(in form) (string, error) {
	d, err := g.summarized(in)
	if err != nil {
		return "", err
	}
	resources, parameters, byType := d.section("Resources"), d.section("Parameters"), map[string][]string{}
	for _, id := range value.Keys(resources) {
		typ := textAt(resources, id, "Type")
		byType[typ] = append(byType[typ], id)
	}
	importable := slices.DeleteFunc(value.Keys(byType), func(typ string) bool { return importKeys(typ) == nil })
	return fields("Description", textAt(d.document, "Description")) +
		texts("ResourceTypes", value.Keys(byType)) + texts("Capabilities", strings.Fields(d.neededCapability())) +
		list("Parameters", value.Keys(parameters), func(name string) string {
			return fields("ParameterKey", name, "ParameterType", textAt(parameters, name, "Type"),
				"DefaultValue", textAt(parameters, name, "Default"), "NoEcho", strconv.FormatBool(d.hides(name)))
		}) +
		list("ResourceIdentifierSummaries", importable, func(typ string) string {
			// The keys of a compound identifier come as one text, which the CDK's CLI splits at commas.
			return fields("ResourceType", typ) + texts("LogicalResourceIds", byType[typ]) + texts("ResourceIdentifiers", []string{strings.Join(importKeys(typ), ",")})
		}), nil
}
