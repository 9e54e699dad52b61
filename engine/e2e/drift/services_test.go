package drift

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/events"
)

// everydayTypes is a stack with each type of IAM, Lambda, storage and messaging that the sandbox serves directly.
func everydayTypes() []string {
	of, fn := scene.Resource, scene.Ref("Fn")
	return slices.Concat(scene.TopicFamily(), scene.RoleFamily(), scene.FunctionFamily(`"Environment": {"Variables": {"A": "a"}}`)[1:], []string{
		of("URL", "Lambda::Url", `"AuthType": "AWS_IAM", "TargetFunctionArn": `+scene.Att("Fn", "Arn")),
		of("Retries", "Lambda::EventInvokeConfig", `"Qualifier": "$LATEST", "MaximumRetryAttempts": 0, "FunctionName": `+fn),
		of("Mapping", "Lambda::EventSourceMapping", `"FunctionName": `+fn+`, "EventSourceArn": `+scene.Att("Queue", "Arn")),
		of("QueuePolicy", "SQS::QueuePolicy", `"Queues": [`+scene.Ref("Queue")+`], `+scene.Admit),
		of("Fifo", "SQS::Queue", `"FifoQueue": true, "KmsMasterKeyId": "alias/aws/sqs"`),
		of("BareTopic", "SNS::Topic", ""),
		of("Bucket", "S3::Bucket", ""),
		of("BucketPolicy", "S3::BucketPolicy", `"Bucket": `+scene.Ref("Bucket")+`, `+scene.Admit),
		of("AccessLogs", "S3::Bucket", `"AccessControl": "LogDeliveryWrite", "OwnershipControls": {"Rules": [{"ObjectOwnership": "ObjectWriter"}]},
			"LifecycleConfiguration": {"Rules": [{"Status": "Enabled", "ExpirationInDays": 30}]}`),
		of("Logs", "Logs::LogGroup", `"RetentionInDays": 7`),
		of("Errors", "Logs::MetricFilter", `"LogGroupName": `+scene.Ref("Logs")+`, "FilterPattern": "ERROR",
			"MetricTransformations": [{"MetricName": "m", "MetricNamespace": "n", "MetricValue": "1"}]`),
		of("Secret", "SecretsManager::Secret", `"GenerateSecretString": {}`),
		of("Setting", "SSM::Parameter", `"Type": "String", "Value": "a", "Tags": {"team": "a"}`),
	})
}

func TestEverydayTypesShowNoDriftUntilTheyAreChangedByHand(t *testing.T) {
	for name, options := range map[string][]rig.Option{"plain": nil, "realistic": {rig.Realistic(1)}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, ctx := rig.New(t, options...), t.Context()
			r.Deploy(rig.Resources(everydayTypes()...))
			expect := func(want ...string) {
				t.Helper()
				found := rig.Must(r.Engine.Drift(ctx, events.Request{All: true}))[0]
				var drifted []string
				for _, d := range found.Drifted {
					drifted = append(drifted, d.LogicalID)
				}
				text := string(rig.Must(json.Marshal(found)))
				if slices.Sort(drifted); !slices.Equal(drifted, want) || len(found.Unknown) > 0 || strings.Contains(text, `"`+string(events.BlindUnread)+`"`) {
					t.Fatalf("got %s\nwant drift in %q, and all read", text, want)
				}
			}
			expect()

			id := func(logicalID string) *string { return &r.Record("App", logicalID).PhysicalID }
			rig.Must(cloud.Client(r.Cloud, lambda.NewFromConfig).UpdateFunctionConfiguration(ctx,
				&lambda.UpdateFunctionConfigurationInput{FunctionName: id("Fn"), Timeout: new(int32(900))}))
			rig.Must(cloud.Client(r.Cloud, iam.NewFromConfig).AttachRolePolicy(ctx,
				&iam.AttachRolePolicyInput{RoleName: id("Role"), PolicyArn: new("arn:aws:iam::aws:policy/AmazonS3FullAccess")}))
			rig.Must(r.Cloud.S3().DeletePublicAccessBlock(ctx, &s3.DeletePublicAccessBlockInput{Bucket: id("Bucket")}))
			rig.Must(r.Cloud.S3().PutBucketAcl(ctx, &s3.PutBucketAclInput{Bucket: id("AccessLogs"), ACL: "public-read"}))
			rig.Must(cloud.Client(r.Cloud, sqs.NewFromConfig).SetQueueAttributes(ctx, &sqs.SetQueueAttributesInput{
				QueueUrl: id("Fifo"), Attributes: map[string]string{"Policy": `{"Statement": [{"Effect": "Allow", "Principal": "*", "Action": "sqs:*"}]}`},
			}))
			expect("AccessLogs", "Bucket", "Fifo", "Fn", "Role")
		})
	}
}
