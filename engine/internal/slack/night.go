package slack

import (
	"cmp"
	"context"
	"slices"
	"strings"

	api "github.com/slack-go/slack"

	"github.com/stackrun/stackrun/engine/internal/report"
	"github.com/stackrun/stackrun/events"
)

// Night is what a night's message tells.
type Night struct {
	Run *events.Run
	// ScrubSpeaks says that the scrub found something, or could not look.
	ScrubSpeaks bool
	Link        string // to the report; may be empty
	// Reverts counts the apps for which a click would start a revert.
	Reverts int
}

// Digest posts a night's one message: what is new of drift, and what the scrub has to say.
func (c *Client) Digest(ctx context.Context, night Night) (Message, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	run := night.Run
	var head, notification, foot []string
	var lists []*list
	if run.Drift.HasNews() {
		news := driftNews{run.Drift, run.Accounts}
		emoji, counts := ":warning:", report.NightCounts(run.Drift)
		if lists = news.lists(); lists[0].total > 0 {
			emoji, counts = ":rotating_light:", "Wider access in "+report.Plural(lists[0].total, "resource")+". "+counts
		}
		head, notification = append(head, emoji+" *Nightly drift check*\n"+counts), append(notification, "Nightly drift check. "+counts)
		foot = c.howToRevert(night)
	}
	if night.ScrubSpeaks {
		counts := report.CountScrubbed(run.Scrubbed...).String()
		head, notification = append(head, ":warning: *Nightly scrub*\n"+counts), append(notification, "Nightly scrub. "+counts)
		lists = append(lists, scrubLists(run)...)
		for _, w := range run.Warnings[:min(len(run.Warnings), mostHints)] {
			foot = append(foot, prose(c.cli.inHint(report.Hint(w.Next, w.Account)), 300))
		}
	}
	foot = append(foot, "All of it: "+report.Spaced(" or ", hyperlink(night.Link, "Full report"), c.cli.command("runs show "+run.ID)))
	last := []api.Block{section(report.Spaced("\n", foot...))}
	if c.hasButton(night) {
		last = append(last, revertButton(night))
	}
	blocks := assemble([]api.Block{section(strings.Join(head, "\n"))}, lists, last)
	channel, ts, err := c.api.PostMessageContext(ctx, c.config.Channel, content(strings.Join(notification, " "), blocks)...)
	return Message{Channel: channel, TS: ts}, failure("post the nightly digest", err)
}

// mostHints keeps the foot within a section.
const mostHints = 3

func (c *Client) hasButton(night Night) bool { return night.Reverts > 0 && c.config.hasApprovers() }

// howToRevert says what to do about the new drift that no button covers.
func (c *Client) howToRevert(night Night) []string {
	var ofApp, ofNone bool
	for _, s := range night.Run.Drift.Stacks {
		if len(s.New) > 0 {
			ofApp, ofNone = ofApp || s.App != "", ofNone || s.App == ""
		}
	}
	var lines []string
	if ofApp && !c.hasButton(night) {
		lines = append(lines, "To revert: "+c.cli.command("drift STACK --revert --app-name APP"))
	}
	if ofNone {
		lines = append(lines, "A stack of no app is reverted directly: "+commandLine("").command("drift STACK --revert"))
	}
	return lines
}

// revertButton names only the night. What that has stored says what is reverted.
func revertButton(night Night) api.Block {
	question := "This plans a revert of the newly drifted stacks of " + report.Plural(night.Reverts, "app") +
		", one run for each app. Nothing changes until its plan is approved."
	confirm := api.NewConfirmationBlockObject(label("Plan a revert?"), label(question), label("Plan it"), label("Go back"))
	return api.NewActionBlock("revert", api.NewButtonBlockElement(revertAction, night.Run.ID, label("Plan a revert")).WithConfirm(confirm))
}

// driftNews is what a night knows of drift that the night before did not.
type driftNews struct {
	drift    *events.NightDrift
	accounts report.Accounts
}

// lists begins with the resources whose drift widens access.
func (n driftNews) lists() []*list {
	const most, keep = 12, 3
	fresh := report.NightFindings(n.drift, events.NightStack.NewlyDrifted)
	wide := slices.IndexFunc(fresh, func(f report.NightFinding) bool { return !report.WidensAccess(f.ResourceDrift) })
	if wide < 0 {
		wide = len(fresh)
	}
	resolved := report.NightFindings(n.drift, func(s events.NightStack) []events.ResourceDrift { return s.Resolved })
	return []*list{
		newList("Access widened", fresh[:wide], most, most, func(f report.NightFinding) string {
			return n.resource(f) + grants(report.DriftGrants(f.ResourceDrift))
		}),
		newList("Other new drift", fresh[wide:], most, keep, func(f report.NightFinding) string {
			if f.Gone {
				return n.resource(f) + ": no longer exists"
			}
			return report.Spaced(": ", n.resource(f), code(strings.Join(report.DriftPlaces(f.ResourceDrift), ", "), 160))
		}),
		newList("Not checked for drift", n.unchecked(), 5, 1, func(row string) string { return row }),
		newList("Resolved", resolved, 5, 0, n.resource),
	}
}

func (n driftNews) stack(s *events.NightStack) string {
	return inAccount(report.Spaced(" ", code(s.App, 60), code(s.Stack, 80), prose("("+s.Region+")", 40)), n.accounts.Of(s.Account))
}

func (n driftNews) resource(f report.NightFinding) string {
	return report.Spaced(" ", code(f.Title(), 100), code(strings.TrimPrefix(f.ResourceType, "AWS::"), 50), "of", n.stack(f.Stack))
}

// unchecked has a row for each account and stack that could be checked the night before.
func (n driftNews) unchecked() []string {
	because := func(p events.Problem) string { return ": " + code(p.Code, 60) + " " + prose(p.Message, 160) }
	var rows []string
	if n.drift.NewlyUnlisted {
		for _, why := range n.drift.Unlisted {
			rows = append(rows, cmp.Or(inAccount("", n.accounts.Of(why.Account)), "Other accounts")+because(why))
		}
	}
	for _, s := range n.drift.Stacks {
		switch failed := report.FailedReads(s.StackDrift); {
		case !s.NewlyUnchecked:
		case s.Refusal != nil:
			rows = append(rows, n.stack(&s)+because(*s.Refusal))
		case len(failed) > 0:
			rows = append(rows, n.stack(&s)+": "+report.Plural(len(failed), "resource")+" not read, as: "+prose(failed[0].Reason, 160))
		}
	}
	return rows
}
