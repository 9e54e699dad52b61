package catalog

import (
	"strings"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// oneWriter lists the parents that take one write at a time, and answer a second with a conflict.
// Each row has the types that write to such a parent, and their property that names it.
var oneWriter = []struct{ parent, property, writers string }{
	{"function", "FunctionName", "AWS::Lambda::{Permission,Version,Alias,EventInvokeConfig}"},
	{"function", "TargetFunctionArn", "AWS::Lambda::Url"},
	{"REST API", "RestApiId", restAPIParts},
	{"API", "ApiId", v2APIParts},
	{"GraphQL API", "ApiId", "AWS::AppSync::{GraphQLSchema,DataSource,Resolver,FunctionConfiguration,ApiKey}"},
	{"bucket", "Bucket", "AWS::S3::BucketPolicy"},
	{"bucket", "BucketName", "Custom::S3BucketNotifications"},
	{"log group", "LogGroupName", "AWS::Logs::{MetricFilter,SubscriptionFilter}"},
	{"event bus", "EventBusName", "AWS::Events::EventBusPolicy"},
	{"user pool", "UserPoolId", "AWS::Cognito::{UserPoolClient,UserPoolDomain,UserPoolIdentityProvider,UserPoolResourceServer}"},
	{"scalable target", "ScalingTargetId", "AWS::ApplicationAutoScaling::ScalingPolicy"},
}

var oneWriterRow = sync.OnceValue(func() map[string]int {
	rows := map[string]int{}
	for i, row := range oneWriter {
		for _, name := range types(row.writers) {
			rows[name] = i
		}
	}
	return rows
})

// ParentKey names the parent that a resource's operations write to, if that takes one write at
// a time. It is "" otherwise. Resources with the same key, in one region, must take turns.
func (t *Type) ParentKey(props value.Object) string {
	i, listed := oneWriterRow()[t.Name]
	if !listed {
		return ""
	}
	name := text(props, oneWriter[i].property)
	if name == "" {
		return ""
	}
	if oneWriter[i].parent == "function" { // a name or an ARN, with a version or alias or without
		name, _, _ = strings.Cut(afterLast(name, "function:"), ":")
	}
	return oneWriter[i].parent + " " + name
}
