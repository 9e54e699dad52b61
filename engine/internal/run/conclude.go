package run

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/runfiles"
	"github.com/stackrun/stackrun/events"
)

// The exit codes of a run that did not do all that it was asked.
const (
	exitFailed  = 1
	exitPartial = 2
)

// conclude sums up a run's lanes in its record.
func (e ending) conclude(run *events.Run) {
	var unaddressed []events.Problem // what the run left as it was, without failing
	run.Stacks, run.Operations, run.Scrubbed = nil, nil, nil
	if command.RanItsCourse(e.last) {
		run.Stacks, unaddressed = slices.Clone(e.plan.Idle), slices.Clone(e.plan.Refused)
	}
	run.Warnings = command.Distinct(run.Warnings, e.plan.Review.Warnings)
	cancelled := false
	for _, report := range e.reports {
		cancelled = cancelled || report.Cancelled
		unaddressed = append(unaddressed, report.Unaddressed...)
		run.Stacks = append(run.Stacks, report.Stacks...)
		run.Operations = append(run.Operations, report.Operations...)
		run.Scrubbed = append(run.Scrubbed, report.Scrubbed...)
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

// errors lists what the state machine caught, and what the lanes report.
func (e ending) errors() []events.Problem {
	var errs []events.Problem
	if caught := e.last.Caught; caught != nil && caught.Error != "" {
		errs = append(errs, asProblem(caught))
	}
	for i, report := range e.reports {
		switch caught := e.last.Lanes[i].Caught; {
		case report.Done:
		case caught != nil:
			errs = append(errs, asProblem(caught))
		case e.last.Caught == nil:
			errs = append(errs, interrupted("a lane ended without a report"))
		}
		errs = append(errs, report.Errors...)
	}
	return errs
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
