package lambda

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// configuration is the properties that UpdateFunctionConfiguration takes.
var configuration = []string{
	"AcceleratorConfig", "DeadLetterConfig", "Description", "DurableConfig", "Environment", "EphemeralStorage", "FileSystemConfigs", "Handler", "ImageConfig",
	"KmsKeyArn", "Layers", "LoggingConfig", "MemorySize", "Role", "Runtime", "RuntimeConfig", "SnapStart", "Timeout", "TracingConfig", "VpcConfig",
}

func ownLogGroup(function string) string { return "/aws/lambda/" + function }

func functionDefaults(name string) value.Object {
	return value.Object{
		"DeadLetterConfig":  value.Object{"TargetArn": ""},
		"Description":       "",
		"DurableConfig":     value.Object{"RetentionPeriodInDays": "14"},
		"Environment":       value.Object{"Variables": value.Object{}},
		"EphemeralStorage":  value.Object{"Size": "512"},
		"FileSystemConfigs": []any{},
		"ImageConfig":       value.Object{},
		"KmsKeyArn":         "",
		"Layers":            []any{},
		"LoggingConfig":     value.Object{"LogFormat": "Text", "LogGroup": ownLogGroup(name)},
		"MemorySize":        "128",
		"SnapStart":         value.Object{"ApplyOn": "None"},
		"Timeout":           "3",
		"TracingConfig":     value.Object{"Mode": "PassThrough"},
		"VpcConfig":         value.Object{"SubnetIds": []any{}, "SecurityGroupIds": []any{}, "Ipv6AllowedForDualStack": false},
	}
}

// updateFunction sends the configuration, then the code. Lambda takes one change at a time.
func updateFunction(ctx context.Context, c *kit.Call[function]) (resource.Result, error) {
	api, result := client(c.Cloud), functionResult(c.Cloud, c.ID, nil)
	step := cmp.Or(c.Handle, atStart)
	if step != atStart {
		live, err := api.GetFunctionConfiguration(ctx, &lambda.GetFunctionConfigurationInput{FunctionName: &c.ID})
		if err != nil {
			return result, err
		}
		if done, err := hasSettled(c.ID, live); err != nil {
			return result, err
		} else if !done {
			return later(result, step)
		}
		if uploaded := step == atEnd; uploaded {
			keepReceipt(c, result.Attributes, live.CodeSha256)
		}
	}
	if step == atStart {
		out, err := configure(ctx, c)
		if busy(err) {
			return later(result, atStart)
		} else if err != nil {
			return result, err
		}
		step = atCode
		if out != nil {
			if result = functionResult(c.Cloud, c.ID, out.SnapStart); out.LastUpdateStatus == types.LastUpdateStatusInProgress {
				return later(result, atCode)
			}
		}
	}
	uploads := step == atCode && (c.Changed("Code", "Architectures") || c.New.Code.ZipFile != nil && c.Changed("Runtime"))
	if uploads && c.New.Code.isOthers() {
		result.Warnings = []string{"its code and architecture stay as they are: stackrun has no copy of the code that was uploaded by hand"}
	} else if uploads {
		status, err := upload(ctx, c, result.Attributes)
		switch {
		case busy(err):
			return later(result, cmp.Or(c.Handle, atStart))
		case err != nil:
			return result, err
		case status == types.LastUpdateStatusInProgress:
			return later(result, atEnd)
		}
	}
	if err := putSettings(ctx, c, c.ID); err != nil {
		return result, err
	}
	return result, retag(ctx, c, functionARN(c.Cloud, c.ID), c.Old.Tags, c.New.Tags)
}

// configure sends what must precede the code. It gives nil if the configuration is unchanged.
func configure(ctx context.Context, c *kit.Call[function]) (out *lambda.UpdateFunctionConfigurationOutput, err error) {
	api := client(c.Cloud)
	for _, name := range []string{"AcceleratorConfig", "DurableConfig"} {
		if c.Removed(name) {
			return nil, resource.NotUpdatable("Lambda cannot take %s off a function", name)
		}
	}
	if c.Removed("CodeSigningConfigArn") {
		_, err = api.DeleteFunctionCodeSigningConfig(ctx, &lambda.DeleteFunctionCodeSigningConfigInput{FunctionName: &c.ID})
	} else if c.Changed("CodeSigningConfigArn") {
		_, err = api.PutFunctionCodeSigningConfig(ctx, &lambda.PutFunctionCodeSigningConfigInput{FunctionName: &c.ID, CodeSigningConfigArn: c.New.CodeSigningConfigArn})
	}
	if err != nil || !c.Changed(configuration...) {
		return nil, err
	}
	var in lambda.UpdateFunctionConfigurationInput
	if err := kit.Bind(value.Without(c.Delta(functionDefaults(c.ID)), "CapacityProviderConfig"), &in); err != nil {
		return nil, err
	}
	in.FunctionName = &c.ID
	return api.UpdateFunctionConfiguration(ctx, &in)
}

// upload sends the code, and adds its receipt to the attributes.
func upload(ctx context.Context, c *kit.Call[function], attributes value.Object) (types.LastUpdateStatus, error) {
	code, err := c.New.Code.forAPI(c.New.Runtime)
	if err != nil {
		return "", err
	}
	in := &lambda.UpdateFunctionCodeInput{
		FunctionName: &c.ID, Architectures: c.New.Architectures, ImageUri: code.ImageUri, ZipFile: code.ZipFile, SourceKMSKeyArn: code.SourceKMSKeyArn,
		S3Bucket: code.S3Bucket, S3Key: code.S3Key, S3ObjectVersion: code.S3ObjectVersion, S3ObjectStorageMode: code.S3ObjectStorageMode,
	}
	if c.Removed("Architectures") {
		in.Architectures = []types.Architecture{types.ArchitectureX8664}
	}
	out, err := client(c.Cloud).UpdateFunctionCode(ctx, in)
	if err != nil {
		return "", err
	}
	keepReceipt(c, attributes, out.CodeSha256)
	return out.LastUpdateStatus, nil
}
