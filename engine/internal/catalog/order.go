package catalog

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// deletedAfter holds, for a type, those that can block its delete without referring to it.
var deletedAfter = map[string]string{
	"EC2::VPC":                          "EC2::{Subnet,SecurityGroup,RouteTable,InternetGateway,EgressOnlyInternetGateway,VPCGatewayAttachment}",
	"EC2::InternetGateway":              "EC2::{VPCGatewayAttachment,NatGateway}",
	"EC2::Subnet":                       "EC2::SubnetRouteTableAssociation Lambda::Function",
	"EC2::RouteTable":                   "EC2::{Route,SubnetRouteTableAssociation}",
	"EC2::SecurityGroup":                "EC2::{SecurityGroupIngress,SecurityGroupEgress} Lambda::Function",
	"Events::EventBus":                  "Events::Rule",
	"Athena::WorkGroup":                 "Athena::NamedQuery",
	"CloudFront::CachePolicy":           "CloudFront::Distribution",
	"CloudFront::OriginRequestPolicy":   "CloudFront::Distribution",
	"CloudFront::ResponseHeadersPolicy": "CloudFront::Distribution",
	"CloudFront::OriginAccessControl":   "CloudFront::Distribution",
	"CloudWatch::Alarm":                 "CloudWatch::CompositeAlarm",
}

// DeletedAfter lists the types whose deletes must finish before this type's start.
func (t *Type) DeletedAfter() []string {
	first := types(deletedAfter[t.key])
	for i, key := range first {
		first[i] = "AWS::" + key
	}
	return first
}

var alarmInRule = regexp.MustCompile(`(?:ALARM|OK|INSUFFICIENT_DATA)\s*\(\s*(?:"([^"]*)"|([^)]*?))\s*\)`)

// DeleteWaitsFor reports whether the delete of self must follow that of the other
// resource: its type is in DeletedAfter, and the two are not visibly unrelated.
func (t *Type) DeleteWaitsFor(self Instance, other *Type, otherIn Instance) bool {
	if !slices.Contains(t.DeletedAfter(), other.Name) {
		return false
	}
	switch other.key {
	case "Lambda::Function":
		return otherIn.Properties["VpcConfig"] != nil
	case "CloudWatch::CompositeAlarm":
		rule := text(otherIn.Properties, "AlarmRule")
		if rule == "" || strings.Contains(rule, "AT_LEAST") {
			return rule == "" || strings.Contains(rule, self.ID)
		}
		return slices.ContainsFunc(alarmInRule.FindAllStringSubmatch(rule, -1), func(match []string) bool {
			return afterLast(match[1]+match[2], ":alarm:") == self.ID
		})
	}
	return true
}

// prerequisite is a type that AWS requires to be in place, though a template need not say
// so. CloudFormation gets by without the edge because it is slow.
type prerequisite struct {
	of, needs string
	// with names properties, of which the resource must set one. Without any, it always applies.
	with []string
}

var prerequisites = []prerequisite{
	// A stage cannot log until the region has a logging role.
	{of: "ApiGateway::Stage", needs: "ApiGateway::Account", with: []string{"AccessLogSetting", "MethodSettings"}},
	{of: "ApiGateway::Deployment", needs: "ApiGateway::Account", with: []string{"StageDescription"}},
	{of: "ApiGatewayV2::Stage", needs: "ApiGateway::Account", with: []string{"AccessLogSettings", "DefaultRouteSettings", "RouteSettings"}},
	// A public address needs the gateway attached, and keeps it from being detached.
	{needs: "EC2::VPCGatewayAttachment", of: `
		EC2::{NatGateway,EIP,EIPAssociation,Instance,EC2Fleet,SpotFleet,VPNGatewayRoutePropagation}
		AutoScaling::AutoScalingGroup ElasticLoadBalancing::LoadBalancer ElasticLoadBalancingV2::LoadBalancer
		ECS::Service EKS::Nodegroup Batch::ComputeEnvironment EMR::Cluster ElasticBeanstalk::Environment`},
	{of: "EC2::Route", needs: "EC2::VPCGatewayAttachment", with: []string{"GatewayId"}},
	{needs: "EC2::VPCGatewayAttachment", with: []string{"PubliclyAccessible"}, of: `
		RDS::{DBInstance,DBCluster} Redshift::Cluster RedshiftServerless::Workgroup DMS::ReplicationInstance AmazonMQ::Broker`},
	// A service cannot use a capacity provider that its cluster lacks, and holds on to the one that it uses.
	{of: "ECS::Service", needs: "ECS::ClusterCapacityProviderAssociations"},
	{of: "AppSync::Resolver", needs: "AppSync::GraphQLSchema"},
	{of: "Config::ConfigRule", needs: "Config::ConfigurationRecorder"},
}

var prerequisitesOf = sync.OnceValue(func() map[string][]prerequisite {
	byKey := map[string][]prerequisite{}
	for _, p := range prerequisites {
		for _, key := range types(p.of) {
			byKey[key] = append(byKey[key], p)
		}
	}
	return byKey
})

// Prerequisites lists the types that a resource is created after and deleted before, whether
// or not it refers to them. sets reports whether the resource has a property.
func (t *Type) Prerequisites(sets func(property string) bool) []string {
	var names []string
	for _, p := range prerequisitesOf()[t.key] {
		if len(p.with) == 0 || slices.ContainsFunc(p.with, sets) {
			names = append(names, "AWS::"+p.needs)
		}
	}
	return names
}

// invokers holds the types that run a function's code as soon as they are created or updated,
// each with the property that makes it do so, or "" if it always may.
var invokers = map[string]string{
	"Lambda::EventSourceMapping":       "",
	"Lambda::Alias":                    "ProvisionedConcurrencyConfig",
	"Lambda::Version":                  "ProvisionedConcurrencyConfig",
	"SecretsManager::RotationSchedule": "",
	"Cognito::UserPoolUser":            "",
	"Config::ConfigRule":               "",
	"Events::Rule":                     "",
	"Logs::SubscriptionFilter":         "",
	"Pipes::Pipe":                      "",
	"Scheduler::Schedule":              "",
	"SNS::Subscription":                "",
}

// Invokes reports whether a resource may run the functions that it depends on straight away.
// A nested stack may hold anything.
func (t *Type) Invokes(sets func(property string) bool) bool {
	property, listed := invokers[t.key]
	return t.Custom || t.Nested || listed && (property == "" || sets(property))
}

// Routes reports whether the type gives a subnet its way out.
func (t *Type) Routes() bool { return slices.Contains(routing, t.key) }

var (
	needNoRouting = types(`IAM::{Role,Policy} Lambda::{Function,Url} EC2::SecurityGroup`)
	routing       = types(`EC2::{Route,SubnetRouteTableAssociation}`)
)

// IgnoresDependsOn reports whether a DependsOn to the other type may be dropped. The CDK
// makes a VPC function wait for the VPC's routes, which only its invocations need: the wait
// passes to whatever Invokes it.
func (t *Type) IgnoresDependsOn(other *Type) bool {
	return slices.Contains(needNoRouting, t.key) && other.Routes()
}

// SharedWithOthers reports whether a type that IgnoresDependsOn may also serve a resource that needs the routes from its
// start, as a security group may serve an instance.
func (t *Type) SharedWithOthers() bool { return t.key == "EC2::SecurityGroup" }

// RoleProperty is the property that names the role which the resource's code runs as, or "".
func (t *Type) RoleProperty() string {
	if t.key == "Lambda::Function" {
		return "Role"
	}
	return ""
}

// AttachesToRoles is the property that names the roles which a policy is attached to, or "".
func (t *Type) AttachesToRoles() string {
	switch t.key {
	case "IAM::Policy", "IAM::ManagedPolicy":
		return "Roles"
	case "IAM::RolePolicy":
		return "RoleName"
	}
	return ""
}
