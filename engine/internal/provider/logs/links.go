package logs

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Linkers holds the types whose deletes remove what others have linked to them.
var Linkers = map[string]resource.Linker{"AWS::Logs::LogGroup": kit.Links[group]{List: linksOfGroup}}

func linksOfGroup(ctx context.Context, c *kit.Call[group]) ([]resource.Link, error) {
	api := client(c.Cloud)
	metrics, err := kit.AllPages(ctx,
		cloudwatchlogs.NewDescribeMetricFiltersPaginator(api, &cloudwatchlogs.DescribeMetricFiltersInput{LogGroupName: &c.ID}),
		func(page *cloudwatchlogs.DescribeMetricFiltersOutput) []types.MetricFilter { return page.MetricFilters })
	if err != nil {
		return nil, err
	}
	subscriptions, err := kit.AllPages(ctx,
		cloudwatchlogs.NewDescribeSubscriptionFiltersPaginator(api, &cloudwatchlogs.DescribeSubscriptionFiltersInput{LogGroupName: &c.ID}),
		func(page *cloudwatchlogs.DescribeSubscriptionFiltersOutput) []types.SubscriptionFilter {
			return page.SubscriptionFilters
		})
	var links []resource.Link
	for _, filter := range metrics {
		links = append(links, resource.Link{Kind: "metric filter", Name: aws.ToString(filter.FilterName)})
	}
	for _, filter := range subscriptions {
		links = append(links, resource.Link{Kind: "subscription filter", Name: aws.ToString(filter.FilterName)})
	}
	return links, err
}
