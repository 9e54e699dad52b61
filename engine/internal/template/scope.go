package template

import (
	"errors"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// Identity is where a template is deployed.
type Identity struct {
	Account, Region, Stack string
	// StackID is the value of AWS::StackId. Without one, that ends in "cdkd".
	StackID string
	// Rehearsal says that a sandbox makes up the values that it cannot know.
	Rehearsal bool
}

// StackOutput is what Fn::GetStackOutput asks for. Region is the reader's unless the call names one.
type StackOutput struct {
	Stack, Output, Region, RoleARN string
	// ReaderRegion is where a secret in the names is looked up. The Env fills it in.
	ReaderRegion string
}

// Account is that of the role, or is empty if there is none.
func (o StackOutput) Account() string { return roleAccount(o.RoleARN) }

// Env answers what a template cannot. Any value it gives may be Unknown or Hidden.
type Env interface {
	// Ref and GetAtt are only called for resources that exist under the conditions.
	Ref(logicalID string) (any, error)
	GetAtt(logicalID, attribute string) (any, error)
	ImportValue(name string) (any, error)
	StackOutput(StackOutput) (any, error)
	AZs(region string) ([]string, error)
	// SSM reads a parameter, whose name may end in :version. For a SecureString it only says so.
	SSM(name string) (v any, secure bool, err error)
}

// Resource is a resource that exists under the conditions.
type Resource struct {
	LogicalID, Type string
	// Reads are the resources named by Ref, Fn::GetAtt and Fn::Sub in selected branches.
	DependsOn, Reads                    []string
	DeletionPolicy, UpdateReplacePolicy string       // "" if not declared
	Metadata                            value.Object // as written
	// Ignored names what it declares that works only if CloudFormation runs its whole stack.
	Ignored []string
}

// Output is an evaluated output.
type Output struct {
	Name   string
	Value  any
	Export any // nil, a string, Unknown or Hidden
}

// Scope is a template bound to its parameters. It is safe for concurrent use.
type Scope struct {
	*binding
	env Env
}

// With is the same binding evaluated through another Env.
func (s *Scope) With(env Env) *Scope { return &Scope{s.binding, env} }

// Resources lists the resources to provision, sorted by id.
func (s *Scope) Resources() []Resource { return slices.Clone(s.resources) }

// ReadsIn lists the resources named within one property, given as a path of object keys.
func (s *Scope) ReadsIn(logicalID string, path ...string) []string {
	var reads []string
	// Bind has walked the same values, and reported whatever is wrong with them.
	_ = s.run("Resources."+logicalID, func(e *evaluator) error {
		v := value.Get(s.declared, logicalID, "Properties")
		for _, key := range path {
			branch := e.selected(v)
			_, undecided := branch.(value.Unknown)
			if name, _ := intrinsic(branch); name != "" || undecided {
				break
			}
			v = value.Get(branch, key)
		}
		return e.reads(v, &reads)
	})
	return sortedSet(reads)
}

// Properties evaluates a resource's properties afresh. On errors it gives the good ones too.
func (s *Scope) Properties(logicalID string) (value.Object, error) {
	out := value.Object{}
	if !s.exists[logicalID] {
		return out, report(s.absent(logicalID), logicalID)
	}
	return out, s.run("Resources."+logicalID, func(e *evaluator) error {
		declared := e.selected(value.Get(s.declared, logicalID, "Properties"))
		if _, undecided := declared.(value.Unknown); undecided {
			return report(notKnown("the choice of properties"), logicalID, "Properties")
		}
		if name, _ := intrinsic(declared); name != "" {
			if v, err := e.eval(declared); err != nil || v == nil {
				return report(err, logicalID, "Properties")
			}
		}
		properties, ok := declared.(value.Object)
		if name, _ := intrinsic(declared); name != "" || !ok && declared != nil {
			return report(invalid("must be an object"), logicalID, "Properties")
		}
		var errs []error
		for _, key := range value.Keys(properties) {
			if v, err := e.final(properties[key]); err != nil {
				errs = append(errs, report(err, logicalID, "Properties", key))
			} else if v != nil {
				out[key] = v
			}
		}
		return errors.Join(errs...)
	})
}

// Outputs evaluates the outputs afresh, sorted by name. On errors it gives the good ones too.
func (s *Scope) Outputs() ([]Output, error) {
	var outputs []Output
	var errs []error
	exported := map[string]string{}
	for _, name := range value.Keys(s.outputs) {
		output := Output{Name: name}
		err := s.run("Outputs."+name, func(e *evaluator) error { return e.output(&output) })
		if export, ok := value.Unhide(output.Export).(string); ok && err == nil {
			if first, taken := exported[export]; taken {
				err = invalid("output %s is exported under the same name", first)
			}
			exported[export] = name
		}
		if err != nil {
			errs = append(errs, report(err, "", "Outputs", name))
			continue
		}
		outputs = append(outputs, output)
	}
	return outputs, errors.Join(errs...)
}

func (e *evaluator) output(out *Output) error {
	v, err := e.final(value.Get(e.outputs, out.Name, "Value"))
	if err != nil {
		return within(err, "Value")
	}
	var ok bool
	if out.Value, ok = stringified(v); !ok {
		return within(invalid("must be a string or a list of strings"), "Value")
	}
	if v, err = e.final(value.Get(e.outputs, out.Name, "Export", "Name")); err != nil || v == nil {
		return within(err, "Export", "Name")
	}
	out.Export, ok = stringified(v)
	plain := value.Unhide(out.Export)
	if _, list := plain.([]any); !ok || list || plain == "" {
		return within(invalid("must be a string that is not empty"), "Export", "Name")
	}
	return nil
}

// stringified spells a scalar, or each scalar of a list, as a string.
func stringified(v any) (any, bool) {
	switch v := v.(type) {
	case value.Unknown:
		return v, true
	case value.Hidden:
		plain, ok := stringified(value.Unhide(v))
		return value.Hide(plain), ok
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			var ok bool
			if out[i], ok = stringified(item); !ok {
				return nil, false
			}
		}
		return out, true
	}
	return value.Text(v)
}
