package ships

import (
	"slices"

	inst "github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/notify"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/runid"
	"github.com/stackrun/stackrun/events"
)

// tourRevert clicks the button of a night's message.
func tourRevert(in *installation) {
	ctx := in.T.Context()
	app := rig.App(rig.Stack{Name: "Drifter", Template: `{"Resources": {` + extra + `}}`})
	in.carryOut(app, events.Request{})
	own := rig.Must(inst.Open(ctx, inst.Config{AWS: in.Cloud.Config, StateBucket: in.Store.Bucket, SlackSecret: "stackrun/slack", Clock: in.Clock}))
	found := events.NightStack{StackDrift: events.StackDrift{Stack: "Drifter", Region: rig.Region, Account: in.site.Account}, App: "app", New: []string{"Extra"}}
	night := &events.Run{ID: runid.OfNight(in.Clock.Now(), "tour"), Drift: &events.NightDrift{Mode: events.DriftAsk, Stacks: []events.NightStack{found}}}
	rig.Must(0, notify.New(own).Digest(ctx, night))
	in.click("Plan a revert")
	var id string
	eventually(in.T, "the revert", func() bool {
		runs := rig.Must(in.Store.Runs(ctx, 3))
		if i := slices.IndexFunc(runs, func(run *events.Run) bool { return run.Revert != nil }); i >= 0 {
			id = runs[i].ID
		}
		return id != ""
	})
	in.Succeeded(in.approve(id))
	in.carryOut(app, events.Request{Command: events.Destroy})
}
