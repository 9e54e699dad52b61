package refactor

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// target is a resource that a template declares, as one pass sees it.
type target struct {
	at    plan.Owner
	scope *scope
	want  *state.Record
	// reads and dependsOn are logical ids in its stack.
	reads, dependsOn []string
	// record is what its readers see. It is nil for a new resource, and for one that is not told from its look-alikes.
	record *record
	// keeps says that record is at home here, and shares a likeness with it.
	keeps  bool
	group  *group
	nested *scope
}

// onlyResembles reports whether the target's record stays where it is all the same.
func (t *target) onlyResembles() bool { return t.group != nil && t.want.Facts().RenewedByLogicalID() }

func (t *target) isUnchanged() bool { return t.record != nil && t.differences() == 0 }

// differences counts the properties that the target does not share with its record.
func (t *target) differences() int {
	recorded := catalog.Unwrapped(t.record.Properties)
	props := t.record.Facts().SpelledLike(recorded, t.want.Properties)
	same := func(key string) bool { return value.Alike(recorded[key], props[key]) }
	return len(slices.DeleteFunc(value.Keys(recorded, props), same))
}

// pass is one evaluation of all templates.
type pass struct {
	m        *matcher
	scopes   map[state.ID]*scope
	targets  []*target // each after those that it reads
	declared map[plan.Owner]*target
	groups   []*group
	groupOf  map[likeness]*group
	exports  map[regionalName]any
	problems []events.Problem
	// writesSSM says that deploying the targets so far may put a parameter that does not exist yet.
	writesSSM bool
}

type regionalName struct{ region, name string }

// scope is one stack in a pass, and its template.Env. It answers from the records that its targets have been given.
type scope struct {
	plan.Env
	pass    *pass
	unit    *plan.Unit
	outputs value.Object
}

func (m *matcher) evaluate() *pass {
	p := &pass{
		m: m, scopes: map[state.ID]*scope{}, declared: make(map[plan.Owner]*target, len(m.records)),
		groupOf: map[likeness]*group{}, exports: map[regionalName]any{},
	}
	for _, id := range m.in.Stacks {
		if source := m.app.Stack(id); source != nil {
			s := p.newScope(id)
			s.evaluate(m.app.Bind(source, m.identity(id, plan.TopIdentity(m.in.Seed(), id, nil)), m.in.States[id][id].Inputs(), s))
		}
	}
	return p
}

// identity is the one under which a stack's records were made, or else the given one.
func (m *matcher) identity(id state.ID, ifNew state.Identity) state.Identity {
	old, hasState := m.formerly[id]
	if !hasState {
		return ifNew
	}
	identity := m.stacks[old].Identity()
	identity.Name = identity.StackName(old)
	return identity
}

func (p *pass) newScope(id state.ID) *scope {
	s := &scope{pass: p}
	s.Env = plan.Env{
		Stack: id, Outside: outside{p.m.in.Facts, p}, Masked: func(error) {},
		Record: func(logicalID string) *state.Record { return s.target(logicalID).record.Record },
		Read: func(_ state.ID, logicalID string, r *state.Record, name string) (any, error) {
			at := s.target(logicalID).record.at
			return p.m.in.Facts.Attribute(at.Stack, at.LogicalID, r, name)
		},
	}
	p.scopes[id] = s
	return s
}

func (s *scope) target(logicalID string) *target {
	return s.pass.declared[plan.Owner{Stack: s.Stack, LogicalID: logicalID}]
}

func (s *scope) fail(err error, logicalID string) {
	s.pass.problems = append(s.pass.problems, fault.At(err, fault.PlanFailed, s.Stack.Name, logicalID)...)
}

func (s *scope) evaluate(unit *plan.Unit, err error) {
	var resources []template.Resource
	if err == nil {
		resources, err = unit.Ordered()
	}
	if err != nil {
		s.fail(err, "")
		return
	}
	s.unit = unit
	for _, r := range resources {
		s.evaluateResource(r)
	}
	outputs, err := unit.Outputs()
	s.fail(err, "")
	published := plan.PublishOutputs(outputs)
	s.outputs = published.Named
	for name, v := range published.Exported {
		s.pass.exports[regionalName{s.Stack.Region, name}] = v
	}
}

func (s *scope) evaluateResource(r template.Resource) {
	p := s.pass
	props, err := s.unit.Properties(r.LogicalID)
	s.fail(err, r.LogicalID)
	t := &target{
		at: plan.Owner{Stack: s.Stack, LogicalID: r.LogicalID}, scope: s, want: plan.Desired(r, props, nil, nil),
		reads: r.Reads, dependsOn: r.DependsOn,
	}
	if t.want.Facts().Nested && s.unit.NestedByURL(r.LogicalID) { // it is one resource, with no state of its own
		t.want.ProvisionedBy = events.CloudFormation
	}
	p.targets, p.declared[t.at] = append(p.targets, t), t
	p.pick(t)
	if _, _, isParameter := t.want.Facts().PublishesSSM(props); isParameter || t.want.Facts().Custom {
		p.writesSSM = p.writesSSM || !t.isUnchanged() || t.onlyResembles()
	}
	if t.want.Facts().Nested {
		t.nested = p.newScope(s.Stack.Child(r.LogicalID))
		identity := p.m.identity(t.nested.Stack, s.unit.NestedIdentity(p.m.in.Seed(), r.LogicalID, nil, nil))
		t.nested.evaluate(s.unit.Nested(r.LogicalID, identity, props, t.nested))
	}
}

// Ref implements template.Env.
func (s *scope) Ref(logicalID string) (any, error) {
	if t := s.target(logicalID); t == nil || t.record == nil {
		return value.Unknown{}, nil
	}
	return s.Env.Ref(logicalID)
}

// GetAtt implements template.Env.
func (s *scope) GetAtt(logicalID, name string) (any, error) {
	t := s.target(logicalID)
	if t != nil && t.nested != nil {
		return orUnknown(t.nested.outputs[strings.TrimPrefix(name, plan.OutputPrefix)]), nil
	}
	if t == nil || t.record == nil {
		return value.Unknown{}, nil
	}
	v, err := s.Env.GetAtt(logicalID, name)
	if isMissing := err != nil || v == nil; isMissing && t.differences() > 0 { // its update may bring the attribute
		return value.Unknown{}, nil
	}
	return v, err
}

func orUnknown(v any) any {
	if v == nil {
		return value.Unknown{}
	}
	return v
}

// outside has the stacks that a pass has evaluated answer with what they will give. What does not exist yet is unknown:
// no record can have been made from it, and it is for a deploy to refuse.
type outside struct {
	plan.Facts
	pass *pass
}

func (o outside) Export(region, name string) (plan.Found, error) {
	plain, err := o.Reveal(region, name)
	if err != nil {
		return plan.Found{}, err
	}
	if v, isOurs := o.pass.exports[regionalName{region, plain}]; isOurs {
		return plan.Found{Value: v}, nil
	}
	return unknownIfAbsent(o.Facts.Export(region, name))
}

func (o outside) StackOutput(read template.StackOutput) (plan.Found, error) {
	plain, err := plan.RevealOutput(o.Facts, read)
	if err != nil {
		return plan.Found{}, err
	}
	inAccount := read.RoleARN == "" || read.Account() == o.pass.m.app.Account
	if producer := o.pass.scopes[state.ID{Name: plain.Stack, Region: read.Region}]; producer != nil && inAccount {
		return plan.Found{Value: orUnknown(producer.outputs[plain.Output])}, nil
	}
	return unknownIfAbsent(o.Facts.StackOutput(read))
}

func (o outside) SSM(region, name string) (plan.Found, error) {
	found, err := o.Facts.SSM(region, name)
	if o.pass.writesSSM && fault.Is(err, fault.SSMParameterUnresolved) {
		return unknown, nil
	}
	return found, err
}

func unknownIfAbsent(found plan.Found, err error) (plan.Found, error) {
	if fault.Is(err, fault.ExportNotFound) || fault.Is(err, fault.OutputNotFound) {
		return unknown, nil
	}
	return found, err
}
