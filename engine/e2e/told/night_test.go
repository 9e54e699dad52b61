package told

import (
	"context"
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/internal/slack/slacktest"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

func (o *office) night(mode events.DriftMode) *events.Run {
	return rig.Must(o.Sweep(o.T.Context(), events.NightInput{Mode: events.Audit, Drift: mode}))
}

// nightly gives the nights' messages.
func (o *office) nightly() []slacktest.Message {
	return slices.DeleteFunc(o.slack.Messages(), func(m slacktest.Message) bool { return !strings.HasPrefix(m.Text, "Nightly") })
}

func shopStack(name string) rig.Stack {
	return rig.Stack{Name: name, Template: `{"Resources": {` + queue + "," + scene.Role("Worker") + `}}`}
}

func (o *office) grantAllOfS3(stack string) {
	rig.Must(cloud.Client(o.Cloud, iam.NewFromConfig).PutRolePolicy(o.T.Context(), &iam.PutRolePolicyInput{
		RoleName: &o.Record(stack, "Worker").PhysicalID, PolicyName: new("by-hand"),
		PolicyDocument: new(`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]}`),
	}))
}

func TestNightsTellOfDriftOnceAndItsButtonMendsIt(t *testing.T) {
	o := withSlack(t)
	o.deploy("shop", shopStack("Shop"))
	o.night(events.DriftAsk)
	equal(t, "messages of a quiet night", len(o.nightly()), 0)

	tamper(o.Rig, "shop", "Shop")
	o.grantAllOfS3("Shop")
	found := o.night(events.DriftAsk)
	o.night(events.DriftAsk)
	if len(o.nightly()) != 1 {
		t.Fatalf("two nights with the same drift posted %v", o.nightly())
	}
	message := o.nightly()[0]
	contains(t, message.String(), "Access widened (1)", "Worker", "s3:*", "Other new drift (1)", "Jobs", "VisibilityTimeout", found.ID+"%2Freport.html")
	contains(t, o.page(found), "Worker", "widens access", "s3:*", "Jobs", "VisibilityTimeout")

	o.press(message, slacktest.Approver, "revert")
	revert := o.revertOf("shop")
	o.approve(revert)
	o.Succeeded(o.Await(revert.ID))
	o.Succeeded(o.night(events.DriftAsk))
	equal(t, "the nights' messages", len(o.nightly()), 1)
	news, resolved := published[events.DriftNews](o, "Drift Found"), published[events.DriftNews](o, "Drift Resolved")
	if len(news) != 1 || !news[0].WidensAccess || news[0].App != "shop" || len(resolved) != 1 || len(resolved[0].Resources) != 2 {
		t.Errorf("published %+v and %+v", news, resolved)
	}
	equal(t, "the sums of four nights", o.metrics(), map[string]float64{
		"RunsEnded succeeded": 2, "NightsEnded succeeded": 2, "NightsEnded failed": 2, "EventsLost": 0,
		"DriftNew": 2, "DriftOpen": 4, "DriftWideningAccess": 2, "DriftUnchecked": 0,
	})
}

// G4
func TestDriftAndALeakShareOneMessageThatHasNoSecret(t *testing.T) {
	const secret, typed, reference = "hunter2-in-the-vault", "hunter3-typed-by-hand", "{{resolve:secretsmanager:db}}"
	o, ctx := withSlack(t), t.Context()
	o.secret("db", secret)
	o.deploy("shop", rig.Stack{Name: "Shop", Template: `{"Resources": {
		"Copy": {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": "` + reference + `"}},
		"Plain": {"Type": "AWS::SSM::Parameter", "Properties": {"Name": "plain", "Type": "String", "Value": "1"}}},
		"Outputs": {"Password": {"Value": "` + reference + `"}}}`})
	key := o.Store.StateKey(state.ID{Name: "Shop", Region: rig.Region})
	rig.Must(o.Store.Put(ctx, key, []byte(strings.ReplaceAll(string(rig.Must(o.Store.Get(ctx, key)).Data), reference, secret))))
	rig.Must(cloud.Client(o.Cloud, ssm.NewFromConfig).PutParameter(ctx, &ssm.PutParameterInput{
		Name: new("plain"), Type: "String", Value: new(typed), Overwrite: new(true),
	}))

	run := o.night(events.DriftReport)
	if len(o.nightly()) != 1 {
		t.Fatalf("the night posted %v", o.nightly())
	}
	contains(t, o.nightly()[0].String(), "Nightly drift check", "Nightly scrub", "Other new drift", "Plain", "Plaintext may remain (1)")
	if said := o.said() + o.page(run); strings.Contains(said, "hunter") {
		t.Errorf("a secret is in %s", said)
	}
}

// samplePattern is the one in the manual.
func samplePattern() string {
	manual := string(rig.Must(os.ReadFile("../../../docs/drift.md")))
	return regexp.MustCompile("(?s)```json\n(\\{\n  \"source\".*?)```").FindStringSubmatch(manual)[1]
}

func TestOnMotoTheManualsRuleDeliversWidenedAccessAndFailedRuns(t *testing.T) {
	o, ctx, name := newOffice(t, rig.OnMoto(t)), t.Context(), "told"+rig.Unique()
	queues, bus := cloud.Client(o.Cloud, sqs.NewFromConfig), cloud.Client(o.Cloud, eventbridge.NewFromConfig)
	url := rig.Must(queues.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &name})).QueueUrl
	rig.Must(bus.PutRule(ctx, &eventbridge.PutRuleInput{Name: &name, EventPattern: new(samplePattern())}))
	rig.Must(bus.PutTargets(ctx, &eventbridge.PutTargetsInput{Rule: &name, Targets: []types.Target{{Id: new("team"), Arn: new(o.Cloud.ARN("sqs", name))}}}))
	t.Cleanup(func() { _, _ = bus.DisableRule(context.WithoutCancel(ctx), &eventbridge.DisableRuleInput{Name: &name}) })

	wide, harmless := "Wide"+name, "Harmless"+name
	o.deploy(name, shopStack(wide), queueStack(harmless))
	refused := o.Await(o.Put(name+"/broken.zip", []byte("no archive")))
	o.grantAllOfS3(wide)
	tamper(o.Rig, name, harmless)
	night := o.night(events.DriftReport)

	type delivered struct {
		Source, Account string
		DetailType      string `json:"detail-type"`
		Resources       []string
		Detail          events.DriftNews
	}
	got := map[string]delivered{}
	for {
		messages := rig.Must(queues.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: url, MaxNumberOfMessages: 10, VisibilityTimeout: 600})).Messages
		if len(messages) == 0 {
			break
		}
		for _, m := range messages {
			var event delivered
			if rig.Must(0, json.Unmarshal([]byte(*m.Body), &event)); event.Detail.App == name { // other tests share the bus
				got[event.Detail.ID] = event
			}
		}
	}
	ended, found := got[refused.ID+"/ended"], got[night.ID+"/found/"+sandbox.Account+"/"+rig.Region+"/"+wide]
	if len(got) != 2 || ended.DetailType != "Run Ended" || found.DetailType != "Drift Found" {
		t.Fatalf("the queue got %+v", got)
	}
	equal(t, "what it is about", found.Resources, []string{o.Cloud.ARN("states", "stateMachine:stackrun")})
	contains(t, strings.Join(found.Detail.Resources[0].Gained, "\n"), "s3:*")
}
