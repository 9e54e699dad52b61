package provider

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// Router picks the provider of a record.
type Router interface {
	Route(*state.Record) resource.Provider
	// CloudControl is the provider that serves any type.
	CloudControl() resource.Provider
}

// routes goes by a record's type, and by the route that it was provisioned on.
type routes struct {
	sdk          map[string]resource.Provider
	cloudControl resource.Replayer
	custom       resource.Provider
	wrapper      resource.Provider
}

func (all routes) CloudControl() resource.Provider { return all.cloudControl }

func (all routes) Route(r *state.Record) resource.Provider {
	t, sdk := r.Facts(), all.sdk[r.Type]
	switch {
	case r.Wrapped():
		return all.wrapper
	case t.Custom:
		return all.custom
	case sdk != nil && (r.ProvisionedBy == events.SDK || t.SDKOnly):
		return sdk
	}
	if unlinker, ok := sdk.(resource.Unlinker); ok {
		return unlinking{all.cloudControl, unlinker}
	}
	return all.cloudControl
}

// unlinking is Cloud Control for a type whose SDK provider removes its links ahead of a delete.
type unlinking struct {
	resource.Replayer
	links resource.Unlinker
}

func (u unlinking) Delete(ctx context.Context, r resource.Request) (resource.Result, error) {
	if r.Handle != "" {
		return u.Replayer.Delete(ctx, r)
	}
	unlinked, err := u.links.Unlink(ctx, r)
	if err != nil {
		return unlinked, err
	}
	result, err := u.Replayer.Delete(ctx, r)
	result.Warnings = append(unlinked.Warnings, result.Warnings...)
	return result, err
}
