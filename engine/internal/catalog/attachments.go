package catalog

import (
	"slices"
	"strings"
	"sync"
)

// thingKind is a kind of thing that is attached to a parent.
type thingKind struct {
	name string
	Traits
	global    bool       // its key is the same in all regions
	spellings []spelling // of the leading parts of its key
	tidy      func(parts []any)
	writtenAs []attachment
}

func (k *thingKind) spelling(part int) spelling {
	if part < len(k.spellings) {
		return k.spellings[part]
	}
	return asIs
}

// attachment is one way of writing a kind of thing in a template.
type attachment struct {
	kind *thingKind
	typ  string
	form Form
	list string // the property that has an item for each thing, unless the form is Whole
	// key says where each part of the thing's key is. Without the first, the row does not apply.
	// "P" is a property, "." the item, ".F" a field of the item,
	// "@" the record's id and "=x" the text x. Of "a|b", the first that is set counts.
	key  []string
	bare bool // it can set nothing on the thing
}

func whole(typ, key string) attachment { return attachment{typ: typ, key: strings.Fields(key)} }

func listed(typ, list, key string) attachment {
	return attachment{typ: typ, form: Listed, list: list, key: strings.Fields(key)}
}

func inline(typ, list, key string) attachment {
	return attachment{typ: typ, form: Inline, list: list, key: strings.Fields(key)}
}

func bare(a attachment) attachment {
	a.bare = true
	return a
}

// single is a kind that only one type writes.
func single(name string, traits Traits, typ, key string, spellings ...spelling) thingKind {
	return thingKind{name: name, Traits: traits, spellings: spellings, writtenAs: []attachment{whole(typ, key)}}
}

var (
	overwritten = Traits{Overwritten: true}
	bareLink    = Traits{Overwritten: true, Sharing: WithinStack}
	ownID       = Traits{OwnID: true}
	caseless    = []spelling{strings.ToLower, strings.ToLower}
)

// inlinePolicies is the inline policies of a Role, User or Group.
func inlinePolicies(principal string) thingKind {
	return thingKind{
		name: strings.ToLower(principal) + "'s inline policy", Traits: overwritten, global: true, spellings: caseless,
		writtenAs: []attachment{
			listed("IAM::Policy", principal+"s", ". PolicyName|@"),
			whole("IAM::"+principal+"Policy", principal+"Name PolicyName"),
			inline("IAM::"+principal, "Policies", principal+"Name|@ .PolicyName"),
		},
	}
}

// managedPolicies is the links from a Role, User or Group to managed policies.
func managedPolicies(principal string) thingKind {
	return thingKind{
		name: strings.ToLower(principal) + "'s link to a managed policy", Traits: bareLink, global: true, spellings: caseless,
		writtenAs: []attachment{
			bare(inline("IAM::ManagedPolicy", principal+"s", ". @")),
			bare(inline("IAM::"+principal, "ManagedPolicyArns", principal+"Name|@ .")),
		},
	}
}

// groupRules is a security group's Ingress or Egress rules, whose other end is the Source or the Destination.
func groupRules(direction, end string) thingKind {
	key := "IpProtocol FromPort|=-1 ToPort|=-1 CidrIp|CidrIpv6|" +
		end + "PrefixListId|" + end + "SecurityGroupId|" + end + "SecurityGroupName"
	inItem := "." + strings.NewReplacer(" ", " .", "|=", "|=", "|", "|.").Replace(key)
	return thingKind{
		name: strings.ToLower(direction) + " rule", spellings: []spelling{asIs, asIs, asIs, asIs, network}, tidy: tidyTraffic,
		writtenAs: []attachment{
			whole("EC2::SecurityGroup"+direction, "GroupId|GroupName "+key),
			inline("EC2::SecurityGroup", "SecurityGroup"+direction, "@ "+inItem),
		},
	}
}

// thingKinds holds what is attached to a parent, wherever a type's name or identifier does not already
// tell it apart as AWS does. A type that is not listed as Whole or Listed stands for itself as well.
var thingKinds = []thingKind{
	inlinePolicies("Role"), inlinePolicies("User"), inlinePolicies("Group"),
	managedPolicies("Role"), managedPolicies("User"), managedPolicies("Group"),
	groupRules("Ingress", "Source"), groupRules("Egress", "Destination"),
	{name: "group membership", Traits: bareLink, global: true, spellings: caseless, writtenAs: []attachment{
		bare(listed("IAM::UserToGroupAddition", "Users", "GroupName .")),
		bare(inline("IAM::User", "Groups", ". UserName|@")),
	}},
	{name: "bucket policy", Traits: overwritten, global: true, writtenAs: []attachment{whole("S3::BucketPolicy", "Bucket")}},
	{name: "queue policy", Traits: overwritten, global: true, spellings: []spelling{queuePath}, writtenAs: []attachment{
		listed("SQS::QueuePolicy", "Queues", "."),
		whole("SQS::QueueInlinePolicy", "Queue"),
	}},
	{name: "topic policy", Traits: overwritten, global: true, writtenAs: []attachment{
		listed("SNS::TopicPolicy", "Topics", "."),
		whole("SNS::TopicInlinePolicy", "TopicArn"),
	}},
	{name: "subscription", global: true, spellings: []spelling{asIs, strings.ToLower}, writtenAs: []attachment{
		whole("SNS::Subscription", "TopicArn Protocol Endpoint"),
		bare(inline("SNS::Topic", "Subscription", "@ .Protocol .Endpoint")),
	}},
	{name: "DNS record", global: true, spellings: []spelling{hostedZone, dnsName}, writtenAs: []attachment{
		whole("Route53::RecordSet", "HostedZoneId|HostedZoneName Name Type SetIdentifier"),
	}},
	{name: "lifecycle hook", writtenAs: []attachment{
		whole("AutoScaling::LifecycleHook", "AutoScalingGroupName LifecycleHookName"),
		inline("AutoScaling::AutoScalingGroup", "LifecycleHookSpecificationList", "AutoScalingGroupName|@ .LifecycleHookName"),
	}},
	{name: "volume attachment", writtenAs: []attachment{
		bare(whole("EC2::VolumeAttachment", "InstanceId VolumeId")),
		bare(inline("EC2::Instance", "Volumes", "@ .VolumeId")),
	}},
	{name: "hosted zone", Traits: ownID, global: true, spellings: []spelling{asIs, dnsName}, writtenAs: []attachment{
		whole("Route53::HostedZone", "DelegationSetId|VPCs Name"), // others can have one name
	}},

	single("subnet", ownID, "EC2::Subnet", "CidrBlock|Ipv6CidrBlock VpcId", network),
	single("CIDR block", ownID, "EC2::VPCCidrBlock", "CidrBlock|Ipv6CidrBlock VpcId", network),
	single("NAT gateway", ownID, "EC2::NatGateway", "AllocationId"),
	single("route", Traits{}, "EC2::Route",
		"RouteTableId DestinationCidrBlock|DestinationIpv6CidrBlock|DestinationPrefixListId", asIs, network),
	single("network ACL entry", Traits{}, "EC2::NetworkAclEntry", "NetworkAclId RuleNumber Egress|=false"),
	single("route table association", ownID, "EC2::SubnetRouteTableAssociation", "SubnetId"),
	single("network ACL association", ownID, "EC2::SubnetNetworkAclAssociation", "SubnetId"),
	single("DHCP options association", overwritten, "EC2::VPCDHCPOptionsAssociation", "VpcId"),
	single("gateway attachment", Traits{}, "EC2::VPCGatewayAttachment", "VpcId InternetGatewayId|VpnGatewayId"),
	single("address association", ownID, "EC2::EIPAssociation", "AllocationId|EIP"),
	single("network interface attachment", ownID, "EC2::NetworkInterfaceAttachment", "NetworkInterfaceId"),
	single("mount target", ownID, "EFS::MountTarget", "FileSystemId SubnetId"),
	single("listener rule", ownID, "ElasticLoadBalancingV2::ListenerRule", "ListenerArn Priority"),
	single("resolver rule association", ownID, "Route53Resolver::ResolverRuleAssociation", "VPCId ResolverRuleId"),
	single("web ACL association", overwritten, "WAFv2::WebACLAssociation", "ResourceArn"),

	single("invoke configuration", overwritten, "Lambda::EventInvokeConfig", "FunctionName Qualifier|=$LATEST", functionName),
	single("function URL", Traits{}, "Lambda::Url", "TargetFunctionArn Qualifier", functionName),
	single("event source mapping", ownID, "Lambda::EventSourceMapping",
		"FunctionName EventSourceArn|SelfManagedEventSource Topics|Queues|DocumentDBEventSourceConfig", functionName),
	single("statement of an event bus policy", overwritten, "Events::EventBusPolicy", "EventBusName|=default StatementId", busName),
	single("secret's policy", overwritten, "SecretsManager::ResourcePolicy", "SecretId"),
	single("rotation schedule", overwritten, "SecretsManager::RotationSchedule", "SecretId"),
	single("secret's target", overwritten, "SecretsManager::SecretTargetAttachment", "SecretId"),
	single("identity pool's roles", overwritten, "Cognito::IdentityPoolRoleAttachment", "IdentityPoolId"),
	single("scaling policy", overwritten, "ApplicationAutoScaling::ScalingPolicy",
		"ScalingTargetId|ResourceId PolicyName ScalableDimension"),
	single("proxy's target group", Traits{}, "RDS::DBProxyTargetGroup", "DBProxyName TargetGroupName|=default"),
	single("Glue table", ownID, "Glue::Table", "Name DatabaseName CatalogId", caseless...),
	single("Glue database", ownID, "Glue::Database", "DatabaseName CatalogId", caseless...),
	single("anomaly detector", overwritten, "CloudWatch::AnomalyDetector",
		"SingleMetricAnomalyDetector|MetricMathAnomalyDetector|MetricName Namespace Stat Dimensions"),

	single("API Gateway logging role", Traits{Overwritten: true, Sharing: Anywhere}, "ApiGateway::Account", ""),
	single("API resource", ownID, "ApiGateway::Resource", "RestApiId ParentId PathPart"),
	single("REST API's authorizer", ownID, "ApiGateway::Authorizer", "Name RestApiId"),
	single("API's authorizer", ownID, "ApiGatewayV2::Authorizer", "Name ApiId"),
	single("gateway response", overwritten, "ApiGateway::GatewayResponse", "RestApiId ResponseType"),
	single("usage plan key", Traits{}, "ApiGateway::UsagePlanKey", "UsagePlanId KeyId"),
	single("base path mapping", Traits{}, "ApiGateway::BasePathMapping", "DomainName BasePath", dnsName),
	single("API mapping", ownID, "ApiGatewayV2::ApiMapping", "DomainName ApiMappingKey", dnsName),
	single("API route", ownID, "ApiGatewayV2::Route", "ApiId RouteKey"),
	single("domain's API", Traits{}, "AppSync::DomainNameApiAssociation", "DomainName", dnsName),
}

// attachmentsOf has each type's rows of thingKinds.
var attachmentsOf = sync.OnceValue(func() map[string][]attachment {
	rows := map[string][]attachment{}
	for i := range thingKinds {
		for _, row := range thingKinds[i].writtenAs {
			row.kind = &thingKinds[i]
			rows[row.typ] = append(rows[row.typ], row)
		}
	}
	return rows
})

// SharesList reports whether other resources may add items to one of the type's lists, as a policy does to a role's.
func (t *Type) SharesList(property string) bool {
	return slices.ContainsFunc(thingKinds, func(kind thingKind) bool {
		return slices.ContainsFunc(kind.writtenAs, func(a attachment) bool { return a.typ == t.key && a.form == Inline && a.list == property })
	})
}
