// Package apigatewayv2 provides HTTP and WebSocket APIs. The parts of an API are stored under
// their own ids, and the API's comes from the recorded ApiId.
package apigatewayv2

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Providers holds the service's providers by type.
var Providers = map[string]resource.Provider{
	"AWS::ApiGatewayV2::Api":         kit.Spec[api]{Create: createAPI, Update: updateAPI, Delete: deleteAPI, Read: readAPI, Find: findAPI}.Provider(),
	"AWS::ApiGatewayV2::Authorizer":  kit.Spec[authorizer]{Create: createAuthorizer, Update: inAPI(updateAuthorizer), Delete: inAPI(deleteAuthorizer), Read: inAPI(readAuthorizer), Find: findAuthorizer}.Provider(),
	"AWS::ApiGatewayV2::Integration": kit.Spec[integration]{Create: createIntegration, Update: inAPI(updateIntegration), Delete: inAPI(deleteIntegration), Read: inAPI(readIntegration), Find: findIntegration}.Provider(),
	"AWS::ApiGatewayV2::Route":       kit.Spec[route]{Create: createRoute, Update: inAPI(updateRoute), Delete: inAPI(deleteRoute), Read: inAPI(readRoute), Find: findRoute}.Provider(),
	"AWS::ApiGatewayV2::Stage":       kit.Spec[stage]{Create: createStage, Update: inAPI(updateStage), Delete: inAPI(deleteStage), Read: inAPI(readStage), Find: findStage}.Provider(),
}

func client(s *cloud.Session) *apigatewayv2.Client {
	return cloud.Client(s, apigatewayv2.NewFromConfig)
}

func inAPI[P any](method kit.Method[P]) kit.Method[P] { return kit.Within("ApiId", method) }

func identified(attribute string, id *string) resource.Result {
	return resource.Result{ID: aws.ToString(id), Attributes: value.Object{attribute: aws.ToString(id)}}
}

// listing gives one page, and the token of the next. The SDK has no paginators for this service.
type listing[Item any] func(token *string) ([]Item, *string, error)

func (page listing[Item]) all() ([]Item, error) {
	var all []Item
	var token *string
	for {
		items, next, err := page(token)
		all = append(all, items...)
		if token = next; err != nil || aws.ToString(token) == "" {
			return all, err
		}
	}
}

// search is the first item of a listing that matches.
func search[Item any](page listing[Item], matches func(Item) bool) (found Item, err error) {
	var token *string
	for {
		items, next, err := page(token)
		if err != nil {
			return found, err
		}
		if i := slices.IndexFunc(items, matches); i >= 0 {
			return items[i], nil
		}
		if token = next; aws.ToString(token) == "" {
			return found, resource.ErrNotFound
		}
	}
}

// blankKeys resets a map: API Gateway merges it into the one it has, and drops empty values.
var blankKeys = value.Object{"*": ""}

func retag[P any](ctx context.Context, c *kit.Call[P], path string, old, desired kit.Tags) error {
	arn := fmt.Sprintf("arn:%s:apigateway:%s::%s", c.Cloud.Partition, c.Cloud.Region, path)
	return c.Retag(old, desired,
		func(tags kit.Tags) error {
			return kit.Err(client(c.Cloud).TagResource(ctx, &apigatewayv2.TagResourceInput{ResourceArn: &arn, Tags: tags}))
		},
		func(keys []string) error {
			return kit.Err(client(c.Cloud).UntagResource(ctx, &apigatewayv2.UntagResourceInput{ResourceArn: &arn, TagKeys: keys}))
		})
}
