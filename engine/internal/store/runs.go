package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/events"
)

const (
	runsFolder = "stackrun/runs/"
	runFile    = "run.json"
)

// RunKey is the key of one of a run's files.
func RunKey(run, name string) string { return runsFolder + run + "/" + name }

// CreateRun stores a new run's record, and reports false if the run has one already.
func (s *Store) CreateRun(ctx context.Context, run *events.Run) (bool, error) {
	run.Version = events.RunVersion
	err := s.swapRun(ctx, run, "")
	if errors.Is(err, ErrConflict) {
		return false, nil
	}
	return err == nil, err
}

func (s *Store) swapRun(ctx context.Context, run *events.Run, etag string) error {
	data, err := json.Marshal(run)
	if err != nil {
		return err
	}
	etag, err = s.Swap(ctx, RunKey(run.ID, runFile), etag, data)
	if err != nil || run.Status.Ended() {
		s.runs.Delete(run.ID)
	} else {
		s.runs.Store(run.ID, Object{data, etag})
	}
	return err
}

// Run reads a run's record.
func (s *Store) Run(ctx context.Context, id string) (*events.Run, error) {
	o, err := s.Get(ctx, RunKey(id, runFile))
	if err != nil {
		return nil, err
	}
	return parseRun(id, o)
}

// LastRun is Run, but may give the record as this process last wrote it.
func (s *Store) LastRun(ctx context.Context, id string) (*events.Run, error) {
	o, err := s.lastRunFile(ctx, id)
	if err != nil {
		return nil, err
	}
	return parseRun(id, o)
}

func (s *Store) lastRunFile(ctx context.Context, id string) (Object, error) {
	if o, ok := s.runs.Load(id); ok {
		return o.(Object), nil
	}
	return s.Get(ctx, RunKey(id, runFile))
}

func parseRun(id string, o Object) (*events.Run, error) {
	if !o.exists() {
		return nil, fault.New(fault.RunNotFound, "See `stackrun runs list`.", "there is no run %q", id)
	}
	run := new(events.Run)
	if err := json.Unmarshal(o.Data, run); err != nil {
		return nil, fault.New(fault.StateError, "", "the record of run %s cannot be read: %v", id, err)
	}
	return run, checkVersion("the record of run "+id, run.Version, events.RunVersion)
}

// UpdateRun changes a run's record, unless the run has ended. change may be called again.
func (s *Store) UpdateRun(ctx context.Context, id string, change func(*events.Run)) (run *events.Run, err error) {
	err = retryOnConflict(ctx, func() error {
		o, err := s.lastRunFile(ctx, id)
		if err != nil {
			return err
		}
		run, err = parseRun(id, o)
		if err != nil || run.Status.Ended() {
			return err
		}
		change(run)
		return s.swapRun(ctx, run, o.ETag)
	})
	return run, err
}

// Runs reads the records of the newest runs, newest first. Ids start with their time.
func (s *Store) Runs(ctx context.Context, limit int) ([]*events.Run, error) {
	in := &s3.ListObjectsV2Input{
		Bucket: &s.Bucket, Prefix: new(runsFolder), Delimiter: new("/"), ExpectedBucketOwner: &s.Cloud.Account,
	}
	var ids []string
	for pages := s3.NewListObjectsV2Paginator(s.Cloud.S3(), in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing runs: %w", err)
		}
		for _, folder := range page.CommonPrefixes {
			ids = append(ids, strings.Trim(strings.TrimPrefix(aws.ToString(folder.Prefix), runsFolder), "/"))
		}
	}
	slices.Sort(ids)
	var runs []*events.Run
	for len(ids) > 0 && (limit == 0 || len(runs) < limit) {
		first := startOfNewest(ids, limit)
		more, err := s.readable(ctx, ids[first:])
		if err != nil {
			return nil, err
		}
		runs, ids = append(runs, more...), ids[:first]
	}
	slices.SortStableFunc(runs, newestFirst)
	if limit > 0 {
		runs = runs[:min(limit, len(runs))]
	}
	return runs, nil
}

// startOfNewest is where the newest so many of some sorted ids begin. Zero stands for all.
// Ids do not order the runs of one second, so those stay together.
func startOfNewest(ids []string, count int) int {
	if count == 0 || count >= len(ids) {
		return 0
	}
	oldest := ids[len(ids)-count]
	first, _ := slices.BinarySearch(ids, oldest[:min(len(oldest), len("20060102-150405"))])
	return first
}

// readable leaves out a record that has expired, and one of an app that the caller may not see.
func (s *Store) readable(ctx context.Context, ids []string) ([]*events.Run, error) {
	runs := make([]*events.Run, len(ids))
	err := Each(ids, func(i int, id string) (err error) {
		runs[i], err = s.Run(ctx, id)
		if fault.Is(err, fault.RunNotFound) || cloud.Code(err) == "AccessDenied" {
			return nil
		}
		return err
	})
	return slices.DeleteFunc(runs, func(r *events.Run) bool { return r == nil }), err
}

// newestFirst goes by the end where starts are equal: an upload's is in whole seconds.
func newestFirst(a, b *events.Run) int {
	end := func(r *events.Run) int64 {
		if r.Ended.IsZero() {
			return math.MaxInt64
		}
		return r.Ended.UnixNano()
	}
	return cmp.Or(b.Started.Compare(a.Started), cmp.Compare(end(b), end(a)))
}
