package sqs

import (
	"cmp"
	"context"
	"path"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type queue struct {
	QueueName string
	FifoQueue bool
	Tags      kit.Tags
	settings
}

// settings are the properties that SQS takes as attributes of the same name.
type settings struct {
	ContentBasedDeduplication     *bool
	DeduplicationScope            string
	DelaySeconds                  *int32
	FifoThroughputLimit           string
	KmsDataKeyReusePeriodSeconds  *int32
	KmsMasterKeyID                string `cfn:"KmsMasterKeyId"`
	MaximumMessageSize            *int32
	MessageRetentionPeriod        *int32
	ReceiveMessageWaitTimeSeconds *int32
	RedriveAllowPolicy            kit.Document
	RedrivePolicy                 kit.Document
	SqsManagedSseEnabled          *bool
	VisibilityTimeout             *int32
}

// defaults is what CloudFormation sends for a removed setting. Its MaximumMessageSize is less than a new queue's.
var defaults = map[string]string{
	"ContentBasedDeduplication":     "false",
	"DelaySeconds":                  "0",
	"KmsDataKeyReusePeriodSeconds":  "300",
	"MaximumMessageSize":            "262144",
	"MessageRetentionPeriod":        "345600",
	"ReceiveMessageWaitTimeSeconds": "0",
	"VisibilityTimeout":             "30",
}

// kept holds the settings that CloudFormation does not reset.
var kept = []string{"DeduplicationScope", "FifoThroughputLimit", "SqsManagedSseEnabled"}

func (q queue) attributes() map[string]string {
	if !q.FifoQueue && !aws.ToBool(q.ContentBasedDeduplication) {
		q.ContentBasedDeduplication = nil // a standard queue refuses it even when false
	}
	return kit.Settings(q.settings)
}

func queueResult(s *cloud.Session, url string) resource.Result {
	name := path.Base(url)
	return resource.Result{ID: url, Attributes: value.Object{"Arn": s.ARN("sqs", name), "QueueName": name, "QueueUrl": url}}
}

func createQueue(ctx context.Context, c *kit.Call[queue]) (resource.Result, error) {
	attributes := c.New.attributes()
	if c.New.FifoQueue {
		attributes["FifoQueue"] = "true"
	}
	if len(attributes) == 0 {
		attributes = nil
	}
	out, err := client(c.Cloud).CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &c.New.QueueName, Attributes: attributes, Tags: c.Owned(c.New.Tags)})
	if err != nil {
		return resource.Result{}, err
	}
	return queueResult(c.Cloud, aws.ToString(out.QueueUrl)), nil
}

func updateQueue(ctx context.Context, c *kit.Call[queue]) (resource.Result, error) {
	api := client(c.Cloud)
	changed := c.ChangedSettings(c.Old.attributes(), c.New.attributes(), defaults)
	result := queueResult(c.Cloud, c.ID)
	for _, name := range kept {
		if c.Removed(name) {
			delete(changed, name)
		}
	}
	if c.New.KmsMasterKeyID == "" {
		result.Warnings = c.Kept(kept...)
	} else { // the key displaces SQS's own encryption
		result.Warnings = c.Kept("DeduplicationScope", "FifoThroughputLimit")
	}
	// A queue that loses its key gets SQS's own encryption, unless a template has turned that off.
	if c.New.KmsMasterKeyID == "" && c.Old.KmsMasterKeyID != "" {
		changed["SqsManagedSseEnabled"] = strconv.FormatBool(*cmp.Or(c.New.SqsManagedSseEnabled, c.Old.SqsManagedSseEnabled, new(true)))
	}
	if len(changed) > 0 {
		if _, err := api.SetQueueAttributes(ctx, &sqs.SetQueueAttributesInput{QueueUrl: &c.ID, Attributes: changed}); err != nil {
			return resource.Result{}, err
		}
	}
	return result, c.Retag(c.Old.Tags, c.New.Tags, func(tags kit.Tags) error {
		return kit.Err(api.TagQueue(ctx, &sqs.TagQueueInput{QueueUrl: &c.ID, Tags: tags}))
	}, func(keys []string) error {
		return kit.Err(api.UntagQueue(ctx, &sqs.UntagQueueInput{QueueUrl: &c.ID, TagKeys: keys}))
	})
}

func deleteQueue(ctx context.Context, c *kit.Call[queue]) (resource.Result, error) {
	if err := addressable(c.ID); err != nil {
		return resource.Result{}, err
	}
	return resource.Result{}, kit.Err(client(c.Cloud).DeleteQueue(ctx, &sqs.DeleteQueueInput{QueueUrl: &c.ID}))
}

func readQueue(ctx context.Context, c *kit.Call[queue]) (resource.Result, error) {
	out, err := client(c.Cloud).GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: &c.ID, AttributeNames: []types.QueueAttributeName{types.QueueAttributeNameAll},
	})
	if err != nil {
		return resource.Result{}, err
	}
	live := queue{QueueName: path.Base(c.ID)}
	if err := kit.BindSettings(out.Attributes, &live); err != nil {
		return resource.Result{}, err
	}
	if live.Tags, err = queueTags(ctx, c.Cloud, c.ID); err != nil {
		return resource.Result{}, err
	}
	var survey kit.Survey
	if c.Audit {
		policies.Note(&survey, "AWS::SQS::QueuePolicy", c.ID, kit.Document(out.Attributes["Policy"]))
		if displacedByKey := live.KmsMasterKeyID != "" && c.New.SqsManagedSseEnabled == nil; displacedByKey {
			live.SqsManagedSseEnabled = nil
		}
	}
	return survey.Onto(kit.Observed(queueResult(c.Cloud, c.ID), live))
}

func queueTags(ctx context.Context, s *cloud.Session, url string) (kit.Tags, error) {
	out, err := client(s).ListQueueTags(ctx, &sqs.ListQueueTagsInput{QueueUrl: &url})
	if err != nil {
		return nil, err
	}
	return out.Tags, nil
}

func findQueue(ctx context.Context, c *kit.Call[queue]) (resource.Result, error) {
	out, err := client(c.Cloud).GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &c.New.QueueName})
	if err != nil {
		return resource.Result{}, err
	}
	url := aws.ToString(out.QueueUrl)
	return c.Claim(queueResult(c.Cloud, url), func() (kit.Tags, error) { return queueTags(ctx, c.Cloud, url) })
}
