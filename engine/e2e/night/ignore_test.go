package night

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

func (s *site) drifted(ignore ...string) (stacks string) {
	for _, found := range rig.Must(s.Engine.Drift(s.T.Context(), events.Request{All: true, IgnoreDrift: ignore})) {
		if len(found.Drifted) > 0 {
			stacks += found.Stack
		}
	}
	return stacks
}

func (s *site) delay(stack string) string {
	properties, _ := s.Live(s.Record(stack, "Jobs"))
	text, _ := value.Text(properties["DelaySeconds"])
	return text
}

func TestTheNightDriftAndRevertsHonourTheSameRules(t *testing.T) {
	s := newSite(t)
	s.Deploy(queues("A", "B", "C", "D"))
	for _, name := range []string{"A", "B", "C", "D"} {
		setDelay(s.Rig, name, "Jobs", 9)
	}
	s.install(`
preset: never
ignoreDrift:
  - {stacks: A, properties: DelaySeconds}
  - {paths: B/Jobs, properties: "Delay*"}
  - {types: "AWS::SQS::Queue", properties: VisibilityTimeout}
`)
	if run := s.night("new C/Jobs", "new D/Jobs"); run.Drift.Totals.Ignored != 2 || run.Drift.Totals.InSync != 0 {
		t.Errorf("it counts %+v", run.Drift.Totals)
	}
	if byPolicy, byFlag := s.drifted(), s.drifted("C=DelaySeconds"); byPolicy != "CD" || byFlag != "D" {
		t.Errorf("drift finds %s, and with the flag %s", byPolicy, byFlag)
	}
	s.Succeeded(s.Direct(nil, events.Request{Command: events.Drift, Revert: true, IgnoreDrift: events.List{"C=DelaySeconds"}}))
	if got := s.delay("A") + s.delay("B") + s.delay("C") + s.delay("D"); got != "9995" {
		t.Errorf("after a revert the delays are %s", got)
	}
	s.night("still C/Jobs", "resolved D/Jobs")

	rig.Must(s.Store.Put(t.Context(), "stackrun/policy/@cdkd/policy.yaml", []byte("ignoreDrift: 5")))
	s.ended(s.night("POLICY_UNREADABLE"), 2, true)
	s.Failed(s.Direct(nil, events.Request{Command: events.Drift, Revert: true}), "POLICY_UNREADABLE")
	s.install("preset: never")
	s.night("new A/Jobs", "new B/Jobs", "still C/Jobs")
}

func TestARuleNamesAConstructByItsStack(t *testing.T) {
	s := newSite(t)
	at := func(path string) string {
		return `"OrdersA9B65338": {"Type": "AWS::SQS::Queue", "Properties": {"DelaySeconds": 5}, "Metadata": {"aws:cdk:path": "` + path + `"}}`
	}
	s.Deploy(rig.App(stack("Dev-Data", at("Dev/Data/Orders/Resource")), stack("Other", at("Dev-Data/Orders/Resource"))))
	setDelay(s.Rig, "Dev-Data", "OrdersA9B65338", 9)
	setDelay(s.Rig, "Other", "OrdersA9B65338", 9)
	s.install("ignoreDrift: [{paths: Dev-Data/Orders, properties: DelaySeconds}]")
	s.night("new Other/OrdersA9B65338")
}

func TestARuleIgnoresAKindOfMember(t *testing.T) {
	s := newSite(t)
	s.Deploy(rig.Resources(queue("Jobs", 5), `"Alerts": {"Type": "AWS::SNS::Topic"}`))
	arn, _ := s.Record("App", "Jobs").Attribute("Arn")
	rig.Must(cloud.Client(s.Cloud, sns.NewFromConfig).Subscribe(t.Context(), &sns.SubscribeInput{
		TopicArn: &s.Record("App", "Alerts").PhysicalID, Protocol: new("sqs"), Endpoint: new(arn.(string)),
	}))
	s.night("new App/Alerts")
	s.install(`ignoreDrift: [{paths: App/Alerts, members: "AWS::SNS::Subscription"}]`)
	s.night("resolved App/Alerts")
}

func TestAnUploadCannotHideDriftFromTheNight(t *testing.T) {
	s := newSite(t)
	s.install("preset: destructive")
	s.Succeeded(s.Await(s.Upload(queues("A"), events.Request{})))
	setDelay(s.Rig, "A", "Jobs", 9)
	s.night("new A/Jobs")
	for _, request := range []events.Request{
		{IgnoreDrift: events.List{"*"}},
		{Command: events.Drift, Revert: true, IgnoreDrift: events.List{"*"}},
		{Command: events.StateRefreshObserved},
		{Command: events.Drift, Accept: true},
	} {
		request.All = true
		run := s.Await(s.Upload(queues("A"), request), events.AwaitingApproval)
		if changesState := request.Accept || request.Command == events.StateRefreshObserved; changesState != (run.Status == events.AwaitingApproval) {
			t.Errorf("%s is %s: %v", value.JSON(request), run.Status, run.Errors)
		}
		s.night("still A/Jobs")
	}
}
