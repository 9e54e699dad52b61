// Package emr provides clusters with their instance groups or fleets.
package emr

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Providers is the package's provider of each type.
var Providers = map[string]resource.Provider{
	"AWS::EMR::Cluster": kit.Spec[cluster]{
		Create: createCluster, Update: updateCluster, Delete: deleteCluster, Read: readCluster, Find: findCluster,
	}.Provider(),
}

func client(s *cloud.Session) *emr.Client { return cloud.Client(s, emr.NewFromConfig) }

const (
	starting    = "starting"
	terminating = "terminating"
	pollEvery   = 15 * time.Second // a cluster takes minutes, and EMR throttles early
)

func clusterResult(id, handle string) resource.Result {
	result := resource.Result{ID: id, Attributes: value.Object{"Id": id}, Handle: handle}
	if handle != "" {
		result.RetryAfter = pollEvery
	}
	return result
}

func liveResult(live *types.Cluster, handle string) resource.Result {
	result := clusterResult(aws.ToString(live.Id), handle)
	if name := aws.ToString(live.MasterPublicDnsName); name != "" {
		result.Attributes["MasterPublicDNS"] = name
	}
	return result
}

func describe(ctx context.Context, s *cloud.Session, id string) (*types.Cluster, error) {
	if !strings.HasPrefix(id, "j-") {
		return nil, resource.Unaddressable("%q is not a cluster's id", id)
	}
	out, err := client(s).DescribeCluster(ctx, &emr.DescribeClusterInput{ClusterId: &id})
	if cloud.Code(err) == "InvalidRequestException" && strings.Contains(err.Error(), "is not valid") {
		return nil, resource.ErrNotFound
	} else if err != nil {
		return nil, err
	}
	return out.Cluster, nil
}

func ended(s *types.ClusterStatus) bool {
	return s.State == types.ClusterStateTerminated || s.State == types.ClusterStateTerminatedWithErrors
}

func ending(s *types.ClusterStatus) bool { return ended(s) || s.State == types.ClusterStateTerminating }

// finished reports whether the cluster shut itself down after its steps, as it was told to.
func finished(s *types.ClusterStatus) bool {
	return s.StateChangeReason != nil && s.StateChangeReason.Code == types.ClusterStateChangeReasonCodeAllStepsCompleted
}

func stopped(live *types.Cluster) error {
	reason := cmp.Or(live.Status.StateChangeReason, &types.ClusterStateChangeReason{})
	return fault.New(fault.ResourceFailed, "Correct the cause, then deploy with a new cluster: one that has ended cannot start again.",
		"cluster %s is %s (%s): %s", aws.ToString(live.Id), live.Status.State, reason.Code, aws.ToString(reason.Message))
}

func createCluster(ctx context.Context, c *kit.Call[cluster]) (resource.Result, error) {
	if c.Handle != "" {
		return await(ctx, c)
	}
	in := c.New.RunJobFlowInput
	in.AdditionalInfo, in.Instances, in.Tags = c.New.AdditionalInfo.Ptr(), c.New.Instances.input(), tagList(c.Owned(c.New.Tags))
	in.Configurations, in.Steps = each(c.New.Configurations, configuration.input), each(c.New.Steps, step.input)
	out, err := client(c.Cloud).RunJobFlow(ctx, &in)
	if err != nil {
		return resource.Result{}, err
	}
	if c.NoWait {
		return clusterResult(aws.ToString(out.JobFlowId), ""), nil
	}
	return clusterResult(aws.ToString(out.JobFlowId), starting), nil
}

func await(ctx context.Context, c *kit.Call[cluster]) (resource.Result, error) {
	live, err := describe(ctx, c.Cloud, c.ID)
	if err != nil {
		return clusterResult(c.ID, ""), err
	}
	return progress(c, live)
}

func progress(c *kit.Call[cluster], live *types.Cluster) (resource.Result, error) {
	switch state := live.Status.State; {
	case ending(live.Status) && !finished(live.Status):
		return liveResult(live, ""), stopped(live)
	case !c.NoWait && (state == types.ClusterStateStarting || state == types.ClusterStateBootstrapping):
		return liveResult(live, starting), nil
	}
	return liveResult(live, ""), nil
}

// deleteCluster waits for the end, since the instances hold on to their subnet and security groups.
func deleteCluster(ctx context.Context, c *kit.Call[cluster]) (resource.Result, error) {
	live, err := describe(ctx, c.Cloud, c.ID)
	if err != nil || ended(live.Status) {
		return resource.Result{}, err
	}
	if c.Handle == "" && !ending(live.Status) {
		if aws.ToBool(live.TerminationProtected) {
			if !c.RemoveProtection {
				return resource.Result{}, fault.New(fault.ResourceProtected, "Turn Instances.TerminationProtected off, or pass --remove-protection.",
					"cluster %s has termination protection", c.ID)
			}
			if err := protect(ctx, c, false); err != nil {
				return resource.Result{}, err
			}
		}
		if _, err := client(c.Cloud).TerminateJobFlows(ctx, &emr.TerminateJobFlowsInput{JobFlowIds: []string{c.ID}}); err != nil {
			return resource.Result{}, err
		}
	}
	return resource.Result{Handle: terminating, RetryAfter: pollEvery}, nil
}

func protect(ctx context.Context, c *kit.Call[cluster], on bool) error {
	return kit.Err(client(c.Cloud).SetTerminationProtection(ctx, &emr.SetTerminationProtectionInput{JobFlowIds: []string{c.ID}, TerminationProtected: &on}))
}

func namesakes(ctx context.Context, c *kit.Call[cluster], in *emr.ListClustersInput) ([]types.ClusterSummary, error) {
	all, err := kit.AllPages(ctx, emr.NewListClustersPaginator(client(c.Cloud), in), func(page *emr.ListClustersOutput) []types.ClusterSummary { return page.Clusters })
	return slices.DeleteFunc(all, func(s types.ClusterSummary) bool { return aws.ToString(s.Name) != aws.ToString(c.New.Name) }), err
}

// findCluster goes by the tag alone, as any number of clusters can share a name.
func findCluster(ctx context.Context, c *kit.Call[cluster]) (resource.Result, error) {
	if c.Probe {
		return resource.Result{}, resource.ErrNotFound
	}
	in := &emr.ListClustersInput{}
	if !c.Started.IsZero() {
		in.CreatedAfter = new(c.Started.Add(-time.Hour)) // the clocks may differ
	}
	candidates, err := namesakes(ctx, c, in)
	for _, summary := range candidates {
		if ending(summary.Status) && !finished(summary.Status) {
			continue
		}
		live, err := describe(ctx, c.Cloud, aws.ToString(summary.Id))
		if err != nil {
			return resource.Result{}, err
		}
		if c.Owns(tagsOf(live)) {
			return liveResult(live, starting), nil
		}
	}
	return resource.Result{}, cmp.Or(err, resource.ErrNotFound)
}
