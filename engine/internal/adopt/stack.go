package adopt

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stackrun/stackrun/engine/internal/adopt/cfn"
	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// stack is the part of a survey about one top-level or nested stack.
type stack struct {
	*survey
	id     state.ID
	prefix string // of its resources' keys
	was    *state.Stack
	source *cfn.Stack
	unit   *plan.Unit

	findings []*finding // each after those that it reads
	byID     map[string]*finding
	outputs  plan.Published

	mu    sync.Mutex
	reads []state.Read
}

// finding is what became of one resource. Others read it once done is closed.
type finding struct {
	template.Resource
	stack *stack
	t     *catalog.Type
	form  catalog.ImportForm
	done  chan struct{}

	props value.Object
	// lacking says why some of props are not known.
	lacking []string

	row      events.ImportRow
	record   *state.Record // nil unless it was found
	knownID  string        // of a resource that could not be read
	nested   *stack
	warnings []events.Problem
	// asked says that the template reads an attribute that its record lacks.
	asked atomic.Bool
}

func (s *survey) newStack(id state.ID, source *cfn.Stack) *stack {
	_, prefix, _ := strings.Cut(id.Name+"~", "~")
	return &stack{survey: s, id: id, prefix: prefix, was: cmp.Or(s.tree[id], state.New(id)), source: source, byID: map[string]*finding{}}
}

// identity is that of the CloudFormation stack, as the resources may be named from it.
// A stack that has state already, or no source, has the one that a deploy would use.
func (s *stack) identity(ofDeploy state.Identity) state.Identity {
	if s.tree[s.id] != nil || s.source == nil {
		return ofDeploy
	}
	return state.IdentityFromARN(s.source.ID)
}

// bind lists the template's resources, and holds them against the ids given and the source.
func (s *stack) bind(unit *plan.Unit, err error) error {
	var resources []template.Resource
	if s.unit = unit; err == nil {
		resources, err = unit.Ordered()
	}
	var nested []string
	for _, r := range resources {
		t := catalog.Lookup(r.Type)
		f := &finding{Resource: r, stack: s, t: t, form: t.Import(), done: make(chan struct{})}
		f.row = events.ImportRow{Stack: s.id.Name, LogicalID: r.LogicalID, Key: s.prefix + r.LogicalID, ResourceType: r.Type}
		if s.findings, s.byID[r.LogicalID] = append(s.findings, f), f; t.Nested {
			nested = append(nested, r.LogicalID)
		}
	}
	if slices.Sort(nested); err == nil && s.migrating && !slices.Equal(nested, s.source.NestedRows()) {
		err = fault.New(cfn.Code, "Deploy this version of the app with CloudFormation first.",
			"its template has the nested stacks [%s], and the CloudFormation stack has [%s]", strings.Join(nested, ", "), strings.Join(s.source.NestedRows(), ", "))
	}
	if err != nil {
		return fault.Join(fault.At(err, "PLAN_FAILED", s.id.Name, ""))
	}
	return unknownKeys(s.id, slices.DeleteFunc(value.Keys(s.given), func(key string) bool {
		rest, ours := strings.CutPrefix(key, s.prefix)
		logicalID, _, deeper := strings.Cut(rest, "~")
		return !ours || s.byID[logicalID] != nil && deeper == (s.migrating && s.byID[logicalID].t.Nested)
	}))
}

// examine looks at each resource as soon as those that it reads are known.
func (s *stack) examine() error {
	errs := make([]error, len(s.findings))
	var group sync.WaitGroup
	for i, f := range s.findings {
		group.Go(func() {
			defer close(f.done)
			for _, other := range f.Reads {
				<-s.byID[other].done
			}
			errs[i] = f.examine()
		})
	}
	group.Wait()
	// An output that cannot be evaluated is left to the next deploy.
	outputs, _ := s.unit.With(&lenient{Env: s.env(), stack: s}).Outputs()
	s.outputs = plan.PublishOutputs(slices.DeleteFunc(outputs, func(o template.Output) bool { return !value.Known(o.Value) }))
	for _, f := range s.findings {
		f.awaitData()
	}
	return cmp.Or(s.ctx.Err(), errors.Join(errs...))
}

// examine gives an error only if the whole import must stop.
func (f *finding) examine() error {
	s := f.stack
	if _, listed := s.given[f.row.Key]; s.selective && !listed {
		f.row.Outcome, f.row.Reason = events.ImportOutOfScope, "the next deploy creates it"
		if s.was.Resources[f.LogicalID] != nil {
			f.row.Reason = "its record stays"
		}
		return nil
	} else if f.t.Nested && !s.migrating {
		f.miss(&miss{events.ImportUnsupported, "a nested stack is only imported by a migration", "Pass --migrate-from-cloudformation."})
		return nil
	}
	env := &lenient{Env: s.env(), stack: s}
	var err error
	f.props, err = s.unit.With(env).Properties(f.LogicalID)
	f.lacking = env.lacking
	switch {
	case f.t.Nested && err != nil:
		return fault.Join(fault.At(err, "PLAN_FAILED", s.id.Name, f.LogicalID))
	case f.t.Nested:
		return f.descend()
	case err != nil:
		f.miss(&miss{events.ImportFailed, brief(err), fault.List(err, "")[0].Next})
		return nil
	}
	s.turns <- struct{}{}
	defer func() { <-s.turns }()
	if live, err := f.locate(); err != nil {
		f.miss(err)
	} else {
		f.keep(f.recordOf(live))
	}
	return nil
}

// descend examines a nested stack in the place of its row.
func (f *finding) descend() error {
	s := f.stack
	f.nested = s.newStack(s.id.Child(f.LogicalID), s.source.Resource(f.LogicalID).Nested)
	identity := f.nested.identity(s.unit.NestedIdentity(s.run, f.LogicalID, s.tree[f.nested.id], s.was.Resources[f.LogicalID]))
	err := f.nested.bind(s.unit.Nested(f.LogicalID, identity, f.props, f.nested.env()))
	if err == nil {
		err = f.nested.examine()
	}
	if err == nil {
		props, _ := resolved(f.props, nil)
		r := plan.Desired(f.Resource, props, f.dependencies(), nil)
		r.PhysicalID, r.Attributes = plan.NestedID(f.nested.id, identity, s.app.Account), plan.RowAttributes(f.nested.outputs.Named)
		f.keep(r)
		f.row.MappingID = ""
	}
	return err
}

// family is the stack and its nested stacks, each before its own.
func (s *stack) family() []*stack {
	all := []*stack{s}
	for _, f := range s.findings {
		if f.nested != nil {
			all = append(all, f.nested.family()...)
		}
	}
	return all
}

func (f *finding) keep(r *state.Record) {
	f.record, f.row.Outcome, f.row.PhysicalID, f.row.MappingID = r, events.Imported, r.PhysicalID, f.form.Again(r.Instance())
}

func (f *finding) warn(code, next, format string, args ...any) {
	p := fault.New(code, next, format, args...)
	p.Stack, p.Resource = f.row.Stack, f.LogicalID
	f.warnings = append(f.warnings, *p)
}
