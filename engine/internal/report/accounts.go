package report

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/events"
)

// Accounts are those of a plan or a run. Whatever has no account's id is shown without one.
type Accounts []events.Account

// Of gives an account with its alias, if that is known.
func (a Accounts) Of(id string) events.Account {
	if i := slices.IndexFunc(a, func(known events.Account) bool { return known.ID == id }); i >= 0 {
		return a[i]
	}
	return events.Account{ID: id}
}

// in follows a name with its account, as "Orders in 111111111111 (prod)".
func (a Accounts) in(name, id string) string { return inAccount(name, a.Of(id)) }

func inAccount(name string, account events.Account) string {
	if name == "" && account.ID != "" {
		return "Account " + account.String()
	}
	return Spaced(" in ", name, account.String())
}

// where follows a stack's name, as "(eu-west-1) in 111111111111 (prod)".
func (a Accounts) where(region, id string) string {
	if id == "" {
		return parenthesised(region)
	}
	return Spaced(" ", parenthesised(region), "in", a.Of(id).String())
}

func (a Accounts) operation(op events.Operation) string { return a.in(OperationName(op), op.Account) }

func (a Accounts) place(p events.Problem) string { return a.in(Place(p), p.Account) }

func (a Accounts) String() string {
	names := make([]string, len(a))
	for i, account := range a {
		names[i] = account.String()
	}
	return strings.Join(names, ", ")
}

// commandOnOneStack matches a quoted command that would not find its stack, or would find too many, without an account.
// A deploy or a diff is meant for the whole app.
var commandOnOneStack = regexp.MustCompile("`stackrun (rollback|state|force-unlock|drift|destroy|import|scrub)( [^`]*)?`")

// Hint gives the account to the commands that a hint about one of its stacks quotes.
func Hint(hint, account string) string {
	if account == "" {
		return hint
	}
	return commandOnOneStack.ReplaceAllStringFunc(hint, func(quoted string) string {
		if strings.Contains(quoted, "--account") {
			return quoted
		}
		return strings.TrimSuffix(quoted, "`") + " --account " + account + "`"
	})
}

// rowKey tells a resource from its namesakes in other stacks and accounts.
type rowKey struct{ account, stack, logicalID string }

func keyOfRow(s events.StackPlan, c *events.Change) rowKey {
	return rowKey{s.Account, s.Stack, c.LogicalID}
}
