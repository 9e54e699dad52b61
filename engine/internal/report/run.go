package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stackrun/stackrun/events"
)

var statusWords = map[events.Status]string{
	events.Planning:         "is being planned",
	events.AwaitingApproval: "needs approval",
	events.Queued:           "is queued",
	events.Running:          "is running",
	events.Rejected:         "was rejected",
	events.Expired:          "expired without a decision",
	events.Superseded:       "was superseded by a newer upload",
	events.Cancelled:        "was cancelled",
}

// Headline says where a run stands, as "Deploy failed after 42s".
func Headline(run *events.Run) string {
	command := []rune(strings.Replace(string(cmp.Or(run.Command, events.Deploy)), "state-", "state ", 1))
	text := strings.ToUpper(string(command[:1])) + string(command[1:]) + " "
	if run.Command == events.GC {
		text = "Garbage collection "
	}
	if run.DryRun {
		text += "(dry run) "
	}
	took := ""
	if !run.Started.IsZero() && !run.Ended.IsZero() {
		took = duration(run.Ended.Sub(run.Started))
	}
	switch {
	case run.Status == events.Succeeded && run.ExitCode != 0:
		return text + Spaced(" after ", fmt.Sprintf("ended with exit status %d", run.ExitCode), took)
	case run.Status == events.AwaitingApproval:
		return text + Spaced(" for ", statusWords[run.Status], Turn(run))
	case run.Status == events.Succeeded:
		return text + Spaced(" in ", "succeeded", took)
	case run.Status == events.Failed:
		return text + Spaced(" after ", Spaced(" at ", "failed", Turn(run)), took)
	}
	return text + Spaced(" at ", cmp.Or(statusWords[run.Status], string(run.Status)), Turn(run))
}

// Results sums up what a run did to the stacks, as "2 created, 5 unchanged".
func Results(stacks ...events.StackResult) string {
	var t events.StackResult
	for _, s := range stacks {
		t.Imported += s.Imported
		t.Moved += s.Moved
		t.Forgotten += s.Forgotten
		t.Exported += s.Exported
		t.Created += s.Created
		t.Updated += s.Updated
		t.Deleted += s.Deleted
		t.Unchanged += s.Unchanged
		t.Failed += s.Failed
		t.Unaddressed += s.Unaddressed
		t.RolledBack += s.RolledBack
	}
	return cmp.Or(Spaced(", ", counted(t.Moved, "moved"), counted(t.Forgotten, "forgotten"), counted(t.Exported, "exported"),
		counted(t.Imported, "imported"), counted(t.Created, "created"), counted(t.Updated, "updated"), counted(t.Deleted, "deleted"),
		counted(t.Failed, "failed"), counted(t.RolledBack, "rolled back"), counted(t.Unaddressed, "unaddressed"),
		counted(t.Unchanged, "unchanged")), noChanges)
}

// Failures lists a run's errors or, if it recorded none, those of its failed operations.
func Failures(run *events.Run) []events.Problem {
	if len(run.Errors) > 0 {
		return run.Errors
	}
	var all []events.Problem
	for _, op := range run.Operations {
		if op.Error != nil && op.Outcome == events.Errored && run.Status == events.Failed {
			p := *op.Error
			p.Stack, p.Resource = cmp.Or(p.Stack, op.Stack), cmp.Or(p.Resource, op.LogicalID)
			p.Account = cmp.Or(p.Account, op.Account)
			if p.Resource == op.LogicalID {
				p.ConstructPath = op.ConstructPath
			}
			all = append(all, p)
		}
	}
	return all
}

// Unsettled lists the operations that left a resource unaddressed or unconfirmed.
func Unsettled(run *events.Run) []events.Operation {
	var all []events.Operation
	for _, op := range run.Operations {
		if op.Outcome == events.Unaddressed || op.Outcome == events.Unconfirmed {
			all = append(all, op)
		}
	}
	return all
}

func duration(d time.Duration) string {
	switch d = max(d, 0); {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04:05 UTC")
}

func opAction(op events.Operation) string {
	if op.Undo {
		return op.Action + " (rollback)"
	}
	return op.Action
}

func opDuration(op events.Operation) string {
	if op.Started.IsZero() || op.Ended.IsZero() {
		return "-"
	}
	return duration(op.Ended.Sub(op.Started))
}

// Verdict is "Approved" or "Rejected".
func Verdict(d events.Decision) string {
	if d.Approved {
		return "Approved"
	}
	return "Rejected"
}

type fact struct{ label, text string }

// trail is the head of the audit trail: who started what, and who allowed which plan.
func trail(run *events.Run, plan *events.Plan) []fact {
	by, upload, digest := "Started by", "", run.Digest
	if u := run.Upload; u != nil {
		by, upload = "Uploaded by", Spaced(", version ", "s3://"+u.Bucket+"/"+u.Key, u.Version)
	}
	facts := []fact{{"Run", run.ID}, {"App", run.App}, {by, run.StartedBy}, {"Upload", upload}, {"Execution", run.Execution}, {"Started", stamp(run.Started)}}
	if run.Revert != nil {
		facts = append(facts, fact{"Drift found by", run.Revert.Night})
	}
	claimant, claim := Claim(run)
	facts = append(facts, fact{claimant, claim}, fact{"Accounts", Accounts(run.Accounts).String()})
	if plan != nil {
		digest = cmp.Or(digest, plan.Digest)
		facts = append(facts, fact{Spaced(" ", "Plan", planScope(plan)), cmp.Or(toCollect(plan), Counts(plan.All()...))}, fact{"Destructive", strings.Join(plan.Destructive, "; ")},
			fact{"Needs approval for", strings.Join(Accounts(plan.Accounts).why(plan.Gate), " | ")}, fact{"Bake", strings.Join(Bakes(plan), " | ")})
	}
	facts = append(facts, fact{"Digest", digest})
	for _, d := range run.Decisions {
		facts = append(facts, fact{verdictOn(run, d) + " by", decided(d)})
	}
	if len(run.Decisions) == 0 {
		facts = append(facts, fact{"Decision", "none recorded"})
	}
	if run.Status == events.AwaitingApproval {
		facts = append(facts, fact{"Expires", stamp(run.Expires)})
	}
	return known(append(facts, fact{"Waiting for", waitsFor(run)}, fact{"Ended", stamp(run.Ended)}))
}

func known(facts []fact) []fact {
	return slices.DeleteFunc(facts, func(f fact) bool { return f.text == "" })
}

func decided(d events.Decision) string {
	return Spaced(": ", Spaced(", digest ", Spaced(" at ", d.By, stamp(d.At)), d.Digest), d.Reason)
}

// bakes reports whether a run holds its locks and watches alarms.
func bakes(run *events.Run) bool { return run.Status == events.Running && run.Waiting != "" }

// waitsFor is empty unless a run is queued or bakes.
func waitsFor(run *events.Run) string {
	if run.Status == events.Queued || bakes(run) {
		return run.Waiting
	}
	return ""
}

// Subject says in one line what a run waits for, or else which stacks it worked on.
func Subject(run *events.Run) string {
	waits := run.Waiting
	if run.Status == events.AwaitingApproval {
		waits = strings.Join(Accounts(run.Accounts).why(run.Gate), " | ")
	}
	subject := cmp.Or(waits, stacksByAccount(run))
	if run.Status == events.Succeeded {
		return subject
	}
	return Spaced(": ", Turn(run), subject)
}

func stacksByAccount(run *events.Run) string {
	var ids []string
	stacks := map[string][]string{}
	for _, s := range run.Stacks {
		if stacks[s.Account] == nil {
			ids = append(ids, s.Account)
		}
		stacks[s.Account] = append(stacks[s.Account], s.Stack)
	}
	groups := make([]string, len(ids))
	for i, id := range ids {
		groups[i] = Accounts(run.Accounts).in(strings.Join(stacks[id], ", "), id)
	}
	return strings.Join(groups, "; ")
}
