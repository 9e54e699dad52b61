package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/state"
)

// Named reads the state of the named stack and of its nested stacks, each after its parent. An empty name or region
// stands for all. If some files are damaged, it gives the others together with the error.
func (s *Store) Named(ctx context.Context, name, region, defaultRegion string) ([]*state.Stack, error) {
	ids, err := s.StateIDs(ctx)
	if err != nil {
		return nil, err
	}
	ids = slices.DeleteFunc(ids, func(id state.ID) bool {
		hasName := name == "" || id.Name == name || strings.HasPrefix(id.Name, name+"~")
		mayBeInRegion := region == "" || id.Region == "" || id.Region == region
		return !hasName || !mayBeInRegion
	})
	stacks, errs := make([]*state.Stack, len(ids)), make([]error, len(ids))
	_ = Each(ids, func(i int, id state.ID) error { // every file's error is reported
		stacks[i], errs[i] = s.Listed(ctx, id, ids, defaultRegion)
		return nil
	})
	stacks = slices.DeleteFunc(stacks, func(stack *state.Stack) bool { return stack == nil || region != "" && stack.Region != region })
	slices.SortFunc(stacks, func(a, b *state.Stack) int {
		x, y := strings.Split(a.Name, "~"), strings.Split(b.Name, "~")
		return cmp.Or(cmp.Compare(x[0], y[0]), cmp.Compare(a.Region, b.Region), slices.Compare(x, y))
	})
	return stacks, errors.Join(errs...)
}
