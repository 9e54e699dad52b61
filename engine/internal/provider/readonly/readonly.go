// Package readonly reads the types that an import records, and that neither route can manage.
// Nothing can read them later, so each function gives all of a type's attributes.
package readonly

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/codecommit"
	"github.com/aws/aws-sdk-go-v2/service/dlm"
	"github.com/aws/aws-sdk-go-v2/service/fsx"
	fsxtypes "github.com/aws/aws-sdk-go-v2/service/fsx/types"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/rds"
	rdstypes "github.com/aws/aws-sdk-go-v2/service/rds/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Readers is the package's reader of each type.
var Readers = map[string]resource.Reader{
	"AWS::CodeCommit::Repository":      resource.ReaderFunc(Repository),
	"AWS::DLM::LifecyclePolicy":        resource.ReaderFunc(LifecyclePolicy),
	"AWS::FSx::FileSystem":             resource.ReaderFunc(FileSystem),
	"AWS::DocDB::DBCluster":            resource.ReaderFunc(DocDBCluster),
	"AWS::DocDB::DBInstance":           resource.ReaderFunc(DocDBInstance),
	"AWS::DocDB::DBSubnetGroup":        resource.ReaderFunc(DocDBSubnetGroup),
	"AWS::Glue::Connection":            resource.ReaderFunc(GlueConnection),
	"AWS::Glue::SecurityConfiguration": resource.ReaderFunc(GlueSecurityConfiguration),
}

func found(id string, attributes map[string]*string) (resource.Result, error) {
	result := resource.Result{ID: id, Attributes: value.Object{"Id": id}}
	for name, text := range attributes {
		result.Attributes[name] = aws.ToString(text)
	}
	return result, nil
}

func port(n *int32) *string {
	if n == nil {
		return nil
	}
	return new(fmt.Sprint(*n))
}

// docDB is the engine's name. DocumentDB shares its API, and its names, with RDS and Neptune.
const docDB = "docdb"

// DocDBCluster reads a DocumentDB cluster.
func DocDBCluster(ctx context.Context, r resource.Request) (resource.Result, error) {
	out, err := cloud.Client(r.Cloud, rds.NewFromConfig).DescribeDBClusters(ctx, &rds.DescribeDBClustersInput{DBClusterIdentifier: &r.ID})
	if err != nil || len(out.DBClusters) == 0 || aws.ToString(out.DBClusters[0].Engine) != docDB {
		return resource.Result{}, cmp.Or(err, resource.ErrNotFound)
	}
	c := out.DBClusters[0]
	return found(aws.ToString(c.DBClusterIdentifier), map[string]*string{
		"ClusterResourceId": c.DbClusterResourceId, "Endpoint": c.Endpoint, "ReadEndpoint": c.ReaderEndpoint, "Port": port(c.Port),
		"ServerlessV2PlatformVersion": c.ServerlessV2PlatformVersion,
	})
}

// DocDBInstance reads a DocumentDB instance.
func DocDBInstance(ctx context.Context, r resource.Request) (resource.Result, error) {
	out, err := cloud.Client(r.Cloud, rds.NewFromConfig).DescribeDBInstances(ctx, &rds.DescribeDBInstancesInput{DBInstanceIdentifier: &r.ID})
	if err != nil || len(out.DBInstances) == 0 || aws.ToString(out.DBInstances[0].Engine) != docDB {
		return resource.Result{}, cmp.Or(err, resource.ErrNotFound)
	}
	i := out.DBInstances[0]
	endpoint := cmp.Or(i.Endpoint, &rdstypes.Endpoint{})
	return found(aws.ToString(i.DBInstanceIdentifier), map[string]*string{"Endpoint": endpoint.Address, "Port": port(endpoint.Port)})
}

// DocDBSubnetGroup reads a DocumentDB subnet group.
func DocDBSubnetGroup(ctx context.Context, r resource.Request) (resource.Result, error) {
	out, err := cloud.Client(r.Cloud, rds.NewFromConfig).DescribeDBSubnetGroups(ctx, &rds.DescribeDBSubnetGroupsInput{DBSubnetGroupName: &r.ID})
	if err != nil || len(out.DBSubnetGroups) == 0 {
		return resource.Result{}, cmp.Or(err, resource.ErrNotFound)
	}
	return found(aws.ToString(out.DBSubnetGroups[0].DBSubnetGroupName), nil)
}

// GlueConnection reads a Glue connection, without its password.
func GlueConnection(ctx context.Context, r resource.Request) (resource.Result, error) {
	in := &glue.GetConnectionInput{Name: &r.ID, HidePassword: true}
	if catalog, ok := value.Text(r.Properties["CatalogId"]); ok {
		in.CatalogId = &catalog
	}
	if _, err := cloud.Client(r.Cloud, glue.NewFromConfig).GetConnection(ctx, in); err != nil {
		return resource.Result{}, err
	}
	return found(r.ID, map[string]*string{"Name": &r.ID})
}

// GlueSecurityConfiguration reads a Glue security configuration.
func GlueSecurityConfiguration(ctx context.Context, r resource.Request) (resource.Result, error) {
	if _, err := cloud.Client(r.Cloud, glue.NewFromConfig).GetSecurityConfiguration(ctx, &glue.GetSecurityConfigurationInput{Name: &r.ID}); err != nil {
		return resource.Result{}, err
	}
	return found(r.ID, nil)
}

// Repository reads a CodeCommit repository.
func Repository(ctx context.Context, r resource.Request) (resource.Result, error) {
	out, err := cloud.Client(r.Cloud, codecommit.NewFromConfig).GetRepository(ctx, &codecommit.GetRepositoryInput{RepositoryName: &r.ID})
	if err != nil || out.RepositoryMetadata == nil {
		return resource.Result{}, cmp.Or(err, resource.ErrNotFound)
	}
	m := out.RepositoryMetadata
	return found(r.ID, map[string]*string{
		"Arn": m.Arn, "CloneUrlHttp": m.CloneUrlHttp, "CloneUrlSsh": m.CloneUrlSsh, "Name": m.RepositoryName, "RepositoryId": m.RepositoryId, "Id": m.RepositoryId,
	})
}

// LifecyclePolicy reads a policy of Data Lifecycle Manager.
func LifecyclePolicy(ctx context.Context, r resource.Request) (resource.Result, error) {
	out, err := cloud.Client(r.Cloud, dlm.NewFromConfig).GetLifecyclePolicy(ctx, &dlm.GetLifecyclePolicyInput{PolicyId: &r.ID})
	if err != nil || out.Policy == nil {
		return resource.Result{}, cmp.Or(err, resource.ErrNotFound)
	}
	return found(r.ID, map[string]*string{"Arn": out.Policy.PolicyArn, "PolicyId": &r.ID})
}

// FileSystem reads an FSx file system.
func FileSystem(ctx context.Context, r resource.Request) (resource.Result, error) {
	out, err := cloud.Client(r.Cloud, fsx.NewFromConfig).DescribeFileSystems(ctx, &fsx.DescribeFileSystemsInput{FileSystemIds: []string{r.ID}})
	if err != nil || len(out.FileSystems) == 0 {
		return resource.Result{}, cmp.Or(err, resource.ErrNotFound)
	}
	f := out.FileSystems[0]
	return found(r.ID, map[string]*string{
		"DNSName": f.DNSName, "ResourceARN": f.ResourceARN,
		"LustreMountName": cmp.Or(f.LustreConfiguration, &fsxtypes.LustreFileSystemConfiguration{}).MountName,
		"RootVolumeId":    cmp.Or(f.OpenZFSConfiguration, &fsxtypes.OpenZFSFileSystemConfiguration{}).RootVolumeId,
	})
}
