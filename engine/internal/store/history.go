package store

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// Version is one version of a file, or the marker of its deletion.
type Version struct {
	Key, ID  string
	Modified time.Time

	current, deleteMarker bool
}

// StatePrefixes start the keys of a stack's state file and the files beside it, in both layouts.
func (s *Store) StatePrefixes(id state.ID) []string {
	if id != id.Root() {
		return []string{s.Beside(id, "")}
	}
	return []string{s.Beside(id, ""), s.legacyKey(id)}
}

// Earlier lists the versions under a prefix that are no longer current.
func (s *Store) Earlier(ctx context.Context, prefix string) ([]Version, error) {
	all, err := s.versions(ctx, prefix)
	return slices.DeleteFunc(all, func(v Version) bool { return v.current || v.deleteMarker }), err
}

func (s *Store) versions(ctx context.Context, prefix string) ([]Version, error) {
	in := &s3.ListObjectVersionsInput{Bucket: &s.Bucket, Prefix: &prefix, ExpectedBucketOwner: &s.Cloud.Account}
	var all []Version
	for pages := s3.NewListObjectVersionsPaginator(s.Cloud.S3(), in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing the versions of %s: %w", prefix, err)
		}
		for _, v := range page.Versions {
			all = append(all, Version{
				Key: aws.ToString(v.Key), ID: aws.ToString(v.VersionId), Modified: aws.ToTime(v.LastModified), current: aws.ToBool(v.IsLatest),
			})
		}
		for _, v := range page.DeleteMarkers {
			all = append(all, Version{
				Key: aws.ToString(v.Key), ID: aws.ToString(v.VersionId), Modified: aws.ToTime(v.LastModified), deleteMarker: true,
			})
		}
	}
	return all, nil
}

// GetVersion reads one version. It is empty if the version is gone.
func (s *Store) GetVersion(ctx context.Context, v Version) (data []byte, err error) {
	in := &s3.GetObjectInput{Bucket: &s.Bucket, Key: &v.Key, VersionId: &v.ID, ExpectedBucketOwner: &s.Cloud.Account}
	out, err := s.Cloud.S3().GetObject(ctx, in)
	if err == nil {
		defer out.Body.Close() //nolint:errcheck // it is only read
		data, err = io.ReadAll(out.Body)
	}
	if cloud.IgnoreMissing(err) != nil {
		return nil, fmt.Errorf("reading version %s of %s: %w", v.ID, v.Key, err)
	}
	return data, nil
}

// DeleteVersion deletes one version for good.
func (s *Store) DeleteVersion(ctx context.Context, v Version) error {
	in := &s3.DeleteObjectInput{Bucket: &s.Bucket, Key: &v.Key, VersionId: &v.ID, ExpectedBucketOwner: &s.Cloud.Account}
	_, err := s.Cloud.S3().DeleteObject(ctx, in)
	if cloud.IgnoreMissing(err) != nil {
		return fmt.Errorf("deleting version %s of %s: %w", v.ID, v.Key, err)
	}
	return nil
}

// Amend rewrites a file that others write too. change may be called again, and answers nil
// to leave the file alone.
func (s *Store) Amend(ctx context.Context, key string, change func(data []byte) ([]byte, error)) error {
	return retryOnConflict(ctx, func() error {
		o, err := s.Get(ctx, key)
		if err != nil {
			return err
		}
		changed, err := change(o.Data)
		if err != nil || changed == nil {
			return err
		}
		_, err = s.Swap(ctx, key, o.ETag, changed)
		return err
	})
}
