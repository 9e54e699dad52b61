package emr

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// named is the one running cluster that has the template's name, for an import with no id.
func named(ctx context.Context, c *kit.Call[cluster]) (string, error) {
	found, err := namesakes(ctx, c, &emr.ListClustersInput{ClusterStates: []types.ClusterState{
		types.ClusterStateStarting, types.ClusterStateBootstrapping, types.ClusterStateRunning, types.ClusterStateWaiting,
	}})
	switch {
	case err != nil || len(found) == 0:
		return "", cmp.Or(err, resource.ErrNotFound)
	case len(found) > 1:
		ids := each(found, func(s types.ClusterSummary) string { return aws.ToString(s.Id) })
		return "", resource.Unaddressable("%d running clusters are named %q: %s", len(ids), aws.ToString(c.New.Name), strings.Join(ids, ", "))
	}
	return aws.ToString(found[0].Id), nil
}

func readCluster(ctx context.Context, c *kit.Call[cluster]) (resource.Result, error) {
	var err error
	if c.ID == "" {
		if c.ID, err = named(ctx, c); err != nil {
			return resource.Result{}, err
		}
	}
	out, err := describe(ctx, c.Cloud, c.ID)
	if err != nil || ending(out.Status) {
		return resource.Result{}, cmp.Or(err, resource.ErrNotFound)
	}
	live := kit.Reshape[cluster](out)
	live.Configurations, live.PlacementGroupConfigs, live.KerberosAttributes = each(out.Configurations, configurationOf), out.PlacementGroups, nil
	if declared := aws.ToString(c.New.LogUri); folder(declared) == folder(aws.ToString(out.LogUri)) {
		live.LogUri = c.New.LogUri
	}
	if ec2 := out.Ec2InstanceAttributes; ec2 != nil {
		live.Instances = kit.Reshape[instances](ec2)
		live.JobFlowRole, live.Instances.Ec2SubnetIds = ec2.IamInstanceProfile, ec2.RequestedEc2SubnetIds
		live.Instances.Placement = &types.PlacementType{AvailabilityZone: ec2.Ec2AvailabilityZone}
	}
	live.Instances.KeepJobFlowAliveWhenNoSteps = new(!aws.ToBool(out.AutoTerminate))
	live.Instances.TerminationProtected, live.Instances.UnhealthyNodeReplacement = out.TerminationProtected, out.UnhealthyNodeReplacement
	nodes := readGroups
	if out.InstanceCollectionType == types.InstanceCollectionTypeInstanceFleet {
		nodes = readFleets
	}
	if err := nodes(ctx, c, &live.Instances); err != nil {
		return resource.Result{}, err
	}
	err = readDeclared(ctx, c, &live)
	result := liveResult(out, "")
	if c.Audit {
		live.Instances = auditedInstances(live, c.New)
		result.Unread = c.DeclaredOf("AdditionalInfo", "KerberosAttributes", "Steps")
	}
	return c.AsDeclared(result, live), err
}

// auditedInstances is the template's Instances, with the live value of all that can change on a running cluster.
// EMR describes the rest in other terms than it takes, and fills much of it in.
func auditedInstances(live, declared cluster) instances {
	now, audited := live.Instances, declared.Instances
	audited.KeepJobFlowAliveWhenNoSteps, audited.TerminationProtected = now.KeepJobFlowAliveWhenNoSteps, now.TerminationProtected
	audited.UnhealthyNodeReplacement = kit.UnlessDefault(now.UnhealthyNodeReplacement, audited.UnhealthyNodeReplacement, replacesNodes(declared))
	managed := live.ManagedScalingPolicy != nil
	audited.MasterInstanceGroup = auditedGroup(audited.MasterInstanceGroup, now.MasterInstanceGroup, false)
	audited.CoreInstanceGroup = auditedGroup(audited.CoreInstanceGroup, now.CoreInstanceGroup, managed)
	audited.CoreInstanceFleet = auditedFleet(audited.CoreInstanceFleet, now.CoreInstanceFleet, managed)
	audited.TaskInstanceGroups = slices.Clone(audited.TaskInstanceGroups)
	for i, g := range now.TaskInstanceGroups { // in the template's order: EMR removes none
		audited.TaskInstanceGroups[i] = auditedGroup(audited.TaskInstanceGroups[i], g, managed)
	}
	audited.TaskInstanceFleets = slices.Clone(audited.TaskInstanceFleets)
	for i, f := range now.TaskInstanceFleets {
		audited.TaskInstanceFleets[i] = auditedFleet(audited.TaskInstanceFleets[i], f, managed)
	}
	return audited
}

func auditedGroup(declared, live *group, managed bool) *group {
	if declared == nil || live == nil {
		return live
	}
	audited := *declared
	audited.AutoScalingPolicy, audited.Configurations = live.AutoScalingPolicy, live.Configurations
	if scales := managed || live.AutoScalingPolicy != nil; !scales {
		audited.InstanceCount = live.InstanceCount
	}
	return &audited
}

func auditedFleet(declared, live *fleet, managed bool) *fleet {
	if declared == nil || live == nil {
		return live
	}
	audited := *declared
	if !managed {
		audited.TargetOnDemandCapacity, audited.TargetSpotCapacity = live.TargetOnDemandCapacity, live.TargetSpotCapacity
	}
	return &audited
}

// folder undoes what EMR does to a log location.
func folder(uri string) string {
	return strings.TrimSuffix(strings.Replace(uri, "s3n://", "s3://", 1), "/")
}

// readDeclared makes a further call for each property that needs one, if the template has it.
// An audit also asks for the two policies, which someone may have added.
func readDeclared(ctx context.Context, c *kit.Call[cluster], live *cluster) error {
	api := client(c.Cloud)
	if c.New.ManagedScalingPolicy != nil || c.Audit {
		out, err := api.GetManagedScalingPolicy(ctx, &emr.GetManagedScalingPolicyInput{ClusterId: &c.ID})
		if err != nil {
			return err
		}
		live.ManagedScalingPolicy = out.ManagedScalingPolicy
	}
	if c.New.AutoTerminationPolicy != nil || c.Audit {
		out, err := api.GetAutoTerminationPolicy(ctx, &emr.GetAutoTerminationPolicyInput{ClusterId: &c.ID})
		if err != nil {
			return err
		}
		live.AutoTerminationPolicy = out.AutoTerminationPolicy
	}
	if len(c.New.BootstrapActions) == 0 {
		return nil
	}
	actions, err := kit.AllPages(ctx, emr.NewListBootstrapActionsPaginator(api, &emr.ListBootstrapActionsInput{ClusterId: &c.ID}),
		func(page *emr.ListBootstrapActionsOutput) []types.Command { return page.BootstrapActions })
	live.BootstrapActions = each(actions, func(a types.Command) types.BootstrapActionConfig {
		return types.BootstrapActionConfig{Name: a.Name, ScriptBootstrapAction: &types.ScriptBootstrapActionConfig{Path: a.ScriptPath, Args: a.Args}}
	})
	return err
}

func place[Node any](role string, node *Node, master, core **Node, tasks *[]*Node) {
	switch role {
	case "MASTER":
		*master = node
	case "CORE":
		*core = node
	default:
		*tasks = append(*tasks, node)
	}
}

func readGroups(ctx context.Context, c *kit.Call[cluster], into *instances) error {
	live, err := listGroups(ctx, c)
	for role, declared := range c.New.Instances.groups() {
		found := declared.among(live, role)
		if len(found) == 0 {
			continue
		}
		live = slices.DeleteFunc(live, func(l types.InstanceGroup) bool { return l.Id == found[0].Id })
		g := kit.Reshape[group](found[0])
		g.InstanceCount, g.Configurations = found[0].RequestedInstanceCount, each(found[0].Configurations, configurationOf)
		place(role, &g, &into.MasterInstanceGroup, &into.CoreInstanceGroup, &into.TaskInstanceGroups)
	}
	return err
}

func readFleets(ctx context.Context, c *kit.Call[cluster], into *instances) error {
	live, err := listFleets(ctx, c)
	for role := range c.New.Instances.fleets() {
		found, ok := fleetOf(live, role)
		if !ok {
			continue
		}
		f := kit.Reshape[fleet](found)
		f.InstanceFleetType = ""
		f.InstanceTypeConfigs = each(found.InstanceTypeSpecifications, func(s types.InstanceTypeSpecification) instanceType {
			t := kit.Reshape[instanceType](s)
			t.Configurations = each(s.Configurations, configurationOf)
			return t
		})
		place(role, &f, &into.MasterInstanceFleet, &into.CoreInstanceFleet, &into.TaskInstanceFleets)
	}
	return err
}
