package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

const stateFile = "state.json"

// StateKey is where a stack's state file is written.
func (s *Store) StateKey(id state.ID) string { return s.Beside(id, stateFile) }

// Beside is the key of a file in the folder of a stack's state file.
func (s *Store) Beside(id state.ID, name string) string {
	return s.Prefix + "/" + id.String() + "/" + name
}

// legacyKey is where version 1 kept a state file, with no region in the key.
func (s *Store) legacyKey(id state.ID) string { return s.Prefix + "/" + id.Name + "/" + stateFile }

// State reads a stack's state file, with its masks unopened. It is nil if there is none.
func (s *Store) State(ctx context.Context, id state.ID) (*state.Stack, error) {
	var regional, legacy Object
	err := All(
		func() (err error) { regional, err = s.Get(ctx, s.StateKey(id)); return },
		func() (err error) {
			if id == id.Root() { // nested stacks came after version 1
				legacy, err = s.Get(ctx, s.legacyKey(id))
			}
			return
		})
	file, key, isLegacy := regional, s.StateKey(id), !regional.exists()
	if isLegacy {
		file, key = legacy, s.legacyKey(id)
	}
	if err != nil || !file.exists() {
		return nil, err
	}
	stack, err := s.parse(id, key, file.Data)
	if err != nil {
		return nil, err
	}
	if isLegacy && stack.Region != id.Region { // it is of a namesake in another region
		return nil, nil
	}
	stack.Region = id.Region
	stack.Stored = state.Stored{ETag: file.ETag, Legacy: isLegacy}
	return stack, nil
}

// parse reads a state file, and says how to restore one that is damaged.
func (s *Store) parse(id state.ID, key string, data []byte) (*state.Stack, error) {
	stack, err := state.Parse(id, data)
	if damage, ok := errors.AsType[*events.Problem](err); ok {
		damage.Next = s.howToRestore(key)
	}
	return stack, err
}

// Tree reads the state of a stack, of the nested stacks that its rows name, and of any
// others that are expected, with masks unopened.
func (s *Store) Tree(ctx context.Context, root state.ID, expected ...state.ID) (state.Tree, error) {
	tree, asked := state.Tree{}, map[state.ID]bool{}
	var mu sync.Mutex
	for level := append([]state.ID{root}, expected...); len(level) > 0; {
		var next []state.ID
		level = slices.DeleteFunc(level, func(id state.ID) bool {
			again := asked[id]
			asked[id] = true
			return again
		})
		err := Each(level, func(_ int, id state.ID) error {
			stack, err := s.State(ctx, id)
			if stack == nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			tree[id] = stack
			for _, row := range stack.Nested() {
				next = append(next, id.Child(row))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		level = next
	}
	return tree, nil
}

// Unmask opens the stacks of one tree with its vault, if they point to it.
func (s *Store) Unmask(ctx context.Context, tree state.Tree) error {
	var vault *Vault
	for id, stack := range tree {
		if !stack.Sealed() {
			continue
		}
		if vault == nil {
			var err error
			if vault, err = s.Vault(ctx, id.Root()); err != nil {
				return err
			}
		}
		vault.OpenStack(stack)
	}
	return nil
}

// StateIDs lists every stack that has a state file. A version 1 file has no region.
func (s *Store) StateIDs(ctx context.Context) ([]state.ID, error) {
	keys, err := s.List(ctx, s.Prefix+"/", "")
	var ids []state.ID
	for _, key := range keys {
		if id, isState := s.stateAt(key); isState {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// StateETags is StateIDs with each file's ETag, which tells whether it has changed without reading it.
func (s *Store) StateETags(ctx context.Context) (map[state.ID]string, error) {
	etags := map[state.ID]string{}
	return etags, s.walk(ctx, s.Prefix+"/", "", func(key, etag string) {
		if id, isState := s.stateAt(key); isState {
			etags[id] = etag
		}
	})
}

func (s *Store) stateAt(key string) (id state.ID, isState bool) {
	path, isState := strings.CutSuffix(strings.TrimPrefix(key, s.Prefix+"/"), "/"+stateFile)
	name, region, _ := strings.Cut(path, "/")
	underLongerPrefix := strings.Contains(region, "/")
	return state.ID{Name: name, Region: region}, isState && name != indexFolder && !underLongerPrefix
}

// States reads every state file, with masks unopened. A version 1 file that names no
// region is taken to be in the given one.
func (s *Store) States(ctx context.Context, region string) ([]*state.Stack, error) {
	ids, err := s.StateIDs(ctx)
	if err != nil {
		return nil, err
	}
	stacks := make([]*state.Stack, len(ids))
	err = Each(ids, func(i int, id state.ID) (err error) {
		stacks[i], err = s.Listed(ctx, id, ids, region)
		return err
	})
	return slices.DeleteFunc(stacks, func(s *state.Stack) bool { return s == nil }), err
}

// Listed reads the file of one of all the ids that StateIDs gave, as States does. It is nil if
// the file has gone, or is of version 1 and a later one replaces it.
func (s *Store) Listed(ctx context.Context, id state.ID, all []state.ID, region string) (*state.Stack, error) {
	key, legacy := s.StateKey(id), id.Region == ""
	if legacy {
		key, id.Region = s.legacyKey(id), region
	}
	file, err := s.Get(ctx, key)
	if err != nil || !file.exists() {
		return nil, err
	}
	stack, err := s.parse(id, key, file.Data)
	if err != nil {
		return nil, err
	}
	if legacy && slices.Contains(all, stack.ID()) {
		return nil, nil
	}
	stack.Stored = state.Stored{ETag: file.ETag, Legacy: legacy}
	return stack, nil
}

// WriteState writes a stack if its file is still as it was read, and updates Stored.
// Losing the race is a STATE_ERROR that also matches ErrConflict.
func (s *Store) WriteState(ctx context.Context, stack *state.Stack, now time.Time) error {
	stack.LastModified = now.UnixMilli()
	if stack.Own.Folded.Journal != "" {
		stack.Own.Folded.Modified = stack.LastModified
	}
	data, err := stack.Encode()
	if err != nil {
		return err
	}
	id, was := stack.ID(), stack.Stored
	expected := was.ETag
	if was.Legacy {
		expected = ""
	}
	etag, err := s.Swap(ctx, s.StateKey(id), expected, data)
	if err != nil {
		return explainConflict(id, err)
	}
	stack.Stored = state.Stored{ETag: etag}
	if was.Legacy {
		return s.Delete(ctx, s.legacyKey(id), "")
	}
	return nil
}

// RemoveState deletes a state file if it is still as it was read.
func (s *Store) RemoveState(ctx context.Context, id state.ID, was state.Stored) error {
	key := s.StateKey(id)
	if was.Legacy {
		key = s.legacyKey(id)
	}
	return explainConflict(id, s.Delete(ctx, key, was.ETag))
}

type conflict struct{ error }

func (c conflict) Unwrap() error      { return c.error }
func (conflict) Is(target error) bool { return target == ErrConflict }

// explainConflict turns a lost race for a state file into an error for users, which still matches ErrConflict.
func explainConflict(id state.ID, err error) error {
	if !errors.Is(err, ErrConflict) {
		return err
	}
	p := fault.New(fault.StateError, "Make sure that no other tool deploys this stack, then run again.",
		"its state file was changed by another writer")
	p.Stack = id.Name
	return conflict{p}
}

// ForeignLock is cdkd's lock file.
type ForeignLock struct {
	Owner     string `json:"owner"`
	ExpiresAt int64  `json:"expiresAt"`
}

// ForeignHolder names who holds cdkd's lock on a stack, or is empty.
func (s *Store) ForeignHolder(ctx context.Context, id state.ID, now time.Time) (string, error) {
	var lock ForeignLock
	_, err := s.GetJSON(ctx, s.Beside(id, "lock.json"), &lock)
	if err != nil || lock.ExpiresAt <= now.UnixMilli() {
		return "", err
	}
	return "cdkd (" + lock.Owner + ")", nil
}

// AssetBucket is the asset bucket that cdkd's marker names for a region, or stackrun's own.
func (s *Store) AssetBucket(ctx context.Context, region string) (string, error) {
	marker, err := s.CdkdAssets(ctx, region)
	return cmp.Or(marker.Bucket, s.OwnAssetBucket(region)), err
}
