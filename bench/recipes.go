package main

// recipe is the least that creates or deletes a resource. Calls have the model's labels, with x for each name.
type recipe struct {
	main string
	// others are sent together: after the call that creates, or before the one that deletes.
	others []otherCall
	// completeAfter is the model's period that CloudFormation waits out.
	completeAfter string
	// heldDuring is a period, of a resource that referred to this one, in which the delete is refused.
	heldDuring string
}

// otherCall is needed for a property that the main call cannot carry: once for each item if it is a list, and not if it is false.
type otherCall struct{ label, property string }

type recipes struct{ create, remove recipe }

func only(create, remove string) recipes { return recipes{recipe{main: create}, recipe{main: remove}} }

const (
	invoke         = "lambda:POST /functions/x/invocations"
	leftInterfaces = "function has left its interfaces"
	restResource   = " /restapis/x/resources/x"
)

var customRecipes = only(invoke, invoke)

// recipesByType covers the shapes' types, with the properties that the shapes give them.
var recipesByType = map[string]recipes{
	"S3::Bucket":        only("s3:PUT /x", "s3:DELETE /x"),
	"S3::BucketPolicy":  only("s3:PUT /x?policy", "s3:DELETE /x?policy"),
	"SQS::Queue":        only("sqs:CreateQueue", "sqs:DeleteQueue"),
	"SQS::QueuePolicy":  only("sqs:SetQueueAttributes", "sqs:SetQueueAttributes"),
	"SNS::Topic":        only("sns:CreateTopic", "sns:DeleteTopic"),
	"SNS::Subscription": only("sns:Subscribe", "sns:Unsubscribe"),
	"SSM::Parameter":    only("ssm:PutParameter", "ssm:DeleteParameter"),
	"DynamoDB::Table": {
		recipe{main: "dynamodb:CreateTable", completeAfter: "table is being created"},
		recipe{main: "dynamodb:DeleteTable", completeAfter: "table is being deleted"},
	},
	"Logs::LogGroup": {
		recipe{main: "logs:CreateLogGroup", others: []otherCall{{"logs:PutRetentionPolicy", "RetentionInDays"}}},
		recipe{main: "logs:DeleteLogGroup"},
	},
	"Events::Rule": {
		recipe{main: "events:PutRule", others: []otherCall{{"events:PutTargets", "Targets"}}},
		recipe{main: "events:DeleteRule", others: []otherCall{{"events:RemoveTargets", "Targets"}}},
	},

	"IAM::Policy": only("iam:PutRolePolicy", "iam:DeleteRolePolicy"),
	"IAM::Role": {
		recipe{main: "iam:CreateRole", others: []otherCall{{"iam:AttachRolePolicy", "ManagedPolicyArns"}, {"iam:PutRolePolicy", "Policies"}}},
		recipe{main: "iam:DeleteRole", others: []otherCall{{"iam:DetachRolePolicy", "ManagedPolicyArns"}, {"iam:DeleteRolePolicy", "Policies"}}},
	},
	"Lambda::Permission": only("lambda:POST /functions/x/policy", "lambda:DELETE /functions/x/policy/x"),
	"Lambda::Function": {
		recipe{main: "lambda:POST /functions", completeAfter: "function is pending"},
		recipe{main: "lambda:DELETE /functions/x"},
	},
	"Lambda::EventSourceMapping": {
		recipe{main: "lambda:POST /event-source-mappings", completeAfter: "mapping is being created"},
		recipe{main: "lambda:DELETE /event-source-mappings/x", completeAfter: "mapping is being deleted"},
	},

	"ApiGatewayV2::Api":         only("apigateway:POST /v2/apis", "apigateway:DELETE /v2/apis/x"),
	"ApiGatewayV2::Stage":       only("apigateway:POST /v2/apis/x/stages", "apigateway:DELETE /v2/apis/x/stages/x"),
	"ApiGatewayV2::Integration": only("apigateway:POST /v2/apis/x/integrations", "apigateway:DELETE /v2/apis/x/integrations/x"),
	"ApiGatewayV2::Route":       only("apigateway:POST /v2/apis/x/routes", "apigateway:DELETE /v2/apis/x/routes/x"),
	"ApiGateway::RestApi":       only("apigateway:POST /restapis", "apigateway:DELETE /restapis/x"),
	"ApiGateway::Resource":      only("apigateway:POST"+restResource, "apigateway:DELETE"+restResource),
	"ApiGateway::Deployment":    only("apigateway:POST /restapis/x/deployments", "apigateway:DELETE /restapis/x/deployments/x"),
	"ApiGateway::Stage":         only("apigateway:POST /restapis/x/stages", "apigateway:DELETE /restapis/x/stages/x"),
	"ApiGateway::Method": {
		recipe{main: "apigateway:PUT" + restResource + "/methods/x", others: []otherCall{{"apigateway:PUT" + restResource + "/methods/x/integration", "Integration"}}},
		recipe{main: "apigateway:DELETE" + restResource + "/methods/x"},
	},

	"EC2::RouteTable":                  only("ec2:CreateRouteTable", "ec2:DeleteRouteTable"),
	"EC2::Route":                       only("ec2:CreateRoute", "ec2:DeleteRoute"),
	"EC2::SubnetRouteTableAssociation": only("ec2:AssociateRouteTable", "ec2:DisassociateRouteTable"),
	"EC2::InternetGateway":             only("ec2:CreateInternetGateway", "ec2:DeleteInternetGateway"),
	"EC2::VPCGatewayAttachment":        only("ec2:AttachInternetGateway", "ec2:DetachInternetGateway"),
	"EC2::EIP":                         only("ec2:AllocateAddress", "ec2:ReleaseAddress"),
	"EC2::VPC": {
		recipe{main: "ec2:CreateVpc", others: []otherCall{{"ec2:ModifyVpcAttribute", "EnableDnsHostnames"}}},
		recipe{main: "ec2:DeleteVpc"},
	},
	"EC2::Subnet": {
		recipe{main: "ec2:CreateSubnet", others: []otherCall{{"ec2:ModifySubnetAttribute", "MapPublicIpOnLaunch"}}},
		recipe{main: "ec2:DeleteSubnet", heldDuring: leftInterfaces},
	},
	"EC2::SecurityGroup": {
		recipe{main: "ec2:CreateSecurityGroup"},
		recipe{main: "ec2:DeleteSecurityGroup", heldDuring: leftInterfaces},
	},
	"EC2::NatGateway": {
		recipe{main: "ec2:CreateNatGateway", completeAfter: "NAT gateway is pending"},
		recipe{main: "ec2:DeleteNatGateway", completeAfter: "NAT gateway is being deleted"},
	},
}

func recipeOf(r resource, ph phase) (_ recipe, known bool) {
	both, known := recipesByType[modelType(r)]
	if r.isCustom() {
		both, known = customRecipes, true
	}
	if ph == destroy {
		return both.remove, known
	}
	return both.create, known
}

// times is how often a resource needs the call.
func (c otherCall) times(r resource) int {
	switch value := string(r.Properties[c.property]); {
	case value == "" || value == "false":
		return 0
	case value[0] == '[':
		return r.count(c.property)
	}
	return 1
}
