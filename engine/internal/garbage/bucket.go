package garbage

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/store"
)

// bucket is a shelf of files.
type bucket struct {
	session           *cloud.Session
	name              string
	includeUnrecorded bool
}

func (b bucket) list(ctx context.Context) (assets []*asset, skipped string, err error) {
	in := &s3.ListObjectsV2Input{Bucket: &b.name, ExpectedBucketOwner: &b.session.Account}
	for pages := s3.NewListObjectsV2Paginator(b.session.S3(), in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, "", fmt.Errorf("listing the bucket %s: %w", b.name, err)
		}
		for _, o := range page.Contents {
			assets = append(assets, &asset{id: aws.ToString(o.Key), bytes: aws.ToInt64(o.Size), uploaded: aws.ToTime(o.LastModified)})
		}
	}
	return assets, "", nil
}

// vet asks who published each file. A tool that publishes here would also use our files, and we cannot see its state.
func (b bucket) vet(ctx context.Context, unused []*asset) (skipped string, err error) {
	foreign := make([]string, len(unused))
	err = store.Each(unused, func(i int, a *asset) error {
		out, err := b.session.S3().HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: &a.id, ExpectedBucketOwner: &b.session.Account})
		switch {
		case cloud.Missing(err):
		case err != nil:
			return fmt.Errorf("looking at s3://%s/%s: %w", b.name, a.id, err)
		case out.Metadata[store.PublisherMetadata] == "":
			foreign[i] = a.id
		case out.Metadata[store.ChecksumMetadata] == "" && !b.includeUnrecorded:
			a.standing = max(a.standing, unrecorded)
		}
		return nil
	})
	if key := cmp.Or(foreign...); key != "" {
		skipped = "it is shared: stackrun did not publish " + key
	}
	return skipped, err
}

func (bucket) batches(assets []*asset) [][]*asset {
	const mostForS3 = 1000
	return slices.Collect(slices.Chunk(assets, mostForS3))
}

func (b bucket) remove(ctx context.Context, batch []*asset) (map[string]string, error) {
	objects := make([]types.ObjectIdentifier, len(batch))
	for i, a := range batch {
		objects[i].Key = &a.id
	}
	out, err := b.session.S3().DeleteObjects(ctx, &s3.DeleteObjectsInput{
		Bucket: &b.name, ExpectedBucketOwner: &b.session.Account, Delete: &types.Delete{Objects: objects, Quiet: new(true)},
	})
	if err != nil {
		return nil, err
	}
	refused := map[string]string{}
	for _, e := range out.Errors {
		refused[aws.ToString(e.Key)] = aws.ToString(e.Code) + ": " + aws.ToString(e.Message)
	}
	return refused, nil
}
