package run

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/events"
)

// The executor knows resources by logical id. What it tells people gets its construct paths here.

func observedWithPaths(observe func(events.Operation), paths plan.Paths) func(events.Operation) {
	if observe == nil {
		return nil
	}
	return func(op events.Operation) {
		op.ConstructPath = paths.Of(op.Stack, op.LogicalID)
		observe(op)
	}
}

func reportWithPaths(r execute.Report, paths plan.Paths) execute.Report {
	r.Operations = slices.Clone(r.Operations)
	for i, op := range r.Operations {
		r.Operations[i].ConstructPath = paths.Of(op.Stack, op.LogicalID)
	}
	for _, problems := range []*[]events.Problem{&r.Errors, &r.Unaddressed, &r.Warnings} {
		*problems = slices.Clone(*problems)
		for i, p := range *problems {
			(*problems)[i].ConstructPath = paths.Of(p.Stack, p.Resource)
		}
	}
	return r
}
