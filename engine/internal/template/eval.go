package template

import (
	"strconv"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// evaluator is one evaluation. AWS::NoValue and null are both nil to it.
type evaluator struct {
	*Scope
	left        int  // of its budget
	noResources bool // while evaluating what must be known before any resource exists
	inRule      bool
	deciding    []string // the conditions in progress
	stackIDs    int      // how often AWS::StackId was read
	asUUID      bool     // AWS::StackId ends in a UUID

	notesAttributes bool // while binding what may read attributes
}

// function takes its argument as written.
type function func(e *evaluator, name string, arg any) (any, error)

func lookup(name string) function {
	switch name {
	case "Ref":
		return (*evaluator).ref
	case "Fn::GetAtt":
		return (*evaluator).getAtt
	case "Fn::Sub":
		return (*evaluator).sub
	case "Fn::Select":
		return retriedWithUUID((*evaluator).selectItem)
	case "Fn::Length":
		return (*evaluator).length
	case "Fn::FindInMap":
		return (*evaluator).findInMap
	case "Fn::GetStackOutput":
		return (*evaluator).getStackOutput
	case "Fn::And", "Fn::Or", "Fn::Not":
		return (*evaluator).logic
	case "Fn::Equals", "Fn::Contains", "Fn::EachMemberEquals", "Fn::EachMemberIn":
		return (*evaluator).compare
	case "Fn::Join":
		return (*evaluator).describedJoin
	case "Fn::Split":
		return strict((*evaluator).split)
	case "Fn::Base64":
		return strict((*evaluator).base64)
	case "Fn::Cidr":
		return strict((*evaluator).cidr)
	case "Fn::GetAZs":
		return strict((*evaluator).getAZs)
	case "Fn::ImportValue":
		return strict((*evaluator).importValue)
	case "Fn::ToJsonString":
		return strict((*evaluator).toJSONString)
	}
	return nil
}

func unsupported(name string) error {
	if ruleFunction(name) != nil {
		return invalid("%s can only be used in the Rules section", name)
	}
	return fault.New(fault.UnsupportedTemplate, "Check its spelling, or compute the value in the app.", "%s is not a supported function", name)
}

// strict makes a function of one that needs all of its argument, known and in the clear.
func strict(f func(*evaluator, any) (any, error)) function {
	return func(e *evaluator, name string, arg any) (any, error) {
		v, err := e.eval(arg)
		if err != nil {
			return nil, err
		}
		return lift(name, v, func(plain any) (any, error) { return f(e, plain) })
	}
}

// lift applies f to a value, and passes on its being unknown or secret to the result.
func lift(what string, v any, f func(plain any) (any, error)) (any, error) {
	if unknown, ok := value.FindUnknown(v); ok {
		return unknown, nil
	}
	if !value.HasHidden(v) {
		return f(v)
	}
	out, err := f(value.Unhide(v))
	if err != nil {
		return nil, withheld(err, what)
	}
	if out == nil {
		return nil, nil
	}
	return value.Hide(out), nil
}

// final evaluates a value to the end: functions first, then dynamic references.
func (e *evaluator) final(v any) (any, error) {
	v, err := e.eval(v)
	if err != nil || !value.Any(v, mayHoldReference) {
		return v, err
	}
	return e.resolve(v)
}

// early evaluates what may not depend on a resource.
func (e *evaluator) early(v any) (any, error) {
	defer func(before bool) { e.noResources = before }(e.noResources)
	e.noResources = true
	return e.eval(v)
}

// name evaluates text that shapes the template, such as a logical id.
func (e *evaluator) name(v any, what string) (string, error) {
	if s, ok := v.(string); ok {
		return s, nil
	}
	v, err := e.early(v)
	if err != nil {
		return "", err
	}
	if !value.Known(v) {
		return "", notKnown(what)
	}
	if s, ok := v.(string); ok {
		return s, nil
	}
	return "", invalid("%s must be a string, and not a secret", what)
}

func (e *evaluator) eval(v any) (any, error) {
	switch v := v.(type) {
	case []any:
		out := make([]any, 0, len(v))
		undecided := false
		for i, written := range v {
			item, err := e.eval(written)
			if err != nil {
				return nil, within(err, strconv.Itoa(i))
			}
			if _, unknown := item.(value.Unknown); unknown && !undecided {
				_, undecided = e.selected(written).(value.Unknown)
			}
			if item != nil {
				out = append(out, item)
			}
		}
		if undecided { // the item may turn out to be AWS::NoValue, which moves the others
			unknown, _ := value.FindUnknown(out)
			return unknown, nil
		}
		return out, nil
	case value.Object:
		if name, arg := intrinsic(v); name != "" {
			return e.call(name, arg)
		}
		return e.object(v)
	}
	return v, nil
}

func (e *evaluator) object(o value.Object) (any, error) {
	out := make(value.Object, len(o))
	for _, key := range value.Keys(o) {
		member, err := e.eval(o[key])
		if err != nil {
			return nil, within(err, key)
		}
		if member != nil {
			out[key] = member
		}
	}
	return out, nil
}

func (e *evaluator) call(name string, arg any) (any, error) {
	if name == "Fn::If" {
		branch, err := e.branch(arg)
		if err != nil {
			return nil, err
		}
		return e.eval(branch)
	}
	f := lookup(name)
	if f == nil && e.inRule {
		f = ruleFunction(name)
	}
	switch {
	case f == nil:
		return nil, unsupported(name)
	case e.left <= 0:
		return nil, tooLarge()
	}
	v, err := f(e, name, arg)
	if err != nil {
		return nil, err
	}
	return v, e.spend(sizeOf(v))
}

// arguments evaluates a written list of n arguments, each in its own place.
func (e *evaluator) arguments(name string, arg any, n int, want string) ([]any, error) {
	written, ok := arg.([]any)
	if !ok || len(written) != n {
		return nil, usage(name, want)
	}
	args := make([]any, n)
	for i := range written {
		var err error
		if args[i], err = e.eval(written[i]); err != nil {
			return nil, err
		}
	}
	return args, nil
}

func (e *evaluator) isParameter(name string) bool {
	_, pseudo := e.pseudo[name]
	_, declared := e.parameters[name]
	return pseudo || declared
}

func (e *evaluator) ref(_ string, arg any) (any, error) {
	id, err := e.name(arg, "the argument of Ref")
	if err != nil {
		return nil, err
	}
	if id == "AWS::StackId" {
		return e.stackID(), nil
	}
	if v, ok := e.pseudo[id]; ok {
		return v, nil
	}
	if p, ok := e.parameters[id]; ok {
		return e.parameter(id, p)
	}
	return e.fromResource(id, id, func() (any, error) { return e.env.Ref(id) })
}

func (e *evaluator) getAtt(name string, arg any) (any, error) {
	id, attribute, err := e.getAttArguments(arg)
	if err != nil {
		return nil, err
	}
	if attribute, err = e.eval(attribute); err != nil {
		return nil, err
	}
	return lift(name, attribute, func(plain any) (any, error) {
		text, _ := plain.(string)
		if text == "" {
			return nil, usage(name, "a logical id and an attribute name")
		}
		return e.fromResource(id, id+"."+text, func() (any, error) { return e.env.GetAtt(id, text) })
	})
}

func (e *evaluator) getAttArguments(arg any) (id string, attribute any, err error) {
	if list, ok := arg.([]any); ok {
		if len(list) != 2 {
			return "", nil, usage("Fn::GetAtt", "a logical id and an attribute name")
		}
		id, err = e.name(list[0], "the logical id in Fn::GetAtt")
		return id, list[1], err
	}
	dotted, err := e.name(arg, "the argument of Fn::GetAtt")
	id, attribute, ok := strings.Cut(dotted, ".")
	if err == nil && !ok {
		err = usage("Fn::GetAtt", "a logical id and an attribute name")
	}
	return id, attribute, err
}

func (e *evaluator) fromResource(id, what string, read func() (any, error)) (any, error) {
	switch {
	case e.declared[id] == nil:
	case e.noResources:
		return nil, invalid("resource %s cannot be read here: the value is needed before any resource exists", id)
	case e.exists[id]:
		v, err := read()
		if v == nil && err == nil {
			// Taking it for AWS::NoValue would silently drop a property.
			err = fault.New(fault.UnresolvedReference, "Check that the resource is configured to have it.", "resource %s has no value for what is read here", id)
		}
		if unknown, ok := v.(value.Unknown); ok && unknown.Source == "" {
			unknown.Source = "${" + what + "}"
			return unknown, err
		}
		return v, err
	case e.lenient:
		return value.Unknown{}, nil
	}
	return nil, e.absent(id)
}
