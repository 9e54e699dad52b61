package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	tables "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/store"
)

// Bootstrapped names what direct runs in one region work with.
type Bootstrapped struct {
	StateBucket string `json:"stateBucket"`
	LockTable   string `json:"lockTable"`
	AssetBucket string `json:"assetBucket"`
	// CdkdBucket is cdkd's state bucket, if the account has one and it is not StateBucket.
	CdkdBucket string `json:"cdkdBucket,omitempty"`
}

// Bootstrap creates the state bucket, the lock table and the region's asset bucket, where
// they are missing. It can be repeated.
func Bootstrap(ctx context.Context, config Config) (Bootstrapped, error) {
	e, err := connect(ctx, config)
	if err != nil {
		return Bootstrapped{}, err
	}
	return untilFound(ctx, e.config.Clock, func() (Bootstrapped, error) { return e.bootstrap(ctx) })
}

func (e *Engine) bootstrap(ctx context.Context) (Bootstrapped, error) {
	b := Bootstrapped{StateBucket: e.config.StateBucket, LockTable: store.Table(e.config.StateBucket)}
	s, err := store.Open(ctx, e.own, b.StateBucket, e.config.StatePrefix)
	if fault.Is(err, "STATE_BUCKET_MISSING") {
		if err = store.CreateBucket(ctx, e.own, b.StateBucket); err == nil {
			s, err = store.Open(ctx, e.own, b.StateBucket, e.config.StatePrefix)
		}
	}
	if fault.Is(err, "STATE_BUCKET_MISSING") {
		return b, fmt.Errorf("the new state bucket %s does not show yet: %w", b.StateBucket, resource.ErrNotFound)
	} else if err != nil {
		return b, err
	}
	err = store.All(
		func() error { return configureBucket(ctx, s) },
		func() error { return createTable(ctx, s.Cloud, b.LockTable) },
		func() (err error) {
			if b.AssetBucket, err = s.AssetBucket(ctx, e.own.Region); err != nil {
				return err
			}
			_, err = e.own.S3().HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &b.AssetBucket, ExpectedBucketOwner: &e.own.Account})
			if cloud.Missing(err) {
				return store.CreateBucket(ctx, e.own, b.AssetBucket)
			} else if err != nil {
				return fmt.Errorf("looking at the asset bucket %s: %w", b.AssetBucket, err)
			}
			return store.RequireTLS(ctx, e.own, b.AssetBucket)
		},
		func() error {
			if theirs, err := store.Open(ctx, e.own, "cdkd-state-"+e.own.Account, ""); err == nil && theirs.Bucket != b.StateBucket {
				b.CdkdBucket = theirs.Bucket
			}
			return nil
		})
	return b, err
}

// configureBucket goes one setting at a time: S3 refuses changes to a bucket that overlap.
func configureBucket(ctx context.Context, s *store.Store) error {
	_, err := s.Cloud.S3().PutBucketVersioning(ctx, &s3.PutBucketVersioningInput{
		Bucket: &s.Bucket, ExpectedBucketOwner: &s.Cloud.Account, VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	})
	if err == nil {
		err = expireRuns(ctx, s)
	}
	if err != nil {
		return fmt.Errorf("configuring the state bucket %s: %w", s.Bucket, err)
	}
	return store.RequireTLS(ctx, s.Cloud, s.Bucket)
}

// expireRuns adds the lifecycle rules of the SAM template, unless the bucket has rules of its own.
func expireRuns(ctx context.Context, s *store.Store) error {
	_, err := s.Cloud.S3().GetBucketLifecycleConfiguration(ctx, &s3.GetBucketLifecycleConfigurationInput{Bucket: &s.Bucket, ExpectedBucketOwner: &s.Cloud.Account})
	if !cloud.Missing(err) {
		return err
	}
	rule := func(name string, days, noncurrentDays int32) types.LifecycleRule {
		return types.LifecycleRule{
			ID: &name, Status: types.ExpirationStatusEnabled, Filter: &types.LifecycleRuleFilter{Prefix: new("stackrun/" + name + "/")},
			Expiration: &types.LifecycleExpiration{Days: &days}, NoncurrentVersionExpiration: &types.NoncurrentVersionExpiration{NoncurrentDays: &noncurrentDays},
		}
	}
	_, err = s.Cloud.S3().PutBucketLifecycleConfiguration(ctx, &s3.PutBucketLifecycleConfigurationInput{
		Bucket: &s.Bucket, ExpectedBucketOwner: &s.Cloud.Account,
		LifecycleConfiguration: &types.BucketLifecycleConfiguration{Rules: []types.LifecycleRule{rule("runs", 90, 7), rule("scratch", 7, 1)}},
	})
	return err
}

func createTable(ctx context.Context, session *cloud.Session, name string) error {
	api := cloud.Client(session, dynamodb.NewFromConfig)
	_, err := api.DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: &name})
	if cloud.Missing(err) {
		_, err = api.CreateTable(ctx, &dynamodb.CreateTableInput{
			TableName: &name, BillingMode: tables.BillingModePayPerRequest,
			AttributeDefinitions: []tables.AttributeDefinition{{AttributeName: new("pk"), AttributeType: tables.ScalarAttributeTypeS}},
			KeySchema:            []tables.KeySchemaElement{{AttributeName: new("pk"), KeyType: tables.KeyTypeHash}},
		})
	}
	if err == nil || cloud.Code(err) == "ResourceInUseException" { // another bootstrap is creating it
		err = dynamodb.NewTableExistsWaiter(api, func(o *dynamodb.TableExistsWaiterOptions) { o.MinDelay, o.MaxDelay = time.Second, 5*time.Second }).
			Wait(ctx, &dynamodb.DescribeTableInput{TableName: &name}, 5*time.Minute)
	}
	var expiry *dynamodb.DescribeTimeToLiveOutput
	if err == nil {
		expiry, err = api.DescribeTimeToLive(ctx, &dynamodb.DescribeTimeToLiveInput{TableName: &name})
	}
	if err == nil && (expiry.TimeToLiveDescription == nil || expiry.TimeToLiveDescription.TimeToLiveStatus == tables.TimeToLiveStatusDisabled) {
		_, err = api.UpdateTimeToLive(ctx, &dynamodb.UpdateTimeToLiveInput{
			TableName: &name, TimeToLiveSpecification: &tables.TimeToLiveSpecification{AttributeName: new("ttl"), Enabled: new(true)},
		})
	}
	if err != nil {
		return fmt.Errorf("creating the lock table %s: %w", name, err)
	}
	return nil
}
