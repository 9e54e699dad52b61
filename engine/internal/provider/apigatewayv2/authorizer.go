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

type authorizer struct {
	apigatewayv2.CreateAuthorizerInput
}

var authorizerDefaults = value.Object{
	"AuthorizerCredentialsArn": "", "AuthorizerPayloadFormatVersion": "", "AuthorizerResultTtlInSeconds": "0", "AuthorizerUri": "",
	"EnableSimpleResponses": false, "IdentityValidationExpression": "", "JwtConfiguration": value.Object{"Audience": []any{}},
}

func createAuthorizer(ctx context.Context, c *kit.Call[authorizer]) (resource.Result, error) {
	in := c.New.CreateAuthorizerInput
	if in.IdentitySource == nil { // optional in a template, but not to the SDK
		in.IdentitySource = []string{}
	}
	out, err := client(c.Cloud).CreateAuthorizer(ctx, &in)
	if err != nil {
		return resource.Result{}, err
	}
	return identified("AuthorizerId", out.AuthorizerId), nil
}

func updateAuthorizer(ctx context.Context, c *kit.Call[authorizer]) (resource.Result, error) {
	in := apigatewayv2.UpdateAuthorizerInput{ApiId: c.New.ApiId, AuthorizerId: &c.ID}
	if err := kit.Bind(c.Delta(authorizerDefaults), &in); err != nil {
		return resource.Result{}, err
	}
	if c.Removed("JwtConfiguration") { // refused when empty
		in.JwtConfiguration = nil
	}
	if c.Removed("EnableSimpleResponses") && c.New.AuthorizerType != types.AuthorizerTypeRequest { // refused even when false
		in.EnableSimpleResponses = nil
	}
	result := identified("AuthorizerId", &c.ID)
	result.Warnings = c.Kept("IdentitySource", "JwtConfiguration")
	return result, kit.Err(client(c.Cloud).UpdateAuthorizer(ctx, &in))
}

func deleteAuthorizer(ctx context.Context, c *kit.Call[authorizer]) (resource.Result, error) {
	return resource.Result{}, kit.Err(client(c.Cloud).DeleteAuthorizer(ctx, &apigatewayv2.DeleteAuthorizerInput{ApiId: c.New.ApiId, AuthorizerId: &c.ID}))
}

func readAuthorizer(ctx context.Context, c *kit.Call[authorizer]) (resource.Result, error) {
	out, err := client(c.Cloud).GetAuthorizer(ctx, &apigatewayv2.GetAuthorizerInput{ApiId: c.New.ApiId, AuthorizerId: &c.ID})
	live := kit.Reshape[authorizer](out)
	live.ApiId = c.New.ApiId
	return kit.Observed(identified("AuthorizerId", &c.ID), live), err
}

func findAuthorizer(ctx context.Context, c *kit.Call[authorizer]) (resource.Result, error) {
	found, err := search(authorizersOf(ctx, c.Cloud, c.New.ApiId), func(a types.Authorizer) bool { return aws.ToString(a.Name) == aws.ToString(c.New.Name) })
	if err != nil {
		return resource.Result{}, err
	}
	live, result := kit.Reshape[authorizer](found), identified("AuthorizerId", found.AuthorizerId)
	live.ApiId = c.New.ApiId
	result.Foreign = c.Probe || !kit.Holds(live, c.New)
	return result, nil
}

func authorizersOf(ctx context.Context, s *cloud.Session, api *string) listing[types.Authorizer] {
	return func(token *string) ([]types.Authorizer, *string, error) {
		out, err := client(s).GetAuthorizers(ctx, &apigatewayv2.GetAuthorizersInput{ApiId: api, NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return out.Items, out.NextToken, nil
	}
}
