package sandbox_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/sandbox"
)

var expanding = []types.Capability{types.CapabilityCapabilityIam, types.CapabilityCapabilityAutoExpand}

func (f *stacks) expand(name, template string, capabilities ...types.Capability) error {
	_, err := f.CreateStack(f.ctx, &cloudformation.CreateStackInput{StackName: &name, TemplateBody: &template, Capabilities: capabilities})
	return err
}

func (f *stacks) functions() int {
	return len(must(cloud.Client(f.aws, lambda.NewFromConfig).ListFunctions(f.ctx, nil)).Functions)
}

const (
	sam        = `"Transform": "AWS::Serverless-2016-10-31"`
	appOutputs = `"Outputs": {"Arn": {"Value": {"Fn::GetAtt": ["App", "Outputs.RotationLambdaARN"]}}}`
	hosted     = `"Schedule": {"Type": "AWS::SecretsManager::RotationSchedule",
		"Properties": {"SecretId": "db", "HostedRotationLambda": {"RotationType": "MySQLSingleUser"}}}`
)

func application(name string) string {
	return `"App": {"Type": "AWS::Serverless::Application", "Properties": {"Parameters": {"endpoint": "e", "functionName": "rotate"},
		"Location": {"ApplicationId": "arn:aws:serverlessrepo:us-east-1:297356227824:applications/` + name + `", "SemanticVersion": "1.1.0"}}}`
}

func TestTransformsMakeNestedStacks(t *testing.T) {
	f := newStacks(t, sandbox.Options{})
	rotation := body(application("SecretsManagerRDSMySQLRotationSingleUser"), sam, appOutputs)
	for want, err := range map[string]error{
		"CAPABILITY_AUTO_EXPAND": f.expand("a", rotation, types.CapabilityCapabilityIam),
		"Unrecognized resource":  f.expand("a", body(application("Any")), expanding...),
		"No transform named":     f.expand("a", body(hosted, `"Transform": "Macro"`), expanding...),
		"non alphanumeric":       f.expand("a", body(hosted, `"Outputs": {"A.B": {"Value": "x"}}`)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	must(0, f.expand("noiam", rotation, types.CapabilityCapabilityAutoExpand))
	f.ends("noiam", types.StackStatusRollbackComplete, "CAPABILITY_IAM")
	must(0, f.expand("plain", body(hosted)))
	f.ends("plain", types.StackStatusRollbackComplete, "must use the AWS::SecretsManager transform")
	must(0, f.expand("other", body(application("Other"), sam), expanding...))
	f.ends("other", types.StackStatusRollbackComplete, "does not serve the application")

	must(0, f.expand("app", rotation, expanding...))
	must(0, f.expand("hosted", body(hosted, `"Transform": ["AWS::SecretsManager-2024-09-16"]`), expanding...))
	app, schedule := f.ends("app", types.StackStatusCreateComplete, ""), f.ends("hosted", types.StackStatusCreateComplete, "")
	if arn := *app.Outputs[0].OutputValue; !strings.HasSuffix(arn, ":function:rotate") || f.functions() != 2 {
		t.Errorf("the output is %s, and there are %d functions", arn, f.functions())
	}
	for stage, want := range map[types.TemplateStage]string{"": "AWS::CloudFormation::Stack", "Original": "AWS::Serverless::Application"} {
		if got := must(f.GetTemplate(f.ctx, &cloudformation.GetTemplateInput{StackName: app.StackId, TemplateStage: stage})); !strings.Contains(*got.TemplateBody, want) {
			t.Errorf("the template at stage %q is %s", stage, *got.TemplateBody)
		}
	}
	for _, id := range []string{*app.StackId, *schedule.StackId} {
		f.remove(id)
		f.ends(id, types.StackStatusDeleteComplete, "")
	}
	if n := f.functions(); n != 0 {
		t.Errorf("%d functions are left", n)
	}
}

func TestWhatLiesOutsideAStackIsSimulated(t *testing.T) {
	f := newStacks(t, sandbox.Options{Simulate: true})
	must(0, f.expand("all", body(application("Other")+`, "Monitor": {"Type": "Acme::Watch::Monitor"},
		"Nested": {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": "https://theirs.s3.amazonaws.com/t.json", "Parameters": {"A": "b"}}}`,
		sam, appOutputs), expanding...))
	s := f.ends("all", types.StackStatusCreateComplete, "")
	if arn := *s.Outputs[0].OutputValue; !strings.HasPrefix(arn, "arn:") {
		t.Errorf("the output is %s", arn)
	}
	f.remove("all")
	f.ends(*s.StackId, types.StackStatusDeleteComplete, "")
}

func TestAStackPolicyStopsAReplacement(t *testing.T) {
	f := newStacks(t, sandbox.Options{})
	must(f.CreateStack(f.ctx, &cloudformation.CreateStackInput{
		StackName: new("a"), TemplateBody: new(body(queueRow("Q", ""))),
		StackPolicyBody: new(`{"Statement": [{"Effect": "Allow", "Principal": "*", "Action": "Update:*", "Resource": "*"},
			{"Effect": "Deny", "Principal": "*", "Action": ["Update:Replace"], "Resource": "LogicalResourceId/Q"}]}`),
	}))
	f.settled("a")
	must(0, f.update("a", body(queueRow("Q", `"DelaySeconds": 1`))))
	f.ends("a", types.StackStatusUpdateComplete, "")
	must(0, f.update("a", body(queueRow("Q", `"QueueName": "other"`))))
	f.ends("a", types.StackStatusUpdateRollbackComplete, "denied by stack policy")
	_, err := f.ContinueUpdateRollback(f.ctx, &cloudformation.ContinueUpdateRollbackInput{StackName: new("a")})
	if err == nil || !strings.Contains(err.Error(), "UPDATE_ROLLBACK_FAILED") {
		t.Errorf("continuing a rollback that has ended: %v", err)
	}
}

func TestCodeDeployMovesAnAliasUnlessAnAlarmFires(t *testing.T) {
	f := newStacks(t, sandbox.Options{})
	alias := func(version int, group string) string {
		return body(fmt.Sprintf(`"Alias": {"Type": "AWS::Lambda::Alias", "Properties": {"FunctionName": "f", "Name": "live", "FunctionVersion": "%d"},
			"UpdatePolicy": {"CodeDeployLambdaAliasUpdate": {"ApplicationName": "app", "DeploymentGroupName": %q}}}`, version, group))
	}
	f.create("group", body(`"Group": {"Type": "AWS::CodeDeploy::DeploymentGroup", "Properties": {"ApplicationName": "app", "DeploymentGroupName": "canary",
		"ServiceRoleArn": "role", "AlarmConfiguration": {"Enabled": true, "Alarms": [{"Name": {"Ref": "Errors"}}]}}},
		"Errors": {"Type": "AWS::CloudWatch::Alarm", "Properties": {"AlarmName": "errors", "ComparisonOperator": "GreaterThanThreshold", "EvaluationPeriods": 1}}`))
	f.create("alias", alias(1, "absent"))
	if err := f.update("alias", alias(1, "canary")); err == nil || !strings.Contains(err.Error(), "No updates") {
		t.Errorf("a change of the policy alone: %v", err)
	}
	must(0, f.update("alias", alias(2, "absent")))
	f.ends("alias", types.StackStatusUpdateRollbackComplete, "No Deployment Group")
	must(0, f.update("alias", alias(2, "canary")))
	f.ends("alias", types.StackStatusUpdateComplete, "CodeDeploy deployment started")
	must(cloud.Client(f.aws, cloudwatch.NewFromConfig).SetAlarmState(f.ctx, &cloudwatch.SetAlarmStateInput{
		AlarmName: new("errors"), StateValue: "ALARM", StateReason: new("test"),
	}))
	must(0, f.update("alias", alias(3, "canary")))
	f.ends("alias", types.StackStatusUpdateRollbackComplete, "Activated alarms: [errors]")
}
