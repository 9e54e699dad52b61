package night

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/drift"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/runid"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// accountClaims is what the records of one account stand for. The first lane that needs it reads every state file,
// and leaves it among the night's files. After that, only the files that have changed are read.
type accountClaims struct {
	ctx  context.Context
	inst *installation.Installation
	key  string

	mu     sync.Mutex // for stored, while files are read side by side
	loaded bool
	stored struct {
		Claims drift.Claims      `json:"claims"`
		ETags  map[string]string `json:"etags"` // of the state files that are in it
	}
}

func newAccountClaims(ctx context.Context, inst *installation.Installation, run string) *accountClaims {
	c := &accountClaims{ctx: ctx, inst: inst, key: store.RunKey(run, "night/claims-"+inst.Account+".json")}
	c.stored.ETags = map[string]string{}
	return c
}

// known may lack claims, so whatever looks like drift by it needs a second look.
func (c *accountClaims) known() (*drift.Claims, error) {
	if !c.loaded && !c.load() {
		_, _ = c.current() // the second look meets the error again
	}
	return &c.stored.Claims, nil
}

// load reports whether a lane has left the claims. If they cannot be read, they are gathered anew.
func (c *accountClaims) load() bool {
	c.loaded = true
	found, err := c.inst.Home().Store.GetJSON(c.ctx, c.key, &c.stored)
	return found && err == nil
}

// current has every claim that was made before the call, also by a run that is still under way.
func (c *accountClaims) current() (*drift.Claims, error) {
	if !c.loaded {
		c.load()
	}
	if err := c.addJournals(); err != nil { // first, as state has what a journal had once that is closed
		return nil, err
	}
	changed, err := c.addStates()
	if changed {
		_, _ = c.inst.Home().Store.Put(c.ctx, c.key, []byte(value.JSON(c.stored))) // it only saves others the reads
	}
	return &c.stored.Claims, err
}

func (c *accountClaims) addStates() (changed bool, err error) {
	etags, err := c.inst.Store.StateETags(c.ctx)
	if err != nil {
		return false, err
	}
	all := slices.Collect(maps.Keys(etags))
	stale := slices.DeleteFunc(slices.Clone(all), func(id state.ID) bool { return c.stored.ETags[id.String()] == etags[id] })
	err = store.Each(stale, func(_ int, id state.ID) error {
		stack, err := c.inst.Store.Listed(c.ctx, id, all, c.inst.Own.Region)
		if err != nil {
			return err
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if stack != nil {
			c.stored.Claims.Add(stack.ID(), stack)
		}
		c.stored.ETags[id.String()], changed = etags[id], true
		return nil
	})
	return changed, err
}

// addJournals relies on an intent being durable before its first call.
func (c *accountClaims) addJournals() error {
	open, err := c.inst.Store.OpenJournals(c.ctx)
	maps.DeleteFunc(open, func(_ state.ID, run string) bool { return !runid.KeepsJournal(run) })
	return errors.Join(err, store.Each(slices.Collect(maps.Keys(open)), func(_ int, root state.ID) error {
		batches, err := store.NewJournal[execute.Entry](c.inst.Store, root, open[root]).Read(c.ctx)
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, batch := range batches {
			for _, entry := range batch.Entries {
				c.addEntry(entry)
			}
		}
		return err
	}))
}

func (c *accountClaims) addEntry(e execute.Entry) {
	add := func(id state.ID, logicalID string, r *state.Record) {
		if r != nil {
			c.stored.Claims.Add(id, &state.Stack{Name: id.Name, Region: id.Region, Resources: map[string]*state.Record{logicalID: r}})
		}
	}
	if e.Intent != nil {
		add(e.Intent.Stack, e.Intent.LogicalID, e.Intent.Record)
	}
	for _, edit := range e.Edits {
		add(edit.Stack, edit.Key, edit.Record)
	}
}
