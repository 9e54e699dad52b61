package ships

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/night"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/functions"
	"github.com/stackrun/stackrun/statemachine"
)

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func names[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }

func TestEachHandlerHasItsOwnFunctionAndRole(t *testing.T) {
	t.Parallel()
	installed, roles := loadTemplate().functions(), map[string]bool{}
	equal(t, "handlers", names(installed), names(functions.Handlers(nil)))
	for name, f := range installed {
		roles[f.Role] = true
		equal(t, name, []string{f.CodeURI, f.Runtime, f.Architectures[0], f.Tracing, f.LoggingConfig.LogFormat},
			[]string{"../build/lambda", "provided.al2023", "arm64", "Active", "JSON"})
	}
	equal(t, "distinct roles", len(roles), len(installed))
}

// infra/local takes ${XFunction} in a definition for the handler x.
func TestTheStateMachinesReachTheSameHandlersAsLocally(t *testing.T) {
	t.Parallel()
	s := loadTemplate()
	var files []string
	reached := map[string][]need{}
	for id, m := range s.machines() {
		files = append(files, filepath.Join(root, "infra", m.DefinitionURI))
		equal(t, id+"'s substitutions", names(m.DefinitionSubstitutions), slices.Compact(slices.Sorted(slices.Values(statemachine.Placeholders(m.definition())))))
		for name, function := range m.DefinitionSubstitutions {
			if handler, ok := strings.CutSuffix(name, "Function"); ok {
				equal(t, id+"'s "+name, function, s.functions()[strings.ToLower(handler)].ID)
				reached[m.Role] = append(reached[m.Role], need{action: "lambda:InvokeFunction", resource: function})
			}
		}
	}
	equal(t, "definitions", slices.Sorted(slices.Values(files)), rig.Must(filepath.Glob(root+"statemachine/*.asl.json")))
	for role, needs := range reached {
		hold(t, role, slices.DeleteFunc(s.grants(role), func(g grant) bool { return strings.HasPrefix(g.action, "xray:") }), needs, nil)
	}
}

func TestTheTemplatesDefaultsAreThoseOfALocalPipeline(t *testing.T) {
	t.Parallel()
	s, r := loadTemplate(), rig.New(t, rig.Approval(""))
	variables, read := s.functions()["plan"].Environment.Variables, map[string]bool{}
	config := rig.Must(functions.Config(func(name string) string { read[name] = true; return variables[name] }))
	equal(t, "variables", names(variables), names(read))

	run := r.Await(r.Upload(rig.Workload("serverless"), events.Request{}), events.AwaitingApproval)
	harmless := r.Await(r.Upload(rig.Resources(extra), events.Request{}), events.AwaitingApproval)
	equal(t, "statuses under the default policy", []events.Status{run.Status, harmless.Status}, []events.Status{events.AwaitingApproval, events.Succeeded})
	equal(t, "approval", config.Approval, engine.ApproveDestructive)
	equal(t, "approval timeout", config.ApprovalTimeout, run.Expires.Sub(run.Started).Round(time.Hour))
	at := r.Engine.Location()
	equal(t, "state", []string{config.Account, config.StateBucket, config.StatePrefix}, []string{at.Account, at.StateBucket, at.StatePrefix})
	equal(t, "state machine", config.StateMachine, s.ref("StateMachine"))

	for id, m := range s.machines() {
		tags := map[string]string{}
		for _, tag := range rig.Must(cloud.Client(r.Cloud, sfn.NewFromConfig).ListTagsForResource(t.Context(), &sfn.ListTagsForResourceInput{ResourceArn: new(s.ref(id))})).Tags {
			tags[*tag.Key] = *tag.Value
		}
		if !maps.Equal(tags, m.Tags) {
			t.Errorf("%s has the tags %v, and locally %v", id, m.Tags, tags)
		}
	}
}

type bucket struct {
	BucketName                     string
	VersioningConfiguration        struct{ Status string }
	PublicAccessBlockConfiguration map[string]bool
	OwnershipControls              struct {
		Rules []struct{ ObjectOwnership string }
	}
	BucketEncryption          struct{ ServerSideEncryptionConfiguration []json.RawMessage }
	NotificationConfiguration struct{ EventBridgeConfiguration map[string]bool }
	LifecycleConfiguration    struct{ Rules []expiry }
}

type expiry struct {
	Prefix                      string
	ExpirationInDays            int32
	NoncurrentVersionExpiration struct{ NoncurrentDays int32 }
}

func TestTheTemplateAndBootstrapMakeTheSameStorage(t *testing.T) {
	t.Parallel()
	s, r := loadTemplate(), rig.New(t)
	var made []expiry
	for _, rule := range rig.Must(r.Cloud.S3().GetBucketLifecycleConfiguration(t.Context(), &s3.GetBucketLifecycleConfigurationInput{Bucket: &r.Store.Bucket})).Rules {
		e := expiry{Prefix: *rule.Filter.Prefix, ExpirationInDays: *rule.Expiration.Days}
		e.NoncurrentVersionExpiration.NoncurrentDays = *rule.NoncurrentVersionExpiration.NoncurrentDays
		made = append(made, e)
	}
	equal(t, "lifecycle rules", all[bucket](s, "AWS::S3::Bucket")["StateBucket"].LifecycleConfiguration.Rules, made)

	type table struct {
		TableName            string
		KeySchema            []struct{ AttributeName, KeyType string }
		AttributeDefinitions []struct{ AttributeName, AttributeType string }
	}
	var got table
	described := rig.Must(cloud.Client(r.Cloud, dynamodb.NewFromConfig).DescribeTable(t.Context(), &dynamodb.DescribeTableInput{TableName: new(store.Table(r.Store.Bucket))}))
	rig.Must(0, json.Unmarshal(rig.Must(json.Marshal(described.Table)), &got))
	equal(t, "lock table", all[table](s, "AWS::DynamoDB::Table")["LockTable"], got)
}

func requiresTLS(t *testing.T, name string, d document) {
	t.Helper()
	equal(t, name+"'s policy", d.Statement, []statement{{
		Effect: "Deny", Principal: json.RawMessage(`"*"`), Action: events.List{"s3:*"}, Resource: events.List{"arn:aws:s3:::" + name, "arn:aws:s3:::" + name + "/*"},
		Condition: map[string]map[string]events.List{"Bool": {"aws:SecureTransport": {"false"}}},
	}})
}

func TestBucketsArePrivateEncryptedVersionedAndTLSOnly(t *testing.T) {
	t.Parallel()
	s := loadTemplate()
	buckets, policies := all[bucket](s, "AWS::S3::Bucket"), map[string]document{}
	equal(t, "buckets", names(buckets), []string{"InboxBucket", "StateBucket"})
	for _, p := range all[policy](s, "AWS::S3::BucketPolicy") {
		policies[p.Bucket] = p.PolicyDocument
	}
	for id, b := range buckets {
		equal(t, id, b.PublicAccessBlockConfiguration, map[string]bool{"BlockPublicAcls": true, "BlockPublicPolicy": true, "IgnorePublicAcls": true, "RestrictPublicBuckets": true})
		equal(t, id, []string{b.VersioningConfiguration.Status, b.OwnershipControls.Rules[0].ObjectOwnership}, []string{"Enabled", "BucketOwnerEnforced"})
		equal(t, id+"'s encryption rules", len(b.BucketEncryption.ServerSideEncryptionConfiguration), 1)
		requiresTLS(t, s.ref(id), policies[s.ref(id)])
	}
}

type permission struct {
	FunctionName, Action, Principal, SourceArn string
	InvokedViaFunctionURL                      bool
}

func TestOnlyTheCallbackIsPublicAndOnlyWithSlack(t *testing.T) {
	t.Parallel()
	for secret, want := range map[string][]permission{
		"": nil,
		arn("secretsmanager", "secret:slack-AbCdEf"): {
			{FunctionName: "SlackFunction", Action: "lambda:InvokeFunction", Principal: "*", InvokedViaFunctionURL: true},
			{FunctionName: "SlackFunction", Action: "lambda:InvokeFunctionUrl", Principal: "*"},
		},
	} {
		s := loadTemplate("SlackSecret", secret)
		var open []permission
		permissions := all[permission](s, "AWS::Lambda::Permission")
		for _, id := range names(permissions) {
			if permissions[id].SourceArn == "" {
				open = append(open, permissions[id])
			}
		}
		equal(t, "open permissions", open, want)
		equal(t, "function URLs", len(all[struct{}](s, "AWS::Lambda::Url")), len(want)/2)
		for name, f := range s.functions() {
			if f.FunctionURLConfig != nil || f.Events != nil {
				t.Errorf("SAM would add permissions to invoke %s", name)
			}
		}
	}
}

type alarm struct {
	Namespace, MetricName, ComparisonOperator, TreatMissingData string
	Threshold, Period, EvaluationPeriods                        int
	Dimensions                                                  []struct{ Value string }
	AlarmActions                                                []string
}

type metricFilter struct {
	FilterPattern         string
	MetricTransformations []struct{ MetricNamespace, MetricName string }
}

type rule struct {
	EventPattern json.RawMessage
	Targets      []struct {
		Arn              string
		DeadLetterConfig struct{ Arn string }
	}
}

func TestFailedEventsAndFailedNightsRaiseAnAlarm(t *testing.T) {
	t.Parallel()
	topic := arn("sns", "on-call")
	s := loadTemplate("AlarmTopicArn", topic, "ScrubTime", "23:45", "ScrubMode", "repair")
	const queue = "DeadLetterQueue"
	rules, schedule := all[rule](s, "AWS::Events::Rule"), s.schedule()
	senders := all[policy](s, "AWS::SQS::QueuePolicy")[queue+"Policy"].PolicyDocument.Statement[0].Condition["ArnEquals"]["aws:SourceArn"]
	equal(t, "rules that may send to the queue", slices.Sorted(slices.Values(senders)), names(rules))
	for id, r := range rules {
		equal(t, id, []string{r.Targets[0].Arn, r.Targets[0].DeadLetterConfig.Arn}, []string{"TriggerFunction", queue})
	}
	equal(t, "the trigger's failures", s.functions()["trigger"].EventInvokeConfig.DestinationConfig.OnFailure.Destination, queue)
	equal(t, "the schedule", []string{schedule.ScheduleExpression, schedule.Target.DeadLetterConfig.Arn}, []string{"cron(45 23 * * ? *)", queue})
	hold(t, "the schedule", s.grants(schedule.Target.RoleArn), []need{{action: "states:StartExecution", resource: schedule.Target.Arn}, {action: "sqs:SendMessage", resource: queue}}, nil)

	watched := map[string]string{}
	for id, a := range all[alarm](s, "AWS::CloudWatch::Alarm") {
		equal(t, id+"'s actions", a.AlarmActions, []string{topic})
		watched[a.MetricName+" "+a.ComparisonOperator] = a.Namespace
		if len(a.Dimensions) > 0 {
			watched[a.MetricName+" "+a.ComparisonOperator] = a.Dimensions[0].Value
		}
		if window := time.Duration(a.Period*a.EvaluationPeriods) * time.Second; (a.TreatMissingData == "breaching") != (window > 24*time.Hour) {
			t.Errorf("%s treats silence over %s as %s", id, window, a.TreatMissingData)
		}
	}
	findings := all[metricFilter](s, "AWS::Logs::MetricFilter")["NightFindings"]
	equal(t, "the line that counts as findings", findings.FilterPattern, `{ $.message = "`+night.FoundMessage+`" }`)
	counted := findings.MetricTransformations[0]
	equal(t, "alarms", watched, map[string]string{
		counted.MetricName + " GreaterThanThreshold":              counted.MetricNamespace,
		"ApproximateNumberOfMessagesVisible GreaterThanThreshold": queue,
		"ExecutionsFailed GreaterThanThreshold":                   schedule.Target.Arn,
		"ExecutionsSucceeded LessThanThreshold":                   schedule.Target.Arn,
	})
}
