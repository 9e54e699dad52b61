//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/sandbox"
)

const secretKey = "the-secret-key-of-the-caller"

// account is a sandbox that the SDK's usual configuration names.
type account struct {
	*rig.Rig
	options options
	before  []string
}

func newAccount(t *testing.T, only string, with ...rig.Option) *account {
	a := &account{Rig: rig.New(t, with...)}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
			rig.Must(0, os.Unsetenv(name))
		}
	}
	url, absent := *a.Config().BaseEndpoint, filepath.Join(t.TempDir(), "absent")
	for name, v := range map[string]string{
		"AWS_ENDPOINT_URL": url, "AWS_ENDPOINT_URL_STS": url, "AWS_EC2_METADATA_DISABLED": "true", "AWS_REGION": rig.Region,
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": secretKey, "AWS_CONFIG_FILE": absent, "AWS_SHARED_CREDENTIALS_FILE": absent,
	} {
		t.Setenv(name, v)
	}
	a.options = options{account: sandbox.Account, only: strings.Fields(only), root: "../../..", folder: t.TempDir(), progress: io.Discard}
	// The account has the example's parameter already.
	parameters, theirs := cloud.Client(a.Cloud, ssm.NewFromConfig), new("/orders/topic-arn")
	rig.Must(parameters.PutParameter(t.Context(), &ssm.PutParameterInput{Name: theirs, Type: "String", Value: new("a"), Overwrite: new(true)}))
	t.Cleanup(func() {
		rig.Must(parameters.DeleteParameter(context.Background(), &ssm.DeleteParameterInput{Name: theirs}))
	})
	a.before = a.census()
	return a
}

// census names what the account holds, of the services that the example uses most.
func (a *account) census() []string {
	ctx := a.T.Context()
	held := rig.Must(cloud.Client(a.Cloud, dynamodb.NewFromConfig).ListTables(ctx, nil)).TableNames
	held = append(held, rig.Must(cloud.Client(a.Cloud, sqs.NewFromConfig).ListQueues(ctx, nil)).QueueUrls...)
	for _, bucket := range rig.Must(a.Cloud.S3().ListBuckets(ctx, nil)).Buckets {
		held = append(held, *bucket.Name)
	}
	for _, topic := range rig.Must(cloud.Client(a.Cloud, sns.NewFromConfig).ListTopics(ctx, nil)).Topics {
		held = append(held, *topic.TopicArn)
	}
	for _, role := range rig.Must(cloud.Client(a.Cloud, iam.NewFromConfig).ListRoles(ctx, nil)).Roles {
		held = append(held, *role.Arn)
	}
	for _, function := range rig.Must(cloud.Client(a.Cloud, lambda.NewFromConfig).ListFunctions(ctx, nil)).Functions {
		held = append(held, *function.FunctionArn)
	}
	for _, parameter := range rig.Must(cloud.Client(a.Cloud, ssm.NewFromConfig).DescribeParameters(ctx, nil)).Parameters {
		held = append(held, *parameter.Name)
	}
	slices.Sort(held)
	return held
}

// accepts runs the command, checks that the account is as it was, and that the report has the phrases.
func (a *account) accepts(ctx context.Context, pass bool, phrases ...string) string {
	a.T.Helper()
	err := accept(ctx, a.options)
	report := string(rig.Must(os.ReadFile(filepath.Join(a.options.folder, "report.md"))))
	if (err == nil) != pass {
		a.T.Errorf("got %v, with the report:\n%s", err, report)
	}
	for _, phrase := range phrases {
		if !strings.Contains(report, phrase) {
			a.T.Errorf("the report lacks %q:\n%s", phrase, report)
		}
	}
	if after := a.census(); !slices.Equal(after, a.before) {
		a.T.Errorf("the account holds %v, and before held %v", after, a.before)
	}
	return report
}

// onCall runs a function before each call, which may answer it with an error's text.
func (a *account) onCall(f func(sandbox.Call) (refusal string)) {
	a.Intercept(func(call sandbox.Call, next http.Handler) http.Handler {
		refusal := f(call)
		if refusal == "" {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, fmt.Sprintf(`{"__type": "ValidationException", "message": %q}`, refusal), http.StatusBadRequest)
		})
	})
}

func TestAnyOtherAccountIsRefusedUntouched(t *testing.T) {
	a := newAccount(t, "")
	for id, says := range map[string]string{"": "ACCOUNT=<id>", "prod": "12 digits", "999999999999": "belong to account " + sandbox.Account} {
		a.options.account = id
		if err := accept(t.Context(), a.options); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: got %v, want %q", id, err, says)
		}
	}
	if calls := a.Calls(); len(calls) != 1 || calls[0].Operation != "GetCallerIdentity" {
		t.Errorf("it called %+v", calls)
	}
}

func TestTheExampleLivesUnderNamesOfItsOwn(t *testing.T) {
	a := newAccount(t, examplePart)
	a.accepts(t.Context(), true, fmt.Sprintf("%d passed, 0 failed, 0 skipped", len(stages)+2))
	for _, call := range a.Calls() {
		if text := call.Path + string(call.Body); call.Mutating && call.Service != "s3" && strings.Contains(text, "/orders/topic-arn") ||
			strings.HasPrefix(call.Path, "/stackrun-assets-") || strings.HasPrefix(call.Path, "/stackrun-state-") {
			t.Errorf("%s %s %s used a name that the account's own apps use", call.Service, call.Operation, call.Path)
		}
	}
}

// The import fails, when no state lists the resources.
func TestAFailureIsCleanedUpAndReportedWithNoSecret(t *testing.T) {
	a := newAccount(t, examplePart)
	var orphaned atomic.Bool
	a.onCall(func(call sandbox.Call) string {
		if strings.HasPrefix(call.Operation, http.MethodDelete) && strings.HasSuffix(call.Path, "/state.json") {
			orphaned.Store(true)
		}
		if orphaned.Load() && call.Service == "ssm" && !call.Mutating {
			return "as asked by arn:aws:sts::" + sandbox.Account + ":assumed-role/Admin/someone with ASIAAAAAAAAAAAAAAAAA and " + secretKey
		}
		return ""
	})
	report := a.accepts(t.Context(), false, "## Failed: orphan and import", "as asked", "| what this run left | passed")
	for _, secret := range []string{sandbox.Account, "someone", "ASIAAAAA", secretKey} {
		if strings.Contains(report, secret) {
			t.Errorf("the report shows %s:\n%s", secret, report)
		}
	}
}

// interruptAt cancels a context at a call.
func (a *account) interruptAt(operation string) context.Context {
	ctx, interrupt := context.WithCancel(a.T.Context())
	a.T.Cleanup(interrupt)
	a.onCall(func(call sandbox.Call) string {
		if call.Operation == operation {
			interrupt()
		}
		return ""
	})
	return ctx
}

func TestAnInterruptedDeployIsCleanedUp(t *testing.T) {
	a := newAccount(t, examplePart)
	a.accepts(a.interruptAt("CreateRole"), false, "Interrupted", "| no drift | skipped")
}

func TestOnMotoTheSuiteRunsItsSafeCasesAndSkipsTheRest(t *testing.T) {
	a := newAccount(t, "kms sqs", rig.OnMoto(t))
	a.accepts(t.Context(), true, "| AWS::SQS::Queue | passed", "| AWS::KMS::Key | skipped", "COSTLY=1")
	for _, call := range a.Calls() {
		if call.Service == "kms" {
			t.Errorf("it called %s unasked", call.Operation)
		}
	}
}

// The suite is killed as it begins to change a queue, so only the ledger knows of that and of its two prerequisites.
func TestOnMotoAKilledSuiteIsCleanedUp(t *testing.T) {
	a := newAccount(t, "sqs", rig.OnMoto(t))
	a.accepts(a.interruptAt("SetQueueAttributes"), false, "Interrupted")
	if !slices.ContainsFunc(a.Calls(), func(call sandbox.Call) bool { return call.Operation == "DeleteQueue" }) {
		t.Error("there was nothing to clean up")
	}
}
