package formation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// evaluation is a definition bound to a stack. It is the template.Env of that.
type evaluation struct {
	region     *region
	stack      *stack
	definition *definition
	scope      *template.Scope
	resources  []template.Resource // each after those that it needs
	imports    map[string]bool
	// foreseen is set in a preview. It has the changes so far, by logical id.
	foreseen map[string]change
}

func (g *region) evaluate(s *stack, d *definition) (*evaluation, error) {
	e := &evaluation{region: g, stack: s, definition: d, imports: map[string]bool{}}
	var err error
	e.scope, err = template.Bind(d.template, template.Identity{
		Account: g.cloud.Account, Region: g.cloud.Region, Stack: s.name, StackID: s.id, Rehearsal: g.service.Simulate,
	}, d.parameters, e)
	if err != nil {
		return nil, badTemplate.broken(err)
	}
	e.resources, err = ordered(e.scope.Resources())
	return e, cmp.Or(err, atMost("resources", len(e.resources), maxResources))
}

func ordered(resources []template.Resource) (order []template.Resource, err error) {
	waiting := map[string]template.Resource{}
	for _, r := range resources {
		if r.Type == metadataAlias {
			r.Type = metadataType
		}
		waiting[r.LogicalID] = r
	}
	isWaiting := func(id string) bool { return waiting[id].Type != "" }
	for len(waiting) > 0 {
		before := len(waiting)
		for _, id := range value.Keys(waiting) {
			if r := waiting[id]; !slices.ContainsFunc(r.Reads, isWaiting) && !slices.ContainsFunc(r.DependsOn, isWaiting) {
				order = append(order, r)
				delete(waiting, id)
			}
		}
		if len(waiting) == before {
			return nil, circular.broken(bracketed(value.Keys(waiting)))
		}
	}
	return order, nil
}

// member is a resource as the definition wants it.
func (e *evaluation) member(r template.Resource) (*member, error) {
	props, err := e.scope.Properties(r.LogicalID)
	declared := value.Object{}
	maps.Copy(declared, value.MapObject(props, value.Unhide))
	policy, policyErr := e.scope.UpdatePolicy(r.LogicalID)
	return &member{Resource: r, declared: declared, updatePolicy: value.MapObject(policy, value.Unhide), stackTags: e.definition.tags}, cmp.Or(err, policyErr)
}

func (e *evaluation) outputs() ([]output, error) {
	evaluated, err := e.scope.Outputs()
	if err != nil {
		return nil, err
	}
	outputs := make([]output, len(evaluated))
	for i, o := range evaluated {
		text, isText := value.Text(value.Unhide(o.Value))
		if !isText {
			return nil, badTemplate.broken("The Value field of every Outputs member must evaluate to a String, and that of " + o.Name + " does not.")
		}
		outputs[i] = output{o.Name, text, textAt(value.Unhide(o.Export))}
	}
	return outputs, nil
}

// Ref implements template.Env.
func (e *evaluation) Ref(logicalID string) (any, error) {
	m := e.stack.resources[logicalID]
	if m == nil || e.foreseen[logicalID].mayReplace() {
		return value.Unknown{}, nil
	}
	return m.physicalID(), nil
}

// GetAtt implements template.Env.
func (e *evaluation) GetAtt(logicalID, attribute string) (any, error) {
	m, c := e.stack.resources[logicalID], e.foreseen[logicalID]
	if m == nil || c.mayReplace() {
		return value.Unknown{}, nil
	}
	t := m.facts()
	if name, isOutput := strings.CutPrefix(attribute, "Outputs."); t.Nested && isOutput {
		switch {
		case m.child.anyOutput:
			return e.region.placeholder(name), nil
		case c.action != "" && c.nested == nil:
			return value.Unknown{Maybe: true}, nil
		case c.action != "":
			return c.nested.output(name)
		}
		return m.child.output(name)
	}
	switch {
	case len(c.properties) > 0 && (t.Custom || t.AttributeMayChange(attribute, c.properties)):
		return value.Unknown{Maybe: true}, nil
	case m.simulated:
		return e.region.placeholder(attribute), nil
	case !t.Custom && !t.HasAttribute(attribute):
		return nil, fmt.Errorf("requested attribute %s does not exist in schema for %s", attribute, m.Type)
	}
	if v, found := t.Attribute(m.live.Instance, attribute); found {
		return v, nil
	}
	if !t.Custom {
		now, err := e.region.manage(m).Read(m.live.Identifier)
		if v, found := t.Attribute(now.Instance, attribute); found || err != nil {
			return v, err
		}
	}
	return nil, fmt.Errorf("resource %s has no attribute %s", logicalID, attribute)
}

func (s *stack) output(name string) (any, error) {
	for _, o := range s.outputs {
		if o.name == name {
			return o.value, nil
		}
	}
	return nil, fmt.Errorf("output '%s' not found in stack '%s'", name, s.id)
}

// ImportValue implements template.Env.
func (e *evaluation) ImportValue(name string) (any, error) {
	exported, found := e.region.exports()[name]
	switch {
	case found:
		e.imports[name] = true
		return exported.value, nil
	case e.foreseen != nil: // it may be there by the time that the change set is executed
		return value.Unknown{Maybe: true}, nil
	}
	return nil, noExport.broken(name)
}

// StackOutput implements template.Env.
func (e *evaluation) StackOutput(o template.StackOutput) (any, error) {
	g := e.region
	producer := g.service.region(g.ctx, cmp.Or(o.Account(), g.cloud.Account), o.Region).find(o.Stack)
	if producer == nil {
		return nil, noStack.broken(o.Stack)
	}
	return producer.output(o.Output)
}

// AZs implements template.Env.
func (e *evaluation) AZs(name string) (zones []string, err error) {
	out, err := cloud.Client(e.region.cloud.In(name), ec2.NewFromConfig).DescribeAvailabilityZones(e.region.ctx, nil)
	if err != nil {
		return nil, err
	}
	for _, zone := range out.AvailabilityZones {
		zones = append(zones, aws.ToString(zone.ZoneName))
	}
	return zones, nil
}

// SSM implements template.Env.
func (e *evaluation) SSM(name string) (v any, secure bool, err error) {
	stored, err := e.region.storedValue(e.definition, name)
	return stored.text, stored.secure, err
}

func (g *region) storedValue(d *definition, name string) (storedValue, error) {
	if stored, found := d.stored[name]; found {
		return stored, nil
	}
	stored, err := g.readParameter(name)
	if err == nil {
		d.stored[name] = stored
	}
	return stored, err
}

func (g *region) readParameter(name string) (storedValue, error) {
	out, err := cloud.Client(g.cloud, ssm.NewFromConfig).GetParameter(g.ctx, &ssm.GetParameterInput{Name: &name, WithDecryption: new(true)})
	if err != nil {
		return storedValue{}, unfetched.broken(name)
	}
	return storedValue{aws.ToString(out.Parameter.Value), out.Parameter.Type == "SecureString"}, nil
}

// revealed is a resource's properties with the secrets that they refer to.
func (g *region) revealed(m *member) (value.Object, error) {
	return (&value.Revealer{Fetch: g.fetchSecret}).Reveal(m.tagged())
}

func (g *region) fetchSecret(ref value.Reference) (string, error) {
	if ref.Service != value.SecretsManager {
		stored, err := g.readParameter(strings.TrimSuffix(ref.ID+":"+ref.Version, ":"))
		return stored.text, err
	}
	get := &secretsmanager.GetSecretValueInput{SecretId: &ref.ID}
	if ref.Version != "" {
		get.VersionId = &ref.Version
	} else if ref.Stage != "" {
		get.VersionStage = &ref.Stage
	}
	out, err := cloud.Client(g.cloud.In(cmp.Or(ref.Region, g.cloud.Region)), secretsmanager.NewFromConfig).GetSecretValue(g.ctx, get)
	if err != nil {
		return "", err
	}
	if ref.JSONKey == "" {
		return aws.ToString(out.SecretString), nil
	}
	var keys value.Object
	_ = value.Decode([]byte(aws.ToString(out.SecretString)), &keys) // a secret that is not JSON has no key
	switch {
	case keys[ref.JSONKey] != nil:
		return textAt(keys, ref.JSONKey), nil
	case g.service.Simulate: // nothing attaches a secret to its database here
		return value.Placeholder, nil
	}
	return "", fmt.Errorf("could not find a value associated with JSONKey %s in SecretString", ref.JSONKey)
}
