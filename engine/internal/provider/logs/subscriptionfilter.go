package logs

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
)

type subscriptionFilter struct {
	address
	DestinationArn, FilterPattern, RoleArn *string
	Distribution                           types.Distribution
	ApplyOnTransformedLogs                 bool
	EmitSystemFields                       []string
	FieldSelectionCriteria                 *string
}

var subscriptionFilters = filters[subscriptionFilter]{
	put: func(ctx context.Context, api *cloudwatchlogs.Client, a address, f subscriptionFilter) error {
		f.address = a
		return kit.Err(api.PutSubscriptionFilter(ctx, new(kit.Reshape[cloudwatchlogs.PutSubscriptionFilterInput](f))))
	},
	remove: func(ctx context.Context, api *cloudwatchlogs.Client, a address) error {
		return kit.Err(api.DeleteSubscriptionFilter(ctx, &cloudwatchlogs.DeleteSubscriptionFilterInput{LogGroupName: &a.LogGroupName, FilterName: &a.FilterName}))
	},
	list: func(ctx context.Context, api *cloudwatchlogs.Client, a address) ([]subscriptionFilter, error) {
		pages := cloudwatchlogs.NewDescribeSubscriptionFiltersPaginator(api, &cloudwatchlogs.DescribeSubscriptionFiltersInput{
			LogGroupName: &a.LogGroupName, FilterNamePrefix: a.prefix(),
		})
		return kit.AllPages(ctx, pages, func(page *cloudwatchlogs.DescribeSubscriptionFiltersOutput) (all []subscriptionFilter) {
			for _, f := range page.SubscriptionFilters {
				all = append(all, kit.Reshape[subscriptionFilter](f))
			}
			return all
		})
	},
	same: func(live, declared subscriptionFilter) bool {
		return aws.ToString(live.FilterPattern) == aws.ToString(declared.FilterPattern) &&
			aws.ToString(live.DestinationArn) == aws.ToString(declared.DestinationArn)
	},
}
