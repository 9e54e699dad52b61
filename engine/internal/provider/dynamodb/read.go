package dynamodb

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// properties is what DescribeTable tells.
func properties(d *types.TableDescription) table {
	t := kit.Reshape[table](d)
	t.BillingMode = types.BillingModeProvisioned
	if d.BillingModeSummary != nil {
		t.BillingMode = d.BillingModeSummary.BillingMode
	}
	if d.TableClassSummary != nil {
		t.TableClass = d.TableClassSummary.TableClass
	}
	if s := d.SSEDescription; s != nil && s.Status != types.SSEStatusDisabled {
		t.SSESpecification = encryption{new(true), s.SSEType, s.KMSMasterKeyArn}
	}
	if s := d.StreamSpecification; s != nil && !aws.ToBool(s.StreamEnabled) {
		t.StreamSpecification.StreamViewType = ""
	}
	t.ProvisionedThroughput = t.provisioned()
	for i, x := range t.GlobalSecondaryIndexes {
		t.GlobalSecondaryIndexes[i].ProvisionedThroughput = x.provisioned()
	}
	return t
}

func read(ctx context.Context, c *call) (resource.Result, error) {
	d, err := describe(ctx, c)
	if err != nil {
		return resource.Result{}, err
	}
	live := properties(d)
	for _, more := range []func(context.Context, *call, *table) error{readExpiry, readRecovery, readPolicy} {
		if err := more(ctx, c, &live); cloud.IgnoreMissing(err) != nil {
			return resource.Result{}, err
		}
	}
	if live.Tags, err = tags(ctx, c); cloud.IgnoreMissing(err) != nil { // a table being created has none yet
		return resource.Result{}, err
	}
	if c.Audit {
		return audit(ctx, c, result(c, d), live)
	}
	return kit.Observed(result(c, d), live), nil
}

func readExpiry(ctx context.Context, c *call, live *table) error {
	out, err := client(c).DescribeTimeToLive(ctx, &dynamodb.DescribeTimeToLiveInput{TableName: &c.ID})
	if err != nil || out.TimeToLiveDescription == nil {
		return err
	}
	d := out.TimeToLiveDescription
	on := d.TimeToLiveStatus == types.TimeToLiveStatusEnabled || d.TimeToLiveStatus == types.TimeToLiveStatusEnabling
	live.TimeToLiveSpecification = &types.TimeToLiveSpecification{Enabled: &on, AttributeName: d.AttributeName}
	return nil
}

func readRecovery(ctx context.Context, c *call, live *table) error {
	out, err := client(c).DescribeContinuousBackups(ctx, &dynamodb.DescribeContinuousBackupsInput{TableName: &c.ID})
	if err != nil || out.ContinuousBackupsDescription == nil {
		return err
	}
	if d := out.ContinuousBackupsDescription.PointInTimeRecoveryDescription; d != nil {
		live.PointInTimeRecoverySpecification = &types.PointInTimeRecoverySpecification{
			PointInTimeRecoveryEnabled: new(d.PointInTimeRecoveryStatus == types.PointInTimeRecoveryStatusEnabled), RecoveryPeriodInDays: d.RecoveryPeriodInDays,
		}
	}
	return nil
}

func readPolicy(ctx context.Context, c *call, live *table) error {
	if c.New.ResourcePolicy.PolicyDocument == "" && !c.Audit {
		return nil
	}
	out, err := client(c).GetResourcePolicy(ctx, &dynamodb.GetResourcePolicyInput{ResourceArn: tableARN(c)})
	if err == nil {
		live.ResourcePolicy.PolicyDocument = kit.Document(aws.ToString(out.Policy))
	}
	return err
}

func tags(ctx context.Context, c *call) (kit.Tags, error) {
	var all []types.Tag
	in := &dynamodb.ListTagsOfResourceInput{ResourceArn: tableARN(c)}
	for {
		page, err := client(c).ListTagsOfResource(ctx, in)
		if err != nil {
			return nil, err
		}
		all = append(all, page.Tags...)
		if in.NextToken = page.NextToken; aws.ToString(in.NextToken) == "" {
			return kit.TagMap(all, func(t types.Tag) (key, val *string) { return t.Key, t.Value }), nil
		}
	}
}
