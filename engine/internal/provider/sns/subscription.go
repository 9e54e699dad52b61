package sns

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type subscription struct {
	TopicArn string
	Region   string
	endpoint
	subscriptionSettings
}

// subscriptionSettings are the properties that SNS takes as attributes of the same name.
type subscriptionSettings struct {
	DeliveryPolicy, FilterPolicy, RedrivePolicy, ReplayPolicy kit.Document
	FilterPolicyScope, SubscriptionRoleArn                    string
	RawMessageDelivery                                        *bool
}

var subscriptionDefaults = map[string]string{
	"FilterPolicy": "{}", "FilterPolicyScope": "MessageAttributes", "RawMessageDelivery": "false", "ReplayPolicy": "{}",
}

func subscriptionResult(id string) resource.Result {
	return resource.Result{ID: id, Attributes: value.Object{"Arn": id}}
}

func createSubscription(ctx context.Context, c *kit.Call[subscription]) (resource.Result, error) {
	s := c.New
	out, err := client(c.Cloud.In(cmp.Or(s.Region, parse(s.TopicArn).Region))).Subscribe(ctx, &sns.SubscribeInput{
		TopicArn: &s.TopicArn, Protocol: &s.Protocol, Endpoint: &s.Endpoint,
		Attributes: kit.Settings(s.subscriptionSettings), ReturnSubscriptionArn: true,
	})
	if err != nil {
		return resource.Result{}, err
	}
	return subscriptionResult(aws.ToString(out.SubscriptionArn)), nil
}

func updateSubscription(ctx context.Context, c *kit.Call[subscription]) (resource.Result, error) {
	changed := c.ChangedSettings(kit.Settings(c.Old.subscriptionSettings), kit.Settings(c.New.subscriptionSettings), subscriptionDefaults)
	names := value.Keys(changed)
	// Only the body's scope allows a nested filter, so it is set before one and left after.
	if changed["FilterPolicyScope"] == "MessageBody" {
		slices.Reverse(names)
	}
	for _, name := range names {
		in := &sns.SetSubscriptionAttributesInput{SubscriptionArn: &c.ID, AttributeName: &name, AttributeValue: new(changed[name])}
		if name == "RedrivePolicy" { // removed by no value; an empty one is refused
			in.AttributeValue = c.New.RedrivePolicy.Ptr()
		}
		if _, err := clientFor(c.Cloud, c.ID).SetSubscriptionAttributes(ctx, in); err != nil {
			return resource.Result{}, err
		}
	}
	return subscriptionResult(c.ID), nil
}

// subscriptionOccupant looks for a subscription of the same endpoint, which Subscribe would answer with.
// One that awaits confirmation does not count, as it may be our own, which nothing can delete.
func subscriptionOccupant(ctx context.Context, c *kit.Call[subscription]) (resource.Result, error) {
	ids, err := subscribers(ctx, c.Cloud, c.New.TopicArn)
	id := idOf(ids, c.New.endpoint)
	if !arn.IsARN(id) {
		return resource.Result{}, err
	}
	return kit.Occupant(subscriptionPlace(id), id), nil
}

func subscriptionPlace(id string) string { return "the subscription " + id }

func deleteSubscription(ctx context.Context, c *kit.Call[subscription]) (resource.Result, error) {
	if wasThereBefore := c.Displaced[subscriptionPlace(c.ID)] != ""; wasThereBefore {
		return resource.Result{}, nil
	}
	if !arn.IsARN(c.ID) && !strings.EqualFold(strings.ReplaceAll(c.ID, " ", ""), "PendingConfirmation") {
		return resource.Result{}, resource.Unaddressable("%q is not a subscription's ARN", c.ID)
	}
	return resource.Result{}, unsubscribe(ctx, c.Cloud, c.ID)
}

func liveSubscription(ctx context.Context, s *cloud.Session, id string) (live subscription, err error) {
	out, err := clientFor(s, id).GetSubscriptionAttributes(ctx, &sns.GetSubscriptionAttributesInput{SubscriptionArn: &id})
	if err == nil {
		err = kit.BindSettings(out.Attributes, &live)
	}
	return live, err
}

func readSubscription(ctx context.Context, c *kit.Call[subscription]) (resource.Result, error) {
	live, err := liveSubscription(ctx, c.Cloud, c.ID)
	if c.New.Region != "" {
		live.Region = parse(c.ID).Region
	}
	if live.endpoint == c.New.masked() {
		live.endpoint = c.New.endpoint
	}
	return kit.Observed(subscriptionResult(c.ID), live), err
}

// findSubscription cannot name one that awaits confirmation. That one delivers nothing and
// cannot be deleted, so it counts as absent; subscribing again gives its ARN.
func findSubscription(ctx context.Context, c *kit.Call[subscription]) (resource.Result, error) {
	ids, err := subscribers(ctx, c.Cloud, c.New.TopicArn)
	if err != nil {
		return resource.Result{}, err
	}
	found := subscriptionResult(idOf(ids, c.New.endpoint))
	if !arn.IsARN(found.ID) {
		return resource.Result{}, resource.ErrNotFound
	}
	if found.Foreign = c.Probe; found.Foreign {
		return found, nil
	}
	live, err := liveSubscription(ctx, c.Cloud, found.ID)
	found.Foreign = !kit.Holds(live.routing(), c.New.routing()) || !kit.Holds(c.New.routing(), live.routing())
	return found, err
}

// routing is the settings that SNS returns just as they were sent.
func (s subscription) routing() subscriptionSettings {
	return subscriptionSettings{FilterPolicy: s.FilterPolicy, RedrivePolicy: s.RedrivePolicy, RawMessageDelivery: new(aws.ToBool(s.RawMessageDelivery))}
}
