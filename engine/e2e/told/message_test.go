package told

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/notify"
	"github.com/stackrun/stackrun/engine/internal/report/reporttest"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/runid"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// These tests make up what a night found, to have findings of any size and spelling. night_test.go has real nights.

func (o *office) madeUp(mode events.DriftMode, stacks ...events.NightStack) *events.Run {
	d := &events.NightDrift{Mode: mode, Stacks: stacks, Totals: events.DriftTotals{Stacks: len(stacks)}}
	for _, s := range stacks {
		d.Totals.New, d.Totals.Still = d.Totals.New+len(s.New), d.Totals.Still+len(s.Drifted)-len(s.New)
	}
	now := o.Clock.Now()
	return &events.Run{ID: runid.OfNight(now, rig.Unique()), Command: events.Scrub, Status: events.Succeeded, Started: now, Ended: now, Drift: d}
}

// digest does what a night's last step does with its record.
func (o *office) digest(run *events.Run) error {
	inst := rig.Must(installation.Open(o.T.Context(), installation.Config{
		AWS: o.Config(), StateBucket: o.Store.Bucket, StateMachine: o.Cloud.ARN("states", "stateMachine:"+local.Name),
		SlackSecret: o.slackSecret, Clock: o.Clock, Metrics: slog.New(slog.NewJSONHandler(o, nil)),
	}))
	return notify.New(inst).Digest(o.T.Context(), run)
}

func (o *office) page(run *events.Run) string {
	return string(rig.Must(o.Store.Get(o.T.Context(), store.RunKey(run.ID, "report.html"))).Data)
}

func newlyDrifted(app, stack string, resources ...events.ResourceDrift) events.NightStack {
	s := events.NightStack{StackDrift: events.StackDrift{Stack: stack, Region: rig.Region, Drifted: resources}, App: app, Root: stack}
	for _, r := range resources {
		s.New = append(s.New, r.LogicalID)
	}
	return s
}

func changed(logicalID, path, to string) events.ResourceDrift {
	return events.ResourceDrift{
		LogicalID: logicalID, ResourceType: "AWS::SQS::Queue", Differences: []events.PropertyChange{{Path: path, New: rig.Must(json.Marshal(to))}},
	}
}

func widened(logicalID, access string, breadth events.Breadth) events.ResourceDrift {
	r := changed(logicalID, "Policies", access)
	r.Permissions = []events.Permission{{Access: access, Breadth: breadth}}
	return r
}

func TestTheMessageHasOnlyWhatIsNewAndWidenedAccessFirst(t *testing.T) {
	o := withSlack(t)
	shop := newlyDrifted("shop", "Shop", changed("Worker", "Environment.Variables.KEY", "typed-by-hand"), widened("Reader", "s3:GetObject on logs/*", ""))
	shop.Drifted = append(shop.Drifted, changed("Older", "Timeout", "9"))
	run := o.madeUp(events.DriftReport, newlyDrifted("", "Plain", events.ResourceDrift{LogicalID: "Lost", Gone: true}), shop,
		newlyDrifted("zoo", "Zoo", widened("Keeper", "s3:* on *", events.AllActions)))
	rig.Must(0, o.digest(run))

	message := o.slack.Messages()[0]
	contains(t, message.Text, "Wider access in 2 resources", "4 newly drifted, 1 still drifted")
	contains(t, message.String(), "Access widened (2)", "Keeper", "all actions", "s3:* on *", "Reader", "Other new drift (2)", "Lost", "no longer exists",
		"Worker", "Environment.Variables.KEY", "drift STACK --revert --app-name APP --pipeline stackrun", "A stack of no app", run.ID+"%2Freport.html")
	if said := o.said(); strings.Contains(said, "Older") || strings.Contains(said, "typed-by-hand") || message.Button(button) != nil {
		t.Errorf("it has old drift, a value or a button: %s", said)
	}
	contains(t, o.page(run), "Nightly check", `id="new"`, "Keeper", "widens access", "Reader", "Worker", `id="still"`, "Older")

	var order []string
	for _, news := range published[events.DriftNews](o, "Drift Found") {
		order = append(order, fmt.Sprint(news.Stack, " ", news.WidensAccess, " ", news.Resources[0].LogicalID))
	}
	equal(t, "events", order, []string{"Shop true Reader", "Zoo true Keeper", "Plain false Lost"})
}

func TestANightOfAnySizeFitsSlackAndTheBus(t *testing.T) {
	o := withSlack(t)
	long := reporttest.Hostile + strings.Repeat("<\x01é", 300)
	var stacks []events.NightStack
	for i := range 25 {
		var resources []events.ResourceDrift
		for j := range 12 {
			r := changed(fmt.Sprint("R", j), long, long)
			r.ConstructPath, r.PhysicalID = long, long
			if j%2 == 0 {
				r.Permissions = slices.Repeat([]events.Permission{{Access: long, Principal: long, Breadth: events.Public}}, 2)
			}
			resources = append(resources, r)
		}
		s := newlyDrifted(long, fmt.Sprint("Stack", i), resources...)
		s.Resolved, s.NewlyUnchecked, s.Unknown = resources, true, []events.ResourceDrift{{LogicalID: "U", Reason: long}}
		stacks = append(stacks, s)
	}
	run := o.madeUp(events.DriftAsk, stacks...)
	why := events.Problem{Code: "AWS_ERROR", Message: long, Next: long, Account: "222222222222"}
	run.Drift.Unlisted, run.Drift.NewlyUnlisted, run.Errors = []events.Problem{why}, true, slices.Repeat([]events.Problem{why}, 50)
	run.Scrubbed = slices.Repeat([]events.ScrubResult{
		{Stack: long, App: long, Refusal: &why}, {Account: why.Account, Refusal: &why},
		{Stack: long, App: long, Findings: []events.Finding{{Place: long}}}, {Stack: long, App: long, Findings: []events.Finding{{Repaired: true}}},
	}, 20)
	rig.Must(0, o.digest(run))

	all := o.slack.Messages()
	if len(all) != 1 || len(all[0].JSON) > 12_000 || all[0].Button(button) == nil {
		t.Fatalf("Slack has %d messages: %v", len(all), all)
	}
	contains(t, all[0].String(), "Nightly drift check", "Nightly scrub", "Access widened (150)", "•", "more in the report", "Plaintext may remain (20)")
	if active := all[0].Active(); len(active) != 1 || !strings.HasSuffix(active[0], "|Full report>") {
		t.Errorf("Slack would act on %v", active)
	}
	if page := o.page(run); strings.Contains(page, "<script") || strings.Contains(page, "<\x01") {
		t.Error("the page has users' text as markup")
	}
	ids := map[string]bool{}
	for detailType, want := range map[string]int{"Drift Found": 25 * 12, "Drift Resolved": 25 * 12, "Drift Unchecked": 25} {
		resources := 0
		for _, news := range published[events.DriftNews](o, detailType) {
			resources, ids[news.ID] = resources+len(news.Resources)+news.Omitted, true
		}
		equal(t, "resources in "+detailType, resources, want)
	}
	equal(t, "distinct ids", len(ids), 3*25+1)
	ended := published[events.RunEnded](o, "Night Ended")[0]
	equal(t, "errors listed and counted", len(ended.Errors)+ended.Omitted, 50)
}

func TestOnlyTheEntriesThatFailedAreSentAgain(t *testing.T) {
	o, tried := newOffice(t), map[entry]bool{}
	o.set(func() {
		o.refuse = func(e entry) string {
			if strings.Contains(e.Detail, `"stack":"C"`) {
				return "MalformedDetail"
			}
			if !tried[e] && strings.Contains(e.Detail, `"stack":"A"`) {
				tried[e] = true
				return "ThrottlingException"
			}
			return ""
		}
	})
	r := changed("Jobs", "DelaySeconds", "1")
	rig.Must(0, o.digest(o.madeUp(events.DriftReport, newlyDrifted("", "A", r), newlyDrifted("", "B", r), newlyDrifted("", "C", r))))
	var stacks []string
	for _, news := range published[events.DriftNews](o, "Drift Found") {
		stacks = append(stacks, news.Stack)
	}
	equal(t, "stacks", stacks, []string{"B", "A"})
	equal(t, "events lost", o.metrics()["EventsLost"], 1)
}

func TestRepeatedDigestsPostOneMessage(t *testing.T) {
	o := withSlack(t)
	run := o.madeUp(events.DriftReport, newlyDrifted("shop", "Shop", changed("Jobs", "DelaySeconds", "1")))
	o.slack.Fail(1, http.StatusServiceUnavailable)
	if o.digest(run) == nil {
		t.Error("a message that was not posted would not be tried again")
	}
	equal(t, "events while Slack is down", len(published[events.DriftNews](o, "Drift Found")), 1)
	var repeats sync.WaitGroup
	for range 3 {
		repeats.Go(func() { equal(t, "a repeat's error", o.digest(run), nil) })
	}
	repeats.Wait()
	equal(t, "messages and events", []int{len(o.slack.Messages()), len(published[events.DriftNews](o, "Drift Found"))}, []int{1, 1})
	equal(t, "new drift", o.metrics()["DriftNew"], 1)
}
