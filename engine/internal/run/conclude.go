package run

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/runfiles"
	"github.com/stackrun/stackrun/events"
)

// The exit codes of a run that did not do all that it was asked.
const (
	exitFailed  = 1
	exitPartial = 2
)

// conclude sums up the lanes in a run's record, after what its earlier waves did.
func (e ending) conclude(run *events.Run) {
	var unaddressed []events.Problem // what the run left as it was, without failing
	run.Stacks = slices.DeleteFunc(slices.Clone(run.Stacks), func(s events.StackResult) bool { return s.Wave == run.Wave })
	run.Operations = slices.DeleteFunc(slices.Clone(run.Operations), func(op events.Operation) bool { return op.Wave == run.Wave })
	run.Scrubbed, run.Garbage = nil, nil
	if command.RanItsCourse(e.last) {
		run.Stacks, unaddressed = append(run.Stacks, e.idle()...), slices.Clone(e.plan.Refused)
	}
	run.Warnings = command.Distinct(run.Warnings, e.plan.Review.Warnings)
	cancelled := false
	for _, report := range e.reports {
		cancelled = cancelled || report.Cancelled
		unaddressed = append(unaddressed, report.Unaddressed...)
		run.Stacks = append(run.Stacks, report.Stacks...)
		run.Operations = append(run.Operations, report.Operations...)
		run.Scrubbed = append(run.Scrubbed, report.Scrubbed...)
		run.Garbage = append(run.Garbage, report.Garbage...)
		run.Warnings = command.Distinct(run.Warnings, report.Warnings)
		run.Simulated = command.Distinct(run.Simulated, report.Simulated)
	}
	runfiles.SortOperations(run.Operations)
	if e.command.Deploys && e.plan.Request.AllowUnaddressed {
		run.Warnings, unaddressed = command.Distinct(run.Warnings, unaddressed), nil
	}
	errs := command.Distinct(run.Errors, e.errors())
	run.Errors = command.Distinct(errs, unaddressed)
	run.Status, run.ExitCode = status(errs, unaddressed, cancelled, e.last.Outcome)
}

// idle sums up the stacks that needed no change.
func (e ending) idle() []events.StackResult {
	all := slices.Clone(e.plan.Idle)
	for _, share := range e.plan.Shares {
		all = append(all, share.Idle...)
	}
	for i := range all {
		all[i].Wave = e.plan.Review.Wave
	}
	return all
}

// errors lists what the state machine caught, and what the lanes report.
func (e ending) errors() []events.Problem {
	var errs []events.Problem
	if caught := e.last.Caught; caught != nil && caught.Error != "" {
		errs = append(errs, asProblem(caught))
	}
	if isCutShort := command.RanItsCourse(e.last) && !e.plan.Request.DryRun && len(e.last.Lanes) < len(e.plan.Lanes); isCutShort {
		errs = append(errs, interrupted("it came to its end without running its plan"))
	}
	if bake := e.last.Bake; bake != nil && bake.Cause != nil {
		errs = append(errs, *bake.Cause)
	}
	for i, report := range e.reports {
		var planned plan.Lane // the plan may be one that cannot be used
		if i < len(e.plan.Lanes) {
			planned = e.plan.Lanes[i]
		}
		errs = append(errs, fault.InAccount(planned.Account, e.whyUnfinished(i, planned))...)
		errs = append(errs, report.Errors...)
	}
	missedBake := func(report execute.Report) bool { return report.Unbaked && !report.Cancelled }
	if len(errs) == 0 && slices.ContainsFunc(e.reports, missedBake) {
		errs = append(errs, interrupted("a step that has to come before its bake was left undone"))
	}
	return errs
}

// whyUnfinished is empty for a lane that has ended with a report, or was stopped with the whole run.
func (e ending) whyUnfinished(i int, planned plan.Lane) []events.Problem {
	switch lane := e.last.Lanes[i]; {
	case e.reports[i].Done:
	case lane.Caught != nil:
		return []events.Problem{asProblem(lane.Caught)}
	case e.last.Caught != nil:
	case isHeld(lane) && e.last.Outcome != "": // Advance has recorded why
	case hasNotBegun(lane):
		return notBegun(planned)
	default:
		return []events.Problem{interrupted("the work on some stacks ended without a report")}
	}
	return nil
}

func notBegun(lane plan.Lane) []events.Problem {
	problems := make([]events.Problem, len(lane.Stacks))
	for i, id := range lane.Stacks {
		problems[i] = *fault.New(fault.ProducerFailed, "Mend that one, and run again.",
			"it was left as it is, since a stack in another account has to come first, and did not succeed")
		problems[i].Stack = id.Name
	}
	return problems
}

// status is how a run ends. outcome is empty unless it was stopped before its lanes.
func status(errs, unaddressed []events.Problem, cancelled bool, outcome events.Status) (ended events.Status, exitCode int) {
	isDrift := func(p events.Problem) bool { return fault.Of(p) == fault.DriftFound }
	switch {
	case slices.ContainsFunc(errs, isFailure) || slices.ContainsFunc(unaddressed, isDrift):
		return events.Failed, exitFailed
	case cancelled:
		return events.Cancelled, exitFailed
	case len(errs) > 0 || len(unaddressed) > 0:
		return events.Failed, exitPartial
	case outcome != "":
		return outcome, exitFailed
	}
	return events.Succeeded, 0
}

// isFailure is false for the errors that exit as a partial result does.
func isFailure(p events.Problem) bool {
	return fault.Of(p) != fault.ResourceUpdateNotSupported && fault.Of(p) != fault.NestedStackChildDirectDestroy
}

func interrupted(how string) events.Problem {
	return *fault.New(fault.RunInterrupted, "Nothing is lost: the next run of these stacks settles what this one began.",
		"the run did not finish: %s", how)
}
