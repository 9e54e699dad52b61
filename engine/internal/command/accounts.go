package command

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/policy"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// accountsAtOnce keeps a handler within its open files, as each account's bucket is a host of its own.
const accountsAtOnce = 8

// eachAccount is store.Each for work that fans out further.
func eachAccount[T any](items []T, f func(int, T)) {
	var group errgroup.Group
	group.SetLimit(accountsAtOnce)
	for i, item := range items {
		group.Go(func() error { f(i, item); return nil })
	}
	_ = group.Wait() // none fails
}

// limits is what the policy says of the run's app.
func (c *Scope) limits() policy.App {
	if c.Policy == nil {
		return policy.App{}
	}
	return c.Policy.App(c.Run.App)
}

// mayUse reports whether the installation lets the run work in an account.
func (c *Scope) mayUse(account string) bool {
	if listed := c.limits().Accounts; len(listed) > 0 {
		return slices.Contains(listed, account)
	}
	return c.Policy == nil || account == c.Home.Account || c.App.Rehearsal
}

// reach gives an account's installation. It asks once for each.
func (c *Scope) reach(account string) (*installation.Installation, error) {
	ask, _ := c.reached.LoadOrStore(account, sync.OnceValues(func() (*installation.Installation, error) {
		if c.mayUse(account) {
			return c.Home.Reach(c.Ctx, account)
		}
		problem := fault.New(fault.AccountMismatch,
			"Ask whoever keeps the pipeline's policy to list the account under `apps`, or select other stacks.",
			"the app %q may not deploy to it", c.Run.App)
		problem.Account = account
		return nil, problem
	}))
	return ask.(func() (*installation.Installation, error))()
}

// reachAll refuses, all together, the accounts that the run cannot work in. For a command that goes on
// without those, it gives their problems instead.
func (c *Scope) reachAll(accounts []string, staysHome bool) (unreached map[string]*events.Problem, err error) {
	if len(accounts) > plan.MaxAccounts {
		return nil, fault.New(fault.LimitExceeded, "Select fewer stacks.", "the run has over %d accounts", plan.MaxAccounts)
	}
	found, errs := make([]events.Account, len(accounts)), make([]error, len(accounts))
	eachAccount(accounts, func(i int, account string) {
		inst, err := c.reach(account)
		found[i].ID, errs[i] = account, err
		switch {
		case err != nil || staysHome:
		case inst == c.Home:
			found[i].Alias, errs[i] = inst.Alias(c.Ctx)
		default:
			found[i] = inst.Site.Account
		}
	})
	if !staysHome {
		c.Accounts = found
	}
	unreached = map[string]*events.Problem{}
	for i, err := range errs {
		if retry.MayHelp(err) {
			return nil, err
		}
		if err != nil && c.Command.Unreached != nil {
			unreached[accounts[i]], errs[i] = &fault.List(err, fault.AWSError)[0], nil
		}
	}
	return unreached, errors.Join(errs...)
}

// divideStored makes a survey for each account in which a command without an assembly has stacks to work on.
func (c *Scope) divideStored() error {
	accounts := slices.Clone([]string(c.App.Request.Account))
	if len(accounts) == 0 {
		accounts = slices.Clone(c.limits().Accounts)
	}
	if len(accounts) == 0 {
		accounts = []string{c.Home.Account}
	}
	slices.Sort(accounts)
	accounts = slices.Compact(accounts)
	if _, err := c.reachAll(accounts, slices.Equal(accounts, []string{c.Home.Account})); err != nil {
		return err
	}
	for _, account := range accounts {
		inst, _ := c.reach(account) // reachAll has seen the error
		c.Surveys = append(c.Surveys, c.newSurvey(inst, c.App.In(account)))
	}
	var err error
	if c.Command.Resources != nil {
		err = c.dealResources(c.Command.Resources(c.App.Request))
	} else if len(accounts) > 1 && len(c.App.Request.Stacks) > 0 {
		err = c.dealNames()
	}
	c.levels = [][]*Survey{c.Surveys}
	return err
}

// dealNames leaves each survey the names that its account has stacks for, and drops those that are left with none.
func (c *Scope) dealNames() error {
	held, errs := make([]events.List, len(c.Surveys)), make([]error, len(c.Surveys))
	eachAccount(c.Surveys, func(i int, s *Survey) { held[i], errs[i] = s.heldNames() })
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	holders := map[string][]string{}
	included, _ := assembly.SplitPatterns(c.App.Request.Stacks)
	for i, s := range c.Surveys {
		s.App.Request.Stacks, s.App.Request.All = held[i], s.App.Request.All || len(included) == 0
		for _, name := range held[i] {
			holders[name] = append(holders[name], s.App.Account)
		}
	}
	var refusals []error
	for _, name := range c.App.Request.Stacks {
		meansOneStack := !isPattern(name) && len(c.App.Request.Account) == 0
		switch accounts := holders[name]; {
		case len(accounts) == 0:
			refusals = append(refusals, fault.New(fault.StackNotFound, "See `stackrun state list`.",
				"no stack %q has state in any of the run's %d accounts", name, len(c.Surveys)))
		case len(accounts) > 1 && meansOneStack:
			refusals = append(refusals, fault.New(fault.StackAmbiguous, "Pick with --account.",
				"%s has state in the accounts %s", name, strings.Join(accounts, ", ")))
		}
	}
	c.Surveys = slices.DeleteFunc(c.Surveys, func(s *Survey) bool {
		includedHere, _ := assembly.SplitPatterns(s.App.Request.Stacks)
		return len(included) > 0 && len(includedHere) == 0
	})
	return errors.Join(refusals...)
}

// heldNames gives those of the request's names and patterns for which the account has a stack.
func (s *Survey) heldNames() (events.List, error) {
	all, err := s.listStored()
	if err != nil {
		return nil, err
	}
	var held events.List
	for _, name := range s.App.Request.Stacks {
		holds, err := s.holds(name, all)
		if holds {
			held = append(held, name)
		} else if !fault.Is(err, fault.StackNotFound) {
			return nil, err
		}
	}
	return held, nil
}

func (s *Survey) holds(name string, all []state.ID) (bool, error) {
	if pattern, isExclusion := strings.CutPrefix(name, "!"); isExclusion {
		err := checkExclusion(pattern, all)
		return err == nil, err
	}
	matches, err := s.match(name, all)
	return len(matches) > 0, err
}
