package s3

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

const (
	autoDeleteTag = "aws-cdk:auto-delete-objects"
	// pagesPerCall keeps one call short. A page is 1,000 versions.
	pagesPerCall = 20
)

// HoldsData reports whether a bucket has any version or delete marker.
func HoldsData(ctx context.Context, s *cloud.Session, bucket string) (bool, error) {
	found, err := versions(ctx, s, bucket, new(int32(1)))
	return len(found) > 0, cloud.IgnoreMissing(err)
}

// versions is the first page of versions and delete markers. Here and in each delete, the
// owner is named: once a bucket is gone, anyone may take its name.
func versions(ctx context.Context, s *cloud.Session, name string, limit *int32) ([]types.ObjectIdentifier, error) {
	out, err := s.S3().ListObjectVersions(ctx, &s3.ListObjectVersionsInput{Bucket: &name, ExpectedBucketOwner: &s.Account, MaxKeys: limit})
	if err != nil {
		return nil, err
	}
	var found []types.ObjectIdentifier
	for _, v := range out.Versions {
		found = append(found, types.ObjectIdentifier{Key: v.Key, VersionId: v.VersionId})
	}
	for _, m := range out.DeleteMarkers {
		found = append(found, types.ObjectIdentifier{Key: m.Key, VersionId: m.VersionId})
	}
	return found, nil
}

func remove(ctx context.Context, c *call) (resource.Result, error) {
	mayEmpty := c.Empty || c.New.Tags[autoDeleteTag] == "true"
	if mayEmpty {
		if emptied, err := empty(ctx, c); err != nil {
			return resource.Result{}, err
		} else if !emptied {
			return resource.Result{Handle: "emptying"}, nil
		}
	}
	_, err := c.Cloud.S3().DeleteBucket(ctx, &s3.DeleteBucketInput{Bucket: &c.ID, ExpectedBucketOwner: &c.Cloud.Account})
	switch {
	case cloud.Code(err) != "BucketNotEmpty":
		return resource.Result{}, err
	case mayEmpty:
		return resource.Result{}, &smithy.GenericAPIError{Code: "ResourceInUse", Message: "something still writes to bucket " + c.ID}
	}
	return resource.Result{}, fault.New(fault.BucketNotEmpty, "Empty it, versions included, or deploy it with autoDeleteObjects first.", "bucket %s is not empty", c.ID)
}

func empty(ctx context.Context, c *call) (emptied bool, err error) {
	for range pagesPerCall {
		found, err := versions(ctx, c.Cloud, c.ID, nil)
		if err != nil || len(found) == 0 {
			return true, err
		}
		out, err := c.Cloud.S3().DeleteObjects(ctx, &s3.DeleteObjectsInput{
			Bucket: &c.ID, ExpectedBucketOwner: &c.Cloud.Account, Delete: &types.Delete{Objects: found, Quiet: new(true)},
		})
		if err != nil {
			return false, err
		}
		for _, e := range out.Errors {
			if code := aws.ToString(e.Code); !slices.Contains([]string{"InternalError", "SlowDown", "NoSuchKey", "NoSuchVersion"}, code) {
				return false, fault.New(fault.BucketNotEmpty, "Lift the lock or the policy that keeps it, and run again.",
					"bucket %s cannot be emptied: %q: %s: %s", c.ID, aws.ToString(e.Key), code, aws.ToString(e.Message))
			}
		}
		if len(out.Errors) > 0 {
			break // S3 is struggling: go on after a pause
		}
	}
	return false, nil
}
