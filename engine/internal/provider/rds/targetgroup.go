// Package rds provides the target groups of RDS proxies.
package rds

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/rds"
	"github.com/aws/aws-sdk-go-v2/service/rds/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Providers is the package's provider of each type.
var Providers = map[string]resource.Provider{
	"AWS::RDS::DBProxyTargetGroup": kit.Spec[targetGroup]{
		Create: create, Update: update, Delete: remove, Read: read, Find: find,
	}.Provider(),
}

// A proxy comes with its one target group. The resource is that group's targets and settings.
type targetGroup struct {
	Pool            *types.ConnectionPoolConfiguration `cfn:"ConnectionPoolConfigurationInfo"`
	DBProxyName     string
	Tags            kit.Tags
	TargetGroupName string
	targets
}

type targets struct{ DBClusterIdentifiers, DBInstanceIdentifiers []string }

func (t targets) empty() bool { return len(t.DBClusterIdentifiers)+len(t.DBInstanceIdentifiers) == 0 }

// without compares as RDS does, which stores identifiers in lower case.
func (t targets) without(other targets) targets {
	minus := func(ids, drop []string) (rest []string) {
		for _, id := range ids {
			if !slices.ContainsFunc(drop, func(d string) bool { return strings.EqualFold(d, id) }) {
				rest = append(rest, id)
			}
		}
		return rest
	}
	return targets{minus(t.DBClusterIdentifiers, other.DBClusterIdentifiers), minus(t.DBInstanceIdentifiers, other.DBInstanceIdentifiers)}
}

func (t targets) among(other targets) targets { return t.without(t.without(other)) }

func client(s *cloud.Session) *rds.Client { return cloud.Client(s, rds.NewFromConfig) }

func (g targetGroup) name() *string { return new(cmp.Or(g.TargetGroupName, "default")) }

func identify(live types.DBProxyTargetGroup) resource.Result {
	arn := aws.ToString(live.TargetGroupArn)
	return resource.Result{ID: arn, Attributes: value.Object{"TargetGroupArn": arn}}
}

// describe checks a recorded ARN, since a proxy of the same name may be a later one.
func describe(ctx context.Context, c *kit.Call[targetGroup]) (types.DBProxyTargetGroup, error) {
	if c.New.DBProxyName == "" || c.New.DBProxyName == value.Mask {
		return types.DBProxyTargetGroup{}, resource.Unaddressable("a target group is addressed by its DBProxyName, which is not known")
	}
	out, err := client(c.Cloud).DescribeDBProxyTargetGroups(ctx, &rds.DescribeDBProxyTargetGroupsInput{DBProxyName: &c.New.DBProxyName, TargetGroupName: c.New.name()})
	switch {
	case err != nil:
		return types.DBProxyTargetGroup{}, err
	case len(out.TargetGroups) == 0 || strings.HasPrefix(c.ID, "arn:") && c.ID != aws.ToString(out.TargetGroups[0].TargetGroupArn):
		return types.DBProxyTargetGroup{}, resource.ErrNotFound
	}
	return out.TargetGroups[0], nil
}

// inspect gives the group with what is registered in it.
func inspect(ctx context.Context, c *kit.Call[targetGroup]) (group types.DBProxyTargetGroup, live targets, err error) {
	if group, err = describe(ctx, c); err != nil {
		return group, live, err
	}
	pager := rds.NewDescribeDBProxyTargetsPaginator(client(c.Cloud), &rds.DescribeDBProxyTargetsInput{DBProxyName: &c.New.DBProxyName, TargetGroupName: c.New.name()})
	all, err := kit.AllPages(ctx, pager, func(page *rds.DescribeDBProxyTargetsOutput) []types.DBProxyTarget { return page.Targets })
	for _, target := range all {
		if id := aws.ToString(target.RdsResourceId); target.Type == types.TargetTypeTrackedCluster {
			live.DBClusterIdentifiers = append(live.DBClusterIdentifiers, id)
		} else if aws.ToString(target.TrackedClusterId) == "" { // not there as a cluster's member
			live.DBInstanceIdentifiers = append(live.DBInstanceIdentifiers, id)
		}
	}
	return group, live, err
}

// whenReady waits for a proxy or database that is still being made or changed.
func whenReady(c *kit.Call[targetGroup], result resource.Result, err error) (resource.Result, error) {
	if strings.HasPrefix(cloud.Code(err), "InvalidDB") && strings.Contains(cloud.Code(err), "State") && c.Now.Sub(c.Started) < 15*time.Minute {
		result.Handle, result.RetryAfter, err = "busy", 10*time.Second, nil
	}
	return result, err
}

func create(ctx context.Context, c *kit.Call[targetGroup]) (resource.Result, error) {
	if c.ID != "" {
		return update(ctx, c)
	}
	var group types.DBProxyTargetGroup
	var registered targets
	var err error
	if c.Handle != "" && c.Resumed { // the try after a wait may have got through, and RDS refuses a repeat
		group, registered, err = inspect(ctx, c)
	} else {
		group, err = describe(ctx, c)
	}
	if err == nil {
		err = register(ctx, c, c.New.without(registered))
	}
	if err != nil { // with no id, so that nobody else's target is deregistered to clean up
		return whenReady(c, resource.Result{}, err)
	}
	return whenReady(c, identify(group), configure(ctx, c, group))
}

func update(ctx context.Context, c *kit.Call[targetGroup]) (resource.Result, error) {
	group, live, err := inspect(ctx, c)
	if err != nil {
		return resource.Result{}, err
	}
	// The old target goes first, as a proxy takes only one.
	if err = deregister(ctx, c, c.Old.without(c.New.targets).among(live)); err == nil {
		err = register(ctx, c, c.New.without(live))
	}
	if err == nil {
		err = configure(ctx, c, group)
	}
	return whenReady(c, identify(group), err)
}

func register(ctx context.Context, c *kit.Call[targetGroup], t targets) error {
	if t.empty() {
		return nil
	}
	return kit.Err(client(c.Cloud).RegisterDBProxyTargets(ctx, &rds.RegisterDBProxyTargetsInput{
		DBProxyName: &c.New.DBProxyName, TargetGroupName: c.New.name(), DBClusterIdentifiers: t.DBClusterIdentifiers, DBInstanceIdentifiers: t.DBInstanceIdentifiers,
	}))
}

func deregister(ctx context.Context, c *kit.Call[targetGroup], t targets) error {
	if t.empty() {
		return nil
	}
	return kit.Err(client(c.Cloud).DeregisterDBProxyTargets(ctx, &rds.DeregisterDBProxyTargetsInput{
		DBProxyName: &c.New.DBProxyName, TargetGroupName: c.New.name(), DBClusterIdentifiers: t.DBClusterIdentifiers, DBInstanceIdentifiers: t.DBInstanceIdentifiers,
	}))
}

func configure(ctx context.Context, c *kit.Call[targetGroup], group types.DBProxyTargetGroup) error {
	api := client(c.Cloud)
	if c.Changed("ConnectionPoolConfigurationInfo") && len(kit.Unbind(c.Old.Pool))+len(kit.Unbind(c.New.Pool)) > 0 {
		pool, err := withResets(ctx, c)
		if err != nil {
			return err
		}
		if _, err := api.ModifyDBProxyTargetGroup(ctx, &rds.ModifyDBProxyTargetGroupInput{
			DBProxyName: &c.New.DBProxyName, TargetGroupName: c.New.name(), ConnectionPoolConfig: &pool,
		}); err != nil {
			return err
		}
	}
	return c.Retag(c.Old.Tags, c.New.Tags, func(tags kit.Tags) error {
		list := kit.TagList(tags, func(key, val *string) types.Tag { return types.Tag{Key: key, Value: val} })
		return kit.Err(api.AddTagsToResource(ctx, &rds.AddTagsToResourceInput{ResourceName: group.TargetGroupArn, Tags: list}))
	}, func(keys []string) error {
		return kit.Err(api.RemoveTagsFromResource(ctx, &rds.RemoveTagsFromResourceInput{ResourceName: group.TargetGroupArn, TagKeys: keys}))
	})
}

// withResets is the pool to send: RDS keeps what a request leaves out.
func withResets(ctx context.Context, c *kit.Call[targetGroup]) (types.ConnectionPoolConfiguration, error) {
	none := &types.ConnectionPoolConfiguration{}
	old, pool := cmp.Or(c.Old.Pool, none), *cmp.Or(c.New.Pool, none)
	if old.ConnectionBorrowTimeout != nil {
		pool.ConnectionBorrowTimeout = cmp.Or(pool.ConnectionBorrowTimeout, new(int32(120)))
	}
	if old.InitQuery != nil {
		pool.InitQuery = cmp.Or(pool.InitQuery, new(""))
	}
	if old.SessionPinningFilters != nil && pool.SessionPinningFilters == nil {
		pool.SessionPinningFilters = []string{}
	}
	if cmp.Or(old.MaxConnectionsPercent, old.MaxIdleConnectionsPercent, pool.MaxIdleConnectionsPercent) == nil {
		return pool, nil
	}
	if pool.MaxConnectionsPercent == nil { // also required beside MaxIdleConnectionsPercent
		out, err := client(c.Cloud).DescribeDBProxies(ctx, &rds.DescribeDBProxiesInput{DBProxyName: &c.New.DBProxyName})
		if err != nil {
			return pool, err
		}
		pool.MaxConnectionsPercent = new(int32(100))
		if len(out.DBProxies) > 0 && aws.ToString(out.DBProxies[0].EngineFamily) == string(types.EngineFamilySqlserver) {
			pool.MaxConnectionsPercent = new(int32(10))
		}
	}
	pool.MaxIdleConnectionsPercent = cmp.Or(pool.MaxIdleConnectionsPercent, new(*pool.MaxConnectionsPercent/2))
	return pool, nil
}

func remove(ctx context.Context, c *kit.Call[targetGroup]) (resource.Result, error) {
	_, live, err := inspect(ctx, c)
	if err != nil {
		return resource.Result{}, err
	}
	ours := c.New.among(live)
	if ours.empty() {
		return resource.Result{}, resource.ErrNotFound
	}
	return whenReady(c, resource.Result{}, deregister(ctx, c, ours))
}

func read(ctx context.Context, c *kit.Call[targetGroup]) (resource.Result, error) {
	group, live, err := inspect(ctx, c)
	if err != nil {
		return resource.Result{}, err
	}
	if live.without(c.New.targets).empty() && c.New.without(live).empty() {
		live = c.New.targets
	}
	props := targetGroup{
		DBProxyName: c.New.DBProxyName, TargetGroupName: *c.New.name(), targets: live,
		Pool: new(kit.Reshape[types.ConnectionPoolConfiguration](group.ConnectionPoolConfig)),
	}
	if c.Audit && props.Pool.MaxConnectionsPercent != nil {
		declared, half := cmp.Or(c.New.Pool, &types.ConnectionPoolConfiguration{}), *props.Pool.MaxConnectionsPercent/2
		props.Pool.MaxIdleConnectionsPercent = kit.UnlessDefault(props.Pool.MaxIdleConnectionsPercent, declared.MaxIdleConnectionsPercent, half)
	}
	tags, err := client(c.Cloud).ListTagsForResource(ctx, &rds.ListTagsForResourceInput{ResourceName: group.TargetGroupArn})
	if err != nil {
		return resource.Result{}, err
	}
	props.Tags = kit.TagMap(tags.TagList, func(t types.Tag) (key, val *string) { return t.Key, t.Value })
	return kit.Observed(identify(group), props), nil
}

// find counts the group as made once it has a target. Before that, a create is safe to repeat.
func find(ctx context.Context, c *kit.Call[targetGroup]) (resource.Result, error) {
	group, live, err := inspect(ctx, c)
	if err != nil {
		return resource.Result{}, err
	}
	if live.empty() {
		return resource.Result{}, resource.ErrNotFound
	}
	result := identify(group)
	result.Foreign = c.Probe || c.New.among(live).empty()
	return result, nil
}
