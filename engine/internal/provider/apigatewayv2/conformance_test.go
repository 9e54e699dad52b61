package apigatewayv2

import (
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

type (
	env  = providertest.Env
	prop = providertest.Prop
	wire = providertest.Wire
)

const (
	apiType = "AWS::ApiGatewayV2::Api"
	role    = "arn:aws:iam::${account}:role/"
	handler = "arn:aws:lambda:${region}:${account}:function:"
)

func httpAPI(e *env) {
	e.Set("api", e.Create(Providers, apiType, `{"Name": "${name}", "ProtocolType": "HTTP"}`).ID)
}

func text(name string) prop { return prop{Name: name, A: `"a"`, B: `"b"`, Default: `""`} }

// kept is a text that API Gateway cannot reset.
func kept(name string) prop { return prop{Name: name, A: `"a"`, B: `"b"`, Default: `"b"`, Stays: true} }

func TestConformance(t *testing.T) {
	onAPI := func(p prop) prop { return p.Sent("CreateApi", "UpdateApi") }
	onStage := func(p prop) prop { return p.Sent("CreateStage", "UpdateStage") }
	providertest.RunWithReverts(t, Providers,
		providertest.Case{
			Type: apiType, Calls: 1, Base: `{"ProtocolType": "HTTP"}`, Gaps: []string{"BasePath", "Body", "BodyS3Location", "FailOnWarnings"},
			Attributes: `{"ApiId": "${id}", "ApiEndpoint": "*", "ExecuteApiArn": "arn:aws:execute-api:${region}:${account}:${id}"}`,
			Props: []prop{
				{Name: "Name", A: `"${name}"`, B: `"${name}-renamed"`, Required: true},
				{Name: "ApiKeySelectionExpression", A: `"$request.header.x-api-key"`, B: `"$context.authorizer.usageIdentifierKey"`, Default: `"$request.header.x-api-key"`},
				{Name: "RouteSelectionExpression", A: `"$request.body.a"`, B: `"$request.body.b"`, Default: `"$request.method $request.path"`},
				{Name: "CorsConfiguration", A: `{"AllowOrigins": ["https://a.example"], "MaxAge": 60}`, B: `{"AllowOrigins": ["https://b.example"], "AllowMethods": ["GET"]}`},
				{Name: "DisableExecuteApiEndpoint", A: `false`, B: `true`, Default: `false`},
				{Name: "DisableSchemaValidation", A: `false`, B: `true`, Default: `false`},
				text("Description"), text("Version"), onAPI(text("CredentialsArn")),
				onAPI(prop{Name: "IpAddressType", A: `"ipv4"`, B: `"dualstack"`, Default: `"ipv4"`}),
				onAPI(prop{Name: "RouteKey", A: `"GET /a"`, B: `"GET /b"`, Default: `"$default"`}),
				onAPI(prop{Name: "Target", A: `"` + handler + `a"`, B: `"` + handler + `b"`, Required: true}),
				providertest.TagMap,
			},
		},
		providertest.Case{
			Type: "AWS::ApiGatewayV2::Authorizer", Named: true, Setup: httpAPI, Calls: 1, Base: `{"ApiId": "${api}", "AuthorizerType": "REQUEST"}`, Attributes: `{"AuthorizerId": "${id}"}`,
			Stubs: listedAuthorizers(),
			Props: []prop{
				{Name: "Name", A: `"a"`, B: `"b"`, Required: true},
				{Name: "AuthorizerPayloadFormatVersion", A: `"1.0"`, B: `"2.0"`, Required: true},
				{Name: "AuthorizerResultTtlInSeconds", A: `60`, B: `"120"`, Default: `0`},
				{Name: "EnableSimpleResponses", A: `false`, B: `true`, Default: `false`},
				{Name: "IdentitySource", A: `["$request.header.a"]`, B: `["$request.header.b"]`, Default: `["$request.header.b"]`, Stays: true},
				{Name: "JwtConfiguration", A: `{"Audience": ["a"], "Issuer": "https://a.example"}`, B: `{"Audience": ["b"], "Issuer": "https://b.example"}`, Default: `{"Audience": ["b"]}`, Stays: true},
				text("AuthorizerCredentialsArn"), text("AuthorizerUri"), text("IdentityValidationExpression"),
			},
		},
		providertest.Case{
			Type: "AWS::ApiGatewayV2::Integration", Setup: httpAPI, Calls: 1, Base: `{"ApiId": "${api}", "IntegrationType": "HTTP_PROXY"}`, Attributes: `{"IntegrationId": "${id}"}`,
			Props: []prop{
				{Name: "ConnectionType", A: `"INTERNET"`, B: `"VPC_LINK"`, Default: `"INTERNET"`},
				{Name: "ContentHandlingStrategy", A: `"CONVERT_TO_TEXT"`, B: `"CONVERT_TO_BINARY"`, Required: true},
				{Name: "PassthroughBehavior", A: `"NEVER"`, B: `"WHEN_NO_TEMPLATES"`, Default: `"WHEN_NO_MATCH"`},
				{Name: "PayloadFormatVersion", A: `"1.0"`, B: `"2.0"`, Default: `"1.0"`},
				{Name: "RequestParameters", A: `{"overwrite:path": "/a"}`, B: `{"overwrite:path": "/b"}`},
				{Name: "RequestTemplates", A: `{"default": "a"}`, B: `{"default": "b"}`},
				{
					Name: "ResponseParameters",
					A:    `{"200": {"ResponseParameters": [{"Destination": "overwrite:header.a", "Source": "a"}]}}`,
					B:    `{"200": {"ResponseParameters": [{"Destination": "overwrite:header.a", "Source": "b"}]}}`,
				},
				{Name: "TimeoutInMillis", A: `1000`, B: `"2000"`, Default: `30000`},
				{Name: "TlsConfig", A: `{"ServerNameToVerify": "a.example"}`, B: `{"ServerNameToVerify": "b.example"}`},
				text("ConnectionId"), text("CredentialsArn"), kept("IntegrationMethod"), kept("IntegrationUri"), text("TemplateSelectionExpression"),
			},
		},
		providertest.Case{
			Type: "AWS::ApiGatewayV2::Integration", Variant: "described", Setup: httpAPI, Unconfirmed: true,
			Base:  `{"ApiId": "${api}", "IntegrationType": "AWS_PROXY", "IntegrationSubtype": "SQS-SendMessage", "CredentialsArn": "` + role + `a", "RequestParameters": {"QueueUrl": "q"}}`,
			Props: []prop{text("Description")},
		},
		providertest.Case{
			Type: "AWS::ApiGatewayV2::Route", Named: true, Setup: httpAPI, Calls: 1, Base: `{"ApiId": "${api}"}`, Attributes: `{"RouteId": "${id}"}`,
			Props: []prop{
				{Name: "RouteKey", A: `"GET /a"`, B: `"GET /b"`, Required: true},
				{Name: "ApiKeyRequired", A: `false`, B: `true`, Default: `false`},
				prop{Name: "AuthorizationScopes", A: `["a"]`, B: `["b"]`, Default: providertest.Empty}.ResetBy("UpdateRoute"),
				{Name: "AuthorizationType", A: `"JWT"`, B: `"AWS_IAM"`, Default: `"NONE"`},
				{Name: "RequestModels", A: `{"default": "a"}`, B: `{"default": "b"}`},
				{Name: "RequestParameters", A: `{"route.request.header.a": {"Required": true}}`, B: `{"route.request.header.b": {"Required": true}}`},
				text("AuthorizerId"), text("ModelSelectionExpression").ResetBy("UpdateRoute"),
				text("OperationName"), text("RouteResponseSelectionExpression"), kept("Target"),
			},
		},
		providertest.Case{
			Type: "AWS::ApiGatewayV2::Stage", Named: true, Setup: httpAPI, Calls: 1, Base: `{"ApiId": "${api}", "StageName": "$default"}`, ID: "$default", Gaps: []string{"AccessPolicyId"},
			Stubs: map[string]any{
				"UpdateStage": &apigatewayv2.UpdateStageOutput{}, "DeleteAccessLogSettings": &apigatewayv2.DeleteAccessLogSettingsOutput{},
				"DeleteRouteSettings": &apigatewayv2.DeleteRouteSettingsOutput{}, "TagResource": &apigatewayv2.TagResourceOutput{}, "UntagResource": &apigatewayv2.UntagResourceOutput{},
			},
			Props: []prop{
				{Name: "AccessLogSettings", A: `{"DestinationArn": "arn:a:*", "Format": "f"}`, B: `{"DestinationArn": "arn:b:*", "Format": "f"}`, Wire: &wire{
					A: `CreateStage {"AccessLogSettings": {"DestinationArn": "arn:a"}}`, B: `UpdateStage {"AccessLogSettings": {"DestinationArn": "arn:b"}}`, Removed: "DeleteAccessLogSettings",
				}},
				{Name: "RouteSettings", A: `{"GET /": {"ThrottlingBurstLimit": 1}}`, B: `{"GET /": {"ThrottlingBurstLimit": 2}}`, Wire: &wire{
					A:       `CreateStage {"RouteSettings": {"GET /": {"ThrottlingBurstLimit": 1}}}`,
					B:       `UpdateStage {"RouteSettings": {"GET /": {"ThrottlingBurstLimit": 2}}}`,
					Removed: `DeleteRouteSettings {"RouteKey": "GET /"}`,
				}},
				onStage(prop{Name: "AutoDeploy", A: `false`, B: `true`, Default: `false`}),
				onStage(prop{Name: "DefaultRouteSettings", A: `{"ThrottlingRateLimit": 1}`, B: `{"ThrottlingRateLimit": 2}`, Default: `{"ThrottlingRateLimit": 10000, "LoggingLevel": null}`}),
				onStage(prop{Name: "DeploymentId", A: `"a"`, B: `"b"`, Required: true}),
				onStage(prop{Name: "StageVariables", A: `{"v": "a"}`, B: `{"v": "b"}`, Default: `{"v": ""}`}),
				onStage(text("ClientCertificateId")), onStage(prop{Name: "Description", A: `"a"`, B: `"b"`, Required: true}),
				{Name: "Tags", A: providertest.TagMap.A, B: providertest.TagMap.B, Wire: &wire{
					A:       `CreateStage {"Tags": {"team": "a"}}`,
					B:       `TagResource {"ResourceArn": "arn:aws:apigateway:${region}::/apis/${api}/stages/$default", "Tags": {"team": "b", "new": "y"}}`,
					Removed: `UntagResource {"TagKeys": ["new", "team"]}`,
				}},
			},
		},
	)
}

// listedAuthorizers answers GetAuthorizers, which moto lacks, from the creates and deletes.
func listedAuthorizers() map[string]any {
	last := map[*env][]types.Authorizer{}
	return map[string]any{
		"CreateAuthorizer": func(e *env, in any) any {
			out, err := apigatewayv2.NewFromConfig(e.Direct()).CreateAuthorizer(e.Ctx, in.(*apigatewayv2.CreateAuthorizerInput))
			last[e] = append(last[e], kit.Reshape[types.Authorizer](out))
			return providertest.Answer(out, err)
		},
		"DeleteAuthorizer": func(e *env, in any) any {
			last[e] = slices.DeleteFunc(last[e], func(a types.Authorizer) bool {
				return *a.AuthorizerId == *in.(*apigatewayv2.DeleteAuthorizerInput).AuthorizerId
			})
			return nil
		},
		"GetAuthorizers": func(e *env, _ any) any { return &apigatewayv2.GetAuthorizersOutput{Items: last[e]} },
	}
}

func TestAResetThatAPIGatewayRefusesIsNotSent(t *testing.T) {
	e := providertest.New(t)
	httpAPI(e)
	e.Stub("UpdateStage", &apigatewayv2.UpdateStageOutput{})
	for _, c := range []struct{ kind, base, removed string }{
		{"Route", `"RouteKey": "GET /"`, `"Target": "integrations/a"`},
		{"Integration", `"IntegrationType": "HTTP_PROXY"`, `"IntegrationUri": "https://a.example", "IntegrationMethod": "GET"`},
		{"Authorizer", `"Name": "a", "AuthorizerType": "JWT"`, `"EnableSimpleResponses": false, "IdentitySource": ["$request.header.a"]`},
		{"Stage", `"StageName": "a"`, `"Description": "a"`},
	} {
		base := `{"ApiId": "${api}", ` + c.base
		part := e.Create(Providers, "AWS::ApiGatewayV2::"+c.kind, base+`, `+c.removed+`}`)
		e.Calls()
		e.Check(part.Update(base + `}`))
		for _, call := range e.Calls() {
			for name := range e.Object(`{` + c.removed + `}`) {
				if v, sent := call.Input[name]; sent {
					t.Errorf("%s has %s = %v", call.Operation, name, v)
				}
			}
		}
		if len(part.Warnings) == 0 {
			t.Errorf("%s: no warning says that a value stays", c.kind)
		}
	}
}
