package scrub

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Source is what a top-level stack was deployed from.
type Source struct {
	ID         state.ID
	Tree       *assembly.Tree
	Parameters value.Object
	Needs      []state.ID
	// Refusal says why there are no templates to go by.
	Refusal *events.Problem
}

// App is the stacks of one app. Scrub knows the templates of no others.
type App map[state.ID]*Source

// Open reads every stack of an assembly, as the selected ones may take secrets from any.
func Open(app *plan.App) (App, error) {
	var stacks []*assembly.Stack
	sources := App{}
	for _, s := range app.Assembly.Stacks {
		if app.Stack(app.ID(s)) != s {
			continue
		}
		source, err := Load(app, s)
		if err != nil {
			return nil, err
		}
		stacks = append(stacks, s)
		sources[source.ID] = source
	}
	for s, producers := range app.Producers(stacks) {
		for _, producer := range producers {
			sources[app.ID(s)].Needs = append(sources[app.ID(s)].Needs, app.ID(producer))
		}
	}
	return sources, nil
}

// treeFaults are the codes with which an assembly says that its files do not form a tree.
var treeFaults = []fault.Code{fault.InvalidAssembly, fault.PathOutsideAssembly, fault.LimitExceeded, fault.MissingFile}

// Load reads one stack of an assembly. An error is the storage's, and may be retried.
func Load(app *plan.App, s *assembly.Stack) (*Source, error) {
	source := &Source{ID: app.ID(s), Parameters: value.Object{}}
	contents, err := s.Load()
	if fault.Coded(err) {
		source.Refusal = &fault.List(err, "")[0]
		if slices.Contains(treeFaults, fault.Of(*source.Refusal)) {
			source.Refusal = fault.New(fault.ScrubNestedTemplateTreeMalformed, "Synthesize the app afresh, and scrub again.",
				"its templates cannot be used: %s", source.Refusal.Message)
		}
		return source, nil
	} else if err != nil {
		return nil, err
	}
	source.Tree, source.Parameters = contents.Tree, app.Parameters(s, contents.Tree.Template, nil)
	for _, d := range s.Dependencies {
		if app.AccountOf(d) == app.Account {
			source.Needs = append(source.Needs, app.ID(d))
		}
	}
	return source, nil
}

// Selection is the stacks that a request names.
type Selection struct {
	Stacks   []state.ID
	Refused  []events.ScrubResult
	Warnings []events.Problem
}

// Named gives the stacks, of any account, that the request names. A nested stack is only scrubbed with its tree.
func Named(app *plan.App) ([]*assembly.Stack, error) {
	patterns, warnings := topLevel(app.Request.Stacks)
	if included, _ := assembly.SplitPatterns(patterns); len(included) == 0 && len(warnings) > 0 {
		return nil, fault.Join(warnings)
	}
	return app.Named(patterns)
}

// topLevel leaves out the names of nested stacks, and gives a warning for each.
func topLevel(names []string) (patterns []string, warnings []events.Problem) {
	for _, name := range names {
		if top, _, nested := strings.Cut(name, "~"); nested {
			warnings = append(warnings, *fault.New(fault.NestedStackSelected, "Name "+top+" instead.",
				"%s is a nested stack, which is only scrubbed with its top-level stack", name))
		} else {
			patterns = append(patterns, name)
		}
	}
	return patterns, warnings
}

// Select picks those of the named stacks that are in the app's account.
func Select(app *plan.App) (Selection, error) {
	var chosen Selection
	_, chosen.Warnings = topLevel(app.Request.Stacks)
	stacks, err := Named(app)
	for _, s := range stacks {
		switch id := app.ID(s); {
		case app.AccountOf(s) != app.Account:
		case app.Stack(id) == s:
			chosen.Stacks = append(chosen.Stacks, id)
		default:
			why := fault.New(fault.DuplicateStack, "Rename one of them.",
				"%s and %s are both this stack in %s", app.Stack(id).DisplayPath, s.DisplayPath, id.Region)
			chosen.Refused = append(chosen.Refused, Refused(id, why))
		}
	}
	return chosen, err
}

// Order puts producers before their consumers, by the templates and by the reads that state
// has recorded. Stacks that read each other keep the order given.
func (a App) Order(stacks []state.ID, states map[state.ID]state.Tree) []state.ID {
	var order []state.ID
	seen, wanted := map[state.ID]bool{}, map[state.ID]bool{}
	var visit func(state.ID)
	visit = func(id state.ID) {
		if seen[id] {
			return
		}
		seen[id] = true
		for _, need := range a.Producers(id, states[id]) {
			visit(need)
		}
		if wanted[id] {
			order = append(order, id)
		}
	}
	for _, id := range stacks {
		wanted[id] = true
	}
	for _, id := range stacks {
		visit(id)
	}
	return order
}

// Producers lists the top-level stacks that one depends on or has read.
func (a App) Producers(id state.ID, tree state.Tree) []state.ID {
	var all []state.ID
	if source := a[id]; source != nil {
		all = slices.Clone(source.Needs)
	}
	for _, stack := range tree {
		for _, read := range stack.Reads() {
			all = append(all, read.Source().Root())
		}
	}
	slices.SortFunc(all, state.ID.Compare)
	return slices.DeleteFunc(slices.Compact(all), func(other state.ID) bool { return other == id })
}
