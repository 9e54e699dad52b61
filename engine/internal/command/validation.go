package command

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// listedViolations keeps a run's record small.
const listedViolations = 50

// RequireValid refuses stacks that the CDK's validation report has failed. Where it lets them through, it warns.
func (s *Survey) RequireValid(stacks []*assembly.Stack) error {
	all, err := s.App.Assembly.Violations()
	if err != nil {
		return err
	}
	violations := slices.DeleteFunc(slices.Clone(all), func(v assembly.Violation) bool {
		return v.Stack != nil && !slices.Contains(stacks, v.Stack)
	})
	if s.App.Request.IgnoreErrors && !s.fromUpload() {
		s.warnOfAll(describe(violations, "", ""))
		return nil
	}
	next := "Correct the app or acknowledge the rule in it, or pass --ignore-errors to a direct deploy."
	if s.fromUpload() {
		next = "Correct the app or acknowledge the rule in it, and upload again. An upload cannot ignore this."
	}
	if s.Preview {
		s.warnOfAll(describe(violations, "a deploy will refuse this: ", next))
		return nil
	}
	return fault.Join(describe(violations, "", next))
}

func (s *Survey) warnOfAll(problems []events.Problem) {
	for _, problem := range problems {
		s.warn(state.ID{Name: problem.Stack}, &problem)
	}
}

func describe(violations []assembly.Violation, prefix, next string) []events.Problem {
	var problems []events.Problem
	for i, v := range violations {
		if i == listedViolations {
			return append(problems, *fault.New(fault.ValidationFailed, next, "the assembly's validation report has %d more", len(violations)-i))
		}
		problem := fault.New(fault.ValidationFailed, next, "%s%s", prefix, v.Text)
		if v.Stack != nil {
			problem.Stack = v.Stack.Name
		}
		problems = append(problems, *problem)
	}
	return problems
}
