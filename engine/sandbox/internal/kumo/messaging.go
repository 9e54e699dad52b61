package kumo

import (
	"bytes"
	"encoding/xml"
	"strings"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

var queues = kind{
	children: [2]string{"SQS", "Queue"},
	address:  func(k *call) { k.name = after(k.first("QueueName", "QueueUrl"), "/") },
	probe:    func(k *call) *wire.Response { return k.ask("GetQueueUrl", doc{"QueueName": k.name}) },
	create:   "CreateQueue", updates: []string{"SetQueueAttributes"}, remove: "DeleteQueue",
	views: map[string]string{"GetQueueAttributes": "Attributes"},
	describe: func(k *call, shown doc) {
		attributes := object(k.in["Attributes"])
		for _, name := range []string{
			"DeduplicationScope", "FifoThroughputLimit", "KmsDataKeyReusePeriodSeconds", "KmsMasterKeyId", "RedriveAllowPolicy", "SqsManagedSseEnabled",
		} {
			if v, ok := attributes[name]; v == "" {
				delete(shown, name)
			} else if ok {
				shown[name] = v
			}
		}
	},
}

var topics = kind{
	children: [2]string{"SNS", "TopicArn"},
	address:  func(k *call) { k.name = after(k.first("Name", "TopicArn", "ResourceArn"), ":") },
	probe: func(k *call) *wire.Response {
		return k.ask("GetTopicAttributes", doc{"TopicArn": k.arn(k.name)})
	},
	create: "CreateTopic", remove: "DeleteTopic",
	describe: restrictToOwner,
	tagging:  tagging{add: "TagResource", remove: "UntagResource", list: "ListTagsForResource"},
	settings: []setting{{put: "PutDataProtectionPolicy", get: "GetDataProtectionPolicy"}},
	special:  sns,
}

// restrictToOwner gives a new topic AWS's default policy. kumo's is open to everyone.
func restrictToOwner(k *call, _ doc) {
	arn := k.arn(k.name)
	if !bytes.Contains(k.ask("GetTopicAttributes", doc{"TopicArn": arn}).Body, []byte("__default_policy_ID")) {
		return
	}
	policy := doc{"Version": "2008-10-17", "Id": "__default_policy_ID", "Statement": []doc{{
		"Sid": "__default_statement_ID", "Effect": "Allow", "Principal": doc{"AWS": "*"}, "Resource": arn,
		"Action": strings.Fields("SNS:GetTopicAttributes SNS:SetTopicAttributes SNS:AddPermission SNS:RemovePermission " +
			"SNS:DeleteTopic SNS:Subscribe SNS:ListSubscriptionsByTopic SNS:Publish"),
		"Condition": doc{"StringEquals": doc{"AWS:SourceOwner": k.cloud.account}},
	}}}
	k.ask("SetTopicAttributes", doc{"TopicArn": arn, "AttributeName": "Policy", "AttributeValue": string(wire.Marshal(policy))})
}

// sns files a function's subscription under a protocol that kumo delivers nothing to.
func sns(k *call) *wire.Response {
	const given, filed = "lambda", "application"
	switch {
	case k.op == "CreateTopic": // kumo cannot read a tag that looks like a number
		fields := with(k.in)
		for name := range fields {
			if strings.HasPrefix(name, "Tags.") {
				delete(fields, name)
			}
		}
		values := k.Values
		k.Request = k.As(k.op, fields)
		k.Values = values
	case k.op == "Subscribe" && k.in["Protocol"] == filed:
		return unsupported(k.Request)
	case k.op == "Subscribe":
		if k.in["Protocol"] == given {
			k.in["Protocol"] = filed
			k.resend()
		}
		return subscribed(k)
	case strings.Contains(k.op, "Subscription"):
		answer := k.pass()
		answer.Body = bytes.ReplaceAll(answer.Body, []byte(">"+filed+"<"), []byte(">"+given+"<"))
		return answer
	}
	return nil
}

// subscribed answers a repeated Subscribe with the subscription that exists.
func subscribed(k *call) *wire.Response {
	var existing struct {
		Members []struct{ SubscriptionArn, Protocol, Endpoint string } `xml:"ListSubscriptionsByTopicResult>Subscriptions>member"`
	}
	if xml.Unmarshal(k.ask("ListSubscriptionsByTopic", doc{"TopicArn": k.in["TopicArn"]}).Body, &existing) != nil {
		return nil
	}
	for _, s := range existing.Members {
		if s.Protocol == k.in["Protocol"] && s.Endpoint == k.in["Endpoint"] {
			return k.Result(wire.Tags("SubscriptionArn", s.SubscriptionArn))
		}
	}
	return nil
}
