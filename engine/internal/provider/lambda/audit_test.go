package lambda

import (
	"maps"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/smithy-go"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
	sqsprovider "github.com/stackrun/stackrun/engine/internal/provider/sqs"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

func audited(t *testing.T) (*env, *providertest.Resource) {
	e := providertest.New(t)
	for operation, answer := range auditStubs {
		e.Stub(operation, answer)
	}
	roles(e)
	return e, e.Create(Providers, functionType, inline("pass"))
}

func TestAnAuditListsWhatHangsOnAFunction(t *testing.T) {
	e, f := audited(t)
	e.Create(sqsprovider.Providers, "AWS::SQS::Queue", `{"QueueName": "${name}"}`)
	f.ExpectStrays(
		e.Create(Providers, permissionType, `{"FunctionName": "${name}", "Action": "lambda:InvokeFunction", "Principal": "*"}`),
		e.Create(Providers, urlType, `{"TargetFunctionArn": "${name}", "AuthType": "NONE"}`),
		e.Create(Providers, invokeConfigType, `{"FunctionName": "${name}", "Qualifier": "$LATEST", "MaximumRetryAttempts": 0}`),
		e.Create(Providers, mappingType, `{"FunctionName": "${name}", "EventSourceArn": "`+queueARN+`"}`),
		e.Create(Providers, aliasType, `{"FunctionName": "`+functionARNs+`", "Name": "live", "FunctionVersion": "$LATEST"}`),
	)
}

func TestAnAuditSeesCodeThatWasUploadedByHand(t *testing.T) {
	e, f := audited(t)
	expect := func(when string, keys ...string) {
		t.Helper()
		if found := f.Drift(f.Properties); !slices.Equal(found.Keys, keys) || len(found.NotCompared) > 0 {
			t.Errorf("%s: the drift is in %q, want %q; not compared: %+v", when, found.Keys, keys, found.NotCompared)
		}
	}
	expect("after the create")
	e.Check(f.Update(inline("a = 1")))
	expect("after an update")
	other, err := archive(map[string][]byte{"index.py": []byte("by hand")})
	e.Check(err)
	e.Check(kit.Err(client(e.Cloud).UpdateFunctionCode(e.Ctx, &lambda.UpdateFunctionCodeInput{FunctionName: &e.Name, ZipFile: other})))
	expect("after an upload by hand", "Code")
	byHand := value.Unhide(f.Drift(f.Properties).Actual).(value.Object)
	f.Properties = byHand
	e.Check(f.Update(inline("a = 1")))
	expect("after the revert")

	e.Check(f.Update(value.JSON(byHand))) // as a rollback of the revert would
	if f.Properties = e.Object(inline("a = 1")); len(f.Warnings) != 1 {
		t.Errorf("the warnings are %q", f.Warnings)
	}
	expect("after an update to code that is not at hand")
}

func TestAnUploadThatTakesAWhileLeavesItsReceiptToo(t *testing.T) {
	e, f := audited(t)
	e.Stub("UpdateFunctionCode", func(e *env, in any) any {
		out, err := lambda.NewFromConfig(e.Direct()).UpdateFunctionCode(e.Ctx, in.(*lambda.UpdateFunctionCodeInput))
		e.Check(err)
		out.LastUpdateStatus, out.CodeSha256 = types.LastUpdateStatusInProgress, nil
		return out
	})
	e.Check(f.Update(inline("a = 1")))
	if found := f.Drift(f.Properties); found.Drifted() || len(found.NotCompared) > 0 {
		t.Errorf("got %+v, want all compared and in sync", found)
	}
}

func TestAFunctionThatWasStoppedByHandHasDrifted(t *testing.T) {
	e, f := audited(t)
	e.Stub("GetFunction", func(e *env, in any) any {
		out, err := lambda.NewFromConfig(e.Direct()).GetFunction(e.Ctx, in.(*lambda.GetFunctionInput))
		e.Check(err)
		out.Concurrency = &types.Concurrency{ReservedConcurrentExecutions: new(int32(0))}
		return out
	})
	if found := f.Drift(f.Properties); !slices.Equal(found.Keys, []string{"ReservedConcurrentExecutions"}) {
		t.Errorf("the drift is in %q", found.Keys)
	}
}

func TestWhatAnAuditMayNotReadIsNamedAndAThrottleFailsIt(t *testing.T) {
	e, f := audited(t)
	e.Stub("GetPolicy", &smithy.GenericAPIError{Code: "AccessDeniedException"})
	e.Stub("GetFunction", func(e *env, in any) any {
		out, err := lambda.NewFromConfig(e.Direct()).GetFunction(e.Ctx, in.(*lambda.GetFunctionInput))
		e.Check(err)
		out.Configuration.Environment = &types.EnvironmentResponse{Error: &types.EnvironmentError{ErrorCode: new("AccessDeniedException")}}
		return out
	})
	f.Audit = true
	live, err := f.Read()
	if want := []string{"Environment", permissionType}; err != nil || !slices.Equal(live.Unread, want) {
		t.Errorf("got %q, %v; want %q", live.Unread, err, want)
	}
	e.Stub("GetPolicy", &smithy.GenericAPIError{Code: "TooManyRequestsException"})
	if _, err := f.Read(); err == nil {
		t.Error("a throttled read passed for an answer")
	}
}

func TestAuditsOfRealResponses(t *testing.T) {
	const prefix = "arn:aws:lambda:us-east-1:644160558196:"
	bare := func(more map[string]any) map[string]any {
		answers := maps.Clone(auditStubs)
		for _, read := range []string{"GetPolicy", "GetFunctionUrlConfig", "GetFunctionEventInvokeConfig", "GetProvisionedConcurrencyConfig"} {
			answers[read] = resource.ErrNotFound
		}
		answers["GetFunctionCodeSigningConfig"], answers["ListAliases"] = &lambda.GetFunctionCodeSigningConfigOutput{}, &lambda.ListAliasesOutput{}
		answers["ListEventSourceMappings"] = providertest.Recorded[lambda.ListEventSourceMappingsOutput](t, "lambda", "test_aws_lambda_event_source_mapping")
		maps.Copy(answers, more)
		return answers
	}
	configured := func(folder string) *lambda.GetFunctionOutput {
		config := kit.Reshape[types.FunctionConfiguration](providertest.Recorded[lambda.GetFunctionConfigurationOutput](t, "lambda", folder))
		return &lambda.GetFunctionOutput{Configuration: &config}
	}
	image := providertest.Recorded[lambda.GetFunctionOutput](t, "lambda", "test_lambda_resize")
	config := image.Configuration
	vpc := *config.VpcConfig
	slices.Reverse(vpc.SubnetIds)
	policy := providertest.Recorded[lambda.GetPolicyOutput](t, "lambda", "test_cloudwatch_log_subscription")
	mapping := providertest.Recorded[lambda.GetEventSourceMappingOutput](t, "lambda", "test_aws_lambda_event_source_mapping")
	providertest.RunReplays(t, Providers,
		providertest.Replay{
			Type: functionType, ID: *config.FunctionName,
			Declared: value.JSON(value.Object{
				"Role": config.Role, "Description": config.Description, "Timeout": 60, "MemorySize": 848, "KmsKeyArn": config.KMSKeyArn,
				"PackageType": "Image", "Architectures": []string{"arm64"}, "ReservedConcurrentExecutions": 1,
				"Code": value.Object{"ImageUri": image.Code.ImageUri}, "Tags": kit.Unbind(struct{ Tags kit.Tags }{image.Tags})["Tags"],
				"VpcConfig":   value.Object{"SubnetIds": vpc.SubnetIds, "SecurityGroupIds": vpc.SecurityGroupIds},
				"ImageConfig": value.Without(kit.Unbind(config.ImageConfigResponse.ImageConfig), "WorkingDirectory"),
			}),
			Answers: bare(map[string]any{"GetFunction": func(*env, any) any {
				return providertest.Recorded[lambda.GetFunctionOutput](t, "lambda", "test_lambda_resize")
			}}),
			Otherwise: map[string]string{
				"Timeout": "", "MemorySize": "1024", "KmsKeyArn": "", "Architectures": "", "VpcConfig": "", "ImageConfig": "", "Tags": "",
				"ReservedConcurrentExecutions": "", "Code": `{"ImageUri": "other"}`, "LoggingConfig": `{"LogGroup": "other"}`,
			},
		},
		providertest.Replay{
			Type: functionType, ID: "function1",
			Declared:  `{"Runtime": "python2.7", "Role": "arn:aws:iam::123456789:role/lambdaToLogs", "Handler": "lambda_function.handler"}`,
			Answers:   bare(map[string]any{"GetFunction": providertest.Recorded[lambda.GetFunctionOutput](t, "lambda", "test_set_xray_tracing_false")}),
			Otherwise: map[string]string{"TracingConfig": `{"Mode": "Active"}`, "EphemeralStorage": `{"Size": 1024}`},
		},
		providertest.Replay{
			Type: functionType, ID: "test-foo-bar", Members: []string{"aws-lambda-test"},
			Declared: `{"Runtime": "python3.12", "Role": "arn:aws:iam::${account}:role/custodian-mu", "Handler": "index.handler", "Description": "test",
				"Layers": ["` + prefix + `layer:AWSLambdaPowertoolsPythonV2:59"]}`,
			Answers:   bare(map[string]any{"GetFunction": configured("test_lambda_layer_concurrent_publish"), "GetPolicy": policy}),
			Otherwise: map[string]string{"Layers": ""},
		},
		providertest.Replay{
			Type: versionType, ID: prefix + "function:checker:32", Declared: `{"FunctionName": "checker"}`,
			Answers:   bare(map[string]any{"GetFunctionConfiguration": providertest.Recorded[lambda.GetFunctionConfigurationOutput](t, "lambda", "test_eb_scheduler")}),
			Otherwise: map[string]string{"Description": `"other"`},
		},
		providertest.Replay{
			Type: aliasType, ID: prefix + "function:checker:Dev", Declared: `{"FunctionName": "checker", "Name": "Dev", "FunctionVersion": 32}`,
			Answers:   bare(map[string]any{"GetAlias": providertest.Recorded[lambda.GetAliasOutput](t, "lambda", "test_eb_scheduler")}),
			Otherwise: map[string]string{"FunctionVersion": "31"},
		},
		providertest.Replay{
			Type: permissionType, ID: "aws-lambda-test", Answers: map[string]any{"GetPolicy": policy},
			Declared: `{"FunctionName": "test-foo-bar", "Action": "lambda:InvokeFunction", "Principal": "logs.us-east-1.amazonaws.com",
				"SourceArn": "arn:aws:logs:us-east-1:${account}:log-group:/aws/lambda/test:*"}`,
			Otherwise: map[string]string{"SourceArn": "", "SourceAccount": `"${account}"`},
		},
		providertest.Replay{
			Type: urlType, ID: prefix + "function:hello_world", Declared: `{"TargetFunctionArn": "hello_world", "AuthType": "AWS_IAM"}`,
			Answers:   map[string]any{"GetFunctionUrlConfig": providertest.Recorded[lambda.GetFunctionUrlConfigOutput](t, "lambda", "test_aws_lambda_function_url")},
			Otherwise: map[string]string{"AuthType": `"NONE"`},
		},
		providertest.Replay{
			Type: mappingType, ID: *mapping.UUID,
			Declared: value.JSON(value.Object{
				"FunctionName": "test-jerry", "EventSourceArn": mapping.EventSourceArn, "KmsKeyArn": mapping.KMSKeyArn,
				"FilterCriteria": kit.Unbind(mapping.FilterCriteria),
			}),
			Answers:   map[string]any{"GetEventSourceMapping": mapping, "ListTags": &lambda.ListTagsOutput{}},
			Otherwise: map[string]string{"BatchSize": "5", "Enabled": "false", "FilterCriteria": "", "KmsKeyArn": ""},
		},
	)
}
