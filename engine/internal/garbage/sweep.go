package garbage

import (
	"context"
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Order is what a plan allows a gc to delete from a shelf.
type Order struct {
	Place
	Assets []events.UnusedAsset `json:"assets,omitempty"`
}

// Orders has one for each shelf of a report.
func Orders(report []events.Garbage) []Order {
	orders := make([]Order, len(report))
	for i, g := range report {
		orders[i] = Order{Place{g.Kind, g.Name, g.Region}, g.Assets}
	}
	return orders
}

// Swept is how far a sweep has got.
type Swept struct {
	// Done is false if it was stopped with something left to try.
	Done bool
	// Deleted has, for each order, the amount that is gone, also by an earlier try.
	Deleted []events.Garbage
	Refused []events.Problem
}

// Sweep deletes what was ordered and is still due, and notes the rest of what is unused for the next gc.
// It asks shouldStop between two calls that delete.
func (l *Look) Sweep(ctx context.Context, orders []Order, shouldStop func() bool) (Swept, error) {
	swept, calls := Swept{Done: true}, 0
	mayGoOn := func() bool {
		swept.Done = swept.Done && (calls == 0 || !shouldStop())
		calls++
		return swept.Done
	}
	for _, order := range orders {
		at := slices.IndexFunc(l.shelves, func(s *shelf) bool { return s.Place == order.Place })
		if at < 0 || l.shelves[at].skipped != "" {
			continue
		}
		s := l.shelves[at]
		refused, err := s.sweep(ctx, order, mayGoOn)
		if err != nil {
			return swept, err
		}
		swept.Deleted = append(swept.Deleted, events.Garbage{Kind: s.Kind, Name: s.Name, Region: s.Region, Deleted: s.gone(order)})
		if ids := value.Keys(refused); len(ids) > 0 {
			swept.Refused = append(swept.Refused, *fault.New(fault.GCIncomplete, "Correct the cause, and run again.",
				"the %s %s still has %d of its due assets, such as %s: %s", s.Kind, s.Name, len(ids), ids[0], refused[ids[0]]))
		}
	}
	if !l.HasNews() {
		return swept, nil
	}
	return swept, l.account.Store.SaveUnused(ctx, l.unused())
}

// sweep takes what it has deleted off the shelf's list.
func (s *shelf) sweep(ctx context.Context, order Order, mayGoOn func() bool) (refused map[string]string, err error) {
	ordered, deleted := map[string]bool{}, map[string]bool{}
	for _, a := range order.Assets {
		ordered[a.ID] = true
	}
	for _, a := range s.with(due) {
		if !ordered[a.id] {
			a.standing = waiting
		}
	}
	keepChildren(s.assets)
	refused = map[string]string{}
	for _, batch := range s.batches(s.with(due)) {
		if !mayGoOn() {
			break
		}
		some, err := s.remove(ctx, batch)
		if err != nil && cloud.Classify(err) != cloud.Denied {
			return nil, err
		}
		maps.Copy(refused, some)
		for _, a := range batch {
			if err != nil {
				refused[a.id] = err.Error()
			}
			deleted[a.id] = refused[a.id] == ""
		}
	}
	s.assets = slices.DeleteFunc(s.assets, func(a *asset) bool { return deleted[a.id] })
	return refused, nil
}

// gone sums up the ordered assets that the shelf no longer has.
func (s *shelf) gone(order Order) (sum events.Amount) {
	has := make(map[string]bool, len(s.assets))
	for _, a := range s.assets {
		has[a.id] = true
	}
	for _, a := range order.Assets {
		if !has[a.ID] {
			count(&sum, a.Bytes)
		}
	}
	return sum
}
