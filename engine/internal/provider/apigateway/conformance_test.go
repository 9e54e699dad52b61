package apigateway

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/apigateway"
	"github.com/aws/aws-sdk-go-v2/service/apigateway/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type (
	env  = providertest.Env
	prop = providertest.Prop
	wire = providertest.Wire
)

const (
	apiType        = "AWS::ApiGateway::RestApi"
	methodType     = "AWS::ApiGateway::Method"
	deploymentType = "AWS::ApiGateway::Deployment"
	stageType      = "AWS::ApiGateway::Stage"
	accountType    = "AWS::ApiGateway::Account"
	role           = "arn:aws:iam::${account}:role/"
	handler        = "arn:aws:apigateway:${region}:lambda:path/2015-03-31/functions/arn:aws:lambda:${region}:${account}:function:"
)

func restAPI(e *env) {
	a := e.Create(Providers, apiType, `{"Name": "${name}"}`)
	e.Set("api", a.ID)
	e.Set("root", a.Attributes["RootResourceId"])
}

func deployable(e *env) {
	restAPI(e)
	e.Create(Providers, methodType, `{"RestApiId": "${api}", "ResourceId": "${root}", "HttpMethod": "GET", "Integration": {"Type": "MOCK"}}`)
}

func deployed(e *env) {
	deployable(e)
	for _, name := range []string{"a", "b"} {
		e.Set(name, e.Create(Providers, deploymentType, `{"RestApiId": "${api}"}`).ID)
	}
}

// patches is the request of an update with exactly these operations, each "op path [value]".
func patches(operation string, ops ...string) string {
	for i, op := range ops {
		parts := strings.SplitN(op, " ", 3)
		o := value.Object{"Op": parts[0], "Path": parts[1]}
		if len(parts) == 3 {
			o["Value"] = parts[2]
		}
		ops[i] = value.JSON(o)
	}
	return operation + ` {"PatchOperations": [` + strings.Join(ops, ",") + `]}`
}

// replaced is a scalar that moto drops, and that an update replaces at a path.
func replaced(noun, name, path, a, b, reset string) prop {
	return prop{Name: name, A: strconv.Quote(a), B: strconv.Quote(b), Wire: &wire{
		A: fmt.Sprintf(`Create%s {%q: %q}`, noun, name, a), B: patches("Update"+noun, "replace "+path+" "+b), Removed: patches("Update"+noun, "replace "+path+" "+reset),
	}}
}

func TestConformance(t *testing.T) {
	// moto tags only stages.
	apiStubs := map[string]any{"DeleteRestApi": providertest.Once(), "TagResource": &apigateway.TagResourceOutput{}, "UntagResource": &apigateway.UntagResourceOutput{}}
	certificate := replaced("Stage", "ClientCertificateId", "/clientCertificateId", "a", "b", "")
	certificate.Wire.A = "UpdateStage"
	providertest.RunWithReverts(t, Providers,
		providertest.Case{
			Type: apiType, Calls: 1, Attributes: `{"RestApiId": "${id}", "RootResourceId": "*"}`, Stubs: apiStubs,
			Gaps: []string{"Body", "BodyS3Location", "CloneFrom", "EndpointAccessMode", "FailOnWarnings", "Mode", "Parameters", "SecurityPolicy", "Version"},
			Props: []prop{
				{Name: "Name", A: `"${name}"`, B: `"${name}-renamed"`, Required: true},
				{Name: "ApiKeySourceType", A: `"HEADER"`, B: `"AUTHORIZER"`, Default: `"HEADER"`},
				{Name: "Description", A: `"a"`, B: `"b"`},
				{Name: "EndpointConfiguration", A: `{"Types": ["EDGE"]}`, B: `{"Types": ["REGIONAL"]}`, Default: `{"Types": ["EDGE"]}`},
				{Name: "Policy", A: providertest.Policy("execute-api:Invoke"), B: providertest.Policy("execute-api:*")},
				replaced("RestApi", "DisableExecuteApiEndpoint", "/disableExecuteApiEndpoint", "true", "false", "false"),
				replaced("RestApi", "MinimumCompressionSize", "/minimumCompressionSize", "0", "100", ""),
				{Name: "BinaryMediaTypes", A: `["image~1png"]`, B: `["*/*"]`, Required: true, Wire: &wire{
					A: `CreateRestApi {"BinaryMediaTypes": ["image/png"]}`, B: patches("UpdateRestApi", "add /binaryMediaTypes/*~1*"),
				}},
				{Name: "Tags", A: providertest.Tags.A, B: providertest.Tags.B, Wire: &wire{
					A:       `CreateRestApi {"Tags": {"team": "a", "old": "x"}}`,
					B:       `TagResource {"ResourceArn": "arn:aws:apigateway:${region}::/restapis/${id}", "Tags": {"team": "b", "new": "y"}}`,
					Removed: `UntagResource {"TagKeys": ["new", "team"]}`,
				}},
			},
		},
		providertest.Case{
			Type: "AWS::ApiGateway::Resource", Named: true, Setup: restAPI, Calls: 1, Attributes: `{"ResourceId": "${id}"}`,
			Base: `{"RestApiId": "${api}", "ParentId": "${root}", "PathPart": "{proxy+}"}`, Stubs: map[string]any{"DeleteResource": providertest.Once()},
		},
		providertest.Case{
			Type: methodType, Named: true, Setup: restAPI, Calls: 1, Base: `{"RestApiId": "${api}", "ResourceId": "${root}", "HttpMethod": "GET"}`, ID: "${api}|${root}|GET",
			Props: []prop{
				{Name: "ApiKeyRequired", A: `true`, B: `"false"`},
				{Name: "AuthorizationType", A: `"COGNITO_USER_POOLS"`, B: `"CUSTOM"`, Default: `"NONE"`},
				{Name: "AuthorizationScopes", A: `["a"]`, B: `["b"]`},
				{Name: "AuthorizerId", A: `"a"`, B: `"b"`},
				{Name: "OperationName", A: `"a"`, B: `"b"`},
				{Name: "RequestModels", A: `{"application/json": "Empty"}`, B: `{"text/plain": "Error"}`},
				{Name: "RequestParameters", A: `{"method.request.querystring.a": true}`, B: `{"method.request.header.b": "false"}`},
				{Name: "RequestValidatorId", A: `"a"`, B: `"b"`},
				{Name: "MethodResponses", A: `[{"StatusCode": "200", "ResponseParameters": {"method.response.header.a": true}}, {"StatusCode": 404}]`, B: `[{"StatusCode": "200", "ResponseModels": {"application/json": "Empty"}}]`},
				{
					Name: "Integration",
					A: `{"Type": "MOCK", "RequestTemplates": {"application/json": "{statusCode: 200}"},
						"IntegrationResponses": [{"StatusCode": "200", "ResponseParameters": {"method.response.header.a": "'*'"}}]}`,
					B: `{"Type": "AWS_PROXY", "IntegrationHttpMethod": "POST", "Uri": "` + handler + `a/invocations", "TimeoutInMillis": 5000, "Credentials": "` + role + `a"}`,
				},
			},
		},
		providertest.Case{
			Type: deploymentType, Setup: deployable, Calls: 1, Base: `{"RestApiId": "${api}"}`, Attributes: `{"DeploymentId": "${id}"}`,
			Gaps: []string{"DeploymentCanarySettings", "StageDescription", "StageName"},
			Stubs: map[string]any{"UpdateDeployment": &apigateway.UpdateDeploymentOutput{}, "GetDeployment": func(e *env, in any) any {
				out, err := apigateway.NewFromConfig(e.Direct()).GetDeployment(e.Ctx, in.(*apigateway.GetDeploymentInput))
				if cloud.Status(err) == http.StatusInternalServerError { // how moto says that it is missing
					err = resource.ErrNotFound
				}
				return providertest.Answer(out, err)
			}},
			Props: []prop{replaced("Deployment", "Description", "/description", "a", "b", "")},
		},
		providertest.Case{
			Type: stageType, Named: true, Setup: deployed, Calls: 1, Base: `{"RestApiId": "${api}", "StageName": "prod"}`, ID: "prod", Gaps: []string{"CanarySetting"},
			Props: []prop{
				{Name: "DeploymentId", A: `"${a}"`, B: `"${b}"`, Required: true},
				{Name: "AccessLogSetting", A: `{"DestinationArn": "arn:aws:logs:${region}:${account}:log-group:a", "Format": "$context.requestId"}`, B: `{"DestinationArn": "arn:aws:logs:${region}:${account}:log-group:b", "Format": "$context.requestId"}`},
				{Name: "CacheClusterEnabled", A: `true`, B: `false`, Default: `false`},
				replaced("Stage", "CacheClusterSize", "/cacheClusterSize", "1.6", "6.1", "0.5"),
				{Name: "Description", A: `"a"`, B: `"b"`},
				{Name: "TracingEnabled", A: `false`, B: `true`, Default: `false`},
				{Name: "Variables", A: `{"kept": "a", "old": "x"}`, B: `{"kept": "b", "new": "y"}`},
				replaced("Stage", "DocumentationVersion", "/documentationVersion", "a", "b", ""),
				providertest.Tags,
			},
		},
		providertest.Case{
			Type: stageType, Variant: "certificate", Named: true, Setup: deployed, Base: `{"RestApiId": "${api}", "StageName": "prod", "DeploymentId": "${a}"}`,
			Props: []prop{certificate},
		},
		providertest.Case{
			Type: stageType, Variant: "method settings", Named: true, Setup: deployed, Base: `{"RestApiId": "${api}", "StageName": "prod", "DeploymentId": "${a}"}`,
			Props: []prop{{
				Name: "MethodSettings", Required: true,
				// moto invents encryption and throttles where none are sent.
				A: `[{"ResourcePath": "/*", "HttpMethod": "*", "LoggingLevel": "INFO", "CacheDataEncrypted": false, "DataTraceEnabled": true, "MetricsEnabled": true, "ThrottlingBurstLimit": 5, "ThrottlingRateLimit": 1.5},
					{"ResourcePath": "/~1pets", "HttpMethod": "GET", "CachingEnabled": true, "CacheDataEncrypted": true, "CacheTtlInSeconds": 60, "ThrottlingBurstLimit": 7, "ThrottlingRateLimit": 3}]`,
				B:     `[{"ResourcePath": "/*", "HttpMethod": "*", "LoggingLevel": "ERROR"}, {"ResourcePath": "/~1pets", "HttpMethod": "GET", "CachingEnabled": true}]`,
				ReadB: `[{"ResourcePath": "/*", "LoggingLevel": "ERROR", "DataTraceEnabled": false, "ThrottlingBurstLimit": -1}, {"ResourcePath": "/~1pets", "CacheTtlInSeconds": 300}]`,
			}},
		},
		providertest.Case{
			Type: "AWS::ApiGateway::Authorizer", Named: true, Setup: restAPI, Calls: 1, Base: `{"RestApiId": "${api}"}`, Attributes: `{"AuthorizerId": "${id}"}`,
			Gaps: []string{"JwtConfiguration"}, Stubs: map[string]any{"DeleteAuthorizer": providertest.Once()},
			Props: []prop{
				{Name: "Name", A: `"a"`, B: `"b"`, Required: true},
				{Name: "Type", A: `"TOKEN"`, B: `"REQUEST"`, Required: true},
				{Name: "AuthType", A: `"custom"`, B: `"oauth2"`},
				{Name: "AuthorizerCredentials", A: `"` + role + `a"`, B: `"` + role + `b"`},
				{Name: "AuthorizerResultTtlInSeconds", A: `60`, B: `"120"`, Default: `300`},
				{Name: "AuthorizerUri", A: `"` + handler + `a/invocations"`, B: `"` + handler + `b/invocations"`},
				{Name: "IdentitySource", A: `"method.request.header.a"`, B: `"method.request.header.b"`},
				replaced("Authorizer", "IdentityValidationExpression", "/identityValidationExpression", "^a", "^b", ""),
			},
		},
		providertest.Case{
			Type: "AWS::ApiGateway::Authorizer", Variant: "user pools", Named: true, Setup: restAPI, Base: `{"RestApiId": "${api}", "Name": "a", "Type": "COGNITO_USER_POOLS"}`,
			Stubs: map[string]any{"DeleteAuthorizer": providertest.Once(), "UpdateAuthorizer": &apigateway.UpdateAuthorizerOutput{}},
			Props: []prop{{Name: "ProviderARNs", A: `["arn:a"]`, B: `["arn:b"]`, Required: true, Wire: &wire{
				A: `CreateAuthorizer {"ProviderARNs": ["arn:a"]}`, B: patches("UpdateAuthorizer", "add /providerARNs arn:b", "remove /providerARNs arn:a"),
			}}},
		},
		providertest.Case{
			Type: accountType, Repeatable: true, ID: "ApiGatewayAccount",
			Props: []prop{{Name: "CloudWatchRoleArn", A: `"` + role + `${name}-a"`, B: `"` + role + `${name}-b"`}},
		},
	)
}

func TestDroppedMethodSettingsAreRemoved(t *testing.T) {
	e := providertest.New(t)
	deployed(e)
	const base = `{"RestApiId": "${api}", "StageName": "prod", "DeploymentId": "${a}"`
	s := e.Create(Providers, stageType, base+`, "MethodSettings": [{"ResourcePath": "/", "HttpMethod": "GET", "MetricsEnabled": true}]}`)
	e.Check(s.Update(base + `}`))
	e.Sent(e.Calls(), patches("UpdateStage", "remove /~1/GET"))
}

func TestALostDeploymentIsNotTheOneThatAStageServes(t *testing.T) {
	e := providertest.New(t)
	r := e.Request(deploymentType, `{}`)
	deployable(e)
	r.Properties = e.Object(`{"RestApiId": "${api}"}`)
	e.Set("served", e.Create(Providers, deploymentType, `{"RestApiId": "${api}"}`).ID)
	e.Create(Providers, stageType, `{"RestApiId": "${api}", "StageName": "prod", "DeploymentId": "${served}"}`)
	if found, err := Providers[deploymentType].Find(e.Ctx, r); !cloud.Missing(err) {
		t.Errorf("got %+v, %v; want nothing found", found, err)
	}
}

func TestDeletingAnAccountLeavesAnotherStacksRole(t *testing.T) {
	e := providertest.New(t)
	ours := e.Create(Providers, accountType, `{"CloudWatchRoleArn": "`+role+`ours"}`)
	theirs := e.Create(Providers, accountType, `{"CloudWatchRoleArn": "`+role+`theirs"}`)
	e.Check(ours.Delete())
	theirs.Expect(`{"CloudWatchRoleArn": "` + role + `theirs"}`)
}

func TestAThrottledDeleteWaitsItsTurn(t *testing.T) {
	e := providertest.New(t)
	a := e.Create(Providers, apiType, `{"Name": "${name}"}`)
	e.Stub("DeleteRestApi", &types.TooManyRequestsException{})
	if result, err := Providers[apiType].Delete(e.Ctx, a.Request); err != nil || result.Handle == "" || result.RetryAfter < apiInterval {
		t.Errorf("got %+v, %v; want a wait", result, err)
	}
	e.Stub("DeleteRestApi", nil)
}

func TestAPolicyIsReadAsItWasDeclared(t *testing.T) {
	e := providertest.New(t)
	const props = `{"Name": "${name}", "Policy": {"Statement": [{"Resource": "execute-api:/*"}]}}`
	a := e.Create(Providers, apiType, props)
	e.Stub("GetRestApi", &apigateway.GetRestApiOutput{Name: &e.Name, Policy: new(`{\"Statement\":[{\"Resource\":\"` + e.Cloud.ARN("execute-api", a.ID) + `\/*\"}]}`)})
	a.Expect(props)
}

func TestAnAPIsListsArePatchedAgainstWhatIsLive(t *testing.T) {
	e := providertest.New(t)
	a := e.Create(Providers, apiType, `{"Name": "${name}", "BinaryMediaTypes": ["image/png", "image/gif"], "EndpointConfiguration": {"Types": ["PRIVATE"], "VpcEndpointIds": ["vpce-a"]}}`)
	e.Stub("GetRestApi", &apigateway.GetRestApiOutput{
		BinaryMediaTypes:      []string{"image/png", "image/jpeg", "by/hand"},
		EndpointConfiguration: &types.EndpointConfiguration{Types: []types.EndpointType{types.EndpointTypePrivate}, VpcEndpointIds: []string{"vpce-a"}},
	})
	e.Stub("UpdateRestApi", &apigateway.UpdateRestApiOutput{})
	e.Check(a.Update(`{"Name": "${name}", "BinaryMediaTypes": ["image/jpeg"], "EndpointConfiguration": {"Types": ["PRIVATE"], "VpcEndpointIds": ["vpce-b"]}}`))
	e.Sent(e.Calls(), patches("UpdateRestApi", "remove /binaryMediaTypes/image~1png",
		"add /endpointConfiguration/vpcEndpointIds vpce-b", "remove /endpointConfiguration/vpcEndpointIds vpce-a"))
}

func TestAnAccessLogGroupIsSentWithoutItsStarAndReadAsDeclared(t *testing.T) {
	e := providertest.New(t)
	deployed(e)
	const group = "arn:aws:logs:${region}:${account}:log-group:a"
	const props = `{"RestApiId": "${api}", "StageName": "prod", "DeploymentId": "${a}",
		"AccessLogSetting": {"DestinationArn": "` + group + `:*", "Format": "$context.requestId"}}`
	s := e.Create(Providers, stageType, props)
	e.Sent(e.Calls(), patches("UpdateStage",
		"replace /accessLogSettings/destinationArn "+group, "replace /accessLogSettings/format $context.requestId"))
	s.Expect(props)
}
