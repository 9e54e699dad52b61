package provider

import (
	"context"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/cloudcontrol"
	"github.com/stackrun/stackrun/engine/internal/provider/custom"
	"github.com/stackrun/stackrun/engine/internal/provider/iam"
	"github.com/stackrun/stackrun/engine/internal/provider/snapshot"
	"github.com/stackrun/stackrun/engine/internal/provider/wrapper"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Set is all the providers.
type Set struct {
	Router Router
	sdk    map[string]resource.Provider
}

// NewSet has all providers. schema gives the facts of a type that the bundle lacks.
func NewSet(scratch custom.Scratch, schema func(context.Context, *cloud.Session, string) *catalog.Type) *Set {
	s := &Set{sdk: SDK()}
	s.Router = routes{
		sdk: s.sdk, cloudControl: snapshot.Wrap(cloudcontrol.New(schema)), custom: custom.New(scratch),
		wrapper: snapshot.Before(wrapper.Provider{Direct: s.direct}),
	}
	return s
}

// direct gives the provider that serves a type without CloudFormation, or nil.
func (s *Set) direct(typ string) resource.Provider {
	if t := catalog.Lookup(typ); s.sdk[typ] == nil && (!t.CloudControl || t.Nested) {
		return nil
	}
	return s.Router.Route(&state.Record{Type: typ, ProvisionedBy: events.SDK})
}

// Provider is the provider of a record, and what it declares about itself.
func (s *Set) Provider(r *state.Record) (resource.Provider, resource.Traits) {
	p := s.Router.Route(r)
	return p, p.Traits()
}

// Searcher gives what searches a type through its own service, if anything does.
func (s *Set) Searcher(typ string) (resource.Searcher, bool) {
	reader := Readers[typ]
	if reader == nil {
		reader = s.sdk[typ]
	}
	searcher, ok := reader.(resource.Searcher)
	return searcher, ok
}

// Upserter gives a type's SDK provider if its create succeeds on what exists, or else nil.
func (s *Set) Upserter(typ string) resource.Upserter {
	upserter, _ := s.Router.Route(&state.Record{Type: typ, ProvisionedBy: events.SDK}).(resource.Upserter)
	return upserter
}

// Gaps names what a type's SDK provider would not send, and whether it has one.
func (s *Set) Gaps(typ string, props value.Object) (gaps []string, provided bool) {
	if p := s.sdk[typ]; p != nil {
		return p.Gaps(props), true
	}
	return nil, false
}

// Check reports properties that a route's provider could not send.
func (s *Set) Check(typ string, route events.Route, props value.Object) error {
	p, _ := s.Provider(&state.Record{Type: typ, ProvisionedBy: route})
	if checker, ok := p.(resource.Checker); ok {
		return checker.Check(catalog.Omit(props, catalog.Lookup(typ).ReadOnly))
	}
	return nil
}

// CanSnapshot reports whether a resource can have a final snapshot.
func (s *Set) CanSnapshot(r *state.Record) bool { return snapshot.Supported(r.Type, r.Properties) }

// Sent is props as a record's provider is to get them: with the generated name and the
// stack's tags, and without what is withheld.
func (s *Set) Sent(r *state.Record, props value.Object, waived []string) value.Object {
	t := r.Facts()
	if t.Custom {
		return props
	}
	props = r.Named(catalog.Omit(props, t.ReadOnly))
	if r.Wrapped() { // CloudFormation passes the tags on
		return props
	}
	tagged := t.WithTags(props, r.Own.StackTags)
	if r.ProvisionedBy != events.SDK {
		return tagged
	}
	if len(r.Own.StackTags) > 0 {
		before, _ := s.Gaps(r.Type, props)
		if after, _ := s.Gaps(r.Type, tagged); len(after) == len(before) {
			props = tagged
		}
	}
	return value.Without(props, slices.Concat(r.Own.Withheld, waived)...)
}

// Inspect reports whether a resource may hold data, on either route. One that no provider can look into may.
func (s *Set) Inspect(ctx context.Context, session *cloud.Session, r *state.Record) (bool, error) {
	inspector, ok := s.sdk[r.Type].(resource.Inspector)
	if !ok {
		return true, nil
	}
	holds, err := inspector.HoldsData(ctx, session, r.PhysicalID)
	if cloud.Missing(err) {
		return false, nil
	}
	return holds, err
}

// Unrestored drops, from the warnings of a delete, those about links that a child will restore.
func Unrestored(warnings []string, child *state.Record) []string {
	return iam.Outside(warnings, child.PhysicalID, child.Named(child.Properties))
}
