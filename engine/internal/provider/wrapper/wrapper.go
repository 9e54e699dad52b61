// Package wrapper is the route of last resort. It deploys one resource in a CloudFormation stack of its own, its
// wrapper, and reads Ref and the attributes from that stack's outputs.
//
// A wrapper's name derives from the create's token, so whatever has that name is ours. Its stack policy forbids
// CloudFormation to replace the resource: a replacement is a second wrapper, which the plan shows and orders.
package wrapper

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Provider serves any type.
type Provider struct {
	// Direct gives the provider that reaches a type without CloudFormation, or nil. It is only asked to read.
	Direct func(typ string) resource.Provider
}

// Gaps is always empty.
func (Provider) Gaps(value.Object) []string { return nil }

// Traits says that CloudFormation carries out each operation whole.
func (Provider) Traits() resource.Traits { return resource.Traits{} }

// Check refuses data that CloudFormation would take for a function.
func (Provider) Check(props value.Object) error { return checkInert(props) }

// Probe asks the type's own service, if there is a way to. Otherwise the create finds out.
func (p Provider) Probe(ctx context.Context, r resource.Request) (resource.Result, error) {
	direct := p.Direct(r.Type)
	if direct == nil {
		return resource.Result{}, resource.ErrNotFound
	}
	return direct.Probe(ctx, unwrapped(r))
}

// Read sees whether the wrapper is there, and then reads the resource from its own service, if there is a way to.
// If only the resource is gone, a warning says so beside the error.
func (p Provider) Read(ctx context.Context, r resource.Request) (resource.Result, error) {
	c := newCall(ctx, r)
	s, err := c.recorded()
	if err != nil {
		return resource.Result{}, err
	}
	t, direct := catalog.Lookup(r.Type), p.Direct(r.Type)
	refIsID := len(t.Identifier) == 1 && t.Ref(catalog.Instance{ID: r.ID, Properties: r.Properties}) == r.ID
	if direct == nil || !refIsID {
		return resource.Result{}, resource.ErrUnreadable
	}
	live, err := direct.Read(ctx, unwrapped(r))
	if cloud.Missing(err) {
		live.Warnings = []string{"it no longer exists, but its CloudFormation stack " + s.name() + " does"}
	}
	return live, err
}

func unwrapped(r resource.Request) resource.Request {
	r.Properties, r.Attributes = catalog.Unwrapped(r.Properties), value.Without(r.Attributes, catalog.WrapperKey)
	return r
}
