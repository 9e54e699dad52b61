package lambda

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type version struct {
	FunctionName, CodeSha256, Description *string
	ProvisionedConcurrencyConfig          *capacity
	RuntimePolicy                         *runtimePolicy
}

func versionResult(arn string) resource.Result {
	_, number := splitQualifier(arn)
	return resource.Result{ID: arn, Attributes: value.Object{"FunctionArn": arn, "Version": aws.ToString(number)}}
}

// createVersion refuses a version that existed before, which is what Lambda answers when the
// function has not changed. Two resources would share it, and deleting either would delete it.
func createVersion(ctx context.Context, c *kit.Call[version]) (resource.Result, error) {
	api := client(c.Cloud)
	if c.ID != "" {
		return finishVersion(ctx, c)
	}
	before, err := versionsOf(ctx, c)
	if err != nil {
		return resource.Result{}, err
	}
	out, err := api.PublishVersion(ctx, &lambda.PublishVersionInput{FunctionName: c.New.FunctionName, CodeSha256: c.New.CodeSha256, Description: c.New.Description})
	if busy(err) {
		return later(resource.Result{}, atStart)
	} else if err != nil {
		return resource.Result{}, err
	}
	number := aws.ToString(out.Version)
	if !c.Resumed && slices.ContainsFunc(before, func(v types.FunctionConfiguration) bool { return aws.ToString(v.Version) == number }) {
		return resource.Result{}, fault.New(fault.VersionExists, "Change the function's code or configuration to publish a new version.",
			"%s has not changed since version %s", aws.ToString(c.New.FunctionName), number)
	}
	function, _ := splitQualifier(aws.ToString(out.FunctionArn))
	if c.ID, c.Handle = function+":"+number, ""; out.State == types.StatePending {
		return later(versionResult(c.ID), atEnd)
	}
	return finishVersion(ctx, c)
}

// finishVersion sends what PublishVersion cannot take.
func finishVersion(ctx context.Context, c *kit.Call[version]) (resource.Result, error) {
	api, result := client(c.Cloud), versionResult(c.ID)
	if c.Handle == atEnd || c.Resend && c.Handle != atCapacity {
		if done, err := settled(ctx, api, c.ID); err != nil {
			return result, err
		} else if !done {
			return later(result, atEnd)
		}
	}
	if c.Handle != atCapacity && c.Changed("RuntimePolicy") {
		name, number := splitQualifier(c.ID)
		if err := c.New.RuntimePolicy.put(ctx, api, name, number); err != nil {
			return result, err
		}
	}
	return provision(ctx, c, result, c.New.ProvisionedConcurrencyConfig)
}

func deleteVersion(ctx context.Context, c *kit.Call[version]) (resource.Result, error) {
	name, number := splitQualifier(c.ID)
	if _, err := strconv.ParseUint(aws.ToString(number), 10, 64); err != nil { // Lambda would delete the whole function
		return resource.Result{}, resource.Unaddressable("%s is not the ARN of a version", c.ID)
	}
	return resource.Result{}, kit.Err(client(c.Cloud).DeleteFunction(ctx, &lambda.DeleteFunctionInput{FunctionName: &name, Qualifier: number}))
}

func readVersion(ctx context.Context, c *kit.Call[version]) (resource.Result, error) {
	api := client(c.Cloud)
	name, number := splitQualifier(c.ID)
	out, err := api.GetFunctionConfiguration(ctx, &lambda.GetFunctionConfigurationInput{FunctionName: &name, Qualifier: number})
	if err != nil {
		return resource.Result{}, err
	}
	live := version{FunctionName: cmp.Or(c.New.FunctionName, out.FunctionName), CodeSha256: out.CodeSha256, Description: out.Description}
	if c.New.RuntimePolicy != nil {
		if live.RuntimePolicy, err = getRuntimePolicy(ctx, api, name, number); err != nil {
			return resource.Result{}, err
		}
	}
	readCapacity := func() (err error) {
		live.ProvisionedConcurrencyConfig, err = provisioned(ctx, api, c.ID)
		return err
	}
	if !c.Audit {
		if c.New.ProvisionedConcurrencyConfig != nil { // or else it may be auto scaling's
			err = readCapacity()
		}
		return kit.Observed(versionResult(c.ID), live), err
	}
	it := invokable{c.Request, c.ID, new(kit.Survey)}
	it.survey.Read("ProvisionedConcurrencyConfig", readCapacity)
	it.surveyInvokers(ctx)
	return it.survey.Onto(kit.Observed(versionResult(c.ID), live))
}

func versionsOf(ctx context.Context, c *kit.Call[version]) ([]types.FunctionConfiguration, error) {
	return kit.AllPages(ctx, lambda.NewListVersionsByFunctionPaginator(client(c.Cloud), &lambda.ListVersionsByFunctionInput{FunctionName: c.New.FunctionName}),
		func(page *lambda.ListVersionsByFunctionOutput) []types.FunctionConfiguration { return page.Versions })
}

// findVersion looks for what publishing again would give: the newest version, if the
// function has not changed since. A version has no tag or token to know it by.
func findVersion(ctx context.Context, c *kit.Call[version]) (resource.Result, error) {
	if c.Probe {
		return resource.Result{}, resource.ErrNotFound
	}
	all, err := versionsOf(ctx, c)
	var current, newest types.FunctionConfiguration
	highest := 0
	for _, v := range all {
		if number, _ := strconv.Atoi(aws.ToString(v.Version)); number > highest {
			highest, newest = number, v
		} else if aws.ToString(v.Version) == latest {
			current = v
		}
	}
	if err != nil || highest == 0 || !reflect.DeepEqual(published(current), published(newest)) {
		return resource.Result{}, cmp.Or(err, resource.ErrNotFound)
	}
	function, _ := splitQualifier(aws.ToString(newest.FunctionArn))
	return versionResult(function + ":" + *newest.Version), nil
}

// published is the part of a configuration that a version shares with the function it was made from.
func published(v types.FunctionConfiguration) types.FunctionConfiguration {
	v.Version, v.FunctionArn, v.Description, v.RevisionId, v.LastModified, v.ConfigSha256, v.RuntimeVersionConfig = nil, nil, nil, nil, nil, nil, nil
	v.State, v.StateReason, v.StateReasonCode = "", nil, ""
	v.LastUpdateStatus, v.LastUpdateStatusReason, v.LastUpdateStatusReasonCode = "", nil, ""
	if v.SnapStart != nil {
		v.SnapStart = &types.SnapStartResponse{ApplyOn: v.SnapStart.ApplyOn}
	}
	return v
}
