package night

import (
	"context"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/approval"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/events"
)

// listingTime bounds the listing of another account, so that one which does not answer leaves time for the agenda.
const listingTime = 3 * time.Minute

// listing is what the list step found in one account.
type listing struct {
	account events.Account
	apps    []app
	refusal *events.Problem // why its stacks are not known
}

// heedPolicy puts into an agenda what the policy ignores, and gives the accounts that it names, without the own.
// If it cannot be read, the agenda says so.
func (s *Sweeper) heedPolicy(ctx context.Context, tonight *agenda) (others []string) {
	rules, err := approval.NewGate(s.inst).Policy(ctx)
	if err != nil {
		cause := fault.List(err, fault.AWSError)[0]
		refusal := fault.New(fault.PolicyUnreadable, cause.Next, "no other account that the policy may name was examined: %s", cause.Message)
		tonight.Unlisted = append(tonight.Unlisted, events.ScrubResult{Refusal: refusal})
		tonight.RulesUnknown = fault.New(fault.PolicyUnreadable, cause.Next, "what the policy ignores is not known: %s", cause.Message)
	}
	tonight.Ignore = rules.IgnoreDrift
	return slices.DeleteFunc(rules.Accounts(), func(id string) bool { return id == s.inst.Account })
}

// listAccounts lists the own account, and then the others. Only the own can fail it.
func (s *Sweeper) listAccounts(ctx context.Context, others []string) ([]listing, error) {
	var own plan.Site // its stacks name no account unless there is another
	if len(others) > 0 {
		own.ID = s.inst.Account
		own.Alias, _ = s.inst.Alias(ctx) // only the record shows it
	}
	apps, err := s.appsAt(ctx, own)
	if err != nil {
		return nil, err
	}
	listings := make([]listing, len(others))
	_ = store.Each(others, func(i int, id string) error {
		listings[i] = s.listOther(ctx, id)
		return nil
	})
	return slices.Insert(listings, 0, listing{account: own.Account, apps: apps}), ctx.Err()
}

func (s *Sweeper) listOther(ctx context.Context, id string) listing {
	ctx, cancel := context.WithTimeout(ctx, listingTime)
	defer cancel()
	found := listing{account: events.Account{ID: id}}
	target, err := s.inst.Reach(ctx, id)
	if err == nil {
		found.account = target.Site.Account
		found.apps, err = s.appsAt(ctx, target.Site)
	}
	if err != nil {
		found.refusal = s.unlisted(id, err)
	}
	return found
}

// unlisted says why no stack of an account is examined.
func (s *Sweeper) unlisted(id string, err error) *events.Problem {
	why := fault.List(err, fault.AWSError)[0]
	why.Account = id
	if fault.Of(why) == fault.AccountMismatch {
		why.Next = "With credentials for " + id + ", run `" + trust.Command(s.inst.Account) + "`. " +
			"If the account has left, take it out of the policy's apps."
	}
	return &why
}
