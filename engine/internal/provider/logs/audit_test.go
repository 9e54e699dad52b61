package logs

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
	"github.com/stackrun/stackrun/engine/internal/value"
)

func TestAnAuditListsAGroupsFilters(t *testing.T) {
	e := providertest.New(t)
	g := e.Create(Providers, groupType, `{"LogGroupName": "${name}"}`)
	const filter = `"LogGroupName": "${name}", "FilterName": "f", "FilterPattern": "ERROR"`
	g.ExpectStrays(
		e.Create(Providers, "AWS::Logs::MetricFilter", `{`+filter+`, "MetricTransformations": [{"MetricName": "m", "MetricNamespace": "n", "MetricValue": "1"}]}`),
		e.Create(Providers, "AWS::Logs::SubscriptionFilter", `{`+filter+`, "DestinationArn": "`+kinesisStream(e)+`"}`),
	)
}

func TestAuditsOfRealResponses(t *testing.T) {
	const service = "cloudwatchlogs"
	subscriptions := providertest.Recorded[cloudwatchlogs.DescribeSubscriptionFiltersOutput](t, service, "test_log_group_put_subscription_filter")
	subscription := subscriptions.SubscriptionFilters[0]
	subscriptionID := *subscription.FilterName + "|c7n-test-a"
	metrics := func(folder string) map[string]any {
		return map[string]any{"DescribeMetricFilters": providertest.Recorded[cloudwatchlogs.DescribeMetricFiltersOutput](t, service, folder)}
	}
	providertest.RunReplays(t, Providers,
		providertest.Replay{
			Type: groupType, ID: "c7n-test-a", Declared: `{"RetentionInDays": 7, "Tags": [{"Key": "App", "Value": "login"}]}`, Members: []string{subscriptionID},
			Answers: map[string]any{
				"DescribeLogGroups":           providertest.Recorded[cloudwatchlogs.DescribeLogGroupsOutput](t, service, "test_log_group_put_subscription_filter"),
				"ListTagsForResource":         providertest.Recorded[cloudwatchlogs.ListTagsForResourceOutput](t, service, "test_log_group_rename_tag"),
				"DescribeMetricFilters":       &cloudwatchlogs.DescribeMetricFiltersOutput{},
				"DescribeSubscriptionFilters": subscriptions,
			},
			Otherwise: map[string]string{"RetentionInDays": "", "Tags": "", "KmsKeyId": `"k"`},
		},
		providertest.Replay{
			Type: "AWS::Logs::SubscriptionFilter", ID: subscriptionID, Answers: map[string]any{"DescribeSubscriptionFilters": subscriptions},
			Declared: value.JSON(value.Object{
				"LogGroupName": "c7n-test-a", "FilterPattern": "id", "DestinationArn": subscription.DestinationArn, "RoleArn": subscription.RoleArn,
			}),
			Otherwise: map[string]string{"Distribution": `"Random"`, "RoleArn": ""},
		},
		providertest.Replay{
			Type: "AWS::Logs::MetricFilter", ID: "cloudtrail-test-group|test-filter-name", Answers: metrics("test_cloudtrail_fail_log_metric_filter"),
			Declared: `{"LogGroupName": "cloudtrail-test-group", "FilterPattern": "{ ($.eventName = ConsoleLogin) && ($.additionalEventData.MFAUsed != Yes) }",
				"MetricTransformations": [{"MetricName": "no_mfa_console_signin_metric_1", "MetricNamespace": "ImportantMetrics", "MetricValue": "1"}]}`,
			Otherwise: map[string]string{"FilterPattern": `"ERROR"`},
		},
		providertest.Replay{
			Type: "AWS::Logs::MetricFilter", ID: "metric-filter-test3|EventCount2", Answers: metrics("test_log_group_log_metric_filter"),
			Declared: `{"LogGroupName": "metric-filter-test3", "FilterPattern": "",
				"MetricTransformations": [{"MetricName": "TestCount2", "MetricNamespace": "TestNamespace", "MetricValue": "1", "DefaultValue": 0}]}`,
			Otherwise: map[string]string{"MetricTransformations": `[{"MetricName": "TestCount2", "MetricNamespace": "TestNamespace", "MetricValue": "2"}]`},
		},
	)
}
