package store

import (
	"cmp"
	"context"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// Scan is all the state files of a prefix, with masks unopened.
type Scan struct {
	Stacks  []*state.Stack
	Damaged []state.Damage
}

// Scan reads every state file, and goes on past those that are damaged. A version 1 file that names
// no region is taken to be in the given one.
func (s *Store) Scan(ctx context.Context, region string) (Scan, error) {
	ids, err := s.StateIDs(ctx)
	if err != nil {
		return Scan{}, err
	}
	stacks, damage := make([]*state.Stack, len(ids)), make([]error, len(ids))
	err = Each(ids, func(i int, id state.ID) (err error) {
		stacks[i], err = s.Listed(ctx, id, ids, region)
		if fault.Is(err, fault.StateError) {
			damage[i], err = err, nil
		}
		return err
	})
	var scan Scan
	for i, id := range ids {
		if stacks[i] != nil {
			scan.Stacks = append(scan.Stacks, stacks[i])
		} else if damage[i] != nil {
			id.Region = cmp.Or(id.Region, region)
			scan.Damaged = append(scan.Damaged, state.Damage{Stack: id, Err: damage[i]})
		}
	}
	return scan, err
}
