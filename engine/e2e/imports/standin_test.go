package imports

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// model makes a resource through Cloud Control, with a text for each required property that
// props lacks. It gives all the properties, and sets ${id} and a variable for each attribute.
func (s *scene) model(typ, props string) string {
	s.T.Helper()
	for _, key := range catalog.Lookup("AWS::" + typ).Required {
		if !strings.Contains(props, `"`+key+`"`) {
			props = strings.TrimSuffix(`"`+key+`": "x", `+props, ", ")
		}
	}
	api, of := cloudcontrol.NewFromConfig(s.cfg), `"TypeName": "AWS::`+typ+`", `
	s.vars["id"] = do(s, api.CreateResource, of+`"DesiredState": `+value.JSON("{"+changing.ReplaceAllString(s.fill(props), "$1")+"}"), "ProgressEvent.Identifier")
	var model value.Object
	rig.Must(0, value.Decode([]byte(do(s, api.GetResource, of+`"Identifier": "${id}"`, "ResourceDescription.Properties")), &model))
	for key, v := range model {
		s.vars[key], _ = value.Text(v)
	}
	return s.fill(props)
}

// modelled lists the types of the tables that Cloud Control reads: the properties, the id to
// give if any, and the id that is stored.
var modelled = [][4]string{
	{"S3Express::DirectoryBucket", `"BucketName": "${n}"`, "", "${n}"},                                      // I25
	{"DynamoDB::GlobalTable", `"TableName": "${n}"`, "", "${n}"},                                            // I31
	{"RDS::DBInstance", `"DBInstanceIdentifier": "${n}"`, "", "${n}"},                                       // I38
	{"RDS::DBCluster", `"DBClusterIdentifier": "${n}"`, "", "${n}"},                                         // I38
	{"Neptune::DBInstance", `"DBInstanceIdentifier": "${n}"`, "", "${n}"},                                   // I38
	{"Neptune::DBCluster", `"DBClusterIdentifier": "${n}"`, "", "${n}"},                                     // I38
	{"RDS::DBSubnetGroup", `"DBSubnetGroupName": "${n}"`, "", "${n}"},                                       // I39
	{"Neptune::DBSubnetGroup", `"DBSubnetGroupName": "${n}"`, "", "${n}"},                                   // I39
	{"RDS::DBProxy", `"DBProxyName": "${n}"`, "", "${n}"},                                                   // I39
	{"RDS::DBProxyEndpoint", `"DBProxyEndpointName": "${n}"`, "", "${n}"},                                   // I39
	{"ElastiCache::CacheCluster", `"ClusterName": "${n}"`, "", "${n}"},                                      // I40
	{"ElastiCache::SubnetGroup", `"CacheSubnetGroupName": "${n}"`, "", "${n}"},                              // I40
	{"ECS::Cluster", `"ClusterName": "${n}"`, "", "${n}"},                                                   // I41
	{"ECS::Service", `"ServiceName": "a", "Cluster": "${n}", "DesiredCount": <<1~2>>`, "", "${ServiceArn}"}, // I42
	{"ECS::Service", `"ServiceName": "b", "Cluster": "${n}"`, "arn:aws:ecs:${here}:cluster/${n}|b", "${ServiceArn}"},
	{"ECS::Service", `"ServiceName": "c", "Cluster": "${n}"`, "${ServiceArn}", "${ServiceArn}"},
	{"ECR::Repository", `"RepositoryName": "${n}/a"`, "", "${n}/a"}, // I43
	{"CloudTrail::Trail", `"TrailName": "a"`, "", "a"},              // I46
	{"CloudTrail::Trail", `"TrailName": "b"`, "${Arn}", "${Arn}"},
	{"Cognito::UserPool", `"UserPoolName": "a"`, "", "${id}"}, // I47
	{"Cognito::UserPool", `"UserPoolName": "b"`, "${id}", "${id}"},
	{"Glue::Database", `"DatabaseName": "a", "DatabaseInput": {"Name": "a"}`, "", "a"},     // I49
	{"Glue::Job", `"Name": "a"`, "", "a"},                                                  // I50
	{"Glue::Crawler", `"Name": "a"`, "", "a"},                                              // I50
	{"Glue::Trigger", `"Name": "a"`, "", "a"},                                              // I50
	{"Glue::Workflow", `"Name": "a"`, "", "a"},                                             // I50
	{"Kinesis::Stream", `"Name": "a", "ShardCount": <<1~2>>`, "", "a"},                     // I52
	{"KinesisFirehose::DeliveryStream", `"DeliveryStreamName": "a"`, "", "a"},              // I53
	{"S3Tables::TableBucket", `"TableBucketName": "a"`, "", "${id}"},                       // I55
	{"S3Vectors::VectorBucket", `"VectorBucketName": "a"`, "", "a"},                        // I56
	{"Pipes::Pipe", `"Name": "a"`, "", "a"},                                                // I57
	{"EC2::NetworkAcl", `"Tags": [{"Key": "Name", "Value": "a"}]`, "", "${id}"},            // I63
	{"EC2::NetworkAcl", `"Tags": [{"Key": "Name", "Value": "b"}]`, "${id}", "${id}"},       // I63
	{"EC2::Instance", `"Tags": [{"Key": "Name", "Value": "a"}]`, "", "${id}"},              // I64
	{"CertificateManager::Certificate", ``, "${id}", "${id}"},                              // I67
	{"ECS::TaskDefinition", ``, "${id}", "${id}"},                                          // I67
	{"ElasticLoadBalancingV2::LoadBalancer", ``, "${id}", "${id}"},                         // I67
	{"ElasticLoadBalancingV2::TargetGroup", ``, "${id}", "${id}"},                          // I67
	{"Kinesis::StreamConsumer", ``, "${id}", "${id}"},                                      // I67
	{"WAFv2::WebACL", `"Scope": "REGIONAL", "Description": "<<a~b>>"`, "${Arn}", "${Arn}"}, // I68
	{"WAFv2::WebACL", `"Scope": "REGIONAL"`, "${id}", "${Arn}"},
	{"CloudFront::Distribution", ``, "${id}", "${id}"},                                                 // I69
	{"AppSync::GraphQLApi", ``, "${Arn}", "${id}"},                                                     // I69
	{"ServiceDiscovery::Service", ``, "${id}", "${id}"},                                                // I69
	{"EFS::FileSystem", ``, "${id}", "${id}"},                                                          // I70
	{"EFS::AccessPoint", ``, "${id}", "${id}"},                                                         // I70
	{"CloudFront::OriginAccessControl", ``, "${id}", "${id}"},                                          // I71
	{"AppSync::DataSource", `"ApiId": "api", "Name": "a", "Description": "<<a~b>>"`, "api|a", "api|a"}, // I78
	{"AppSync::DataSource", `"ApiId": "api", "Name": "b"`, "${id}", "api|b"},
	{"AppSync::Resolver", `"ApiId": "api", "TypeName": "Query", "FieldName": "a"`, "api|Query|a", "api|Query|a"},                                       // I79
	{"S3Tables::Namespace", `"TableBucketARN": "arn:aws:s3tables:${here}:bucket/a", "Namespace": "n"`, "${id}", "${id}"},                               // I81
	{"S3Tables::Table", `"TableBucketARN": "${TableBucketARN}", "Namespace": "n", "TableName": "a"`, "${TableBucketARN}|n|a", "${TableBucketARN}|n|a"}, // I82
	{"S3Tables::Table", `"TableBucketARN": "${TableBucketARN}", "Namespace": "n", "TableName": "b"`, "${id}", "${TableBucketARN}|n|b"},
	{"EC2::SubnetNetworkAclAssociation", ``, "${id}", "${id}"},                    // I88
	{"Lambda::MicrovmImage", ``, "${id}", "${id}"},                                // I92
	{"BedrockAgentCore::Runtime", ``, "${AgentRuntimeArn}", "${AgentRuntimeArn}"}, // I93
	{"BedrockAgentCore::Evaluator", `"EvaluatorName": "a"`, "${id}", "${id}"},     // I94
	{"BedrockAgentCore::Evaluator", `"EvaluatorName": "b"`, "${EvaluatorId}", "${id}"},
	{"ElasticLoadBalancingV2::Listener", `"LoadBalancerArn": "arn:aws:elasticloadbalancing:${here}:loadbalancer/app/a/1"`, "${id}", "${id}"}, // I96
	{"EFS::MountTarget", ``, "${id}", "${id}"},                                                                                               // I96
	{"CloudFront::CloudFrontOriginAccessIdentity", ``, "${id}", "${id}"},                                                                     // I96
}

func TestTypesWithoutAProviderAreReadThroughCloudControl(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	for i, row := range modelled {
		s.add(strings.ReplaceAll(row[0], ":", "")+value.JSON(i), row[0], s.model(row[0], row[1]), row[2], row[3])
	}
	s.live()
}

// unmanaged lists the types that neither route can manage: the properties, the id to give if
// any, the id that is stored, and an attribute with its value.
var unmanaged = [][6]string{
	{"DocDB::DBCluster", `"DBClusterIdentifier": "a"`, "", "a", "Port", "27017"},                       // I38
	{"DocDB::DBInstance", `"DBInstanceIdentifier": "a"`, "", "a", "Endpoint", "a.docdb"},               // I38
	{"DocDB::DBSubnetGroup", `"DBSubnetGroupName": "a"`, "", "a", "Id", "a"},                           // I39
	{"CodeCommit::Repository", `"RepositoryName": "a"`, "", "a", "CloneUrlSsh", "ssh://a"},             // I43
	{"Glue::Connection", `"ConnectionInput": {"Name": "a"}`, "", "a", "Name", "a"},                     // I49
	{"Glue::SecurityConfiguration", `"Name": "a"`, "", "a", "Id", "a"},                                 // I50
	{"ServiceDiscovery::HttpNamespace", `"Name": "a"`, "", "ns-HTTP", "Id", "ns-HTTP"},                 // I54
	{"ServiceDiscovery::PublicDnsNamespace", `"Name": "a"`, "", "ns-DNS_PUBLIC", "HostedZoneId", "Z1"}, // I54
	{"DLM::LifecyclePolicy", ``, "policy-1", "policy-1", "Arn", "arn:policy"},                          // I69
	{"FSx::FileSystem", ``, "fs-1", "fs-1", "LustreMountName", "mount"},                                // I70
}

func TestTypesThatNeitherRouteManagesAreReadFromTheirService(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	described := func(kind, fields string) http.Handler {
		return ok("<Describe" + kind + "sResponse><Describe" + kind + "sResult><" + kind + "s><" + kind + ">" + fields + "</" + kind + "></" + kind + "s></Describe" + kind + "sResult></Describe" + kind + "sResponse>")
	}
	stub(s.Rig, map[string]http.Handler{
		"DescribeDBClusters":     described("DBCluster", "<DBClusterIdentifier>a</DBClusterIdentifier><Engine>docdb</Engine><Port>27017</Port>"),
		"DescribeDBInstances":    described("DBInstance", "<DBInstanceIdentifier>a</DBInstanceIdentifier><Engine>docdb</Engine><Endpoint><Address>a.docdb</Address></Endpoint>"),
		"DescribeDBSubnetGroups": described("DBSubnetGroup", "<DBSubnetGroupName>a</DBSubnetGroupName>"),
		"GetRepository":          ok(`{"repositoryMetadata": {"cloneUrlSsh": "ssh://a"}}`),
		"GetConnection":          ok(`{}`), "GetSecurityConfiguration": ok(`{}`),
		"dlm /policies":       ok(`{"Policy": {"PolicyArn": "arn:policy"}}`),
		"DescribeFileSystems": ok(`{"FileSystems": [{"LustreConfiguration": {"MountName": "mount"}}]}`),
		"ListNamespaces":      ok(`{"Namespaces": [{"Id": "ns-HTTP", "Name": "a", "Type": "HTTP"}, {"Id": "ns-DNS_PUBLIC", "Name": "a", "Type": "DNS_PUBLIC"}]}`),
		"GetNamespace": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			id := body(r)["Id"].(string)
			ok(`{"Namespace": {"Id": "`+id+`", "Type": "`+id[3:]+`", "Properties": {"DnsProperties": {"HostedZoneId": "Z1"}}}}`).ServeHTTP(w, r)
		}),
	})
	logicalID := strings.NewReplacer(":", "").Replace
	for _, row := range unmanaged {
		s.add(logicalID(row[0]), row[0], row[1], row[2], row[3])
	}
	out := s.importAll()
	for _, row := range unmanaged {
		same(t, row[0], s.Record(s.name, logicalID(row[0])).Attributes[row[4]], row[5])
		contains(t, out.warnings("IMPORT_UNMANAGED_TYPE"), row[0])
	}

	stub(s.Rig, map[string]http.Handler{"DescribeDBClusters": described("DBCluster", "<Engine>aurora-mysql</Engine>")})
	imported(s.Rig, s.app(), with(force, "DocDBDBCluster", "a")).exits(2).row("DocDBDBCluster", events.ImportNotFound)
}

func TestEachTypeWithAFormIsTested(t *testing.T) {
	tested := sources("moto_*_test.go")
	for _, row := range modelled {
		tested += `"` + row[0] + `"`
	}
	for _, row := range unmanaged {
		tested += `"` + row[0] + `"`
	}
	listed := catalog.ListedImports()
	for _, typ := range listed {
		if !strings.Contains(tested, `"`+strings.TrimPrefix(typ, "AWS::")+`"`) && !catalog.Lookup(typ).Custom {
			t.Errorf("no test imports a %s", typ)
		}
	}
	for _, typ := range slices.Concat(value.Keys(provider.SDK()), value.Keys(provider.Readers)) {
		if !slices.Contains(listed, typ) {
			t.Errorf("%s has no form to import it by", typ)
		}
	}
}
