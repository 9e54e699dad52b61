package installation

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	tables "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/registry"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/trust"
)

// Bootstrapped names what direct runs in one region work with.
type Bootstrapped struct {
	StateBucket string
	LockTable   string
	AssetBucket string
	CdkdBucket  string // cdkd's state bucket, if the account has one and it is not StateBucket
	// ImageRepository is empty if the caller has no right to ECR.
	ImageRepository string
}

// Bootstrap creates the state bucket, the lock table, and the region's asset bucket and
// image repository, where they are missing. It can be repeated.
func Bootstrap(ctx context.Context, config Config) (Bootstrapped, error) {
	inst, err := Connect(ctx, config)
	if err != nil {
		return Bootstrapped{}, err
	}
	return retry.UntilFound(ctx, inst.Clock, func() (Bootstrapped, error) { return inst.bootstrap(ctx) })
}

func (i *Installation) bootstrap(ctx context.Context) (Bootstrapped, error) {
	b := Bootstrapped{StateBucket: i.StateBucket, LockTable: store.Table(i.StateBucket)}
	s, err := i.ensureStateBucket(ctx)
	if err != nil {
		return b, err
	}
	err = store.All(
		func() error { return configureBucket(ctx, s) },
		func() error { return createTable(ctx, s.Cloud, b.LockTable) },
		func() (err error) { b.AssetBucket, err = i.ensureAssetBucket(ctx, s); return },
		func() (err error) { b.ImageRepository, err = i.ensureRepository(ctx); return },
		func() error { b.CdkdBucket = i.cdkdBucket(ctx); return nil })
	return b, err
}

func (i *Installation) ensureStateBucket(ctx context.Context) (*store.Store, error) {
	s, err := store.Open(ctx, i.Own, i.StateBucket, i.StatePrefix)
	if !fault.Is(err, fault.StateBucketMissing) {
		return s, err
	}
	if err := store.CreateBucket(ctx, i.Own, i.StateBucket); err != nil {
		return nil, err
	}
	s, err = store.Open(ctx, i.Own, i.StateBucket, i.StatePrefix)
	if fault.Is(err, fault.StateBucketMissing) {
		return nil, fmt.Errorf("the new state bucket %s does not show yet: %w", i.StateBucket, resource.ErrNotFound)
	}
	return s, err
}

func (i *Installation) ensureAssetBucket(ctx context.Context, s *store.Store) (string, error) {
	bucket, err := s.AssetBucket(ctx, i.Own.Region)
	if err != nil {
		return bucket, err
	}
	_, err = i.Own.S3().HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &bucket, ExpectedBucketOwner: &i.Own.Account})
	switch {
	case cloud.Missing(err):
		return bucket, store.CreateBucket(ctx, i.Own, bucket)
	case err != nil:
		return bucket, fmt.Errorf("looking at the asset bucket %s: %w", bucket, err)
	}
	return bucket, store.RequireTLS(ctx, i.Own, bucket)
}

// ensureRepository lets a caller who may not use ECR go on: only an app with images needs it, and a deploy can make it too.
func (i *Installation) ensureRepository(ctx context.Context) (string, error) {
	repository := registry.Repository{Session: i.Own, Name: trust.ImageRepository(i.Own.Account, i.Own.Region)}
	switch err := repository.Ensure(ctx); {
	case cloud.Classify(err) == cloud.Denied, cloud.Status(err) == http.StatusNotImplemented: // the latter from an emulator
		return "", nil
	case err != nil:
		return "", fmt.Errorf("creating the image repository %s: %w", repository.Name, err)
	}
	return repository.Name, nil
}

func (i *Installation) cdkdBucket(ctx context.Context) string {
	theirs, err := store.Open(ctx, i.Own, "cdkd-state-"+i.Own.Account, "")
	if err != nil || theirs.Bucket == i.StateBucket {
		return ""
	}
	return theirs.Bucket
}

// configureBucket goes one setting at a time: S3 refuses changes to a bucket that overlap.
func configureBucket(ctx context.Context, s *store.Store) error {
	_, err := s.Cloud.S3().PutBucketVersioning(ctx, &s3.PutBucketVersioningInput{
		Bucket: &s.Bucket, ExpectedBucketOwner: &s.Cloud.Account,
		VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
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
	_, err := s.Cloud.S3().GetBucketLifecycleConfiguration(ctx, &s3.GetBucketLifecycleConfigurationInput{
		Bucket: &s.Bucket, ExpectedBucketOwner: &s.Cloud.Account,
	})
	if !cloud.Missing(err) {
		return err
	}
	rule := func(name string, days, noncurrentDays int32) types.LifecycleRule {
		return types.LifecycleRule{
			ID: &name, Status: types.ExpirationStatusEnabled,
			Filter:                      &types.LifecycleRuleFilter{Prefix: new("stackrun/" + name + "/")},
			Expiration:                  &types.LifecycleExpiration{Days: &days},
			NoncurrentVersionExpiration: &types.NoncurrentVersionExpiration{NoncurrentDays: &noncurrentDays},
		}
	}
	_, err = s.Cloud.S3().PutBucketLifecycleConfiguration(ctx, &s3.PutBucketLifecycleConfigurationInput{
		Bucket: &s.Bucket, ExpectedBucketOwner: &s.Cloud.Account,
		LifecycleConfiguration: &types.BucketLifecycleConfiguration{
			Rules: []types.LifecycleRule{rule("runs", 90, 7), rule("scratch", 7, 1)},
		},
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
		delays := func(o *dynamodb.TableExistsWaiterOptions) { o.MinDelay, o.MaxDelay = time.Second, 5*time.Second }
		err = dynamodb.NewTableExistsWaiter(api, delays).Wait(ctx, &dynamodb.DescribeTableInput{TableName: &name}, 5*time.Minute)
	}
	if err == nil {
		err = expireItems(ctx, api, name)
	}
	if err != nil {
		return fmt.Errorf("creating the lock table %s: %w", name, err)
	}
	return nil
}

// expireItems turns the table's time to live on, if it is off.
func expireItems(ctx context.Context, api *dynamodb.Client, table string) error {
	out, err := api.DescribeTimeToLive(ctx, &dynamodb.DescribeTimeToLiveInput{TableName: &table})
	if err != nil {
		return err
	}
	if ttl := out.TimeToLiveDescription; ttl != nil && ttl.TimeToLiveStatus != tables.TimeToLiveStatusDisabled {
		return nil
	}
	_, err = api.UpdateTimeToLive(ctx, &dynamodb.UpdateTimeToLiveInput{
		TableName:               &table,
		TimeToLiveSpecification: &tables.TimeToLiveSpecification{AttributeName: new("ttl"), Enabled: new(true)},
	})
	return err
}
