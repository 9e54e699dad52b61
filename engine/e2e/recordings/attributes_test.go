package recordings

import (
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// attribute is the shape that a Ref, an attribute or a physical id had in a scenario.
type attribute struct{ Type, Attribute, Value, Scenario string }

func (a attribute) name() string { return strings.TrimPrefix(a.Type, "AWS::") + "." + a.Attribute }

func TestOnMotoAttributesHaveTheShapesThatAWSGave(t *testing.T) {
	rig.OnMoto(t)
	attributes := read[[]attribute](t, "attributes.json")
	var names []string
	for _, a := range attributes {
		names = append(names, a.name())
	}
	ledger, python := newLedger(t, "attributes", names), startBoto(t)
	for _, a := range attributes {
		t.Run(a.name(), func(t *testing.T) {
			s := a.source(t)
			p := newPlayer(t, python, s)
			defer p.tidy()
			a.replay(p, s)
			ledger.judge(t, a.name(), p.found)
		})
	}
}

const stackType = "AWS::CloudFormation::Stack"

// source is the recording that the shape was seen in.
func (a attribute) source(t *testing.T) scenario {
	deploy := func(d deployment) step {
		parameters := value.Object{}
		for name, text := range d.Parameters {
			parameters[name] = text
		}
		return step{ID: "s1", Op: "deploy", Stack: updatedStack, Template: d.Template, Parameters: parameters}
	}
	switch {
	case a.Type == stackType: // a stack's own id, which does not depend on its template
		return scenario{Steps: []step{deploy(deployment{Template: value.Object{
			"Resources": value.Object{"Topic": value.Object{"Type": "AWS::SNS::Topic"}},
			"Outputs":   value.Object{probePrefix: value.Object{"Value": value.Object{"Ref": "AWS::StackId"}}},
		}})}}
	case slices.Contains(namesIn(t, "updates"), a.Scenario):
		u := read[update](t, "updates", a.Scenario+".json")
		return scenario{Steps: []step{deploy(u.Before.deployment), deploy(u.After.deployment)}}
	case slices.Contains(namesIn(t, "scenarios"), a.Scenario):
		return read[scenario](t, "scenarios", a.Scenario+".json")
	}
	// The recordings lack its scenario. A bare resource stands in, with a name of the shape if it takes one.
	declared := value.Object{"Type": a.Type}
	if path := catalog.Lookup(a.Type).NamePath(); path != nil {
		declared["Properties"] = value.With(nil, mask.ReplaceAllString(a.Value, rig.Unique()), path...)
	}
	return scenario{Steps: []step{deploy(deployment{Template: value.Object{"Resources": value.Object{"Bare": declared}}})}}
}

const probePrefix = "Probe"

// replay deploys the scenario's templates in turn, each with outputs that read the attribute,
// until a resource of the type gives the recorded shape.
func (a attribute) replay(p *player, s scenario) {
	var seen []any
	for _, next := range s.Steps {
		switch {
		case next.Fails:
		case next.Op == "call" && next.Service != "cloudformation" && !reading.MatchString(next.Action):
			p.play([]step{next})
		case slices.Contains([]string{"deploy", "start", "plan"}, next.Op):
			next.Op, next.Template = "deploy", a.withProbes(next.Template)
			p.play([]step{next})
			for name, v := range p.outputs[p.stacks[next.ID]] {
				if !strings.HasPrefix(name, probePrefix) {
					continue
				}
				if text, _ := value.Text(v); p.sameText(a.Value, text) {
					return
				}
				seen = append(seen, v)
			}
		}
		if len(p.found) > 0 {
			return
		}
	}
	p.found.add("value", "AWS had %q, and the replay has %s", a.Value, value.JSON(seen))
}

// withProbes adds an output for each resource of the type.
func (a attribute) withProbes(template any) any {
	document, _ := template.(value.Object)
	resources, _ := document["Resources"].(value.Object)
	for logicalID, declared := range resources {
		if value.Get(declared, "Type") != a.Type {
			continue
		}
		read := value.Object{"Fn::GetAtt": []any{logicalID, a.Attribute}}
		if a.Attribute == "Ref" || a.Attribute == "PhysicalResourceId" {
			read = value.Object{"Ref": logicalID}
		}
		document = value.With(document, read, "Outputs", probePrefix+logicalID, "Value")
	}
	return document
}
