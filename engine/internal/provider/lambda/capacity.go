package lambda

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// capacity is the provisioned concurrency of a version or alias.
type capacity struct{ ProvisionedConcurrentExecutions *int32 }

// provision sets the capacity of the result's version or alias, and waits for it.
func provision[P any](ctx context.Context, c *kit.Call[P], result resource.Result, want *capacity) (resource.Result, error) {
	api := client(c.Cloud)
	name, qualifier := splitQualifier(result.ID)
	switch {
	case !c.Changed("ProvisionedConcurrencyConfig"):
		return result, nil
	case want == nil:
		return result, cloud.IgnoreMissing(kit.Err(api.DeleteProvisionedConcurrencyConfig(ctx, &lambda.DeleteProvisionedConcurrencyConfigInput{FunctionName: &name, Qualifier: qualifier})))
	case c.Handle != atCapacity:
		_, err := api.PutProvisionedConcurrencyConfig(ctx, &lambda.PutProvisionedConcurrencyConfigInput{
			FunctionName: &name, Qualifier: qualifier, ProvisionedConcurrentExecutions: want.ProvisionedConcurrentExecutions,
		})
		if err != nil || c.NoWait {
			return result, err
		}
		return later(result, atCapacity)
	}
	live, err := api.GetProvisionedConcurrencyConfig(ctx, &lambda.GetProvisionedConcurrencyConfigInput{FunctionName: &name, Qualifier: qualifier})
	switch {
	case err != nil:
		return result, err
	case live.Status == types.ProvisionedConcurrencyStatusEnumInProgress:
		return later(result, atCapacity)
	case live.Status == types.ProvisionedConcurrencyStatusEnumFailed:
		return result, fault.New(fault.FunctionFailed, "Check the function's log for an error at start-up.",
			"Lambda could not provision concurrency for %s: %s", result.ID, aws.ToString(live.StatusReason))
	}
	return result, nil
}

// provisioned reads the capacity, which is nil if there is none.
func provisioned(ctx context.Context, api *lambda.Client, arn string) (*capacity, error) {
	name, qualifier := splitQualifier(arn)
	live, err := api.GetProvisionedConcurrencyConfig(ctx, &lambda.GetProvisionedConcurrencyConfigInput{FunctionName: &name, Qualifier: qualifier})
	if err != nil {
		return nil, cloud.IgnoreMissing(err)
	}
	return &capacity{live.RequestedProvisionedConcurrentExecutions}, nil
}
