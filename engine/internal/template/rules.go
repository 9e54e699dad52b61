package template

import (
	"errors"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// bootstrapRule is CDK's check of a bootstrap stack, which is not used here.
const bootstrapRule = "CheckBootstrapVersion"

// The parameter types whose values a rule can look up.
const (
	VPCType           = "AWS::EC2::VPC::Id"
	SubnetType        = "AWS::EC2::Subnet::Id"
	SecurityGroupType = "AWS::EC2::SecurityGroup::Id"
	zoneType          = "AWS::EC2::AvailabilityZone::Name"
)

// TagAttribute starts the attribute that is the value of a tag, as in "Tags.Department".
const TagAttribute = "Tags."

// ruleAttributes has the attributes of each type, besides its tags.
var ruleAttributes = map[string][]string{
	VPCType:           {"DefaultNetworkAcl", "DefaultSecurityGroup"},
	SubnetType:        {"AvailabilityZone", "VpcId"},
	SecurityGroupType: {},
}

// Query is a rule's question about what exists in the stack's account and region.
type Query struct {
	Type      string
	IDs       []string // nil for all of the type
	Attribute string   // empty for the id itself
}

// Inventory is an Env that answers queries. With any other Env, a rule that has one is undecided.
type Inventory interface {
	// Query gives a list with one value for each resource, or Unknown.
	Query(Query) (any, error)
}

func (s *Scope) checkRules(rules value.Object) error {
	if s.lenient {
		return nil
	}
	return checkEach("Rules", value.Without(rules, bootstrapRule), func(_ string, rule value.Object) error {
		return s.run("Rules", func(e *evaluator) error { return e.checkRule(rule) })
	})
}

// checkRule passes what is still unknown: it is checked when the template is bound again at apply.
func (e *evaluator) checkRule(rule value.Object) error {
	e.noResources, e.inRule = true, true
	if rule["RuleCondition"] != nil {
		if applies, err := e.truth(rule["RuleCondition"]); err != nil || applies != true {
			return within(err, "RuleCondition")
		}
	}
	var errs []error
	for _, assertion := range asList(rule["Assertions"]) {
		result, err := e.truth(value.Get(assertion, "Assert"))
		if err != nil {
			return within(err, "Assertions")
		}
		if result == false {
			description, ok := value.Get(assertion, "AssertDescription").(string)
			if !ok {
				description = "an assertion is false"
			}
			errs = append(errs, fault.New(fault.RuleFailed, "Pass parameters that satisfy the rule.", "%s", description))
		}
	}
	return errors.Join(errs...)
}

// ruleFunction finds a function that only the Rules section has.
func ruleFunction(name string) function {
	switch name {
	case "Fn::RefAll":
		return strict((*evaluator).refAll)
	case "Fn::ValueOfAll":
		return strict((*evaluator).valueOfAll)
	case "Fn::ValueOf":
		return strict((*evaluator).valueOf)
	}
	return nil
}

func (e *evaluator) refAll(arg any) (any, error) {
	kind, ok := arg.(string)
	switch {
	case !ok:
		return nil, usage("Fn::RefAll", "a parameter type")
	case kind == zoneType:
		return e.getAZs("")
	}
	return e.query(Query{Type: kind})
}

func (e *evaluator) valueOfAll(arg any) (any, error) {
	args, ok := texts(arg)
	if !ok || len(args) != 2 || args[1] == "" {
		return nil, usage("Fn::ValueOfAll", "a parameter type and an attribute")
	}
	return e.query(Query{Type: args[0], Attribute: args[1]})
}

// valueOf gives one value for a parameter that holds an id, and a list for one that holds a list.
func (e *evaluator) valueOf(arg any) (any, error) {
	args, ok := texts(arg)
	if !ok || len(args) != 2 || args[1] == "" {
		return nil, usage("Fn::ValueOf", "the name of a parameter and an attribute")
	}
	name, attribute := args[0], args[1]
	p, declared := e.parameters[name]
	if !declared {
		return nil, fault.New(fault.UnresolvedReference, fixTemplate, "the template has no parameter %q", name)
	}
	given, err := e.parameter(name, p)
	if err != nil {
		return nil, err
	}
	return lift("Fn::ValueOf", given, func(plain any) (any, error) {
		ids, _ := texts(asList(plain))
		answer, err := e.query(Query{Type: p.itemType, IDs: append([]string{}, ids...), Attribute: attribute})
		if values, ok := answer.([]any); ok && len(values) == 1 && !p.list {
			return values[0], err
		}
		return answer, err
	})
}

func (e *evaluator) query(q Query) (any, error) {
	attributes, known := ruleAttributes[q.Type]
	if !known {
		return nil, fault.New(fault.UnsupportedTemplate, "Check the value in the app instead.",
			"a rule cannot look up values of the type %s, only of %s", q.Type, strings.Join(value.Keys(ruleAttributes), ", "))
	}
	if q.Attribute != "" && !strings.HasPrefix(q.Attribute, TagAttribute) && !slices.Contains(attributes, q.Attribute) {
		return nil, invalid("%s has no attribute %q that a rule can read", q.Type, q.Attribute)
	}
	inventory, ok := e.env.(Inventory)
	if !ok {
		return value.Unknown{}, nil
	}
	return inventory.Query(q)
}
