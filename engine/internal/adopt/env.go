package adopt

import (
	"cmp"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// env evaluates against the records that the stack will have. A mask stays a mask, as in a deploy's plan.
func (s *stack) env() plan.Env {
	return plan.Env{
		Stack: s.id, Outside: readRecorder{s.world, s}, Read: s.world.Attribute, Masked: func(error) {}, Record: s.recordOf,
	}
}

// found is the record that the survey has made of a resource so far, or nil.
func (s *stack) found(logicalID string) *state.Record {
	if f := s.byID[logicalID]; f != nil {
		return f.record
	}
	return nil
}

// recordOf is the record that the stack will have, or nil.
func (s *stack) recordOf(logicalID string) *state.Record {
	if r := s.found(logicalID); r != nil {
		return r
	}
	if old := s.was.Resources[logicalID]; old != nil && s.keeps(old) {
		return old
	}
	return nil
}

// keeps reports whether an old record stays although nothing is imported in its place. A nested
// stack's row does: without it, the resources in that stack's own file would be lost.
func (s *stack) keeps(old *state.Record) bool {
	return s.selective || !s.app.Request.Force || old.Facts().Nested
}

// lenient answers Unknown where a deploy would fail, and notes why. It serves one evaluation.
type lenient struct {
	plan.Env
	stack   *stack
	lacking []string
}

func (e *lenient) orUnknown(v any, err error, what string) (any, error) {
	if err == nil {
		return v, nil
	}
	if !slices.Contains(e.lacking, what) {
		e.lacking = append(e.lacking, what)
		slices.Sort(e.lacking)
	}
	return value.Unknown{}, nil
}

func (e *lenient) Ref(logicalID string) (any, error) {
	v, err := e.Env.Ref(logicalID)
	if f := e.stack.byID[logicalID]; err != nil && f.knownID != "" {
		return f.t.Ref(catalog.Instance{ID: f.knownID, Properties: f.props}), nil
	}
	return e.orUnknown(v, err, logicalID)
}

func (e *lenient) GetAtt(logicalID, name string) (any, error) {
	v, err := e.Env.GetAtt(logicalID, name)
	if err != nil && e.Record(logicalID) != nil {
		e.stack.byID[logicalID].attributeWanted.Store(true)
		return e.orUnknown(v, err, logicalID+"."+name)
	}
	return e.orUnknown(v, err, logicalID)
}

func (e *lenient) ImportValue(name string) (any, error) {
	v, err := e.Env.ImportValue(name)
	return e.orUnknown(v, err, "the export "+name)
}

func (e *lenient) StackOutput(o template.StackOutput) (any, error) {
	v, err := e.Env.StackOutput(o)
	return e.orUnknown(v, err, "the output "+o.Stack+"."+o.Output)
}

// readRecorder is the outside, which records what a stack reads of others.
type readRecorder struct {
	plan.Outside
	stack *stack
}

func (n readRecorder) note(found plan.Found, read state.Read) {
	n.stack.mu.Lock()
	defer n.stack.mu.Unlock()
	read.SourceStack, read.SourceRegion = cmp.Or(read.SourceStack, found.Source.Name), found.Source.Region
	if found.Source.Name != "" && !slices.ContainsFunc(n.stack.reads, read.Same) {
		n.stack.reads = append(n.stack.reads, read)
	}
}

func (n readRecorder) Export(region, name string) (plan.Found, error) {
	found, err := n.Outside.Export(region, name)
	n.note(found, state.Read{ExportName: name})
	return found, err
}

func (n readRecorder) StackOutput(o template.StackOutput) (plan.Found, error) {
	found, err := n.Outside.StackOutput(o)
	n.note(found, state.Read{SourceStack: o.Stack, OutputName: o.Output})
	return found, err
}
