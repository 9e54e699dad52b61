// Package sns provides topics, their subscriptions and their policies.
package sns

import (
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Providers is the package's provider of each type.
var Providers = map[string]resource.Provider{
	"AWS::SNS::Topic": kit.Spec[topic]{
		Create: createTopic, Update: updateTopic, Delete: deleteTopic, Read: readTopic, Find: findTopic,
	}.Provider(),
	"AWS::SNS::Subscription": kit.Spec[subscription]{
		Create: createSubscription, Update: updateSubscription, Delete: deleteSubscription, Read: readSubscription, Find: findSubscription,
	}.Upserting(subscriptionOccupant),
	"AWS::SNS::TopicPolicy":       policies.Provider(),
	"AWS::SNS::TopicInlinePolicy": inlinePolicies.Provider(),
}

func client(s *cloud.Session) *sns.Client { return cloud.Client(s, sns.NewFromConfig) }

// parse splits a topic's or a subscription's ARN. All is empty if it is not one.
func parse(text string) arn.ARN {
	parsed, _ := arn.Parse(text)
	return parsed
}

// clientFor is the client in an ARN's region, which need not be the stack's.
func clientFor(s *cloud.Session, text string) *sns.Client { return client(s.In(parse(text).Region)) }
