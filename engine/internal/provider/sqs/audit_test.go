package sqs

import (
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
	"github.com/stackrun/stackrun/engine/internal/value"
)

func TestAnAuditListsAQueuesPolicy(t *testing.T) {
	e := providertest.New(t)
	q := e.Create(Providers, queueType, `{"QueueName": "${name}"}`)
	q.ExpectStrays(e.Create(Providers, "AWS::SQS::QueuePolicy", `{"Queues": ["`+q.ID+`"], "PolicyDocument": `+providertest.Policy("sqs:*")+`}`))
}

func TestAPolicyThatWasChangedOnOneOfItsQueuesShowsThatChange(t *testing.T) {
	e := providertest.New(t)
	queues(e)
	policy := e.Create(Providers, "AWS::SQS::QueuePolicy", `{"Queues": ["${a}", "${b}"], "PolicyDocument": `+providertest.Policy("sqs:SendMessage")+`}`)
	e.Create(Providers, "AWS::SQS::QueueInlinePolicy", `{"Queue": "${b}", "PolicyDocument": `+providertest.Policy("sqs:*")+`}`)
	if found := policy.Drift(policy.Properties); !slices.Equal(found.Keys, []string{"PolicyDocument"}) {
		t.Errorf("the drift is in %q", found.Keys)
	}
}

func TestAuditsOfRealResponses(t *testing.T) {
	const url = "https://sqs.us-east-1.amazonaws.com/644160558196/bar"
	queue := providertest.Recorded[sqs.GetQueueAttributesOutput](t, "sqs", "test_sqs_deadletter_filter")
	providertest.RunReplays(t, Providers, providertest.Replay{
		Type: queueType, ID: url, Members: []string{url},
		Declared: value.JSON(value.Object{
			"VisibilityTimeout": 450, "KmsMasterKeyId": queue.Attributes["KmsMasterKeyId"], "KmsDataKeyReusePeriodSeconds": 3600,
			"RedrivePolicy": value.Object{"maxReceiveCount": "3", "deadLetterTargetArn": queue.Attributes["QueueArn"] + "_dlq"},
			"Tags":          []any{value.Object{"Key": "tag-this-queue", "Value": "This queue has been tagged"}},
		}),
		Answers:   map[string]any{"GetQueueAttributes": queue, "ListQueueTags": providertest.Recorded[sqs.ListQueueTagsOutput](t, "sqs", "test_sqs_tags")},
		Otherwise: map[string]string{"VisibilityTimeout": "", "KmsMasterKeyId": "", "RedrivePolicy": "", "Tags": "", "DelaySeconds": "5"},
	})
}
