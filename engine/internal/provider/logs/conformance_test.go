package logs

import (
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/smithy-go"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

type (
	env  = providertest.Env
	prop = providertest.Prop
	wire = providertest.Wire
)

const groupType = "AWS::Logs::LogGroup"

func logGroup(e *env) { e.Create(Providers, groupType, `{"LogGroupName": "/app/${name}"}`) }

func TestConformance(t *testing.T) {
	const key = `"arn:aws:kms:${region}:${account}:key/`
	transformation := func(rest string) string { return `[{"MetricName": "m", "MetricNamespace": "${name}", ` + rest + `}]` }
	pattern := prop{Name: "FilterPattern", A: `"ERROR"`, B: `"WARN"`, Required: true}
	onWire := func(put, fields string) []prop {
		return []prop{
			prop{Name: "ApplyOnTransformedLogs", A: `true`}.Sent(put, put),
			prop{Name: fields, A: `["@aws.account"]`, B: `["@aws.region"]`}.Sent(put, put),
			prop{Name: "FieldSelectionCriteria", A: `"@aws.region = \"a\""`, B: `"@aws.region = \"b\""`}.Sent(put, put),
		}
	}
	providertest.RunWithReverts(t, Providers,
		providertest.Case{
			Type: groupType, Named: true, Calls: 1, Base: `{"LogGroupName": "/app/${name}"}`,
			ID: "/app/${name}", Attributes: `{"Arn": "arn:aws:logs:${region}:${account}:log-group:/app/${name}:*"}`,
			Gaps: []string{"BearerTokenAuthenticationEnabled", "DataProtectionPolicy", "FieldIndexPolicies", "ResourcePolicyDocument"},
			Stubs: map[string]any{
				"AssociateKmsKey": &cloudwatchlogs.AssociateKmsKeyOutput{}, "DisassociateKmsKey": &cloudwatchlogs.DisassociateKmsKeyOutput{},
				"PutLogGroupDeletionProtection": &cloudwatchlogs.PutLogGroupDeletionProtectionOutput{},
			},
			Props: []prop{
				{Name: "RetentionInDays", A: `7`, B: `"30"`},
				{Name: "KmsKeyId", A: key + `a"`, B: key + `b"`, Wire: &wire{
					A: `CreateLogGroup {"KmsKeyId": ` + key + `a"}`, B: `AssociateKmsKey {"KmsKeyId": ` + key + `b"}`, Removed: "DisassociateKmsKey",
				}},
				prop{Name: "DeletionProtectionEnabled", A: `false`, B: `true`, Default: `false`}.Sent("CreateLogGroup", "PutLogGroupDeletionProtection"),
				prop{Name: "LogGroupClass", A: `"INFREQUENT_ACCESS"`}.Sent("CreateLogGroup", ""),
				providertest.Tags,
			},
		},
		providertest.Case{
			Type: "AWS::Logs::MetricFilter", Named: true, Setup: logGroup, Calls: 1,
			Base: `{"LogGroupName": "/app/${name}", "FilterName": "${name}"}`, ID: "/app/${name}|${name}",
			Stubs: map[string]any{"PutMetricFilter": func(e *env, _ any) any { // moto would keep the old filter beside the new
				_, _ = cloudwatchlogs.NewFromConfig(e.Direct()).DeleteMetricFilter(e.Ctx, &cloudwatchlogs.DeleteMetricFilterInput{LogGroupName: new("/app/" + e.Name), FilterName: &e.Name})
				return nil
			}},
			Props: append(onWire("PutMetricFilter", "EmitSystemFieldDimensions"), pattern, prop{
				Name: "MetricTransformations", Required: true,
				A: transformation(`"MetricValue": "1", "Unit": "Count", "Dimensions": [{"Key": "kind", "Value": "$.kind"}]`),
				B: transformation(`"MetricValue": "2", "DefaultValue": 0`),
			}),
		},
		providertest.Case{
			Type: "AWS::Logs::SubscriptionFilter", Named: true, Calls: 1, ID: "${name}|/app/${name}",
			Setup: func(e *env) {
				logGroup(e)
				e.Set("stream", kinesisStream(e))
			},
			Base: `{"LogGroupName": "/app/${name}", "FilterName": "${name}", "DestinationArn": "${stream}"}`,
			Props: append(onWire("PutSubscriptionFilter", "EmitSystemFields"), pattern,
				prop{Name: "RoleArn", A: `"arn:aws:iam::${account}:role/a"`, B: `"arn:aws:iam::${account}:role/b"`},
				prop{Name: "Distribution", A: `"ByLogStream"`, B: `"Random"`}.Sent("PutSubscriptionFilter", "PutSubscriptionFilter")),
		},
	)
}

// kinesisStream makes the destination that moto insists on, without Kinesis's client.
func kinesisStream(e *env) string {
	r, err := http.NewRequestWithContext(e.Ctx, http.MethodPost, *e.Cloud.Config.BaseEndpoint, strings.NewReader(e.Expand(`{"StreamName": "${name}", "ShardCount": 1}`)))
	e.Check(err)
	r.Header.Set("X-Amz-Target", "Kinesis_20131202.CreateStream")
	r.Header.Set("Content-Type", "application/x-amz-json-1.1")
	r.Header.Set("Authorization", e.Expand("AWS4-HMAC-SHA256 Credential=test/20260101/${region}/kinesis/aws4_request"))
	response, err := e.Cloud.Config.HTTPClient.Do(r)
	e.Check(err)
	e.Check(response.Body.Close())
	return e.Cloud.ARN("kinesis", "stream/"+e.Name)
}

// R26, R27
func TestAGroupHoldsDataOnceItHasAStreamOrARetention(t *testing.T) {
	e := providertest.New(t)
	expect := func(when string, want bool) {
		t.Helper()
		if got, err := HoldsData(e.Ctx, e.Cloud, e.Name); got != want || err != nil {
			t.Errorf("%s: got %t, %v", when, got, err)
		}
	}
	e.Create(Providers, groupType, `{"LogGroupName": "${name}-longer", "RetentionInDays": 1}`)
	expect("missing", false)
	g := e.Create(Providers, groupType, `{"LogGroupName": "${name}", "RetentionInDays": 1}`)
	expect("with a retention", true)
	e.Check(g.Update(`{"LogGroupName": "${name}"}`))
	expect("empty", false)
	e.Check(kit.Err(client(e.Cloud).CreateLogStream(e.Ctx, &cloudwatchlogs.CreateLogStreamInput{LogGroupName: &e.Name, LogStreamName: new("s")})))
	expect("with a stream", true)
	e.Stub("DescribeLogStreams", &smithy.GenericAPIError{Code: "AccessDeniedException"})
	if _, err := HoldsData(e.Ctx, e.Cloud, e.Name); err == nil {
		t.Error("a denied probe passed for an answer")
	}
}
