package plan

import (
	"cmp"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// OutputPrefix starts the name of each attribute of a nested stack's row.
const OutputPrefix = "Outputs."

// Env evaluates a template against records. The planner narrows it with what will change.
type Env struct {
	Stack   state.ID
	Outside Outside
	// Record gives a resource's record, or nil.
	Record func(logicalID string) *state.Record
	// Read gives an attribute that a record lacks.
	Read func(id state.ID, logicalID string, r *state.Record, name string) (any, error)
	// Masked, if set, hears of each value that is only a mask, which is then no error.
	Masked func(error)
}

func (e Env) record(logicalID string) (*state.Record, error) {
	if r := e.Record(logicalID); r != nil {
		return r, nil
	}
	return nil, fault.New(fault.UnresolvedReference, "Deploy the stack again.", "%s is not in the stack's state", logicalID)
}

// Ref implements template.Env.
func (e Env) Ref(logicalID string) (any, error) {
	r, err := e.record(logicalID)
	if err != nil {
		return nil, err
	}
	return e.unmasked(Found{Value: r.Ref()}, nil, "the Ref of "+logicalID)
}

// GetAtt implements template.Env.
func (e Env) GetAtt(logicalID, name string) (any, error) {
	r, err := e.record(logicalID)
	if err != nil {
		return nil, err
	}
	v, ok := r.Attribute(name)
	if !ok && r.Facts().Nested {
		return nil, noOutput(logicalID, name)
	} else if !ok {
		v, err = e.Read(e.Stack, logicalID, r, name)
	}
	return e.unmasked(Found{Value: v}, err, logicalID+"."+name)
}

func noOutput(logicalID, attribute string) error {
	return fault.New(fault.UnknownAttribute, "Correct the template.",
		"the nested stack %s has no output %q", logicalID, strings.TrimPrefix(attribute, OutputPrefix))
}

// unmasked keeps a mask from reaching AWS in the place of a value.
func (e Env) unmasked(found Found, err error, what string) (any, error) {
	if err != nil || !value.Any(found.Value, func(leaf any) bool { return leaf == value.Mask }) {
		return found.Value, err
	}
	err = fault.New(fault.MaskedValue,
		"Update or recreate what gives the value, so that the vault has it. "+
			"If only a create tells the value, as with an access key, replace the resource by giving it a new logical id.",
		"%s is masked in state, and its value is not in the vault", what)
	if e.Masked == nil {
		return nil, err
	}
	e.Masked(err)
	return found.Value, nil
}

// ImportValue implements template.Env.
func (e Env) ImportValue(name string) (any, error) {
	found, err := e.Outside.Export(e.Stack.Region, name)
	return e.unmasked(found, err, "the export "+name)
}

// StackOutput implements template.Env.
func (e Env) StackOutput(o template.StackOutput) (any, error) {
	o.ReaderRegion = e.Stack.Region
	found, err := e.Outside.StackOutput(o)
	if o.Region != e.Stack.Region {
		found.Value = value.InRegion(found.Value, o.Region)
	}
	return e.unmasked(found, err, "the output "+o.Stack+"."+o.Output)
}

// AZs implements template.Env.
func (e Env) AZs(region string) ([]string, error) {
	found, err := e.Outside.AZs(cmp.Or(region, e.Stack.Region))
	list, _ := found.Value.([]any)
	zones := make([]string, len(list))
	for i, zone := range list {
		zones[i], _ = zone.(string)
	}
	return zones, err
}

// SSM implements template.Env.
func (e Env) SSM(name string) (any, bool, error) {
	found, err := e.Outside.SSM(e.Stack.Region, name)
	return found.Value, found.Secure, err
}

// Query implements template.Inventory.
func (e Env) Query(q template.Query) (any, error) {
	found, err := e.Outside.Query(e.Stack.Region, q)
	if found.Value == nil {
		return value.Unknown{}, err
	}
	return found.Value, err
}

// MissingExport is the error for a name that nothing exports.
func MissingExport(region, name string) error {
	return fault.New(fault.ExportNotFound, "Deploy the stack that exports it first, or select both.",
		"no stack in %s exports %q", region, name)
}

// MissingOutput is the error for an output that a stack does not have.
func MissingOutput(o template.StackOutput) error {
	return fault.New(fault.OutputNotFound, "Deploy that stack first, or select both.",
		"no stack %s in %s has an output %q", o.Stack, o.Region, o.Output)
}
