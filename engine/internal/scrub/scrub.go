package scrub

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Mode is how far a Scrubber goes.
type Mode int

// The modes.
const (
	Look     Mode = iota // each stack is judged against the others as they are stored
	Rehearse             // nothing is written, but consumers see their producers scrubbed
	Write
)

// Options configure a Scrubber.
type Options struct {
	Store *store.Store
	// World must be the scrubber's alone: its warnings may quote a name that holds a secret.
	World   *lookup.World
	App     App
	Account string
	Mode    Mode
	// Purge has earlier versions that hold a secret reported, and in the mode Write deleted.
	Purge bool
	// Hold precedes each write for a top-level stack, and makes sure of its lease.
	Hold func(root state.ID) error
	Now  func() time.Time
}

// Scrubber examines one tree of stacks after another, during one handler call.
type Scrubber struct {
	Options
	ctx context.Context

	fetched   map[regional]fetched // by reference
	answers   map[any]answer       // by question
	producers map[state.ID]*producer
	traced    map[string]*lineage       // by the tracer that stands for it
	rewritten map[state.ID]*state.Stack // as consumers see them
	indexes   map[string]*index         // by region
	results   []*result
	// masking waits until a tree's references have converged: one may yet turn out to feed a NoEcho parameter.
	masking bool
}

// regional is a name in a region.
type regional struct{ region, name string }

// result keeps a stack's secrets beside its result, for the checks of the index as a whole.
type result struct {
	events.ScrubResult
	secrets secrets
	hidden  secrets  // also NoEcho values, which are only kept out of messages
	masked  []string // the outputs that are masks
}

// New starts a scrub.
func New(ctx context.Context, options Options) *Scrubber {
	return &Scrubber{
		Options: options, ctx: ctx,
		fetched: map[regional]fetched{}, answers: map[any]answer{},
		traced: map[string]*lineage{}, producers: map[state.ID]*producer{},
		rewritten: map[state.ID]*state.Stack{}, indexes: map[string]*index{},
	}
}

// Refused is the result of a stack that was not examined.
func Refused(id state.ID, why *events.Problem) events.ScrubResult {
	refusal := *why
	refusal.Stack = id.Name
	return events.ScrubResult{Stack: id.Name, Region: id.Region, Refusal: &refusal}
}

// Refuse reports that a tree is not examined at all.
func (s *Scrubber) Refuse(files Files, why *events.Problem) {
	for _, id := range distinct(append([]state.ID{files.Root}, files.IDs()...)) {
		s.results = append(s.results, &result{ScrubResult: Refused(id, why)})
	}
}

// Examine scrubs a tree. After an error, which is the store's or Hold's, it has no result and
// may be examined again.
func (s *Scrubber) Examine(files Files) error {
	if source := s.App[files.Root]; source.Refusal != nil {
		hasState := len(files.IDs()) > 0
		if hasState || fault.Of(*source.Refusal) == fault.ScrubNestedTemplateTreeMalformed {
			s.Refuse(files, source.Refusal)
		}
		return nil
	}
	units := s.units(files)
	s.converge(units)
	results, err := s.finish(units)
	err = cmp.Or(s.ctx.Err(), err) // a fetch that was cut short is no finding
	if err == nil {
		s.results = append(s.results, results...)
	}
	for _, u := range units {
		if s.Mode == Look || err != nil || u.refusal != nil {
			delete(s.rewritten, u.id)
		}
	}
	return err
}

func (s *Scrubber) units(files Files) []*unit {
	var units []*unit
	byID := map[state.ID]*unit{}
	for _, id := range files.IDs() {
		u := &unit{Scrubber: s, id: id, before: files.Tree[id], refusal: files.Damaged[id]}
		if parent, _, nested := id.Parent(); nested && byID[parent] != nil {
			u.parent = byID[parent]
			u.parent.children = append(u.parent.children, u)
		}
		units = append(units, u)
		byID[id] = u
	}
	return units
}

// unquotable are all the values that no message about the stack may quote.
func (u *unit) unquotable() secrets {
	all := u.secrets
	if u.sketched() {
		for _, text := range texts(value.Unhide(u.sketch.Hidden())) {
			all = all.with(newSecret(value.Mask, text))
		}
	}
	if u.parent != nil {
		all = all.with(u.parent.unquotable()...)
	}
	return all
}

// finish writes a tree that has converged, parents first, and checks what else holds its secrets.
func (s *Scrubber) finish(units []*unit) ([]*result, error) {
	var results []*result
	for _, u := range units {
		if u.refusal != nil {
			results = append(results, &result{ScrubResult: Refused(u.id, u.refusal)})
			continue
		}
		u.compare()
		u.findStale()
		r := &result{secrets: u.secrets, hidden: u.unquotable(), masked: maskedOutputs(u.after)}
		r.ScrubResult = events.ScrubResult{Stack: u.id.Name, Region: u.id.Region, Findings: u.findings, Notes: u.notes()}
		if err := u.save(r); err != nil {
			return nil, err
		}
		if err := errors.Join(u.checkIndex(r), u.checkOtherFiles(r), u.purge(r)); err != nil {
			return nil, err
		}
		results = append(results, r)
	}
	return results, nil
}

func maskedOutputs(stack *state.Stack) []string {
	return slices.DeleteFunc(value.Keys(stack.Outputs), func(key string) bool { return stack.Outputs[key] != value.Mask })
}

func (u *unit) save(r *result) error {
	if u.Mode != Write || !u.changed() {
		return nil
	}
	if err := cmp.Or(u.ctx.Err(), u.Hold(u.id.Root())); err != nil {
		return err
	}
	if err := u.Store.WriteState(u.ctx, u.after, u.Now()); err != nil {
		return err
	}
	for i, f := range r.Findings {
		r.Findings[i].Repaired = f.Repairable
	}
	return nil
}

// Close checks the indexes as a whole, and gives the results so far. selected are the top-level
// stacks of the whole run.
func (s *Scrubber) Close(selected []state.ID) ([]events.ScrubResult, error) {
	s.noteOthers(selected)
	err := s.purgeIndexes()
	var known secrets
	for _, r := range s.results {
		known = append(known, r.hidden...)
	}
	results := make([]events.ScrubResult, len(s.results))
	for i, r := range s.results {
		r.redact(known)
		results[i] = r.ScrubResult
	}
	return results, cmp.Or(s.ctx.Err(), err)
}

func (r *result) redact(known secrets) {
	var all []*string
	for i := range r.Findings {
		all = append(all, &r.Findings[i].Place, &r.Findings[i].Message)
	}
	for i := range r.Notes {
		all = append(all, &r.Notes[i])
	}
	for i := range r.Errors {
		all = append(all, &r.Errors[i].Message)
	}
	if r.Refusal != nil {
		all = append(all, &r.Refusal.Message)
	}
	for _, text := range all {
		*text = known.redact(*text)
	}
}
