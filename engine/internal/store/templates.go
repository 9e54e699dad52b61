package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// TemplatesKey is where the templates are that a top-level stack was last deployed from.
func (s *Store) TemplatesKey(root state.ID) string { return s.StackKey(root, templatesFile) }

const templatesFile = "templates.json"

// Templates reads a stack's kept templates, or else those that the first release kept.
func (s *Store) Templates(ctx context.Context, root state.ID) (Object, error) {
	own, err := s.Get(ctx, s.TemplatesKey(root))
	if err != nil || own.exists() {
		return own, err
	}
	return s.Get(ctx, SharedKey(root, templatesFile))
}

// ForgetTemplates deletes the kept templates of a stack that is gone.
func (s *Store) ForgetTemplates(ctx context.Context, root state.ID) error {
	return s.Delete(ctx, s.TemplatesKey(root), "")
}

// PreviewTemplates makes the first read of the stack's next KeepTemplates ahead of time.
func (s *Store) PreviewTemplates(ctx context.Context, root state.ID) {
	if kept, err := s.head(ctx, s.TemplatesKey(root)); err == nil {
		s.previews.Store(root, kept)
	}
}

// KeepTemplates stores a stack's templates, unless they are there already or later ones are.
// No lease is held by then, so at orders the writers. probablyNone saves the first read.
func (s *Store) KeepTemplates(ctx context.Context, root state.ID, data []byte, at time.Time, probablyNone bool) error {
	key, sum := s.TemplatesKey(root), fmt.Sprintf("%x", sha256.Sum256(data))
	stays := func(kept *s3.HeadObjectOutput) bool {
		keptAt, _ := strconv.ParseInt(kept.Metadata["deployed"], 10, 64)
		return kept.Metadata["sha256"] == sum || keptAt > at.UnixMilli()
	}
	preview, _ := s.previews.LoadAndDelete(root)
	guess, _ := preview.(*s3.HeadObjectOutput)
	if probablyNone {
		guess = new(s3.HeadObjectOutput)
	}
	return retryOnConflict(ctx, func() (err error) {
		kept := guess
		guess = nil
		if kept == nil || stays(kept) { // only a write puts a guess to the test
			if kept, err = s.head(ctx, key); err != nil || stays(kept) {
				return err
			}
		}
		_, err = s.Swap(ctx, key, aws.ToString(kept.ETag), data, func(in *s3.PutObjectInput) {
			in.Metadata = map[string]string{"sha256": sum, "deployed": strconv.FormatInt(at.UnixMilli(), 10)}
		})
		return err
	})
}

// OfferTemplates stores templates that the stack may not have been deployed from, unless usable ones of a deploy
// are kept. They carry no metadata, so any later writer replaces them.
func (s *Store) OfferTemplates(ctx context.Context, root state.ID, data []byte, isUsable func(kept []byte) bool) error {
	key := s.TemplatesKey(root)
	return retryOnConflict(ctx, func() error {
		head, err := s.head(ctx, key)
		if err != nil {
			return err
		}
		kept, err := s.Templates(ctx, root)
		ofFirstRelease := head.ETag == nil && kept.exists()
		ofDeploy := ofFirstRelease || head.Metadata["deployed"] != ""
		if err != nil || bytes.Equal(kept.Data, data) || ofDeploy && isUsable(kept.Data) {
			return err
		}
		_, err = s.Swap(ctx, key, aws.ToString(head.ETag), data)
		return err
	})
}

// head reads a file's ETag and metadata, which are empty if it does not exist.
func (s *Store) head(ctx context.Context, key string) (*s3.HeadObjectOutput, error) {
	in := &s3.HeadObjectInput{Bucket: &s.Bucket, Key: &key, ExpectedBucketOwner: &s.Cloud.Account}
	out, err := s.Cloud.S3().HeadObject(ctx, in)
	if cloud.Missing(err) {
		return new(s3.HeadObjectOutput), nil
	} else if err != nil {
		return nil, fmt.Errorf("looking at %s: %w", key, err)
	}
	return out, nil
}
