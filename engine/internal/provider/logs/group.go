package logs

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type group struct {
	LogGroupName              string
	DeletionProtectionEnabled *bool
	KmsKeyID                  *string `cfn:"KmsKeyId"`
	LogGroupClass             types.LogGroupClass
	RetentionInDays           *int32
	Tags                      kit.Tags
}

// groupARN is the form that tagging takes. The Arn attribute ends in ":*" as well.
func groupARN(s *cloud.Session, name string) *string { return new(s.ARN("logs", "log-group:"+name)) }

func groupResult(s *cloud.Session, name string) resource.Result {
	return resource.Result{ID: name, Attributes: value.Object{"Arn": *groupARN(s, name) + ":*"}}
}

func createGroup(ctx context.Context, c *kit.Call[group]) (resource.Result, error) {
	g := c.New
	_, err := client(c.Cloud).CreateLogGroup(ctx, &cloudwatchlogs.CreateLogGroupInput{
		LogGroupName: &g.LogGroupName, DeletionProtectionEnabled: g.DeletionProtectionEnabled,
		KmsKeyId: g.KmsKeyID, LogGroupClass: g.LogGroupClass, Tags: c.Owned(g.Tags),
	})
	if err != nil {
		return resource.Result{}, err
	}
	c.ID = g.LogGroupName
	return groupResult(c.Cloud, c.ID), setRetention(ctx, c)
}

func setRetention(ctx context.Context, c *kit.Call[group]) error {
	switch {
	case !c.Changed("RetentionInDays"):
		return nil
	case c.New.RetentionInDays == nil:
		return kit.Err(client(c.Cloud).DeleteRetentionPolicy(ctx, &cloudwatchlogs.DeleteRetentionPolicyInput{LogGroupName: &c.ID}))
	}
	return kit.Err(client(c.Cloud).PutRetentionPolicy(ctx, &cloudwatchlogs.PutRetentionPolicyInput{LogGroupName: &c.ID, RetentionInDays: c.New.RetentionInDays}))
}

func setKey(ctx context.Context, c *kit.Call[group]) error {
	switch {
	case !c.Changed("KmsKeyId"):
		return nil
	case c.New.KmsKeyID == nil:
		return kit.Err(client(c.Cloud).DisassociateKmsKey(ctx, &cloudwatchlogs.DisassociateKmsKeyInput{LogGroupName: &c.ID}))
	}
	return kit.Err(client(c.Cloud).AssociateKmsKey(ctx, &cloudwatchlogs.AssociateKmsKeyInput{LogGroupName: &c.ID, KmsKeyId: c.New.KmsKeyID}))
}

func protect(ctx context.Context, c *kit.Call[group], on bool) error {
	return kit.Err(client(c.Cloud).PutLogGroupDeletionProtection(ctx, &cloudwatchlogs.PutLogGroupDeletionProtectionInput{
		LogGroupIdentifier: &c.ID, DeletionProtectionEnabled: &on,
	}))
}

func updateGroup(ctx context.Context, c *kit.Call[group]) (resource.Result, error) {
	const standard = types.LogGroupClassStandard
	if c.Previous != nil && cmp.Or(c.Old.LogGroupClass, standard) != cmp.Or(c.New.LogGroupClass, standard) {
		return resource.Result{}, resource.NotUpdatable("the class of log group %s cannot be changed", c.ID)
	}
	if err := setRetention(ctx, c); err != nil {
		return resource.Result{}, err
	}
	if err := setKey(ctx, c); err != nil {
		return resource.Result{}, err
	}
	if c.Changed("DeletionProtectionEnabled") {
		if err := protect(ctx, c, aws.ToBool(c.New.DeletionProtectionEnabled)); err != nil {
			return resource.Result{}, err
		}
	}
	api, id := client(c.Cloud), groupARN(c.Cloud, c.ID)
	return groupResult(c.Cloud, c.ID), c.Retag(c.Old.Tags, c.New.Tags, func(tags kit.Tags) error {
		return kit.Err(api.TagResource(ctx, &cloudwatchlogs.TagResourceInput{ResourceArn: id, Tags: tags}))
	}, func(keys []string) error {
		return kit.Err(api.UntagResource(ctx, &cloudwatchlogs.UntagResourceInput{ResourceArn: id, TagKeys: keys}))
	})
}

func deleteGroup(ctx context.Context, c *kit.Call[group]) (resource.Result, error) {
	if c.RemoveProtection {
		live, err := describeGroup(ctx, c.Cloud, c.ID)
		if aws.ToBool(live.DeletionProtectionEnabled) {
			err = protect(ctx, c, false)
		}
		if cloud.IgnoreMissing(err) != nil {
			return resource.Result{}, err
		}
	}
	return resource.Result{}, kit.Err(client(c.Cloud).DeleteLogGroup(ctx, &cloudwatchlogs.DeleteLogGroupInput{LogGroupName: &c.ID}))
}

func describeGroup(ctx context.Context, s *cloud.Session, name string) (group, error) {
	pages := cloudwatchlogs.NewDescribeLogGroupsPaginator(client(s), &cloudwatchlogs.DescribeLogGroupsInput{LogGroupNamePrefix: &name})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return group{}, err
		}
		for _, g := range page.LogGroups {
			if aws.ToString(g.LogGroupName) == name {
				return kit.Reshape[group](g), nil
			}
		}
	}
	return group{}, resource.ErrNotFound
}

func groupTags(ctx context.Context, s *cloud.Session, name string) (kit.Tags, error) {
	out, err := client(s).ListTagsForResource(ctx, &cloudwatchlogs.ListTagsForResourceInput{ResourceArn: groupARN(s, name)})
	if err != nil {
		return nil, err
	}
	return out.Tags, nil
}

func readGroup(ctx context.Context, c *kit.Call[group]) (resource.Result, error) {
	live, err := describeGroup(ctx, c.Cloud, c.ID)
	if err == nil {
		live.Tags, err = groupTags(ctx, c.Cloud, c.ID)
	}
	found := kit.Observed(groupResult(c.Cloud, c.ID), live)
	if err != nil || !c.Audit {
		return found, err
	}
	var survey kit.Survey
	metricFilters.survey(ctx, c, "AWS::Logs::MetricFilter", &survey)
	subscriptionFilters.survey(ctx, c, "AWS::Logs::SubscriptionFilter", &survey)
	return survey.Onto(found)
}

func findGroup(ctx context.Context, c *kit.Call[group]) (resource.Result, error) {
	name := c.New.LogGroupName
	if _, err := describeGroup(ctx, c.Cloud, name); err != nil {
		return resource.Result{}, err
	}
	return c.Claim(groupResult(c.Cloud, name), func() (kit.Tags, error) { return groupTags(ctx, c.Cloud, name) })
}
