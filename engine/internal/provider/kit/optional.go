package kit

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Tidying is Provider for a type that is also a resource.Tidier.
func (s Spec[P]) Tidying(tidy Method[P]) resource.Provider { return tidying[P]{typed[P]{s}, tidy} }

type tidying[P any] struct {
	typed[P]
	tidy Method[P]
}

func (t tidying[P]) Tidy(ctx context.Context, r resource.Request) error {
	return Err(invoke(ctx, r, t.tidy, false))
}

// Unlinking is Provider for a type that is also a resource.Unlinker.
func (s Spec[P]) Unlinking(unlink Method[P]) resource.Provider {
	return unlinking[P]{typed[P]{s}, unlink}
}

type unlinking[P any] struct {
	typed[P]
	unlink Method[P]
}

func (u unlinking[P]) Unlink(ctx context.Context, r resource.Request) (resource.Result, error) {
	return invoke(ctx, r, u.unlink, false)
}

// Upserting is Provider for a type that is also a resource.Upserter.
func (s Spec[P]) Upserting(occupants Method[P]) resource.Provider {
	return upserting[P]{typed[P]{s}, occupants}
}

type upserting[P any] struct {
	typed[P]
	occupants Method[P]
}

func (u upserting[P]) Occupants(ctx context.Context, r resource.Request) (resource.Result, error) {
	return invoke(ctx, r, u.occupants, false)
}

// Occupant is an Upserter's answer about its only place.
func Occupant(place, content string) resource.Result {
	return resource.Result{Occupants: map[string]string{place: content}}
}

// Inspection is resource.Inspector's method.
type Inspection func(ctx context.Context, session *cloud.Session, id string) (bool, error)

// HoldsData calls the function.
func (inspect Inspection) HoldsData(ctx context.Context, session *cloud.Session, id string) (bool, error) {
	return inspect(ctx, session, id)
}

// Inspecting is Provider for a type that is also a resource.Inspector.
func (s Spec[P]) Inspecting(holdsData Inspection) resource.Provider {
	return inspecting[P]{typed[P]{s}, holdsData}
}

type inspecting[P any] struct {
	typed[P]
	resource.Inspector
}

// SearchFunc is resource.Searcher's method.
type SearchFunc func(ctx context.Context, r resource.Request, name string) ([]string, error)

// Search calls the function.
func (search SearchFunc) Search(ctx context.Context, r resource.Request, name string) ([]string, error) {
	return search(ctx, r, name)
}

// Searching is Provider for a type that is also a resource.Searcher.
func (s Spec[P]) Searching(search SearchFunc) resource.Provider {
	return searching[P]{typed[P]{s}, search}
}

type searching[P any] struct {
	typed[P]
	resource.Searcher
}
