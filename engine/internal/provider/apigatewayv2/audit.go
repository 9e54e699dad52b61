package apigatewayv2

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// auditAPI adds what callers can reach: the API's routes and stages, and the integrations behind them. Those that API Gateway
// manages are what the API's own Target made, so they are read as its properties.
func auditAPI(ctx context.Context, c *kit.Call[api], result resource.Result, live api) (resource.Result, error) {
	const routeType, integrationType, stageType = "AWS::ApiGatewayV2::Route", "AWS::ApiGatewayV2::Integration", "AWS::ApiGatewayV2::Stage"
	var survey kit.Survey
	survey.Read(routeType, func() error {
		routes, err := routesOf(ctx, c.Cloud, &c.ID).all()
		for _, r := range routes {
			if aws.ToBool(r.ApiGatewayManaged) {
				live.RouteKey = r.RouteKey
				continue
			}
			props := kit.Reshape[route](r)
			props.ApiId = &c.ID
			survey.Found(routeType, aws.ToString(r.RouteId), props)
		}
		return err
	})
	survey.Read(integrationType, func() error {
		integrations, err := integrationsOf(ctx, c.Cloud, &c.ID).all()
		for _, i := range integrations {
			if aws.ToBool(i.ApiGatewayManaged) {
				live.Target, live.CredentialsArn = i.IntegrationUri, i.CredentialsArn
				continue
			}
			// Not its parameters, which may hold a credential.
			props := apigatewayv2.CreateIntegrationInput{ApiId: &c.ID, IntegrationType: i.IntegrationType, IntegrationUri: i.IntegrationUri}
			survey.Found(integrationType, aws.ToString(i.IntegrationId), props)
		}
		return err
	})
	survey.Read(stageType, func() error {
		stages, err := stagesOf(ctx, c.Cloud, &c.ID).all()
		for _, s := range stages {
			if !aws.ToBool(s.ApiGatewayManaged) {
				survey.Found(stageType, aws.ToString(s.StageName), apigatewayv2.CreateStageInput{ApiId: &c.ID, StageName: s.StageName})
			}
		}
		return err
	})
	if live.Target == nil {
		survey.Unread(c.DeclaredOf("CredentialsArn", "RouteKey", "Target")...)
	}
	return survey.Onto(kit.Observed(result, live))
}
