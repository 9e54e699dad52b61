package run

import (
	"cmp"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/lease"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/events"
)

// share is one account's part of a run: its installation, and its view of the plan.
type share struct {
	inst   *installation.Installation
	leases *lease.Manager
	plan   *plan.Plan
}

func (s *Service) share(view *plan.Plan) share {
	inst := s.inst.At(view.Site)
	return share{inst, lease.NewManager(inst), view}
}

// shares gives those of a plan, sorted by account. Most runs have one.
func (s *Service) shares(p *plan.Plan) []share {
	var all []share
	for _, view := range p.Views() {
		all = append(all, s.share(view))
	}
	slices.SortFunc(all, func(a, b share) int { return cmp.Compare(a.inst.Account, b.inst.Account) })
	return all
}

// changing keeps the shares that have a stack to lock.
func (s *Service) changing(p *plan.Plan) []share {
	return slices.DeleteFunc(s.shares(p), func(sh share) bool { return len(sh.plan.Stacks()) == 0 })
}

// label is what the run's record calls the account: nothing, if the run stays in its own.
func (sh share) label() string { return sh.plan.Site.ID }

// placed puts the account on a problem, which may be nil.
func (sh share) placed(problem *events.Problem) *events.Problem {
	if problem != nil {
		problem.Account = sh.label()
	}
	return problem
}

// inAccount adds an account's label to what people read of a stack.
func inAccount(text, label string) string {
	if text == "" || label == "" {
		return text
	}
	return text + " in account " + label
}
