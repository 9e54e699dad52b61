package ships

import (
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// tourRevert has a night find drift, and clicks the button of its message.
func tourRevert(in *installation) {
	ctx := in.T.Context()
	app := rig.App(rig.Stack{Name: "Drifter", Template: `{"Resources": {"Jobs": {"Type": "AWS::SQS::Queue", "Properties": {"DelaySeconds": 1}}}}`})
	in.carryOut(app, events.Request{})
	rig.Must(cloud.Client(in.site.Cloud, sqs.NewFromConfig).SetQueueAttributes(ctx, &sqs.SetQueueAttributesInput{
		QueueUrl: &in.site.Record("Drifter", "Jobs").PhysicalID, Attributes: map[string]string{"DelaySeconds": "2"},
	}))
	rig.Must(in.Sweep(ctx, events.NightInput{Mode: events.ScrubOff, Drift: events.DriftAsk}))
	offer := in.slack.Messages()[len(in.slack.Messages())-1]
	var id string
	eventually(in.T, "the revert", func() bool {
		in.press(offer, "Plan a revert") // a click that runs out of time is repeated
		runs := rig.Must(in.Store.Runs(ctx, 3))
		if i := slices.IndexFunc(runs, func(run *events.Run) bool { return run.Revert != nil }); i >= 0 {
			id = runs[i].ID
		}
		return id != ""
	})
	equal(in.T, "resources reverted", in.Succeeded(in.approve(id)).Stacks[0].Updated, 1)
	in.carryOut(app, events.Request{Command: events.Destroy})
}

// infra/local has no patterns, so no other test would miss these.
func TestTheRulesPassOnAFailedNightAndOnlyThisPipelinesClicks(t *testing.T) {
	t.Parallel()
	s := loadTemplate()
	rules := all[rule](s, "AWS::Events::Rule")
	equal(t, "the machines whose ends are heard", value.Get(decode(rules["EndedRule"].EventPattern), "detail", "stateMachineArn"),
		any([]any{s.ref("StateMachine"), s.ref("StateMachine") + "-scrub"}))
	equal(t, "the clicks", decode(rules["RevertRule"].EventPattern), any(value.Object{
		"source": []any{events.Source}, "detail-type": []any{events.RevertRequestedType}, "resources": []any{s.ref("StateMachine")},
	}))
}
