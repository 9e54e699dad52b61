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

type route struct{ apigatewayv2.CreateRouteInput }

var routeDefaults = value.Object{
	"ApiKeyRequired": false, "AuthorizationScopes": []any{}, "AuthorizationType": "NONE", "AuthorizerId": "", "ModelSelectionExpression": "",
	"OperationName": "", "RequestModels": blankKeys, "RouteResponseSelectionExpression": "",
}

func createRoute(ctx context.Context, c *kit.Call[route]) (resource.Result, error) {
	out, err := client(c.Cloud).CreateRoute(ctx, &c.New.CreateRouteInput)
	if err != nil {
		return resource.Result{}, err
	}
	return identified("RouteId", out.RouteId), nil
}

func updateRoute(ctx context.Context, c *kit.Call[route]) (resource.Result, error) {
	result := identified("RouteId", &c.ID)
	result.Warnings = c.Kept("Target")
	for _, key := range value.Keys(c.Old.RequestParameters) {
		if _, kept := c.New.RequestParameters[key]; !kept {
			_, err := client(c.Cloud).DeleteRouteRequestParameter(ctx, &apigatewayv2.DeleteRouteRequestParameterInput{ApiId: c.New.ApiId, RouteId: &c.ID, RequestParameterKey: &key})
			if cloud.IgnoreMissing(err) != nil {
				return result, err
			}
		}
	}
	// An authorizer is checked against the type in the same request.
	in := apigatewayv2.UpdateRouteInput{ApiId: c.New.ApiId, RouteId: &c.ID, AuthorizationType: c.New.AuthorizationType, AuthorizerId: c.New.AuthorizerId}
	if err := kit.Bind(c.Delta(routeDefaults), &in); err != nil {
		return result, err
	}
	return result, kit.Err(client(c.Cloud).UpdateRoute(ctx, &in))
}

func deleteRoute(ctx context.Context, c *kit.Call[route]) (resource.Result, error) {
	return resource.Result{}, kit.Err(client(c.Cloud).DeleteRoute(ctx, &apigatewayv2.DeleteRouteInput{ApiId: c.New.ApiId, RouteId: &c.ID}))
}

func readRoute(ctx context.Context, c *kit.Call[route]) (resource.Result, error) {
	out, err := client(c.Cloud).GetRoute(ctx, &apigatewayv2.GetRouteInput{ApiId: c.New.ApiId, RouteId: &c.ID})
	live := kit.Reshape[route](out)
	live.ApiId = c.New.ApiId
	return kit.Observed(identified("RouteId", &c.ID), live), err
}

func findRoute(ctx context.Context, c *kit.Call[route]) (resource.Result, error) {
	found, err := search(routesOf(ctx, c.Cloud, c.New.ApiId), func(r types.Route) bool { return aws.ToString(r.RouteKey) == aws.ToString(c.New.RouteKey) })
	if err != nil {
		return resource.Result{}, err
	}
	result := identified("RouteId", found.RouteId)
	result.Foreign = c.Probe || aws.ToString(found.Target) != aws.ToString(c.New.Target)
	return result, nil
}

func routesOf(ctx context.Context, s *cloud.Session, api *string) listing[types.Route] {
	return func(token *string) ([]types.Route, *string, error) {
		out, err := client(s).GetRoutes(ctx, &apigatewayv2.GetRoutesInput{ApiId: api, NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return out.Items, out.NextToken, nil
	}
}
