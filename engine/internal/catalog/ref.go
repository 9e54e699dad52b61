package catalog

import (
	"cmp"
	"slices"
	"strings"
)

// The bundle says which part of most compound identifiers Ref is. These tables outrank it.
var (
	refIsLastPart = types(`ApiGateway::{Model,RequestValidator,Stage,Resource,Authorizer}
		ApiGatewayV2::{Stage,Route,Integration,Model,Deployment,RouteResponse,IntegrationResponse}
		Cognito::UserPool{Client,ResourceServer,Group,IdentityProvider,Domain,User}
		AppConfig::{Environment,ConfigurationProfile,HostedConfigurationVersion,Deployment}
		S3Tables::Namespace Lambda::Permission AutoScaling::LifecycleHook Logs::MetricFilter`)
	refIsFirstPart = types(`EC2::{EIP,VPCCidrBlock} ApiGateway::{Deployment,DocumentationPart}
		ApiGatewayV2::{Authorizer,ApiMapping} ApplicationAutoScaling::ScalingPolicy`)
	refIsID = types(`ElastiCache::User SageMaker::Device SecretsManager::{SecretTargetAttachment,ResourcePolicy}`)

	refIsRecorded = map[string]string{
		"AppSync::ApiKey":           "Arn",
		"AppSync::DataSource":       "DataSourceArn",
		"AppSync::Resolver":         "ResolverArn",
		"AppSync::GraphQLApi":       "Arn",
		"Backup::BackupSelection":   "SelectionId",
		"CodeCommit::Repository":    "RepositoryId",
		"EC2::SecurityGroupIngress": "Id",
		"EC2::SecurityGroupEgress":  "Id",
		"EC2::VPCGatewayAttachment": "Id", // an older record lacks it, and keeps its physical id as its Ref
	}

	refIsComputed = map[string]func(Instance) string{
		"CloudTrail::Trail":  func(in Instance) string { return afterLast(in.ID, ":trail/") },
		"Events::Rule":       ruleRef,
		"WAFv2::WebACL":      func(in Instance) string { return webACLIdentifier(in.ID) },
		"ECS::Service":       func(in Instance) string { return serviceARN(in.ID) },
		"Route53::RecordSet": recordSetRef,
		"Glue::Table":        glueTableRef,
		"S3Tables::Table":    s3TableRef,
	}
)

// Ref is what the Ref function yields for a resource, on either route.
func (t *Type) Ref(in Instance) any {
	switch {
	case refIsComputed[t.key] != nil:
		return refIsComputed[t.key](in)
	case slices.Contains(refIsLastPart, t.key):
		return afterLast(in.ID, "|")
	case slices.Contains(refIsFirstPart, t.key):
		first, _, _ := strings.Cut(in.ID, "|")
		return first
	}
	field := t.refField()
	if i := slices.Index(t.Identifier, field); i >= 0 && refIsRecorded[t.key] == "" {
		if parts := strings.Split(in.ID, "|"); len(parts) == len(t.Identifier) {
			return parts[i]
		}
	} else if field != "" {
		if v, ok := t.Attribute(in, field); ok && v != "" {
			return v
		}
	}
	return in.ID
}

// refField names the attribute or property that Ref yields, or is "" for the whole id.
func (t *Type) refField() string {
	if field := refIsRecorded[t.key]; field != "" {
		return field
	}
	if len(t.facts.Ref) != 1 || slices.Contains(refIsID, t.key) {
		return ""
	}
	return t.facts.Ref[0]
}

// RefIsName reports whether Ref equals the name in the template, and so survives a recreate.
func (t *Type) RefIsName() bool {
	if t.naming.path == "" || t.naming.shared {
		return false
	}
	switch {
	case t.naming.ref:
		return true
	case refIsComputed[t.key] != nil:
		return false
	case t.refField() != "":
		return t.refField() == t.naming.path
	case slices.Contains(refIsLastPart, t.key) && len(t.Identifier) > 0:
		return t.Identifier[len(t.Identifier)-1] == t.naming.path
	}
	return slices.Equal(t.Identifier, []string{t.naming.path})
}

// ruleRef is the name, after "<bus>|" on a custom bus. A partner bus has slashes in its name.
func ruleRef(in Instance) string {
	rest := afterLast(in.ID, ":rule/")
	if i := strings.LastIndex(rest, "/"); i >= 0 {
		return rest[:i] + "|" + rest[i+1:]
	}
	return rest
}

func recordSetRef(in Instance) string {
	parts := strings.Split(in.ID, "|")
	if len(parts) < 3 {
		return in.ID
	}
	if parts[0] == text(in.Properties, "Name") { // Cloud Control puts the name first
		return parts[0]
	}
	return parts[1]
}

// glueTableRef needs the recorded database, since either name may contain the separator.
func glueTableRef(in Instance) string {
	if database := text(in.Properties, "DatabaseName"); database != "" {
		if _, table, ok := strings.Cut("|"+in.ID, "|"+database+"|"); ok {
			return table
		}
	}
	return afterLast(in.ID, "|")
}

func s3TableRef(in Instance) string {
	if strings.Contains(in.ID, "|") {
		return afterLast(in.ID, "|")
	}
	return cmp.Or(text(in.Properties, "TableName"), text(in.Attributes, "TableName"), in.ID)
}
