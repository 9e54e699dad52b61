// Package logs provides log groups and their filters.
package logs

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Providers is the package's provider of each type.
var Providers = map[string]resource.Provider{
	"AWS::Logs::LogGroup": kit.Spec[group]{
		Create: createGroup, Update: updateGroup, Delete: deleteGroup, Read: readGroup, Find: findGroup,
	}.Inspecting(HoldsData),
	"AWS::Logs::MetricFilter":       metricFilters.provider(),
	"AWS::Logs::SubscriptionFilter": subscriptionFilters.provider(),
}

func client(s *cloud.Session) *cloudwatchlogs.Client {
	return cloud.Client(s, cloudwatchlogs.NewFromConfig)
}

// HoldsData reports whether deleting a log group could lose anything: it has a stream, or a
// live retention, which says that its events matter.
func HoldsData(ctx context.Context, s *cloud.Session, group string) (bool, error) {
	live, err := describeGroup(ctx, s, group)
	if err != nil {
		return false, cloud.IgnoreMissing(err)
	}
	if aws.ToInt32(live.RetentionInDays) > 0 {
		return true, nil
	}
	out, err := client(s).DescribeLogStreams(ctx, &cloudwatchlogs.DescribeLogStreamsInput{LogGroupName: &group, Limit: new(int32(1))})
	if err != nil {
		return false, cloud.IgnoreMissing(err)
	}
	return len(out.LogStreams) > 0 || out.NextToken != nil, nil
}
