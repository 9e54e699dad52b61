package snapshot_test

import (
	"os"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/rds"
	"github.com/aws/aws-sdk-go-v2/service/rds/types"
	"github.com/aws/aws-sdk-go-v2/service/redshift"
	"github.com/aws/smithy-go"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/cloudcontrol"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
	"github.com/stackrun/stackrun/engine/internal/provider/snapshot"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/sandbox"
)

const instance = "AWS::RDS::DBInstance"

var provider = snapshot.Wrap(cloudcontrol.New(nil))

func start(t *testing.T, backend string) *providertest.Env {
	s, err := sandbox.Start(sandbox.Options{Backend: backend, Simulate: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	t.Setenv("STACKRUN_MOTO", s.URL())
	return providertest.New(t)
}

// create makes a resource whose delete is to take a snapshot.
func create(e *providertest.Env, typ, props string) *providertest.Resource {
	r := e.Create(map[string]resource.Provider{typ: provider}, typ, props)
	r.FinalSnapshot = e.Name + "-final"
	e.Calls()
	return r
}

func exists(r *providertest.Resource) bool {
	_, err := r.Read()
	return !cloud.Missing(err)
}

// D39
func TestTheSnapshotComesBeforeTheResourceGoes(t *testing.T) {
	const cluster = `DeleteDBCluster {"FinalDBSnapshotIdentifier": "${name}-final", "SkipFinalSnapshot": false}`
	for typ, c := range map[string]struct{ props, request string }{
		instance:                             {`{"DeleteAutomatedBackups": "false"}`, `DeleteDBInstance {"FinalDBSnapshotIdentifier": "${name}-final", "DeleteAutomatedBackups": false}`},
		"AWS::RDS::DBCluster":                {`{}`, cluster},
		"AWS::DocDB::DBCluster":              {`{}`, cluster},
		"AWS::Neptune::DBCluster":            {`{}`, cluster},
		"AWS::ElastiCache::CacheCluster":     {`{"Engine": "redis", "CacheNodeType": "t", "NumCacheNodes": 1}`, `DeleteCacheCluster {"FinalSnapshotIdentifier": "${name}-final"}`},
		"AWS::ElastiCache::ReplicationGroup": {`{"ReplicationGroupDescription": "d"}`, `CreateSnapshot {"SnapshotName": "${name}-final"}`},
		"AWS::Redshift::Cluster":             {`{"MasterUsername": "u", "NodeType": "n", "ClusterType": "single-node", "DBName": "d"}`, `CreateClusterSnapshot {"SnapshotIdentifier": "${name}-final"}`},
		"AWS::EC2::Volume":                   {`{"AvailabilityZone": "us-east-1a"}`, `CreateSnapshot {"Description": "${name}-final"}`},
	} {
		t.Run(typ, func(t *testing.T) {
			e := start(t, "")
			r := create(e, typ, c.props)
			e.Check(r.Delete())
			calls := e.Calls()
			e.Sent(calls[:slices.IndexFunc(calls, providertest.Call.Mutates)+1], c.request)
			if exists(r) {
				t.Error("the resource is still there")
			}
			if e.Check(r.Delete()); slices.ContainsFunc(e.Calls(), providertest.Call.Mutates) {
				t.Error("a repeated delete changed something")
			}
		})
	}
}

// D39
func TestAnotherEmulatorHoldsTheSnapshots(t *testing.T) {
	moto := os.Getenv("STACKRUN_MOTO")
	if moto == "" {
		t.Skip("STACKRUN_MOTO is not set to a moto server's URL")
	}
	e := start(t, moto)
	databases, warehouses, volumes := cloud.Client(e.Cloud, rds.NewFromConfig), cloud.Client(e.Cloud, redshift.NewFromConfig), cloud.Client(e.Cloud, ec2.NewFromConfig)
	remove := func(typ, id string, err error) *string {
		e.Check(err)
		r := e.Request(typ, `{}`)
		r.ID, r.FinalSnapshot = id, id+"-final"
		_, err = e.Do(provider.Delete, r)
		e.Check(cloud.IgnoreMissing(err)) // Cloud Control's stand-in does not see what moto made
		return &r.FinalSnapshot
	}
	user, password := new("owner"), new("Hunter2222")

	_, err := databases.CreateDBInstance(e.Ctx, &rds.CreateDBInstanceInput{DBInstanceIdentifier: &e.Name, DBInstanceClass: new("db.t3.micro"), Engine: new("postgres")})
	_, err = databases.DescribeDBSnapshots(e.Ctx, &rds.DescribeDBSnapshotsInput{DBSnapshotIdentifier: remove(instance, e.Name, err)})
	e.Check(err)

	_, err = databases.CreateDBCluster(e.Ctx, &rds.CreateDBClusterInput{DBClusterIdentifier: &e.Name, Engine: new("aurora-postgresql"), MasterUsername: user, MasterUserPassword: password})
	_, err = databases.DescribeDBClusterSnapshots(e.Ctx, &rds.DescribeDBClusterSnapshotsInput{DBClusterSnapshotIdentifier: remove("AWS::RDS::DBCluster", e.Name, err)})
	e.Check(err)

	_, err = warehouses.CreateCluster(e.Ctx, &redshift.CreateClusterInput{ClusterIdentifier: &e.Name, NodeType: new("ra3.large"), MasterUsername: user, MasterUserPassword: password})
	_, err = warehouses.DescribeClusterSnapshots(e.Ctx, &redshift.DescribeClusterSnapshotsInput{SnapshotIdentifier: remove("AWS::Redshift::Cluster", e.Name, err)})
	e.Check(err)

	volume, err := volumes.CreateVolume(e.Ctx, &ec2.CreateVolumeInput{AvailabilityZone: new("us-east-1a"), Size: new(int32(1))})
	e.Check(err)
	name := remove("AWS::EC2::Volume", *volume.VolumeId, nil)
	all, err := volumes.DescribeSnapshots(e.Ctx, &ec2.DescribeSnapshotsInput{Filters: []ec2types.Filter{{Name: new("tag:Name"), Values: []string{*name}}}})
	if err != nil || len(all.Snapshots) != 1 || *all.Snapshots[0].VolumeId != *volume.VolumeId {
		t.Errorf("the volume's snapshots: %+v, %v", all, err)
	}
}

// D39
func TestWithoutItsSnapshotAResourceStays(t *testing.T) {
	snapshotOf := func(id, status string) any {
		return &rds.DescribeDBSnapshotsOutput{DBSnapshots: []types.DBSnapshot{{DBInstanceIdentifier: &id, Status: &status}}}
	}
	const database, unsupported, failed = `{"DBInstanceIdentifier": "db"}`, "FINAL_SNAPSHOT_UNSUPPORTED", "FINAL_SNAPSHOT_FAILED"
	for name, c := range map[string]struct {
		typ, props string
		code       fault.Code
		operation  string
		answer     any
	}{
		"another type":     {"AWS::Kinesis::Stream", `{}`, unsupported, "", nil},
		"a cluster member": {instance, `{"DBClusterIdentifier": "c"}`, unsupported, "", nil},
		"memcached":        {"AWS::ElastiCache::CacheCluster", `{"Engine": "Memcached", "CacheNodeType": "t", "NumCacheNodes": 1}`, unsupported, "", nil},
		"a taken name":     {instance, database, failed, "DescribeDBSnapshots", snapshotOf("other", "available")},
		"a failed one":     {instance, database, failed, "DescribeDBSnapshots", snapshotOf("db", "failed")},
		"a missing key":    {instance, database, failed, "DeleteDBInstance", &smithy.GenericAPIError{Code: "ResourceNotFoundFault"}},
	} {
		t.Run(name, func(t *testing.T) {
			e := start(t, "")
			r := create(e, c.typ, c.props)
			e.Stub(c.operation, c.answer)
			if err := r.Delete(); !fault.Is(err, c.code) || !exists(r) {
				t.Errorf("got %v; the resource exists: %t", err, exists(r))
			}
		})
	}
}

// D39
func TestAVolumeOutlivesAnUnfinishedSnapshot(t *testing.T) {
	e := start(t, "")
	r := create(e, "AWS::EC2::Volume", `{"AvailabilityZone": "us-east-1a"}`)
	e.Stub("DescribeSnapshots", &ec2.DescribeSnapshotsOutput{Snapshots: []ec2types.Snapshot{{VolumeId: &r.ID, State: ec2types.SnapshotStatePending}}})
	defer e.Stub("DescribeSnapshots", nil)
	if result, err := provider.Delete(e.Ctx, r.Request); err != nil || result.Handle == "" || slices.ContainsFunc(e.Calls(), providertest.Call.Mutates) {
		t.Errorf("got %+v, %v; want a wait that changes nothing", result, err)
	}
}

func TestProtectionHoldsUnlessItIsToBeRemoved(t *testing.T) {
	e := start(t, "")
	r := create(e, instance, `{"DeletionProtection": true}`)
	for _, r.RemoveProtection = range []bool{false, true} {
		if err := r.Delete(); (err == nil) != r.RemoveProtection || exists(r) == r.RemoveProtection {
			t.Errorf("removing it: %t; got %v", r.RemoveProtection, err)
		}
	}
}
