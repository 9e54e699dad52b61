package mend

import (
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

func TestADeployRevertsDriftBesideItsOwnChanges(t *testing.T) {
	t.Parallel()
	const other = "222222222222"
	for _, account := range []string{sandbox.Account, other} {
		t.Run(account, func(t *testing.T) {
			t.Parallel()
			home := rig.New(t, rig.Approval(engine.ApproveNever))
			r := home
			if account == other {
				r = home.Trust(other)
				rig.Must(0, home.Engine.InstallPolicy(t.Context(), "policy.yaml", []byte(`{preset: never, apps: [{name: app, accounts: ["`+other+`"]}]}`)))
			}
			upload := func(request events.Request, stage string, delay int) {
				template := `{"Resources": {` + strings.Join([]string{role, policy, function(stage), queue(delay)}, ",") + "}}"
				home.Succeeded(home.Await(home.Upload(rig.App(rig.Stack{Name: "App", Account: account, Template: template}), request)))
			}
			upload(events.Request{}, "live", 5)
			tamper(r)
			rig.Must(queues(r).TagQueue(t.Context(), &sqs.TagQueueInput{QueueUrl: id(r, "Jobs"), Tags: map[string]string{"owner": "theirs"}}))
			upload(redeploy, "next", 9) // the delay has caught up with AWS
			wantFunction(r, 3, map[string]string{"STAGE": "next"})
			wantPolicies(r, "declared")
			tags := rig.Must(queues(r).ListQueueTags(t.Context(), &sqs.ListQueueTagsInput{QueueUrl: id(r, "Jobs")})).Tags
			if delay := ofQueue(r, "DelaySeconds"); delay != "9" || hasPolicy(r) || tags["owner"] != "theirs" {
				t.Errorf("the queue has the delay %s and the tags %v, and a policy: %t", delay, tags, hasPolicy(r))
			}
		})
	}
}

func TestAPlainDeployNeitherReadsNorRevertsDrift(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(service())
	tamper(r)
	r.Calls()
	r.Deploy(service())
	if calls := slices.DeleteFunc(r.Calls(), r.Own); len(calls) > 0 {
		t.Errorf("it called %s %s", calls[0].Service, calls[0].Operation)
	}
}

func TestARollbackReturnsToWhatAWSHeld(t *testing.T) {
	t.Parallel()
	for name, later := range map[string]bool{"at once": false, "later": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Deploy(service())
			tamper(r)
			r.Intercept(refusing("CreateTopic"))
			r.Failed(r.Direct(rig.Resources(role, policy, function("next"), queue(5), broken), events.Request{RevertDrift: true, NoRollback: later}), "RESOURCE_FAILED")
			if later {
				wantFunction(r, 3, map[string]string{"STAGE": "next"})
				r.Succeeded(r.Direct(nil, events.Request{Command: events.Rollback}))
			}
			wantFunction(r, 60, map[string]string{"STAGE": "live", "DEBUG": "on"})
			wantPolicies(r, "by-hand", "declared")
			wantDrifted(r, "Fn", "Jobs", "Role")
			if !hasPolicy(r) {
				t.Error("a member was removed although the deploy failed")
			}
		})
	}
}

func shownBy(r *rig.Rig, job engine.Job) (text, markdown, json string) {
	plan := rig.Must(r.Engine.Preview(r.T.Context(), job))
	var out [3]strings.Builder
	engine.Printer{Out: &out[0]}.Diff(plan)
	engine.Printer{Out: &out[1]}.Markdown(plan)
	rig.Must(0, engine.Printer{Out: &out[2]}.JSON(plan))
	squeezed := func(b *strings.Builder) string { return strings.Join(strings.Fields(b.String()), " ") }
	return squeezed(&out[0]), squeezed(&out[1]), squeezed(&out[2])
}

func TestADiffShowsTemplateStateAndAWS(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(service())
	tamper(r)
	text, markdown, json := shownBy(r, engine.Job{FS: rig.Resources(role, policy, function("live"), queue(7)), Request: redeploy})
	for got, wants := range map[string][]string{
		text:     {"property template state AWS DelaySeconds 7 5 9", "Timeout (none) (none) 60", "DelaySeconds: 9 → 7", "s3:*"},
		markdown: {"| `App/Jobs` | `DelaySeconds` | `7` | `5` | `9` |"},
		json:     {`"path": "DelaySeconds", "template": 7, "state": 5, "aws": 9`},
	} {
		for _, want := range wants {
			if !strings.Contains(got, want) {
				t.Errorf("%q is not in: %s", want, got)
			}
		}
	}
}

func TestFindingsThatWidenAccessArePrintedFirst(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(service())
	tamper(r)
	var out strings.Builder
	engine.Printer{Out: &out}.Drift(examine(r))
	rest := out.String()
	for _, want := range []string{"Permissions gained", "s3:*", "Stack App", "widens access", "undeclared AWS::SQS::QueuePolicy", "~ Fn", "Timeout", "Not compared"} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is not in its place:\n%s", want, &out)
		}
	}
}

// G4
func TestMendingShowsAndStoresNoSecret(t *testing.T) {
	t.Parallel()
	for name, request := range map[string]events.Request{"revert": revert, "accept": accept, "deploy": redeploy} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, rig.Approval(engine.ApproveNever))
			in := &secretsmanager.CreateSecretInput{Name: new("db"), SecretString: new("declared-password")}
			rig.Must(cloud.Client(r.Cloud, secretsmanager.NewFromConfig).CreateSecret(t.Context(), in))
			app := rig.Resources(role, function("{{resolve:secretsmanager:db}}"))
			r.Succeeded(r.Await(r.Upload(app, events.Request{})))
			byHand := map[string]string{"STAGE": "declared-password", "TOKEN": "pasted-password"}
			configure(r, 60, byHand)
			text, markdown, json := shownBy(r, engine.Job{FS: app, Request: redeploy})
			r.Succeeded(r.Await(r.Upload(app, request)))
			if request.Accept {
				wantFunction(r, 60, byHand)
			} else {
				wantFunction(r, 3, map[string]string{"STAGE": "declared-password"})
			}
			seen := map[string]string{"the diff": text + markdown + json}
			for _, key := range rig.Must(r.Store.List(t.Context(), "", "")) {
				if !strings.HasSuffix(key, "/vault.json") {
					seen[key] = string(rig.Must(r.Store.Get(t.Context(), key)).Data)
				}
			}
			for where, content := range seen {
				if strings.Contains(content, "-password") {
					t.Errorf("%s has a secret: %s", where, content)
				}
			}
		})
	}
}
