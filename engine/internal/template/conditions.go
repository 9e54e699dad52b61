package template

import (
	"errors"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const maxConditionChain = 200

// condition is decided once, within Bind, however many others use it.
type condition struct {
	expression any
	result     any // a bool or Unknown, once decided
	err        error
}

func (s *Scope) bindConditions(t *Template) error {
	return s.run("Conditions", func(e *evaluator) error {
		e.noResources = true
		declared := t.section("Conditions")
		if t.hasLoops {
			var err error
			if declared, err = e.expandObject(declared, nil); err != nil {
				return report(err, "", "Conditions")
			}
		}
		s.conditions = make(map[string]*condition, len(declared))
		for name, expression := range declared {
			s.conditions[name] = &condition{expression: expression}
		}
		var errs []error
		for _, name := range value.Keys(declared) {
			if _, err := e.decide(name); err != nil && len(errs) < maxProblems {
				errs = append(errs, report(err, "", "Conditions", name))
			}
		}
		return errors.Join(errs...)
	})
}

// holds gives the truth of a named condition.
func (e *evaluator) holds(written any) (bool, error) {
	name, err := e.name(written, "the name of a condition")
	if err != nil {
		return false, err
	}
	result, err := e.decide(name)
	if err == nil && !value.Known(result) && !e.lenient {
		err = notKnown("condition " + name)
	}
	return result == true, err
}

func (e *evaluator) decide(name string) (any, error) {
	c := e.conditions[name]
	switch {
	case c == nil:
		return nil, fault.New(fault.UnresolvedReference, fixTemplate, "the template has no condition %q", name)
	case c.result != nil || c.err != nil:
		return c.result, c.err
	case slices.Contains(e.deciding, name):
		cycle := e.deciding[slices.Index(e.deciding, name):]
		return nil, invalid("conditions form a cycle: %s -> %s", strings.Join(cycle, " -> "), name)
	case len(e.deciding) >= maxConditionChain:
		return nil, fault.New(fault.LimitExceeded, "Flatten the conditions.", "conditions are nested over %d levels", maxConditionChain)
	}
	e.deciding = append(e.deciding, name)
	c.result, c.err = e.truth(c.expression)
	e.deciding = e.deciding[:len(e.deciding)-1]
	if c.err != nil && e.lenient {
		c.result, c.err = value.Unknown{}, nil
	}
	return c.result, c.err
}

// truth evaluates an operand to a bool or Unknown.
func (e *evaluator) truth(operand any) (any, error) {
	if o, ok := operand.(value.Object); ok && len(o) == 1 && o["Condition"] != nil {
		name, err := e.name(o["Condition"], "the name of a condition")
		if err != nil {
			return nil, err
		}
		return e.decide(name)
	}
	if name, arg := intrinsic(operand); name == "Fn::If" {
		branch, err := e.branch(arg)
		if err != nil {
			return nil, err
		}
		return e.truth(branch)
	}
	v, err := e.eval(operand)
	if unknown, ok := v.(value.Unknown); ok || err != nil {
		return unknown, err
	}
	if text, _ := value.Text(value.Unhide(v)); text == "true" || text == "false" {
		return text == "true", nil
	}
	return nil, invalid("a condition must be true or false")
}

// branch picks the written branch of an Fn::If. It is Unknown until the condition is known.
func (e *evaluator) branch(arg any) (any, error) {
	args, _ := arg.([]any)
	if len(args) != 3 {
		return nil, usage("Fn::If", "the name of a condition and two values")
	}
	name, err := e.name(args[0], "the name of a condition")
	if err != nil {
		return nil, err
	}
	switch result, err := e.decide(name); {
	case result == true:
		return args[1], err
	case result == false || e.lenient:
		return args[2], err
	default:
		return result, err
	}
}

// logic is Fn::And, Fn::Or and Fn::Not. An operand that settles the answer outweighs an unknown one.
func (e *evaluator) logic(name string, arg any) (any, error) {
	operands, _ := arg.([]any)
	if name == "Fn::Not" && len(operands) != 1 {
		return nil, usage(name, "a list of one condition")
	}
	if len(operands) == 0 {
		return nil, usage(name, "a list of conditions")
	}
	results := make([]any, len(operands))
	for i, operand := range operands {
		var err error
		if results[i], err = e.truth(operand); err != nil {
			return nil, err
		}
	}
	settling := name == "Fn::Or"
	if name != "Fn::Not" && slices.Contains(results, any(settling)) {
		return settling, nil
	}
	if unknown, ok := value.FindUnknown(results); ok {
		return unknown, nil
	}
	if name == "Fn::Not" {
		return results[0] == false, nil
	}
	return !settling, nil
}

// compare is Fn::Equals, and the tests on lists that rules have.
func (e *evaluator) compare(name string, arg any) (any, error) {
	args, err := e.arguments(name, arg, 2, "a list of two values")
	if err != nil {
		return nil, err
	}
	return lift(name, args, func(plain any) (any, error) {
		pair, _ := plain.([]any)
		if name == "Fn::Equals" {
			return value.Alike(pair[0], pair[1]), nil
		}
		members, set := asList(pair[0]), asList(pair[1])
		if name == "Fn::Contains" {
			members, set = set, members
		}
		return allIn(members, set), nil
	})
}

func allIn(members, set []any) bool {
	allowed := make(map[string]bool, len(set))
	for _, item := range set {
		if text, ok := value.Text(item); ok {
			allowed[text] = true
		}
	}
	return !slices.ContainsFunc(members, func(item any) bool {
		text, ok := value.Text(item)
		return !ok || !allowed[text]
	})
}
