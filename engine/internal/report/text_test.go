package report_test

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/stackrun/stackrun/engine/internal/report"
	"github.com/stackrun/stackrun/engine/internal/report/reporttest"
	"github.com/stackrun/stackrun/events"
)

func printed(write func(io.Writer)) string {
	var b strings.Builder
	write(&b)
	return b.String()
}

func text(plan *events.Plan) string {
	return printed(func(w io.Writer) { report.Text(w, plan, false) })
}

func prompt(plan *events.Plan) string {
	return printed(func(w io.Writer) { report.Prompt(w, plan, false) })
}

func markdown(plan *events.Plan) string {
	return printed(func(w io.Writer) { report.Markdown(w, plan) })
}

func asJSON(t *testing.T, plan *events.Plan) string {
	return printed(func(w io.Writer) {
		if err := report.JSON(w, plan); err != nil {
			t.Fatal(err)
		}
	})
}

func planOf(changes ...events.Change) *events.Plan {
	return &events.Plan{Stacks: []events.StackPlan{{Stack: "S", Region: "r", Changes: changes}}}
}

func TestOutputMatchesItsGoldenFiles(t *testing.T) {
	plan, failed := reporttest.Plan(), reporttest.Run(events.Failed)
	reporttest.Golden(t, "diff.txt", text(plan))
	reporttest.Golden(t, "diff.md", markdown(plan))
	reporttest.Golden(t, "prompt.txt", prompt(plan))
	reporttest.Golden(t, "summary.txt", printed(func(w io.Writer) { report.Summary(w, failed, false) }))
	reporttest.Golden(t, "audit.txt", printed(func(w io.Writer) { report.Audit(w, failed, plan) }))
}

// R58, R59, R60
func TestThePromptListsRecreatesThenTheirReaders(t *testing.T) {
	update := func(id, typ string, r events.Replacement, from, to events.Route, loss string) events.Change {
		return events.Change{LogicalID: id, ResourceType: typ, ChangeType: events.Update, Replacement: r, FromRoute: from, Route: to, DataLoss: loss}
	}
	got := prompt(planOf(
		update("Volume", "AWS::EC2::Volume", events.IfIDChanges, "", events.SDK, "holds blocks"),
		update("Bucket", "AWS::S3::Bucket", events.Recreated, events.SDK, events.CloudControl, "holds objects"),
		update("Alias", "AWS::KMS::Alias", events.IfIDChanges, "", events.SDK, ""),
		update("Key", "AWS::KMS::Key", events.Recreated, events.CloudControl, events.SDK, ""),
	))
	reporttest.Contains(t, got,
		"Bucket (AWS::S3::Bucket) [SDK → CC] **DATA LOSS** holds objects\n", "Key (AWS::KMS::Key) [CC → SDK]\n",
		"Replaced if the id changes", "Volume (AWS::EC2::Volume) DATA LOSS holds blocks\n", "Alias (AWS::KMS::Alias)\n", "2 resources would lose data")
}

// D76
func TestJSONIsAnArrayOfStacksAndGapsShowInBothForms(t *testing.T) {
	plan := reporttest.Plan()
	reporttest.Contains(t, text(plan), "Jobs (AWS::SQS::Queue)", "[via CC API: FifoThroughputLimit]")
	var compact []any
	if err := json.Unmarshal([]byte(asJSON(t, plan)), &compact); err != nil || len(compact) != 2 {
		t.Fatalf("got %d stacks, %v", len(compact), err)
	}
	again, _ := json.Marshal(compact)
	reporttest.Contains(t, string(again), `"ccApi":["FifoThroughputLimit"]`,
		`"children":[{"changes":[],"children":[],"outputChanges":[],"region":"us-east-1","stack":"ShopApi~Search"}]`)
	if got := asJSON(t, &events.Plan{}); got != "[]\n" {
		t.Errorf("an empty plan is %q", got)
	}
}

func TestJSONEscapesControlsAndKeepsTheirValue(t *testing.T) {
	const name = "a\x1b\x7f\u009b\u202e\U000E0041<é>\n"
	got := asJSON(t, planOf(events.Change{LogicalID: name}))
	checkNoControls(t, got)
	var stacks []events.StackPlan
	if err := json.Unmarshal([]byte(got), &stacks); err != nil || stacks[0].Changes[0].LogicalID != name {
		t.Errorf("got %v, %v", stacks, err)
	}
}

func TestADiffShowsOnlyThePartsThatDiffer(t *testing.T) {
	for _, c := range []struct{ old, now, want string }{
		{`{"a":1,"b":{"c":2}}`, `{"a":1,"b":{"c":3}}`, "~ P.b.c: 2 → 3"},
		{`{"a":1}`, `{"b":null}`, "- P.a: 1\n+ P.b: null"},
		{`["a","c"]`, `["a","b","c"]`, `+ P[1]: "b"`},
		{`["a","b","c"]`, `["b","c"]`, `- P[0]: "a"`},
		{`["a"]`, `"a"`, `~ P: ["a"] → "a"`},
		{`9007199254740992`, `9007199254740993`, "~ P: 9007199254740992 → 9007199254740993"},
		{`"***"`, `"***"`, `~ P: "***" → "***"`},
	} {
		var rows []string
		for line := range strings.Lines(text(planOf(events.Change{Properties: []events.PropertyChange{{Path: "P", Old: []byte(c.old), New: []byte(c.now)}}}))) {
			if row, ok := strings.CutPrefix(line, "      "); ok {
				rows = append(rows, row)
			}
		}
		if got := strings.Join(rows, ""); got != c.want+"\n" {
			t.Errorf("%s to %s: got %q, want %q", c.old, c.now, got, c.want)
		}
	}
}

func TestConcernsComeGravestFirstAndBroadGrantsLead(t *testing.T) {
	var topics []report.Topic
	for _, c := range report.Concerns(reporttest.Plan()) {
		topics = append(topics, c.Topic)
		if c.Topic == report.Gained {
			reporttest.Contains(t, c.Items[0].Detail, "from anywhere")
		}
	}
	want := []report.Topic{report.DataLoss, report.Recreates, report.Replacements, report.Deletes, report.Gained, report.Lost, report.Consumers}
	if diff := cmp.Diff(want, topics); diff != "" {
		t.Error(diff)
	}
}

func TestNothingToDoAndAPartialResultAreSaidPlainly(t *testing.T) {
	reporttest.Contains(t, text(planOf()), "No changes.")
	run := reporttest.Run(events.Succeeded)
	run.ExitCode, run.Operations[0].Outcome = 2, events.Unaddressed
	got := printed(func(w io.Writer) { report.Summary(w, run, false) })
	reporttest.Contains(t, got, "Not settled:", "ShopData/Orders", "exit status 2")
	if strings.Contains(got, "succeeded") {
		t.Errorf("a partial result reads as success:\n%s", got)
	}
}

func checkNoControls(t *testing.T, got string) {
	t.Helper()
	if !utf8.ValidString(got) || strings.ContainsAny(got, "\x1b\x7f\u009b\u202e\r\U000E0041") {
		t.Errorf("a control character or a stray byte is in:\n%q", got)
	}
}

func TestHostileTextCannotDriveATerminal(t *testing.T) {
	run, plan := reporttest.Filled(events.Failed, reporttest.Hostile)
	colours := regexp.MustCompile("\x1b\\[[0-9;]+m")
	for name, write := range map[string]func(io.Writer, bool){
		"text":    func(w io.Writer, colour bool) { report.Text(w, plan, colour) },
		"prompt":  func(w io.Writer, colour bool) { report.Prompt(w, plan, colour) },
		"summary": func(w io.Writer, colour bool) { report.Summary(w, run, colour) },
		"audit":   func(w io.Writer, _ bool) { report.Audit(w, run, plan) },
	} {
		got := printed(func(w io.Writer) { write(w, false) })
		checkNoControls(t, got)
		reporttest.Contains(t, got, `\x1b[2J\u009b2J\u202e\r\n# forged`)
		if regexp.MustCompile(`(?m)^ *# forged`).MatchString(got) {
			t.Errorf("%s: a name started a line of its own", name)
		}
		if colours.ReplaceAllString(printed(func(w io.Writer) { write(w, true) }), "") != got {
			t.Errorf("%s: colour changes the text", name)
		}
	}
}

func TestCleanLeavesOrdinaryTextAlone(t *testing.T) {
	const s = `Größe 注文 מחסן 👩‍💻 C:\dir`
	if got := report.Clean(s); got != s {
		t.Errorf("got %q", got)
	}
}

// outsideCode is what is left of Markdown without its fenced blocks and code spans.
func outsideCode(doc string) string {
	var b strings.Builder
	fence, ticks, fenced := regexp.MustCompile("^ {0,3}```+(diff)? *\n"), regexp.MustCompile("`+"), false
	for line := range strings.Lines(doc) {
		if fence.MatchString(line) {
			fenced = !fenced
			continue
		}
		if fenced {
			continue
		}
		open, from := "", 0
		for _, at := range ticks.FindAllStringIndex(line, -1) {
			switch run := line[at[0]:at[1]]; open {
			case "":
				b.WriteString(line[from:at[0]])
				open, from = run, at[0]
			case run:
				open, from = "", at[1]
			}
		}
		b.WriteString(line[from:])
	}
	return b.String()
}

func TestHostileTextStaysInsideCodeInMarkdown(t *testing.T) {
	for _, s := range []string{reporttest.Hostile, "```\n@here", "`@here", "@here`", "@here" + strings.Repeat("`", 900)} {
		_, plan := reporttest.Filled(events.Failed, s)
		got := markdown(plan)
		checkNoControls(t, got)
		rest := outsideCode(got)
		reporttest.Contains(t, rest, "Data loss (4)", "</details>", "Plan digest")
		if regexp.MustCompile("@here|<script|<!channel|forged|`").MatchString(rest) {
			t.Errorf("%.20q got out of code:\n%s", s, rest)
		}
	}
}

func TestFiveThousandResources(t *testing.T) {
	_, plan := reporttest.Large(events.AwaitingApproval)
	if n := strings.Count(text(plan), " (AWS::"); n != 5000 {
		t.Errorf("the diff has %d rows", n)
	}
	if n := strings.Count(prompt(plan), "**DATA LOSS**"); n != 500 {
		t.Errorf("the prompt marks %d of 500 losses", n)
	}
	comment := markdown(plan)
	reporttest.Contains(t, outsideCode(comment), "Data loss (500)", " more\n", "Left out: ", "</details>")
	if len(comment) > 65_536 {
		t.Errorf("GitHub would refuse a comment of %d bytes", len(comment))
	}
}

func TestAShortenedPromptKeepsEveryDataLoss(t *testing.T) {
	changes := make([]events.Change, 100)
	for i := range changes {
		changes[i] = events.Change{LogicalID: fmt.Sprint("R", i), ChangeType: events.Delete}
	}
	changes[99].DataLoss = "holds items"
	reporttest.Contains(t, prompt(planOf(changes...)), "R19\n", "R99 **DATA LOSS** holds items", "and 79 more")
}

func TestWhatAPlanUsesFromOutsideIsShownInEveryForm(t *testing.T) {
	plan := planOf(events.Change{LogicalID: "Flow1234ABCD", ConstructPath: "S/Flow", ChangeType: events.Create})
	plan.Uses = []events.Use{
		{Kind: "role", Name: "role/${Name.Value}", Unknown: true, Stack: "S", Resource: "Flow1234ABCD"},
		{Kind: "asset destination", Name: "s3://theirs/key", Stack: "S"},
	}
	for _, got := range []string{text(plan), prompt(plan), markdown(plan), words(page(t, reporttest.Run(events.AwaitingApproval), plan))} {
		reporttest.Contains(t, got, "Uses from outside", "S/Flow", "role role/${Name.Value}, not known until apply", "asset destination s3://theirs/key")
	}
}

func TestADeleteThatLeavesAWSAloneSaysWhyInItsRowAndInTheSummary(t *testing.T) {
	kept := events.Change{LogicalID: "Jobs", ResourceType: "AWS::SQS::Queue", ChangeType: events.Delete, Retained: true}
	gone := kept
	gone.Gone = true
	for want, row := range map[string]events.Change{"stays in AWS": kept, "gone from AWS already": gone} {
		if got := text(planOf(row)); strings.Count(got, want) != 2 || strings.Count(got, " AWS") != 2 {
			t.Errorf("want %q twice in\n%s", want, got)
		}
	}
}
