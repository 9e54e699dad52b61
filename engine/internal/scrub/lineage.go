package scrub

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// tracer starts a reference that stands for a secret from upstream. It travels through a
// template like any other, and its number tells by which stacks it came.
const tracer = "{{resolve:ssm-secure:" + template.Gap

// producer is a stack whose template is evaluated only to see which outputs bear secrets.
type producer struct {
	env
	template.Sketch
	tree             *assembly.Tree
	outputs          map[string]string       // logical name, by each key that state may have
	hasUnknownExport bool                    // an export's name cannot be computed
	lineages         map[string]*lineage     // by logical name
	rows             map[string]value.Object // properties, by logical id
}

// lineage is how secrets reach an output.
type lineage struct {
	stacks     []string // top-level, origin first
	references []string // each tied to the region of the stack whose template has it
}

// tracing is the template.Env of a producer.
type tracing struct {
	env
	p *producer
}

// GetAtt follows a nested stack's output into its template, and takes any other attribute for
// the property of its name.
func (t tracing) GetAtt(logicalID, name string) (any, error) {
	if output, ok := strings.CutPrefix(name, plan.OutputPrefix); ok {
		return t.trace(t.lineageOf(t.Stack.Child(logicalID), output))
	}
	if v := t.p.properties(logicalID)[name]; value.HasSecret(v) {
		return v, nil
	}
	return nil, errUnknown
}

func (p *producer) properties(logicalID string) value.Object {
	if _, visited := p.rows[logicalID]; !visited {
		p.rows[logicalID] = nil
		p.rows[logicalID], _ = p.Properties(logicalID) // a template past a limit is refused in its own turn
	}
	return p.rows[logicalID]
}

// SSM never fails, as a parameter that cannot be read is not known to be secret.
func (t tracing) SSM(name string) (any, bool, error) {
	if v, secure, err := t.env.SSM(name); err == nil {
		return v, secure, nil
	}
	return template.Gap, false, nil
}

// trace gives a new tracer for a lineage.
func (s *Scrubber) trace(line *lineage) (any, error) {
	if line == nil {
		return nil, errUnknown
	}
	reference := tracer + strconv.Itoa(len(s.traced)) + "}}"
	s.traced[reference] = line
	return reference, nil
}

// lineageOf tells how a secret reaches an output or export. It is nil if the templates show none.
func (s *Scrubber) lineageOf(id state.ID, key string) *lineage {
	p := s.producer(id)
	if p == nil || p.outputs[key] == "" {
		return nil
	}
	return p.lineage(p.outputs[key])
}

// possibleLineage is lineageOf, but takes a key that the template does not show for an export whose
// name cannot be computed. Any output that bears a secret may then be the one.
func (s *Scrubber) possibleLineage(id state.ID, key string) *lineage {
	p := s.producer(id)
	if p == nil || p.outputs[key] != "" || !p.hasUnknownExport {
		return s.lineageOf(id, key)
	}
	for _, name := range p.OutputNames() {
		if line := p.lineage(name); line != nil {
			return line
		}
	}
	return nil
}

func (p *producer) lineage(output string) *lineage {
	if line, visited := p.lineages[output]; visited {
		return line
	}
	p.lineages[output] = nil
	var line lineage
	v, _ := p.Output(output) // as in properties
	for _, text := range texts(value.Unhide(v)) {
		for _, reference := range references(text) {
			from := cmp.Or(p.traced[reference], &lineage{references: []string{inRegion(reference, p.Stack.Region)}})
			line.stacks = append(line.stacks, from.stacks...)
			line.references = append(line.references, from.references...)
		}
	}
	if len(line.references) > 0 {
		self := p.Stack.Root().Name
		line.stacks = append(slices.DeleteFunc(line.stacks, func(name string) bool { return name == self }), self)
		p.lineages[output] = &lineage{distinct(line.stacks), distinct(line.references)}
	}
	return p.lineages[output]
}

// exposed tells how a secret reaches a value that its producer stores in the clear, or partly so.
func (s *Scrubber) exposed(found plan.Found, key string) *lineage {
	line := s.possibleLineage(found.Source, key)
	if line == nil || !value.HasSecret(found.Value) {
		return line
	}
	for _, reference := range line.references {
		ref, err := value.ParseReference(reference)
		if err != nil || template.HasGap(reference) {
			continue
		}
		current := secrets{s.resolve(found.Source.Region, ref).secret}
		if current.within(found.Value) {
			return line
		}
	}
	return nil
}

// producer binds a stack of the app, or is nil.
func (s *Scrubber) producer(id state.ID) *producer {
	p, visited := s.producers[id]
	if visited {
		return p
	}
	s.producers[id] = nil
	p = &producer{outputs: map[string]string{}, lineages: map[string]*lineage{}, rows: map[string]value.Object{}}
	var params value.Object
	if parentID, row, nested := id.Parent(); !nested && s.App[id] != nil {
		p.tree, params = s.App[id].Tree, s.App[id].Parameters
	} else if nested && s.producer(parentID) != nil {
		parent := s.producer(parentID)
		p.tree, params = parent.tree.Nested[row], passedParameters(parent.properties(row))
	}
	if p.tree == nil {
		return nil
	}
	p.env = s.env(id, nil, p.upstream)
	// Only names built from its identity depend on its state, and reading a value reports the error.
	stored, _ := s.Store.State(s.ctx, id)
	var err error
	p.Sketch, err = template.NewSketch(p.tree.Template, s.identity(id, stored), params, tracing{p.env, p})
	if err != nil {
		return nil
	}
	p.indexOutputs()
	s.producers[id] = p
	return p
}

// indexOutputs notes each output under its export's name and its own, which wins.
func (p *producer) indexOutputs() {
	for _, name := range p.OutputNames() {
		export, _ := p.Export(name) // as in properties
		if text, ok := value.Unhide(export).(string); ok && !template.HasGap(text) && !value.HasReference(text) {
			p.outputs[text], p.outputs[state.ApartKey(text)] = name, name
		} else if export != nil {
			p.hasUnknownExport = true
		}
	}
	for _, name := range p.OutputNames() {
		p.outputs[name] = name
	}
}

// upstream follows a read whose names the template spells out.
func (p *producer) upstream(r read) (any, error) {
	t := p.tree.Template
	literalExport := t.Spells("Fn::ImportValue", r.export)
	literalOutput := t.Spells("Fn::GetStackOutput", r.Stack, "StackName") &&
		t.Spells("Fn::GetStackOutput", r.Output, "OutputName")
	if !literalExport && !literalOutput {
		return nil, errUnknown
	}
	if found, err := p.stored(r); err == nil && found.Source.Name != "" {
		return p.trace(p.lineageOf(found.Source, r.key()))
	}
	return nil, errUnknown
}

func distinct[T comparable](list []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(list, func(item T) bool {
		again := seen[item]
		seen[item] = true
		return again
	})
}
