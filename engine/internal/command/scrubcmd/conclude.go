package scrubcmd

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/scrub"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// conclude adds what the plan found, and gives the run a scrub's errors and exit status.
func conclude(run *events.Run, last events.Payload, p *plan.Plan) {
	if command.RanItsCourse(last) {
		reported := run.Scrubbed
		run.Scrubbed = nil
		for _, view := range p.Views() {
			isElsewhere := func(r events.ScrubResult) bool { return r.Account != view.Site.ID }
			for _, result := range withPlanned(slices.DeleteFunc(slices.Clone(reported), isElsewhere), view) {
				result.Account = view.Site.ID
				run.Scrubbed = append(run.Scrubbed, result)
			}
		}
	}
	errs, exitCode := scrub.Verdict(run.Scrubbed, p.Request.Fail)
	run.Errors = command.Distinct(run.Errors, errs)
	run.Warnings = command.Distinct(run.Warnings, scrub.Advice(run.Scrubbed))
	switch {
	case run.Status != events.Succeeded:
		run.ExitCode = scrub.ExitFailed
	case exitCode != 0:
		run.Status, run.ExitCode = events.Failed, exitCode
	}
}

// withPlanned adds a result for each stack of the plan that the lane has not reported on.
func withPlanned(results []events.ScrubResult, p *plan.Plan) []events.ScrubResult {
	inLane := map[state.ID]bool{}
	for _, id := range p.Stacks() {
		inLane[id] = true
	}
	results = scrub.WithPlanned(results, p.Review.Scrubbed)
	done := rootsOf(results)
	for _, planned := range p.Review.Scrubbed {
		root := stackOf(planned).Root()
		isNamesake := planned.Refusal != nil && fault.Of(*planned.Refusal) == fault.DuplicateStack
		switch {
		case !inLane[root] || isNamesake:
			results = append(results, planned)
		case !done[root]:
			unreached := fault.New(fault.RunInterrupted, "Scrub again.", "the run ended before its turn")
			results = append(results, scrub.Refused(stackOf(planned), unreached))
		}
	}
	return results
}
