package command

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/policy"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/events"
)

// Scope is what one round of planning covers. The caller sets the fields up to Policy.
type Scope struct {
	Ctx     context.Context
	Home    *installation.Installation
	App     *plan.App
	Command Command
	// Run, Preview and Again are as in a Survey.
	Run            *events.Run
	Preview, Again bool
	// Policy limits the app that the run names. It is nil for a direct run, which only IAM limits.
	Policy *policy.Policy

	// Surveys has one for each account of the round.
	Surveys []*Survey
	// Accounts has all those of the run that the round has looked at. It is empty if the run stays in its own.
	Accounts []events.Account
	// Waves is empty if the round covers the whole run. Otherwise it covers the wave with the number Wave.
	Waves []events.WaveResult
	Wave  int

	// assigned has all waves of the run, also of a dry run.
	assigned []assignedWave
	// rehearsed says what a sandbox leaves out of their bakes.
	rehearsed []string
	// levels has the Surveys, each after those whose plans it needs.
	levels [][]*Survey
	// producers has, for each selected stack, those that it depends on or reads.
	producers map[*assembly.Stack][]*assembly.Stack
	reached   sync.Map // account id -> func() (*installation.Installation, error)
	// planned has the plan of each account of the levels so far.
	planned map[string]*plan.Plan
}

// Divide works out the round's stacks and accounts, and checks that the run may and can work in each.
func (c *Scope) Divide() error {
	switch {
	case c.Command.Plan == nil:
		return fault.New(fault.UsageError, "", "there is no command %q", c.App.Request.Command)
	case c.Command.Select == nil:
		return c.divideStored()
	case c.App.Assembly == nil:
		return fault.New(fault.UsageError, "Pass --app, or run it in a folder with a cdk.json.",
			"%s needs a cloud assembly", c.App.Request.Command)
	}
	if !c.App.Rehearsal {
		if err := c.App.Assembly.RefuseStandIns(); err != nil {
			return err
		}
	}
	selected, err := c.Command.Select(c.App)
	if err != nil {
		return err
	}
	dummies, err := c.missingContext(selected)
	if err != nil {
		return err
	}
	if len(dummies) > 0 && !c.Preview {
		return fault.Join(dummies)
	}
	due, err := c.dueStacks(selected)
	if err != nil {
		return err
	}
	// The first wave checks the accounts of all, so that none is found wanting after a change elsewhere.
	checked := selected
	if c.Wave > 1 {
		checked = due
	}
	staysHome := slices.Equal(c.accountsOf(selected), []string{c.Home.Account})
	unreached, err := c.reachAll(c.accountsOf(checked), staysHome)
	if err != nil {
		return err
	}
	if err := c.divideSelected(selected, due, unreached); err != nil {
		return err
	}
	c.warnOfRefusals(dummies)
	return nil
}

func (c *Scope) accountsOf(stacks []*assembly.Stack) []string {
	accounts := make([]string, len(stacks))
	for i, s := range stacks {
		accounts[i] = c.App.AccountOf(s)
	}
	slices.Sort(accounts)
	return slices.Compact(accounts)
}

// producersOf is worked out only for a run with waves or several accounts, as it walks every template.
func (c *Scope) producersOf(selected []*assembly.Stack) map[*assembly.Stack][]*assembly.Stack {
	if c.producers == nil {
		c.producers = c.App.Producers(selected)
	}
	return c.producers
}

// divideSelected makes a survey for each account that has some of the due stacks.
func (c *Scope) divideSelected(selected, due []*assembly.Stack, unreached map[string]*events.Problem) error {
	levels := [][]string{c.accountsOf(due)}
	if several := len(levels[0]) > 1; several && c.isOrdered() {
		err := checkSize(due)
		if err == nil {
			levels, err = c.App.AccountOrder(due, c.producersOf(selected))
		}
		if err != nil {
			return err
		}
	}
	shares := map[string][]*assembly.Stack{}
	for _, s := range due {
		shares[c.App.AccountOf(s)] = append(shares[c.App.AccountOf(s)], s)
	}
	for _, accounts := range levels {
		level := make([]*Survey, len(accounts))
		for i, account := range accounts {
			app := c.App.In(account)
			app.Share = shares[account]
			app.Others = slices.DeleteFunc(slices.Clone(selected), func(s *assembly.Stack) bool { return slices.Contains(app.Share, s) })
			inst, _ := c.reach(account) // reachAll has seen the error
			level[i] = c.newSurvey(cmp.Or(inst, c.Home), app)
			level[i].unreached = unreached[account]
		}
		c.levels, c.Surveys = append(c.levels, level), append(c.Surveys, level...)
	}
	return nil
}

// isOrdered reports whether a stack has to wait for those in other accounts.
func (c *Scope) isOrdered() bool { return c.Command.Deploys || c.Command.ConsumersFirst }

// checkSize applies to all accounts together the limit that the planner applies to each.
func checkSize(stacks []*assembly.Stack) error {
	size := 0
	for _, s := range stacks {
		contents, err := s.Load()
		if err != nil {
			return err
		}
		size += contents.Tree.Size()
	}
	if size > template.MaxResources {
		return fault.New(fault.LimitExceeded, "Select fewer stacks, or part them into waves.", "the run has over %d resources", template.MaxResources)
	}
	return nil
}
