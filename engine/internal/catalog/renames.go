package catalog

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// renewedTypes are given a new logical id in order to get a new resource with the same properties.
var renewedTypes = types(`Lambda::Version ApiGateway::Deployment ApiGatewayV2::Deployment AppConfig::Deployment
	StepFunctions::StateMachineVersion Bedrock::{GuardrailVersion,PromptVersion,FlowVersion} Lex::BotVersion
	CloudFormation::{WaitCondition,WaitConditionHandle}`)

// RenewedByLogicalID reports whether a new logical id may be meant to force a new resource, and so is no sign of a rename.
func (t *Type) RenewedByLogicalID() bool { return t.Custom || slices.Contains(renewedTypes, t.key) }

// NeedsChangeToRenew reports whether AWS makes no new one until what it is a version of has changed.
func (t *Type) NeedsChangeToRenew() bool { return t.key == "Lambda::Version" }

// wiper describes a custom resource of the CDK whose delete destroys data in another resource.
type wiper struct {
	victim   string // the other resource's type
	property string // has its name
	// If when is set, the delete destroys data only while that property has the value is.
	when, is string
}

var wipers = map[string]wiper{
	"Custom::S3AutoDeleteObjects": {victim: "AWS::S3::Bucket", property: "BucketName"},
	"Custom::ECRAutoDeleteImages": {victim: "AWS::ECR::Repository", property: "RepositoryName"},
	"Custom::DynamoDBReplica":     {victim: "AWS::DynamoDB::Table", property: "TableName"},
	"Custom::CDKBucketDeployment": {victim: "AWS::S3::Bucket", property: "DestinationBucketName", when: "RetainOnDelete", is: "false"},
}

// WipesOnDelete gives the type and name of the resource whose data the delete of this one destroys. Both are empty if none is known.
func (t *Type) WipesOnDelete(props value.Object) (victimType, name string) {
	w, listed := wipers[t.Name]
	if !listed || w.when != "" && text(props, w.when) != w.is {
		return "", ""
	}
	name, _ = value.Unhide(props[w.property]).(string)
	return w.victim, name
}
