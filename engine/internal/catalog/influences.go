package catalog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// influence says that a resource of one type sets a part of a resource of another.
type influence struct {
	by string // the full name of a type
	// names is the property of that resource which names the other. "P>a.b" looks inside the JSON text of P.
	names string
	// dimension is the ScalableDimension that it must have, if any.
	dimension string

	on string
	// as is how the other is named: {P} is its property, {.F} a field of the list's item and {@} its id and {?} what AWS
	// holds at the path, each without what precedes the name in an ARN.
	as string
	// paths are the dotted paths that it sets, with all below them, separated by spaces.
	paths string
	// onlyRemoves says that it accounts for what is missing there, and for nothing else.
	onlyRemoves bool
}

func scales(dimension, on, as, path string) influence {
	return influence{by: "AWS::ApplicationAutoScaling::ScalableTarget", names: "ResourceId", dimension: dimension, on: on, as: as, paths: path}
}

func sets(by, names, on, paths string) influence {
	return influence{by: by, names: names, on: on, as: "{@}", paths: paths}
}

var influences = []influence{
	// The CDK's own custom resources.
	sets("Custom::S3BucketNotifications", "BucketName", "S3::Bucket", "NotificationConfiguration"),
	sets("Custom::LogRetention", "LogGroupName", "Logs::LogGroup", "RetentionInDays"),
	sets("Custom::DynamoDBReplica", "TableName", "DynamoDB::Table", "Replicas StreamSpecification.StreamViewType"),
	sets("Custom::OpenSearchAccessPolicy", "Create>parameters.DomainName", "OpenSearchService::Domain", "AccessPolicies"),
	sets("Custom::ElasticsearchAccessPolicy", "Create>parameters.DomainName", "Elasticsearch::Domain", "AccessPolicies"),
	{
		by: "Custom::VpcRestrictDefaultSG", names: "DefaultSecurityGroupId",
		on: "EC2::SecurityGroup", as: "{@}", paths: "SecurityGroupIngress SecurityGroupEgress", onlyRemoves: true,
	},

	// Counts that are meant to move.
	scales("ecs:service:DesiredCount", "ECS::Service", "service/{Cluster}/{@}", "DesiredCount"),
	scales("dynamodb:table:ReadCapacityUnits", "DynamoDB::Table", "table/{@}", "ProvisionedThroughput.ReadCapacityUnits"),
	scales("dynamodb:table:WriteCapacityUnits", "DynamoDB::Table", "table/{@}", "ProvisionedThroughput.WriteCapacityUnits"),
	scales("dynamodb:index:ReadCapacityUnits", "DynamoDB::Table", "table/{@}/index/{.IndexName}",
		"GlobalSecondaryIndexes.*.ProvisionedThroughput.ReadCapacityUnits"),
	scales("dynamodb:index:WriteCapacityUnits", "DynamoDB::Table", "table/{@}/index/{.IndexName}",
		"GlobalSecondaryIndexes.*.ProvisionedThroughput.WriteCapacityUnits"),
	scales("lambda:function:ProvisionedConcurrency", "Lambda::Alias", "function:{FunctionName}:{Name}", "ProvisionedConcurrencyConfig"),
	scales("elasticache:replication-group:NodeGroups", "ElastiCache::ReplicationGroup", "replication-group/{@}", "NumNodeGroups"),
	scales("elasticache:replication-group:Replicas", "ElastiCache::ReplicationGroup", "replication-group/{@}",
		"ReplicasPerNodeGroup NumCacheClusters"),
	scales("ec2:spot-fleet-request:TargetCapacity", "EC2::SpotFleet", "spot-fleet-request/{@}", "SpotFleetRequestConfigData.TargetCapacity"),
	sets("AWS::AutoScaling::ScheduledAction", "AutoScalingGroupName", "AutoScaling::AutoScalingGroup", "MinSize MaxSize"),

	// Resources that are a setting of another.
	sets("AWS::ECS::ClusterCapacityProviderAssociations", "Cluster", "ECS::Cluster", "CapacityProviders DefaultCapacityProviderStrategy"),
	sets("AWS::ECS::PrimaryTaskSet", "Service", "ECS::Service", "TaskDefinition"),
	sets("AWS::EC2::SubnetCidrBlock", "SubnetId", "EC2::Subnet", "Ipv6CidrBlock"),
	sets("AWS::Events::EventBusPolicy", "EventBusName", "Events::EventBus", "Policy"),
	{by: "AWS::EC2::EIPAssociation", names: "EIP", on: "EC2::EIP", as: "{PublicIp}", paths: "InstanceId"},
	{by: "AWS::ApiGateway::Account", names: "CloudWatchRoleArn", on: "ApiGateway::Account", as: "{?}", paths: "CloudWatchRoleArn"},
	{by: "AWS::EC2::EIPAssociation", names: "AllocationId", on: "EC2::EIP", as: "{AllocationId}", paths: "InstanceId"},
}

// target is the name of the resource that a record has this influence on, or is empty.
func (i influence) target(t *Type, props value.Object) string {
	if t.Name != i.by || text(props, "ScalableDimension") != i.dimension {
		return ""
	}
	property, inside, isDocument := strings.Cut(i.names, ">")
	name, _ := value.Text(value.Unhide(props[property]))
	if !isDocument {
		return bareName(name)
	}
	var document value.Object
	if value.Decode([]byte(name), &document) != nil {
		return ""
	}
	return text(document, strings.Split(inside, ".")...)
}

func (i influence) claim(region, target string) string {
	if i.on == "S3::Bucket" {
		region = ""
	}
	return joinKey("part of "+i.on, region, []string{i.paths, target})
}

// bareName is the name that an ARN ends in. Any other text stays as it is.
func bareName(s string) string {
	if !strings.HasPrefix(s, "arn:") {
		return s
	}
	arn, _, _ := strings.Cut(s, "|")
	return arn[strings.LastIndexAny(arn, ":/")+1:]
}

var namePart = regexp.MustCompile(`\{[^}]+\}`)

// PartClaims lists the claims by which another record would account for a difference at a path of a resource of this type.
// item is the list's item that the path leads through, if any, and held is what AWS holds there.
func (t *Type) PartClaims(region string, in Instance, path []string, item, held any) []string {
	var keys []string
	dotted := strings.Join(path, ".") + "."
	covers := func(set string) bool { return strings.HasPrefix(dotted, set+".") }
	for _, i := range influences {
		if i.on != t.key || i.onlyRemoves && held != nil || !slices.ContainsFunc(strings.Fields(i.paths), covers) {
			continue
		}
		keys = append(keys, i.claim(region, namePart.ReplaceAllStringFunc(i.as, func(part string) string {
			source := part[1 : len(part)-1]
			v := t.keyPart(source, in, item)
			if source == "?" {
				v = held
			} else if v == nil {
				v = t.effective(in.Attributes, source)
			}
			name, _ := value.Text(v)
			return bareName(name)
		})))
	}
	return keys
}
