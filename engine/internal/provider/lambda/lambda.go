// Package lambda provides functions, their versions and layers, and what invokes them.
package lambda

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Providers holds the service's providers by type.
var Providers = map[string]resource.Provider{
	"AWS::Lambda::Alias":              kit.Spec[alias]{Create: createAlias, Update: updateAlias, Delete: deleteAlias, Read: readAlias, Find: findAlias}.Provider(),
	"AWS::Lambda::EventInvokeConfig":  kit.Spec[invokeConfig]{Create: putInvokeConfig, Update: putInvokeConfig, Delete: deleteInvokeConfig, Read: readInvokeConfig, Find: findInvokeConfig}.Provider(),
	"AWS::Lambda::EventSourceMapping": kit.Spec[mapping]{Create: createMapping, Update: updateMapping, Delete: deleteMapping, Read: readMapping, Find: findMapping}.Provider(),
	"AWS::Lambda::Function":           kit.Spec[function]{Create: createFunction, Update: updateFunction, Delete: deleteFunction, Read: readFunction, Find: findFunction}.Provider(),
	"AWS::Lambda::LayerVersion":       kit.Spec[layer]{Create: createLayer, Delete: deleteLayer, Read: readLayer, Find: findLayer}.Provider(),
	"AWS::Lambda::Permission":         kit.Spec[permission]{Create: createPermission, Delete: deletePermission, Read: readPermission, Find: findPermission}.Provider(),
	"AWS::Lambda::Url":                kit.Spec[functionURL]{Create: createURL, Update: updateURL, Delete: deleteURL, Read: readURL, Find: findURL}.Provider(),
	"AWS::Lambda::Version":            kit.Spec[version]{Create: createVersion, Update: finishVersion, Delete: deleteVersion, Read: readVersion, Find: findVersion}.Provider(),
}

func client(s *cloud.Session) *lambda.Client { return cloud.Client(s, lambda.NewFromConfig) }

// Handles name the step that an operation goes on from.
const (
	atStart      = "start"
	atCode       = "code"
	atDetach     = "detach"
	atInterfaces = "interfaces"
	atCapacity   = "capacity"
	atEnd        = "end"
)

func later(result resource.Result, handle string) (resource.Result, error) {
	result.Handle = handle
	return result, nil
}

// busy reports a call refused because an earlier change is still being made. That can take
// minutes, which is longer than the executor retries an error.
func busy(err error) bool {
	return cloud.Classify(err) == cloud.Transient && (cloud.Code(err) == "ResourceInUseException" ||
		strings.Contains(err.Error(), "update is in progress") || strings.Contains(err.Error(), "state: Pending") || strings.Contains(err.Error(), "state: 'Pending'"))
}

// settled reports whether a function or version has finished changing, or why it failed to.
func settled(ctx context.Context, api *lambda.Client, name string) (bool, error) {
	live, err := api.GetFunctionConfiguration(ctx, &lambda.GetFunctionConfigurationInput{FunctionName: &name})
	if err != nil {
		return false, err
	}
	return hasSettled(name, live)
}

func hasSettled(name string, live *lambda.GetFunctionConfigurationOutput) (bool, error) {
	const next = "Correct the cause that Lambda names, and deploy again."
	switch {
	case live.State == types.StatePending || live.LastUpdateStatus == types.LastUpdateStatusInProgress:
		return false, nil
	case live.LastUpdateStatus == types.LastUpdateStatusFailed:
		return false, fault.New(fault.FunctionFailed, next, "Lambda could not update %s: %s", name, aws.ToString(cmp.Or(live.LastUpdateStatusReason, live.StateReason)))
	case live.State == types.StateFailed:
		return false, fault.New(fault.FunctionFailed, next, "Lambda could not start %s: %s", name, aws.ToString(live.StateReason))
	}
	return true, nil
}

// splitQualifier takes the version or alias off a function's ARN. It is nil if there is none.
func splitQualifier(arn string) (function string, qualifier *string) {
	head, rest, isARN := strings.Cut(arn, ":function:")
	if name, suffix, ok := strings.Cut(rest, ":"); isARN && ok {
		return head + ":function:" + name, &suffix
	}
	return arn, nil
}

func retag[P any](ctx context.Context, c *kit.Call[P], arn string, old, desired kit.Tags) error {
	api := client(c.Cloud)
	return c.Retag(old, desired,
		func(tags kit.Tags) error {
			return kit.Err(api.TagResource(ctx, &lambda.TagResourceInput{Resource: &arn, Tags: tags}))
		},
		func(keys []string) error {
			return kit.Err(api.UntagResource(ctx, &lambda.UntagResourceInput{Resource: &arn, TagKeys: keys}))
		})
}
