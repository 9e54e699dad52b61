package lambda

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

func readFunction(ctx context.Context, c *kit.Call[function]) (resource.Result, error) {
	out, err := client(c.Cloud).GetFunction(ctx, &lambda.GetFunctionInput{FunctionName: &c.ID})
	if err != nil {
		return resource.Result{}, err
	}
	live := functionFrom(out)
	result := functionResult(c.Cloud, aws.ToString(out.Configuration.FunctionName), out.Configuration.SnapStart)
	if c.Audit {
		return auditFunction(ctx, c, out, live, result)
	}
	for _, s := range rareSettings {
		if c.Properties[s.property] != nil {
			if err := s.read(ctx, client(c.Cloud), c.ID, &live); err != nil {
				return resource.Result{}, err
			}
		}
	}
	return kit.Observed(result, live), nil
}

func functionFrom(out *lambda.GetFunctionOutput) function {
	config := out.Configuration
	live := kit.Reshape[function](config)
	live.Tags, live.Layers = out.Tags, nil
	for _, l := range config.Layers {
		live.Layers = append(live.Layers, aws.ToString(l.Arn))
	}
	if !live.inVPC() {
		live.VpcConfig = nil
	}
	if config.ImageConfigResponse != nil {
		live.ImageConfig = config.ImageConfigResponse.ImageConfig
	}
	if out.Code != nil {
		live.Code.ImageUri, live.Code.SourceKMSKeyArn = out.Code.ImageUri, out.Code.SourceKMSKeyArn
	}
	if out.Concurrency != nil {
		live.ReservedConcurrentExecutions = out.Concurrency.ReservedConcurrentExecutions
	}
	return live
}

// rareSettings take a call each, which a plain read spends only if the record has the property.
var rareSettings = []struct {
	property string
	zipOnly  bool // Lambda refuses the call for an image
	read     func(ctx context.Context, api *lambda.Client, name string, live *function) error
}{
	{"RecursiveLoop", false, func(ctx context.Context, api *lambda.Client, name string, live *function) error {
		out, err := api.GetFunctionRecursionConfig(ctx, &lambda.GetFunctionRecursionConfigInput{FunctionName: &name})
		if err == nil {
			live.RecursiveLoop = out.RecursiveLoop
		}
		return err
	}},
	{"CodeSigningConfigArn", true, func(ctx context.Context, api *lambda.Client, name string, live *function) error {
		out, err := api.GetFunctionCodeSigningConfig(ctx, &lambda.GetFunctionCodeSigningConfigInput{FunctionName: &name})
		if err == nil {
			live.CodeSigningConfigArn = out.CodeSigningConfigArn
		}
		return err
	}},
	{"RuntimeManagementConfig", true, func(ctx context.Context, api *lambda.Client, name string, live *function) (err error) {
		live.RuntimeManagementConfig, err = getRuntimePolicy(ctx, api, name, nil)
		return err
	}},
}

func auditFunction(ctx context.Context, c *kit.Call[function], out *lambda.GetFunctionOutput, live function, result resource.Result) (resource.Result, error) {
	it := invokable{c.Request, functionARN(c.Cloud, result.ID), new(kit.Survey)}
	it.survey.Unread(withheld(out)...)
	isZip := live.PackageType != types.PackageTypeImage
	for _, s := range rareSettings {
		if isZip || !s.zipOnly {
			it.survey.Read(s.property, func() error { return s.read(ctx, client(c.Cloud), c.ID, &live) })
		}
	}
	if isZip {
		live.Code = auditedCode(c, live.Code, aws.ToString(out.Configuration.CodeSha256))
	}
	declaresGroup := c.New.LoggingConfig != nil && c.New.LoggingConfig.LogGroup != nil
	if logs := live.LoggingConfig; logs != nil && !declaresGroup && aws.ToString(logs.LogGroup) == ownLogGroup(result.ID) {
		logs.LogGroup = nil
	}
	it.surveyInvokers(ctx)
	it.surveyURL(ctx)
	it.surveyAliases(ctx)
	return it.survey.Onto(kit.Observed(result, live))
}

// withheld names the properties that Lambda left out of an answer that succeeded, as when we may not use its key.
func withheld(out *lambda.GetFunctionOutput) []string {
	var names []string
	if env := out.Configuration.Environment; env != nil && env.Error != nil {
		names = append(names, "Environment")
	}
	if image := out.Configuration.ImageConfigResponse; image != nil && image.Error != nil {
		names = append(names, "ImageConfig")
	}
	if out.TagsError != nil {
		names = append(names, "Tags")
	}
	return names
}
