package slack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	api "github.com/slack-go/slack"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/report"
	"github.com/stackrun/stackrun/events"
)

// view is a run as its message shows it.
type view struct {
	run       *events.Run
	plan      *events.Plan
	link      string
	approvers bool
	cli       commandLine
	concerns  []report.Concern
	accounts  report.Accounts
	losses    int // resources that lose data
}

func newView(run *events.Run, plan *events.Plan, link string, approvers bool) view {
	if isOfEarlierWave := plan != nil && plan.Wave != 0 && plan.Wave < run.Wave; isOfEarlierWave {
		plan = nil
	}
	v := view{run: run, plan: cmp.Or(plan, &events.Plan{}), link: hyperlink(link, "Full report"), approvers: approvers}
	v.concerns, v.accounts = report.Concerns(v.plan), run.Accounts
	if len(v.accounts) == 0 {
		v.accounts = v.plan.Accounts
	}
	if len(v.concerns) > 0 && v.concerns[0].Topic == report.DataLoss {
		v.losses = len(v.concerns[0].Items)
	}
	return v
}

func (v view) waiting() bool { return v.run.Status == events.AwaitingApproval }

// asked reports whether the run was ever put to a person.
func (v view) asked() bool {
	return v.waiting() || len(v.run.Decisions) > 0 || !v.run.Expires.IsZero() || v.run.Status == events.Expired
}

func (v view) lossCount() string {
	if v.losses == 0 {
		return ""
	}
	return "Data loss planned in " + report.Plural(v.losses, "resource")
}

func (v view) digest() string { return ShortDigest(cmp.Or(v.plan.Digest, v.run.Digest)) }

// notification is what a phone's lock screen and a screen reader get.
func (v view) notification() string {
	return report.Spaced(". ", report.Spaced(": ", plain(v.run.App, 60), plain(report.Headline(v.run), 80)), v.lossCount(), v.counts())
}

// counts gives what happened once that is known, and until then what is planned.
func (v view) counts() string {
	switch {
	case v.run.Status.Ended() && len(v.run.Stacks) > 0:
		return report.Results(v.run.Stacks...)
	case len(v.plan.Stacks) > 0:
		return "Plan: " + report.Counts(v.plan.All()...)
	}
	return report.Collected(v.run)
}

var statusEmoji = map[events.Status]string{
	events.AwaitingApproval: ":raised_hand:",
	events.Succeeded:        ":white_check_mark:",
	events.Failed:           ":x:",
	events.Rejected:         ":no_entry_sign:",
	events.Cancelled:        ":no_entry_sign:",
	events.Expired:          ":alarm_clock:",
	events.Superseded:       ":fast_forward:",
}

func (v view) headline() string {
	emoji := cmp.Or(statusEmoji[v.run.Status], ":hourglass_flowing_sand:")
	if v.run.Status == events.Succeeded && v.run.ExitCode != 0 {
		emoji = ":warning:"
	}
	return report.Spaced(" ", emoji, code(v.run.App, 60), "*"+prose(report.Headline(v.run), 80)+"*")
}

func (v view) uploader() string {
	if v.run.StartedBy == "" {
		return ""
	}
	if v.run.Upload == nil {
		return "Started by " + code(v.run.StartedBy, 120)
	}
	return "Uploaded by " + code(v.run.StartedBy, 120)
}

func (v view) blocks() []api.Block {
	if !v.asked() {
		return v.brief()
	}
	lines := []string{v.headline(), v.uploader(), v.claim(), v.counts()}
	if v.losses > 0 {
		lines = append(lines, ":rotating_light: *"+v.lossCount()+"*")
	}
	if n := len(v.run.Decisions); n > 0 && v.isOnThisWave(v.run.Decisions[n-1]) {
		lines = append(lines, v.decision(v.run.Decisions[n-1]))
	}
	if v.run.Status == events.Queued && v.run.Waiting != "" {
		lines = append(lines, "Waiting for "+prose(v.run.Waiting, 120))
	}
	lines = append(lines, v.baking())
	return assemble([]api.Block{section(report.Spaced("\n", lines...))}, slices.Concat(v.troubles(), v.reach(), v.review()), v.foot())
}

// brief is for a run that needed no approval: one line, unless something went wrong or it has accounts or waves.
func (v view) brief() []api.Block {
	line := report.Spaced(" · ", v.headline(), v.counts(), v.lossCount(), v.baking(), v.uploader(), v.claim(), "Run "+code(v.run.ID, 80))
	lists := append(v.troubles(), v.reach()...)
	if whole := report.Spaced(" · ", line, v.link); len(whole) <= sectionSize {
		return assemble([]api.Block{section(whole)}, lists, nil)
	}
	return assemble([]api.Block{section(line)}, lists, []api.Block{section(v.link)})
}

func (v view) decision(d events.Decision) string {
	who := report.Spaced(" ", "*"+report.Verdict(d)+"*", v.turn(), "by", code(d.By, 120), date(d.At))
	switch onThisPlan := d.Digest != "" && ShortDigest(d.Digest) == v.digest(); {
	case v.waiting() && onThisPlan:
		return who + ", and it needs another approval"
	case v.waiting() || d.Digest != "" && !onThisPlan:
		return who + ", but the plan has changed since"
	}
	return report.Spaced(": ", who, prose(d.Reason, 200))
}

func (v view) showCommand() string { return v.cli.command("runs show " + v.run.ID) }

// troubles says why a run failed and what it left behind.
func (v view) troubles() []*list {
	failures := report.Failures(v.run)
	if len(failures) == 0 && v.run.Status == events.Failed {
		failures = []events.Problem{{Message: "The run recorded no cause."}}
	}
	return []*list{
		newList("Errors", failures, 3, 1, func(p events.Problem) string {
			return v.problem(p, 500) + "\n    *Next:* " + cmp.Or(prose(v.cli.inHint(report.Hint(p.Next, p.Account)), 300), "Read "+v.showCommand())
		}),
		newList("Not deployed", dropped(v.run), 3, 1, func(p events.Problem) string { return prose(p.Message+". "+v.cli.inHint(p.Next), 500) }),
		newList("Not settled", report.Unsettled(v.run), 5, 0, func(op events.Operation) string {
			return v.in(code(report.OperationName(op), 100), op.Account) + " " + prose(op.Action+" "+string(op.Outcome), 40)
		}),
	}
}

// dropped gives the warnings about stacks that were left out when a run was superseded.
func dropped(run *events.Run) []events.Problem {
	return slices.DeleteFunc(slices.Clone(run.Warnings), func(p events.Problem) bool { return fault.Of(p) != fault.StacksDropped })
}

func (v view) problem(p events.Problem, limit int) string {
	return report.Spaced(": ", report.Spaced(" ", v.in(code(report.Place(p), 100), p.Account), code(p.Code, 50)), prose(p.Message, limit))
}

// review is the plan, the gravest topic first.
func (v view) review() []*list {
	all := v.plan.All()
	changing := slices.DeleteFunc(slices.Clone(all), func(s events.StackPlan) bool { return len(s.Changes)+len(s.OutputChanges) == 0 })
	lists := []*list{newList("Stacks that change", changing, 5, 0, func(s events.StackPlan) string {
		return v.in(report.Spaced(" ", code(s.Stack, 80), prose(s.Region, 30)), s.Account) + ": " + report.Counts(s)
	})}
	for _, c := range v.concerns {
		most, keep := 5, 0
		switch c.Topic {
		case report.DataLoss:
			most, keep = 10, 3
		case report.Blocking:
			most, keep = mostBlocking, mostBlocking
		}
		for most < min(len(c.Items), mostBroad) && c.Items[most].IsBroad() {
			most++
		}
		lists = append(lists, newList(string(c.Topic), c.Items, most, keep, func(item report.Item) string {
			name, detail := item.ShortTitle(), prose(item.Detail, 200)
			if len(changing) > 1 {
				name = item.TitleInAccount()
			}
			name = inAccount(code(name, 100), item.Account)
			if c.Topic == report.Gained || c.Topic == report.Lost {
				return name + grants(item.Grants)
			}
			return report.Spaced(": ", report.Spaced(" ", name, code(strings.TrimPrefix(item.Type, "AWS::"), 50)), detail)
		}))
	}
	lists = append(lists, newList("Warnings", v.plan.Warnings, 3, 0, func(p events.Problem) string { return v.problem(p, 200) }))
	if v.waiting() {
		lists = append(lists, newList("Bake", report.Bakes(v.plan), 1, 0, func(bake string) string { return prose(bake, 300) }))
		lists = append(lists, newList("Why approval is needed", report.Why(v.plan), 5, 1, func(why string) string { return prose(why, 300) }))
	}
	return lists
}

// mostBlocking is more resources that block an export than one section has room for.
const mostBlocking = 100

// mostBroad is how many principals with broad permissions are listed, if the message has room.
const mostBroad = 12

// grants follows a principal with its broad permissions, or if it has none with its first one. It counts the others.
func grants(all []report.Grant) string {
	const most = 3
	text := ""
	for i, g := range all {
		if i == most || i > 0 && g.Breadth == "" {
			return text + fmt.Sprintf(" and %d more", len(all)-i)
		}
		text += "\n    "
		if g.Breadth != "" {
			text += "*" + prose(g.Label(), 30) + ":* "
		}
		text += code(g.Text, 160)
	}
	return text
}

func (v view) foot() []api.Block {
	blocks := []api.Block{section(cmp.Or(v.link, "Full report: "+v.showCommand()))}
	facts := []string{"Run " + code(v.run.ID, 80)}
	if digest := v.digest(); digest != "" {
		facts = append(facts, "Plan "+code(digest, 20))
	}
	if v.waiting() {
		if !v.run.Expires.IsZero() {
			facts = append(facts, "Expires "+date(v.run.Expires))
		}
		command := v.approveCommand()
		// Nobody is offered a button for a plan that the message does not show.
		if v.approvers && v.plan.Digest != "" {
			blocks, facts = append(blocks, v.buttons()), append(facts, "Or run "+command)
		} else {
			blocks = append(blocks, section("This run cannot be approved from Slack. Run "+command))
		}
	}
	return append(blocks, api.NewContextBlock("", mrkdwn(strings.Join(facts, " · "))))
}

func (v view) buttons() api.Block {
	value := v.run.ID + " " + v.digest()
	approve := api.NewButtonBlockElement(approveAction, value, label("Approve")).WithStyle(api.StylePrimary)
	if v.losses > 0 {
		warning := fmt.Sprintf("The data in %s will be lost. A rollback does not bring it back.", report.Plural(v.losses, "resource"))
		approve.WithStyle(api.StyleDanger).WithConfirm(
			api.NewConfirmationBlockObject(label("Approve data loss?"), label(warning), label("Approve and lose data"), label("Go back")).WithStyle(api.StyleDanger))
	}
	return api.NewActionBlock("decision", approve, api.NewButtonBlockElement(rejectAction, value, label("Reject")))
}
