package apigatewayv2

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type stage struct {
	apigatewayv2.CreateStageInput
	Tags kit.Tags
}

// A throttle cannot be unset, and 0 refuses every request, so it returns to the default quota.
var stageDefaults = value.Object{
	"AutoDeploy": false, "ClientCertificateId": "", "StageVariables": blankKeys,
	"DefaultRouteSettings": value.Object{
		"DataTraceEnabled": false, "DetailedMetricsEnabled": false, "LoggingLevel": "OFF", "ThrottlingBurstLimit": "5000", "ThrottlingRateLimit": "10000",
	},
}

// accessLog is the setting as API Gateway stores it.
func accessLog(declared *types.AccessLogSettings) *types.AccessLogSettings {
	if declared == nil {
		return nil
	}
	return &types.AccessLogSettings{DestinationArn: kit.BareLogGroup(declared.DestinationArn), Format: declared.Format}
}

func createStage(ctx context.Context, c *kit.Call[stage]) (resource.Result, error) {
	in := c.New.CreateStageInput
	in.Tags, in.AccessLogSettings = c.Owned(c.New.Tags), accessLog(in.AccessLogSettings)
	if _, err := client(c.Cloud).CreateStage(ctx, &in); err != nil {
		return resource.Result{}, err
	}
	return resource.Result{ID: *in.StageName}, nil
}

func updateStage(ctx context.Context, c *kit.Call[stage]) (resource.Result, error) {
	result := resource.Result{ID: c.ID, Warnings: c.Kept("Description")}
	if err := clearStage(ctx, c); err != nil {
		return result, err
	}
	if c.Removed("DefaultRouteSettings") { // reset only what was set: an HTTP API refuses the WebSocket settings
		c.Properties = value.With(c.Properties, value.Object{}, "DefaultRouteSettings")
	}
	if delta := value.Without(c.Delta(stageDefaults), "Tags", "ApiId", "StageName"); len(delta) > 0 {
		in := apigatewayv2.UpdateStageInput{ApiId: c.New.ApiId, StageName: &c.ID}
		if err := kit.Bind(delta, &in); err != nil {
			return result, err
		}
		in.AccessLogSettings = accessLog(in.AccessLogSettings)
		if _, err := client(c.Cloud).UpdateStage(ctx, &in); err != nil {
			return result, err
		}
	}
	return result, retag(ctx, c, "/apis/"+*c.New.ApiId+"/stages/"+c.ID, c.Old.Tags, c.New.Tags)
}

// clearStage removes what UpdateStage would keep.
func clearStage(ctx context.Context, c *kit.Call[stage]) error {
	for _, key := range value.Keys(c.Old.RouteSettings) {
		was, now := kit.Unbind(c.Old.RouteSettings[key]), kit.Unbind(c.New.RouteSettings[key])
		if len(value.Keys(was, now)) > len(now) {
			_, err := client(c.Cloud).DeleteRouteSettings(ctx, &apigatewayv2.DeleteRouteSettingsInput{ApiId: c.New.ApiId, StageName: &c.ID, RouteKey: &key})
			if cloud.IgnoreMissing(err) != nil {
				return err
			}
		}
	}
	if !c.Removed("AccessLogSettings") {
		return nil
	}
	_, err := client(c.Cloud).DeleteAccessLogSettings(ctx, &apigatewayv2.DeleteAccessLogSettingsInput{ApiId: c.New.ApiId, StageName: &c.ID})
	return cloud.IgnoreMissing(err)
}

func deleteStage(ctx context.Context, c *kit.Call[stage]) (resource.Result, error) {
	return resource.Result{}, kit.Err(client(c.Cloud).DeleteStage(ctx, &apigatewayv2.DeleteStageInput{ApiId: c.New.ApiId, StageName: &c.ID}))
}

func readStage(ctx context.Context, c *kit.Call[stage]) (resource.Result, error) {
	out, err := client(c.Cloud).GetStage(ctx, &apigatewayv2.GetStageInput{ApiId: c.New.ApiId, StageName: &c.ID})
	if err != nil {
		return resource.Result{}, err
	}
	live := kit.Reshape[stage](out)
	if live.ApiId = c.New.ApiId; aws.ToBool(live.AutoDeploy) { // then API Gateway chooses the deployment
		live.DeploymentId = c.New.DeploymentId
	}
	if log, declared := live.AccessLogSettings, c.New.AccessLogSettings; log != nil && declared != nil {
		log.DestinationArn = kit.SpelledLogGroup(log.DestinationArn, declared.DestinationArn)
	}
	return kit.Observed(resource.Result{ID: c.ID}, live), nil
}

func findStage(ctx context.Context, c *kit.Call[stage]) (resource.Result, error) {
	out, err := client(c.Cloud).GetStage(ctx, &apigatewayv2.GetStageInput{ApiId: c.New.ApiId, StageName: c.New.StageName})
	if err != nil {
		return resource.Result{}, err
	}
	return resource.Result{ID: *c.New.StageName, Foreign: !c.Owns(out.Tags)}, nil
}

func stagesOf(ctx context.Context, s *cloud.Session, api *string) listing[types.Stage] {
	return func(token *string) ([]types.Stage, *string, error) {
		out, err := client(s).GetStages(ctx, &apigatewayv2.GetStagesInput{ApiId: api, NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return out.Items, out.NextToken, nil
	}
}
