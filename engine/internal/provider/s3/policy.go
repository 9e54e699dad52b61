package s3

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

type bucketPolicy struct {
	Bucket         string
	PolicyDocument kit.Document
}

var policies = kit.AttachedPolicy[bucketPolicy]{
	Split:    func(p bucketPolicy) ([]string, kit.Document) { return strings.Fields(p.Bucket), p.PolicyDocument }, // none if it is unset
	Join:     func(names []string, policy kit.Document) bucketPolicy { return bucketPolicy{names[0], policy} },
	Identify: func(names []string) resource.Result { return resource.Result{ID: names[0]} },
	TooEarly: func(r resource.Request, err error) bool {
		return blockedBy(err, "BlockPublicPolicy") && r.Now.Sub(r.Started) < opensWithin
	},
	Get: func(ctx context.Context, s *cloud.Session, name string) (kit.Document, error) {
		out, err := s.S3().GetBucketPolicy(ctx, &s3.GetBucketPolicyInput{Bucket: &name})
		if err != nil {
			return "", err
		}
		return kit.Document(aws.ToString(out.Policy)), nil
	},
	Put: func(ctx context.Context, s *cloud.Session, name string, policy kit.Document) error {
		if policy == "" {
			return kit.Err(s.S3().DeleteBucketPolicy(ctx, &s3.DeleteBucketPolicyInput{Bucket: &name}))
		}
		return kit.Err(s.S3().PutBucketPolicy(ctx, &s3.PutBucketPolicyInput{Bucket: &name, Policy: policy.Ptr()}))
	},
}
