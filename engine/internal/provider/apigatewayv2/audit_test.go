package apigatewayv2

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

const stageType = "AWS::ApiGatewayV2::Stage"

func TestRealResponsesShowOnlyRealDrift(t *testing.T) {
	// The recordings file this service's stages under the other's name.
	stages := providertest.Recorded[apigatewayv2.GetStagesOutput](t, "apigateway", "test_apigwv2_stage_query")
	webSocket := providertest.Recorded[apigatewayv2.GetApisOutput](t, "apigatewayv2", "test_apigwv2_stage_query").Items[1]
	providertest.RunReplays(t, Providers, providertest.Replay{
		Type: apiType, ID: "jp020k3s47",
		Declared: `{"Name": "c7n-test", "ProtocolType": "HTTP", "Description": "updated description", "CorsConfiguration": {"MaxAge": 60}, "Target": "https://a.example"}`,
		Answers: map[string]any{
			"GetApi":          providertest.Recorded[apigatewayv2.GetApiOutput](t, "apigatewayv2", "test_apigwv2_api_update"),
			"GetRoutes":       &apigatewayv2.GetRoutesOutput{Items: []types.Route{{ApiGatewayManaged: new(true), RouteKey: new("$default")}}},
			"GetIntegrations": &apigatewayv2.GetIntegrationsOutput{Items: []types.Integration{{ApiGatewayManaged: new(true), IntegrationUri: new("https://a.example")}}},
			"GetStages":       &apigatewayv2.GetStagesOutput{Items: []types.Stage{{ApiGatewayManaged: new(true), StageName: new("$default")}}},
		},
		Otherwise: map[string]string{"CorsConfiguration": "", "DisableExecuteApiEndpoint": `true`},
	}, providertest.Replay{
		Type: apiType, ID: "zzc87ypck1", Declared: `{"Name": "example-api-allowed-sheepdog", "ProtocolType": "WEBSOCKET", "RouteSelectionExpression": "$request.body.action"}`,
		Answers: map[string]any{
			"GetApi": new(kit.Reshape[apigatewayv2.GetApiOutput](webSocket)), "GetStages": stages,
			"GetRoutes": &apigatewayv2.GetRoutesOutput{}, "GetIntegrations": &apigatewayv2.GetIntegrationsOutput{},
		},
		Members: []string{"example-api-allowed-sheepdog"},
	}, providertest.Replay{
		Type: stageType, ID: "$default", Declared: `{"ApiId": "a", "StageName": "$default", "Description": "new description"}`,
		Answers:   map[string]any{"GetStage": providertest.Recorded[apigatewayv2.GetStageOutput](t, "apigateway", "test_apigwv2_stage_update")},
		Otherwise: map[string]string{"AutoDeploy": `true`},
	}, providertest.Replay{
		Type: stageType, ID: "example-api-allowed-sheepdog", Declared: `{"ApiId": "a", "StageName": "example-api-allowed-sheepdog", "Tags": {"Env": "Dev"}}`,
		Answers:   map[string]any{"GetStage": new(kit.Reshape[apigatewayv2.GetStageOutput](stages.Items[0]))},
		Otherwise: map[string]string{"Tags": `{"Env": "Prod"}`, "DefaultRouteSettings": `{"LoggingLevel": "INFO"}`},
	})
}

func TestAnAuditListsAnAPIsRoutesIntegrationsAndStages(t *testing.T) {
	e := providertest.New(t)
	a := e.Create(Providers, apiType, `{"Name": "${name}", "ProtocolType": "HTTP"}`)
	e.Set("api", a.ID)
	a.ExpectStrays(
		e.Create(Providers, "AWS::ApiGatewayV2::Route", `{"ApiId": "${api}", "RouteKey": "GET /admin"}`),
		e.Create(Providers, "AWS::ApiGatewayV2::Integration", `{"ApiId": "${api}", "IntegrationType": "HTTP_PROXY", "IntegrationUri": "https://a.example"}`),
		e.Create(Providers, stageType, `{"ApiId": "${api}", "StageName": "test"}`),
	)
}
