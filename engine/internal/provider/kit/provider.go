// Package kit is what SDK providers share: the binder, the tag reconciler, and the
// adapter that gives a provider its properties as a Go struct.
package kit

import (
	"context"
	"reflect"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Call is a request with its properties bound to P.
type Call[P any] struct {
	resource.Request
	New P // Properties
	Old P // Previous; zero outside Update
	// Probe says that Spec.Find serves a probe: no create was sent, so whatever holds the name is foreign.
	Probe bool
}

// Changed reports whether any of the top-level properties must be sent: it is new,
// different or removed, or it is set and the request asks to resend.
func (c *Call[P]) Changed(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool {
		return !value.Equal(c.Previous[key], c.Properties[key]) || c.Resend && c.Properties[key] != nil
	})
}

// Removed reports whether a top-level property was set and no longer is.
func (c *Call[P]) Removed(key string) bool { return c.Previous[key] != nil && c.Properties[key] == nil }

// Method is one method of the provider contract.
type Method[P any] func(context.Context, *Call[P]) (resource.Result, error)

// Spec is a provider written against P, a struct with a field for each property that it
// sends. Whatever P has no field for, at any depth, is a gap.
type Spec[P any] struct {
	Create, Update, Delete, Read Method[P]
	// Find also serves probes, with Call.Probe set, since both look the resource up in the same way.
	Find Method[P]
	// Unsent names further gaps: properties that fit P but cannot be sent with these values.
	Unsent func(value.Object) []string
}

// Provider adapts the Spec to the contract. Without Update, any change is refused;
// without Read, the type is unreadable.
func (s Spec[P]) Provider() resource.Provider { return typed[P]{s} }

type typed[P any] struct{ spec Spec[P] }

func (t typed[P]) Create(ctx context.Context, r resource.Request) (resource.Result, error) {
	return invoke(ctx, r, t.spec.Create, true)
}

func (t typed[P]) Update(ctx context.Context, r resource.Request) (resource.Result, error) {
	if t.spec.Update != nil {
		return invoke(ctx, r, t.spec.Update, true)
	}
	if r.Resend && r.Previous == nil || len(value.ChangedKeys(r.Previous, r.Properties)) == 0 {
		return resource.Result{ID: r.ID}, nil
	}
	return resource.Result{}, resource.NotUpdatable("%s cannot be changed in place", r.Type)
}

func (t typed[P]) Delete(ctx context.Context, r resource.Request) (resource.Result, error) {
	return invoke(ctx, r, t.spec.Delete, false)
}

func (t typed[P]) Read(ctx context.Context, r resource.Request) (resource.Result, error) {
	if t.spec.Read == nil {
		return resource.Result{}, resource.ErrUnreadable
	}
	live, err := invoke(ctx, r, t.spec.Read, false)
	if r.Audit && err == nil {
		live.Properties = catalog.Lookup(r.Type).InSchemaCase(live.Properties)
	}
	return live, err
}

func (t typed[P]) Probe(ctx context.Context, r resource.Request) (resource.Result, error) {
	return invoke(ctx, r, func(ctx context.Context, c *Call[P]) (resource.Result, error) {
		c.Probe = true
		return t.spec.Find(ctx, c)
	}, false)
}

func (t typed[P]) Find(ctx context.Context, r resource.Request) (resource.Result, error) {
	return invoke(ctx, r, t.spec.Find, false)
}

func (typed[P]) Traits() resource.Traits { return resource.Traits{Stepwise: true} }

func (t typed[P]) Gaps(props value.Object) []string {
	var gaps []string
	for key, v := range props {
		if !fits(value.Object{key: v}, reflect.TypeFor[P]()) {
			gaps = append(gaps, key)
		}
	}
	if t.spec.Unsent != nil {
		gaps = append(gaps, t.spec.Unsent(props)...)
	}
	slices.Sort(gaps)
	return slices.Compact(gaps)
}

// Check reports properties of the wrong shape, so that a plan can refuse them. What is
// unknown or secret passes, so no error can quote a secret.
func (typed[P]) Check(props value.Object) error {
	return Bind(value.MapObject(props, func(leaf any) any {
		if value.HasSecret(leaf) {
			return value.Unknown{}
		}
		return leaf
	}), new(P))
}

// invoke binds and calls. Recorded properties bind as far as they can: a damaged or
// masked record must not stop a delete, or the update that would repair it.
func invoke[P any](ctx context.Context, r resource.Request, method Method[P], strict bool) (resource.Result, error) {
	call := &Call[P]{Request: r}
	if err := Bind(r.Properties, &call.New); err != nil && strict {
		return resource.Result{}, err
	}
	_ = Bind(r.Previous, &call.Old)
	return method(ctx, call)
}
