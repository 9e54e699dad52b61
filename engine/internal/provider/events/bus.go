package events

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type bus struct {
	eventbridge.CreateEventBusInput
	Tags kit.Tags
}

func busARN(s *cloud.Session, name string) string { return s.ARN("events", "event-bus/"+name) }

func busResult(s *cloud.Session, name string) resource.Result {
	return resource.Result{ID: name, Attributes: value.Object{"Arn": busARN(s, name), "Name": name}}
}

func createBus(ctx context.Context, c *kit.Call[bus]) (resource.Result, error) {
	in := c.New.CreateEventBusInput
	in.Tags = kit.TagList(c.Owned(c.New.Tags), tag)
	if _, err := client(c.Cloud).CreateEventBus(ctx, &in); err != nil {
		return resource.Result{}, err
	}
	return busResult(c.Cloud, *in.Name), nil
}

func updateBus(ctx context.Context, c *kit.Call[bus]) (resource.Result, error) {
	if c.Previous != nil && aws.ToString(c.Old.EventSourceName) != aws.ToString(c.New.EventSourceName) {
		return resource.Result{}, resource.NotUpdatable("the event source of bus %s cannot be changed", c.ID)
	}
	if c.Changed("DeadLetterConfig", "Description", "KmsKeyIdentifier", "LogConfig") {
		// The key is sent even if unchanged: without one, the bus goes back to AWS's own.
		in := kit.Reshape[eventbridge.UpdateEventBusInput](c.New)
		in.Name = &c.ID
		resets := value.Object{"Description": "", "DeadLetterConfig": value.Object{}, "LogConfig": value.Object{"IncludeDetail": "NONE", "Level": "OFF"}}
		if err := kit.Bind(c.Delta(resets), &in); err != nil {
			return resource.Result{}, err
		}
		if _, err := client(c.Cloud).UpdateEventBus(ctx, &in); err != nil {
			return resource.Result{}, err
		}
	}
	return busResult(c.Cloud, c.ID), retag(ctx, c, busARN(c.Cloud, c.ID), c.Old.Tags, c.New.Tags)
}

func deleteBus(ctx context.Context, c *kit.Call[bus]) (resource.Result, error) {
	return resource.Result{}, kit.Err(client(c.Cloud).DeleteEventBus(ctx, &eventbridge.DeleteEventBusInput{Name: &c.ID}))
}

func readBus(ctx context.Context, c *kit.Call[bus]) (resource.Result, error) {
	out, err := client(c.Cloud).DescribeEventBus(ctx, &eventbridge.DescribeEventBusInput{Name: &c.ID})
	if err != nil {
		return resource.Result{}, err
	}
	live := kit.Reshape[bus](out)
	live.Tags, err = tags(ctx, c.Cloud, busARN(c.Cloud, c.ID))
	result := kit.Observed(busResult(c.Cloud, c.ID), live)
	if c.Audit {
		result.Members, result.Unread = statements(c.ID, kit.Document(aws.ToString(out.Policy))), c.DeclaredOf("EventSourceName")
	}
	return result, err
}

// statements is a bus's policy, of which each statement is a resource.
func statements(bus string, policy kit.Document) []resource.Member {
	all := value.Get(policy.Value(), "Statement")
	list, isList := all.([]any)
	if !isList && all != nil {
		list = []any{all}
	}
	var members []resource.Member
	for _, statement := range list {
		id, _ := value.Text(value.Get(statement, "Sid"))
		members = append(members, resource.Member{
			Type: "AWS::Events::EventBusPolicy", ID: bus + "|" + id,
			Properties: value.Object{"EventBusName": bus, "StatementId": id, "Statement": statement},
		})
	}
	return members
}

func findBus(ctx context.Context, c *kit.Call[bus]) (resource.Result, error) {
	name := aws.ToString(c.New.Name)
	if _, err := client(c.Cloud).DescribeEventBus(ctx, &eventbridge.DescribeEventBusInput{Name: &name}); err != nil {
		return resource.Result{}, err
	}
	return c.Claim(busResult(c.Cloud, name), func() (kit.Tags, error) { return tags(ctx, c.Cloud, busARN(c.Cloud, name)) })
}
