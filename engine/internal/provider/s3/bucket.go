package s3

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// visibleWithin bounds how long S3 may deny that a bucket it has just created exists.
const visibleWithin = 2 * time.Minute

// configuring is the handle with which all changed sections are sent again.
const configuring = "configuring"

// noBucket tells a missing bucket from a missing part of its configuration.
func noBucket(err error) bool { return cloud.Code(err) == "NoSuchBucket" }

type bucket struct {
	BucketName                     string
	AccelerateConfiguration        struct{ AccelerationStatus types.BucketAccelerateStatus }
	AccessControl                  string
	BucketEncryption               struct{ ServerSideEncryptionConfiguration []encryptionRule }
	CorsConfiguration              struct{ CorsRules []corsRule }
	LifecycleConfiguration         lifecycle
	LoggingConfiguration           *logging
	ObjectLockConfiguration        *types.ObjectLockConfiguration
	ObjectLockEnabled              bool
	OwnershipControls              *types.OwnershipControls
	PublicAccessBlockConfiguration *types.PublicAccessBlockConfiguration
	VersioningConfiguration        struct{ Status types.BucketVersioningStatus }
	WebsiteConfiguration           *website
	Tags                           kit.Tags
}

type call = kit.Call[bucket]

// section is a part of a bucket's configuration with calls of its own.
type section struct {
	property string
	// put sends the property, or restores what a new bucket has.
	put func(context.Context, *s3.Client, *call) error
	// get fills in the property. S3 answers that an unset one is missing.
	get func(ctx context.Context, api *s3.Client, name *string, live *bucket) error
}

// sections is in the order that S3 needs: a grant is withdrawn before access lists are
// switched off and given after they are allowed; a lock and some rules need versioning.
var sections = []section{
	{"AccessControl", withdrawGrants, nil},
	{"PublicAccessBlockConfiguration", putAccessBlock, getAccessBlock},
	{"OwnershipControls", putOwnership, getOwnership},
	{"AccessControl", grant, nil},
	{"BucketEncryption", putEncryption, getEncryption},
	{"VersioningConfiguration", putVersioning, getVersioning},
	{"ObjectLockEnabled", enableLock, nil},
	{"ObjectLockConfiguration", putLock, getLock},
	{"LifecycleConfiguration", putLifecycle, getLifecycle},
	{"LoggingConfiguration", putLogging, getLogging},
	{"CorsConfiguration", putCors, getCors},
	{"WebsiteConfiguration", putWebsite, getWebsite},
	{"AccelerateConfiguration", putAcceleration, getAcceleration},
}

// dashedWebsites are the regions whose website endpoint has a dash before the region.
var dashedWebsites = []string{
	"us-east-1", "us-west-1", "us-west-2", "ap-southeast-1", "ap-southeast-2", "ap-northeast-1", "eu-west-1", "sa-east-1", "us-gov-west-1",
}

func result(s *cloud.Session, name string) resource.Result {
	regional, separator := s.Region+"."+s.URLSuffix, "."
	if slices.Contains(dashedWebsites, s.Region) {
		separator = "-"
	}
	return resource.Result{ID: name, Attributes: value.Object{
		"Arn":                 "arn:" + s.Partition + ":s3:::" + name,
		"DomainName":          name + ".s3." + s.URLSuffix,
		"RegionalDomainName":  name + ".s3." + regional,
		"DualStackDomainName": name + ".s3.dualstack." + regional,
		"WebsiteURL":          "http://" + name + ".s3-website" + separator + regional,
	}}
}

func create(ctx context.Context, c *call) (resource.Result, error) {
	if c.Handle == "" {
		in := &s3.CreateBucketInput{Bucket: &c.New.BucketName}
		config := types.CreateBucketConfiguration{Tags: kit.TagList(c.Owned(c.New.Tags), tag)}
		if c.Cloud.Region != "us-east-1" { // the default, which S3 refuses to be told
			config.LocationConstraint = types.BucketLocationConstraint(c.Cloud.Region)
		}
		if config.LocationConstraint != "" || config.Tags != nil {
			in.CreateBucketConfiguration = &config
		}
		if c.New.ObjectLockEnabled {
			in.ObjectLockEnabledForBucket = new(true)
		}
		// A later call would take a moment to apply, and until then S3 refuses an access list.
		if o := c.New.OwnershipControls; o != nil && len(o.Rules) > 0 {
			in.ObjectOwnership = o.Rules[0].ObjectOwnership
		}
		if _, err := c.Cloud.S3().CreateBucket(ctx, in); err != nil {
			return resource.Result{}, err
		}
		c.ID = c.New.BucketName
		if config.Tags != nil && tagsLate(c.Cloud) {
			if err := putTags(ctx, c, c.Owned(c.New.Tags)); err != nil {
				return result(c.Cloud, c.ID), err
			}
		}
	}
	done, err := result(c.Cloud, c.ID), configure(ctx, c)
	if unseen := noBucket(err) && c.Now.Sub(c.Started) < visibleWithin; unseen || grantTooEarly(c, err) {
		done.Handle, err = configuring, nil
	}
	return done, err
}

func configure(ctx context.Context, c *call) error {
	for _, s := range sections {
		if c.Changed(s.property) {
			if err := s.put(ctx, c.Cloud.S3(), c); err != nil {
				return err
			}
		}
	}
	return nil
}

func update(ctx context.Context, c *call) (resource.Result, error) {
	if c.Old.ObjectLockEnabled && !c.New.ObjectLockEnabled {
		return resource.Result{}, resource.NotUpdatable("Object Lock cannot be switched off on bucket %s", c.ID)
	}
	err := configure(ctx, c)
	if err == nil && (c.Changed("Tags") || mayLackOwnerTag(c)) {
		err = retag(ctx, c)
	}
	done := result(c.Cloud, c.ID)
	if grantTooEarly(c, err) {
		done.Handle, err = configuring, nil
	}
	return done, err
}

func read(ctx context.Context, c *call) (resource.Result, error) {
	if err := head(ctx, c.Cloud, c.ID); err != nil {
		return resource.Result{}, err
	}
	if c.Audit {
		return audit(ctx, c)
	}
	live := bucket{BucketName: c.ID}
	for _, s := range sections {
		if s.get == nil {
			continue
		}
		if err := unlessUnoffered(unlessUnset(s.get(ctx, c.Cloud.S3(), &c.ID, &live))); err != nil {
			return resource.Result{}, err
		}
	}
	var err error
	live.Tags, err = tags(ctx, c.Cloud, c.ID)
	return kit.Observed(result(c.Cloud, c.ID), live), err
}

// unlessUnoffered drops the error of a region that lacks a feature altogether, such as acceleration.
func unlessUnoffered(err error) error {
	if slices.Contains([]string{"MethodNotAllowed", "NotImplemented", "UnsupportedArgument"}, cloud.Code(err)) {
		return nil
	}
	return err
}

// unlessUnset drops the error with which S3 says that a bucket lacks a section.
func unlessUnset(err error) error {
	if noBucket(err) {
		return err
	}
	return cloud.IgnoreMissing(err)
}

func head(ctx context.Context, s *cloud.Session, name string) error {
	return kit.Err(s.S3().HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &name, ExpectedBucketOwner: &s.Account}))
}

func find(ctx context.Context, c *call) (resource.Result, error) {
	name := c.New.BucketName
	err := head(ctx, c.Cloud, name)
	// Names are global: the holder may be in another account or region.
	if status := cloud.Status(err); !c.Generated && (status == http.StatusForbidden || status == http.StatusMovedPermanently) {
		return resource.Result{ID: name, Foreign: true}, nil
	}
	if err != nil {
		return resource.Result{}, err
	}
	return c.Claim(result(c.Cloud, name), func() (kit.Tags, error) { return ownerTags(ctx, c) })
}
