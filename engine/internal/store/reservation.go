package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/stackrun/stackrun/engine/internal/state"
)

// reservationLife is how long the table keeps a reservation.
const reservationLife = 30 * 24 * time.Hour

// Reservation says which stack last set out to create a thing. Many creates succeed on what exists,
// so two stacks that both found a name free would both own it. Reservations are shared by all state
// prefixes. None is ever released: it binds others only while its run holds the stack's lease.
type Reservation struct {
	Lease  string `dynamodbav:"lease"` // the key of the stack's lease; empty if nobody has reserved the thing
	Stack  string `dynamodbav:"stack"` // a top-level stack
	Region string `dynamodbav:"region"`
	Run    string `dynamodbav:"run"`
}

// Root is the stack that holds the reservation.
func (r Reservation) Root() state.ID { return state.ID{Name: r.Stack, Region: r.Region} }

// reservationKey hashes a thing's key, which may hold a secret.
func (s *Store) reservationKey(thing string) string {
	return fmt.Sprintf("thing#%x", sha256.Sum256([]byte(s.Cloud.Account+"\x00"+thing)))
}

// Reserve reserves a thing that is free, the stack's own, or still exactly as seen in lapsed.
// Otherwise it gives the reservation that stands in the way.
func (s *Store) Reserve(
	ctx context.Context, thing string, root state.ID, run string, now time.Time, lapsed Reservation,
) (rival Reservation, err error) {
	c := change{
		set:       "#lease = :lease, #stack = :stack, #region = :region, #run = :run, #ttl = :ttl",
		condition: "attribute_not_exists(#lease) OR #lease = :lease",
		values: map[string]any{
			":lease": s.leaseKey(root), ":stack": root.Name, ":region": root.Region, ":run": run, ":ttl": now.Add(reservationLife).Unix(),
		},
	}
	if lapsed.Lease != "" {
		c.condition += " OR (#lease = :lapsed AND #run = :lapsedRun)"
		c.values[":lapsed"], c.values[":lapsedRun"] = lapsed.Lease, lapsed.Run
	}
	if reserved, err := s.updateIf(ctx, s.reservationKey(thing), c, nil); reserved || err != nil {
		return Reservation{}, err
	}
	return s.Rival(ctx, thing, root)
}

// Rival is a thing's reservation if another stack than root has it, or else zero.
func (s *Store) Rival(ctx context.Context, thing string, root state.ID) (Reservation, error) {
	var r Reservation
	if err := s.readItem(ctx, s.reservationKey(thing), &r); err != nil || r.Lease == s.leaseKey(root) {
		return Reservation{}, err
	}
	return r, nil
}

// Binds reports whether a reservation's run is still at work, or died and has not been settled.
func (s *Store) Binds(ctx context.Context, r Reservation) (bool, error) {
	var l Lease
	err := s.readItem(ctx, r.Lease, &l)
	return l.Owner == r.Run || l.Journal == r.Run, err
}

// TreeOf is the state of a reservation's stack. It is nil if there is none, or if that is under another state prefix.
func (s *Store) TreeOf(ctx context.Context, r Reservation) (state.Tree, error) {
	if r.Lease != s.leaseKey(r.Root()) {
		return nil, nil
	}
	return s.Tree(ctx, r.Root())
}
