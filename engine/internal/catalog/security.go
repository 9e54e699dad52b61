package catalog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// The bundle marks what the CDK itself asks approval for. These tables add to that.
var (
	securityServices = []string{"IAM::", "SSO::", "IdentityStore::", "RolesAnywhere::", "RAM::", "LakeFormation::", "VerifiedPermissions::Policy"}
	securitySuffixes = []string{
		"ResourcePolicy", "BucketPolicy", "AccessPolicy", "Permission", "Permissions",
		"SecurityGroup", "SecurityGroupIngress", "SecurityGroupEgress",
	}
	securityTypes = types(`Events::EventBusPolicy EC2::{NetworkAclEntry,ClientVpnAuthorizationRule} Organizations::Policy
		EKS::{AccessEntry,PodIdentityAssociation} Cognito::IdentityPoolRoleAttachment S3::AccessGrant
		IoT::PolicyPrincipalAttachment OpenSearchServerless::SecurityPolicy Logs::AccountPolicy`)
)

func (t *Type) guardsAccess() bool {
	return t.facts.Security || hasSuffix(t.Name, securitySuffixes...) || slices.Contains(securityTypes, t.key) ||
		slices.ContainsFunc(securityServices, func(service string) bool { return strings.HasPrefix(t.key, service) })
}

// accessProperty matches the names that mean access control on any type.
var accessProperty = regexp.MustCompile(`^(Resource|Access|Key)Polic(y|ies)(Document)?$|^PolicyDocument$|SecurityGroup(s|Ids?|IdList|Arns)?$|^PubliclyAccessible$|PublicAccessBlock`)

var accessProperties = map[string][]string{
	"S3::Bucket":                       {"AccessControl", "OwnershipControls"},
	"Lambda::Url":                      {"AuthType"},
	"Lambda::Function":                 {"Role"},
	"ApiGateway::Method":               {"AuthorizationType", "AuthorizerId", "AuthorizationScopes"},
	"ApiGatewayV2::Route":              {"AuthorizationType", "AuthorizerId", "AuthorizationScopes"},
	"AppSync::GraphQLApi":              {"AuthenticationType", "AdditionalAuthenticationProviders"},
	"Cognito::IdentityPool":            {"AllowUnauthenticatedIdentities"},
	"DynamoDB::Table":                  {"StreamSpecification"}, // holds the stream's resource policy
	"DynamoDB::GlobalTable":            {"Replicas"},            // likewise each replica's
	"Logs::Destination":                {"DestinationPolicy"},
	"MediaStore::Container":            {"Policy"},
	"ECR::RepositoryCreationTemplate":  {"RepositoryPolicy"},
	"OpenSearchService::Domain":        {"AdvancedSecurityOptions"},
	"Elasticsearch::Domain":            {"AdvancedSecurityOptions"},
	"DSQL::Cluster":                    {"PolicyDocument"},
	"VerifiedPermissions::PolicyStore": {"ValidationSettings"},
}

// AccessOnly is props without the parts of a global table's replicas that guard nothing. A replica with no resource policy is left out.
func (t *Type) AccessOnly(props value.Object) value.Object {
	replicas, isList := props["Replicas"].([]any)
	if t.key != "DynamoDB::GlobalTable" || !isList {
		return props
	}
	var guarded []any
	for _, replica := range replicas {
		fields, isObject := replica.(value.Object)
		if !isObject { // it is not known, or is secret
			return props
		}
		table, stream := fields["ResourcePolicy"], fields["ReplicaStreamSpecification"]
		if table != nil || stream != nil {
			guarded = append(guarded, value.Object{"Region": fields["Region"], "ResourcePolicy": table, "ReplicaStreamSpecification": stream})
		}
	}
	if len(guarded) == 0 {
		return value.Without(props, "Replicas")
	}
	return value.With(props, guarded, "Replicas")
}

// notAccess holds what the bundle marks only because it is named like a policy.
var notAccess = []string{"DeliveryPolicy", "FilterPolicy", "RedrivePolicy", "ReplayPolicy", "ArchivePolicy"}

// SecuritySensitive reports whether a change to these top-level properties can alter who
// may reach or do what.
func (t *Type) SecuritySensitive(changed []string) bool {
	return t.Security || !t.Custom && slices.ContainsFunc(changed, func(property string) bool {
		return accessProperty.MatchString(property) || slices.Contains(accessProperties[t.key], property) ||
			slices.Contains(t.facts.SecurityProperties, property) && !slices.Contains(notAccess, property)
	})
}

// secretAttributes holds the credentials that secretSuffixes would miss.
var secretAttributes = map[string][]string{
	"AppSync::ApiKey":                   {"ApiKey", "ApiKeyId", "Arn"}, // all three hold the key
	"ApiGateway::ApiKey":                {"Value"},
	"ApiGateway::UsagePlanKey":          {"Value"},
	"ManagedBlockchain::Accessor":       {"BillingToken"},
	"IVS::StreamKey":                    {"Value"},
	"IVS::IngestConfiguration":          {"StreamKey"},
	"WorkSpacesThinClient::Environment": {"ActivationCode"},
}

var secretSuffixes = []string{"SecretAccessKey", "ClientSecret", "SecretKey", "PrivateKey", "PreSharedKey", "Password", "Passphrase"}

// SecretAttribute reports whether an attribute is a credential that AWS generates.
func (t *Type) SecretAttribute(name string) bool {
	if t.Custom || t.Nested {
		return false
	}
	return slices.Contains(secretAttributes[t.key], name) ||
		hasSuffix(name, secretSuffixes...) && !t.shape().at(strings.Split(name, ".")).allows("boolean")
}

// PublishesSSM gives the name and value of an SSM parameter whose name is known.
func (t *Type) PublishesSSM(props value.Object) (name string, v any, ok bool) {
	if name = text(props, "Name"); t.key != "SSM::Parameter" || name == "" {
		return "", nil, false
	}
	return name, props["Value"], true
}
