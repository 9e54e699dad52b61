package snapshot

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/rds"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

func rdsClient(r resource.Request) *rds.Client { return cloud.Client(r.Cloud, rds.NewFromConfig) }

// deleteBackups is the recorded DeleteAutomatedBackups, which only the delete call takes.
func deleteBackups(r resource.Request) *bool {
	var props struct{ DeleteAutomatedBackups *bool }
	if kit.Bind(r.Properties, &props) != nil {
		return new(false) // an unreadable setting must lose nothing
	}
	return props.DeleteAutomatedBackups
}

func finalName(r resource.Request) *string {
	if r.FinalSnapshot == "" {
		return nil
	}
	return &r.FinalSnapshot
}

var dbInstance = source{
	deletes: true,
	status: func(ctx context.Context, r resource.Request) (string, error) {
		out, err := rdsClient(r).DescribeDBInstances(ctx, &rds.DescribeDBInstancesInput{DBInstanceIdentifier: &r.ID})
		if err != nil {
			return "", err
		}
		live, err := first(out.DBInstances)
		return aws.ToString(live.DBInstanceStatus), err
	},
	snapshot: func(ctx context.Context, r resource.Request) (taken, error) {
		out, err := rdsClient(r).DescribeDBSnapshots(ctx, &rds.DescribeDBSnapshotsInput{DBSnapshotIdentifier: &r.FinalSnapshot})
		if err != nil {
			return taken{}, err
		}
		live, err := first(out.DBSnapshots)
		return taken{aws.ToString(live.Status), aws.ToString(live.DBInstanceIdentifier)}, err
	},
	start: func(ctx context.Context, r resource.Request) error {
		if r.RemoveProtection {
			if _, err := rdsClient(r).ModifyDBInstance(ctx, &rds.ModifyDBInstanceInput{DBInstanceIdentifier: &r.ID, DeletionProtection: new(false)}); err != nil {
				return err
			}
		}
		return kit.Err(rdsClient(r).DeleteDBInstance(ctx, &rds.DeleteDBInstanceInput{
			DBInstanceIdentifier: &r.ID, DeleteAutomatedBackups: deleteBackups(r),
			FinalDBSnapshotIdentifier: finalName(r), SkipFinalSnapshot: new(r.FinalSnapshot == ""),
		}))
	},
}

var dbCluster = source{
	deletes: true,
	status: func(ctx context.Context, r resource.Request) (string, error) {
		out, err := rdsClient(r).DescribeDBClusters(ctx, &rds.DescribeDBClustersInput{DBClusterIdentifier: &r.ID})
		if err != nil {
			return "", err
		}
		live, err := first(out.DBClusters)
		return aws.ToString(live.Status), err
	},
	snapshot: func(ctx context.Context, r resource.Request) (taken, error) {
		out, err := rdsClient(r).DescribeDBClusterSnapshots(ctx, &rds.DescribeDBClusterSnapshotsInput{DBClusterSnapshotIdentifier: &r.FinalSnapshot})
		if err != nil {
			return taken{}, err
		}
		live, err := first(out.DBClusterSnapshots)
		return taken{aws.ToString(live.Status), aws.ToString(live.DBClusterIdentifier)}, err
	},
	start: func(ctx context.Context, r resource.Request) error {
		if r.RemoveProtection {
			if _, err := rdsClient(r).ModifyDBCluster(ctx, &rds.ModifyDBClusterInput{DBClusterIdentifier: &r.ID, DeletionProtection: new(false)}); err != nil {
				return err
			}
		}
		return kit.Err(rdsClient(r).DeleteDBCluster(ctx, &rds.DeleteDBClusterInput{
			DBClusterIdentifier: &r.ID, DeleteAutomatedBackups: deleteBackups(r),
			FinalDBSnapshotIdentifier: finalName(r), SkipFinalSnapshot: new(r.FinalSnapshot == ""),
		}))
	},
}
