package synthesis

import (
	"errors"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/job"
	"github.com/stackrun/stackrun/events"
)

// Review is what a synthesis has made of the stacks that a request selects.
type Review struct {
	Stacks   []string // their display paths
	Template []byte   // as JSON, if there is just one
	Warnings []events.Problem
}

// Check reviews an assembly's folder or zip. Its error has what a deploy would refuse before it looks at AWS, also in
// the stacks that the selected ones depend on. It heeds Stacks, Exclusively, Strict and IgnoreErrors.
func Check(app string, request events.Request) (review Review, err error) {
	opened, err := job.Job{App: app}.Open()
	if err != nil {
		return review, err
	}
	defer opened.Close() //nolint:errcheck // it is only read
	stacks, err := opened.Select(request.Stacks, true)
	if err != nil {
		return review, err
	}
	for _, s := range stacks {
		review.Stacks = append(review.Stacks, s.DisplayPath)
	}
	if len(stacks) == 1 {
		if review.Template, err = stacks[0].Template(); err != nil {
			return review, err
		}
	}
	if !request.Exclusively {
		stacks = assembly.WithDependencies(stacks, request.Stacks)
	}
	errs, warnings, err := complaints(opened, stacks)
	switch {
	case request.IgnoreErrors:
		errs, warnings = nil, append(errs, warnings...)
	case request.Strict:
		errs, warnings = append(errs, warnings...), nil
	}
	review.Warnings = warnings
	return review, errors.Join(err, fault.Join(errs))
}

// complaints gives only the missing context if there is any, since dummy values may be the cause of the rest.
func complaints(a *assembly.Assembly, stacks []*assembly.Stack) (errs, warnings []events.Problem, err error) {
	errs, err = a.MissingContext(stacks, "Mend the lookup, or synthesize with credentials for the stack's account, and commit cdk.context.json.")
	if err != nil || len(errs) > 0 {
		return errs, nil, err
	}
	const next = "Correct the app, or pass --ignore-errors."
	selected := map[*assembly.Stack]bool{}
	for _, s := range stacks {
		selected[s] = true
		contents, err := s.Load()
		if err != nil {
			return nil, nil, err
		}
		for _, text := range contents.Errors {
			errs = append(errs, about(s, fault.New(fault.SynthError, next, "%s", text)))
		}
		for _, text := range contents.Warnings {
			warnings = append(warnings, about(s, fault.New(fault.SynthWarning, "", "%s", text)))
		}
	}
	violations, err := a.Violations()
	for _, v := range violations {
		if v.Stack == nil || selected[v.Stack] {
			errs = append(errs, about(v.Stack, fault.New(fault.ValidationFailed, next, "%s", v.Text)))
		}
	}
	return errs, warnings, err
}

func about(s *assembly.Stack, problem *events.Problem) events.Problem {
	if s != nil {
		problem.Stack = s.Name
	}
	return *problem
}
