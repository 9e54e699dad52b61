package garbage

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/stackrun/stackrun/engine/internal/assetref"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// uses is what an account's stacks and runs refer to.
type uses struct {
	mu      sync.Mutex
	current assetref.Set
	// last has the end of the latest run that named an asset, if that is within the grace period.
	last    map[assetref.Fingerprint]time.Time
	regions map[string]bool
	// planned has the runs whose plans were found.
	planned map[string]bool
	// holders are the runs that may be about to use an asset which nothing that was read names.
	holders []string
}

// journalRef is a journal that is open, or that a rollback would read.
type journalRef struct {
	root  store.Prefixed
	run   string
	begun bool
}

// readUses goes in the order in which a reference travels against the reader: what leaves a state file is in a
// journal or a record of kept assets by then, and those are read after state.
func (a Account) readUses(ctx context.Context) (*uses, error) {
	u := &uses{current: assetref.Set{}, last: map[assetref.Fingerprint]time.Time{}, regions: map[string]bool{}, planned: map[string]bool{}}
	leases, err := a.Store.EveryLease(ctx)
	if err != nil {
		return nil, err
	}
	journals, sealed, err := u.readStates(ctx, a.Store)
	if err != nil {
		return nil, err
	}
	holding := map[string]bool{}
	for root, lease := range leases {
		holding[lease.Owner] = true
		if lease.Journal != "" {
			journals = append(journals, journalRef{root, lease.Journal, lease.Begun == lease.Journal})
		}
	}
	if err := u.readJournals(ctx, a.Store, journals); err != nil {
		return nil, err
	}
	kept, err := a.Store.EveryVaultAndKept(ctx, sealed)
	if err != nil {
		return nil, err
	}
	maps.Copy(u.current, kept)
	for _, files := range slices.Compact([]*store.Store{a.Store, a.Home}) {
		if err := u.readRuns(ctx, files, holding, a.Began.Add(-a.Grace)); err != nil {
			return nil, err
		}
	}
	u.noteHolders(leases, a.Now())
	return u, nil
}

// noteHolders does not trust the stored plan of a run at work, as a direct run writes it in the background.
// One whose lease has expired is dead or waiting, and its plan says what it may go on to use.
func (u *uses) noteHolders(leases map[store.Prefixed]store.Lease, now time.Time) {
	for root, lease := range leases {
		if isAtWork := lease.ExpiresAt > now.UnixMilli(); lease.Owner != "" && (isAtWork || !u.planned[lease.Owner]) {
			u.holders = append(u.holders, fmt.Sprintf("run %s holds %s", lease.Owner, root.Name))
		}
	}
	slices.Sort(u.holders)
}

func (u *uses) add(text []byte) {
	found := assetref.Set{}
	found.Add(text)
	u.mu.Lock()
	defer u.mu.Unlock()
	maps.Copy(u.current, found)
}

func (u *uses) readStates(ctx context.Context, files *store.Store) (unfinished []journalRef, sealed []store.Prefixed, err error) {
	err = files.EveryState(ctx, func(at store.Prefixed, stack *state.Stack, data []byte) {
		u.add(data)
		if stack == nil {
			return
		}
		u.mu.Lock()
		defer u.mu.Unlock()
		u.regions[stack.Region], at.ID = true, at.Root()
		if stack.Own.Unfinished != "" {
			unfinished = append(unfinished, journalRef{root: at, run: stack.Own.Unfinished})
		}
		if stack.Sealed() {
			sealed = append(sealed, at)
		}
	})
	return unfinished, sealed, err
}

func (u *uses) readJournals(ctx context.Context, files *store.Store, journals []journalRef) error {
	return store.Each(journals, func(_ int, j journalRef) error {
		entries, err := files.JournalEntries(ctx, j.root, j.run, j.begun)
		for _, entry := range entries {
			u.add(entry)
		}
		return err
	})
}

// readRuns takes in the plans of the runs that have not ended, or have since a time. A gc's own name what is unused.
func (u *uses) readRuns(ctx context.Context, files *store.Store, holding map[string]bool, since time.Time) error {
	plans, err := files.EveryPlan(ctx)
	if err != nil {
		return err
	}
	return store.Each(value.Keys(plans), func(_ int, id string) error {
		run, err := files.Run(ctx, id)
		if fault.Is(err, fault.RunNotFound) { // a direct run may store its plan first
			run, err = new(events.Run), nil
		}
		if err != nil {
			return err
		}
		isOver := run.Status != "" && run.Status.Ended() && !holding[id]
		if run.Command == events.GC || run.DryRun || isOver && run.Ended.Before(since) {
			return nil
		}
		named, err := namedByPlans(ctx, files, plans[id])
		u.mu.Lock()
		defer u.mu.Unlock()
		u.planned[id] = true
		for one := range named {
			if !isOver {
				u.current[one] = true
			} else if run.Ended.After(u.last[one]) {
				u.last[one] = run.Ended
			}
		}
		return err
	})
}

func namedByPlans(ctx context.Context, files *store.Store, keys []string) (assetref.Set, error) {
	named := assetref.Set{}
	for _, key := range keys {
		file, err := files.Get(ctx, key)
		if err != nil {
			return nil, err
		}
		var header struct {
			Version int
			Request struct{ Command events.Command }
		}
		switch {
		case file.ETag == "": // it has just expired
		case json.Unmarshal(file.Data, &header) != nil:
			return nil, fault.New(fault.StateError, "Delete it, if its run has ended.", "%s is damaged", key)
		case header.Version > plan.Version:
			return nil, fault.New(fault.StateError, "Upgrade stackrun.", "%s has the later version %d", key, header.Version)
		case header.Request.Command != events.GC:
			named.Add(file.Data)
		}
	}
	return named, nil
}
