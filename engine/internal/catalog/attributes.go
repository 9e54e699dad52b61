package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// propertiesAreAttributes holds the types for which Fn::GetAtt also gives any property that can be
// read back, though their schemas do not say so. cfn-lint allows the same.
var propertiesAreAttributes = types(`Amplify::{Branch,Domain} AppSync::{DomainName,FunctionConfiguration,Resolver}
	AutoScaling::AutoScalingGroup Backup::{BackupSelection,BackupVault} CodeArtifact::{Domain,Repository}
	EC2::{CapacityReservation,Instance,SecurityGroup,Subnet,VPC} EFS::MountTarget EKS::Nodegroup
	ElasticLoadBalancingV2::LoadBalancer Events::EventBus EventSchemas::{Discoverer,Registry,Schema}
	GameLift::{GameSessionQueue,MatchmakingConfiguration,MatchmakingRuleSet} Grafana::Workspace
	Greengrass::{ConnectorDefinition,CoreDefinition,DeviceDefinition,FunctionDefinition,Group,LoggerDefinition}
	Greengrass::{ResourceDefinition,SubscriptionDefinition}
	ImageBuilder::{Component,ContainerRecipe,DistributionConfiguration,ImagePipeline,ImageRecipe,InfrastructureConfiguration}
	Neptune::DBCluster RDS::{DBInstance,DBParameterGroup} Route53Resolver::{ResolverRule,ResolverRuleAssociation}
	S3::AccessPoint SageMaker::{DataQualityJobDefinition,ModelBiasJobDefinition,ModelExplainabilityJobDefinition}
	SageMaker::{ModelQualityJobDefinition,MonitoringSchedule} SNS::Topic SQS::Queue SSM::Parameter StepFunctions::Activity`)

// HasAttribute reports whether Fn::GetAtt may ask for the name.
func (t *Type) HasAttribute(name string) bool {
	switch {
	case t.Nested:
		return strings.HasPrefix(name, "Outputs.") && name != "Outputs."
	case t.Custom || !t.Known:
		return true
	case slices.Contains(propertiesAreAttributes, t.key) && slices.Contains(t.Properties, name) && !hasPath(t.WriteOnly, name):
		return true
	}
	_, listed := t.facts.Attributes[name]
	path := strings.Split(name, ".")
	return listed || slices.ContainsFunc(t.ReadOnly, func(readOnly []string) bool {
		n := len(readOnly)
		return n <= len(path) && slices.Equal(readOnly, path[:n]) && (n == len(path) || t.shape().at(path).alternatives != nil)
	})
}

// Attributes maps each attribute's name to whether it is a list.
func (t *Type) Attributes() map[string]bool {
	all := map[string]bool{}
	if t.Nested {
		return all
	}
	for _, path := range t.ReadOnly {
		if !slices.Contains(path, "*") {
			all[strings.Join(path, ".")] = t.shape().at(path).allows("array")
		}
	}
	maps.Copy(all, t.facts.Attributes)
	return all
}

// Attribute finds an attribute's value in a record: among its attributes, else as the
// property or the part of the identifier that has the name.
func (t *Type) Attribute(in Instance, name string) (any, bool) {
	if v := dotted(in.Attributes, name); v != nil || t.Custom || t.Nested {
		return v, v != nil
	}
	if v := dotted(in.Properties, name); v != nil {
		return v, true
	}
	if part := t.identifierPart(in, name); part != "" {
		return part, true
	}
	return nil, false
}

// dotted looks a name up as one key, or as nested keys split at any of its dots.
func dotted(o value.Object, name string) any {
	if v := o[name]; v != nil {
		return v
	}
	for i, c := range name {
		if c != '.' {
			continue
		}
		switch inner := o[name[:i]].(type) {
		case value.Object:
			if v := dotted(inner, name[i+1:]); v != nil {
				return v
			}
		case value.Hidden:
			plain, _ := value.Unhide(inner).(value.Object)
			if v := dotted(plain, name[i+1:]); v != nil {
				return value.Hide(v)
			}
		}
	}
	return nil
}

// movesWith holds the attributes that only a change of certain properties alters.
var movesWith = map[string]map[string][]string{
	"DynamoDB::Table":       {"StreamArn": {"StreamSpecification"}},
	"DynamoDB::GlobalTable": {"StreamArn": {"StreamSpecification"}},
	"EC2::Instance":         {"PublicIp": restartsInstance, "PublicDnsName": restartsInstance, "PrivateIp": nil},
	"EC2::VPC":              {"DefaultSecurityGroup": nil, "DefaultNetworkAcl": nil},
	"EC2::EIP":              {"PublicIp": nil},
	"IAM::AccessKey":        {"SecretAccessKey": nil},
	"IAM::User":             {"Arn": {"Path"}},
	"IAM::Group":            {"Arn": {"Path"}},
	"AppSync::ApiKey":       {"ApiKey": nil},
	"Route53::HostedZone":   {"NameServers": nil},
	"Lambda::Version":       {"Version": nil},

	"Cognito::UserPoolClient": {"ClientSecret": nil},
	"CodeCommit::Repository": {
		"Arn": {"RepositoryName"}, "Name": {"RepositoryName"}, "CloneUrlHttp": {"RepositoryName"}, "CloneUrlSsh": {"RepositoryName"},
	},
	"RDS::DBInstance": {"MasterUserSecret.SecretArn": managesPassword},
	"RDS::DBCluster":  {"MasterUserSecret.SecretArn": managesPassword},
}

var (
	restartsInstance = []string{"InstanceType", "UserData", "EbsOptimized", "Affinity", "HostId", "Tenancy", "KernelId", "RamdiskId", "AdditionalInfo", "PrivateDnsNameOptions"}
	managesPassword  = []string{"ManageMasterUserPassword", "MasterUserSecret"}
	stableSuffixes   = []string{"arn", "id", "identifier", "name", "url", "uri", "endpoint", "address", "port"}
)

// AttributeMayChange reports whether an in-place update of these top-level properties can
// alter an attribute.
func (t *Type) AttributeMayChange(name string, changedProperties []string) bool {
	if t.Custom || t.Nested || !t.Known {
		return true
	}
	changed := func(property string) bool { return slices.Contains(changedProperties, property) }
	if causes, ok := movesWith[t.key][name]; ok {
		return slices.ContainsFunc(causes, changed)
	}
	first, _, nested := strings.Cut(name, ".")
	switch {
	case changed(first) || changed(afterLast(name, ".")):
		return true
	case slices.Contains(t.Identifier, name) || !nested && t.writable(name):
		return false
	case strings.Contains(name, "Version") || strings.Contains(name, "Revision") || strings.Contains(name, "Latest"):
		return true
	}
	return !hasSuffix(strings.ToLower(name), stableSuffixes...)
}
