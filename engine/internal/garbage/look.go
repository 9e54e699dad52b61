package garbage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Account is where a gc works, and its rules.
type Account struct {
	// Store has the account's state, and Home the runs of whoever asks. They may be the same.
	Store, Home *store.Store
	Cloud       *cloud.Session // reaches the assets
	// Began is when the run did. Ages are counted up to it, so that a wait for approval makes nothing more due.
	Began             time.Time
	Now               func() time.Time
	Grace             time.Duration
	IncludeUnrecorded bool
}

// cutoff is the time since which an asset must have been unused. It is zero if there is no grace period.
func (a Account) cutoff() time.Time {
	if a.Grace == 0 {
		return time.Time{}
	}
	return a.Began.Add(-a.Grace)
}

// service is S3 or ECR, for one shelf.
type service interface {
	// list gives the assets, or why the shelf is left alone. A shelf that does not exist is a missing error.
	list(ctx context.Context) (assets []*asset, skipped string, err error)
	// vet looks closer at the unused assets. It may raise their standing, or say why the shelf is left alone.
	vet(ctx context.Context, unused []*asset) (skipped string, err error)
	// batches parts assets into calls of remove, in the order in which they can go.
	batches(assets []*asset) [][]*asset
	// remove gives the reason for each asset that AWS did not delete, by its id.
	remove(ctx context.Context, batch []*asset) (refused map[string]string, err error)
}

// Place names a shelf.
type Place struct {
	Kind   events.AssetStoreKind `json:"kind"`
	Name   string                `json:"name"`
	Region string                `json:"region"`
}

func (p Place) key() string { return string(p.Kind) + "/" + p.Name }

type shelf struct {
	Place
	service
	assets  []*asset
	skipped string
}

// Look is an account's assets, each with its standing.
type Look struct {
	// Holders are the runs that may be about to use any of them.
	Holders []string

	account Account
	shelves []*shelf
	noted   store.Unused
}

// Look examines all the account's shelves. It changes nothing.
func (a Account) Look(ctx context.Context) (*Look, error) {
	return a.look(ctx, func(regions map[string]bool) ([]Place, error) { return a.places(ctx, regions) })
}

// LookAgain examines the shelves that an earlier look has found.
func (a Account) LookAgain(ctx context.Context, places []Place) (*Look, error) {
	return a.look(ctx, func(map[string]bool) ([]Place, error) { return places, nil })
}

func (a Account) look(ctx context.Context, where func(regions map[string]bool) ([]Place, error)) (*Look, error) {
	if err := a.requireSoleStateBucket(ctx); err != nil {
		return nil, err
	}
	used, err := a.readUses(ctx)
	if err != nil {
		return nil, err
	}
	l := &Look{Holders: used.holders, account: a}
	if l.noted, err = a.Store.Unused(ctx); err != nil {
		return nil, err
	}
	places, err := where(used.regions)
	if err != nil {
		return nil, err
	}
	for _, place := range places {
		switch s, err := l.examine(ctx, place, used); {
		case cloud.Missing(err):
		case err != nil:
			return nil, err
		default:
			l.shelves = append(l.shelves, s)
		}
	}
	return l, nil
}

func (l *Look) examine(ctx context.Context, place Place, used *uses) (s *shelf, err error) {
	session := l.account.Cloud.In(place.Region)
	s = &shelf{Place: place, service: bucket{session, place.Name, l.account.IncludeUnrecorded}}
	if place.Kind == events.AssetRepository {
		s.service = newRepository(session, place.Name)
	}
	if s.assets, s.skipped, err = s.list(ctx); err != nil || s.skipped != "" {
		return s, err
	}
	noted, now := l.noted[place.key()], l.account.Now()
	for _, a := range s.assets {
		used.judge(a, cmp.Or(noted[a.id], now), l.account.cutoff())
	}
	keepChildren(s.assets)
	if s.skipped, err = s.vet(ctx, s.with(due, waiting, other)); s.skipped != "" {
		s.assets = nil
	}
	return s, err
}

func (s *shelf) with(standings ...standing) []*asset {
	return slices.DeleteFunc(slices.Clone(s.assets), func(a *asset) bool { return !slices.Contains(standings, a.standing) })
}

// Report sums up each shelf.
func (l *Look) Report() []events.Garbage {
	var all []events.Garbage
	for _, s := range l.shelves {
		g := events.Garbage{Kind: s.Kind, Name: s.Name, Region: s.Region, Skipped: s.skipped}
		sums := map[standing]*events.Amount{due: &g.Due, waiting: &g.Waiting, unrecorded: &g.Unrecorded, other: &g.Other, inUse: &g.InUse}
		for _, a := range s.assets {
			count(sums[a.standing], a.bytes)
			if a.standing == due {
				g.Assets = append(g.Assets, events.UnusedAsset{ID: a.id, Bytes: a.bytes})
			}
		}
		all = append(all, g)
	}
	return all
}

func count(sum *events.Amount, bytes int64) { sum.Count, sum.Bytes = sum.Count+1, sum.Bytes+bytes }

// unused is what the next gc has to know. What is in use again drops out, so its grace period begins anew.
func (l *Look) unused() store.Unused {
	all := store.Unused{}
	for _, s := range l.shelves {
		since := map[string]time.Time{}
		for _, a := range s.with(due, waiting, unrecorded) {
			since[a.id] = a.firstSeen
		}
		if len(since) > 0 {
			all[s.key()] = since
		}
	}
	return all
}

// HasNews reports whether the assets that are unused differ from those that the last gc has noted.
func (l *Look) HasNews() bool {
	return !maps.EqualFunc(l.unused(), l.noted, func(a, b map[string]time.Time) bool { return slices.Equal(value.Keys(a), value.Keys(b)) })
}
