package store

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
)

// CreateBucket makes a bucket in the session's region, unless the account has it already.
// S3 makes every new bucket private, encrypted and free of ACLs.
func CreateBucket(ctx context.Context, session *cloud.Session, name string) error {
	in := &s3.CreateBucketInput{Bucket: &name}
	if session.Region != "us-east-1" {
		region := types.BucketLocationConstraint(session.Region)
		in.CreateBucketConfiguration = &types.CreateBucketConfiguration{LocationConstraint: region}
	}
	_, err := session.S3().CreateBucket(ctx, in)
	if code := cloud.Code(err); code == "OperationAborted" { // another step is creating it
		return nil
	} else if err != nil && code != "BucketAlreadyOwnedByYou" {
		return fmt.Errorf("creating the bucket %s: %w", name, err)
	}
	return RequireTLS(ctx, session, name)
}

const tlsOnly = `{"Version":"2012-10-17","Statement":[{"Sid":"TLSOnly","Effect":"Deny","Principal":"*","Action":"s3:*",` +
	`"Resource":["%[1]s","%[1]s/*"],"Condition":{"Bool":{"aws:SecureTransport":"false"}}}]}`

// RequireTLS has a bucket refuse plain HTTP, unless it has a policy of its own. An emulator
// that is reached by plain HTTP is left alone, as the policy would lock its user out.
func RequireTLS(ctx context.Context, session *cloud.Session, name string) error {
	api := session.S3()
	if strings.HasPrefix(aws.ToString(api.Options().BaseEndpoint), "http:") {
		return nil
	}
	_, err := api.GetBucketPolicy(ctx, &s3.GetBucketPolicyInput{Bucket: &name, ExpectedBucketOwner: &session.Account})
	if cloud.Missing(err) {
		policy := fmt.Sprintf(tlsOnly, "arn:"+session.Partition+":s3:::"+name)
		in := &s3.PutBucketPolicyInput{Bucket: &name, Policy: &policy, ExpectedBucketOwner: &session.Account}
		_, err = api.PutBucketPolicy(ctx, in)
	}
	if err != nil && cloud.Code(err) != "OperationAborted" { // another step is doing the same
		return fmt.Errorf("giving the bucket %s a policy that requires TLS: %w", name, err)
	}
	return nil
}
