package command

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// This file finds the stacks of a request that names resources, and no stack.

// holder is a top-level stack that has state, and a name of the request that means something in it.
type holder struct {
	root state.ID
	name string
}

// Holding gives the names of resources that the account has stacks for, by top-level stack, and the input of those stacks.
func (s *Survey) Holding() (map[state.ID][]string, plan.Input, error) {
	names := map[state.ID][]string{}
	for _, h := range s.holders {
		names[h.root] = append(names[h.root], h.name)
	}
	in, err := s.Input(slices.SortedFunc(maps.Keys(names), state.ID.Compare), nil)
	return names, in, err
}

// dealResources gives each survey the names that its account has stacks for, and drops those that are left with none.
func (c *Scope) dealResources(names []string) error {
	errs := make([]error, len(c.Surveys))
	eachAccount(c.Surveys, func(i int, s *Survey) { s.holders, errs[i] = s.findHolders(names) })
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	accounts := map[string][]string{}
	for _, s := range c.Surveys {
		for _, h := range s.holders {
			accounts[h.name] = append(accounts[h.name], s.App.Account)
		}
	}
	var refusals []error
	for _, name := range names {
		switch in := accounts[name]; {
		case len(in) == 0:
			refusals = append(refusals, fault.New(fault.StackNotFound,
				"Begin with a stack's name; `stackrun state list` shows them. For a stack in another account, pass --account.",
				"no stack with state has %q", name))
		case len(in) > 1 && len(c.App.Request.Account) == 0:
			refusals = append(refusals, fault.New(fault.StackAmbiguous, "Pick with --account.",
				"the stack of %s has state in the accounts %s", name, strings.Join(in, ", ")))
		}
	}
	c.Surveys = slices.DeleteFunc(c.Surveys, func(s *Survey) bool { return len(s.holders) == 0 })
	return errors.Join(refusals...)
}

func (s *Survey) findHolders(names []string) ([]holder, error) {
	stored, err := s.listStored()
	if err != nil {
		return nil, err
	}
	var holders []holder
	for _, name := range names {
		roots, err := s.stacksNamedIn(name, stored)
		if fault.Is(err, fault.StackNotFound) {
			roots, err = s.stacksWithPath(name, stored)
		}
		if err != nil {
			return nil, err
		}
		if len(roots) > 1 {
			return nil, fault.New(fault.StackAmbiguous, "Begin with the stack's name, and pick its region with --stack-region.",
				"%s is in %s and in %s", name, roots[0], roots[1])
		}
		for _, root := range roots {
			holders = append(holders, holder{root, name})
		}
	}
	return holders, nil
}

// stacksNamedIn gives the top-level stacks whose name a resource's begins with.
func (s *Survey) stacksNamedIn(name string, stored []state.ID) ([]state.ID, error) {
	first, _, _ := strings.Cut(name, "/")
	if isPattern(first) {
		return nil, fault.New(fault.UsageError, "Name the stack in full.", "%q has a wildcard in the place of a stack", name)
	}
	return s.match(state.ID{Name: first}.Root().Name, stored)
}

// stacksWithPath reads all state to find a path that begins with a stage, or with a construct that its stack is not named for.
func (s *Survey) stacksWithPath(name string, stored []state.ID) ([]state.ID, error) {
	// The plan must not go by this scan, which comes before it has looked at any lease.
	all, err := s.Installation.ReadOnlyWorld(s.Ctx, s.App.Request).States()
	var roots []state.ID
	for _, stack := range all {
		id := stack.ID()
		paths := s.App.Paths(map[state.ID]state.Tree{id.Root(): {id: stack}})
		if slices.Contains(stored, id) && len(paths.Below(name)) > 0 {
			roots = append(roots, id.Root())
		}
	}
	return Distinct(roots), err
}
