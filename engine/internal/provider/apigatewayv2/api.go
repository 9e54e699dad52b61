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

// api leaves an OpenAPI Body to Cloud Control.
type api struct {
	apigatewayv2.CreateApiInput
	Tags kit.Tags
}

var apiDefaults = value.Object{
	"ApiKeySelectionExpression": "$request.header.x-api-key", "RouteSelectionExpression": "$request.method $request.path", "RouteKey": "$default",
	"CredentialsArn": "", "Description": "", "Version": "", "DisableExecuteApiEndpoint": false, "DisableSchemaValidation": false, "IpAddressType": "ipv4",
}

func apiResult(s *cloud.Session, id, endpoint *string) resource.Result {
	result := identified("ApiId", id)
	result.Attributes["ExecuteApiArn"] = s.ARN("execute-api", result.ID)
	if endpoint != nil {
		result.Attributes["ApiEndpoint"] = *endpoint
	}
	return result
}

func createAPI(ctx context.Context, c *kit.Call[api]) (resource.Result, error) {
	in := c.New.CreateApiInput
	in.Tags = c.Owned(c.New.Tags)
	out, err := client(c.Cloud).CreateApi(ctx, &in)
	if err != nil {
		return resource.Result{}, err
	}
	return apiResult(c.Cloud, out.ApiId, out.ApiEndpoint), nil
}

func updateAPI(ctx context.Context, c *kit.Call[api]) (resource.Result, error) {
	result := apiResult(c.Cloud, &c.ID, nil)
	if c.Removed("Target") {
		return result, resource.NotUpdatable("API Gateway cannot remove the route and integration that Target made")
	}
	if delta := value.Without(c.Delta(apiDefaults), "Tags", "ProtocolType"); len(delta) > 0 {
		in := apigatewayv2.UpdateApiInput{ApiId: &c.ID}
		if err := kit.Bind(delta, &in); err != nil {
			return result, err
		}
		if _, err := client(c.Cloud).UpdateApi(ctx, &in); err != nil {
			return result, err
		}
	}
	if c.Removed("CorsConfiguration") {
		_, err := client(c.Cloud).DeleteCorsConfiguration(ctx, &apigatewayv2.DeleteCorsConfigurationInput{ApiId: &c.ID})
		if cloud.IgnoreMissing(err) != nil {
			return result, err
		}
	}
	return result, retag(ctx, c, "/apis/"+c.ID, c.Old.Tags, c.New.Tags)
}

func deleteAPI(ctx context.Context, c *kit.Call[api]) (resource.Result, error) {
	return resource.Result{}, kit.Err(client(c.Cloud).DeleteApi(ctx, &apigatewayv2.DeleteApiInput{ApiId: &c.ID}))
}

func readAPI(ctx context.Context, c *kit.Call[api]) (resource.Result, error) {
	out, err := client(c.Cloud).GetApi(ctx, &apigatewayv2.GetApiInput{ApiId: &c.ID})
	if err != nil {
		return resource.Result{}, err
	}
	result, live := apiResult(c.Cloud, &c.ID, out.ApiEndpoint), kit.Reshape[api](out)
	if c.Audit {
		return auditAPI(ctx, c, result, live)
	}
	return kit.Observed(result, live), nil
}

func findAPI(ctx context.Context, c *kit.Call[api]) (resource.Result, error) {
	if c.Probe { // names need not be unique
		return resource.Result{}, resource.ErrNotFound
	}
	found, err := search(func(token *string) ([]types.Api, *string, error) {
		out, err := client(c.Cloud).GetApis(ctx, &apigatewayv2.GetApisInput{NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return out.Items, out.NextToken, nil
	}, func(a types.Api) bool { return aws.ToString(a.Name) == aws.ToString(c.New.Name) && c.Owns(a.Tags) })
	if err != nil {
		return resource.Result{}, err
	}
	return apiResult(c.Cloud, found.ApiId, found.ApiEndpoint), nil
}
