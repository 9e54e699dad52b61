package provider

import (
	"context"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/cloudcontrol"
	"github.com/stackrun/stackrun/engine/internal/provider/custom"
	"github.com/stackrun/stackrun/engine/internal/provider/iam"
	"github.com/stackrun/stackrun/engine/internal/provider/logs"
	"github.com/stackrun/stackrun/engine/internal/provider/s3"
	"github.com/stackrun/stackrun/engine/internal/provider/snapshot"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Sandbox is what a sandbox says of itself. It is zero on AWS.
type Sandbox struct {
	Simulate bool     `json:"simulate"`
	Handlers bool     `json:"handlers"` // it answers custom resources' requests itself, so they are really sent
	StandIn  []string `json:"standIn"`  // types that only its Cloud Control stand-in serves
}

// Set picks the provider of a type on a route.
type Set struct {
	Sandbox
	sdk             map[string]resource.Provider
	general, custom resource.Provider
}

// NewSet has all providers. schema gives the facts of a type that the bundle lacks.
func NewSet(scratch custom.Scratch, sandbox Sandbox, schema func(context.Context, *cloud.Session, string) *catalog.Type) *Set {
	s := &Set{Sandbox: sandbox, sdk: SDK(), general: snapshot.Wrap(cloudcontrol.New(schema)), custom: custom.New(scratch)}
	if sandbox.Simulate && !sandbox.Handlers {
		s.custom = custom.Simulated()
	}
	return s
}

// For is the provider of a record. direct says that it calls the service itself, so that a
// create may stop halfway, and an update can finish it.
func (s *Set) For(r *state.Record) (p resource.Provider, direct bool) {
	t, sdk := r.Facts(), s.sdk[r.Type]
	switch {
	case t.Custom:
		return s.custom, false
	case sdk != nil && (r.ProvisionedBy == events.SDK || t.SDKOnly) && !slices.Contains(s.StandIn, r.Type):
		return sdk, true
	case iam.Unlinkers[r.Type] != nil && !slices.Contains(s.StandIn, r.Type):
		return unlinking{s.general, iam.Unlinkers[r.Type]}, false
	}
	return s.general, false
}

// unlinking is a provider that has another remove a resource's links ahead of its delete.
type unlinking struct {
	resource.Provider
	first resource.Provider
}

func (u unlinking) Delete(ctx context.Context, r resource.Request) (resource.Result, error) {
	if r.Handle != "" {
		return u.Provider.Delete(ctx, r)
	}
	unlinked, err := u.first.Delete(ctx, r)
	if err != nil {
		return unlinked, err
	}
	result, err := u.Provider.Delete(ctx, r)
	result.Warnings = append(unlinked.Warnings, result.Warnings...)
	return result, err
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
	p, _ := s.For(&state.Record{Type: typ, ProvisionedBy: route})
	if checker, ok := p.(interface{ Check(value.Object) error }); ok {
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

// probes look inside the types that are stateful unless they are empty.
var probes = map[string]func(context.Context, *cloud.Session, string) (bool, error){
	"AWS::S3::Bucket":     s3.HoldsData,
	"AWS::Logs::LogGroup": logs.HoldsData,
}

// HoldsData reports whether a resource may hold data. One with no probe may.
func HoldsData(ctx context.Context, session *cloud.Session, r *state.Record) (bool, error) {
	probe := probes[r.Type]
	if probe == nil {
		return true, nil
	}
	holds, err := probe(ctx, session, r.PhysicalID)
	if cloud.Missing(err) {
		return false, nil
	}
	return holds, err
}

// Unrestored drops, from the warnings of a delete, those about links that a child will restore.
func Unrestored(warnings []string, child *state.Record) []string {
	return iam.Outside(warnings, child.PhysicalID, child.Named(child.Properties))
}
