package slack

import (
	"cmp"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/report"
	"github.com/stackrun/stackrun/events"
)

// scrubLists has what a nightly scrub found, and what it could not examine.
func scrubLists(run *events.Run) []*list {
	var left, repaired, refused, unreached []events.ScrubResult
	for _, r := range run.Scrubbed {
		switch {
		case report.IsWholeAccount(r):
			unreached = append(unreached, r)
		case r.Refusal != nil:
			refused = append(refused, r)
		case !r.Clean():
			left = append(left, r)
		case len(r.Findings) > 0:
			repaired = append(repaired, r)
		}
	}
	const most, keep = 15, 3
	scrubbedStack := func(r events.ScrubResult) string {
		account := report.Accounts(run.Accounts).Of(r.Account)
		if report.IsWholeAccount(r) {
			return cmp.Or(inAccount("", account), "Other accounts")
		}
		return inAccount(report.Spaced(" ", code(r.App, 60), code(r.Stack, 100), prose("("+r.Region+")", 40)), account)
	}
	refusal := func(r events.ScrubResult) string {
		return scrubbedStack(r) + ": " + code(r.Refusal.Code, 60) + " " + prose(r.Refusal.Message, 160)
	}
	return []*list{
		newList("Plaintext may remain", left, most, keep, func(r events.ScrubResult) string {
			if len(r.Errors) > 0 {
				return scrubbedStack(r) + ": " + code(r.Errors[0].Code, 60)
			}
			first := r.Findings[slices.IndexFunc(r.Findings, func(f events.Finding) bool { return !f.Repaired })]
			return scrubbedStack(r) + ": " + report.CountScrubbed(r).Findings() + ", as at " + code(first.Place, 120)
		}),
		newList("Scrubbed", repaired, most, keep, func(r events.ScrubResult) string { return scrubbedStack(r) + ": " + report.CountScrubbed(r).Findings() }),
		newList("Accounts not examined", unreached, most, keep, refusal),
		newList("Not examined", refused, most, keep, refusal),
	}
}
