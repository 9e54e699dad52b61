package catalog

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// Statefulness says whether deleting a resource loses data.
type Statefulness int

// The kinds of Statefulness.
const (
	Stateless Statefulness = iota
	AlwaysStateful
	Probed // stateful unless a look inside shows it to be empty
)

var alwaysStateful = types(`
	RDS::{DBInstance,DBCluster} DocDB::{DBInstance,DBCluster} DocDBElastic::Cluster
	Neptune::{DBInstance,DBCluster} NeptuneGraph::Graph DynamoDB::{Table,GlobalTable} DSQL::Cluster
	Redshift::Cluster RedshiftServerless::Namespace Cassandra::{Keyspace,Table} Timestream::{Database,Table}
	ElastiCache::{CacheCluster,ReplicationGroup,ServerlessCache} MemoryDB::Cluster
	EFS::FileSystem FSx::FileSystem EC2::Volume ECR::Repository Backup::BackupVault
	S3Express::DirectoryBucket S3Tables::{TableBucket,Namespace,Table} S3Vectors::{VectorBucket,Index}
	Kinesis::Stream MSK::Cluster EMR::Cluster Glue::{Database,Table}
	Elasticsearch::Domain OpenSearchService::Domain OpenSearchServerless::Collection
	Cognito::UserPool SecretsManager::Secret SSM::Parameter KMS::{Key,ReplicaKey}
	CodeCommit::Repository CloudFront::Distribution`)

func statefulness(key string) Statefulness {
	switch {
	case key == "S3::Bucket" || key == "Logs::LogGroup":
		return Probed
	case slices.Contains(alwaysStateful, key):
		return AlwaysStateful
	}
	return Stateless
}

// SnapshotKind says how a final snapshot is taken.
type SnapshotKind int

// The kinds of final snapshot.
const (
	NoSnapshot       SnapshotKind = iota
	SnapshotOnDelete              // a parameter of the service's delete call
	SnapshotFirst                 // a call of its own, before the delete
)

var snapshots = map[string]SnapshotKind{
	"RDS::DBInstance":               SnapshotOnDelete,
	"RDS::DBCluster":                SnapshotOnDelete,
	"DocDB::DBCluster":              SnapshotOnDelete,
	"Neptune::DBCluster":            SnapshotOnDelete,
	"ElastiCache::CacheCluster":     SnapshotOnDelete,
	"EC2::Volume":                   SnapshotFirst,
	"Redshift::Cluster":             SnapshotFirst,
	"ElastiCache::ReplicationGroup": SnapshotFirst,
}

// snapshotByDefault holds the types whose policy is Snapshot unless a template says otherwise.
// Each has the properties that make it a part or a copy of another database, which has the data.
var snapshotByDefault = map[string][]string{
	"RDS::DBInstance": {"DBClusterIdentifier", "SourceDBInstanceIdentifier", "SourceDBClusterIdentifier"},
	"RDS::DBCluster":  {"GlobalClusterIdentifier", "ReplicationSourceIdentifier"},
}

// SnapshotByDefault reports whether a resource with no policy gets a final snapshot.
func (t *Type) SnapshotByDefault(props value.Object) bool {
	links, listed := snapshotByDefault[t.key]
	return listed && !slices.ContainsFunc(links, func(property string) bool { return props[property] != nil && props[property] != "" })
}

// protection is a property that blocks a delete, and the value that lifts the block.
type protection struct {
	path []string
	off  any
}

// protections holds the types that do not follow the naming of booleanProtections.
var protections = map[string]protection{
	"AutoScaling::AutoScalingGroup":    {[]string{"DeletionProtection"}, "none"},
	"Cognito::UserPool":                {[]string{"DeletionProtection"}, "INACTIVE"},
	"OpenSearchServerless::Collection": {[]string{"DeletionProtection"}, "DISABLED"},
	"VerifiedPermissions::PolicyStore": {[]string{"DeletionProtection", "Mode"}, "DISABLED"},
}

var booleanProtections = []string{
	"DeletionProtection", "DeletionProtectionEnabled", "DeletionProtected", "DeleteProtection",
	"TerminationProtectionEnabled", "DisableApiTermination",
}

const loadBalancer = "ElasticLoadBalancingV2::LoadBalancer" // its protection is an entry in a list

func (t *Type) protection() (protection, bool) {
	if p, ok := protections[t.key]; ok {
		return p, true
	}
	if i := slices.IndexFunc(booleanProtections, t.writable); i >= 0 {
		return protection{[]string{booleanProtections[i]}, false}, true
	}
	return protection{}, false
}

// Protectable reports whether the type has deletion protection.
func (t *Type) Protectable() bool {
	_, ok := t.protection()
	return ok || t.key == loadBalancer
}

// Unprotected is props with deletion protection switched off. It reports false if props
// does not have it on.
func (t *Type) Unprotected(props value.Object) (value.Object, bool) {
	if t.key == loadBalancer {
		return unprotectedLoadBalancer(props)
	}
	p, ok := t.protection()
	if now := value.Get(props, p.path...); !ok || now == nil || value.Alike(now, p.off) {
		return props, false
	}
	return value.With(props, p.off, p.path...), true
}

func unprotectedLoadBalancer(props value.Object) (value.Object, bool) {
	attributes, _ := props["LoadBalancerAttributes"].([]any)
	for i, item := range attributes {
		if o, _ := item.(value.Object); o["Key"] == "deletion_protection.enabled" && value.Alike(o["Value"], true) {
			attributes = slices.Clone(attributes)
			attributes[i] = value.With(o, "false", "Value")
			return value.With(props, attributes, "LoadBalancerAttributes"), true
		}
	}
	return props, false
}

// emptyingTags holds the tag by which the CDK allows a container to be emptied.
var emptyingTags = map[string]string{
	"S3::Bucket":      "aws-cdk:auto-delete-objects",
	"ECR::Repository": "aws-cdk:auto-delete-images",
}

// EmptiedOnDelete reports whether the template lets a delete discard the contents of a
// bucket or repository.
func (t *Type) EmptiedOnDelete(props value.Object) bool {
	key, ok := emptyingTags[t.key]
	tags, _ := props["Tags"].([]any)
	return ok && (value.Alike(props["EmptyOnDelete"], true) || slices.ContainsFunc(tags, func(tag any) bool {
		return value.Get(tag, "Key") == key && value.Alike(value.Get(tag, "Value"), true)
	}))
}
