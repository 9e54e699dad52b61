package template

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/partition"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// binding is what Bind decides. Only the ledger changes afterwards.
type binding struct {
	region     string
	lenient    bool
	rehearsal  bool
	pseudo     value.Object
	parameters map[string]parameter
	mappings   value.Object
	conditions map[string]*condition
	declared   value.Object // every resource, with loops expanded
	exists     map[string]bool
	resources  []Resource
	outputs    value.Object // those whose condition holds
	ledger     ledger

	attributesRead map[string][]string // by logical id
}

// Bind gives a template its parameters, expands its loops, decides its conditions and checks its rules.
func Bind(t *Template, id Identity, params value.Object, env Env) (*Scope, error) {
	return bind(t, id, params, env, false)
}

// BindLenient is Bind for when the deployed parameters are not at hand. A parameter
// without a value is Unknown, a condition that cannot be evaluated is false, a resource
// that it switches off reads as Unknown, and rules are skipped.
func BindLenient(t *Template, id Identity, params value.Object, env Env) (*Scope, error) {
	return bind(t, id, params, env, true)
}

func bind(t *Template, id Identity, params value.Object, env Env, lenient bool) (*Scope, error) {
	s := &Scope{env: env, binding: &binding{
		region: id.Region, lenient: lenient, rehearsal: id.Rehearsal, pseudo: pseudoParameters(id), mappings: t.section("Mappings"),
		declared: t.section("Resources"), outputs: t.section("Outputs"), attributesRead: map[string][]string{},
	}}
	if err := s.bindParameters(t.section("Parameters"), params); err != nil {
		return nil, err
	}
	if err := s.bindConditions(t); err != nil {
		return nil, err
	}
	if t.hasLoops {
		if err := s.expandLoops(); err != nil {
			return nil, err
		}
	}
	if err := s.selectResources(); err != nil {
		return nil, err
	}
	if err := errors.Join(s.checkRules(t.section("Rules")), s.bindResources(), s.bindOutputs()); err != nil {
		return nil, err
	}
	return s, nil
}

func pseudoParameters(id Identity) value.Object {
	name, suffix := partition.Of(id.Region)
	return value.Object{
		"AWS::AccountId":        id.Account,
		"AWS::Region":           id.Region,
		"AWS::Partition":        name,
		"AWS::URLSuffix":        suffix,
		"AWS::StackName":        id.Stack,
		"AWS::StackId":          cmp.Or(id.StackID, "arn:"+name+":cloudformation:"+id.Region+":"+id.Account+":stack/"+id.Stack+"/"+stackIDEnd),
		"AWS::NotificationARNs": []any{},
		"AWS::NoValue":          nil,
	}
}

func (s *Scope) selectResources() error {
	s.exists = make(map[string]bool, len(s.declared))
	var errs []error
	for _, id := range value.Keys(s.declared) {
		on, err := s.enabled("Resources."+id, s.declared[id])
		errs = append(errs, report(err, id))
		if kind, _ := value.Get(s.declared[id], "Type").(string); on && kind != cdkMetadataType {
			s.exists[id] = true
			s.resources = append(s.resources, Resource{LogicalID: id, Type: kind})
		}
	}
	if len(s.resources) > MaxResources {
		return tooManyResources()
	}
	return errors.Join(errs...)
}

// enabled reports whether a resource's or output's condition, if it has one, holds.
func (s *Scope) enabled(owner string, entry any) (on bool, err error) {
	name := value.Get(entry, "Condition")
	if name == nil {
		return true, nil
	}
	err = s.run(owner, func(e *evaluator) error {
		on, err = e.holds(name)
		return err
	})
	return on, within(err, "Condition")
}

func (s *Scope) bindResources() error {
	errs := make([]error, len(s.resources))
	for i := range s.resources {
		r := &s.resources[i]
		errs[i] = s.run("Resources."+r.LogicalID, func(e *evaluator) error { return e.bindResource(r) })
	}
	return errors.Join(errs...)
}

func (e *evaluator) bindResource(r *Resource) error {
	decl, _ := e.declared[r.LogicalID].(value.Object)
	r.Metadata, _ = decl["Metadata"].(value.Object)
	r.Ignored = ignoredIn(decl)
	var errs []error
	note := func(key string, err error) {
		if err != nil {
			errs = append(errs, report(err, r.LogicalID, key))
		}
	}
	e.notesAttributes = true
	note("Properties", e.reads(decl["Properties"], &r.Reads))
	note("UpdatePolicy", e.reads(decl["UpdatePolicy"], &r.Reads))
	e.notesAttributes = false // metadata is never evaluated
	note("Metadata", e.reads(decl["Metadata"], &r.Reads))
	r.Reads = slices.Clip(sortedSet(r.Reads))
	var err error
	r.DependsOn, err = e.dependsOn(decl["DependsOn"])
	note("DependsOn", err)
	r.DeletionPolicy, err = e.policy(decl["DeletionPolicy"], "Delete", "Retain", "RetainExceptOnCreate", "Snapshot")
	note("DeletionPolicy", err)
	r.UpdateReplacePolicy, err = e.policy(decl["UpdateReplacePolicy"], "Delete", "Retain", "Snapshot")
	note("UpdateReplacePolicy", err)
	return errors.Join(errs...)
}

func (e *evaluator) dependsOn(declared any) ([]string, error) {
	v, err := e.early(declared)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, item := range asList(v) {
		id, ok := item.(string)
		if !ok {
			return nil, invalid("must be a logical id or a list of them")
		}
		if value.Get(e.declared, id, "Type") == cdkMetadataType {
			continue
		}
		if err := e.need(id, &ids); err != nil {
			return nil, err
		}
	}
	return slices.Clip(sortedSet(ids)), nil
}

func (e *evaluator) policy(declared any, allowed ...string) (string, error) {
	v, err := e.early(declared)
	switch {
	case err != nil || v == nil:
		return "", err
	case !value.Known(v) && e.lenient:
		return "Retain", nil // the one guess that loses nothing
	case !value.Known(v):
		return "", notKnown("the policy")
	}
	if name, _ := value.Unhide(v).(string); slices.Contains(allowed, name) {
		return name, nil
	}
	return "", invalid("%s is not one of %s", value.JSON(v), strings.Join(allowed, ", "))
}

func (s *Scope) bindOutputs() error {
	var errs []error
	selected := value.Object{}
	for _, name := range value.Keys(s.outputs) {
		on, err := s.enabled("Outputs."+name, s.outputs[name])
		if on {
			selected[name] = s.outputs[name]
			err = s.run("Outputs."+name, func(e *evaluator) error {
				e.notesAttributes = true
				return e.reads(selected[name], new([]string))
			})
		}
		errs = append(errs, report(err, "", "Outputs", name))
	}
	s.outputs = selected
	return errors.Join(errs...)
}

// absent explains why an id names nothing that can be read.
func (b *binding) absent(id string) error {
	switch {
	case b.declared[id] == nil:
		return fault.New(fault.UnresolvedReference, fixTemplate, "the template has no resource or parameter %q that can be read here", id)
	case value.Get(b.declared, id, "Type") == cdkMetadataType:
		return fault.New(fault.UnresolvedReference, fixTemplate, "resource %s is never provisioned", id)
	}
	return fault.New(fault.UnresolvedReference, "Give both the same condition, or guard the reference with Fn::If.",
		"resource %s does not exist, because its condition is false", id)
}

func notKnown(what string) error {
	return fault.New(fault.ValueNotKnown, "Pass a value that is known before the deploy, or deploy its source first.",
		"%s depends on a value that is not known until apply", what)
}
