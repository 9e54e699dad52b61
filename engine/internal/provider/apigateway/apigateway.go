// Package apigateway provides REST APIs. The parts of an API, except its methods, are stored
// under their own ids, and the API's comes from the recorded RestApiId.
package apigateway

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigateway"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Providers holds the service's providers by type.
var Providers = map[string]resource.Provider{
	"AWS::ApiGateway::Account":    kit.Spec[account]{Create: putAccount, Update: putAccount, Delete: deleteAccount, Read: readAccount, Find: kit.Repeat[account]}.Upserting(accountOccupant),
	"AWS::ApiGateway::Authorizer": kit.Spec[authorizer]{Create: createAuthorizer, Update: inAPI(updateAuthorizer), Delete: inAPI(deleteAuthorizer), Read: inAPI(readAuthorizer), Find: findAuthorizer}.Provider(),
	"AWS::ApiGateway::Deployment": kit.Spec[deployment]{Create: createDeployment, Update: inAPI(updateDeployment), Delete: inAPI(deleteDeployment), Read: inAPI(readDeployment), Find: findDeployment}.Provider(),
	"AWS::ApiGateway::Method":     kit.Spec[method]{Create: createMethod, Update: updateMethod, Delete: deleteMethod, Read: readMethod, Find: findMethod}.Provider(),
	"AWS::ApiGateway::Resource":   kit.Spec[segment]{Create: createSegment, Delete: inAPI(deleteSegment), Read: inAPI(readSegment), Find: findSegment}.Provider(),
	"AWS::ApiGateway::RestApi":    kit.Spec[api]{Create: createAPI, Update: updateAPI, Delete: deleteAPI, Read: readAPI, Find: findAPI}.Provider(),
	"AWS::ApiGateway::Stage":      kit.Spec[stage]{Create: createStage, Update: inAPI(updateStage), Delete: inAPI(deleteStage), Read: inAPI(readStage), Find: findStage}.Provider(),
}

// pageSize is the most that a listing gives at once.
const pageSize = int32(500)

func client(s *cloud.Session) *apigateway.Client { return cloud.Client(s, apigateway.NewFromConfig) }

func inAPI[P any](method kit.Method[P]) kit.Method[P] { return kit.Within("RestApiId", method) }

func identified(attribute string, id *string) resource.Result {
	return resource.Result{ID: aws.ToString(id), Attributes: value.Object{attribute: aws.ToString(id)}}
}

// inTurn waits out a throttle on a call that an account may make only every few seconds.
// A stack with several APIs would use up the executor's retries.
func inTurn(err error, interval time.Duration) (resource.Result, error) {
	if cloud.Code(err) == "TooManyRequestsException" {
		return resource.Result{Handle: "awaiting its turn", RetryAfter: interval}, nil
	}
	return resource.Result{}, err
}

func retag[P any](ctx context.Context, c *kit.Call[P], path string, old, desired kit.Tags) error {
	arn := fmt.Sprintf("arn:%s:apigateway:%s::%s", c.Cloud.Partition, c.Cloud.Region, path)
	return c.Retag(old, desired, func(tags kit.Tags) error {
		return kit.Err(client(c.Cloud).TagResource(ctx, &apigateway.TagResourceInput{ResourceArn: &arn, Tags: tags}))
	}, func(keys []string) error {
		return kit.Err(client(c.Cloud).UntagResource(ctx, &apigateway.UntagResourceInput{ResourceArn: &arn, TagKeys: keys}))
	})
}
