package main

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// accountFlag is --account.
type accountFlag struct {
	ids    *events.List
	single bool // the command is about one account
}

var accountID = regexp.MustCompile(`^[0-9]{12}$`)

func (a accountFlag) Type() string   { return "id" }
func (a accountFlag) String() string { return strings.Join(*a.ids, ",") }

func (a accountFlag) Set(id string) error {
	switch {
	case !accountID.MatchString(id):
		return errors.New("an account's id is 12 digits")
	case slices.Contains(*a.ids, id):
		return nil
	case a.single && len(*a.ids) > 0:
		return errors.New("this command takes one account")
	}
	*a.ids = append(*a.ids, id)
	return nil
}

func addAccounts(f *pflag.FlagSet, ids *events.List) {
	f.Var(accountFlag{ids: ids}, "account", "take only the stacks in the account with this `id`; repeatable")
}

// inAccount is a command that works in the one account that --account names, or else in the session's own.
type inAccount func(ctx context.Context, s session, args []string) error

// withAccount adds that flag, and gives the command a session in the account.
func withAccount(f *pflag.FlagSet, do inAccount) inAccount {
	var ids events.List
	f.Var(accountFlag{ids: &ids, single: true}, "account", "look in the account with this `id`, which must trust yours")
	return func(ctx context.Context, s session, args []string) (err error) {
		if len(ids) > 0 {
			s, err = s.in(ctx, ids[0])
		}
		if err != nil {
			return err
		}
		return do(ctx, s, args)
	}
}

// in gives a session whose state is that of an account, and whose output names it.
func (s session) in(ctx context.Context, id string) (session, error) {
	there, err := s.In(ctx, id)
	if err != nil {
		return s, err
	}
	s.Engine, s.named = there, there.Account(ctx)
	return s, nil
}

// inNamed follows a stack's name or region. It is empty unless an account was named.
func (s session) inNamed() string {
	if s.named.ID == "" {
		return ""
	}
	return " in account " + s.named.String()
}

// accountArgument is what another command needs in order to look in the same account.
func (s session) accountArgument() string {
	if s.named.ID == "" {
		return ""
	}
	return " --account " + s.named.ID
}

// eachAccount works on several accounts at a time, and gives the results in their order.
func eachAccount[T any](ids []string, work func(id string) T) []T {
	const atOnce = 8
	results := make([]T, len(ids))
	var all errgroup.Group
	all.SetLimit(atOnce)
	for i, id := range ids {
		all.Go(func() error { results[i] = work(id); return nil })
	}
	_ = all.Wait() // none fails
	return results
}

// aliasesOf looks up the accounts that some stacks are in. One that cannot be reached goes by its id.
func aliasesOf(ctx context.Context, e *engine.Engine, stacks []events.StackDrift) []events.Account {
	var ids []string
	for _, s := range stacks {
		if s.Account != "" && !slices.Contains(ids, s.Account) {
			ids = append(ids, s.Account)
		}
	}
	return eachAccount(ids, func(id string) events.Account {
		there, err := e.In(ctx, id)
		if err != nil {
			return events.Account{ID: id}
		}
		return there.Account(ctx)
	})
}

// preparedBySandbox says which accounts a throwaway sandbox has prepared unasked. It is empty if there are none.
func preparedBySandbox(accounts []events.Account) string {
	var others []string
	for _, a := range accounts {
		if a.ID != sandbox.Account {
			others = append(others, a.ID)
		}
	}
	if len(others) == 0 {
		return ""
	}
	return "the trust of " + strings.Join(others, ", ") + ": the sandbox prepared each account that is not its own. " +
		"In AWS, that takes `stackrun bootstrap --trust` there"
}
