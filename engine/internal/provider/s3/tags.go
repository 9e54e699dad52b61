package s3

import (
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
)

func tag(key, val *string) types.Tag { return types.Tag{Key: key, Value: val} }

func tags(ctx context.Context, s *cloud.Session, name string) (kit.Tags, error) {
	out, err := s.S3().GetBucketTagging(ctx, &s3.GetBucketTaggingInput{Bucket: &name})
	if err != nil {
		return kit.Tags{}, unlessUnset(err)
	}
	return kit.TagMap(out.TagSet, func(t types.Tag) (key, val *string) { return t.Key, t.Value }), nil
}

// retag reads first: S3 replaces the whole set, and others' tags must stay.
func retag(ctx context.Context, c *call) error {
	all, err := tags(ctx, c.Cloud, c.ID)
	if err != nil {
		return err
	}
	if mayLackOwnerTag(c) {
		maps.Copy(all, c.Owned(nil))
	}
	for key := range c.Old.Tags {
		delete(all, key)
	}
	if maps.Copy(all, c.New.Tags); len(all) == 0 {
		return kit.Err(c.Cloud.S3().DeleteBucketTagging(ctx, &s3.DeleteBucketTaggingInput{Bucket: &c.ID}))
	}
	return putTags(ctx, c, all)
}

func putTags(ctx context.Context, c *call, all kit.Tags) error {
	return kit.Err(c.Cloud.S3().PutBucketTagging(ctx, &s3.PutBucketTaggingInput{Bucket: &c.ID, Tagging: &types.Tagging{TagSet: kit.TagList(all, tag)}}))
}

// tagsLate reports whether a new bucket's tags take a call of their own. S3 applies the tags
// in CreateBucket, but the servers that imitate it drop them without a word.
func tagsLate(s *cloud.Session) bool { return s.S3().Options().BaseEndpoint != nil }

// mayLackOwnerTag reports whether an update finishes a create that may have stopped before its tags.
func mayLackOwnerTag(c *call) bool { return c.Previous == nil && !c.Generated && tagsLate(c.Cloud) }

// ownerTags is the tags that decide whose the bucket is. Where they come late, a bucket with
// none is ours if it was made after this create began.
func ownerTags(ctx context.Context, c *call) (kit.Tags, error) {
	name := c.New.BucketName
	live, err := tags(ctx, c.Cloud, name)
	if err != nil || len(live) > 0 || !tagsLate(c.Cloud) {
		return live, err
	}
	pages := s3.NewListBucketsPaginator(c.Cloud.S3(), &s3.ListBucketsInput{Prefix: &name})
	all, err := kit.AllPages(ctx, pages, func(page *s3.ListBucketsOutput) []types.Bucket { return page.Buckets })
	if slices.ContainsFunc(all, func(b types.Bucket) bool { return aws.ToString(b.Name) == name && c.MadeSince(b.CreationDate) }) {
		return c.Owned(nil), nil
	}
	return live, err
}
