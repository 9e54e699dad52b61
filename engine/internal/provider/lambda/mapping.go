package lambda

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type mapping struct {
	lambda.CreateEventSourceMappingInput
	SelfManagedEventSource    *kafkaCluster
	StartingPositionTimestamp *float64 // Unix seconds
	Tags                      kit.Tags
}

type kafkaCluster struct {
	Endpoints struct{ KafkaBootstrapServers []string }
}

const (
	bootstrapServers = string(types.EndPointTypeKafkaBootstrapServers)
	mappingDeleting  = "Deleting"
)

func mappingARN(s *cloud.Session, id string) string {
	return s.ARN("lambda", "event-source-mapping:"+id)
}

func mappingResult(s *cloud.Session, id string) resource.Result {
	return resource.Result{ID: id, Attributes: value.Object{"Id": id, "EventSourceMappingArn": mappingARN(s, id)}}
}

func createMapping(ctx context.Context, c *kit.Call[mapping]) (resource.Result, error) {
	if c.Handle != "" {
		return awaitMapping(ctx, c)
	}
	in := c.New.CreateEventSourceMappingInput
	in.Tags = c.Owned(c.New.Tags)
	if cluster := c.New.SelfManagedEventSource; cluster != nil {
		in.SelfManagedEventSource = &types.SelfManagedEventSource{Endpoints: map[string][]string{bootstrapServers: cluster.Endpoints.KafkaBootstrapServers}}
	}
	if seconds := c.New.StartingPositionTimestamp; seconds != nil {
		in.StartingPositionTimestamp = new(time.UnixMilli(int64(*seconds * 1000)))
	}
	out, err := client(c.Cloud).CreateEventSourceMapping(ctx, &in)
	if err != nil {
		return resource.Result{}, err
	}
	c.ID = aws.ToString(out.UUID)
	return whileChanging(c, out.State), nil
}

// whileChanging is the mapping's result, with a handle until Lambda has put the last change into effect.
func whileChanging(c *kit.Call[mapping], state *string) resource.Result {
	result := mappingResult(c.Cloud, c.ID)
	if !c.NoWait && slices.Contains([]string{"Creating", "Enabling", "Disabling", "Updating"}, aws.ToString(state)) {
		result.Handle = atEnd
	}
	return result
}

func awaitMapping(ctx context.Context, c *kit.Call[mapping]) (resource.Result, error) {
	out, err := client(c.Cloud).GetEventSourceMapping(ctx, &lambda.GetEventSourceMappingInput{UUID: &c.ID})
	if err != nil {
		return mappingResult(c.Cloud, c.ID), err
	}
	return whileChanging(c, out.State), nil
}

func mappingDefaults(source string) value.Object {
	defaults := value.Object{
		"BatchSize": "100", "BisectBatchOnFunctionError": false, "Enabled": true, "KmsKeyArn": "",
		"MaximumBatchingWindowInSeconds": "0", "MaximumRecordAgeInSeconds": "-1", "MaximumRetryAttempts": "-1",
		"ParallelizationFactor": "1", "TumblingWindowInSeconds": "0",
		"FunctionResponseTypes": []any{}, "SourceAccessConfigurations": []any{},
		"FilterCriteria": value.Object{}, "LoggingConfig": value.Object{}, "ProvisionedPollerConfig": value.Object{}, "ScalingConfig": value.Object{},
		"DestinationConfig":                   value.Object{"OnFailure": value.Object{}},
		"DocumentDBEventSourceConfig":         value.Object{"FullDocument": "Default"},
		"MetricsConfig":                       value.Object{"Metrics": []any{}},
		"AmazonManagedKafkaEventSourceConfig": value.Object{"SchemaRegistryConfig": value.Object{}},
		"SelfManagedKafkaEventSourceConfig":   value.Object{"SchemaRegistryConfig": value.Object{}},
	}
	if strings.Contains(source, ":sqs:") {
		defaults["BatchSize"] = "10"
	}
	return defaults
}

func updateMapping(ctx context.Context, c *kit.Call[mapping]) (resource.Result, error) {
	if c.Handle == atEnd {
		return awaitMapping(ctx, c)
	}
	result := mappingResult(c.Cloud, c.ID)
	delta := value.Without(c.Delta(mappingDefaults(aws.ToString(c.New.EventSourceArn))),
		"Tags", "EventSourceArn", "SelfManagedEventSource", "StartingPosition", "StartingPositionTimestamp", "Queues", "Topics")
	for _, fixed := range [][]string{
		{"Queues"}, {"Topics"}, {"AmazonManagedKafkaEventSourceConfig", "ConsumerGroupId"}, {"SelfManagedKafkaEventSourceConfig", "ConsumerGroupId"},
	} {
		if c.Previous != nil && !value.Equal(value.Get(c.Previous, fixed...), value.Get(c.Properties, fixed...)) {
			return result, resource.NotUpdatable("Lambda cannot change the %s of an event source mapping", strings.Join(fixed, "."))
		}
		if block, ok := delta[fixed[0]].(value.Object); ok {
			if delta[fixed[0]] = value.Without(block, fixed[1:]...); block["SchemaRegistryConfig"] == nil {
				delete(delta, fixed[0])
			}
		}
	}
	var state *string
	if len(delta) > 0 {
		in := lambda.UpdateEventSourceMappingInput{UUID: &c.ID}
		if err := kit.Bind(delta, &in); err != nil {
			return result, err
		}
		out, err := client(c.Cloud).UpdateEventSourceMapping(ctx, &in)
		if busy(err) {
			return later(result, atStart)
		} else if err != nil {
			return result, err
		}
		state = out.State
	}
	if err := retag(ctx, c, mappingARN(c.Cloud, c.ID), c.Old.Tags, c.New.Tags); err != nil {
		return result, err
	}
	return whileChanging(c, state), nil
}

// deleteMapping waits even with NoWait: until the mapping is gone, Lambda refuses another like it.
func deleteMapping(ctx context.Context, c *kit.Call[mapping]) (resource.Result, error) {
	going := resource.Result{Handle: atEnd}
	if c.Handle == atEnd {
		if _, err := client(c.Cloud).GetEventSourceMapping(ctx, &lambda.GetEventSourceMappingInput{UUID: &c.ID}); err != nil {
			return resource.Result{}, cloud.IgnoreMissing(err)
		}
		return going, nil
	}
	out, err := client(c.Cloud).DeleteEventSourceMapping(ctx, &lambda.DeleteEventSourceMappingInput{UUID: &c.ID})
	switch {
	case busy(err):
		return later(resource.Result{}, atStart)
	case err == nil && aws.ToString(out.State) == mappingDeleting:
		return going, nil
	}
	return resource.Result{}, err
}

func mappingTags(ctx context.Context, s *cloud.Session, id string) (kit.Tags, error) {
	out, err := client(s).ListTags(ctx, &lambda.ListTagsInput{Resource: new(mappingARN(s, id))})
	if err != nil {
		return nil, err
	}
	return out.Tags, nil
}

func readMapping(ctx context.Context, c *kit.Call[mapping]) (resource.Result, error) {
	out, err := client(c.Cloud).GetEventSourceMapping(ctx, &lambda.GetEventSourceMappingInput{UUID: &c.ID})
	if err != nil {
		return resource.Result{}, err
	}
	if aws.ToString(out.State) == mappingDeleting {
		return resource.Result{}, resource.ErrNotFound
	}
	config := kit.Reshape[types.EventSourceMappingConfiguration](out)
	config.StartingPositionTimestamp = out.StartingPositionTimestamp // with its fractions of a second
	live := mappingFrom(config)
	if strings.HasSuffix(aws.ToString(out.FunctionArn), ":function:"+aws.ToString(c.New.FunctionName)) {
		live.FunctionName = c.New.FunctionName
	}
	var survey kit.Survey
	if out.FilterCriteriaError != nil { // they are encrypted with a key that we cannot use
		survey.Unread("FilterCriteria")
	}
	usualBatch := mappingDefaults(aws.ToString(out.EventSourceArn))["BatchSize"]
	if c.Audit && c.New.BatchSize == nil && usualBatch == strconv.Itoa(int(aws.ToInt32(live.BatchSize))) {
		live.BatchSize = nil
	}
	if live.Tags, err = mappingTags(ctx, c.Cloud, c.ID); cloud.IgnoreMissing(err) != nil {
		return resource.Result{}, err
	}
	return survey.Onto(kit.Observed(mappingResult(c.Cloud, c.ID), live))
}

// mappingFrom gives all properties but the tags.
func mappingFrom(out types.EventSourceMappingConfiguration) mapping {
	live, state := kit.Reshape[mapping](out), aws.ToString(out.State)
	live.Enabled, live.FunctionName = new(state != "Disabled" && state != "Disabling"), out.FunctionArn
	if out.SelfManagedEventSource != nil {
		live.SelfManagedEventSource = &kafkaCluster{}
		live.SelfManagedEventSource.Endpoints.KafkaBootstrapServers = out.SelfManagedEventSource.Endpoints[bootstrapServers]
	}
	if at := out.StartingPositionTimestamp; at != nil {
		live.StartingPositionTimestamp = new(float64(at.UnixMilli()) / 1000)
	}
	return live
}

func listMappings(ctx context.Context, s *cloud.Session, in *lambda.ListEventSourceMappingsInput) ([]types.EventSourceMappingConfiguration, error) {
	return kit.AllPages(ctx, lambda.NewListEventSourceMappingsPaginator(client(s), in),
		func(page *lambda.ListEventSourceMappingsOutput) []types.EventSourceMappingConfiguration {
			return page.EventSourceMappings
		})
}

func findMapping(ctx context.Context, c *kit.Call[mapping]) (resource.Result, error) {
	if c.Probe {
		return resource.Result{}, resource.ErrNotFound
	}
	in := &lambda.ListEventSourceMappingsInput{FunctionName: c.New.FunctionName, EventSourceArn: c.New.EventSourceArn}
	all, err := listMappings(ctx, c.Cloud, in)
	for _, m := range all {
		tags, err := mappingTags(ctx, c.Cloud, aws.ToString(m.UUID))
		if cloud.IgnoreMissing(err) != nil {
			return resource.Result{}, err
		}
		if c.Owns(tags) && aws.ToString(m.State) != mappingDeleting {
			return mappingResult(c.Cloud, aws.ToString(m.UUID)), nil
		}
	}
	return resource.Result{}, cmp.Or(err, resource.ErrNotFound)
}
