package main

import (
	"errors"
	"reflect"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
)

// greeting is a stack with one parameter in SSM, whose value is a template parameter.
const greeting = `{
	"Parameters": {"Text": {"Type": "String", "Default": "hello"}},
	"Resources": {"Greeting": {"Type": "AWS::SSM::Parameter", "Properties": {"Name": "/greeting", "Type": "String", "Value": {"Ref": "Text"}}}},
	"Outputs": {"Said": {"Value": {"Ref": "Text"}, "Export": {"Name": "said"}}}}`

// queueThenGreeting creates the parameter only once the queue exists.
const queueThenGreeting = `{"Resources": {
	"Queue": {"Type": "AWS::SQS::Queue"},
	"Greeting": {"Type": "AWS::SSM::Parameter", "DependsOn": "Queue", "Properties": {"Name": "/greeting", "Type": "String", "Value": "hello"}}}}`

const absent = "(absent)"

// greets checks the value of /greeting in the sandbox.
func (u *user) greets(want string) {
	u.Helper()
	got := absent
	out, err := ssm.NewFromConfig(u.cloud.Config()).GetParameter(u.Context(), &ssm.GetParameterInput{Name: new("/greeting")})
	if _, missing := errors.AsType[*ssmtypes.ParameterNotFound](err); !missing {
		got = *must(out, err).Parameter.Value
	}
	if got != want {
		u.Fatalf("/greeting is %q, want %q", got, want)
	}
}

func (u *user) setGreeting(text string) {
	must(ssm.NewFromConfig(u.cloud.Config()).PutParameter(u.Context(), &ssm.PutParameterInput{
		Name: new("/greeting"), Value: &text, Type: ssmtypes.ParameterTypeString, Overwrite: new(true),
	}))
}

func (u *user) queues() []string {
	return must(sqs.NewFromConfig(u.cloud.Config()).ListQueues(u.Context(), nil)).QueueUrls
}

// holdings counts what the services themselves list, by resource type.
func holdings(t *testing.T, config aws.Config) map[string]int {
	ctx, functions, apis, roles := t.Context(), lambda.NewFromConfig(config), apigatewayv2.NewFromConfig(config), iam.NewFromConfig(config)
	held := map[string]int{
		"AWS::SQS::Queue":                 len(must(sqs.NewFromConfig(config).ListQueues(ctx, nil)).QueueUrls),
		"AWS::SNS::Topic":                 len(must(sns.NewFromConfig(config).ListTopics(ctx, nil)).Topics),
		"AWS::SNS::Subscription":          len(must(sns.NewFromConfig(config).ListSubscriptions(ctx, nil)).Subscriptions),
		"AWS::DynamoDB::Table":            len(must(dynamodb.NewFromConfig(config).ListTables(ctx, nil)).TableNames) - 1, // the lock table
		"AWS::Lambda::Function":           len(must(functions.ListFunctions(ctx, nil)).Functions),
		"AWS::Lambda::EventSourceMapping": len(must(functions.ListEventSourceMappings(ctx, nil)).EventSourceMappings),
		"AWS::Events::Rule":               len(must(eventbridge.NewFromConfig(config).ListRules(ctx, nil)).Rules),
	}
	for _, role := range must(roles.ListRoles(ctx, nil)).Roles {
		held["AWS::IAM::Role"]++
		held["AWS::IAM::Policy"] += len(must(roles.ListRolePolicies(ctx, &iam.ListRolePoliciesInput{RoleName: role.RoleName})).PolicyNames)
	}
	for _, api := range must(apis.GetApis(ctx, nil)).Items {
		held["AWS::ApiGatewayV2::Api"]++
		held["AWS::ApiGatewayV2::Route"] += len(must(apis.GetRoutes(ctx, &apigatewayv2.GetRoutesInput{ApiId: api.ApiId})).Items)
		held["AWS::ApiGatewayV2::Stage"] += len(must(apis.GetStages(ctx, &apigatewayv2.GetStagesInput{ApiId: api.ApiId})).Items)
		held["AWS::ApiGatewayV2::Integration"] += len(must(apis.GetIntegrations(ctx, &apigatewayv2.GetIntegrationsInput{ApiId: api.ApiId})).Items)
	}
	return held
}

// holdsServerless checks that each resource of the serverless workload exists, and none twice.
// The services' lists would show a duplicate, and drift reads every recorded resource.
func (u *user) holdsServerless(config aws.Config) {
	u.Helper()
	recorded := map[string]int{}
	for _, r := range printed[[]struct{ ResourceType, Condition string }](u.run(0, "state", "resources", "Serverless", "--json")) {
		recorded[r.ResourceType+r.Condition]++
	}
	for typ, n := range holdings(u.T, config) {
		if n != recorded[typ] {
			u.Errorf("the sandbox has %d of %s, and state %d", n, typ, recorded[typ])
		}
	}
	u.run(0, "drift", "Serverless").says("Stack Serverless (us-east-1): ", " in sync", "No drift.")
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}
