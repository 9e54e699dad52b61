package appcontext

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
)

// maxRounds stops an app that asks for a new key each time. One lookup may lead to the next, but seldom five in a row.
const maxRounds = 20

// Synthesis runs an app until it has all the context that it can get.
type Synthesis struct {
	// App synthesizes into Dir, with these values over its other context.
	App func(ctx context.Context, values map[string]json.RawMessage) error
	Dir string
	// File keeps the answers.
	File string
	// Find answers a lookup. It is called from several goroutines.
	Find func(context.Context, assembly.Lookup) (json.RawMessage, error)
	// Rehearses reports whether Find makes its answers up. They are then not saved, and the assembly is marked.
	Rehearses func() bool
	Say       func(format string, args ...any)

	values   map[string]json.RawMessage
	failures map[string]string // the reason, by key
	standIns []assembly.Lookup
}

// Run gives the keys that got stand-ins. A lookup that fails is no error here: the assembly says which stacks it stops.
func (s *Synthesis) Run(ctx context.Context) (standIns []string, err error) {
	s.values, s.failures, s.standIns = map[string]json.RawMessage{}, map[string]string{}, nil
	for round := 1; ; round++ {
		missing, appErr := s.synthesize(ctx)
		fresh := slices.DeleteFunc(slices.Clone(missing), func(l assembly.Lookup) bool { return s.values[l.Key] != nil })
		switch {
		case len(fresh) == 0:
			s.sayFailures(missing)
			return keysOf(s.standIns), appErr
		case round == maxRounds:
			return nil, fault.New(fault.SynthFailed, "See that the lookup's options are the same in each synthesis.",
				"after %d rounds the app still asks for new context, such as %s", round, fresh[0].Key)
		}
		if err := s.answer(ctx, fresh); err != nil {
			return nil, err
		}
	}
}

// synthesize gives the lookups also of an app that fails once it has written its assembly, as dummy values may be why.
func (s *Synthesis) synthesize(ctx context.Context) ([]assembly.Lookup, error) {
	values := maps.Clone(s.values)
	if len(s.failures) > 0 { // or one stack's failed lookup would fail them all
		values["@aws-cdk/core:failSynthOnValidationErrors"] = json.RawMessage("false")
	}
	if len(s.standIns) > 0 {
		if err := BeginRehearsal(s.Dir); err != nil {
			return nil, unwritable(err)
		}
	}
	if len(s.values) > 0 {
		// The last round's report judged dummy values, and an app with nothing to report may not replace it.
		if err := os.Remove(filepath.Join(s.Dir, "validation-report.json")); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, unwritable(err)
		}
	}
	before := s.manifestTime()
	appErr := s.App(ctx, values)
	rewritten := !s.manifestTime().Equal(before)
	if appErr != nil && !rewritten {
		return nil, appErr
	}
	opened, err := assembly.OpenDir(s.Dir)
	if err != nil {
		return nil, appErr // whoever uses the assembly says what is wrong with it
	}
	_ = opened.Close() // it was only read
	if err := Finish(s.Dir, s.standIns); err != nil {
		return nil, unwritable(err)
	}
	return slices.DeleteFunc(opened.Missing, func(l assembly.Lookup) bool { return l.StandIn }), appErr
}

func unwritable(err error) error {
	return fault.New(fault.UnwritableFile, "Choose another folder with --output.", "%v", err)
}

func (s *Synthesis) manifestTime() time.Time {
	info, err := os.Stat(filepath.Join(s.Dir, "manifest.json"))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func (s *Synthesis) answer(ctx context.Context, lookups []assembly.Lookup) error {
	values, errs := s.findAll(ctx, lookups)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	var found []Answer
	for i, l := range lookups {
		if errs[i] != nil {
			s.failures[l.Key] = reason(errs[i])
			s.values[l.Key] = Failure(l, s.failures[l.Key])
			continue
		}
		s.values[l.Key], found = values[i], append(found, Answer{l, values[i]})
	}
	if len(found) == 0 {
		return nil
	}
	if s.Rehearses() {
		for _, a := range found {
			s.Say("Using a stand-in, which is not saved, for %s", a.Key)
			s.standIns = append(s.standIns, a.Lookup)
		}
		return nil
	}
	if err := Save(s.File, found); err != nil {
		return err
	}
	for _, a := range found {
		s.Say("Looked up %s", a.Key)
	}
	s.Say("Saved in %s. Commit it, so that every synthesis sees the same.", s.File)
	return nil
}

func (s *Synthesis) findAll(ctx context.Context, lookups []assembly.Lookup) ([]json.RawMessage, []error) {
	const atOnce = 4 // Route 53 allows an account five calls a second
	values, errs := make([]json.RawMessage, len(lookups)), make([]error, len(lookups))
	var all errgroup.Group
	all.SetLimit(atOnce)
	for i, l := range lookups {
		all.Go(func() error { values[i], errs[i] = s.Find(ctx, l); return nil })
	}
	_ = all.Wait() // none fails
	return values, errs
}

func reason(err error) string {
	problem := fault.List(err, fault.AWSError)[0]
	if problem.Account != "" {
		problem.Message = "account " + problem.Account + ": " + problem.Message
	}
	return strings.TrimSuffix(problem.Message+". "+problem.Next, ". ")
}

// sayFailures leaves out those that the app no longer asks for, as they came of another lookup's dummy value.
func (s *Synthesis) sayFailures(missing []assembly.Lookup) {
	for _, l := range missing {
		if why, failed := s.failures[l.Key]; failed {
			s.Say("Warning: %s", l.Failure(why))
		}
	}
}

func keysOf(lookups []assembly.Lookup) []string {
	keys := make([]string, len(lookups))
	for i, l := range lookups {
		keys[i] = l.Key
	}
	return keys
}
