package sandbox

import (
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/sandbox/internal/alarms"
	"github.com/stackrun/stackrun/engine/sandbox/internal/control"
	"github.com/stackrun/stackrun/engine/sandbox/internal/kumo"
	"github.com/stackrun/stackrun/engine/sandbox/internal/realism"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// account is all that one account holds. Only credentials and bucket names are the whole sandbox's.
type account struct {
	id      string
	sandbox *Sandbox

	door    wire.Handler // answers the calls from outside
	model   *realism.Model
	backend wire.Handler
	states  http.Handler
	control *control.Service
	alarms  *alarms.Service

	placeholders placeholders

	touched   atomic.Bool // someone has changed something in it
	preparing sync.Mutex
}

// account gives an account, which exists from the first time that it is named.
func (s *Sandbox) account(id string) *account {
	open, found := s.accounts.Load(id)
	if !found {
		open, _ = s.accounts.LoadOrStore(id, sync.OnceValue(func() *account { return s.newAccount(id) }))
	}
	return open.(func() *account)()
}

// allAccounts gives those that exist so far, in no order.
func (s *Sandbox) allAccounts() (all []*account) {
	for id := range s.accounts.Range {
		all = append(all, s.account(id.(string)))
	}
	return all
}

func (s *Sandbox) newAccount(id string) *account {
	a := &account{id: id, sandbox: s}
	a.control = &control.Service{
		Cloud:     cloud.NewSession(a.inside(), id),
		Providers: provider.SDK(),
		Emulated:  s.options.Backend != "",
		Lenient:   func(typ string) bool { return s.options.Simulate || slices.Contains(s.standIn, typ) },
	}
	for _, typ := range s.standIn {
		delete(a.control.Providers, typ)
	}
	switch proxy := s.proxy(id); {
	case s.options.Backend == "":
		a.backend = kumo.New(s.url, id, s.options.Simulate, &a.control.Store).Serve
	case s.options.Simulate:
		a.backend = func(r *wire.Request) *wire.Response { return a.rehearse(r, proxy) }
	default:
		a.backend = proxy
	}
	a.alarms = &alarms.Service{Account: id, Backend: a.backend, Now: s.options.Now, Models: a.control.Models}
	a.door = a.route
	if s.options.Realistic != nil {
		a.startModel(*s.options.Realistic)
	}
	if s.options.StepFunctions != nil && id == Account {
		a.states = s.options.StepFunctions(a.backend)
	}
	return a
}

// inside is for the sandbox's own calls, which pass neither Options.Intercept nor the realism model.
func (a *account) inside() aws.Config {
	config := a.sandbox.ConfigIn(a.id)
	config.HTTPClient, config.Retryer = wire.Handler(a.route), func() aws.Retryer { return aws.NopRetryer{} }
	return config
}
