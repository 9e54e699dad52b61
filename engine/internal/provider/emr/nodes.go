package emr

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

func listGroups(ctx context.Context, c *kit.Call[cluster]) ([]types.InstanceGroup, error) {
	return kit.AllPages(ctx, emr.NewListInstanceGroupsPaginator(client(c.Cloud), &emr.ListInstanceGroupsInput{ClusterId: &c.ID}),
		func(page *emr.ListInstanceGroupsOutput) []types.InstanceGroup { return page.InstanceGroups })
}

func listFleets(ctx context.Context, c *kit.Call[cluster]) ([]types.InstanceFleet, error) {
	return kit.AllPages(ctx, emr.NewListInstanceFleetsPaginator(client(c.Cloud), &emr.ListInstanceFleetsInput{ClusterId: &c.ID}),
		func(page *emr.ListInstanceFleetsOutput) []types.InstanceFleet { return page.InstanceFleets })
}

// among lists the live groups that a declared one could be. Only task groups can be
// several, and some of those may belong to other resources.
func (g *group) among(live []types.InstanceGroup, role string) []types.InstanceGroup {
	return slices.DeleteFunc(slices.Clone(live), func(l types.InstanceGroup) bool {
		return string(l.InstanceGroupType) != role || role == "TASK" &&
			(aws.ToString(l.InstanceType) != aws.ToString(g.InstanceType) || g.Name != nil && aws.ToString(l.Name) != *g.Name ||
				l.Market != cmp.Or(g.Market, types.MarketTypeOnDemand))
	})
}

// fleetOf is the one fleet that a role can have.
func fleetOf(live []types.InstanceFleet, role string) (types.InstanceFleet, bool) {
	i := slices.IndexFunc(live, func(l types.InstanceFleet) bool { return string(l.InstanceFleetType) == role })
	if i < 0 {
		return types.InstanceFleet{}, false
	}
	return live[i], true
}

// nodeChange is one node before and after. Both sides have the same nodes in the same order.
type nodeChange[Node any] struct {
	role     string
	old, now *Node
}

func nodeChanges[Node any](c *kit.Call[cluster], old, desired iter.Seq2[string, *Node]) []nodeChange[Node] {
	var all []nodeChange[Node]
	for role, node := range old {
		all = append(all, nodeChange[Node]{role: role, old: node})
	}
	i := 0
	for _, node := range desired {
		all[i].now = node
		i++
	}
	return slices.DeleteFunc(all, func(n nodeChange[Node]) bool { return !differs(c, n.old, n.now) })
}

func updateGroups(ctx context.Context, c *kit.Call[cluster]) error {
	changes := nodeChanges(c, c.Old.Instances.groups(), c.New.Instances.groups())
	if len(changes) == 0 {
		return nil
	}
	live, err := listGroups(ctx, c)
	if err != nil {
		return err
	}
	for _, n := range changes {
		if found := n.now.among(live, n.role); len(found) != 1 {
			return resource.NotUpdatable("%d instance groups of the cluster match the %s group %q; give each a Name of its own", len(found), n.role, aws.ToString(n.now.Name))
		}
	}
	for _, n := range changes {
		if err := updateGroup(ctx, c, n, n.now.among(live, n.role)[0]); err != nil {
			return err
		}
	}
	return nil
}

// updateGroup skips what the group has been asked for already: a reconfiguration restarts its applications.
func updateGroup(ctx context.Context, c *kit.Call[cluster], n nodeChange[group], live types.InstanceGroup) error {
	id := live.Id
	sized := aws.ToInt32(live.RequestedInstanceCount) == aws.ToInt32(n.now.InstanceCount)
	same := func(held types.Configuration, declared configuration) bool {
		return value.Equal(kit.Unbind(configurationOf(held)), kit.Unbind(declared))
	}
	configured := c.Resend && slices.EqualFunc(live.Configurations, n.now.Configurations, same)
	api, change := client(c.Cloud), types.InstanceGroupModifyConfig{InstanceGroupId: id}
	if n.role != "MASTER" && differs(c, n.old.InstanceCount, n.now.InstanceCount) && !sized {
		change.InstanceCount = n.now.InstanceCount
	}
	if differs(c, n.old.Configurations, n.now.Configurations) && !configured {
		change.Configurations = append([]types.Configuration{}, each(n.now.Configurations, configuration.input)...)
	}
	var err error
	if change.InstanceCount != nil || change.Configurations != nil {
		_, err = api.ModifyInstanceGroups(ctx, &emr.ModifyInstanceGroupsInput{ClusterId: &c.ID, InstanceGroups: []types.InstanceGroupModifyConfig{change}})
	}
	switch {
	case err != nil || !differs(c, n.old.AutoScalingPolicy, n.now.AutoScalingPolicy):
		return err
	case n.now.AutoScalingPolicy == nil:
		return kit.Err(api.RemoveAutoScalingPolicy(ctx, &emr.RemoveAutoScalingPolicyInput{ClusterId: &c.ID, InstanceGroupId: id}))
	}
	return kit.Err(api.PutAutoScalingPolicy(ctx, &emr.PutAutoScalingPolicyInput{ClusterId: &c.ID, InstanceGroupId: id, AutoScalingPolicy: n.now.AutoScalingPolicy}))
}

func updateFleets(ctx context.Context, c *kit.Call[cluster]) error {
	changes := slices.DeleteFunc(nodeChanges(c, c.Old.Instances.fleets(), c.New.Instances.fleets()), func(n nodeChange[fleet]) bool { return n.role == "MASTER" })
	if len(changes) == 0 {
		return nil
	}
	live, err := listFleets(ctx, c)
	if err != nil {
		return err
	}
	for _, n := range changes {
		found, ok := fleetOf(live, n.role)
		if !ok {
			return resource.NotUpdatable("the cluster has no %s fleet", n.role)
		}
		change := &types.InstanceFleetModifyConfig{
			InstanceFleetId:        found.Id,
			TargetOnDemandCapacity: new(aws.ToInt32(n.now.TargetOnDemandCapacity)), TargetSpotCapacity: new(aws.ToInt32(n.now.TargetSpotCapacity)),
		}
		if differs(c, n.old.InstanceTypeConfigs, n.now.InstanceTypeConfigs) {
			change.InstanceTypeConfigs = each(n.now.InstanceTypeConfigs, instanceType.input)
		}
		if differs(c, n.old.ResizeSpecifications, n.now.ResizeSpecifications) {
			change.ResizeSpecifications = cmp.Or(n.now.ResizeSpecifications, &types.InstanceFleetResizingSpecifications{})
		}
		if _, err := client(c.Cloud).ModifyInstanceFleet(ctx, &emr.ModifyInstanceFleetInput{ClusterId: &c.ID, InstanceFleet: change}); err != nil {
			return err
		}
	}
	return nil
}
