package sns

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sns/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
)

// endpoint identifies one of a topic's subscriptions.
type endpoint struct{ Protocol, Endpoint string }

// subscribers gives the ARN of each of a topic's subscriptions. SNS lists one that awaits
// confirmation with a placeholder instead.
func subscribers(ctx context.Context, s *cloud.Session, topicARN string) (map[endpoint]string, error) {
	api := clientFor(s, topicARN)
	var all []types.Subscription
	var err error
	if parse(topicARN).AccountID == s.Account {
		pages := sns.NewListSubscriptionsByTopicPaginator(api, &sns.ListSubscriptionsByTopicInput{TopicArn: &topicARN})
		all, err = kit.AllPages(ctx, pages, func(page *sns.ListSubscriptionsByTopicOutput) []types.Subscription { return page.Subscriptions })
	} else { // another account's topic rarely lets us list it, but our own subscriptions are ours to list
		pages := sns.NewListSubscriptionsPaginator(api, &sns.ListSubscriptionsInput{})
		all, err = kit.AllPages(ctx, pages, func(page *sns.ListSubscriptionsOutput) []types.Subscription { return page.Subscriptions })
	}
	ids := map[endpoint]string{}
	for _, sub := range all {
		if aws.ToString(sub.TopicArn) == topicARN {
			ids[endpoint{aws.ToString(sub.Protocol), aws.ToString(sub.Endpoint)}] = aws.ToString(sub.SubscriptionArn)
		}
	}
	return ids, err
}

// unsubscribe counts a subscription that awaits confirmation as deleted: SNS cannot delete
// it, and lets it expire.
func unsubscribe(ctx context.Context, s *cloud.Session, id string) error {
	if !arn.IsARN(id) {
		return nil
	}
	_, err := clientFor(s, id).Unsubscribe(ctx, &sns.UnsubscribeInput{SubscriptionArn: &id})
	if cloud.Code(err) == "InvalidParameter" && strings.Contains(err.Error(), "pending confirmation") {
		return nil
	}
	return err
}

// resubscribe moves the subscriptions that a topic lists itself from old to new.
func resubscribe(ctx context.Context, c *kit.Call[topic]) error {
	for _, e := range c.New.Subscription {
		if c.Resend || !slices.Contains(c.Old.Subscription, e) {
			if _, err := client(c.Cloud).Subscribe(ctx, &sns.SubscribeInput{TopicArn: &c.ID, Protocol: &e.Protocol, Endpoint: &e.Endpoint}); err != nil {
				return err
			}
		}
	}
	gone := slices.DeleteFunc(c.Old.Subscription, func(e endpoint) bool { return slices.Contains(c.New.Subscription, e) })
	if len(gone) == 0 {
		return nil
	}
	ids, err := subscribers(ctx, c.Cloud, c.ID)
	if err != nil {
		return err
	}
	for _, e := range gone {
		if err := cloud.IgnoreMissing(unsubscribe(ctx, c.Cloud, idOf(ids, e))); err != nil {
			return err
		}
	}
	return nil
}

var password = regexp.MustCompile(`^(https?://[^:/@]*:)[^/]*@`)

// idOf looks up a subscription. SNS lists a URL with its password masked.
func idOf(ids map[endpoint]string, e endpoint) string {
	return cmp.Or(ids[e], ids[e.masked()])
}

func (e endpoint) masked() endpoint {
	return endpoint{e.Protocol, password.ReplaceAllString(e.Endpoint, "${1}****@")}
}

// liveEndpoints keeps to the recorded subscriptions: any others are resources of their own.
func liveEndpoints(ctx context.Context, c *kit.Call[topic]) ([]endpoint, error) {
	if len(c.New.Subscription) == 0 {
		return nil, nil
	}
	ids, err := subscribers(ctx, c.Cloud, c.ID)
	return slices.DeleteFunc(c.New.Subscription, func(e endpoint) bool { return idOf(ids, e) == "" }), err
}
