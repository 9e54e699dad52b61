package events

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

type (
	env  = providertest.Env
	prop = providertest.Prop
)

const (
	ruleType = "AWS::Events::Rule"
	busType  = "AWS::Events::EventBus"
	queueARN = "arn:aws:sqs:${region}:${account}:${name}"
)

func TestConformance(t *testing.T) {
	onBus := func(p prop) prop { return p.Sent("CreateEventBus", "UpdateEventBus") }
	providertest.RunWithReverts(t, Providers,
		providertest.Case{
			Type: ruleType, Named: true, Calls: 1, Base: `{"Name": "${name}", "EventBusName": "${name}-bus"}`,
			Setup: func(e *env) { e.Create(Providers, busType, `{"Name": "${name}-bus"}`) },
			ID:    "arn:aws:events:${region}:${account}:rule/${name}-bus/${name}", Attributes: `{"Arn": "${id}", "RuleName": "${name}"}`,
			Props: []prop{
				{Name: "EventPattern", A: `{"source": ["a"]}`, B: `{"source": ["b"]}`, Required: true},
				{Name: "Description", A: `"a"`, B: `"b"`},
				{Name: "RoleArn", A: `"arn:aws:iam::${account}:role/a"`, B: `"arn:aws:iam::${account}:role/b"`},
				{Name: "State", A: `"ENABLED"`, B: `"DISABLED"`, Default: `"ENABLED"`},
				{
					Name: "Targets",
					A: `[{"Id": "old", "Arn": "` + queueARN + `"}, {"Id": "kept", "Arn": "` + queueARN + `", "RetryPolicy": {"MaximumRetryAttempts": 0},
						"InputTransformer": {"InputPathsMap": {"id": "$.id"}, "InputTemplate": "<id>"}, "DeadLetterConfig": {"Arn": "` + queueARN + `"}}]`,
					B: `[{"Id": "kept", "Arn": "arn:aws:ecs:${region}:${account}:cluster/c", "EcsParameters": {"TaskDefinitionArn": "t",
						"PlacementStrategies": [{"Type": "random"}], "TagList": [{"Key": "k", "Value": "v"}],
						"NetworkConfiguration": {"AwsVpcConfiguration": {"Subnets": ["subnet-1"]}}}}]`,
				},
				providertest.Tags,
			},
		},
		providertest.Case{
			Type: ruleType, Variant: "scheduled", Named: true, Base: `{"Name": "${name}"}`, ID: "arn:aws:events:${region}:${account}:rule/${name}",
			Props: []prop{{Name: "ScheduleExpression", A: `"rate(1 hour)"`, B: `"rate(2 hours)"`, Required: true}},
		},
		providertest.Case{
			Type: busType, Named: true, Calls: 1, Base: `{"Name": "${name}"}`, Gaps: []string{"Policy"},
			ID: "${name}", Attributes: `{"Arn": "arn:aws:events:${region}:${account}:event-bus/${name}", "Name": "${name}"}`,
			Stubs: map[string]any{"UpdateEventBus": &eventbridge.UpdateEventBusOutput{}},
			Props: []prop{
				onBus(prop{Name: "DeadLetterConfig", A: `{"Arn": "` + queueARN + `-a"}`, B: `{"Arn": "` + queueARN + `-b"}`, Default: providertest.Empty}),
				onBus(prop{Name: "Description", A: `"a"`, B: `"b"`, Default: `""`}),
				onBus(prop{Name: "KmsKeyIdentifier", A: `"alias/a"`, B: `"alias/b"`}),
				onBus(prop{Name: "LogConfig", A: `{"Level": "INFO"}`, B: `{"Level": "TRACE", "IncludeDetail": "FULL"}`, Default: `{"Level": "OFF", "IncludeDetail": "NONE"}`}),
				providertest.Tags,
			},
		},
		providertest.Case{
			Type: busType, Variant: "partner", Named: true, Base: `{"Name": "${name}"}`,
			Setup: func(e *env) {
				e.Check(kit.Err(client(e.Cloud).CreatePartnerEventSource(e.Ctx, &eventbridge.CreatePartnerEventSourceInput{Name: &e.Name, Account: &e.Cloud.Account})))
			},
			Props: []prop{onBus(prop{Name: "EventSourceName", A: `"${name}"`})},
		},
	)
}

// D73
func TestARuleIsDeletedWithTargetsThatWereAddedByHand(t *testing.T) {
	e := providertest.New(t)
	r := e.Create(Providers, ruleType, `{"Name": "${name}", "ScheduleExpression": "rate(1 hour)"}`)
	e.Check(putTargets(e.Ctx, client(e.Cloud), address{Name: &e.Name}, []target{{Target: types.Target{Id: new("extra"), Arn: new(e.Expand(queueARN))}}}))
	e.Check(r.Delete())
	if _, err := r.Read(); !cloud.Missing(err) {
		t.Errorf("after the delete: got %v, want the rule missing", err)
	}
}

func TestATargetRefusedInsideASuccessFailsTheCreate(t *testing.T) {
	e := providertest.New(t)
	e.Stub("PutTargets", &eventbridge.PutTargetsOutput{FailedEntries: []types.PutTargetsResultEntry{{TargetId: new("t"), ErrorCode: new("ValidationException")}}})
	made, err := e.Do(Providers[ruleType].Create, e.Request(ruleType, `{"Name": "${name}", "ScheduleExpression": "rate(1 hour)", "Targets": [{"Id": "t", "Arn": "`+queueARN+`"}]}`))
	if cloud.Code(err) != "ValidationException" || made.ID == "" {
		t.Errorf("got %+v, %v; want the rule's id beside the refusal", made, err)
	}
}
