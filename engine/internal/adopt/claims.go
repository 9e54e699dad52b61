package adopt

import (
	"errors"
	"fmt"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// claim is a record that some stack has, or will have.
type claim struct {
	stack     state.ID
	logicalID string
	record    *state.Record
}

// claims is indexed by what two records of one resource have in common on either route.
type claims map[string][]claim

// claimKeys are the keys of a record in claims.
func claimKeys(r *state.Record) []string {
	identifier, _ := r.Facts().CloudControlID(r.Instance(), "", "") // without one, the id has to do
	keys := []string{r.Type + " " + r.Facts().StoredID(r.PhysicalID)}
	if identifier != "" {
		keys = append(keys, r.Type+" "+identifier)
	}
	return keys
}

func (c claims) add(id state.ID, logicalID string, r *state.Record) {
	for _, key := range claimKeys(r) {
		c[key] = append(c[key], claim{id, logicalID, r})
	}
}

// on finds a claim on the resource of a record.
func (c claims) on(r *state.Record, region string) (claim, bool) {
	everywhere := r.Facts().Global() || strings.HasPrefix(r.PhysicalID, "arn:")
	for _, key := range claimKeys(r) {
		for _, other := range c[key] {
			if (everywhere || other.stack.Region == region) && r.Same(other.record) {
				return other, true
			}
		}
	}
	return claim{}, false
}

// refuseClaimed fails each row whose resource has another record. Either could delete it from under the other.
func (s *survey) refuseClaimed() error {
	taken, err := s.standingClaims()
	if err != nil {
		return err
	}
	for _, f := range s.findings() {
		if f.record == nil || f.form.Shared || f.t.Nested {
			continue
		}
		other, claimed := taken.on(f.record, s.root.Region)
		if !claimed {
			taken.add(f.stack.id, f.LogicalID, f.record)
			continue
		}
		reason := fmt.Sprintf("%q is recorded as %s in the stack %s (%s)",
			f.record.PhysicalID, other.logicalID, other.stack.Name, other.stack.Region)
		next := "Give it a Retain policy there and remove it from that template first, or pass another: " +
			flag(f.row.Key, f.form.Form) + "."
		f.miss(&miss{events.ImportFailed, reason, next})
	}
	return nil
}

// standingClaims are the records in any state that this import neither drops nor overwrites.
func (s *survey) standingClaims() (claims, error) {
	states, err := s.world.States()
	if err := errors.Join(err, s.world.DamageIn(s.root.Region)); err != nil { // a damaged file may record what is imported
		return nil, err
	}
	surveyed, taken := map[state.ID]*stack{}, claims{}
	for _, stack := range s.stacks {
		surveyed[stack.id] = stack
	}
	for _, stored := range states {
		ours := surveyed[stored.ID()]
		for _, logicalID := range value.Keys(stored.Resources) {
			r := stored.Resources[logicalID]
			if ours == nil || ours.keeps(r) && ours.found(logicalID) == nil {
				taken.add(stored.ID(), logicalID, r)
			}
		}
		if ours != nil { // the import drops a leftover that it adopts
			continue
		}
		for _, slot := range value.Keys(stored.Own.Leftovers) {
			r := stored.Own.Leftovers[slot]
			taken.add(stored.ID(), r.Own.LogicalID, r)
		}
	}
	return taken, nil
}
