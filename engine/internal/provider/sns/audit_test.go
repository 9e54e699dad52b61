package sns

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
	"github.com/stackrun/stackrun/engine/internal/value"
)

func TestAnAuditListsATopicsPolicyAndTheSubscriptionsThatItDoesNot(t *testing.T) {
	e := providertest.New(t)
	e.Stub("GetDataProtectionPolicy", &sns.GetDataProtectionPolicyOutput{})
	topic := e.Create(Providers, topicType, `{"TopicName": "${name}", "Subscription": [{"Protocol": "sqs", "Endpoint": "`+queueARN+`-listed"}]}`)
	e.Set("topic", topic.ID)
	topic.ExpectStrays(
		e.Create(Providers, subscriptionType, `{"TopicArn": "${topic}", "Protocol": "sqs", "Endpoint": "`+queueARN+`"}`),
		e.Create(Providers, "AWS::SNS::TopicPolicy", `{"Topics": ["${topic}"], "PolicyDocument": `+providertest.Policy("sns:Publish")+`}`),
	)
}

func TestTheDefaultPolicyOpenedToEveryoneIsNoLongerTheDefault(t *testing.T) {
	const topic = "arn:aws:sns:us-east-1:111111111111:t"
	policy := string(defaultPolicy(topic))
	statement := value.Get(kit.Document(policy).Value(), "Statement").([]any)[0].(value.Object)
	for text, isOwn := range map[string]bool{
		policy: false,
		strings.Replace(policy, `"111111111111"`, `"222222222222"`, 1):                      true,
		value.JSON(value.Object{"Statement": []any{value.Without(statement, "Condition")}}): true,
	} {
		if got := ownPolicy(topic, map[string]string{"Policy": text}); (got != "") != isOwn {
			t.Errorf("%s gives %q", text, got)
		}
	}
}

func TestAuditsOfRealResponses(t *testing.T) {
	replay := func(folder string) providertest.Replay {
		topic := providertest.Recorded[sns.GetTopicAttributesOutput](t, "sns", folder)
		r := providertest.Replay{
			Type: topicType, ID: topic.Attributes["TopicArn"], Declared: "{}",
			Answers: map[string]any{
				"GetTopicAttributes": topic, "ListTagsForResource": &sns.ListTagsForResourceOutput{},
				"GetDataProtectionPolicy": &sns.GetDataProtectionPolicyOutput{}, "ListSubscriptionsByTopic": &sns.ListSubscriptionsByTopicOutput{},
			},
			Otherwise: map[string]string{"DisplayName": `"a"`, "TracingConfig": `"Active"`},
		}
		if key := topic.Attributes["KmsMasterKeyId"]; key != "" {
			r.Declared, r.Otherwise["KmsMasterKeyId"] = `{"KmsMasterKeyId": "`+key+`"}`, ""
		}
		r.Members = []string{r.ID} // its policy
		return r
	}
	subscribed := replay("test_cwe_rule_invalid_targets")
	subscriptions := providertest.Recorded[sns.ListSubscriptionsByTopicOutput](t, "sns", "test_sns_notify_action_with_msg_attr")
	subscribed.ID = *subscriptions.Subscriptions[0].TopicArn
	subscribed.Members = []string{subscribed.ID, *subscriptions.Subscriptions[0].SubscriptionArn}
	subscribed.Answers["ListSubscriptionsByTopic"] = subscriptions
	providertest.RunReplays(t, Providers, replay("test_sns_mark_for_op"), subscribed)
}
