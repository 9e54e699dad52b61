package accounts

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	lambdaevents "github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/report/reporttest"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/slack/slacktest"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// shownStages each have an account, with an alias of that name, and a stack called App in it.
var shownStages = []events.Account{{ID: "311111111111", Alias: "dev"}, {ID: "322222222222", Alias: "test"}, {ID: "333333333333", Alias: "prod"}}

// shownOffice is a pipeline with Slack, and a run that goes through those stages in waves.
type shownOffice struct {
	*rig.Rig
	slack *slacktest.Server
	run   string
}

func newShownOffice(t *testing.T, rules string) shownOffice {
	t.Parallel()
	withSlack := func(o *local.Options) { o.Engine.SlackSecret = "slack" }
	o := shownOffice{Rig: rig.New(t, rig.Approval(engine.ApproveByFile), withSlack), slack: slacktest.New()}
	t.Cleanup(func() {
		if refused := o.slack.Refused(); len(refused) > 0 {
			t.Errorf("Slack refused %v", refused)
		}
		o.slack.Close()
	})
	secret := &secretsmanager.CreateSecretInput{Name: new("slack"), SecretString: new(o.slack.Secret())}
	rig.Must(cloud.Client(o.Cloud, secretsmanager.NewFromConfig).CreateSecret(t.Context(), secret))

	const template = `{"Resources": {"Jobs": {"Type": "AWS::SQS::Queue"}}}`
	app, artifacts, request := fstest.MapFS{"app.json": {Data: []byte(template)}}, value.Object{}, events.Request{}
	var ids []string
	for _, stage := range shownStages {
		aliases := cloud.Client(o.Trust(stage.ID).Cloud, iam.NewFromConfig)
		rig.Must(aliases.CreateAccountAlias(t.Context(), &iam.CreateAccountAliasInput{AccountAlias: &stage.Alias}))
		artifacts[stage.Alias] = value.Object{
			"type": "aws:cloudformation:stack", "environment": "aws://" + stage.ID + "/" + rig.Region, "displayName": stage.Alias + "/App",
			"properties": value.Object{"templateFile": "app.json", "stackName": "App"},
		}
		ids, request.Waves = append(ids, stage.ID), append(request.Waves, events.Wave{Stacks: []string{stage.Alias + "/*"}})
	}
	app["manifest.json"] = &fstest.MapFile{Data: []byte(value.JSON(value.Object{"version": "36.0.0", "artifacts": artifacts}))}
	rig.Must(0, o.Engine.InstallPolicy(t.Context(), "policy", []byte(rules+"\napps: [{name: app, accounts: "+value.JSON(ids)+"}]")))
	o.run = o.Upload(app, request)
	return o
}

// until gives the run's one message once it has a text, and the channel has had that many alerts.
func (o shownOffice) until(text string, alerts int) slacktest.Message {
	o.T.Helper()
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(2 * time.Millisecond) {
		if all := o.slack.Messages(); len(all) == 1 && strings.Contains(all[0].String(), text) && len(o.slack.Threaded()) == alerts {
			return all[0]
		}
	}
	o.T.Fatalf("want %q and %d alerts, got %v and %v", text, alerts, o.slack.Messages(), o.slack.Threaded())
	return slacktest.Message{}
}

func (o shownOffice) click(m slacktest.Message, label string) {
	header, body := rig.Must(o.slack.Click(m, label, slacktest.Approver)).Sign()
	request := lambdaevents.LambdaFunctionURLRequest{Headers: map[string]string{}, Body: base64.StdEncoding.EncodeToString(body), IsBase64Encoded: true}
	for name := range header {
		request.Headers[name] = header.Get(name)
	}
	rig.Must(o.Invoke(o.T.Context(), "slack", rig.Must(json.Marshal(request))))
}

func (o shownOffice) page() string {
	return string(rig.Must(o.Store.Get(o.T.Context(), store.RunKey(o.run, "report.html"))).Data)
}

func TestOneMessageAndOnePageFollowARunThroughItsWaves(t *testing.T) {
	o := newShownOffice(t, "preset: always")
	dev, test, prod := shownStages[0].String(), shownStages[1].String(), shownStages[2].String()

	first := o.until("needs approval for wave 1 of 3", 0)
	o.click(first, "Approve")
	second := o.until("needs approval for wave 2 of 3", 1)
	reporttest.Contains(t, second.String(), "`dev/*` succeeded: 1 created · Approved by", "`test/*` needs approval", "`prod/*` has not begun",
		dev, test, prod, "`App` us-east-1 in `"+test+"`: 1 to create")

	o.click(first, "Approve")
	if run := rig.Must(o.Store.Run(t.Context(), o.run)); run.Status != events.AwaitingApproval || len(o.slack.Replies()) != 1 {
		t.Fatalf("the first wave's button left the second %s, with the replies %v", run.Status, o.slack.Replies())
	}
	o.click(second, "Reject")
	run := o.Await(o.run)
	last := o.until("was rejected at wave 2 of 3", 1)
	reporttest.Contains(t, last.String(), "`test/*` was rejected, which stopped the run", "`prod/*` never began", "Stacks that change (2)")
	if last.Button("Approve") != nil {
		t.Errorf("the buttons stay in %s", last)
	}
	reporttest.Contains(t, o.page(), "Wave 1 (dev/*) succeeded", "1 created in "+dev, "Approved by", run.Waves[0].Digest,
		"Wave 2 (test/*) was rejected", "Rejected by", run.Digest, "Wave 3 (prod/*) never began", `id="changes"`, dev, test)
}

func TestAWaveThatAsksAfterUnattendedOnesAlertsTheChannel(t *testing.T) {
	o := newShownOffice(t, "preset: never\nrules: [{name: prod, accounts: '"+shownStages[2].ID+"', then: ask}]")
	o.click(o.until("needs approval for wave 3 of 3", 1), "Approve")
	o.Succeeded(o.Await(o.run))
	reporttest.Contains(t, o.until("Deploy succeeded", 1).String(), "3 created", "*Approved* wave 3 of 3 by", "Stacks that change (3)")
}
