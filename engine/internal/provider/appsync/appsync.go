// Package appsync provides an API's schema and keys.
package appsync

import (
	"github.com/aws/aws-sdk-go-v2/service/appsync"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Providers is the package's provider of each type.
var Providers = map[string]resource.Provider{
	// AppSync cannot delete a schema, and gives it back only rewritten.
	"AWS::AppSync::GraphQLSchema": kit.Spec[schema]{
		Create: putSchema, Update: putSchema, Delete: restoreSchema, Find: kit.Repeat[schema],
	}.Upserting(schemaOccupant),
	"AWS::AppSync::ApiKey": kit.Spec[apiKey]{
		Create: createKey, Update: updateKey, Delete: deleteKey, Read: readKey, Find: findKey,
	}.Tidying(unmarkKey),
}

func client(s *cloud.Session) *appsync.Client { return cloud.Client(s, appsync.NewFromConfig) }
