package scrub

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// Files is the state of a top-level stack, and of every stack whose name puts it below that one.
type Files struct {
	Root    state.ID
	Tree    state.Tree
	Damaged map[state.ID]*events.Problem
}

// Read reads a top-level stack's files, also those that nothing points to.
func Read(ctx context.Context, s *store.Store, root state.ID) (Files, error) {
	keys, err := s.List(ctx, s.Prefix+"/"+root.Name+"~", "")
	files := Files{root, state.Tree{}, map[state.ID]*events.Problem{}}
	if err != nil {
		return files, err
	}
	ids := []state.ID{root}
	for _, key := range keys {
		name, _, _ := strings.Cut(strings.TrimPrefix(key, s.Prefix+"/"), "/")
		if id := (state.ID{Name: name, Region: root.Region}); key == s.StateKey(id) {
			ids = append(ids, id)
		}
	}
	stacks, errs := make([]*state.Stack, len(ids)), make([]error, len(ids))
	_ = store.Each(ids, func(i int, id state.ID) error {
		stacks[i], errs[i] = s.State(ctx, id)
		return nil
	})
	for i, id := range ids {
		switch {
		case fault.Coded(errs[i]):
			files.Damaged[id] = &fault.List(errs[i], "")[0]
		case errs[i] != nil:
			return files, errs[i]
		case stacks[i] != nil:
			files.Tree[id] = stacks[i]
		}
	}
	return files, nil
}

// IDs lists the stacks that have a file, each directly before its nested stacks.
func (f Files) IDs() []state.ID {
	ids := slices.AppendSeq(f.Tree.IDs(), maps.Keys(f.Damaged))
	slices.SortFunc(ids, func(a, b state.ID) int {
		return slices.Compare(strings.Split(a.Name, "~"), strings.Split(b.Name, "~"))
	})
	return ids
}
