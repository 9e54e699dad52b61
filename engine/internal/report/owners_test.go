package report_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/stackrun/stackrun/engine/internal/report"
	"github.com/stackrun/stackrun/engine/internal/report/reporttest"
	"github.com/stackrun/stackrun/events"
)

func TestChangesOfOwnerMatchTheirGoldenFile(t *testing.T) {
	forget := planOf(events.Change{LogicalID: "Jobs", ResourceType: "AWS::SQS::Queue", ChangeType: events.Forget, PhysicalID: "jobs"})
	var all []string
	for _, plan := range []*events.Plan{reporttest.Moves(2), forget, reporttest.Export(1)} {
		all = append(all, text(plan), prompt(plan), markdown(plan))
	}
	for _, did := range []struct {
		command events.Command
		action  string
		result  events.StackResult
	}{
		{events.Refactor, "move", events.StackResult{Moved: 2}},
		{events.Orphan, "forget", events.StackResult{Forgotten: 1, Unchanged: 3}},
		{events.Export, "export", events.StackResult{Exported: 4}},
	} {
		did.result.Stack, did.result.Region = "S", "r"
		all = append(all, printed(func(w io.Writer) {
			report.Operation(w, events.Operation{Stack: "S", LogicalID: "It", Action: did.action, Outcome: events.Done}, false)
			report.Summary(w, &events.Run{Command: did.command, Status: events.Succeeded, Stacks: []events.StackResult{did.result}}, false)
		}))
	}
	reporttest.Golden(t, "owners.txt", strings.Join(all, "----\n"))
}

// unfolded is the text that a browser shows before anything is clicked.
func unfolded(n *html.Node) string {
	if n.Type == html.TextNode {
		return n.Data + "\n"
	}
	var b strings.Builder
	for child := range n.ChildNodes() {
		if child.Type != html.ElementNode || child.Data != "details" {
			b.WriteString(unfolded(child))
		}
	}
	return b.String()
}

func TestNothingThatBlocksAnExportIsFoldedAway(t *testing.T) {
	const n = 200
	plan := reporttest.Export(n)
	aboveTheDiff, _, _ := strings.Cut(markdown(plan), "<details>")
	onThePage := unfolded(page(t, reporttest.Run(events.AwaitingApproval), plan))
	for medium, shown := range map[string]string{"diff": text(plan), "prompt": prompt(plan), "markdown": aboveTheDiff, "page": onThePage} {
		if got := strings.Count(shown, "blocking cost "); got != n {
			t.Errorf("the %s shows %d of %d", medium, got, n)
		}
	}
}

func TestThousandsOfMovesAndExportsFitAComment(t *testing.T) {
	for _, plan := range []*events.Plan{reporttest.Moves(5000), reporttest.Export(5000)} {
		if size := len(markdown(plan)); size > 65_536 {
			t.Errorf("%s: %d bytes", plan.Command, size)
		}
	}
	reporttest.Contains(t, prompt(reporttest.Moves(5000)), "5000 to move out", fmt.Sprintf("and %d more", 5000-20))
}
