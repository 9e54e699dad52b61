package slack_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/report/reporttest"
	"github.com/stackrun/stackrun/engine/internal/slack"
	"github.com/stackrun/stackrun/engine/internal/slack/slacktest"
	"github.com/stackrun/stackrun/events"
)

const link = "https://reports.invalid/run.html?a=1&b=2"

type fixture struct {
	*testing.T
	server *slacktest.Server
	client *slack.Client
}

func setUp(t *testing.T, changes ...func(*slack.Config)) fixture {
	t.Helper()
	server := slacktest.New()
	t.Cleanup(func() {
		server.Close()
		if refused := server.Refused(); len(refused) > 0 {
			t.Errorf("Slack would refuse: %q", refused)
		}
	})
	config, err := slack.ParseConfig([]byte(server.Secret()))
	if err != nil {
		t.Fatal(err)
	}
	for _, change := range changes {
		change(&config)
	}
	return fixture{t, server, slack.New(config)}
}

func (f fixture) showLinked(run *events.Run, plan *events.Plan, link string) slacktest.Message {
	f.Helper()
	if _, err := f.client.Show(f.Context(), slack.Message{}, run, plan, link); err != nil {
		f.Fatal(err)
	}
	all := f.server.Messages()
	return all[len(all)-1]
}

func (f fixture) show(run *events.Run, plan *events.Plan) slacktest.Message {
	f.Helper()
	return f.showLinked(run, plan, link)
}

func unasked(status events.Status) *events.Run {
	run := reporttest.Run(status)
	run.Decisions, run.Expires = nil, time.Time{}
	return run
}

func TestMessagesMatchTheirGoldenFiles(t *testing.T) {
	f := setUp(t)
	golden := func(name string, m slacktest.Message) {
		reporttest.Golden(t, name+".txt", "Notification: "+m.Text+"\n\n"+m.String()+"\n")
	}
	for _, status := range []events.Status{events.AwaitingApproval, events.Succeeded, events.Failed, events.Rejected} {
		golden(string(status), f.show(reporttest.Run(status), reporttest.Plan()))
	}
	golden("no-approval", f.show(unasked(events.Succeeded), nil))
	golden("no-approval-failed", f.show(unasked(events.Failed), nil))
	golden("large", f.show(reporttest.Large(events.AwaitingApproval)))

	var blocks bytes.Buffer
	if err := json.Indent(&blocks, []byte(f.server.Messages()[0].JSON), "", "  "); err != nil {
		t.Fatal(err)
	}
	reporttest.Golden(t, "awaiting-approval.json", blocks.String()+"\n")
}

func TestOneMessageFollowsTheRunAndHasButtonsOnlyWhileItWaits(t *testing.T) {
	f := setUp(t)
	stored := []byte("{}")
	for i, status := range []events.Status{
		events.Planning, events.AwaitingApproval, events.Queued, events.Running, events.Succeeded, events.Failed,
		events.Rejected, events.Expired, events.Superseded, events.Cancelled,
	} {
		var ref slack.Message
		if err := json.Unmarshal(stored, &ref); err != nil {
			t.Fatal(err)
		}
		ref, err := f.client.Show(t.Context(), ref, reporttest.Run(status), reporttest.Plan(), link)
		if err != nil {
			t.Fatal(err)
		}
		stored, _ = json.Marshal(ref)
		all := f.server.Messages()
		if len(all) != 1 || all[0].Edits != i {
			t.Fatalf("%s: the channel holds %v", status, all)
		}
		for _, label := range []string{"Approve", "Reject"} {
			if has := all[0].Button(label) != nil; has != (status == events.AwaitingApproval) {
				t.Errorf("%s: has %s button = %v", status, label, has)
			}
		}
	}
}

func TestADeletedMessageIsPostedAgain(t *testing.T) {
	f := setUp(t)
	gone := slack.Message{Channel: slacktest.Channel, TS: f.show(reporttest.Run(events.Running), nil).TS}
	f.server.Delete(gone.TS)
	ref, err := f.client.Show(t.Context(), gone, reporttest.Run(events.Failed), nil, "")
	if all := f.server.Messages(); err != nil || len(all) != 1 || all[0].TS != ref.TS {
		t.Fatalf("got %v, %v; the channel holds %v", ref, err, all)
	}
}

func TestOnlyDataLossAsksForConfirmation(t *testing.T) {
	f := setUp(t)
	run, plan := reporttest.Run(events.AwaitingApproval), reporttest.Plan()
	if m := f.show(run, plan); m.Button("Approve").Confirm == nil || m.Button("Reject").Confirm != nil {
		t.Errorf("with data loss, Approve alone must ask: %s", m.JSON)
	}
	plan.Stacks[0].Changes[0].DataLoss = ""
	if m := f.show(run, plan); m.Button("Approve").Confirm != nil || strings.Contains(m.String(), "Data loss") {
		t.Errorf("a plan without data loss warns of it: %s", m.JSON)
	}
}

func TestWithoutApproversOrAPlanTheMessageOffersTheCommandLine(t *testing.T) {
	run := reporttest.Run(events.AwaitingApproval)
	for _, m := range []slacktest.Message{setUp(t, noApprovers).show(run, reporttest.Plan()), setUp(t).show(run, nil)} {
		reporttest.Contains(t, m.String(), "cannot be approved from Slack", "stackrun approve "+run.ID)
		if m.Button("Approve") != nil {
			t.Errorf("there is a button in:\n%s", m)
		}
	}
}

func TestAnApprovalOfAnEarlierPlanIsMarked(t *testing.T) {
	plan := reporttest.Plan()
	plan.Digest = strings.Repeat("b", 64)
	run := reporttest.Run(events.Running)
	run.Status, run.Digest = events.AwaitingApproval, plan.Digest
	reporttest.Contains(t, setUp(t).show(run, plan).String(), "*Approved* by", "but the plan has changed since")
}

func TestARunThatNeededNoApprovalIsOneLineThatStillCountsDataLoss(t *testing.T) {
	text := setUp(t).show(unasked(events.Succeeded), reporttest.Plan()).String()
	reporttest.Contains(t, text, "succeeded", "Data loss planned in 1 resource")
	if strings.Contains(text, "\n") {
		t.Errorf("more than one line:\n%s", text)
	}
}

func TestAFailureWithNoRecordedCauseStillHasANextStep(t *testing.T) {
	run := unasked(events.Failed)
	run.Operations = nil
	reporttest.Contains(t, setUp(t).show(run, nil).String(), "no cause", "*Next:*", "stackrun runs show "+run.ID)
}

var (
	heading = regexp.MustCompile(`^\*.* \((\d+)\)\*`)
	more    = regexp.MustCompile(`_(\d+) more in the report_$`)
)

// checkCounts requires each list's rows and its note of what is left out to add up.
func checkCounts(t *testing.T, m slacktest.Message) {
	t.Helper()
	for _, text := range strings.Split(m.String(), "\n\n") {
		if total := heading.FindStringSubmatch(text); total != nil {
			n := strings.Count(text, "\n• ")
			if left := more.FindStringSubmatch(text); left != nil {
				hidden, _ := strconv.Atoi(left[1])
				n += hidden
			}
			if strconv.Itoa(n) != total[1] {
				t.Errorf("%d rows are accounted for in:\n%s", n, text)
			}
		}
	}
}

func TestFiveThousandResourcesFitAndKeepTheDataLossCount(t *testing.T) {
	run, plan := reporttest.Large(events.AwaitingApproval)
	m := setUp(t).showLinked(run, plan, link+strings.Repeat("x", 2500))
	reporttest.Contains(t, m.String(), "Data loss planned in 500 resources", "*Data loss (500)*", "*Recreates (500)*", "*Replacements (1000)*",
		"*Deletes (1000)*", "*Permissions gained (1000)*", "*Permissions lost (500)*", "*Consumer stacks", "|Full report>", "[Approve]")
	reporttest.Contains(t, m.Text, "500 resources")
	reporttest.Contains(t, m.Button("Approve").Confirm.Text.Text, "500 resources")
	checkCounts(t, m)
}

func TestFiveThousandMovesFit(t *testing.T) {
	m := setUp(t).show(reporttest.Run(events.AwaitingApproval), reporttest.Moves(5000))
	reporttest.Contains(t, m.String(), "5000 to move", "*Moves (5000)*", "from Old.Was0", "[Approve]")
	checkCounts(t, m)
}

func TestWhatBlocksAnExportIsListedWithItsReason(t *testing.T) {
	m := setUp(t).show(reporttest.Run(events.AwaitingApproval), reporttest.Export(25))
	reporttest.Contains(t, m.String(), "*Blocking the export (25)*", "blocking cost 24", "*Made again by CloudFormation (25)*", "made-again cost 0")
	checkCounts(t, m)
	checkCounts(t, setUp(t).show(reporttest.Run(events.AwaitingApproval), reporttest.Export(2000)))
}

// checkInert requires that only the message's own link and dates are live, and that no
// text can end a code span early or hide.
func checkInert(t *testing.T, m slacktest.Message) {
	t.Helper()
	for _, active := range m.Active() {
		if !strings.HasPrefix(active, "<!date^") && !strings.HasPrefix(active, "<https://reports.invalid/") {
			t.Errorf("Slack would act on %q", active)
		}
	}
	for line := range strings.Lines(m.Text + "\n" + m.String()) {
		if strings.ContainsAny(line, "\x1b\u009b\u202e\r") || strings.HasPrefix(line, "# forged") {
			t.Errorf("raw control text in %q", line)
		}
	}
	for line := range strings.Lines(m.String()) {
		parts := strings.Split(line, "`")
		if len(parts)%2 == 0 {
			t.Errorf("a code span is left open in %q", line)
		}
		for i := 0; i < len(parts); i += 2 {
			if strings.Contains(parts[i], "*b*") || strings.Contains(parts[i], "a.invalid") {
				t.Errorf("markup outside a code span in %q", line)
			}
		}
	}
}

func TestHostileTextStaysText(t *testing.T) {
	f := setUp(t)
	for _, status := range []events.Status{events.AwaitingApproval, events.Queued, events.Failed} {
		run, plan := reporttest.Filled(status, reporttest.Hostile)
		m := f.show(run, plan)
		checkInert(t, m)
		reporttest.Contains(t, m.String(), "&lt;!channel&gt; &lt;script&gt;")
		run.Decisions, run.Expires = nil, time.Time{}
		checkInert(t, f.show(run, plan))
	}
	if err := postScrub(t.Context(), f.client, refusing(reporttest.Hostile)); err != nil {
		t.Fatal(err)
	}
	all := f.server.Messages()
	checkInert(t, all[len(all)-1])
	reporttest.Contains(t, all[len(all)-1].String(), "&lt;!channel&gt;")
}

func TestAnyTextOfAnyLengthFitsTheLimits(t *testing.T) {
	f := setUp(t)
	piece := rapid.SampledFrom([]string{"&", "<", "`", "* ", "_", "x", " ", "\n", "\x1b", "😀", "語", `"`, "<@U1>", ":x:"})
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(strings.Join(rapid.SliceOfN(piece, 1, 4).Draw(t, "pieces"), ""), rapid.SampledFrom([]int{1, 20, 100, 2000}).Draw(t, "times"))
	})
	for seed := range 40 {
		s := text.Example(seed)
		run, plan := reporttest.Filled([]events.Status{events.AwaitingApproval, events.Failed}[seed%2], s)
		plan.Stacks = slices.Repeat(plan.Stacks, 4)
		m := f.showLinked(run, plan, link+strings.Repeat("x", seed*73))
		reporttest.Contains(t, m.String(), "*Errors (4)*\n• ", "*Data loss (16)*\n• ")
		checkInert(t, m)
		checkCounts(t, m)
		if err := postScrub(t.Context(), f.client, refusing(s)); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func TestAnUnusableLinkGivesWayToTheCommand(t *testing.T) {
	f := setUp(t)
	run := reporttest.Run(events.Succeeded)
	for _, address := range []string{"", "s3://bucket/report.html", "!channel", link + strings.Repeat("x", 3000)} {
		reporttest.Contains(t, f.showLinked(run, nil, address).String(), "Full report: `stackrun runs show "+run.ID)
	}
	reporttest.Contains(t, f.showLinked(run, nil, link+"|x> <!here>").String(), "&amp;b=2%7Cx&gt;%20&lt;!here&gt;|Full report>")
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	f := setUp(t)
	f.server.Fail(1, http.StatusTooManyRequests)
	if err := postScrub(t.Context(), f.client, refusing("busy")); err != nil {
		t.Fatal(err)
	}
	if all := f.server.Messages(); len(all) != 1 || !strings.Contains(all[0].String(), "busy") {
		t.Errorf("the channel holds %v", all)
	}
}

func TestSlacksFailuresNameTheirCauseAndKeepTheReference(t *testing.T) {
	const token = "xoxb-revoked"
	for want, breakIt := range map[string]func(*testing.T) fixture{
		"current bot token":  func(t *testing.T) fixture { return setUp(t, func(c *slack.Config) { c.BotToken = token }) },
		"503":                func(t *testing.T) fixture { f := setUp(t); f.server.Fail(1, 503); return f },
		"connection refused": func(t *testing.T) fixture { f := setUp(t); f.server.Close(); return f },
	} {
		previous := slack.Message{Channel: slacktest.Channel, TS: "1.1"}
		f := breakIt(t)
		ref, err := f.client.Show(t.Context(), previous, reporttest.Run(events.Failed), nil, "")
		if text := fmt.Sprint(err); !fault.Is(err, "SLACK_FAILED") || !strings.Contains(text, want) || strings.Contains(text, "xoxb") || ref != previous {
			t.Errorf("want %q and the old reference, got %v, %v", want, ref, err)
		}
		if all := f.server.Messages(); len(all) > 0 {
			t.Errorf("%s: a second message was posted", want)
		}
	}
	err := postScrub(t.Context(), setUp(t, func(c *slack.Config) { c.Channel = "C0OTHER" }).client, refusing("busy"))
	reporttest.Contains(t, fmt.Sprint(err), "channel_not_found", "invite the app")
}

func TestALastingRateLimitEndsWithTheCallersDeadline(t *testing.T) {
	f := setUp(t)
	f.server.Fail(100, http.StatusTooManyRequests)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	reporttest.Contains(t, fmt.Sprint(postScrub(ctx, f.client, refusing("busy"))), "SLACK_FAILED", "deadline exceeded")
}

// refusing is a nightly run that refused one stack, with a text in each of the user's places.
func refusing(text string) *events.Run {
	return &events.Run{Scrubbed: []events.ScrubResult{{App: text, Stack: text, Region: text, Refusal: &events.Problem{Code: "BUSY", Message: text}}}}
}

func TestAMessageSaysWhatThePlanUsesFromOutside(t *testing.T) {
	plan := reporttest.Plan()
	plan.Uses = []events.Use{{Kind: "secret", Unknown: true, Stack: "ShopApi", Resource: "Checkout"}}
	m := setUp(t).show(reporttest.Run(events.AwaitingApproval), plan)
	reporttest.Contains(t, m.String(), "*Uses from outside (1)*", "ShopApi/Checkout", "secret, not known until apply", "*Permissions gained")
}

func postScrub(ctx context.Context, client *slack.Client, run *events.Run) error {
	_, err := client.Digest(ctx, slack.Night{Run: run, ScrubSpeaks: true})
	return err
}
