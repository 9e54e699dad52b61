package mend

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

func TestARevertEndsInSyncAndLeavesTheNextDeployNothing(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]rig.Option{"at once": nil, "while AWS lags": {rig.Realistic(1)}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, options...)
			r.Deploy(service())
			r.Clock.Advance(settling)
			tamper(r)
			r.Clock.Advance(settling)
			r.Succeeded(r.Direct(nil, revert))
			r.Clock.Advance(settling)
			wantUntampered(r)
			r.Calls()
			if r.Deploy(service()); len(r.Changes()) > 0 {
				t.Error("the next deploy changed something")
			}
		})
	}
}

// G2
func TestARevertIsApprovedLikeADeploy(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Approval(engine.ApproveAlways))
	approve := func(id string) *events.Run {
		r.Await(id, events.AwaitingApproval)
		rig.Must(0, r.Engine.Decide(t.Context(), id, events.Decision{Approved: true}))
		return r.Await(id)
	}
	r.Succeeded(approve(r.Upload(service(), events.Request{})))
	tamper(r)
	run := r.Await(r.Upload(service(), revert), events.AwaitingApproval)
	review := rig.Must(r.Engine.Review(t.Context(), run))
	var text strings.Builder
	engine.Printer{Out: &text}.Diff(review)
	for _, want := range []string{"DelaySeconds", "Timeout", "Permissions lost", "s3:*", "no stack declares it"} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("the plan lacks %q:\n%s", want, &text)
		}
	}
	for _, kind := range []events.PlanFindingKind{events.ChangesAccess, events.DeletesResource} {
		if !slices.ContainsFunc(review.Findings, func(f events.PlanFinding) bool { return f.Kind == kind }) {
			t.Errorf("no finding is %s: %+v", kind, review.Findings)
		}
	}
	wantDrifted(r, "Fn", "Jobs", "Role")
	r.Succeeded(approve(run.ID))
	wantUntampered(r)
}

// onLock runs a function once, between a run's plan and its steps.
func onLock(r *rig.Rig, f func()) {
	var once sync.Once
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation == "UpdateItem" && bytes.Contains(c.Body, []byte("if_not_exists(#journal")) {
			once.Do(f)
		}
		return next
	})
}

// G2
func TestARevertUndoesOnlyWhatItsPlanShowed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(service())
	configure(r, 3, map[string]string{"STAGE": "test"})
	setQueue(r, "DelaySeconds", "9")
	onLock(r, func() {
		configure(r, 3, map[string]string{"STAGE": "test", "LATE": "1"})
		setQueue(r, "DelaySeconds", "11")
	})
	wantPartial(r, r.Direct(nil, revert), "DRIFT_MOVED", "Jobs")
	wantFunction(r, 3, map[string]string{"STAGE": "live", "LATE": "1"})
	if delay := ofQueue(r, "DelaySeconds"); delay != "11" {
		t.Errorf("the delay is %s, want the 11 that no plan showed", delay)
	}
}

func TestARevertKeepsAnIgnoredEntryOfAMapThatIsSentWhole(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(service())
	configure(r, 60, map[string]string{"STAGE": "test", "AGENT": "theirs", "DEBUG": "on"})
	request := revert
	request.IgnoreDrift = events.List{"Environment.Variables.AGENT", "Timeout"}
	r.Succeeded(r.Direct(nil, request))
	wantFunction(r, 60, map[string]string{"STAGE": "live", "AGENT": "theirs"})
}

// G6
func TestARevertSaysWhatSomeoneHasChangedBack(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.Resources(queue(5)))
	setQueue(r, "DelaySeconds", "9")
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation != "SetQueueAttributes" {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") })
	})
	wantPartial(r, r.Direct(nil, revert), "DRIFT_LEFT", "Jobs")
}

func TestASettingThatAnUpdateKeepsIsGivenItsDefault(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.Resources(queue(5)))
	setQueue(r, "VisibilityTimeout", "90")
	var updates atomic.Int32
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation != "SetQueueAttributes" || updates.Add(1) > 1 {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") })
	})
	r.Succeeded(r.Direct(nil, revert))
	if held, recorded := ofQueue(r, "VisibilityTimeout"), r.Record("App", "Jobs").Properties; held != "30" || len(recorded) != 1 {
		t.Errorf("AWS has %s, want 30, and state has %v", held, recorded)
	}
}

const (
	api         = `"Api": {"Type": "AWS::ApiGatewayV2::Api", "Properties": {"Name": "shop", "ProtocolType": "HTTP"}}`
	integration = `"Proxy": {"Type": "AWS::ApiGatewayV2::Integration", "Properties": {"ApiId": {"Ref": "Api"}, "IntegrationType": "HTTP_PROXY",
		"IntegrationMethod": "GET", "IntegrationUri": "https://example.com", "PayloadFormatVersion": "1.0"}}`
	reader = `"Setting": {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": {"Ref": "Api"}}}`
)

func deleteBoth(r *rig.Rig) {
	rig.Must(cloud.Client(r.Cloud, apigatewayv2.NewFromConfig).DeleteApi(r.T.Context(), &apigatewayv2.DeleteApiInput{ApiId: id(r, "Api")}))
	rig.Must(queues(r).DeleteQueue(r.T.Context(), &sqs.DeleteQueueInput{QueueUrl: id(r, "Jobs")}))
}

func TestWhatWasDeletedIsMadeAgainAndItsReadersFollow(t *testing.T) {
	t.Parallel()
	app := rig.App(rig.Stack{Name: "App", Template: `{"Outputs": {"Id": {"Value": {"Ref": "Api"}}}, "Resources": {` +
		strings.Join([]string{api, integration, reader, queue(5), queuePolicy}, ",") + "}}"})
	for name, request := range map[string]events.Request{"drift --revert": revert, "deploy --revert-drift": redeploy} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Deploy(app)
			oldAPI, oldQueue := *id(r, "Api"), *id(r, "Jobs")
			deleteBoth(r)
			r.Succeeded(r.Direct(app, request))
			setting, _ := r.Live(r.Record("App", "Setting"))
			if now, s := *id(r, "Api"), r.State("App"); now == oldAPI || setting["Value"] != now || s.Outputs["Id"] != now {
				t.Errorf("the API was %s and is %s; the parameter has %v and the outputs %v", oldAPI, now, setting["Value"], s.Outputs)
			}
			if _, exists := r.Live(r.Record("App", "Proxy")); !exists || *id(r, "Jobs") != oldQueue || !hasPolicy(r) {
				t.Errorf("the integration exists: %t; the queue is %s, and has a policy: %t", exists, *id(r, "Jobs"), hasPolicy(r))
			}
			wantDrifted(r)
			r.Calls()
			if r.Deploy(app); len(r.Changes()) > 0 || strings.Contains(value.JSON(r.State("App")), oldAPI) {
				t.Errorf("the next deploy changed something, or state still names %s", oldAPI)
			}
		})
	}
}

func TestARevertSaysThatABucketComesBackEmpty(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.Resources(`"Files": {"Type": "AWS::S3::Bucket"}`))
	rig.Must(r.Cloud.S3().DeleteBucket(t.Context(), &s3.DeleteBucketInput{Bucket: id(r, "Files")}))
	wantWarning(r, r.Succeeded(r.Direct(nil, revert)), "DRIFT_REMADE", "whatever it held is lost")
	wantDrifted(r)
}

func TestOnlyADeployFollowsAShortIdInsideAText(t *testing.T) {
	t.Parallel()
	app := rig.Resources(api, queue(5), strings.Replace(reader, `{"Ref": "Api"}`, `{"Fn::Sub": "at-${Api}"}`, 1))
	r := rig.New(t)
	r.Deploy(app)
	deleteBoth(r)
	for range 2 { // it is not forgotten
		wantPartial(r, r.Direct(nil, revert), "DRIFT_NOT_REVERTED", "Setting")
	}
	r.Succeeded(r.Direct(app, redeploy))
	if setting, _ := r.Live(r.Record("App", "Setting")); setting["Value"] != "at-"+*id(r, "Api") {
		t.Errorf("the parameter has %v", setting["Value"])
	}
	r.Succeeded(r.Direct(nil, revert))
}
