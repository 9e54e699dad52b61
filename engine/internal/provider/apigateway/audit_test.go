package apigateway

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/apigateway"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

func TestRealResponsesShowOnlyRealDrift(t *testing.T) {
	const service, lambda = "apigateway", "arn:aws:apigateway:us-east-1:lambda:path/2015-03-31/functions/arn:aws:lambda:us-east-1:${account}:function:"
	account := providertest.Recorded[apigateway.GetAccountOutput](t, service, "test_rest_account_update")
	stages := providertest.Recorded[apigateway.GetStagesOutput](t, service, "test_rest_stage_client_certificate_filter")
	listedStage := func(i int) map[string]any {
		return map[string]any{"GetStage": new(kit.Reshape[apigateway.GetStageOutput](stages.Item[i])), "GetAccount": account}
	}
	guarded := providertest.Recorded[apigateway.GetRestApisOutput](t, service, "test_rest_api_has_statement").Items[0]
	providertest.RunReplays(t, Providers, providertest.Replay{
		Type: apiType, ID: "rtmgxfiay5", Declared: `{"Name": "testapi", "Description": "for replacement"}`,
		Answers: map[string]any{
			"GetRestApi":   providertest.Recorded[apigateway.GetRestApiOutput](t, service, "test_rest_api_update"),
			"GetResources": providertest.Recorded[apigateway.GetResourcesOutput](t, service, "test_rest_resource_method_update"), "GetStages": stages,
		},
		Members:   []string{"5m14zq", "rtmgxfiay5|5m14zq|ANY", "rtmgxfiay5|yxv4xe21ka|ANY", "dev", "prod"},
		Otherwise: map[string]string{"Description": "", "EndpointConfiguration": `{"Types": ["REGIONAL"]}`},
	}, providertest.Replay{
		Type: apiType, ID: "jt2w8rh6ik",
		Declared: `{"Name": "c7n-test", "Policy": {"Version": "2012-10-17", "Statement": [
			{"Sid": "AllowDevEx", "Effect": "Allow", "Principal": "*", "Action": "execute-api:Invoke", "Resource": "arn:aws:execute-api:us-east-1:123456789012:*",
				"Condition": {"StringEquals": {"aws:SourceVpc": ["vpc-1a2b3c4d", "vpc-abc123"]}}},
			{"Sid": "AllowIntraAccount", "Effect": "Allow", "Principal": {"AWS": "arn:aws:iam::123456789012:root"}, "Action": "execute-api:Invoke",
				"Resource": "arn:aws:execute-api:us-east-1:123456789012:*"}]}}`,
		Answers: map[string]any{
			"GetRestApi": new(kit.Reshape[apigateway.GetRestApiOutput](guarded)), "GetResources": &apigateway.GetResourcesOutput{}, "GetStages": &apigateway.GetStagesOutput{},
		},
		Otherwise: map[string]string{"Policy": ""},
	}, providertest.Replay{
		Type: methodType, ID: "a|ovgcc9m0b7|GET",
		Declared: `{"RestApiId": "a", "ResourceId": "ovgcc9m0b7", "HttpMethod": "GET", "AuthorizationType": "AWS_IAM",
			"MethodResponses": [{"StatusCode": 200, "ResponseModels": {"application/json": "Empty"}}],
			"Integration": {"Type": "AWS", "IntegrationHttpMethod": "GET", "Uri": "arn:aws:apigateway:us-east-1:cloudcustodiantestdomain.com.ecs:action/",
				"Credentials": "` + role + `aws-ec2-spot-fleet-role", "IntegrationResponses": [{"StatusCode": "200", "ResponseTemplates": {"application/json": ""}}]}}`,
		Answers:   map[string]any{"GetMethod": providertest.Recorded[apigateway.GetMethodOutput](t, service, "test_rest_integration_update")},
		Otherwise: map[string]string{"AuthorizationType": "", "ApiKeyRequired": `true`, "MethodResponses": ""},
	}, providertest.Replay{
		Type: methodType, ID: "a|b|ANY",
		Declared: `{"RestApiId": "a", "ResourceId": "b", "HttpMethod": "ANY", "AuthorizationType": "AWS_IAM", "Integration": {"Type": "AWS_PROXY",
			"IntegrationHttpMethod": "POST", "PassthroughBehavior": "NEVER", "Uri": "` + lambda + `sphere7-dev-ApiFunction-7K03QNRVA8OD/invocations"}}`,
		Answers:   map[string]any{"GetMethod": providertest.Recorded[apigateway.GetMethodOutput](t, service, "test_rest_resource_method_update")},
		Otherwise: map[string]string{"Integration": `{"Type": "MOCK"}`},
	}, providertest.Replay{
		Type: methodType, ID: "a|b|ANY",
		Declared: `{"RestApiId": "a", "ResourceId": "b", "HttpMethod": "ANY", "MethodResponses": [{"StatusCode": "200"}], "Integration": {"Type": "AWS_PROXY",
			"IntegrationHttpMethod": "POST", "Uri": "` + lambda + `glenns_test/invocations", "IntegrationResponses": [{"StatusCode": "200", "SelectionPattern": ".*"}]}}`,
		Answers:   map[string]any{"GetMethod": providertest.Recorded[apigateway.GetMethodOutput](t, service, "test_rest_resource_method_update", 1)},
		Otherwise: map[string]string{"AuthorizationType": `"AWS_IAM"`},
	}, providertest.Replay{
		Type: stageType, ID: "latest",
		Declared: `{"RestApiId": "a", "StageName": "latest", "DeploymentId": "49ijxa", "Tags": [{"Key": "ENV", "Value": "DEV"}], "MethodSettings": [
			{"ResourcePath": "/*", "HttpMethod": "*", "LoggingLevel": "INFO", "DataTraceEnabled": true, "ThrottlingBurstLimit": 2000, "ThrottlingRateLimit": 1000}]}`,
		Answers:   map[string]any{"GetStage": providertest.Recorded[apigateway.GetStageOutput](t, service, "test_rest_stage_wafv2"), "GetAccount": account},
		Otherwise: map[string]string{"MethodSettings": `[{"ResourcePath": "/*", "HttpMethod": "*", "LoggingLevel": "INFO", "DataTraceEnabled": true}]`},
	}, providertest.Replay{
		Type: stageType, ID: "dev", Declared: `{"RestApiId": "a", "StageName": "dev", "DeploymentId": "fvliur", "ClientCertificateId": "3kxqri"}`,
		Answers: listedStage(0), Otherwise: map[string]string{"ClientCertificateId": "", "DeploymentId": `"b"`},
	}, providertest.Replay{
		Type: stageType, ID: "prod",
		Declared: `{"RestApiId": "a", "StageName": "prod", "DeploymentId": "fvliur",
			"MethodSettings": [{"ResourcePath": "/~1mytestresource", "HttpMethod": "GET", "MetricsEnabled": true}]}`,
		Answers: listedStage(1), Otherwise: map[string]string{"MethodSettings": ""},
	})
}

func TestAnAuditListsAnAPIsPathsMethodsAndStages(t *testing.T) {
	e := providertest.New(t)
	a := e.Create(Providers, apiType, `{"Name": "${name}"}`)
	e.Set("api", a.ID)
	e.Set("root", a.Attributes["RootResourceId"])
	path := e.Create(Providers, "AWS::ApiGateway::Resource", `{"RestApiId": "${api}", "ParentId": "${root}", "PathPart": "admin"}`)
	e.Set("path", path.ID)
	get := e.Create(Providers, methodType, `{"RestApiId": "${api}", "ResourceId": "${path}", "HttpMethod": "GET", "Integration": {"Type": "MOCK"}}`)
	e.Set("deployment", e.Create(Providers, deploymentType, `{"RestApiId": "${api}"}`).ID)
	a.ExpectStrays(e.Create(Providers, stageType, `{"RestApiId": "${api}", "StageName": "test", "DeploymentId": "${deployment}"}`), get, path)
}
