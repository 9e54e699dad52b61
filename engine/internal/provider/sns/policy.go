package sns

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type topicPolicy struct {
	Topics         []string
	PolicyDocument kit.Document
}

const defaultStatement = "__default_statement_ID"

// defaultPolicy is a new topic's. A topic cannot be without one.
func defaultPolicy(topicARN string) kit.Document {
	return kit.Document(value.JSON(value.Object{
		"Version": "2008-10-17",
		"Id":      "__default_policy_ID",
		"Statement": []any{value.Object{
			"Sid":       defaultStatement,
			"Effect":    "Allow",
			"Principal": value.Object{"AWS": "*"},
			"Action": []any{
				"SNS:GetTopicAttributes", "SNS:SetTopicAttributes", "SNS:AddPermission", "SNS:RemovePermission",
				"SNS:DeleteTopic", "SNS:Subscribe", "SNS:ListSubscriptionsByTopic", "SNS:Publish",
			},
			"Resource":  topicARN,
			"Condition": value.Object{"StringEquals": value.Object{"AWS:SourceOwner": parse(topicARN).AccountID}},
		}},
	}))
}

// ownPolicy is a topic's policy, or "" if that is the default. The console keeps the default's Sid when it
// opens a topic to others, so the statement must also still be for the owner alone.
func ownPolicy(topicARN string, attributes map[string]string) kit.Document {
	policy := kit.Document(attributes["Policy"])
	statements, _ := value.Get(policy.Value(), "Statement").([]any)
	if len(statements) != 1 || value.Get(statements[0], "Sid") != defaultStatement || value.Get(statements[0], "Effect") != "Allow" {
		return policy
	}
	for _, key := range []string{"AWS:SourceOwner", "AWS:SourceAccount", "aws:SourceAccount"} {
		if value.Get(statements[0], "Condition", "StringEquals", key) == parse(topicARN).AccountID {
			return ""
		}
	}
	return policy
}

var policies = kit.AttachedPolicy[topicPolicy]{
	Split: func(p topicPolicy) ([]string, kit.Document) { return p.Topics, p.PolicyDocument },
	Join:  func(topics []string, policy kit.Document) topicPolicy { return topicPolicy{topics, policy} },
	Identify: func(topics []string) resource.Result {
		id := strings.Join(topics, ",")
		return resource.Result{ID: id, Attributes: value.Object{"Id": id}}
	},
	Get: func(ctx context.Context, s *cloud.Session, id string) (kit.Document, error) {
		out, err := clientFor(s, id).GetTopicAttributes(ctx, &sns.GetTopicAttributesInput{TopicArn: &id})
		if err != nil {
			return "", err
		}
		return ownPolicy(id, out.Attributes), nil
	},
	Put: func(ctx context.Context, s *cloud.Session, id string, policy kit.Document) error {
		if policy == "" && !arn.IsARN(id) {
			return resource.Unaddressable("%q is not a topic's ARN", id)
		}
		return kit.Err(clientFor(s, id).SetTopicAttributes(ctx, &sns.SetTopicAttributesInput{
			TopicArn: &id, AttributeName: new("Policy"), AttributeValue: cmp.Or(policy, defaultPolicy(id)).Ptr(),
		}))
	},
}

type inlinePolicy struct {
	TopicArn       string
	PolicyDocument kit.Document
}

var inlinePolicies = kit.AttachedPolicy[inlinePolicy]{
	Split:    func(p inlinePolicy) ([]string, kit.Document) { return strings.Fields(p.TopicArn), p.PolicyDocument }, // none if it is unset
	Join:     func(ids []string, policy kit.Document) inlinePolicy { return inlinePolicy{ids[0], policy} },
	Identify: func(ids []string) resource.Result { return resource.Result{ID: ids[0]} },
	Get:      policies.Get,
	Put:      policies.Put,
}
