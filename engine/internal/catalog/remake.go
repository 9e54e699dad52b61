package catalog

import (
	"slices"
	"strings"
)

// Remake says how CloudFormation gets a resource that it cannot import: by making it again.
type Remake struct {
	// Cost is what users will notice.
	Cost string
	// InTheWay says that CloudFormation's create fails while the old resource exists.
	InTheWay bool
	// SameRef says that the new resource has the old one's Ref.
	SameRef bool
}

const overwrittenCost = "it is written again with the same content, with no gap"

var remakes = map[string]Remake{
	"IAM::Policy":          {Cost: "it is deleted first, so its permissions are missing until CloudFormation has made it", InTheWay: true},
	"ApiGatewayV2::Stage":  {Cost: "it is deleted first, so the API does not answer until CloudFormation has made it", InTheWay: true, SameRef: true},
	"Route53::RecordSet":   {Cost: "it is deleted first, and resolvers may remember its absence for the zone's negative TTL", InTheWay: true, SameRef: true},
	"EC2::NetworkAclEntry": {Cost: "it is deleted first, so its rule does not apply until CloudFormation has made it", InTheWay: true},

	"SQS::QueuePolicy":         {Cost: overwrittenCost},
	"SNS::TopicPolicy":         {Cost: overwrittenCost},
	"IAM::UserToGroupAddition": {Cost: overwrittenCost},
	"AppSync::GraphQLSchema":   {Cost: overwrittenCost},

	"CloudFormation::WaitConditionHandle": {Cost: "it gets another URL"},
}

// makingHandlers are the CDK's custom resources whose Create makes something that a second Create would
// duplicate, or collide with.
var makingHandlers = map[string]string{
	"Custom::AWSCDK-EKS-Cluster":            "cluster",
	"Custom::AWSCDK-EKS-FargateProfile":     "Fargate profile",
	"Custom::AWSCDKOpenIdConnectProvider":   "identity provider",
	"Custom::CrossRegionExportWriter":       "set of parameters",
	"Custom::DynamoDBReplica":               "replica",
	"Custom::AWSCDK-EKS-KubernetesResource": "set of Kubernetes objects",
}

// neverImported lists the types whose id CloudFormation makes up, so that no import can name one whatever its schema says.
var neverImported = types(`IAM::Policy SQS::QueuePolicy SNS::TopicPolicy`)

// Importable reports whether an import change set takes the type. That needs a read handler in the registry.
func (t *Type) Importable() bool {
	return t.Nested || t.CloudControl && len(t.Identifier) > 0 && !slices.Contains(neverImported, t.key)
}

// Remake is for a type that is not Importable. It gives the reason instead, if making the resource again would do harm.
func (t *Type) Remake() (remake Remake, refusal string) {
	if made, ok := makingHandlers[t.Name]; ok {
		return Remake{}, "CloudFormation cannot import a custom resource, and this one's handler would try to make a second " + made
	}
	if t.Custom {
		return Remake{Cost: "its handler gets another Create, and no Delete for the present resource"}, ""
	}
	if remake, ok := remakes[t.key]; ok {
		return remake, ""
	}
	return Remake{}, "CloudFormation cannot import this type, and making it again would lose or duplicate what it has"
}

// ImportIdentifier gives a resource's identifier by its parts, as an import change set takes it.
func (t *Type) ImportIdentifier(in Instance, account, region string) (map[string]string, error) {
	id, err := t.CloudControlID(in, account, region)
	if err != nil {
		return nil, err
	}
	parts := map[string]string{}
	for i, part := range strings.SplitN(id, "|", len(t.Identifier)) {
		parts[t.Identifier[i]] = part
	}
	return parts, nil
}
