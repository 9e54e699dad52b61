package dynamodb

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// visibleWithin bounds how long DynamoDB may deny that a table it has just created exists.
const visibleWithin = 5 * time.Minute

// step is one change, made while the table is idle. It skips what the live table already
// has, since DynamoDB refuses a change to nothing. It returns the table's new description
// if it has one.
//
// A Handle is a position in an operation's steps. One that is not needed is nil and keeps its
// place, since a retry that resends needs more of them than the first try did.
type step func(ctx context.Context, c *call, live table) (*types.TableDescription, error)

func busy(d *types.TableDescription) bool {
	return d.TableStatus == types.TableStatusCreating || d.TableStatus == types.TableStatusUpdating ||
		d.SSEDescription != nil && d.SSEDescription.Status == types.SSEStatusUpdating ||
		slices.ContainsFunc(d.GlobalSecondaryIndexes, func(x types.GlobalSecondaryIndexDescription) bool {
			return x.IndexStatus != types.IndexStatusActive && x.IndexStatus != ""
		})
}

func resume(ctx context.Context, c *call, steps []step) (resource.Result, error) {
	d, err := describe(ctx, c)
	if cloud.Missing(err) && c.Handle != "" && c.Previous == nil && c.Now.Sub(c.Started) < visibleWithin {
		return resource.Result{ID: c.ID, Handle: c.Handle}, nil
	}
	if err != nil {
		return resource.Result{ID: c.ID}, err
	}
	return advance(ctx, c, d, steps)
}

// advance takes steps until the table is busy or all are done.
func advance(ctx context.Context, c *call, d *types.TableDescription, steps []step) (resource.Result, error) {
	next, _ := strconv.Atoi(c.Handle)
	for ; next < len(steps); next++ {
		if steps[next] == nil {
			continue
		}
		if busy(d) {
			break
		}
		changed, err := steps[next](ctx, c, properties(d))
		if err != nil {
			return result(c, d), err
		}
		d = cmp.Or(changed, d)
	}
	done := result(c, d)
	// A table stays usable while an index fills, but a new one is of no use until it is active.
	if next < len(steps) || busy(d) && (!c.NoWait || d.TableStatus == types.TableStatusCreating) {
		done.Handle = strconv.Itoa(next)
	}
	return done, nil
}

func stepIf(needed bool, s step) step {
	if !needed {
		return nil
	}
	return s
}

// extras are the settings that CreateTable does not take. The expiry goes last: DynamoDB
// refuses a repeat of it, and a new table often refuses recovery for a moment.
func extras(c *call) []step {
	return []step{
		stepIf(c.Changed("PointInTimeRecoverySpecification") && (recovers(c.Old) || recovers(c.New)), setRecovery),
		stepIf(c.Changed("TimeToLiveSpecification") && (expiry(c.Old) != "" || expiry(c.New) != ""), setExpiry),
	}
}

// expiry is the attribute that items expire by, or "".
func expiry(t table) string {
	if s := t.TimeToLiveSpecification; s != nil && aws.ToBool(s.Enabled) {
		return aws.ToString(s.AttributeName)
	}
	return ""
}

func recovers(t table) bool {
	return t.PointInTimeRecoverySpecification != nil && aws.ToBool(t.PointInTimeRecoverySpecification.PointInTimeRecoveryEnabled)
}

func setExpiry(ctx context.Context, c *call, live table) (*types.TableDescription, error) {
	if c.Previous != nil || c.Resend || c.Resumed { // a new table has none
		if err := readExpiry(ctx, c, &live); err != nil || expiry(live) == expiry(c.New) {
			return nil, err
		}
	}
	return nil, kit.Err(client(c).UpdateTimeToLive(ctx, &dynamodb.UpdateTimeToLiveInput{
		TableName:               &c.ID,
		TimeToLiveSpecification: &types.TimeToLiveSpecification{Enabled: new(expiry(c.New) != ""), AttributeName: new(cmp.Or(expiry(c.New), expiry(live)))},
	}))
}

func setRecovery(ctx context.Context, c *call, _ table) (*types.TableDescription, error) {
	spec := &types.PointInTimeRecoverySpecification{PointInTimeRecoveryEnabled: new(recovers(c.New))}
	if recovers(c.New) {
		const defaultDays = 35
		spec.RecoveryPeriodInDays = cmp.Or(c.New.PointInTimeRecoverySpecification.RecoveryPeriodInDays, new(int32(defaultDays)))
	}
	return nil, kit.Err(client(c).UpdateContinuousBackups(ctx, &dynamodb.UpdateContinuousBackupsInput{TableName: &c.ID, PointInTimeRecoverySpecification: spec}))
}

func setPolicy(ctx context.Context, c *call, _ table) (*types.TableDescription, error) {
	if policy := c.New.ResourcePolicy.PolicyDocument; policy != "" {
		return nil, kit.Err(client(c).PutResourcePolicy(ctx, &dynamodb.PutResourcePolicyInput{ResourceArn: tableARN(c), Policy: policy.Ptr()}))
	}
	return nil, cloud.IgnoreMissing(kit.Err(client(c).DeleteResourcePolicy(ctx, &dynamodb.DeleteResourcePolicyInput{ResourceArn: tableARN(c)})))
}

func setTags(ctx context.Context, c *call, _ table) (*types.TableDescription, error) {
	return nil, c.Retag(c.Old.Tags, c.New.Tags, func(tags kit.Tags) error {
		return kit.Err(client(c).TagResource(ctx, &dynamodb.TagResourceInput{ResourceArn: tableARN(c), Tags: kit.TagList(tags, tag)}))
	}, func(keys []string) error {
		return kit.Err(client(c).UntagResource(ctx, &dynamodb.UntagResourceInput{ResourceArn: tableARN(c), TagKeys: keys}))
	})
}
