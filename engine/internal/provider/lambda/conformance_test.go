package lambda

import (
	"bytes"
	"maps"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	iamprovider "github.com/stackrun/stackrun/engine/internal/provider/iam"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
	sqsprovider "github.com/stackrun/stackrun/engine/internal/provider/sqs"
)

type (
	env  = providertest.Env
	prop = providertest.Prop
	wire = providertest.Wire
)

const (
	functionType = "AWS::Lambda::Function"
	versionType  = "AWS::Lambda::Version"
	functionARNs = "arn:aws:lambda:${region}:${account}:function:${name}"
	queueARN     = "arn:aws:sqs:${region}:${account}:${name}"
	keyARN       = "arn:aws:kms:${region}:${account}:key/"
)

func roles(e *env) {
	for _, name := range []string{"a", "b"} {
		role := e.Create(iamprovider.Providers, "AWS::IAM::Role", `{"RoleName": "${name}-`+name+`", "AssumeRolePolicyDocument": {"Version": "2012-10-17",
			"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "lambda.amazonaws.com"}}]}}`)
		e.Set(name, role.Attributes["Arn"])
	}
}

func inline(source string) string {
	return `{"FunctionName": "${name}", "Role": "${a}", "Runtime": "python3.13", "Handler": "index.handler", "Code": {"ZipFile": "` + source + `"}}`
}

func aFunction(e *env) {
	roles(e)
	e.Create(Providers, functionType, inline("pass"))
}

func twoVersions(e *env) {
	roles(e)
	f := e.Create(Providers, functionType, inline("a = 1"))
	e.Create(Providers, versionType, `{"FunctionName": "${name}"}`)
	e.Check(f.Update(inline("a = 2")))
	e.Create(Providers, versionType, `{"FunctionName": "${name}"}`)
}

func archives(e *env) {
	e.Check(kit.Err(e.Cloud.S3().CreateBucket(e.Ctx, &s3.CreateBucketInput{Bucket: &e.Name})))
	for _, name := range []string{"a", "b"} {
		data, err := archive(map[string][]byte{"index.py": []byte(name)})
		e.Check(err)
		e.Check(kit.Err(e.Cloud.S3().PutObject(e.Ctx, &s3.PutObjectInput{Bucket: &e.Name, Key: &name, Body: bytes.NewReader(data)})))
	}
}

// settingStubs answers the calls that moto lacks.
var settingStubs = map[string]any{
	"PutRuntimeManagementConfig":      &lambda.PutRuntimeManagementConfigOutput{},
	"GetRuntimeManagementConfig":      &lambda.GetRuntimeManagementConfigOutput{},
	"PutFunctionRecursionConfig":      &lambda.PutFunctionRecursionConfigOutput{},
	"GetFunctionRecursionConfig":      &lambda.GetFunctionRecursionConfigOutput{},
	"PutFunctionCodeSigningConfig":    &lambda.PutFunctionCodeSigningConfigOutput{},
	"DeleteFunctionCodeSigningConfig": &lambda.DeleteFunctionCodeSigningConfigOutput{},
}

var capacityStubs = map[string]any{
	"PutProvisionedConcurrencyConfig":    &lambda.PutProvisionedConcurrencyConfigOutput{},
	"GetProvisionedConcurrencyConfig":    &lambda.GetProvisionedConcurrencyConfigOutput{Status: types.ProvisionedConcurrencyStatusEnumReady},
	"DeleteProvisionedConcurrencyConfig": &lambda.DeleteProvisionedConcurrencyConfigOutput{},
}

// auditStubs answers the reads of an audit that moto lacks, as for a function with nothing set.
var auditStubs = map[string]any{
	"GetRuntimeManagementConfig": &lambda.GetRuntimeManagementConfigOutput{UpdateRuntimeOn: types.UpdateRuntimeOnAuto},
	"GetFunctionRecursionConfig": &lambda.GetFunctionRecursionConfigOutput{RecursiveLoop: types.RecursiveLoopTerminate},
}

func TestConformance(t *testing.T) {
	cases := slices.Concat(functionCases(), mappingCases(), childCases())
	for i, c := range cases {
		if c.Type == functionType && c.Stubs == nil {
			cases[i].Stubs = auditStubs
		}
	}
	providertest.RunWithReverts(t, Providers, cases...)
}

func functionCases() []providertest.Case {
	configured := func(p prop) prop { return p.Sent("CreateFunction", "UpdateFunctionConfiguration") }
	const signing = `"arn:aws:lambda:${region}:${account}:code-signing-config:csc-`
	return []providertest.Case{
		{
			Type: functionType, Named: true, Calls: 1, Setup: func(e *env) { roles(e); archives(e) },
			Base: `{"FunctionName": "${name}", "PackageType": "Zip"}`, ID: "${name}", Attributes: `{"Arn": "` + functionARNs + `"}`,
			Gaps: []string{"CapacityProviderConfig", "FunctionScalingConfig", "PublishToLatestPublished"},
			Props: []prop{
				{Name: "Code", A: `{"S3Bucket": "${name}", "S3Key": "a"}`, B: `{"S3Bucket": "${name}", "S3Key": "b"}`, Required: true, Wire: &wire{
					A: `CreateFunction {"Code": {"S3Key": "a"}}`, B: `UpdateFunctionCode {"S3Bucket": "${name}", "S3Key": "b"}`,
				}},
				{Name: "Handler", A: `"index.a"`, B: `"index.b"`, Required: true},
				{Name: "Role", A: `"${a}"`, B: `"${b}"`, Required: true},
				{Name: "Runtime", A: `"python3.12"`, B: `"python3.13"`, Required: true},
				{Name: "Description", A: `"a"`, B: `"b"`},
				{Name: "Environment", A: `{"Variables": {"A": "a"}}`, B: `{"Variables": {"B": 2}}`},
				{Name: "MemorySize", A: `256`, B: `"512"`, Default: `128`},
				{Name: "ReservedConcurrentExecutions", A: `5`, B: `10`},
				{Name: "Timeout", A: `10`, B: `20`, Default: `3`},
				providertest.Tags,
			},
		},
		{
			Type: functionType, Variant: "settings that moto keeps fixed", Named: true, Setup: roles, Base: inline("pass"), Unread: []string{"Code"}, Stubs: settingStubs,
			Props: []prop{
				prop{Name: "Architectures", A: `["x86_64"]`, B: `["arm64"]`, Default: `["x86_64"]`}.Sent("CreateFunction", "UpdateFunctionCode"),
				configured(prop{Name: "AcceleratorConfig", A: `{"AcceleratorMemorySize": 3}`, B: `{"AcceleratorMemorySize": 6}`, Required: true}),
				configured(prop{Name: "DeadLetterConfig", A: `{"TargetArn": "` + queueARN + `-a"}`, B: `{"TargetArn": "` + queueARN + `-b"}`, Default: `{"TargetArn": ""}`}),
				configured(prop{Name: "DurableConfig", A: `{"ExecutionTimeout": 60}`, B: `{"ExecutionTimeout": 120}`, Required: true}),
				configured(prop{Name: "EphemeralStorage", A: `{"Size": 1024}`, B: `{"Size": 2048}`, Default: `{"Size": 512}`}),
				configured(prop{Name: "FileSystemConfigs", A: `[{"Arn": "arn:a", "LocalMountPath": "/mnt/a"}]`, B: `[{"Arn": "arn:b", "LocalMountPath": "/mnt/b"}]`, Default: providertest.Empty}),
				configured(prop{Name: "ImageConfig", A: `{"Command": ["a"]}`, B: `{"Command": ["b"]}`, Default: providertest.Empty}),
				configured(prop{Name: "KmsKeyArn", A: `"` + keyARN + `a"`, B: `"` + keyARN + `b"`, Default: `""`}),
				configured(prop{Name: "LoggingConfig", A: `{"LogFormat": "JSON"}`, B: `{"LogFormat": "JSON", "LogGroup": "g"}`, Default: `{"LogFormat": "Text", "LogGroup": "/aws/lambda/${name}"}`}),
				configured(prop{Name: "RuntimeConfig", A: `{"RuntimeAlias": "a", "RuntimeArn": "arn:a"}`, B: `{"RuntimeAlias": "b", "RuntimeArn": "arn:b"}`, Required: true}),
				configured(prop{Name: "SnapStart", A: `{"ApplyOn": "None"}`, B: `{"ApplyOn": "PublishedVersions"}`, Default: `{"ApplyOn": "None"}`}),
				configured(prop{Name: "TenancyConfig", A: `{"TenantIsolationMode": "PER_TENANT"}`}),
				configured(prop{Name: "TracingConfig", A: `{"Mode": "PassThrough"}`, B: `{"Mode": "Active"}`, Default: `{"Mode": "PassThrough"}`}),
				prop{Name: "RecursiveLoop", A: `"Terminate"`, B: `"Allow"`, Default: `"Terminate"`}.Sent("PutFunctionRecursionConfig", "PutFunctionRecursionConfig"),
				{Name: "CodeSigningConfigArn", A: signing + `a"`, B: signing + `b"`, Wire: &wire{
					A:       `CreateFunction {"CodeSigningConfigArn": ` + signing + `a"}`,
					B:       `PutFunctionCodeSigningConfig {"CodeSigningConfigArn": ` + signing + `b"}`,
					Removed: "DeleteFunctionCodeSigningConfig",
				}},
				{Name: "RuntimeManagementConfig", A: `{"UpdateRuntimeOn": "FunctionUpdate"}`, B: `{"UpdateRuntimeOn": "Manual", "RuntimeVersionArn": "arn:r"}`, Wire: &wire{
					A:       `PutRuntimeManagementConfig {"UpdateRuntimeOn": "FunctionUpdate"}`,
					B:       `PutRuntimeManagementConfig {"UpdateRuntimeOn": "Manual", "RuntimeVersionArn": "arn:r"}`,
					Removed: `PutRuntimeManagementConfig {"UpdateRuntimeOn": "Auto"}`,
				}},
			},
		},
		{
			Type: functionType, Variant: "layers and VPC", Named: true, Base: inline("pass"), Unread: []string{"Code"},
			Setup: func(e *env) {
				roles(e)
				archives(e)
				for _, name := range []string{"a", "b"} {
					e.Set(name+"Layer", e.Create(Providers, "AWS::Lambda::LayerVersion", `{"LayerName": "${name}-`+name+`", "Content": {"S3Bucket": "${name}", "S3Key": "a"}}`).ID)
				}
			},
			Deleted: `UpdateFunctionConfiguration {"VpcConfig": {"SubnetIds": null, "Ipv6AllowedForDualStack": false}}`,
			Props: []prop{
				{Name: "Layers", A: `["${aLayer}"]`, B: `["${bLayer}"]`},
				{Name: "VpcConfig", A: `{"SubnetIds": ["subnet-a"], "SecurityGroupIds": ["sg-a"]}`, B: `{"SubnetIds": ["subnet-b"], "SecurityGroupIds": ["sg-b"]}`},
			},
		},
	}
}

func mappingCases() []providertest.Case {
	sent := func(p prop) prop { return p.Sent("CreateEventSourceMapping", "UpdateEventSourceMapping") }
	setup := func(e *env) {
		aFunction(e)
		e.Create(sqsprovider.Providers, "AWS::SQS::Queue", `{"QueueName": "${name}"}`)
	}
	const base = `{"FunctionName": "${name}", "EventSourceArn": "` + queueARN + `"}`
	return []providertest.Case{
		{
			Type: mappingType, Setup: setup, Calls: 1, Base: base, Attributes: `{"Id": "${id}", "EventSourceMappingArn": "*"}`,
			Props: []prop{
				{Name: "BatchSize", A: `1`, B: `"5"`, Default: `10`},
				{Name: "Enabled", A: `true`, B: `false`, Default: `true`},
				providertest.Tags,
			},
		},
		{
			Type: mappingType, Variant: "settings of other sources", Setup: setup, Base: base,
			Props: []prop{
				sent(prop{Name: "AmazonManagedKafkaEventSourceConfig", A: `{"ConsumerGroupId": "g"}`}),
				sent(prop{Name: "SelfManagedKafkaEventSourceConfig", A: `{"ConsumerGroupId": "g"}`}),
				sent(prop{Name: "BisectBatchOnFunctionError", A: `false`, B: `true`, Default: `false`}),
				sent(prop{Name: "DestinationConfig", A: `{"OnFailure": {"Destination": "arn:a"}}`, B: `{"OnFailure": {"Destination": "arn:b"}}`, Default: providertest.Empty}),
				sent(prop{Name: "DocumentDBEventSourceConfig", A: `{"DatabaseName": "a"}`, B: `{"DatabaseName": "b"}`, Required: true}),
				sent(prop{Name: "FilterCriteria", A: `{"Filters": [{"Pattern": "a"}]}`, B: `{"Filters": [{"Pattern": "b"}]}`, Default: providertest.Empty}),
				sent(prop{Name: "FunctionResponseTypes", A: `["ReportBatchItemFailures"]`}),
				sent(prop{Name: "KmsKeyArn", A: `"` + keyARN + `a"`, B: `"` + keyARN + `b"`, Default: `""`}),
				sent(prop{Name: "LoggingConfig", A: `{"SystemLogLevel": "INFO"}`, B: `{"SystemLogLevel": "WARN"}`, Default: providertest.Empty}),
				sent(prop{Name: "MaximumBatchingWindowInSeconds", A: `1`, B: `2`, Default: `0`}),
				sent(prop{Name: "MaximumRecordAgeInSeconds", A: `60`, B: `120`, Default: `-1`}),
				sent(prop{Name: "MaximumRetryAttempts", A: `0`, B: `2`, Default: `-1`}),
				sent(prop{Name: "MetricsConfig", A: `{"Metrics": ["EventCount"]}`, B: `{"Metrics": ["ErrorCount"]}`, Default: providertest.Empty}),
				sent(prop{Name: "ParallelizationFactor", A: `2`, B: `3`, Default: `1`}),
				sent(prop{Name: "ProvisionedPollerConfig", A: `{"MinimumPollers": 2}`, B: `{"MinimumPollers": 3}`, Default: providertest.Empty}),
				sent(prop{Name: "Queues", A: `["q"]`}),
				sent(prop{Name: "Topics", A: `["t"]`}),
				sent(prop{Name: "ScalingConfig", A: `{"MaximumConcurrency": 2}`, B: `{"MaximumConcurrency": 3}`, Default: providertest.Empty}),
				sent(prop{Name: "SourceAccessConfigurations", A: `[{"Type": "BASIC_AUTH", "URI": "arn:a"}]`, B: `[{"Type": "BASIC_AUTH", "URI": "arn:b"}]`, Default: providertest.Empty}),
				sent(prop{Name: "StartingPosition", A: `"AT_TIMESTAMP"`}),
				sent(prop{Name: "TumblingWindowInSeconds", A: `10`, B: `20`, Default: `0`}),
				{Name: "StartingPositionTimestamp", A: `1767225600`, Wire: &wire{A: `CreateEventSourceMapping {"StartingPositionTimestamp": "2026-01-01T00:00:00Z"}`}},
				{Name: "SelfManagedEventSource", A: `{"Endpoints": {"KafkaBootstrapServers": ["kafka.example:9092"]}}`, Wire: &wire{
					A: `CreateEventSourceMapping {"SelfManagedEventSource": {"Endpoints": {"KAFKA_BOOTSTRAP_SERVERS": ["kafka.example:9092"]}}}`,
				}},
			},
		},
	}
}

func childCases() []providertest.Case {
	provision := func(n string) string {
		return `PutProvisionedConcurrencyConfig {"ProvisionedConcurrentExecutions": ` + n + `}`
	}
	capacity := prop{Name: "ProvisionedConcurrencyConfig", A: `{"ProvisionedConcurrentExecutions": 1}`, B: `{"ProvisionedConcurrentExecutions": 2}`, Wire: &wire{
		A: provision("1"), B: provision("2"), Removed: "DeleteProvisionedConcurrencyConfig",
	}}
	versionStubs := maps.Clone(capacityStubs)
	maps.Copy(versionStubs, settingStubs)
	added := func(name, v string) prop { return prop{Name: name, A: v}.Sent("AddPermission", "") }
	return []providertest.Case{
		{
			Type: versionType, Setup: aFunction, Repeatable: true, Base: `{"FunctionName": "${name}", "Description": "a"}`, Gaps: []string{"FunctionScalingConfig"},
			ID: functionARNs + ":1", Attributes: `{"FunctionArn": "${id}", "Version": "1"}`, Stubs: versionStubs,
			Props: []prop{
				{Name: capacity.Name, A: capacity.A, Wire: capacity.Wire},
				{Name: "RuntimePolicy", A: `{"UpdateRuntimeOn": "FunctionUpdate"}`, Wire: &wire{A: `PutRuntimeManagementConfig {"Qualifier": "1", "UpdateRuntimeOn": "FunctionUpdate"}`}},
				prop{Name: "CodeSha256", A: `"hash"`}.Sent("PublishVersion", ""),
			},
		},
		{
			Type: "AWS::Lambda::Alias", Named: true, Setup: twoVersions, Calls: 1, Base: `{"FunctionName": "${name}", "Name": "live"}`,
			ID: functionARNs + ":live", Attributes: `{"AliasArn": "${id}"}`, Stubs: capacityStubs,
			Props: []prop{
				{Name: "FunctionVersion", A: `"1"`, B: `2`, Required: true},
				{Name: "Description", A: `"a"`, B: `"b"`},
				{Name: "RoutingConfig", A: `{"AdditionalVersionWeights": [{"FunctionVersion": "2", "FunctionWeight": 0.1}]}`, B: `{"AdditionalVersionWeights": [{"FunctionVersion": "1", "FunctionWeight": 0.5}]}`},
				capacity,
			},
		},
		{
			Type: "AWS::Lambda::EventInvokeConfig", Named: true, Setup: aFunction, Calls: 1, Base: `{"FunctionName": "${name}", "Qualifier": "$LATEST"}`, ID: "${name}|$LATEST",
			Stubs: map[string]any{"PutFunctionEventInvokeConfig": func(e *env, _ any) any { // moto would keep the old one beside the new
				_, _ = lambda.NewFromConfig(e.Direct()).DeleteFunctionEventInvokeConfig(e.Ctx, &lambda.DeleteFunctionEventInvokeConfigInput{FunctionName: &e.Name})
				return nil
			}},
			Props: []prop{
				{Name: "DestinationConfig", A: `{"OnFailure": {"Destination": "` + queueARN + `"}}`, B: `{"OnSuccess": {"Destination": "` + queueARN + `"}}`},
				{Name: "MaximumEventAgeInSeconds", A: `60`, B: `"120"`},
				{Name: "MaximumRetryAttempts", A: `0`, B: `1`},
			},
		},
		{
			Type: "AWS::Lambda::Url", Named: true, Setup: aFunction, Calls: 1, Base: `{"TargetFunctionArn": "` + functionARNs + `"}`,
			ID: functionARNs, Attributes: `{"FunctionArn": "${id}", "FunctionUrl": "*"}`,
			Props: []prop{
				{Name: "AuthType", A: `"AWS_IAM"`, B: `"NONE"`, Required: true},
				prop{Name: "Cors", A: `{"AllowOrigins": ["https://a.example"], "MaxAge": 60}`, B: `{"AllowMethods": ["GET"]}`, Default: providertest.Empty}.ResetBy("UpdateFunctionUrlConfig"),
				prop{Name: "InvokeMode", A: `"BUFFERED"`, B: `"RESPONSE_STREAM"`, Default: `"BUFFERED"`}.Sent("CreateFunctionUrlConfig", "UpdateFunctionUrlConfig"),
			},
		},
		{
			Type: "AWS::Lambda::Url", Variant: "alias", Named: true, Setup: aFunction, ID: functionARNs + ":live", Unread: []string{"InvokeMode"}, // moto says "Buffered"
			Base: `{"TargetFunctionArn": "` + functionARNs + `", "Qualifier": "live", "AuthType": "AWS_IAM"}`, Deleted: `DeleteFunctionUrlConfig {"Qualifier": "live"}`,
		},
		{
			Type: "AWS::Lambda::LayerVersion", Setup: archives, Calls: 1, Unconfirmed: true, Unread: []string{"Content"},
			Base: `{"LayerName": "${name}", "Content": {"S3Bucket": "${name}", "S3Key": "a"}, "Description": "a", "LicenseInfo": "MIT",
				"CompatibleRuntimes": ["python3.13"], "CompatibleArchitectures": ["arm64"]}`,
			ID: "arn:aws:lambda:${region}:${account}:layer:${name}:1", Attributes: `{"LayerVersionArn": "${id}"}`,
		},
		{
			Type: permissionType, Setup: aFunction, Calls: 1, ID: "Resource${name}",
			Base: `{"FunctionName": "${name}", "Action": "lambda:InvokeFunction", "Principal": "sqs.amazonaws.com", "SourceArn": "` + queueARN + `", "SourceAccount": "${account}"}`,
		},
		{
			Type: permissionType, Variant: "conditions", Setup: aFunction, Repeatable: true,
			Base:  `{"FunctionName": "${name}", "Action": "lambda:InvokeFunction", "Principal": "*", "PrincipalOrgID": "o-0123456789"}`,
			Props: []prop{added("EventSourceToken", `"t"`), added("FunctionUrlAuthType", `"NONE"`), added("InvokedViaFunctionUrl", `true`)},
		},
	}
}
