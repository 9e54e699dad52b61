package apigatewayv2

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// auditAPI adds what callers can reach: the API's routes and stages, and the integrations behind them. Those that API Gateway
// manages are what the API's own Target made, so they are read as its properties.
func auditAPI(ctx context.Context, c *kit.Call[api], result resource.Result, live api) (resource.Result, error) {
	add := func(kind string, id *string, props any) {
		result.Members = append(result.Members, resource.Member{
			Type: "AWS::ApiGatewayV2::" + kind, ID: aws.ToString(id), Properties: value.With(kit.Unbind(props), c.ID, "ApiId"),
		})
	}
	routes, err := routesOf(ctx, c.Cloud, &c.ID).all()
	if err != nil {
		return resource.Result{}, err
	}
	for _, r := range routes {
		if aws.ToBool(r.ApiGatewayManaged) {
			live.RouteKey = r.RouteKey
		} else {
			add("Route", r.RouteId, kit.Reshape[route](r))
		}
	}
	integrations, err := integrationsOf(ctx, c.Cloud, &c.ID).all()
	if err != nil {
		return resource.Result{}, err
	}
	for _, i := range integrations {
		if aws.ToBool(i.ApiGatewayManaged) {
			live.Target, live.CredentialsArn = i.IntegrationUri, i.CredentialsArn
		} else { // without its parameters, which may hold a credential
			add("Integration", i.IntegrationId, apigatewayv2.CreateIntegrationInput{IntegrationType: i.IntegrationType, IntegrationUri: i.IntegrationUri})
		}
	}
	stages, err := stagesOf(ctx, c.Cloud, &c.ID).all()
	if err != nil {
		return resource.Result{}, err
	}
	for _, s := range stages {
		if !aws.ToBool(s.ApiGatewayManaged) {
			add("Stage", s.StageName, apigatewayv2.CreateStageInput{StageName: s.StageName})
		}
	}
	if live.Target == nil {
		result.Unread = c.DeclaredOf("CredentialsArn", "RouteKey", "Target")
	}
	return kit.Observed(result, live), nil
}
