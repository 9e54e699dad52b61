package template

import (
	"errors"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const ssmValueType = "AWS::SSM::Parameter::Value<"

type parameter struct {
	value           any    // for an SSM type, the name to fetch
	itemType        string // its type, or that of the items of a list
	list, ssm, hide bool
	masked          bool // its only value is the mask of a redacted template
}

func isListType(kind string) bool {
	return kind == "CommaDelimitedList" || strings.HasPrefix(kind, "List<")
}

func noEcho(decl value.Object) bool {
	text, _ := value.Text(decl["NoEcho"])
	return strings.EqualFold(text, "true")
}

// parameterText spells a given value as CloudFormation receives it: one string.
func parameterText(v any) (string, bool) {
	if items, ok := texts(v); ok {
		return strings.Join(items, ","), true
	}
	return value.Text(v)
}

func (b *binding) bindParameters(declared, given value.Object) error {
	b.parameters = make(map[string]parameter, len(declared))
	var errs []error
	for _, name := range value.Keys(declared, given) {
		decl, ok := declared[name].(value.Object)
		if !ok {
			errs = append(errs, fault.New(fault.InvalidParameter, "Check its spelling, or leave it out.", "the template declares no parameter %q", name))
			continue
		}
		p, err := b.bindParameter(name, decl, given[name])
		if b.parameters[name] = p; err != nil {
			if errs = append(errs, err); len(errs) >= maxProblems || fault.Is(err, fault.LimitExceeded) {
				break
			}
		}
	}
	return errors.Join(errs...)
}

func (b *binding) bindParameter(name string, decl value.Object, v any) (parameter, error) {
	kind, _ := decl["Type"].(string)
	p := parameter{hide: noEcho(decl)}
	kind, p.ssm = strings.CutPrefix(kind, ssmValueType)
	p.list = isListType(strings.TrimSuffix(kind, ">"))
	p.itemType = strings.TrimPrefix(strings.TrimRight(kind, ">"), "List<")
	if v == nil {
		v = decl["Default"]
		p.masked = p.hide && v == value.Mask
	}
	switch {
	case (v == nil || p.masked) && b.lenient:
		return parameter{value: value.Unknown{}}, nil
	case v == nil:
		return p, missing(name)
	case p.masked:
		return p, nil
	}
	if text, ok := parameterText(value.Unhide(v)); ok && !value.HasReference(text) {
		if err := checkConstraints(name, decl, text, p.list && !p.ssm); err != nil {
			return p, err
		}
	}
	var err error
	if p.ssm {
		p.value = v
	} else {
		p.value, err = p.shape(name, v)
	}
	return p, err
}

func missing(name string) error {
	return fault.New(fault.MissingParameter, "Pass it with --parameters "+name+"=VALUE, or from the parent stack.", "parameter %s has no value", name)
}

// shape makes a value what Ref gives: a string, or a list of trimmed strings.
func (p parameter) shape(name string, v any) (any, error) {
	v, err := lift("parameter "+name, v, func(plain any) (any, error) {
		text, ok := parameterText(plain)
		switch {
		case !ok:
			return nil, fault.New(fault.InvalidParameter, "Pass a string.", "the value of parameter %s is not a string", name)
		case p.list:
			return listOf(listItems(text)), nil
		}
		return text, nil
	})
	if p.hide && !onlySecretReferences(v) {
		v = value.Hide(v)
	}
	return v, err
}

func listItems(text string) []string {
	items := value.Split(text, ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}

func (e *evaluator) parameter(name string, p parameter) (any, error) {
	switch {
	case p.masked:
		return nil, missing(name)
	case !p.ssm:
		return p.value, nil
	}
	key := p.value
	if p.hide {
		key = value.Hide(key)
	}
	v, err := lift("parameter "+name, key, func(plain any) (any, error) {
		key, _ := value.Text(plain)
		if key == "" {
			return nil, fault.New(fault.InvalidParameter, "Pass the name of an SSM parameter.", "parameter %s names no SSM parameter", name)
		}
		v, secure, err := e.env.SSM(key)
		if err == nil && secure {
			err = fault.New(fault.InvalidParameter, "Use an ssm-secure dynamic reference instead.",
				"parameter %s names %s, a SecureString, which a parameter type cannot read", name, key)
		}
		return v, err
	})
	if err != nil {
		return nil, err
	}
	return p.shape(name, v)
}
