// Package simulation holds all that the engine does differently on a sandbox.
//
// It decorates two things: the account's facts, with placeholders for what lies outside an
// assembly, and the choice of providers. lookup.New applies both, and on AWS each gives back
// what it was given. No other package of the engine asks whether it runs on a sandbox.
package simulation

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// Router diverts the records that a sandbox cannot serve on their own route.
func Router(sandbox provider.Sandbox, actual provider.Router) provider.Router {
	if !sandbox.Simulate && !sandbox.RefusesCustom && len(sandbox.StandIn) == 0 {
		return actual
	}
	return router{actual, sandbox}
}

type router struct {
	provider.Router
	sandbox provider.Sandbox
}

func (r router) Route(record *state.Record) resource.Provider {
	skipsHandlers := r.sandbox.Simulate && !r.sandbox.Handlers
	switch {
	case skipsHandlers && record.Facts().Custom:
		return Handlers()
	case r.sandbox.RefusesCustom && record.Facts().Custom:
		return unanswered{r.Router.Route(record)}
	case slices.Contains(r.sandbox.StandIn, record.Type) && record.ProvisionedBy != events.CloudFormation:
		return r.CloudControl()
	}
	return r.Router.Route(record)
}
