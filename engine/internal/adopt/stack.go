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
	prefix string       // of its resources' keys
	was    *state.Stack // its state before the import, which may be empty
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
	// needsWrapper says that it was not imported, as only the CloudFormation route can manage it.
	needsWrapper bool
	// attributeWanted says that the template reads an attribute that its record lacks.
	attributeWanted atomic.Bool
}

func (s *survey) newStack(id state.ID, source *cfn.Stack) *stack {
	_, prefix, _ := strings.Cut(id.Name+"~", "~")
	return &stack{
		survey: s, id: id, prefix: prefix, was: cmp.Or(s.tree[id], state.New(id)), source: source, byID: map[string]*finding{},
	}
}

// identity is that of the CloudFormation stack, as the resources may be named from it.
// A stack that has state already, or no source, has the one that a deploy would use.
func (s *stack) identity(ofDeploy state.Identity) state.Identity {
	if s.tree[s.id] != nil || s.source == nil {
		return ofDeploy
	}
	return state.IdentityFromARN(s.source.ID)
}

// bind makes a finding for each of the template's resources, and checks them against the source and the ids given.
// err is that of making the unit.
func (s *stack) bind(unit *plan.Unit, err error) error {
	s.unit = unit
	if err == nil {
		err = s.addFindings()
	}
	if err == nil && s.migrating {
		err = cmp.Or(s.refuseHidden(), s.checkNestedRows())
	}
	if err != nil {
		return fault.Join(fault.At(err, fault.PlanFailed, s.id.Name, ""))
	}
	var unknown []string
	for _, key := range value.Keys(s.given) {
		if s.lacksResourceFor(key) {
			unknown = append(unknown, key)
		}
	}
	return unknownKeys(s.id, unknown)
}

func (s *stack) addFindings() error {
	resources, err := s.unit.Ordered()
	for _, r := range resources {
		t := catalog.Lookup(r.Type)
		if t.Nested && s.unit.NestedByURL(r.LogicalID) {
			t = t.Wrapped()
		}
		f := &finding{Resource: r, stack: s, t: t, form: t.Import(), done: make(chan struct{})}
		f.row = events.ImportRow{Stack: s.id.Name, LogicalID: r.LogicalID, Key: s.prefix + r.LogicalID, ResourceType: r.Type}
		s.findings = append(s.findings, f)
		s.byID[r.LogicalID] = f
	}
	return err
}

// checkNestedRows makes sure that the template and the source have the same nested stacks.
func (s *stack) checkNestedRows() error {
	ours := slices.DeleteFunc(value.Keys(s.byID), func(logicalID string) bool { return !s.byID[logicalID].t.Nested })
	theirs := s.source.NestedRows()
	if slices.Equal(ours, theirs) {
		return nil
	}
	return fault.New(fault.MigrationFailed, "Deploy this version of the app with CloudFormation first.",
		"its template has the nested stacks [%s], and the CloudFormation stack has [%s]",
		strings.Join(ours, ", "), strings.Join(theirs, ", "))
}

// lacksResourceFor reports whether a key leads into this stack, and to nothing there that takes an id.
func (s *stack) lacksResourceFor(key string) bool {
	rest, ours := strings.CutPrefix(key, s.prefix)
	if !ours {
		return false
	}
	logicalID, _, goesDeeper := strings.Cut(rest, "~")
	f := s.byID[logicalID]
	if f == nil {
		return true
	}
	descends := s.migrating && f.t.Nested
	return goesDeeper != descends
}

// isGiven reports whether the user has given the resource's id.
func (f *finding) isGiven() bool {
	_, given := f.stack.given[f.row.Key]
	return given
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
	outputs = slices.DeleteFunc(outputs, func(o template.Output) bool { return !value.Known(o.Value) })
	s.outputs = plan.PublishOutputs(outputs)
	for _, f := range s.findings {
		f.awaitData()
	}
	return cmp.Or(s.ctx.Err(), errors.Join(errs...))
}

// examine gives an error only if the whole import must stop.
func (f *finding) examine() error {
	s := f.stack
	if s.selective && !f.isGiven() {
		f.row.Outcome, f.row.Reason = events.ImportOutOfScope, "the next deploy creates it"
		if s.was.Resources[f.LogicalID] != nil {
			f.row.Reason = "its record stays"
		}
		return nil
	}
	if f.t.Nested && !s.migrating {
		const reason = "a nested stack is only imported by a migration"
		const next = "Pass --migrate-from-cloudformation if CloudFormation has the stack. Otherwise the next deploy creates it."
		f.miss(&miss{events.ImportUnsupported, reason, next})
		return nil
	}
	env := &lenient{Env: s.env(), stack: s}
	var err error
	f.props, err = s.unit.With(env).Properties(f.LogicalID)
	f.lacking = env.lacking
	switch {
	case f.t.Nested && err != nil:
		return fault.Join(fault.At(err, fault.PlanFailed, s.id.Name, f.LogicalID))
	case f.t.Nested:
		return f.descend()
	case err != nil:
		f.miss(&miss{events.ImportFailed, brief(err), fault.List(err, "")[0].Next})
		return nil
	}
	s.slots <- struct{}{}
	defer func() { <-s.slots }()
	if record, err := f.find(); err != nil {
		f.miss(err)
	} else {
		f.keep(record)
	}
	return nil
}

// descend examines a nested stack in the place of its row.
func (f *finding) descend() error {
	s := f.stack
	f.nested = s.newStack(s.id.Child(f.LogicalID), s.source.Resource(f.LogicalID).Nested)
	ofDeploy := s.unit.NestedIdentity(s.run, f.LogicalID, s.tree[f.nested.id], s.was.Resources[f.LogicalID])
	identity := f.nested.identity(ofDeploy)
	if err := f.nested.bind(s.unit.Nested(f.LogicalID, identity, f.props, f.nested.env())); err != nil {
		return err
	}
	if err := f.nested.examine(); err != nil {
		return err
	}
	props, _ := resolved(f.props, nil)
	r := plan.Desired(f.Resource, props, f.dependencies(), nil)
	r.PhysicalID = plan.NestedID(f.nested.id, identity, s.app.Account)
	r.Attributes = plan.RowAttributes(f.nested.outputs.Named)
	f.keep(r)
	f.row.MappingID = ""
	return nil
}

// withNested is the stack and its nested stacks, each before its own.
func (s *stack) withNested() []*stack {
	all := []*stack{s}
	for _, f := range s.findings {
		if f.nested != nil {
			all = append(all, f.nested.withNested()...)
		}
	}
	return all
}

func (f *finding) keep(r *state.Record) {
	f.record = r
	f.row.Outcome, f.row.PhysicalID, f.row.MappingID = events.Imported, r.PhysicalID, f.form.Again(r.Instance())
	if r.Wrapped() {
		f.row.MappingID = r.Wrapper()
	}
}

func (f *finding) warn(code fault.Code, next, format string, args ...any) {
	p := fault.New(code, next, format, args...)
	p.Stack, p.Resource = f.row.Stack, f.LogicalID
	f.warnings = append(f.warnings, *p)
}
