package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Store is one state bucket and its lock table. It is safe for concurrent use.
type Store struct {
	Cloud    *cloud.Session // in the bucket's region
	Bucket   string
	Prefix   string
	VaultKey string // empty is the account's default key for S3

	unversioned atomic.Bool // the last write got no version id
	runs        sync.Map    // the last seen Object of each live run's record, to write it without reading
	previews    sync.Map    // the head of each file of kept templates that is about to be replaced
}

// Open finds the bucket's region.
func Open(ctx context.Context, session *cloud.Session, bucket, prefix string) (*Store, error) {
	in := &s3.GetBucketLocationInput{Bucket: &bucket, ExpectedBucketOwner: &session.Account}
	out, err := session.S3().GetBucketLocation(ctx, in)
	if cloud.Missing(err) {
		return nil, fault.New(fault.StateBucketMissing, "Run `stackrun bootstrap`, or name another with --state-bucket.",
			"the state bucket %s does not exist", bucket)
	} else if err != nil {
		return nil, fmt.Errorf("locating the state bucket %s: %w", bucket, err)
	}
	region := cmp.Or(string(out.LocationConstraint), "us-east-1")
	if out.LocationConstraint == types.BucketLocationConstraintEu {
		region = "eu-west-1"
	}
	return &Store{Cloud: session.In(region), Bucket: bucket, Prefix: prefix}, nil
}

// Object is a file's content. The zero Object stands for one that does not exist.
type Object struct {
	Data []byte
	ETag string
}

func (o Object) exists() bool { return o.ETag != "" }

// Get reads a file.
func (s *Store) Get(ctx context.Context, key string) (Object, error) {
	in := &s3.GetObjectInput{Bucket: &s.Bucket, Key: &key, ExpectedBucketOwner: &s.Cloud.Account}
	out, err := s.Cloud.S3().GetObject(ctx, in)
	if cloud.Code(err) == "NoSuchKey" {
		return Object{}, nil
	} else if err != nil {
		return Object{}, fmt.Errorf("reading %s: %w", key, err)
	}
	defer out.Body.Close() //nolint:errcheck // it is only read
	data, err := io.ReadAll(out.Body)
	if err != nil {
		return Object{}, fmt.Errorf("reading %s: %w", key, err)
	}
	return Object{data, aws.ToString(out.ETag)}, nil
}

// GetJSON reads a file into out, and reports whether it exists.
func (s *Store) GetJSON(ctx context.Context, key string, out any) (bool, error) {
	o, err := s.Get(ctx, key)
	if err != nil || !o.exists() {
		return false, err
	}
	if err := value.Decode(o.Data, out); err != nil {
		return true, fault.New(fault.StateError, s.howToRestore(key),
			"%s cannot be read: %v", key, err)
	}
	return true, nil
}

// Put writes a file, whatever it held.
func (s *Store) Put(ctx context.Context, key string, data []byte, options ...func(*s3.PutObjectInput)) (etag string, err error) {
	in := &s3.PutObjectInput{
		Bucket: &s.Bucket, Key: &key, ExpectedBucketOwner: &s.Cloud.Account,
		Body: bytes.NewReader(data), ContentType: new("application/json"),
	}
	for _, option := range options {
		option(in)
	}
	out, err := s.Cloud.S3().PutObject(ctx, in)
	if err != nil {
		return "", fmt.Errorf("writing %s: %w", key, err)
	}
	s.unversioned.Store(out.VersionId == nil || *out.VersionId == "null")
	return aws.ToString(out.ETag), nil
}

// Unversioned reports whether the last write showed that the bucket's versioning is off or suspended.
func (s *Store) Unversioned() bool { return s.unversioned.Load() }

// ErrConflict says that someone else wrote a file first.
var ErrConflict = errors.New("another writer was first")

// Swap writes a file only if it still has the ETag, or for an empty one if it is absent.
func (s *Store) Swap(ctx context.Context, key, etag string, data []byte, options ...func(*s3.PutObjectInput)) (string, error) {
	options = append(options, func(in *s3.PutObjectInput) {
		if etag == "" {
			in.IfNoneMatch = new("*")
		} else {
			in.IfMatch = &etag
		}
	})
	const races = 5
	for range races {
		written, err := s.Put(ctx, key, data, options...)
		deletedMeanwhile := cloud.Code(err) == "NoSuchKey"
		if !lostRace(err) && !deletedMeanwhile {
			return written, err
		}
		// A retry of a write whose answer was lost collides with that write.
		current, err := s.Get(ctx, key)
		if err != nil || bytes.Equal(current.Data, data) {
			return current.ETag, err
		}
		if current.ETag != etag {
			break
		}
	}
	return "", fmt.Errorf("writing %s: %w", key, ErrConflict)
}

// lostRace reports whether S3 refused a conditional call because of another writer.
func lostRace(err error) bool {
	status := cloud.Status(err)
	return status == http.StatusPreconditionFailed || status == http.StatusConflict
}

// Delete removes a file, if it has the ETag. An empty ETag removes it regardless.
func (s *Store) Delete(ctx context.Context, key, etag string) error {
	in := &s3.DeleteObjectInput{Bucket: &s.Bucket, Key: &key, ExpectedBucketOwner: &s.Cloud.Account}
	if etag != "" {
		in.IfMatch = &etag
	}
	_, err := s.Cloud.S3().DeleteObject(ctx, in)
	if lostRace(err) {
		err = ErrConflict
	}
	if err = cloud.IgnoreMissing(err); err != nil {
		return fmt.Errorf("deleting %s: %w", key, err)
	}
	return nil
}

// List gives the keys under a prefix that sort after another key.
func (s *Store) List(ctx context.Context, prefix, after string) ([]string, error) {
	var keys []string
	if err := s.walk(ctx, prefix, after, func(key, _ string) { keys = append(keys, key) }); err != nil {
		return nil, err
	}
	return keys, nil
}

func (s *Store) walk(ctx context.Context, prefix, after string, see func(key, etag string)) error {
	in := &s3.ListObjectsV2Input{Bucket: &s.Bucket, Prefix: &prefix, ExpectedBucketOwner: &s.Cloud.Account}
	if after != "" {
		in.StartAfter = &after
	}
	for pages := s3.NewListObjectsV2Paginator(s.Cloud.S3(), in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return fmt.Errorf("listing %s: %w", prefix, err)
		}
		for _, o := range page.Contents {
			see(aws.ToString(o.Key), aws.ToString(o.ETag))
		}
	}
	return nil
}

// Purge deletes every version of the files under a prefix.
func (s *Store) Purge(ctx context.Context, prefix string) error {
	versions, err := s.versions(ctx, prefix)
	if err != nil {
		return err
	}
	return s.DeleteVersions(ctx, versions)
}

// Each calls f for the items side by side, waits for all, and gives the first error.
func Each[T any](items []T, f func(int, T) error) error {
	const atOnce = 64
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, item := range items {
		group.Go(func() error { return f(i, item) })
	}
	return group.Wait()
}

// All is Each for jobs of different kinds.
func All(jobs ...func() error) error {
	return Each(jobs, func(_ int, job func() error) error { return job() })
}

// checkVersion refuses what a later stackrun has written.
func checkVersion(what string, version, newest int) error {
	if version <= newest {
		return nil
	}
	return fault.New(fault.StateError, "Upgrade stackrun.",
		"%s has version %d, and this stackrun reads up to %d", what, version, newest)
}
