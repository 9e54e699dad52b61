package plan

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Named gives the stacks, of any account, that the request names.
func (a *App) Named(patterns []string) ([]*assembly.Stack, error) {
	stacks, err := a.Assembly.Select(patterns, a.Request.All)
	if err != nil || len(a.Request.Account) == 0 {
		return stacks, err
	}
	for _, account := range a.Request.Account {
		if !slices.ContainsFunc(stacks, func(s *assembly.Stack) bool { return a.AccountOf(s) == account }) {
			return nil, fault.New(fault.StackNotFound, "`stackrun list --long` shows each stack's account.", "no selected stack is for account %s", account)
		}
	}
	return slices.DeleteFunc(stacks, func(s *assembly.Stack) bool { return !slices.Contains(a.Request.Account, a.AccountOf(s)) }), nil
}

// Select loads the stacks, of any account, that the request names, and gives them producers first.
// With dependencies, it adds the stacks that they need, unless the request excludes them.
func (a *App) Select(dependencies bool) ([]*assembly.Stack, error) {
	for _, name := range a.Request.Stacks {
		if top, _, nested := strings.Cut(name, "~"); nested {
			return nil, fault.New(nestedCode(a.Request.Command), "Name "+top+" instead.",
				"%s is a nested stack, which only changes with its parent", name)
		}
	}
	chosen, err := a.Named(a.Request.Stacks)
	if err != nil {
		return nil, err
	}
	if dependencies {
		chosen = assembly.WithDependencies(chosen, a.Request.Stacks)
	}
	if err := a.load(chosen); err != nil {
		return nil, err
	}
	producers := a.Producers(chosen)
	order, cycle := sorted(chosen, func(s *assembly.Stack) []*assembly.Stack { return producers[s] })
	if cycle != nil {
		names := make([]string, len(cycle))
		for i, s := range cycle {
			names[i] = s.Name
		}
		return nil, cycleError("stacks", names)
	}
	return order, nil
}

// load reads the stacks' files, and refuses two that would share a state file.
func (a *App) load(stacks []*assembly.Stack) error {
	var errs []error
	byPlace := map[Placed]*assembly.Stack{}
	for _, s := range stacks {
		if _, err := s.Load(); err != nil {
			errs = append(errs, fault.Join(fault.At(err, fault.AssemblyInvalid, s.Name, "")))
		}
		if other := byPlace[a.Place(s)]; other != nil {
			errs = append(errs, at(fault.New(fault.DuplicateStack, "Select one of them.",
				"%s and %s are both this stack in %s", other.DisplayPath, s.DisplayPath, a.ID(s).Region), s.Name, ""))
		}
		byPlace[a.Place(s)] = s
	}
	return errors.Join(errs...)
}

func nestedCode(c events.Command) fault.Code {
	if c == events.Destroy {
		return fault.NestedStackChildDirectDestroy
	}
	return fault.NestedStackSelected
}

// Producers gives, for each loaded stack, those among them that it depends on or reads. Exports do not cross accounts.
func (a *App) Producers(stacks []*assembly.Stack) map[*assembly.Stack][]*assembly.Stack {
	type export struct{ account, region, name string }
	exporters, named := map[export]*assembly.Stack{}, map[template.StackRead][]*assembly.Stack{}
	nameOf := func(s *assembly.Stack) template.StackRead {
		return template.StackRead{Name: s.Name, Account: a.AccountOf(s)}
	}
	for _, s := range stacks {
		named[nameOf(s)] = append(named[nameOf(s)], s)
		for _, t := range templates(s) {
			for _, name := range t.ExportNames() {
				exporters[export{a.AccountOf(s), a.ID(s).Region, name}] = s
			}
		}
	}
	all := map[*assembly.Stack][]*assembly.Stack{}
	for _, s := range stacks {
		producers := slices.DeleteFunc(slices.Clone(s.Dependencies), func(d *assembly.Stack) bool {
			return !slices.Contains(named[nameOf(d)], d)
		})
		for _, t := range templates(s) {
			imports, reads := t.CrossStackReads()
			for _, name := range imports {
				producers = append(producers, exporters[export{a.AccountOf(s), a.ID(s).Region, name}])
			}
			for _, read := range reads {
				read.Account = cmp.Or(read.Account, a.AccountOf(s))
				if len(named[read]) == 1 { // among namesakes, only the manifest can tell
					producers = append(producers, named[read][0])
				}
			}
		}
		all[s] = slices.DeleteFunc(producers, func(p *assembly.Stack) bool { return p == nil || p == s })
	}
	return all
}

// AccountOrder sorts the accounts of some stacks into levels, each after those that it needs. needs has, for a stack,
// those that must come first; the ones that are not among the stacks do not count.
func (a *App) AccountOrder(stacks []*assembly.Stack, needs map[*assembly.Stack][]*assembly.Stack) ([][]string, error) {
	among := map[*assembly.Stack]bool{}
	for _, s := range stacks {
		among[s] = true
	}
	needed := map[string][]string{}
	for _, s := range stacks {
		own := a.AccountOf(s)
		list := needed[own]
		for _, other := range needs[s] {
			if among[other] && a.AccountOf(other) != own {
				list = append(list, a.AccountOf(other))
			}
		}
		needed[own] = list
	}
	order, cycle := sorted(value.Keys(needed), func(account string) []string { return needed[account] })
	if cycle != nil {
		return nil, fault.New(fault.DependencyError, "Part the stacks with --wave, or run them one after another, so that no two accounts wait for each other.",
			"the stacks of these accounts depend on each other in a cycle: %s", strings.Join(cycle, " -> "))
	}
	var levels [][]string
	levelOf := map[string]int{}
	for _, account := range order {
		for _, other := range needed[account] {
			levelOf[account] = max(levelOf[account], levelOf[other]+1)
		}
		if levelOf[account] == len(levels) {
			levels = append(levels, nil)
		}
		levels[levelOf[account]] = append(levels[levelOf[account]], account)
	}
	return levels, nil
}

// othersDeclare reports whether a top-level stack that the run plans elsewhere has a resource, by its logical id or path.
func (a *App) othersDeclare(name string) bool {
	return slices.ContainsFunc(a.Others, func(s *assembly.Stack) bool {
		index := a.In(a.AccountOf(s)).Paths(map[state.ID]state.Tree{a.ID(s): nil})
		return templates(s)[0].HasResource(name) || len(index.Find(name)) > 0
	})
}
