package store

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const (
	indexFolder  = "_index"
	indexVersion = 1
)

// Index says which stack of a region exports each name. It is derived from state, and only
// ever spares a scan.
type Index struct {
	Version      int                   `json:"indexVersion"`
	Region       string                `json:"region"`
	Exports      map[string]IndexEntry `json:"exports"`
	LastModified int64                 `json:"lastModified"`
}

// IndexEntry is one export.
type IndexEntry struct {
	Value          any    `json:"value"`
	ProducerStack  string `json:"producerStack"`
	ProducerRegion string `json:"producerRegion"`
}

// IndexKey is where a region's index is.
func (s *Store) IndexKey(region string) string {
	return s.Prefix + "/" + indexFolder + "/" + region + "/exports.json"
}

// Index reads a region's index. Exports is nil if the file is missing or damaged.
func (s *Store) Index(ctx context.Context, region string) (index Index, etag string, err error) {
	o, err := s.Get(ctx, s.IndexKey(region))
	if value.Decode(o.Data, &index) != nil || index.Version != indexVersion {
		index = Index{}
	}
	return index, o.ETag, err
}

// Reindexing names top-level stacks whose entries in the index are to be replaced, with those of their nested stacks.
type Reindexing struct {
	All []state.ID
	// Exporters are those among them that may export something. The others are read only if the index names them.
	Exporters []state.ID
}

// Reindex has the index of each region say what the stacks' state says now. It writes only one that differs.
func (s *Store) Reindex(ctx context.Context, stacks Reindexing, now time.Time) error {
	byRegion := map[string]*Reindexing{}
	for _, id := range stacks.All {
		if byRegion[id.Region] == nil {
			byRegion[id.Region] = new(Reindexing)
		}
		byRegion[id.Region].All = append(byRegion[id.Region].All, id)
	}
	for _, id := range stacks.Exporters {
		byRegion[id.Region].Exporters = append(byRegion[id.Region].Exporters, id)
	}
	return Each(value.Keys(byRegion), func(_ int, region string) error {
		return retryOnConflict(ctx, func() error { return s.reindexRegion(ctx, region, *byRegion[region], now) })
	})
}

func (s *Store) reindexRegion(ctx context.Context, region string, stacks Reindexing, now time.Time) error {
	var stored Index
	var etag string
	trees := make([]state.Tree, len(stacks.Exporters))
	err := All(
		func() (err error) { stored, etag, err = s.Index(ctx, region); return },
		func() error {
			return Each(stacks.Exporters, func(i int, id state.ID) (err error) { trees[i], err = s.Tree(ctx, id); return })
		})
	if err != nil {
		return err
	}
	read := state.Tree{}
	for _, tree := range trees {
		maps.Copy(read, tree)
	}
	index := Index{Version: indexVersion, Region: region, Exports: map[string]IndexEntry{}, LastModified: now.UnixMilli()}
	var unread []state.ID
	for name, entry := range stored.Exports {
		switch producer := (state.ID{Name: entry.ProducerStack, Region: region}); {
		case !slices.Contains(stacks.All, producer.Root()):
			index.Exports[name] = entry
		case read[producer] == nil && !slices.Contains(unread, producer):
			unread = append(unread, producer)
		}
	}
	named := make([]*state.Stack, len(unread))
	if err := Each(unread, func(i int, id state.ID) (err error) { named[i], err = s.State(ctx, id); return }); err != nil {
		return err
	}
	index.add(named...)
	for _, id := range read.IDs() {
		index.add(read[id])
	}
	if maps.EqualFunc(index.Exports, stored.Exports, IndexEntry.equal) {
		return nil
	}
	if stored.Exports == nil {
		scan, err := s.Scan(ctx, region)
		if err != nil {
			return err
		}
		index.add(scan.Stacks...)
	}
	data, err := json.MarshalIndent(index, "", "  ")
	if err == nil {
		_, err = s.Swap(ctx, s.IndexKey(region), etag, data)
	}
	return err
}

func (e IndexEntry) equal(other IndexEntry) bool { return value.JSON(e) == value.JSON(other) }

func (i Index) add(stacks ...*state.Stack) {
	for _, stack := range stacks {
		if stack == nil || stack.Region != i.Region {
			continue
		}
		for _, name := range stack.Exports() {
			i.Exports[name] = IndexEntry{stack.Outputs[stack.ExportKey(name)], stack.Name, stack.Region}
		}
	}
}

// retryOnConflict repeats a read and conditional write, a bounded number of times, while it loses a race.
func retryOnConflict(ctx context.Context, attempt func() error) error {
	const tries = 10
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = 20 * time.Millisecond
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := attempt()
		if err != nil && !errors.Is(err, ErrConflict) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(tries))
	return err
}
