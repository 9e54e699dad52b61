package store

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/resource"
)

const scratchFolder = "stackrun/scratch/"

// ScratchKey is the key of a file in the scratch folder.
func ScratchKey(name string) string { return scratchFolder + name }

// Scratch is the folder for short-lived files, such as the answers of custom resources.
type Scratch struct{ *Store }

// PresignPut gives a URL to which anyone can write one file for a while.
func (s Scratch) PresignPut(ctx context.Context, name string, life time.Duration) (string, error) {
	in := &s3.PutObjectInput{Bucket: &s.Bucket, Key: new(ScratchKey(name))}
	noChecksum := s3.WithPresignClientFromClientOptions(func(o *s3.Options) {
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired // the body is not known yet
	})
	out, err := s3.NewPresignClient(s.Cloud.S3()).PresignPutObject(ctx, in, s3.WithPresignExpires(life), noChecksum)
	if err != nil {
		return "", err
	}
	return out.URL, nil
}

// Get reads a file, or gives resource.ErrNotFound.
func (s Scratch) Get(ctx context.Context, name string) ([]byte, error) {
	o, err := s.Store.Get(ctx, ScratchKey(name))
	if err == nil && !o.exists() {
		err = resource.ErrNotFound
	}
	return o.Data, err
}

// Purge deletes a file with all its versions.
func (s Scratch) Purge(ctx context.Context, name string) error {
	return s.Store.Purge(ctx, ScratchKey(name))
}
