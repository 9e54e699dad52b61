package store

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
)

const moveVersion = 1

// moveFile says whether a run's move between top-level stacks has happened. It is written once, and lies apart from
// the journals so that it never expires: any of the stacks may be settled long after the others.
type moveFile struct {
	Version   int  `json:"version"`
	Committed bool `json:"committed"`
}

// DecideMove stores whether a run's move happens, unless that is decided already, and gives what is stored.
// decider is the stack, of those that take part, in whose folder the decision lies.
func (s *Store) DecideMove(ctx context.Context, decider state.ID, run string, commit bool) (committed bool, err error) {
	key := s.StackKey(decider, "moves/"+run+".json")
	data, err := json.Marshal(moveFile{moveVersion, commit})
	if err != nil {
		return false, err
	}
	_, err = s.Swap(ctx, key, "", data)
	if !errors.Is(err, ErrConflict) {
		return commit, err
	}
	var stored moveFile
	switch found, readErr := s.GetJSON(ctx, key, &stored); {
	case readErr != nil:
		return false, readErr
	case !found: // the other write is still under way
		return false, err
	case stored.Version < 1:
		return false, fault.New(fault.StateError, s.howToRestore(key), "%s has no version", key)
	}
	return stored.Committed, checkVersion(key, stored.Version, moveVersion)
}
