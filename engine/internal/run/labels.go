package run

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/events"
)

// labels is what the executor does not know of a lane, and people need: it has resources by logical id,
// in one account, for one plan.
type labels struct {
	paths   plan.Paths
	account string
	wave    int
}

func (l labels) operation(op events.Operation) events.Operation {
	op.ConstructPath, op.Account, op.Wave = l.paths.Of(op.Stack, op.LogicalID), l.account, l.wave
	return op
}

func (l labels) observed(observe func(events.Operation)) func(events.Operation) {
	if observe == nil {
		return nil
	}
	return func(op events.Operation) { observe(l.operation(op)) }
}

func (l labels) report(r execute.Report) execute.Report {
	r.Operations, r.Stacks, r.Scrubbed = slices.Clone(r.Operations), slices.Clone(r.Stacks), slices.Clone(r.Scrubbed)
	for i, op := range r.Operations {
		r.Operations[i] = l.operation(op)
	}
	for i := range r.Stacks {
		r.Stacks[i].Account, r.Stacks[i].Wave = l.account, l.wave
	}
	for i := range r.Scrubbed {
		r.Scrubbed[i].Account = l.account
	}
	for _, problems := range []*[]events.Problem{&r.Errors, &r.Unaddressed, &r.Warnings} {
		*problems = fault.InAccount(l.account, *problems)
		for i, p := range *problems {
			(*problems)[i].ConstructPath = l.paths.Of(p.Stack, p.Resource)
		}
	}
	return r
}
