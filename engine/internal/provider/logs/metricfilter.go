package logs

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
)

type metricFilter struct {
	address
	FilterPattern             *string
	MetricTransformations     []transformation
	ApplyOnTransformedLogs    bool
	EmitSystemFieldDimensions []string
	FieldSelectionCriteria    *string
}

type transformation struct {
	types.MetricTransformation
	Dimensions kit.Tags
}

var metricFilters = filters[metricFilter]{
	groupFirst: true,
	put: func(ctx context.Context, api *cloudwatchlogs.Client, a address, f metricFilter) error {
		in := &cloudwatchlogs.PutMetricFilterInput{
			LogGroupName: &a.LogGroupName, FilterName: &a.FilterName, FilterPattern: f.FilterPattern, ApplyOnTransformedLogs: f.ApplyOnTransformedLogs,
			EmitSystemFieldDimensions: f.EmitSystemFieldDimensions, FieldSelectionCriteria: f.FieldSelectionCriteria,
		}
		for _, t := range f.MetricTransformations {
			t.MetricTransformation.Dimensions = t.Dimensions
			in.MetricTransformations = append(in.MetricTransformations, t.MetricTransformation)
		}
		return kit.Err(api.PutMetricFilter(ctx, in))
	},
	remove: func(ctx context.Context, api *cloudwatchlogs.Client, a address) error {
		return kit.Err(api.DeleteMetricFilter(ctx, &cloudwatchlogs.DeleteMetricFilterInput{LogGroupName: &a.LogGroupName, FilterName: &a.FilterName}))
	},
	list: func(ctx context.Context, api *cloudwatchlogs.Client, a address) ([]metricFilter, error) {
		pages := cloudwatchlogs.NewDescribeMetricFiltersPaginator(api, &cloudwatchlogs.DescribeMetricFiltersInput{LogGroupName: &a.LogGroupName, FilterNamePrefix: a.prefix()})
		return kit.AllPages(ctx, pages, func(page *cloudwatchlogs.DescribeMetricFiltersOutput) (all []metricFilter) {
			for _, f := range page.MetricFilters {
				all = append(all, kit.Reshape[metricFilter](f))
			}
			return all
		})
	},
	same: func(live, declared metricFilter) bool {
		return aws.ToString(live.FilterPattern) == aws.ToString(declared.FilterPattern) &&
			slices.EqualFunc(live.MetricTransformations, declared.MetricTransformations, kit.Holds)
	},
}
