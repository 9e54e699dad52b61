package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigateway"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	lambdatypes "github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/smithy-go"
)

const (
	queueType       = "AWS::SQS::Queue"
	queuePolicyType = "AWS::SQS::QueuePolicy"
	roleType        = "AWS::IAM::Role"
	policyType      = "AWS::IAM::Policy"
	editedTimeout   = "77"
	editedQueues    = "queues with the new timeout"
)

// census counts resources by type.
type census map[string]int

func (c census) plus(other census) census {
	sum := maps.Clone(c)
	for kind, n := range other {
		sum[kind] += n
	}
	return sum
}

func (c census) check(want census) error {
	var errs []error
	for _, kind := range slices.Sorted(maps.Keys(c.plus(want))) {
		if c[kind] != want[kind] {
			errs = append(errs, fmt.Errorf("the account holds %d %s, not %d", c[kind], kind, want[kind]))
		}
	}
	return errors.Join(errs...)
}

// counter takes a census. A failed listing counts as empty, and its error is kept.
type counter struct {
	*account
	ctx   context.Context
	count census
	err   error
}

func ask[In, Out, Options any](c *counter, operation func(context.Context, *In, ...func(*Options)) (*Out, error), in In) *Out {
	out, err := operation(c.ctx, &in)
	if err != nil {
		c.err = errors.Join(c.err, err)
		return new(Out)
	}
	return out
}

// pages asks for each page of a listing. ask gives the token of the next.
func pages(ask func(token *string) *string) {
	for token := ask(nil); aws.ToString(token) != ""; {
		token = ask(token)
	}
}

// census asks each service what it holds. That also has moto load them before anything is timed.
func (a *account) census(ctx context.Context) (census, error) {
	c := &counter{account: a, ctx: ctx, count: census{}}
	c.storage()
	c.messaging()
	c.functions()
	c.apis()
	c.restAPIs()
	c.networks()
	return c.count, c.err
}

func (c *counter) storage() {
	for _, bucket := range ask(c, c.s3().ListBuckets, s3.ListBucketsInput{}).Buckets {
		c.count["AWS::S3::Bucket"]++
		_, err := c.s3().GetBucketPolicy(c.ctx, &s3.GetBucketPolicyInput{Bucket: bucket.Name})
		if refusal, refused := errors.AsType[smithy.APIError](err); err == nil {
			c.count["AWS::S3::BucketPolicy"]++
		} else if !refused || refusal.ErrorCode() != "NoSuchBucketPolicy" {
			c.err = errors.Join(c.err, err)
		}
	}
	pages(func(token *string) *string {
		page := ask(c, dynamodb.NewFromConfig(c.aws).ListTables, dynamodb.ListTablesInput{ExclusiveStartTableName: token})
		c.count["AWS::DynamoDB::Table"] += len(page.TableNames)
		return page.LastEvaluatedTableName
	})
	pages(func(token *string) *string {
		page := ask(c, ssm.NewFromConfig(c.aws).DescribeParameters, ssm.DescribeParametersInput{NextToken: token})
		c.count["AWS::SSM::Parameter"] += len(page.Parameters)
		return page.NextToken
	})
	pages(func(token *string) *string {
		page := ask(c, cloudwatchlogs.NewFromConfig(c.aws).DescribeLogGroups, cloudwatchlogs.DescribeLogGroupsInput{NextToken: token})
		c.count["AWS::Logs::LogGroup"] += len(page.LogGroups)
		return page.NextToken
	})
}

func (c *counter) messaging() {
	queues, topics, rules := sqs.NewFromConfig(c.aws), sns.NewFromConfig(c.aws), eventbridge.NewFromConfig(c.aws)
	for _, url := range ask(c, queues.ListQueues, sqs.ListQueuesInput{}).QueueUrls {
		c.count[queueType]++
		has := ask(c, queues.GetQueueAttributes, sqs.GetQueueAttributesInput{QueueUrl: &url, AttributeNames: []sqstypes.QueueAttributeName{"All"}}).Attributes
		if has["VisibilityTimeout"] == editedTimeout {
			c.count[editedQueues]++
		}
		if has["Policy"] != "" {
			c.count[queuePolicyType]++
		}
	}
	c.count["AWS::SNS::Topic"] = len(ask(c, topics.ListTopics, sns.ListTopicsInput{}).Topics)
	c.count["AWS::SNS::Subscription"] = len(ask(c, topics.ListSubscriptions, sns.ListSubscriptionsInput{}).Subscriptions)
	c.count["AWS::Events::Rule"] = len(ask(c, rules.ListRules, eventbridge.ListRulesInput{}).Rules)
}

func (c *counter) functions() {
	roles, functions := iam.NewFromConfig(c.aws), lambda.NewFromConfig(c.aws)
	for _, role := range ask(c, roles.ListRoles, iam.ListRolesInput{}).Roles {
		c.count[roleType]++
		c.count[policyType] += len(ask(c, roles.ListRolePolicies, iam.ListRolePoliciesInput{RoleName: role.RoleName}).PolicyNames)
	}
	for _, f := range ask(c, functions.ListFunctions, lambda.ListFunctionsInput{}).Functions {
		c.count["AWS::Lambda::Function"]++
		policy, err := functions.GetPolicy(c.ctx, &lambda.GetPolicyInput{FunctionName: f.FunctionName})
		if err == nil {
			c.count["AWS::Lambda::Permission"] += strings.Count(aws.ToString(policy.Policy), `"Sid"`)
		} else if !errors.As(err, new(*lambdatypes.ResourceNotFoundException)) {
			c.err = errors.Join(c.err, err)
		}
	}
	c.count["AWS::Lambda::EventSourceMapping"] = len(ask(c, functions.ListEventSourceMappings, lambda.ListEventSourceMappingsInput{}).EventSourceMappings)
}

func (c *counter) apis() {
	apis := apigatewayv2.NewFromConfig(c.aws)
	for _, api := range ask(c, apis.GetApis, apigatewayv2.GetApisInput{}).Items {
		c.count["AWS::ApiGatewayV2::Api"]++
		c.count["AWS::ApiGatewayV2::Stage"] += len(ask(c, apis.GetStages, apigatewayv2.GetStagesInput{ApiId: api.ApiId}).Items)
		c.count["AWS::ApiGatewayV2::Integration"] += len(ask(c, apis.GetIntegrations, apigatewayv2.GetIntegrationsInput{ApiId: api.ApiId}).Items)
		c.count["AWS::ApiGatewayV2::Route"] += len(ask(c, apis.GetRoutes, apigatewayv2.GetRoutesInput{ApiId: api.ApiId}).Items)
	}
}

func (c *counter) restAPIs() {
	apis := apigateway.NewFromConfig(c.aws)
	for _, api := range ask(c, apis.GetRestApis, apigateway.GetRestApisInput{}).Items {
		c.count["AWS::ApiGateway::RestApi"]++
		c.count["AWS::ApiGateway::Deployment"] += len(ask(c, apis.GetDeployments, apigateway.GetDeploymentsInput{RestApiId: api.Id}).Items)
		c.count["AWS::ApiGateway::Stage"] += len(ask(c, apis.GetStages, apigateway.GetStagesInput{RestApiId: api.Id}).Item)
		for _, path := range ask(c, apis.GetResources, apigateway.GetResourcesInput{RestApiId: api.Id, Limit: aws.Int32(500)}).Items {
			c.count["AWS::ApiGateway::Method"] += len(path.ResourceMethods)
			if path.ParentId != nil { // the root comes with the API
				c.count["AWS::ApiGateway::Resource"]++
			}
		}
	}
}

// networks leaves out what comes with each VPC: its main route table, its default group and its local routes.
func (c *counter) networks() {
	network := ec2.NewFromConfig(c.aws)
	c.count["AWS::EC2::VPC"] = len(ask(c, network.DescribeVpcs, ec2.DescribeVpcsInput{}).Vpcs)
	c.count["AWS::EC2::Subnet"] = len(ask(c, network.DescribeSubnets, ec2.DescribeSubnetsInput{}).Subnets)
	c.count["AWS::EC2::EIP"] = len(ask(c, network.DescribeAddresses, ec2.DescribeAddressesInput{}).Addresses)
	for _, gateway := range ask(c, network.DescribeInternetGateways, ec2.DescribeInternetGatewaysInput{}).InternetGateways {
		c.count["AWS::EC2::InternetGateway"]++
		c.count["AWS::EC2::VPCGatewayAttachment"] += len(gateway.Attachments)
	}
	for _, gateway := range ask(c, network.DescribeNatGateways, ec2.DescribeNatGatewaysInput{}).NatGateways {
		if gateway.State != ec2types.NatGatewayStateDeleted {
			c.count["AWS::EC2::NatGateway"]++
		}
	}
	for _, group := range ask(c, network.DescribeSecurityGroups, ec2.DescribeSecurityGroupsInput{}).SecurityGroups {
		if aws.ToString(group.GroupName) != "default" {
			c.count["AWS::EC2::SecurityGroup"]++
		}
	}
	for _, table := range ask(c, network.DescribeRouteTables, ec2.DescribeRouteTablesInput{}).RouteTables {
		if slices.ContainsFunc(table.Associations, func(a ec2types.RouteTableAssociation) bool { return aws.ToBool(a.Main) }) {
			continue
		}
		c.count["AWS::EC2::RouteTable"]++
		c.count["AWS::EC2::SubnetRouteTableAssociation"] += len(table.Associations)
		for _, route := range table.Routes {
			if aws.ToString(route.GatewayId) != "local" {
				c.count["AWS::EC2::Route"]++
			}
		}
	}
}
