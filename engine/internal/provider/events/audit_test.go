package events

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

func TestRealResponsesShowOnlyRealDrift(t *testing.T) {
	const service = "eventbridge"
	noTags := &eventbridge.ListTagsForResourceOutput{}
	providertest.RunReplays(t, Providers, providertest.Replay{
		Type: ruleType, ID: "arn:aws:events:us-east-1:644160558196:rule/custodian-test",
		Declared: `{"Name": "custodian-test", "State": "DISABLED", "Description": "cloud-custodian lambda policy",
			"EventPattern": {"detail": {"eventName": ["RunInstances"], "eventSource": ["ec2.amazonaws.com"]}, "detail-type": ["AWS API Call via CloudTrail"]},
			"Tags": [{"Key": "App", "Value": "Custodian"}],
			"Targets": [{"Id": "apichanges-build-target", "Arn": "arn:aws:ecs:us-east-1:${account}:cluster/apichanges", "Input": "{}",
				"RoleArn": "arn:aws:iam::${account}:role/apichanges-events",
				"EcsParameters": {"TaskDefinitionArn": "arn:aws:ecs:us-east-1:${account}:task-definition/apichanges:6", "LaunchType": "FARGATE", "PlatformVersion": "LATEST",
					"NetworkConfiguration": {"AwsVpcConfiguration": {"Subnets": ["subnet-8e261cb2"], "SecurityGroups": ["sg-0f026884bba48e350"], "AssignPublicIp": "ENABLED"}}}}]}`,
		Answers: map[string]any{
			"DescribeRule":        providertest.Recorded[eventbridge.DescribeRuleOutput](t, service, "test_pause_resume_policy"),
			"ListTargetsByRule":   providertest.Recorded[eventbridge.ListTargetsByRuleOutput](t, service, "test_security_group_ecs_unused"),
			"ListTagsForResource": providertest.Recorded[eventbridge.ListTagsForResourceOutput](t, service, "test_cwe_rule_tags"),
		},
		Otherwise: map[string]string{"State": "", "Targets": "", "Tags": "", "EventPattern": `{"source": ["a"]}`},
	}, providertest.Replay{
		Type: busType, ID: "c7n-cwe", Declared: `{"Name": "c7n-cwe", "KmsKeyIdentifier": "arn:aws:kms:us-east-1:${account}:key/3bd15351-ad10-4cf4-b230-280746ad3dbb"}`,
		Answers: map[string]any{
			"DescribeEventBus": providertest.Recorded[eventbridge.DescribeEventBusOutput](t, service, "test_cwe_bus_kms_filter"), "ListTagsForResource": noTags,
		},
		Otherwise: map[string]string{"KmsKeyIdentifier": ""},
	}, providertest.Replay{
		Type: busType, ID: "my-event-bus", Declared: `{"Name": "my-event-bus"}`,
		Answers: map[string]any{
			"DescribeEventBus": providertest.Recorded[eventbridge.DescribeEventBusOutput](t, service, "test_cwe_bus_xaccount"), "ListTagsForResource": noTags,
		},
		Members: []string{"my-event-bus|AllowAccountToPutEvents"},
	})
}
