package lambda

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type function struct {
	lambda.CreateFunctionInput
	Code                         code
	Tags                         kit.Tags
	RecursiveLoop                types.RecursiveLoop
	ReservedConcurrentExecutions *int32
	RuntimeManagementConfig      *runtimePolicy

	// Managed instances have a life cycle of their own, which is left to Cloud Control.
	CapacityProviderConfig struct{} `cfn:"-"`
}

type runtimePolicy struct {
	UpdateRuntimeOn   types.UpdateRuntimeOn
	RuntimeVersionArn *string
}

func (p *runtimePolicy) put(ctx context.Context, api *lambda.Client, name string, qualifier *string) error {
	p = cmp.Or(p, &runtimePolicy{UpdateRuntimeOn: types.UpdateRuntimeOnAuto})
	return kit.Err(api.PutRuntimeManagementConfig(ctx, &lambda.PutRuntimeManagementConfigInput{
		FunctionName: &name, Qualifier: qualifier, UpdateRuntimeOn: p.UpdateRuntimeOn, RuntimeVersionArn: p.RuntimeVersionArn,
	}))
}

func getRuntimePolicy(ctx context.Context, api *lambda.Client, name string, qualifier *string) (*runtimePolicy, error) {
	out, err := api.GetRuntimeManagementConfig(ctx, &lambda.GetRuntimeManagementConfigInput{FunctionName: &name, Qualifier: qualifier})
	if err != nil {
		return nil, err
	}
	return &runtimePolicy{out.UpdateRuntimeOn, out.RuntimeVersionArn}, nil
}

func (f function) inVPC() bool { return f.VpcConfig != nil && len(f.VpcConfig.SubnetIds) > 0 }

func functionARN(s *cloud.Session, id string) string {
	if strings.HasPrefix(id, "arn:") {
		return id
	}
	return s.ARN("lambda", "function:"+id)
}

func functionResult(s *cloud.Session, name string, snap *types.SnapStartResponse) resource.Result {
	result := resource.Result{ID: name, Attributes: value.Object{"Arn": functionARN(s, name), "FunctionName": name}}
	if snap != nil {
		result.Attributes["SnapStartResponse"] = kit.Unbind(snap)
	}
	return result
}

func createFunction(ctx context.Context, c *kit.Call[function]) (result resource.Result, err error) {
	api, in := client(c.Cloud), c.New.CreateFunctionInput
	result = functionResult(c.Cloud, aws.ToString(in.FunctionName), nil)
	if c.Handle != "" {
		if done, err := settled(ctx, api, result.ID); err != nil {
			return result, err
		} else if !done {
			return later(result, atEnd)
		}
		return result, putSettings(ctx, c, result.ID)
	}
	if in.Code, err = c.New.Code.forAPI(in.Runtime); err != nil {
		return resource.Result{}, err
	}
	in.Tags = c.Owned(c.New.Tags)
	out, err := api.CreateFunction(ctx, &in)
	if err != nil {
		return resource.Result{}, err
	}
	result = functionResult(c.Cloud, result.ID, out.SnapStart)
	keepReceipt(c, result.Attributes, out.CodeSha256)
	// A plain function is active within a second or so. One with an image or a VPC takes
	// minutes and can still fail.
	slow := c.New.inVPC() || in.Code.ImageUri != nil
	if out.State == types.StatePending && (c.FullWait || slow && !c.NoWait || c.Changed("RecursiveLoop", "RuntimeManagementConfig")) {
		return later(result, atEnd)
	}
	return result, putSettings(ctx, c, result.ID)
}

// putSettings sends the properties that have calls of their own.
func putSettings(ctx context.Context, c *kit.Call[function], name string) (err error) {
	api, f := client(c.Cloud), c.New
	if c.Removed("ReservedConcurrentExecutions") {
		_, err = api.DeleteFunctionConcurrency(ctx, &lambda.DeleteFunctionConcurrencyInput{FunctionName: &name})
	} else if c.Changed("ReservedConcurrentExecutions") {
		_, err = api.PutFunctionConcurrency(ctx, &lambda.PutFunctionConcurrencyInput{FunctionName: &name, ReservedConcurrentExecutions: f.ReservedConcurrentExecutions})
	}
	if err == nil && c.Changed("RecursiveLoop") {
		_, err = api.PutFunctionRecursionConfig(ctx, &lambda.PutFunctionRecursionConfigInput{FunctionName: &name, RecursiveLoop: cmp.Or(f.RecursiveLoop, types.RecursiveLoopTerminate)})
	}
	if err == nil && c.Changed("RuntimeManagementConfig") {
		err = f.RuntimeManagementConfig.put(ctx, api, name, nil)
	}
	return err
}

func findFunction(ctx context.Context, c *kit.Call[function]) (resource.Result, error) {
	out, err := client(c.Cloud).GetFunction(ctx, &lambda.GetFunctionInput{FunctionName: c.New.FunctionName})
	if err != nil {
		return resource.Result{}, err
	}
	result := functionResult(c.Cloud, *c.New.FunctionName, out.Configuration.SnapStart)
	if result.Foreign = !c.Owns(out.Tags); !result.Foreign && (out.Configuration.State == types.StatePending || out.Configuration.State == types.StateFailed) {
		result.Handle = atEnd
	}
	return result, nil
}
