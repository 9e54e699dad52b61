package ships

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

func (in *installation) ends(id string, want events.Status) {
	in.T.Helper()
	if run := in.Await(id); run.Status != want {
		in.T.Fatalf("the run ended as %s, want %s: %+v", run.Status, want, run.Errors)
	}
}

// tourEverything has each handler, and each kind of person, make every call that it can.
func tourEverything(in *installation) {
	tourApprovals(in)
	tourFreeze(in)
	tourLanes(in)
	tourInterruptions(in)
	tourImport(in)
	tourExport(in)
	tourScrubs(in)
	tourRevert(in)
	in.carryOut(shop(), events.Request{Command: events.Destroy, PurgeEvents: true})
	in.carryOut(shop(), events.Request{Command: events.StateDestroy})
	tourClaims(in)
	tourManyLanes(in, events.Request{})
	tourAccounts(in)
	tourGC(in)
}

func tourFreeze(in *installation) {
	approver := in.person("approver")
	rig.Must(0, approver.Freeze(in.T.Context(), events.Freeze{Reason: "a tour"}))
	rig.Must(approver.Unfreeze(in.T.Context(), nil))
}

// tourApprovals ends a wait in each way, and has each handler that shows a run in Slack be the first to.
func tourApprovals(in *installation) {
	ctx, request := in.T.Context(), events.Request{Parameters: withPassword}
	older := in.Await(in.submit(shop(), request), events.AwaitingApproval).ID
	newer := in.submit(shop(), request)
	in.ends(older, events.Superseded)
	eventually(in.T, "the second message", func() bool { return len(in.slack.Messages()) == 2 })
	in.click("Reject")
	in.ends(newer, events.Rejected)

	ids := make(chan string, 1)
	in.ahead("promptwait", func() error { return in.person("approver").Cancel(ctx, <-ids) })
	id := in.submit(shop(), request)
	ids <- id
	in.ends(id, events.Cancelled)

	// With no message to update, lock posts one.
	in.slack.Fail(1, http.StatusServiceUnavailable)
	id = in.submit(shop(), request)
	eventually(in.T, "the post that fails", func() bool { return !in.slack.Failing() })
	in.Succeeded(in.approve(id))

	for _, key := range []string{"uploader", "approver"} {
		rig.Must(in.person(key).Runs(ctx, 1))
	}
	// `aws s3 cp` sends a large file in parts, and cleans up if it is interrupted.
	buckets := cloud.NewSession(in.as("uploader"), sandbox.Account).S3()
	for _, extension := range zipSpellings {
		parts := rig.Must(buckets.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: new(local.Inbox), Key: new("app/large" + extension)}))
		rig.Must(buckets.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: parts.Bucket, Key: parts.Key, UploadId: parts.UploadId}))
	}
}

// tourLanes runs each kind of step.
func tourLanes(in *installation) {
	request := events.Request{Parameters: withPassword}
	in.carryOut(rig.Workload("serverless"), events.Request{})
	in.carryOut(shop(seed), request)
	in.Failed(in.approve(in.submit(shop(seed, extra, failing), request)), "CUSTOM_RESOURCE_FAILED")
	in.carryOut(shop(seed), events.Request{Parameters: withPassword, RecreateViaCcAPI: events.List{"News"}})
	in.carryOut(shop(seed), events.Request{Command: events.StateRefreshObserved})
}

// stopAt aborts the next run as it reaches a handler, and gives a function that names that run.
func (in *installation) stopAt(handler string) func(id string) string {
	ids := make(chan string, 1)
	in.ahead(handler, func() error {
		in.States.Execution(rig.Must(in.Store.Run(in.T.Context(), <-ids)).Execution).Stop()
		return errors.New("the execution was stopped")
	})
	return func(id string) string { ids <- id; return id }
}

// tourInterruptions stops one run before it has planned, and one while it holds its lease.
func tourInterruptions(in *installation) {
	request := events.Request{Parameters: withPassword}
	in.ends(in.stopAt("plan")(in.submit(shop(), request)), events.Cancelled)
	in.ends(in.approve(in.stopAt("finish")(in.submit(shop(extra), request))).ID, events.Cancelled)
	in.Clock.Advance(3 * time.Minute)
	in.night()
	in.carryOut(shop(), request)
}

// tourClaims takes over the name that Shop exported, and clears away a claim that a dead run left.
func tourClaims(in *installation) {
	app := rig.App(rig.Stack{Name: "Heir", Template: `{"Resources": {` + extra + `},
		"Outputs": {"Jobs": {"Value": {"Ref": "Extra"}, "Export": {"Name": "jobs"}}}}`})
	reader := rig.App(rig.Stack{Name: "Reader", Template: `{"Resources": {
		"Copy": {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": {"Fn::ImportValue": "jobs"}}}}}`})
	in.carryOut(app, events.Request{})
	in.ends(in.approve(in.stopAt("finish")(in.submit(reader, events.Request{}))).ID, events.Cancelled)
	in.Clock.Advance(3 * time.Minute)
	in.carryOut(reader, events.Request{Command: events.Destroy})
	in.carryOut(app, events.Request{Command: events.Destroy})
}

func tourImport(in *installation) {
	rig.Must(cloud.Client(in.site.Cloud, ssm.NewFromConfig).PutParameter(in.T.Context(), &ssm.PutParameterInput{Name: new("old"), Type: "String", Value: new("1")}))
	app := rig.App(rig.Stack{Name: "Old", Template: `{"Resources": {"Old": {"Type": "AWS::SSM::Parameter", "Properties": {"Name": "old", "Type": "String", "Value": "1"}}}}`})
	in.carryOut(app, events.Request{Command: events.Import, ImportOptions: events.ImportOptions{Resource: events.Pairs{"Old": "old"}}})
}

// tourExport has CloudFormation read a template from the state bucket, and make a policy again.
func tourExport(in *installation) {
	inline := scene.Resource("Inline", "IAM::Policy", `"PolicyName": "inline", "Roles": [{"Ref": "Role"}], `+scene.Grant)
	app := rig.App(rig.Stack{
		Name: "Leaver", Nested: map[string]string{"inner.json": `{"Resources": {` + extra + `}}`},
		Template: `{"Resources": {` + scene.Role("Role") + "," + inline + `, "Inner": {"Type": "AWS::CloudFormation::Stack",
			"Metadata": {"aws:asset:path": "inner.json"}, "Properties": {"TemplateURL": "https://s3.amazonaws.com/assets/inner.json"}}}}`,
	})
	in.carryOut(app, events.Request{})
	in.carryOut(app, events.Request{Command: events.Export})
	equal(in.T, "the stack has left", in.site.State("Leaver") == nil && in.site.CloudFormationStack("Leaver") != nil, true)
}

// night fires the schedule, and waits for its execution to succeed.
func (in *installation) night() {
	target := in.template.schedule().Target
	if _, err := rig.Must(in.States.Start(target.Arn, "", []byte(target.Input))).Wait(in.T.Context()); err != nil {
		in.T.Fatalf("the night ended with %v", err)
	}
}

// tourScrubs has an upload, and then the night, take a secret out of state as an older tool left it.
func tourScrubs(in *installation) {
	const reference = "{{resolve:secretsmanager:db}}"
	ctx, id := in.T.Context(), state.ID{Name: "Leaky", Region: rig.Region}
	rig.Must(cloud.Client(in.site.Cloud, secretsmanager.NewFromConfig).CreateSecret(ctx, &secretsmanager.CreateSecretInput{Name: new("db"), SecretString: new(password)}))
	app := rig.App(rig.Stack{Name: id.Name, Template: `{"Resources": {
		"Copy": {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": "` + reference + `", "Description": {"Fn::ImportValue": "jobs"}}}}}`})
	in.carryOut(app, events.Request{})
	clean := string(rig.Must(in.site.Store.Get(ctx, in.site.Store.StateKey(id))).Data)
	for key, scrub := range map[string]func(){
		in.site.Store.StateKey(id): func() {
			in.carryOut(app, events.Request{Command: events.Scrub, ScrubOptions: events.ScrubOptions{PurgeHistory: true}})
		},
		"cdkd/Leaky/state.json": in.night, // where the first version of the format was kept
	} {
		rig.Must(0, in.site.Store.Delete(ctx, in.site.Store.StateKey(id), ""))
		rig.Must(in.site.Store.Put(ctx, key, []byte(strings.ReplaceAll(clean, reference, password))))
		scrub()
		equal(in.T, "the scrubbed value", in.site.Record(id.Name, "Copy").Properties["Value"], any(reference))
	}
	in.carryOut(app, events.Request{Command: events.Destroy})
}
