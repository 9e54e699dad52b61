package s3

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
)

var wordStart = regexp.MustCompile(`\B[A-Z]`)

// cannedACL turns PublicRead into public-read.
func (b bucket) cannedACL() types.BucketCannedACL {
	return types.BucketCannedACL(strings.ToLower(wordStart.ReplaceAllString(cmp.Or(b.AccessControl, "Private"), "-$0")))
}

func withdrawGrants(ctx context.Context, api *s3.Client, c *call) error {
	if c.New.cannedACL() != types.BucketCannedACLPrivate || c.Old.cannedACL() == types.BucketCannedACLPrivate {
		return nil
	}
	_, err := api.PutBucketAcl(ctx, &s3.PutBucketAclInput{Bucket: &c.ID, ACL: types.BucketCannedACLPrivate})
	if cloud.Code(err) == "AccessControlListNotSupported" { // switched off already, so it grants nothing
		return nil
	}
	return err
}

// grant sends a canned list. It cannot send one that was made by hand, which an audit gives in parentheses.
func grant(ctx context.Context, api *s3.Client, c *call) error {
	if isOwnList := strings.HasPrefix(c.New.AccessControl, "("); isOwnList || c.New.cannedACL() == types.BucketCannedACLPrivate {
		return nil
	}
	return kit.Err(api.PutBucketAcl(ctx, &s3.PutBucketAclInput{Bucket: &c.ID, ACL: c.New.cannedACL()}))
}

// opensWithin bounds how long S3 may go on applying an ownership or a public access block that was lifted.
const opensWithin = 30 * time.Second

func blockedBy(err error, setting string) bool {
	return cloud.Code(err) == "AccessDenied" && strings.Contains(err.Error(), setting)
}

// grantTooEarly reports whether S3 refused an access list because of a setting that this operation has just lifted.
func grantTooEarly(c *call, err error) bool {
	byOwnership := cloud.Code(err) == "AccessControlListNotSupported" && c.Changed("OwnershipControls")
	byBlock := blockedBy(err, "BlockPublicAcls") && c.Changed("PublicAccessBlockConfiguration")
	return (byOwnership || byBlock) && c.Now.Sub(c.Started) < opensWithin
}

// putAccessBlock never deletes the block: that would leave the bucket more open than a new one.
func putAccessBlock(ctx context.Context, api *s3.Client, c *call) error {
	on := new(true)
	all := &types.PublicAccessBlockConfiguration{BlockPublicAcls: on, BlockPublicPolicy: on, IgnorePublicAcls: on, RestrictPublicBuckets: on}
	return kit.Err(api.PutPublicAccessBlock(ctx, &s3.PutPublicAccessBlockInput{
		Bucket: &c.ID, PublicAccessBlockConfiguration: cmp.Or(c.New.PublicAccessBlockConfiguration, all),
	}))
}

func getAccessBlock(ctx context.Context, api *s3.Client, name *string, live *bucket) error {
	out, err := api.GetPublicAccessBlock(ctx, &s3.GetPublicAccessBlockInput{Bucket: name})
	if err == nil {
		live.PublicAccessBlockConfiguration = out.PublicAccessBlockConfiguration
	}
	return err
}

func putOwnership(ctx context.Context, api *s3.Client, c *call) error {
	enforced := &types.OwnershipControls{Rules: []types.OwnershipControlsRule{{ObjectOwnership: types.ObjectOwnershipBucketOwnerEnforced}}}
	return kit.Err(api.PutBucketOwnershipControls(ctx, &s3.PutBucketOwnershipControlsInput{Bucket: &c.ID, OwnershipControls: cmp.Or(c.New.OwnershipControls, enforced)}))
}

func getOwnership(ctx context.Context, api *s3.Client, name *string, live *bucket) error {
	out, err := api.GetBucketOwnershipControls(ctx, &s3.GetBucketOwnershipControlsInput{Bucket: name})
	if err == nil {
		live.OwnershipControls = out.OwnershipControls
	}
	return err
}

type logging struct {
	DestinationBucketName *string
	LogFilePrefix         string
	TargetObjectKeyFormat *types.TargetObjectKeyFormat
}

func putLogging(ctx context.Context, api *s3.Client, c *call) error {
	status := &types.BucketLoggingStatus{}
	if l := c.New.LoggingConfiguration; l != nil {
		status.LoggingEnabled = &types.LoggingEnabled{
			TargetBucket: cmp.Or(l.DestinationBucketName, &c.ID), TargetPrefix: &l.LogFilePrefix, TargetObjectKeyFormat: l.TargetObjectKeyFormat,
		}
	}
	return kit.Err(api.PutBucketLogging(ctx, &s3.PutBucketLoggingInput{Bucket: &c.ID, BucketLoggingStatus: status}))
}

func getLogging(ctx context.Context, api *s3.Client, name *string, live *bucket) error {
	out, err := api.GetBucketLogging(ctx, &s3.GetBucketLoggingInput{Bucket: name})
	if err == nil && out.LoggingEnabled != nil {
		l := out.LoggingEnabled
		live.LoggingConfiguration = &logging{l.TargetBucket, aws.ToString(l.TargetPrefix), l.TargetObjectKeyFormat}
	}
	return err
}
