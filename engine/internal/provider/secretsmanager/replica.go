package secretsmanager

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

// keys gives each replica's key by its region.
func keys(replicas []types.ReplicaRegionType) map[string]string {
	byRegion := map[string]string{}
	for _, r := range replicas {
		byRegion[aws.ToString(r.Region)] = aws.ToString(r.KmsKeyId)
	}
	return byRegion
}

// replicate moves the replicas from old to desired, and leaves any others alone. One whose
// key changed, or that failed, is made again: there is no call to change it.
func replicate(ctx context.Context, c *call, old, desired []types.ReplicaRegionType) error {
	live, err := describe(ctx, c, c.ID)
	if err != nil {
		return err
	}
	before, after := keys(old), keys(desired)
	var gone, kept []string
	for _, r := range live.ReplicationStatus {
		region := aws.ToString(r.Region)
		was, had := before[region]
		if now, has := after[region]; had && (!has || was != now) || has && r.Status == types.StatusTypeFailed {
			gone = append(gone, region)
		} else {
			kept = append(kept, region)
		}
	}
	if gone != nil {
		if _, err := client(c).RemoveRegionsFromReplication(ctx, &secretsmanager.RemoveRegionsFromReplicationInput{SecretId: &c.ID, RemoveReplicaRegions: gone}); err != nil {
			return err
		}
	}
	missing := slices.DeleteFunc(slices.Clone(desired), func(r types.ReplicaRegionType) bool { return slices.Contains(kept, aws.ToString(r.Region)) })
	if len(missing) == 0 {
		return nil
	}
	out, err := client(c).ReplicateSecretToRegions(ctx, &secretsmanager.ReplicateSecretToRegionsInput{SecretId: &c.ID, AddReplicaRegions: missing})
	if err != nil {
		return err
	}
	return failedReplica(slices.DeleteFunc(out.ReplicationStatus, func(r types.ReplicationStatusType) bool { return slices.Contains(kept, aws.ToString(r.Region)) }))
}

// failedReplica is a failure that Secrets Manager reports inside a successful response.
func failedReplica(statuses []types.ReplicationStatusType) error {
	for _, r := range statuses {
		if r.Status == types.StatusTypeFailed {
			return fault.New(fault.ReplicationFailed, "Check that the region is enabled, the name is free there and the key can be used.",
				"the secret cannot be replicated to %s: %s", aws.ToString(r.Region), aws.ToString(r.StatusMessage))
		}
	}
	return nil
}
