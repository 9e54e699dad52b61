// Package mend tests what becomes of drift: reverts, accepting, and deploys that revert it.
package mend

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

var (
	revert   = events.Request{Command: events.Drift, Revert: true}
	accept   = events.Request{Command: events.Drift, Accept: true}
	redeploy = events.Request{RevertDrift: true}
)

const (
	role = `"Role": {"Type": "AWS::IAM::Role", "Properties": {"AssumeRolePolicyDocument": {"Version": "2012-10-17",
		"Statement": [{"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}]}}}`
	policy = `"Policy": {"Type": "AWS::IAM::Policy", "Properties": {"PolicyName": "declared", "Roles": [{"Ref": "Role"}],
		"PolicyDocument": {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sqs:SendMessage", "Resource": "*"}]}}}`
	queuePolicy = `"Access": {"Type": "AWS::SQS::QueuePolicy", "Properties": {"Queues": [{"Ref": "Jobs"}], "PolicyDocument": {"Version": "2012-10-17",
		"Statement": [{"Effect": "Allow", "Principal": {"Service": "sns.amazonaws.com"}, "Action": "sqs:SendMessage", "Resource": {"Fn::GetAtt": ["Jobs", "Arn"]}}]}}}`
	// broken is refused by the cloud of a rig that has refusing set.
	broken = `"Late": {"Type": "AWS::SNS::Topic", "DependsOn": ["Fn"]}`
)

// settling is longer than a realistic sandbox lags.
const settling = 5 * time.Minute

func queue(delay int) string {
	return fmt.Sprintf(`"Jobs": {"Type": "AWS::SQS::Queue", "Properties": {"DelaySeconds": %d}}`, delay)
}

func function(stage string) string {
	return `"Fn": {"Type": "AWS::Lambda::Function", "Properties": {"Runtime": "python3.12", "Handler": "index.handler",
		"Role": {"Fn::GetAtt": ["Role", "Arn"]}, "Code": {"ZipFile": "def handler(e, c): pass"},
		"Environment": {"Variables": {"STAGE": "` + stage + `"}}}}`
}

func service() fstest.MapFS {
	return rig.Resources(role, policy, function("live"), queue(5))
}

func id(r *rig.Rig, logicalID string) *string { return &r.Record("App", logicalID).PhysicalID }

func queues(r *rig.Rig) *sqs.Client       { return cloud.Client(r.Cloud, sqs.NewFromConfig) }
func functions(r *rig.Rig) *lambda.Client { return cloud.Client(r.Cloud, lambda.NewFromConfig) }
func identities(r *rig.Rig) *iam.Client   { return cloud.Client(r.Cloud, iam.NewFromConfig) }

func setQueue(r *rig.Rig, attribute, to string) {
	rig.Must(queues(r).SetQueueAttributes(r.T.Context(), &sqs.SetQueueAttributesInput{QueueUrl: id(r, "Jobs"), Attributes: map[string]string{attribute: to}}))
}

func ofQueue(r *rig.Rig, key string) string {
	props, _ := r.Live(r.Record("App", "Jobs"))
	text, _ := value.Text(props[key])
	return text
}

func configure(r *rig.Rig, timeout int32, variables map[string]string) {
	rig.Must(functions(r).UpdateFunctionConfiguration(r.T.Context(), &lambda.UpdateFunctionConfigurationInput{
		FunctionName: id(r, "Fn"), Timeout: &timeout, Environment: &types.Environment{Variables: variables},
	}))
}

func wantFunction(r *rig.Rig, timeout int32, variables map[string]string) {
	r.T.Helper()
	got := rig.Must(functions(r).GetFunction(r.T.Context(), &lambda.GetFunctionInput{FunctionName: id(r, "Fn")})).Configuration
	if held := cmp.Or(got.Environment, &types.EnvironmentResponse{}).Variables; *got.Timeout != timeout || !maps.Equal(held, variables) {
		r.T.Errorf("the function has the timeout %d and %v, want %d and %v", *got.Timeout, held, timeout, variables)
	}
}

func grantAllOfS3(r *rig.Rig) {
	rig.Must(identities(r).PutRolePolicy(r.T.Context(), &iam.PutRolePolicyInput{
		RoleName: id(r, "Role"), PolicyName: new("by-hand"),
		PolicyDocument: new(`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]}`),
	}))
}

func wantPolicies(r *rig.Rig, want ...string) {
	r.T.Helper()
	got := rig.Must(identities(r).ListRolePolicies(r.T.Context(), &iam.ListRolePoliciesInput{RoleName: id(r, "Role")})).PolicyNames
	if slices.Sort(got); !slices.Equal(got, want) {
		r.T.Errorf("the role has the policies %v, want %v", got, want)
	}
}

// openQueue gives the queue a policy that no stack declares.
func openQueue(r *rig.Rig, action string) {
	setQueue(r, "Policy", `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Principal": "*", "Action": "`+action+`", "Resource": "*"}]}`)
}

func hasPolicy(r *rig.Rig) bool {
	in := &sqs.GetQueueAttributesInput{QueueUrl: id(r, "Jobs")}
	in.AttributeNames = append(in.AttributeNames, "All")
	return rig.Must(queues(r).GetQueueAttributes(r.T.Context(), in)).Attributes["Policy"] != ""
}

// tamper makes one change of each kind to service.
func tamper(r *rig.Rig) {
	setQueue(r, "DelaySeconds", "9")
	openQueue(r, "sqs:SendMessage")
	configure(r, 60, map[string]string{"STAGE": "live", "DEBUG": "on"})
	grantAllOfS3(r)
}

func wantUntampered(r *rig.Rig) {
	r.T.Helper()
	wantFunction(r, 3, map[string]string{"STAGE": "live"})
	wantPolicies(r, "declared")
	if delay := ofQueue(r, "DelaySeconds"); delay != "5" || hasPolicy(r) {
		r.T.Errorf("the queue has the delay %s, and a policy: %t", delay, hasPolicy(r))
	}
	wantDrifted(r)
}

func examine(r *rig.Rig) []events.StackDrift {
	return rig.Must(r.Engine.Drift(r.T.Context(), events.Request{All: true}))
}

func wantDrifted(r *rig.Rig, want ...string) {
	r.T.Helper()
	var got []string
	all := examine(r)
	for _, s := range all {
		for _, d := range s.Drifted {
			got = append(got, d.LogicalID)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		r.T.Errorf("%v have drifted, want %v: %s", got, want, rig.Must(json.Marshal(all)))
	}
}

func wantPartial(r *rig.Rig, run *events.Run, code, logicalID string) {
	r.T.Helper()
	if problem := r.Failed(run, code); run.ExitCode != 2 || problem.Resource != logicalID {
		r.T.Errorf("it exits %d with %+v, want 2 and a problem with %s", run.ExitCode, run.Errors, logicalID)
	}
}

func wantWarning(r *rig.Rig, run *events.Run, code, part string) {
	r.T.Helper()
	if !slices.ContainsFunc(run.Warnings, func(p events.Problem) bool { return p.Code == code && strings.Contains(p.Message, part) }) {
		r.T.Errorf("no %s says %q: %+v", code, part, run.Warnings)
	}
}

// refusing has the cloud turn down one operation.
func refusing(operation string) func(sandbox.Call, http.Handler) http.Handler {
	return func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation != operation {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "<ErrorResponse><Error><Code>InvalidParameter</Code><Message>no</Message></Error></ErrorResponse>", http.StatusBadRequest)
		})
	}
}
