package sns

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/smithy-go"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

type (
	env  = providertest.Env
	prop = providertest.Prop
	wire = providertest.Wire
)

const (
	topicType = "AWS::SNS::Topic"
	queueARN  = "arn:aws:sqs:${region}:${account}:${name}"
	roleARN   = "arn:aws:iam::${account}:role/"
)

func topics(e *env) {
	for _, name := range []string{"a", "b"} {
		e.Set(name, e.Create(Providers, topicType, `{"TopicName": "${name}-`+name+`"}`).ID)
	}
}

// attribute is a setting that moto stores but does not return.
func attribute(name, a, b, reset string) prop {
	set := func(v string) string {
		return `SetTopicAttributes {"AttributeName": "` + name + `", "AttributeValue": ` + v + `}`
	}
	return prop{Name: name, A: a, B: b, Wire: &wire{A: `CreateTopic {"Attributes": {"` + name + `": ` + a + `}}`, B: set(b), Removed: set(reset)}}
}

func TestConformance(t *testing.T) {
	document := prop{Name: "PolicyDocument", A: providertest.Policy("sns:Publish"), B: providertest.Policy("sns:Subscribe"), Required: true}
	providertest.RunWithReverts(t, Providers,
		providertest.Case{
			Type: topicType, Named: true, Calls: 1, Base: `{"TopicName": "${name}"}`,
			ID: "arn:aws:sns:${region}:${account}:${name}", Attributes: `{"TopicArn": "${id}", "TopicName": "${name}"}`,
			Stubs: map[string]any{"PutDataProtectionPolicy": &sns.PutDataProtectionPolicyOutput{}, "GetDataProtectionPolicy": &sns.GetDataProtectionPolicyOutput{}},
			Props: []prop{
				{Name: "DisplayName", A: `"a"`, B: `"b"`},
				{Name: "KmsMasterKeyId", A: `"alias/a"`, B: `"alias/b"`},
				{Name: "Subscription", ShowsIn: subscriptionType, A: `[{"Protocol": "sqs", "Endpoint": "` + queueARN + `-a"}]`, B: `[{"Protocol": "sqs", "Endpoint": "` + queueARN + `-b"}]`},
				attribute("MaximumMessageSize", `1024`, `2048`, `262144`),
				attribute("SignatureVersion", `"1"`, `"2"`, `"1"`),
				attribute("TracingConfig", `"PassThrough"`, `"Active"`, `"PassThrough"`),
				prop{Name: "DataProtectionPolicy", A: `{"Name": "a"}`, B: `{"Name": "b"}`, Default: `""`}.Sent("CreateTopic", "PutDataProtectionPolicy"),
				{
					Name: "DeliveryStatusLogging",
					A:    `[{"Protocol": "http/s", "FailureFeedbackRoleArn": "` + roleARN + `a"}]`,
					B:    `[{"Protocol": "sqs", "SuccessFeedbackRoleArn": "` + roleARN + `b", "SuccessFeedbackSampleRate": 50}]`,
					Wire: &wire{
						A:       `CreateTopic {"Attributes": {"HTTPFailureFeedbackRoleArn": "` + roleARN + `a"}}`,
						B:       `SetTopicAttributes {"AttributeName": "SQSSuccessFeedbackSampleRate", "AttributeValue": "50"}`,
						Removed: `SetTopicAttributes {"AttributeName": "SQSSuccessFeedbackRoleArn", "AttributeValue": ""}`,
					},
				},
				providertest.Tags,
			},
		},
		providertest.Case{
			Type: topicType, Variant: "fifo", Named: true, Base: `{"TopicName": "${name}.fifo", "FifoTopic": true}`,
			Props: []prop{
				{Name: "ContentBasedDeduplication", A: `true`, B: `false`, Default: `false`},
				attribute("ArchivePolicy", `{"MessageRetentionPeriod": 1}`, `{"MessageRetentionPeriod": 2}`, `"{}"`),
				attribute("FifoThroughputScope", `"Topic"`, `"MessageGroup"`, `"Topic"`),
			},
		},
		providertest.Case{
			Type: "AWS::SNS::Subscription", Named: true, Setup: topics, Calls: 1, Attributes: `{"Arn": "${id}"}`,
			Base: `{"TopicArn": "${a}", "Protocol": "sqs", "Endpoint": "` + queueARN + `", "Region": "${region}"}`,
			Props: []prop{
				{Name: "DeliveryPolicy", A: `{"healthyRetryPolicy": {"numRetries": 1}}`, B: `{"healthyRetryPolicy": {"numRetries": 2}}`},
				{Name: "FilterPolicy", A: `{"kind": ["a"]}`, B: `{"kind": ["b"]}`},
				{Name: "FilterPolicyScope", A: `"MessageAttributes"`, B: `"MessageBody"`, Default: `"MessageAttributes"`},
				{Name: "RawMessageDelivery", A: `true`, B: `"false"`, Default: `false`},
				{Name: "RedrivePolicy", A: `{"deadLetterTargetArn": "` + queueARN + `-a"}`, B: `{"deadLetterTargetArn": "` + queueARN + `-b"}`},
				{Name: "SubscriptionRoleArn", A: `"` + roleARN + `a"`, B: `"` + roleARN + `b"`},
			},
		},
		providertest.Case{
			Type: "AWS::SNS::Subscription", Variant: "replay", Named: true, Setup: topics,
			Base: `{"TopicArn": "${a}", "Protocol": "sqs", "Endpoint": "` + queueARN + `"}`,
			Stubs: map[string]any{"SetSubscriptionAttributes": &sns.SetSubscriptionAttributesOutput{}, "Subscribe": func(e *env, in any) any {
				known := *in.(*sns.SubscribeInput)
				known.Attributes = nil // moto refuses a ReplayPolicy
				return providertest.Answer(sns.NewFromConfig(e.Direct()).Subscribe(e.Ctx, &known))
			}},
			Props: []prop{{Name: "ReplayPolicy", A: `{"PointType": "Timestamp", "StartingPoint": "2026-01-01T00:00:00Z"}`, B: `{"PointType": "Timestamp", "StartingPoint": "2026-02-01T00:00:00Z"}`, Wire: &wire{
				A:       `Subscribe {"Attributes": {"ReplayPolicy": {"StartingPoint": "2026-01-01T00:00:00Z"}}}`,
				B:       `SetSubscriptionAttributes {"AttributeName": "ReplayPolicy", "AttributeValue": {"StartingPoint": "2026-02-01T00:00:00Z"}}`,
				Removed: `SetSubscriptionAttributes {"AttributeName": "ReplayPolicy", "AttributeValue": "{}"}`,
			}}},
		},
		providertest.Case{
			Type: "AWS::SNS::TopicPolicy", Setup: topics, ID: "${a},${b}",
			Props: []prop{document, {Name: "Topics", A: `["${a}", "${b}"]`, B: `["${b}"]`, Required: true}},
		},
		providertest.Case{Type: "AWS::SNS::TopicInlinePolicy", Setup: topics, Calls: 1, ID: "${a}", Base: `{"TopicArn": "${a}"}`, Props: []prop{document}},
	)
}

func TestATopicUnsubscribesOnlyWhatItListed(t *testing.T) {
	e := providertest.New(t)
	topic := e.Create(Providers, topicType, `{"TopicName": "${name}", "Subscription": [{"Protocol": "sqs", "Endpoint": "`+queueARN+`-listed"}]}`)
	e.Create(Providers, "AWS::SNS::Subscription", `{"TopicArn": "`+topic.ID+`", "Protocol": "sqs", "Endpoint": "`+queueARN+`"}`)
	e.Check(topic.Update(`{"TopicName": "${name}"}`))
	left, err := subscribers(e.Ctx, e.Cloud, topic.ID)
	if err != nil || len(left) != 1 || left[endpoint{"sqs", e.Expand(queueARN)}] == "" {
		t.Errorf("the topic has %v, %v; want only the separate subscription", left, err)
	}
}

// D73
func TestASubscriptionAwaitingConfirmationCountsAsDeleted(t *testing.T) {
	e := providertest.New(t)
	topics(e)
	s := e.Create(Providers, "AWS::SNS::Subscription", `{"TopicArn": "${a}", "Protocol": "email", "Endpoint": "team@example.com"}`)
	e.Stub("Unsubscribe", &smithy.GenericAPIError{Code: "InvalidParameter", Message: "Cannot unsubscribe a subscription that is pending confirmation"})
	e.Check(s.Delete())
	e.Sent(e.Calls(), "Unsubscribe")
}
