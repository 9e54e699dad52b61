package command

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/approval"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/policy"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Plan divides the round, plans each account, and gives the one plan of all.
func (c *Scope) Plan() (*plan.Plan, error) {
	if err := c.Divide(); err != nil {
		return nil, err
	}
	c.planned = map[string]*plan.Plan{}
	var all []*plan.Plan
	for _, level := range c.levels {
		plans, err := c.planLevel(level)
		if err != nil {
			return nil, err
		}
		if plans[0].Provisional { // what the later levels read cannot be known yet
			all = plans
			break
		}
		all = append(all, plans...)
		for i, s := range level {
			c.planned[s.App.Account] = plans[i]
		}
	}
	p := all[0]
	if len(c.Accounts) > 0 {
		p = plan.Join(c.App.Request, all, c.order())
	}
	p.Review.Wave, p.Review.Waves = c.Wave, len(c.Waves)
	if err := c.protectStaying(p); err != nil {
		return nil, err
	}
	if err := c.planBakes(p); err != nil {
		return nil, err
	}
	return p, nil
}

// protectStaying refuses to destroy a stack from under one in another account that the run leaves standing.
func (c *Scope) protectStaying(p *plan.Plan) error {
	if !c.Command.ConsumersFirst || c.App.Request.IgnoreProtectedDependents {
		return nil
	}
	var problems []events.Problem
	for _, consumer := range c.App.Assembly.Stacks {
		account := c.App.AccountOf(consumer)
		stays := slices.ContainsFunc(p.Refused, func(r events.Problem) bool { return r.Account == account && r.Stack == consumer.Name })
		for _, producer := range c.producers[consumer] {
			place := c.App.Place(producer)
			goes := func(lane plan.Lane) bool {
				return lane.Account == place.Account && slices.Contains(lane.Stacks, place.ID)
			}
			if stays && place.Account != account && slices.ContainsFunc(p.Lanes, goes) {
				problem := fault.New(fault.StackHasProtectedDependents, "Leave both out, or pass --ignore-protected-dependents.",
					"%s in account %s depends on it, and cannot be destroyed", consumer.Name, account)
				problem.Stack, problem.Account = producer.Name, place.Account
				problems = append(problems, *problem)
			}
		}
	}
	return fault.Join(problems)
}

// planLevel gives a plan for each survey, or only the provisional ones if any account has a busy stack.
func (c *Scope) planLevel(level []*Survey) ([]*plan.Plan, error) {
	plans, errs := make([]*plan.Plan, len(level)), make([]error, len(level))
	eachAccount(level, func(i int, s *Survey) { plans[i], errs[i] = c.planAccount(s) })
	if errors.Is(errors.Join(errs...), ErrSuperseded) {
		return nil, ErrSuperseded
	}
	waiting := slices.DeleteFunc(slices.Clone(plans), func(p *plan.Plan) bool { return p == nil || !p.Provisional })
	if len(waiting) > 0 {
		return waiting, nil
	}
	for i, err := range errs {
		if retry.MayHelp(err) || len(c.Accounts) == 0 && err != nil {
			return nil, err
		}
		errs[i] = fault.Join(fault.InAccount(level[i].App.Account, fault.List(err, fault.AWSError)))
	}
	return plans, errors.Join(errs...)
}

func (c *Scope) planAccount(s *Survey) (*plan.Plan, error) {
	if s.unreached != nil {
		_, ids := s.Selected()
		p := c.Command.Unreached(plan.Input{Run: c.Run.ID, Request: s.App.Request, Stacks: ids}, s.unreached)
		p.Site = c.site(s)
		return p, nil
	}
	var producers sync.Map // plan.Site -> true
	s.World.Elsewhere = func(stack plan.Placed) (value.Object, error) { return c.outputsOf(stack, &producers) }
	p, err := s.plan()
	if err != nil {
		return nil, err
	}
	if isUpload := c.Policy != nil && s.fromUpload(); isUpload && !p.Provisional {
		if err := approval.Guard(*c.Policy, policy.Target{App: c.Run.App, Account: s.App.Account}, p, s.Unclaimed); err != nil {
			return nil, err
		}
	}
	p.Site = c.site(s)
	producers.Range(func(site, _ any) bool { p.Producers = append(p.Producers, site.(plan.Site)); return true })
	slices.SortFunc(p.Producers, func(a, b plan.Site) int { return cmp.Compare(a.ID, b.ID) })
	return p, nil
}

// site is zero for a run that stays in its own account.
func (c *Scope) site(s *Survey) plan.Site {
	i := slices.IndexFunc(c.Accounts, func(a events.Account) bool { return a.ID == s.App.Account })
	if i < 0 {
		return plan.Site{}
	}
	site := s.Installation.Site
	site.Account = c.Accounts[i]
	return site
}

// outputsOf gives what a stack of the assembly will have as outputs once this round has run. It gives nil for any other
// stack, and where the run has no way into the account. It notes the accounts in which apply has to look.
func (c *Scope) outputsOf(stack plan.Placed, producers *sync.Map) (value.Object, error) {
	if c.App.Assembly == nil || c.App.In(stack.Account).Stack(stack.Root()) == nil {
		return nil, nil
	}
	inst, err := c.reach(stack.Account)
	switch {
	case retry.MayHelp(err):
		return nil, err
	case err != nil:
		return nil, nil //nolint:nilerr // the template's role may still reach it
	}
	producers.Store(inst.Site, true)
	if p := c.planned[stack.Account]; p != nil && p.Outputs[stack.ID] != nil {
		return p.Outputs[stack.ID], nil
	}
	return inst.Outputs(c.Ctx, stack.ID)
}

// order gives, for each stack, those that must be done before it.
func (c *Scope) order() map[plan.Placed][]plan.Placed {
	first := map[plan.Placed][]plan.Placed{}
	for consumer, producers := range c.producers {
		for _, producer := range producers {
			later, earlier := c.App.Place(consumer), c.App.Place(producer)
			if c.Command.ConsumersFirst {
				later, earlier = earlier, later
			}
			first[later] = append(first[later], earlier)
		}
	}
	return first
}

// Simulated lists what a sandbox has made up for the round's plans.
func (c *Scope) Simulated() []string {
	all := c.rehearsed
	for _, s := range c.Surveys {
		_, simulated := s.World.Notes()
		all = Distinct(all, simulated)
	}
	return all
}
