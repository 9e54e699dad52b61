package sqs

import (
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

type (
	env  = providertest.Env
	prop = providertest.Prop
	wire = providertest.Wire
)

const queueType = "AWS::SQS::Queue"

func queues(e *env) {
	for _, name := range []string{"a", "b"} {
		q := e.Create(Providers, queueType, `{"QueueName": "${name}-`+name+`"}`)
		e.Set(name, q.ID)
		e.Set(name+"Arn", q.Attributes["Arn"])
	}
}

func TestConformance(t *testing.T) {
	document := prop{Name: "PolicyDocument", A: providertest.Policy("sqs:SendMessage"), B: providertest.Policy("sqs:DeleteMessage"), Required: true}
	attribute := func(name, a, b, reset string) prop {
		return prop{Name: name, A: a, B: b, Wire: &wire{
			A:       `CreateQueue {"Attributes": {"` + name + `": ` + a + `}}`,
			B:       `SetQueueAttributes {"Attributes": {"` + name + `": ` + b + `}}`,
			Removed: `SetQueueAttributes {"Attributes": {"` + name + `": ` + reset + `}}`,
		}}
	}
	providertest.RunWithReverts(t, Providers,
		providertest.Case{
			Type: queueType, Named: true, Setup: queues, Calls: 1, Base: `{"QueueName": "${name}"}`,
			Attributes: `{"Arn": "arn:aws:sqs:${region}:${account}:${name}", "QueueName": "${name}", "QueueUrl": "${id}"}`,
			Props: []prop{
				{Name: "DelaySeconds", A: `5`, B: `"10"`, Default: `0`},
				{Name: "KmsMasterKeyId", A: `"alias/a"`, B: `"alias/b"`},
				{Name: "KmsDataKeyReusePeriodSeconds", A: `60`, B: `120`, Reset: `SetQueueAttributes {"Attributes": {"KmsDataKeyReusePeriodSeconds": 300}}`},
				{Name: "MaximumMessageSize", A: `1024`, B: `2048`, Default: `262144`},
				{Name: "MessageRetentionPeriod", A: `60`, B: `120`, Default: `345600`},
				{Name: "ReceiveMessageWaitTimeSeconds", A: `20`, B: `0`, Default: `0`},
				{Name: "VisibilityTimeout", A: `0`, B: `60`, Default: `30`},
				{Name: "RedrivePolicy", A: `{"deadLetterTargetArn": "${aArn}", "maxReceiveCount": 1}`, B: `{"deadLetterTargetArn": "${bArn}", "maxReceiveCount": 2}`},
				attribute("RedriveAllowPolicy", `{"redrivePermission": "denyAll"}`, `{"redrivePermission": "allowAll"}`, `""`),
				providertest.Tags,
			},
		},
		providertest.Case{
			Type: queueType, Variant: "fifo", Named: true, Base: `{"QueueName": "${name}.fifo", "FifoQueue": "true"}`,
			Props: []prop{
				{Name: "ContentBasedDeduplication", A: `true`, B: `"false"`, Default: `false`},
				{Name: "DeduplicationScope", A: `"queue"`, B: `"messageGroup"`, Default: `"messageGroup"`, Stays: true},
				{Name: "FifoThroughputLimit", A: `"perQueue"`, B: `"perMessageGroupId"`, Default: `"perMessageGroupId"`, Stays: true},
				{Name: "SqsManagedSseEnabled", A: `true`, B: `false`, Default: `false`, Stays: true},
			},
		},
		providertest.Case{
			Type: "AWS::SQS::QueuePolicy", Setup: queues, ID: "${a}",
			Props: []prop{document, {Name: "Queues", A: `["${a}", "${b}"]`, B: `["${b}"]`, Required: true}},
		},
		providertest.Case{Type: "AWS::SQS::QueueInlinePolicy", Setup: queues, Calls: 1, ID: "${a}", Base: `{"Queue": "${a}"}`, Props: []prop{document}},
	)
}

func TestAPolicyLeavesTheQueuesThatItNoLongerLists(t *testing.T) {
	e := providertest.New(t)
	queues(e)
	document := `"PolicyDocument": ` + providertest.Policy("sqs:SendMessage")
	policy := e.Create(Providers, "AWS::SQS::QueuePolicy", `{"Queues": ["${a}", "${b}"], `+document+`}`)
	e.Check(policy.Update(`{"Queues": ["${b}"], ` + document + `}`))
	left, err := policies.Get(e.Ctx, e.Cloud, e.Expand("${a}"))
	if err != nil || left != "" {
		t.Errorf("the dropped queue has policy %q, %v", left, err)
	}
}

func TestADeleteByNameIsRefusedAndNotTakenForDone(t *testing.T) {
	e := providertest.New(t)
	q := e.Create(Providers, queueType, `{"QueueName": "${name}"}`)
	damaged := *q
	damaged.ID = e.Name
	e.Refused(damaged.Delete(), fault.ResourceUnaddressable)
	q.Expect(`{"QueueName": "${name}"}`)
}

func TestARemovedSettingThatKeepsItsValueIsWarnedAbout(t *testing.T) {
	e := providertest.New(t)
	const fifo = `{"QueueName": "${name}.fifo", "FifoQueue": true`
	q := e.Create(Providers, queueType, fifo+`, "DeduplicationScope": "messageGroup", "DelaySeconds": 1}`)
	e.Check(q.Update(fifo + `}`))
	q.Expect(`{"DeduplicationScope": "messageGroup", "DelaySeconds": 0}`)
	if len(q.Warnings) != 1 || !strings.Contains(q.Warnings[0], "DeduplicationScope") {
		t.Errorf("the warnings are %q", q.Warnings)
	}
}
