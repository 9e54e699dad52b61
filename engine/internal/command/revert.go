package command

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// selectReverted gives those of the account's stacks that a night offered to revert, if the run's app still has them.
func (s *Survey) selectReverted(all []state.ID) ([]state.ID, error) {
	var offered, roots []state.ID
	for _, stack := range s.Run.Revert.Stacks {
		if id := (state.ID{Name: stack.Stack, Region: stack.Region}); stack.Account == s.App.Account {
			offered, roots = append(offered, id), append(roots, id.Root())
		}
	}
	owned, err := s.ownedByApp(roots)
	if err != nil {
		return nil, err
	}
	var ids []state.ID
	for _, id := range offered {
		if slices.Contains(all, id) && slices.Contains(owned, id.Root()) {
			ids = append(ids, id)
		} else {
			s.warn(id, fault.New(fault.RevertStackSkipped, "", "it is left as it is, since the app %q no longer has it", s.Run.App))
		}
	}
	slices.SortFunc(ids, state.ID.Compare)
	return ids, nil
}
