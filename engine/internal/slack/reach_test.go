package slack_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/report/reporttest"
	"github.com/stackrun/stackrun/engine/internal/slack"
	"github.com/stackrun/stackrun/events"
)

func TestMessagesWithWavesMatchTheirGoldenFile(t *testing.T) {
	f := setUp(t)
	run, plan := reporttest.Promotion(7, 12, 1, 1)
	waiting := f.show(run, plan)
	run, plan = reporttest.Promotion(2, 3, 1, 1)
	run.Status, run.Decisions = events.Rejected, append(run.Decisions, events.Decision{By: "approver-2", Digest: run.Digest})
	rejected := f.show(run, plan)
	run.Status, run.Waiting, run.Decisions, run.Expires = events.Running, "the alarms to stay quiet", nil, time.Time{}
	reporttest.Golden(t, "waves.txt", waiting.String()+"\n\n---\n\n"+rejected.String()+"\n\n---\n\n"+f.show(run, plan).String()+"\n")
}

func TestFiftyAccountsAreAllNamed(t *testing.T) {
	run, plan := reporttest.Promotion(1, 1, 50, 4)
	m := setUp(t).show(run, plan).String()
	for _, account := range run.Accounts {
		reporttest.Contains(t, m, "Accounts (50)", account.String())
	}
	reporttest.Contains(t, m, "Stacks that change (200)", "Data loss (200)", "`App0/Orders` in `"+run.Accounts[1].String()+"`", "[Approve]")
}

func TestTheLongestAliasesAndPatternsFitAndStayText(t *testing.T) {
	f := setUp(t)
	long := strings.Repeat("<!channel> *", 40)
	for turn := 1; turn <= 20; turn++ {
		run, plan := reporttest.Promotion(turn, 20, 3, 4)
		for i := range run.Accounts {
			run.Accounts[i].Alias = long
		}
		for i := range plan.Accounts {
			plan.Accounts[i].Alias = long
		}
		for i := range run.Waves {
			run.Waves[i].Wave.Stacks = []string{long}
		}
		for i := range run.Decisions {
			run.Decisions[i].By = long
		}
		run.App, run.StartedBy, run.Origin.Branch = long, long, long
		run.Errors = []events.Problem{{Stack: long, Account: run.Accounts[0].ID, Message: long, Next: long}}
		m := f.show(run, plan)
		reporttest.Contains(t, m.String(), "Waves (20)", "Accounts (60)", "Data loss (12)", "[Approve]")
		if active := strings.Join(m.Active(), " "); strings.Contains(active, "channel") {
			t.Fatalf("wave %d: Slack would act on %s", turn, active)
		}
	}
}

func TestALaterWaveThatWaitsAlertsOnceAndGetsItsOwnButtons(t *testing.T) {
	f := setUp(t)
	var ref slack.Message
	show := func(turn int, status events.Status, alerts int) {
		t.Helper()
		run, plan := reporttest.Promotion(turn, 3, 1, 1)
		run.Status = status
		var err error
		if ref, err = f.client.Show(t.Context(), ref, run, plan, link); err != nil {
			t.Fatal(err)
		}
		all, threaded := f.server.Messages(), f.server.Threaded()
		if len(all) != 1 || len(threaded) != alerts {
			t.Fatalf("wave %d %s: the channel holds %v and the replies %v", turn, status, all, threaded)
		}
		button := all[0].Button("Approve")
		if waits := status == events.AwaitingApproval; (button != nil) != waits || waits && button.Value != run.ID+" "+slack.ShortDigest(run.Digest) {
			t.Errorf("wave %d %s: the button is %+v", turn, status, button)
		}
	}
	show(1, events.AwaitingApproval, 0)
	show(1, events.Running, 0)
	show(2, events.Planning, 0)
	show(2, events.AwaitingApproval, 1)
	show(2, events.AwaitingApproval, 1)
	show(1, events.AwaitingApproval, 1) // a late handler
	show(2, events.AwaitingApproval, 1)

	f.server.Fail(1, http.StatusInternalServerError)
	run, plan := reporttest.Promotion(3, 3, 1, 1)
	if after, err := f.client.Show(t.Context(), ref, run, plan, link); err == nil || after != ref {
		t.Fatalf("an outage gave %v, %v", after, err)
	}
	show(3, events.AwaitingApproval, 2)
	if alert := f.server.Threaded()[1]; alert.Thread != ref.TS || !alert.Broadcast || !strings.Contains(alert.Text, "needs approval for wave 3 of 3") {
		t.Errorf("the alert is %+v", alert)
	}
}

func TestTheDigestTellsNamesakesAndWholeAccountsApart(t *testing.T) {
	f := setUp(t)
	run, _ := reporttest.Promotion(1, 1, 3, 0)
	refusal := &events.Problem{Code: "AWS_ERROR", Message: "no"}
	run.Scrubbed = []events.ScrubResult{{Account: run.Accounts[0].ID, Refusal: refusal}}
	for _, account := range run.Accounts[1:] {
		run.Scrubbed = append(run.Scrubbed, events.ScrubResult{Stack: "App", Region: "eu-west-1", Account: account.ID, Refusal: refusal})
	}
	if err := postScrub(t.Context(), f.client, run); err != nil {
		t.Fatal(err)
	}
	reporttest.Contains(t, f.server.Messages()[0].String(), "2 stacks not examined; 1 account not examined", "Accounts not examined (1)",
		run.Accounts[0].String(), "Not examined (2)", "`App` (eu-west-1) in `"+run.Accounts[1].String(), run.Accounts[2].String())
}
