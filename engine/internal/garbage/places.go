package garbage

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// buckets gives the region of each of the account's buckets.
func (a Account) buckets(ctx context.Context) (map[string]string, error) {
	regions := map[string]string{}
	in := &s3.ListBucketsInput{MaxBuckets: new(int32(1000))} // S3 gives regions only to a call with a parameter
	for pages := s3.NewListBucketsPaginator(a.Cloud.S3(), in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing the account's buckets: %w", err)
		}
		for _, b := range page.Buckets {
			regions[aws.ToString(b.Name)] = cmp.Or(aws.ToString(b.BucketRegion), a.Store.Cloud.Region)
		}
	}
	return regions, nil
}

// requireSoleStateBucket looks for other state buckets by their lock tables. The asset buckets are named for the
// account alone, so the stacks of those would use the same, and their runs would not wait for this gc.
func (a Account) requireSoleStateBucket(ctx context.Context) error {
	buckets, err := a.buckets(ctx)
	if err != nil {
		return err
	}
	delete(buckets, a.Store.Bucket)
	tablesIn := map[string]map[string]bool{}
	for _, name := range value.Keys(buckets) {
		region := buckets[name]
		api := cloud.Client(a.Cloud.In(region), dynamodb.NewFromConfig)
		if tablesIn[region] == nil {
			if tablesIn[region], err = listTables(ctx, api); err != nil {
				return fmt.Errorf("looking for other lock tables in %s: %w", region, err)
			}
		}
		if table := store.Table(name); tablesIn[region][table] && mayBeLockTable(ctx, api, table) {
			return fault.New(fault.GCShared, "If no stack has its state there any more, delete the table "+table+".",
				"%s is another state bucket of this account, and its stacks may use the same assets; nothing was deleted", name)
		}
	}
	return nil
}

func listTables(ctx context.Context, api *dynamodb.Client) (map[string]bool, error) {
	names := map[string]bool{}
	for pages := dynamodb.NewListTablesPaginator(api, &dynamodb.ListTablesInput{}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, name := range page.TableNames {
			names[name] = true
		}
	}
	return names, nil
}

// mayBeLockTable is false only for a table that is seen to have another key, as Terraform's has.
func mayBeLockTable(ctx context.Context, api *dynamodb.Client, table string) bool {
	out, err := api.DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: &table})
	return err != nil || len(out.Table.KeySchema) == 1 && aws.ToString(out.Table.KeySchema[0].AttributeName) == "pk"
}

var regionName = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)

// places lists where stackrun may have made a shelf: in the regions of the stacks, and those with an asset bucket.
func (a Account) places(ctx context.Context, regions map[string]bool) ([]Place, error) {
	buckets, err := a.buckets(ctx)
	if err != nil {
		return nil, err
	}
	regions[a.Cloud.Region] = true
	for name := range buckets {
		if region, isOurs := strings.CutPrefix(name, a.Store.OwnAssetBucket("")); isOurs {
			regions[region] = true
		}
	}
	var places []Place
	for _, region := range slices.DeleteFunc(value.Keys(regions), func(r string) bool { return !regionName.MatchString(r) }) {
		name := a.Store.OwnAssetBucket(region)
		cdkds, err := a.Store.CdkdAssets(ctx, region)
		if err != nil {
			return nil, err
		}
		if _, exists := buckets[name]; exists && cdkds.Bucket != name {
			places = append(places, Place{events.AssetBucket, name, region})
		}
		if repository := trust.ImageRepository(a.Cloud.Account, region); cdkds.Repository != repository {
			places = append(places, Place{events.AssetRepository, repository, region})
		}
	}
	return places, nil
}
