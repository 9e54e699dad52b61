package sns

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const subscriptionType = "AWS::SNS::Subscription"

// chatbot subscribes by itself to the topics that a chat channel's configuration names.
var chatbot = endpoint{"https", "https://global.sns-api.chatbot.amazonaws.com"}

func auditTopic(ctx context.Context, c *kit.Call[topic], live topic, policy kit.Document) (resource.Result, error) {
	var survey kit.Survey
	policies.Note(&survey, "AWS::SNS::TopicPolicy", c.ID, policy)
	if !live.FifoTopic { // which cannot have one
		survey.Read("DataProtectionPolicy", func() (err error) {
			live.DataProtectionPolicy, err = dataProtection(ctx, client(c.Cloud), c.ID)
			return err
		})
	}
	survey.Read("Subscription", func() error {
		ids, err := subscribers(ctx, c.Cloud, c.ID)
		if err != nil {
			return err
		}
		live.Subscription = slices.DeleteFunc(slices.Clone(c.New.Subscription), func(e endpoint) bool { return idOf(ids, e) == "" })
		for _, e := range unlisted(ids, live.Subscription) {
			survey.Found(subscriptionType, ids[e], subscription{TopicArn: c.ID, endpoint: e})
		}
		return nil
	})
	found, err := survey.Onto(kit.Observed(topicResult(c.ID), live))
	for _, m := range found.Members {
		if protocol, _ := value.Text(m.Properties["Protocol"]); strings.HasPrefix(protocol, "http") { // a webhook's address is its password
			m.Properties["Endpoint"] = value.Hide(m.Properties["Endpoint"])
		}
	}
	return found, err
}

// unlisted gives the subscriptions that the topic does not list itself, in a fixed order. One that awaits
// confirmation is left out: it gets nothing, and cannot be deleted.
func unlisted(ids map[endpoint]string, listed []endpoint) []endpoint {
	var others []endpoint
	for e, id := range ids {
		isListed := slices.ContainsFunc(listed, func(own endpoint) bool { return idOf(ids, own) == id })
		if arn.IsARN(id) && !isListed && e != chatbot {
			others = append(others, e)
		}
	}
	slices.SortFunc(others, func(a, b endpoint) int { return strings.Compare(ids[a], ids[b]) })
	return others
}
