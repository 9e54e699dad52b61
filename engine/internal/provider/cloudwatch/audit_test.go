package cloudwatch

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

func TestRealResponsesShowOnlyRealDrift(t *testing.T) {
	const service, typ, instance = "cloudwatch", "AWS::CloudWatch::Alarm", "i-0aaaaec4b77188b69"
	providertest.RunReplays(t, Providers, providertest.Replay{
		Type: typ, ID: "recover-" + instance,
		Declared: `{"AlarmName": "recover-` + instance + `", "AlarmDescription": "Auto Recover ` + instance + `", "Namespace": "AWS/EC2",
			"MetricName": "StatusCheckFailed_System", "Dimensions": [{"Name": "InstanceId", "Value": "` + instance + `"}], "Statistic": "Minimum", "Period": 60,
			"EvaluationPeriods": 2, "Threshold": 0, "ComparisonOperator": "GreaterThanThreshold", "AlarmActions": ["arn:aws:automate:us-east-1:ec2:recover"]}`,
		Answers: map[string]any{
			"DescribeAlarms":      providertest.Recorded[cloudwatch.DescribeAlarmsOutput](t, service, "test_ec2_autorecover_alarm"),
			"ListTagsForResource": &cloudwatch.ListTagsForResourceOutput{},
		},
		Otherwise: map[string]string{"Threshold": `1`, "AlarmActions": "", "ActionsEnabled": `false`},
	}, providertest.Replay{
		Type: typ, ID: "c7n-test-alarm-tags-filter",
		Declared: `{"AlarmName": "c7n-test-alarm-tags-filter", "Namespace": "AWS/EC2", "MetricName": "CPUUtilization", "Statistic": "Average", "Period": "3600",
			"EvaluationPeriods": 5, "Threshold": 10, "ComparisonOperator": "GreaterThanThreshold"}`,
		Answers: map[string]any{
			"DescribeAlarms":      providertest.Recorded[cloudwatch.DescribeAlarmsOutput](t, service, "test_is_composite_child_filter", 1),
			"ListTagsForResource": &cloudwatch.ListTagsForResourceOutput{},
		},
		Otherwise: map[string]string{"Period": `60`, "TreatMissingData": `"breaching"`},
	})
}
