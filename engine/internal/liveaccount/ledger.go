package liveaccount

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Ledger is a folder with one file for each resource that may exist. Processes can share it.
type Ledger string

// entry is what it takes to find and delete one resource.
type entry struct {
	Stack, LogicalID, Type string
	ID                     string // empty while the create has not answered
	Token                  string
	Started                time.Time // of the create
	Properties, Attributes value.Object
}

func (l Ledger) file(r resource.Request) string {
	name := sha256.Sum256(fmt.Appendf(nil, "%q", []string{r.Type, r.LogicalID, cmp.Or(r.ID, r.Token)}))
	return filepath.Join(string(l), fmt.Sprintf("%x.json", name[:12]))
}

// Add enters a resource, or the request that is about to create one.
func (l Ledger) Add(r resource.Request) error {
	data, err := json.Marshal(entry{r.Stack, r.LogicalID, r.Type, r.ID, r.Token, r.Started, r.Properties, r.Attributes})
	if err != nil {
		return err
	}
	draft := l.file(r) + ".draft" // renamed, so that a kill leaves no half entry
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, l.file(r))
}

// Drop takes out a resource that is gone.
func (l Ledger) Drop(r resource.Request) error {
	if err := os.Remove(l.file(r)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// replace records what an operation made of a resource, which keeps its place in the order.
func (l Ledger) replace(before, after resource.Request) error {
	was, err := readEntry(l.file(before))
	if err != nil {
		return err
	}
	after.Started = was.Started
	if err := l.Add(after); err != nil || l.file(before) == l.file(after) {
		return err
	}
	return l.Drop(before)
}

func readEntry(file string) (resource.Request, error) {
	var e entry
	data, err := os.ReadFile(file)
	if err == nil {
		err = value.Decode(data, &e)
	}
	return resource.Request{
		Stack: e.Stack, LogicalID: e.LogicalID, Type: e.Type, ID: e.ID, Token: e.Token, Started: e.Started,
		Properties: e.Properties, Attributes: e.Attributes,
	}, err
}

// Entries lists the resources, newest first.
func (l Ledger) Entries() ([]resource.Request, error) {
	files, err := os.ReadDir(string(l))
	if err != nil {
		return nil, err
	}
	var entries []resource.Request
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), ".json") {
			continue
		}
		r, err := readEntry(filepath.Join(string(l), file.Name()))
		if err != nil {
			return nil, fmt.Errorf("reading %s in the ledger: %w", file.Name(), err)
		}
		entries = append(entries, r)
	}
	slices.SortFunc(entries, func(a, b resource.Request) int { return b.Started.Compare(a.Started) })
	return entries, nil
}

// Sweep deletes all that the ledger lists. What it cannot delete stays listed, and is named in the error.
func (l Ledger) Sweep(ctx context.Context, session *cloud.Session, providers map[string]resource.Provider) error {
	entries, err := l.Entries()
	errs := []error{err}
	for _, r := range entries {
		r.Cloud, r.Empty, r.RemoveProtection = session, true, true
		if err := (Provider{providers[r.Type], l}).sweep(ctx, r); err != nil {
			errs = append(errs, fmt.Errorf("%s %s: %w", r.Type, cmp.Or(r.ID, value.JSON(r.Properties)), err))
		}
	}
	return errors.Join(errs...)
}

// visibleAfter is how long a create is given to show, before its absence is believed.
const visibleAfter = 10 * time.Second

func (p Provider) sweep(ctx context.Context, r resource.Request) error {
	if p.Provider == nil {
		return errors.New("this build has no provider for it")
	}
	if r.ID == "" {
		time.Sleep(time.Until(r.Started.Add(visibleAfter)))
		r.Resumed, r.Now = true, time.Now()
		found, err := p.Find(ctx, r)
		if cloud.Missing(err) || found.Foreign {
			return p.Ledger.Drop(r)
		}
		made := learned(r, found)
		if err == nil && made.ID == "" { // the create is still under way
			made, err = p.finish(ctx, made, p.Provider.Create, p.Provider.Update)
		}
		if err == nil {
			err = p.Ledger.replace(r, made)
		}
		if err != nil {
			return err
		}
		r = made
		r.Handle = ""
	}
	_, err := p.Delete(ctx, r)
	return err
}
