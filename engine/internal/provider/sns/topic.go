package sns

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sns/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type topic struct {
	TopicName             string
	FifoTopic             bool
	DataProtectionPolicy  kit.Document
	DeliveryStatusLogging []logging
	Subscription          []endpoint
	Tags                  kit.Tags
	topicSettings
}

// topicSettings are the properties that SNS takes as attributes of the same name.
type topicSettings struct {
	ArchivePolicy             kit.Document
	ContentBasedDeduplication *bool
	DisplayName               string
	FifoThroughputScope       string
	KmsMasterKeyID            string `cfn:"KmsMasterKeyId"`
	MaximumMessageSize        *int32
	SignatureVersion          string
	TracingConfig             string
}

// logging becomes attributes that begin with the protocol's prefix.
type logging struct {
	Protocol string
	feedback
}

type feedback struct{ FailureFeedbackRoleArn, SuccessFeedbackRoleArn, SuccessFeedbackSampleRate string }

var loggingPrefixes = map[string]string{"application": "Application", "firehose": "Firehose", "http/s": "HTTP", "lambda": "Lambda", "sqs": "SQS"}

func topicDefaults() map[string]string {
	defaults := map[string]string{
		"ArchivePolicy": "{}", "ContentBasedDeduplication": "false", "FifoThroughputScope": "Topic",
		"MaximumMessageSize": "262144", "SignatureVersion": "1", "TracingConfig": "PassThrough",
	}
	for _, prefix := range loggingPrefixes {
		defaults[prefix+"SuccessFeedbackSampleRate"] = "0"
	}
	return defaults
}

func (t topic) attributes() (map[string]string, error) {
	if !t.FifoTopic && !aws.ToBool(t.ContentBasedDeduplication) {
		t.ContentBasedDeduplication = nil // a standard topic refuses it even when false
	}
	attributes := kit.Settings(t.topicSettings)
	for _, l := range t.DeliveryStatusLogging {
		prefix, ok := loggingPrefixes[l.Protocol]
		if !ok {
			return attributes, resource.Invalid("DeliveryStatusLogging: the Protocol %q is not one of %v", l.Protocol, value.Keys(loggingPrefixes))
		}
		for name, text := range kit.Settings(l.feedback) {
			attributes[prefix+name] = text
		}
	}
	return attributes, nil
}

func topicResult(id string) resource.Result {
	return resource.Result{ID: id, Attributes: value.Object{"TopicArn": id, "TopicName": parse(id).Resource}}
}

func tag(key, val *string) types.Tag { return types.Tag{Key: key, Value: val} }

func createTopic(ctx context.Context, c *kit.Call[topic]) (resource.Result, error) {
	attributes, err := c.New.attributes()
	if err != nil {
		return resource.Result{}, err
	}
	if c.New.FifoTopic {
		attributes["FifoTopic"] = "true"
	}
	out, err := client(c.Cloud).CreateTopic(ctx, &sns.CreateTopicInput{
		Name: &c.New.TopicName, Attributes: attributes, DataProtectionPolicy: c.New.DataProtectionPolicy.Ptr(), Tags: kit.TagList(c.Owned(c.New.Tags), tag),
	})
	if err != nil {
		return resource.Result{}, err
	}
	c.ID = aws.ToString(out.TopicArn)
	return topicResult(c.ID), resubscribe(ctx, c)
}

func updateTopic(ctx context.Context, c *kit.Call[topic]) (resource.Result, error) {
	api := client(c.Cloud)
	old, _ := c.Old.attributes() // a damaged record must not stop its repair
	desired, err := c.New.attributes()
	if err != nil {
		return resource.Result{}, err
	}
	changed := c.ChangedSettings(old, desired, topicDefaults())
	for _, name := range value.Keys(changed) {
		if _, err := api.SetTopicAttributes(ctx, &sns.SetTopicAttributesInput{TopicArn: &c.ID, AttributeName: &name, AttributeValue: new(changed[name])}); err != nil {
			return resource.Result{}, err
		}
	}
	if c.Changed("DataProtectionPolicy") {
		policy := string(c.New.DataProtectionPolicy)
		if _, err := api.PutDataProtectionPolicy(ctx, &sns.PutDataProtectionPolicyInput{ResourceArn: &c.ID, DataProtectionPolicy: &policy}); err != nil {
			return resource.Result{}, err
		}
	}
	if err := resubscribe(ctx, c); err != nil {
		return resource.Result{}, err
	}
	return topicResult(c.ID), c.Retag(c.Old.Tags, c.New.Tags, func(tags kit.Tags) error {
		return kit.Err(api.TagResource(ctx, &sns.TagResourceInput{ResourceArn: &c.ID, Tags: kit.TagList(tags, tag)}))
	}, func(keys []string) error {
		return kit.Err(api.UntagResource(ctx, &sns.UntagResourceInput{ResourceArn: &c.ID, TagKeys: keys}))
	})
}

func deleteTopic(ctx context.Context, c *kit.Call[topic]) (resource.Result, error) {
	if !arn.IsARN(c.ID) {
		return resource.Result{}, resource.Unaddressable("%q is not a topic's ARN", c.ID)
	}
	return resource.Result{}, kit.Err(client(c.Cloud).DeleteTopic(ctx, &sns.DeleteTopicInput{TopicArn: &c.ID}))
}

func readTopic(ctx context.Context, c *kit.Call[topic]) (resource.Result, error) {
	api := client(c.Cloud)
	out, err := api.GetTopicAttributes(ctx, &sns.GetTopicAttributesInput{TopicArn: &c.ID})
	if err != nil {
		return resource.Result{}, err
	}
	live := topic{TopicName: parse(c.ID).Resource, DeliveryStatusLogging: liveLogging(out.Attributes)}
	if err := kit.BindSettings(out.Attributes, &live); err != nil {
		return resource.Result{}, err
	}
	if live.Tags, err = topicTags(ctx, api, c.ID); err != nil {
		return resource.Result{}, err
	}
	if c.Audit {
		return auditTopic(ctx, c, live, ownPolicy(c.ID, out.Attributes))
	}
	if c.New.DataProtectionPolicy != "" {
		if live.DataProtectionPolicy, err = dataProtection(ctx, api, c.ID); err != nil {
			return resource.Result{}, err
		}
	}
	live.Subscription, err = liveEndpoints(ctx, c)
	return kit.Observed(topicResult(c.ID), live), err
}

func dataProtection(ctx context.Context, api *sns.Client, id string) (kit.Document, error) {
	out, err := api.GetDataProtectionPolicy(ctx, &sns.GetDataProtectionPolicyInput{ResourceArn: &id})
	if err != nil {
		return "", err
	}
	return kit.Document(aws.ToString(out.DataProtectionPolicy)), nil
}

func liveLogging(attributes map[string]string) []logging {
	var all []logging
	for _, protocol := range value.Keys(loggingPrefixes) {
		prefix := loggingPrefixes[protocol]
		f := feedback{attributes[prefix+"FailureFeedbackRoleArn"], attributes[prefix+"SuccessFeedbackRoleArn"], attributes[prefix+"SuccessFeedbackSampleRate"]}
		if f.FailureFeedbackRoleArn != "" || f.SuccessFeedbackRoleArn != "" {
			all = append(all, logging{protocol, f})
		}
	}
	return all
}

func topicTags(ctx context.Context, api *sns.Client, id string) (kit.Tags, error) {
	out, err := api.ListTagsForResource(ctx, &sns.ListTagsForResourceInput{ResourceArn: &id})
	if err != nil {
		return nil, err
	}
	return kit.TagMap(out.Tags, func(t types.Tag) (key, val *string) { return t.Key, t.Value }), nil
}

func findTopic(ctx context.Context, c *kit.Call[topic]) (resource.Result, error) {
	api, id := client(c.Cloud), c.Cloud.ARN("sns", c.New.TopicName)
	if _, err := api.GetTopicAttributes(ctx, &sns.GetTopicAttributesInput{TopicArn: &id}); err != nil {
		return resource.Result{}, err
	}
	return c.Claim(topicResult(id), func() (kit.Tags, error) { return topicTags(ctx, api, id) })
}
