package store

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/assetref"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// This file reads across all state prefixes, for whoever must know everything that the bucket's stacks use.

// Prefixed is a stack under any state prefix.
type Prefixed struct {
	Prefix string
	state.ID
}

// parsePrefixed reads "<prefix>/<stack>/<region>".
func parsePrefixed(text string) Prefixed {
	folder, region := path.Split(text)
	prefix, name := path.Split(strings.TrimSuffix(folder, "/"))
	return Prefixed{strings.TrimSuffix(prefix, "/"), state.ID{Name: name, Region: region}}
}

// EveryLease reads the items of the stacks of all prefixes.
func (s *Store) EveryLease(ctx context.Context) (map[Prefixed]Lease, error) {
	items, err := s.scanLeases(ctx)
	if err != nil {
		return nil, err
	}
	all := map[Prefixed]Lease{}
	for key, item := range items {
		if err := checkVersion("the item "+key+" of "+Table(s.Bucket), item.Version, itemVersion(key)); err != nil {
			return nil, err
		}
		if key != assetsLeaseKey {
			all[parsePrefixed(strings.TrimPrefix(key, "stack#"))] = item
		}
	}
	return all, nil
}

// EveryState calls see, side by side, for each state file of any prefix. For one of cdkd's rollback journals it
// passes no stack. A file that is damaged or of a later version is an error.
func (s *Store) EveryState(ctx context.Context, see func(at Prefixed, stack *state.Stack, data []byte)) error {
	keys, err := s.List(ctx, "", "")
	if err != nil {
		return err
	}
	keys = slices.DeleteFunc(keys, func(key string) bool {
		return path.Base(key) != stateFile && path.Base(key) != "rollback-journal.json"
	})
	return Each(keys, func(_ int, key string) error {
		file, err := s.Get(ctx, key)
		if err != nil || !file.exists() {
			return err
		}
		folder, isState := strings.CutSuffix(key, "/"+stateFile)
		if !isState {
			see(Prefixed{}, nil, file.Data)
			return nil
		}
		at := parsePrefixed(folder)
		stack, err := s.parse(at.ID, key, file.Data)
		if err != nil {
			return err
		}
		if stack.TooNew() {
			return fault.New(fault.StateError, "Upgrade stackrun.", "%s has the later version %d", key, stack.Version)
		}
		see(at, stack, file.Data)
		return nil
	})
}

// JournalEntries gives the entries of a run's journal of a stack under any prefix, as they are stored.
func (s *Store) JournalEntries(ctx context.Context, root Prefixed, run string, begun bool) ([]json.RawMessage, error) {
	journal := NewJournal[json.RawMessage](s.under(root.Prefix), root.ID, run)
	journal.Begun = begun
	batches, err := journal.Read(ctx)
	var entries []json.RawMessage
	for _, batch := range batches {
		entries = append(entries, batch.Entries...)
	}
	return entries, err
}

func (s *Store) under(prefix string) *Store {
	return &Store{Cloud: s.Cloud, Bucket: s.Bucket, Prefix: prefix}
}

// EveryVaultAndKept gives the fingerprints in all vaults, and those that KeepAssets has recorded.
// It fails if one of the sealed top-level stacks has no vault.
func (s *Store) EveryVaultAndKept(ctx context.Context, sealed []Prefixed) (assetref.Set, error) {
	keys, err := s.List(ctx, "stackrun/stacks/", "")
	if err != nil {
		return nil, err
	}
	isVault := func(key string) bool { return path.Base(key) == vaultName }
	keys = slices.DeleteFunc(keys, func(key string) bool { return !isVault(key) && path.Base(path.Dir(key))+"/" != keptFolder })
	slices.Sort(keys)
	isListed := func(key string) bool { _, found := slices.BinarySearch(keys, key); return found }
	for _, root := range sealed {
		if own := s.under(root.Prefix).StackKey(root.ID, vaultName); !isListed(own) && !isListed(SharedKey(root.ID, vaultName)) {
			return nil, fault.New(fault.StateError, s.howToRestore(own), "%s is missing, so masked values cannot be read", own)
		}
	}
	found := make([]assetref.Set, len(keys))
	err = Each(keys, func(i int, key string) error {
		found[i] = assetref.Set{}
		if !isVault(key) {
			return s.readKept(ctx, key, found[i])
		}
		entries, _, err := s.readVault(ctx, key)
		found[i].Add([]byte(value.JSON(entries)))
		return err
	})
	all := assetref.Set{}
	for _, some := range found {
		maps.Copy(all, some)
	}
	return all, err
}

func (s *Store) readKept(ctx context.Context, key string, into assetref.Set) error {
	var file keptFile
	exists, err := s.GetJSON(ctx, key, &file)
	if err != nil || !exists {
		return err
	}
	if file.Version < 1 {
		return fault.New(fault.StateError, s.howToRestore(key), "%s has no version", key)
	}
	for _, prints := range file.Resources {
		for _, one := range prints {
			into[one] = true
		}
	}
	return checkVersion(key, file.Version, keptVersion)
}

// EveryPlan gives, for each run that has stored a plan, the keys of its plans.
func (s *Store) EveryPlan(ctx context.Context) (map[string][]string, error) {
	keys, err := s.List(ctx, runsFolder, "")
	plans := map[string][]string{}
	for _, key := range keys {
		run, name, _ := strings.Cut(strings.TrimPrefix(key, runsFolder), "/")
		if path.Dir(name) == "plans" {
			plans[run] = append(plans[run], key)
		}
	}
	return plans, err
}
