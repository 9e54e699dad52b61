package template

import (
	"strconv"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// reads adds the resources that v names in its selected branches, without asking for their values.
func (e *evaluator) reads(v any, found *[]string) error {
	switch v := v.(type) {
	case []any:
		for i, item := range v {
			if err := e.reads(item, found); err != nil {
				return within(err, strconv.Itoa(i))
			}
		}
	case value.Object:
		if name, arg := intrinsic(v); name != "" {
			return e.callReads(name, arg, found)
		}
		var first string // the least key that fails, so that the error is always the same
		var failure error
		for key, member := range v {
			err := e.reads(member, found)
			if strings.HasPrefix(key, "Fn::") {
				err = invalid("a function must be the only key of its object")
			}
			if err != nil && (failure == nil || key < first) {
				first, failure = key, err
			}
		}
		if failure != nil {
			return within(failure, first)
		}
	}
	return nil
}

func (e *evaluator) callReads(name string, arg any, found *[]string) error {
	switch name {
	case "Ref":
		id, err := e.name(arg, "the argument of Ref")
		if err != nil || e.isParameter(id) {
			return err
		}
		return e.need(id, found)
	case "Fn::GetAtt":
		id, attribute, err := e.getAttArguments(arg)
		if err == nil {
			err = e.need(id, found)
		}
		if err != nil {
			return err
		}
		e.noteAttribute(id, attribute)
		return e.reads(attribute, found)
	case "Fn::Sub":
		return e.subReads(arg, found)
	case "Fn::If":
		branch, err := e.branch(arg)
		if err != nil {
			return err
		}
		if _, undecided := branch.(value.Unknown); undecided {
			return e.reads(asList(arg)[1:], found)
		}
		return e.reads(branch, found)
	}
	if lookup(name) == nil {
		return unsupported(name)
	}
	return e.reads(arg, found)
}

// need adds a resource, which must exist.
func (e *evaluator) need(id string, found *[]string) error {
	if e.exists[id] {
		*found = append(*found, id)
	} else if !e.lenient || e.declared[id] == nil {
		return e.absent(id)
	}
	return nil
}

// selected looks through Fn::If to the branch that applies, or gives Unknown.
func (e *evaluator) selected(v any) any {
	if name, arg := intrinsic(v); name == "Fn::If" {
		if branch, err := e.branch(arg); err == nil {
			return e.selected(branch)
		}
	}
	return v
}
