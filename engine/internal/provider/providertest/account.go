package providertest

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/smithy-go/middleware"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/liveaccount"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// realAccount is where the suite runs under `make acceptance`. There it runs only the lifecycle,
// only of the cases in accountCases, with no stubs and with real waits. It is nil on moto.
type realAccount struct {
	session *cloud.Session
	ledger  liveaccount.Ledger
	costly  bool
	// approved holds the names of the tests that may use the account.
	approved sync.Map
}

var connectAccount = sync.OnceValues(func() (*realAccount, error) {
	session, err := liveaccount.Connect(context.Background(), os.Getenv(liveaccount.AccountVariable))
	return &realAccount{
		session: session,
		ledger:  liveaccount.Ledger(os.Getenv(liveaccount.LedgerVariable)),
		costly:  os.Getenv(liveaccount.CostlyVariable) == "true",
	}, err
})

func accountOf(t *testing.T) *realAccount {
	if os.Getenv(liveaccount.AccountVariable) == "" {
		return nil
	}
	a, err := connectAccount()
	if err != nil {
		t.Fatal(err)
	}
	if a.ledger == "" {
		t.Fatal("with no ledger, nothing would clean up; run `make acceptance`")
	}
	return a
}

// run takes a case through its lifecycle, or skips it with the reason.
func (a *realAccount) run(t *testing.T, s suite) {
	name := strings.TrimSuffix(strings.TrimPrefix(s.Type, "AWS::")+"/"+s.Variant, "/")
	use, listed := accountCases[name]
	switch {
	case !listed:
		t.Skip(cmp.Or(notOnAccount[name], notOnAccount[strings.TrimPrefix(s.Type, "AWS::")], notReviewed))
	case use.cost != "" && !a.costly:
		t.Skipf("It runs with COSTLY=1: %s.", use.cost)
	}
	var omitted []string
	s.Props = slices.DeleteFunc(slices.Clone(s.Props), func(p Prop) bool {
		omit := !slices.Contains(strings.Fields(use.props), p.Name)
		if omit {
			omitted = append(omitted, p.Name)
		}
		return omit
	})
	if len(omitted) > 0 {
		t.Logf("Left out: %s.", strings.Join(omitted, ", "))
	}
	s.Stubs, s.provider = nil, a.paced(s.provider)
	a.approved.Store(t.Name(), true)
	s.lifecycle(t)
}

// connect points an Env at the account.
func (a *realAccount) connect(e *Env) {
	if _, approved := a.approved.Load(e.T.Name()); !approved {
		e.T.Skip("This test is written for moto.")
	}
	config := a.session.Config.Copy()
	config.APIOptions = append(slices.Clone(config.APIOptions), e.observe, skipUnrecordedWrites(e))
	e.Cloud = cloud.NewSession(config, a.session.Account)
	e.vars["account"], e.vars["region"] = a.session.Account, a.session.Region
}

// skipUnrecordedWrites ends a case before it changes something that the ledger would not list.
func skipUnrecordedWrites(e *Env) func(*middleware.Stack) error {
	return func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("skipUnrecordedWrites", func(
			ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
		) (middleware.InitializeOutput, middleware.Metadata, error) {
			if (Call{Operation: stack.ID()}).Mutates() && !liveaccount.Recorded(ctx) {
				e.T.Skipf("It calls %s outside a provider, so nothing would clean up after it.", stack.ID())
			}
			return next.HandleInitialize(ctx, in)
		}), middleware.Before)
	}
}

// paced is a provider as the suite calls it: on an account, one that waits and keeps the ledger.
func (a *realAccount) paced(provider resource.Provider) resource.Provider {
	if a == nil {
		return provider
	}
	return liveaccount.Provider{Provider: provider, Ledger: a.ledger}
}

// condition says whether an answer shows the last write.
type condition func(resource.Result, error) bool

func holding(want value.Object) condition {
	return func(live resource.Result, err error) bool {
		if err != nil {
			return errors.Is(err, resource.ErrUnreadable)
		}
		return len(want) == 0 || Contains(live.Properties, want)
	}
}

func gone(_ resource.Result, err error) bool {
	return cloud.Missing(err) || errors.Is(err, resource.ErrUnreadable) || errors.Is(err, resource.ErrUnconfirmed)
}

func (r *Resource) readUntil(shows condition) (resource.Result, error) {
	return lookUntil(r.env.T, r.Read, shows)
}

// question is a provider's Probe or Find.
type question func(context.Context, resource.Request) (resource.Result, error)

func (e *Env) askUntil(ask question, r resource.Request, shows condition) (resource.Result, error) {
	return lookUntil(e.T, func() (resource.Result, error) { return ask(e.Ctx, r) }, shows)
}

// lookUntil looks once on moto. On an account it looks until a write shows, unless the test has failed already.
func lookUntil(t *testing.T, look func() (resource.Result, error), shows condition) (result resource.Result, err error) {
	if accountOf(t) == nil || t.Failed() {
		return look()
	}
	liveaccount.Await(func() bool {
		result, err = look()
		return shows(result, err)
	})
	return result, err
}
