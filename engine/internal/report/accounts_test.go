package report_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/report"
	"github.com/stackrun/stackrun/engine/internal/report/reporttest"
	"github.com/stackrun/stackrun/events"
)

var first, second = reporttest.Account(1), reporttest.Account(2)

func pageOf(t *testing.T, run *events.Run, plan *events.Plan) string {
	return printed(func(w io.Writer) {
		if err := report.HTML(w, run, plan); err != nil {
			t.Fatal(err)
		}
	})
}

func summaryOf(run *events.Run) string {
	return printed(func(w io.Writer) { report.Summary(w, run, false) })
}

func TestWavesAndAccountsMatchTheirGoldenFile(t *testing.T) {
	run, plan := reporttest.Promotion(2, 3, 2, 1)
	reporttest.Golden(t, "waves.txt", printed(func(w io.Writer) {
		report.Text(w, plan, false)
		report.Prompt(w, plan, false)
		report.Question(w, run, false)
		report.Line(w, report.Subject(run))
		report.Markdown(w, plan)
		report.Audit(w, run, plan)
		run.Status = events.Failed
		run.Operations = []events.Operation{{
			Stack: "App0", LogicalID: "Orders", Action: "delete", Account: plan.Accounts[1].ID, Outcome: events.Errored,
			Error: &events.Problem{Code: "RESOURCE_FAILED", Message: "it is in use", Next: "Run `stackrun rollback App0`."},
		}}
		report.Operation(w, run.Operations[0], false, run.Accounts...)
		report.Summary(w, run, false)
	}))
}

func TestNamesakesInTwoAccountsKeepTheirOwnRows(t *testing.T) {
	run, plan := reporttest.Promotion(1, 1, 2, 1)
	for i, kind := range []string{"AWS::SQS::Queue", "AWS::SNS::Topic"} {
		s := &plan.Stacks[i]
		s.Changes = []events.Change{{LogicalID: "Thing", ResourceType: kind, ChangeType: events.Create}}
		plan.Uses = append(plan.Uses, events.Use{Kind: "secret", Name: "key", Stack: s.Stack, Resource: "Thing", Account: s.Account})
	}
	reporttest.Contains(t, printed(func(w io.Writer) { report.Text(w, plan, false) }),
		"App0/Thing in "+first.String()+" (AWS::SQS::Queue) secret key", "App0/Thing in "+second.String()+" (AWS::SNS::Topic) secret key")

	for _, s := range plan.Stacks {
		plan.Imports = append(plan.Imports, events.ImportRow{Stack: s.Stack, LogicalID: "Thing", Account: s.Account, Outcome: events.Imported})
		run.Scrubbed = append(run.Scrubbed, events.ScrubResult{Stack: s.Stack, Region: s.Region, Account: s.Account})
	}
	reporttest.Contains(t, printed(func(w io.Writer) { report.Prompt(w, plan, false) }), first.String(), second.String(), "Plan: 2 imported.")

	run.Command = events.Scrub
	run.Scrubbed[1] = events.ScrubResult{Account: second.ID, Refusal: &events.Problem{}}
	reporttest.Contains(t, summaryOf(run), "Stack App0 (eu-west-1) in "+first.String()+": clean",
		"Account "+second.String()+": not examined", "Examined 1 stack; 1 account not examined.")

	drift := []events.StackDrift{{Stack: "App0", Account: first.ID}, {Stack: "App0", Account: second.ID}}
	reporttest.Contains(t, printed(func(w io.Writer) { report.Drift(w, drift, false, first) }), "App0 in "+first.String()+":", "App0 in "+second.ID+":")
}

func TestAFindingUnfoldsOnlyTheRowOfItsOwnAccount(t *testing.T) {
	_, plan := reporttest.Promotion(1, 1, 2, 1)
	for i := range plan.Stacks {
		plan.Stacks[i].Changes = []events.Change{{
			LogicalID: "Role", ResourceType: "AWS::IAM::Role", ChangeType: events.Create,
			ConstructPath: "App0/Custom::S3AutoDeleteObjectsCustomResourceProvider/Role",
		}}
	}
	plan.Findings = []events.PlanFinding{{Kind: "any", Stack: "App0", Resource: "Role", Account: second.ID}}
	reporttest.Contains(t, printed(func(w io.Writer) { report.Text(w, plan, false) }),
		first.ID, "1 resource named as CDK helpers", second.ID, "Provider/Role (AWS::IAM::Role)")
}

func TestADecisionIsShownWithItsWave(t *testing.T) {
	run, plan := reporttest.Promotion(3, 3, 1, 1)
	at := run.Waves[0].Ended
	for name, c := range map[string]struct {
		decision events.Decision
		wave     int
	}{
		"of an ended wave":                   {events.Decision{Digest: run.Waves[1].Digest}, 2},
		"of the present wave":                {events.Decision{Digest: run.Digest}, 3},
		"of an ended wave's earlier plan":    {events.Decision{Digest: "old", At: at.Add(time.Minute)}, 2},
		"of the present wave's earlier plan": {events.Decision{Digest: "old", At: at.Add(5 * time.Hour)}, 3},
	} {
		if got := report.WaveOf(run, c.decision); got != c.wave {
			t.Errorf("a decision %s is taken for wave %d", name, got)
		}
	}
	run.Status, run.Waiting = events.Running, "the alarms to stay quiet"
	reporttest.Contains(t, pageOf(t, run, plan), "Deploy is running at wave 3 of 3", "Approved wave 2 by approver-2", "Waiting for the alarms to stay quiet",
		"Wave 1 (Stage1/*) succeeded", "2 created in "+first.String(), "approver-1", run.Waves[0].Digest, "Wave 2", "approver-2", "Wave 3 (Stage3/*) is running",
		"eu-west-1 in "+first.String()+", wave 1")
}

func TestAliasesAndPatternsStayText(t *testing.T) {
	const hostile = "<img src=x>\x1b[2J"
	run, plan := reporttest.Promotion(2, 2, 1, 1)
	run.Accounts[0].Alias, run.Accounts[1].Alias, plan.Accounts[0].Alias = hostile, hostile, hostile
	run.Waves[0].Wave = events.Wave{Stacks: []string{hostile}, Alarms: []string{hostile}}
	terminal := summaryOf(run) + printed(func(w io.Writer) {
		report.Text(w, plan, false)
		report.Question(w, run, false)
		report.Audit(w, run, plan)
		report.Markdown(w, plan)
	})
	if strings.Contains(terminal, "\x1b") || !strings.Contains(terminal, `\x1b[2J`) {
		t.Errorf("the terminal gets %q", terminal)
	}
	if page := pageOf(t, run, plan); strings.Contains(page, "<img") || !strings.Contains(page, "&lt;img") {
		t.Errorf("the page is %s", page)
	}
}

func TestAHintNamesTheAccountWhereItsCommandNeedsOne(t *testing.T) {
	for hint, want := range map[string]string{
		"`stackrun rollback`, or `stackrun state orphan A`": "`stackrun rollback --account 1`, or `stackrun state orphan A --account 1`",
		"`stackrun drift A --account 2`":                    "",
		"`stackrun deploy`":                                 "",
		"`stackrun bootstrap --trust 2`":                    "",
	} {
		if want == "" {
			want = hint
		}
		if got := report.Hint(hint, "1"); got != want || report.Hint(hint, "") != hint {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
