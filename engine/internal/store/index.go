package store

import (
	"context"
	"encoding/json"
	"errors"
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

// Reindex replaces the entries of some stacks of one region. A nil stack has none.
func (s *Store) Reindex(ctx context.Context, region string, stacks map[state.ID]*state.Stack, now time.Time) error {
	return retryOnConflict(ctx, func() error {
		index, etag, err := s.Index(ctx, region)
		if err != nil {
			return err
		}
		var others []*state.Stack
		if index.Exports == nil {
			index = Index{Version: indexVersion, Region: region, Exports: map[string]IndexEntry{}}
			if others, err = s.States(ctx, region); err != nil {
				return err
			}
		}
		for _, stack := range others {
			index.add(stack)
		}
		for name, entry := range index.Exports {
			if _, replaced := stacks[state.ID{Name: entry.ProducerStack, Region: region}]; replaced {
				delete(index.Exports, name)
			}
		}
		for _, stack := range stacks {
			index.add(stack)
		}
		index.LastModified = now.UnixMilli()
		data, err := json.MarshalIndent(index, "", "  ")
		if err == nil {
			_, err = s.Swap(ctx, s.IndexKey(region), etag, data)
		}
		return err
	})
}

func (i Index) add(stack *state.Stack) {
	if stack == nil || stack.Region != i.Region {
		return
	}
	for _, name := range stack.Exports() {
		i.Exports[name] = IndexEntry{stack.Outputs[stack.ExportKey(name)], stack.Name, stack.Region}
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
