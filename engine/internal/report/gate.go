package report

import (
	"slices"

	"github.com/stackrun/stackrun/events"
)

// Why gives the reasons for which a plan waits. One that an earlier version stored has no gate.
func Why(plan *events.Plan) []string {
	if plan.Gate == nil {
		return plan.Destructive
	}
	return Accounts(plan.Accounts).why(plan.Gate)
}

// why is the gate's Why with aliases. The gate may be nil.
func (a Accounts) why(gate *events.Gate) []string {
	if gate == nil {
		return nil
	}
	named := events.Gate{Reasons: slices.Clone(gate.Reasons)}
	for i, reason := range gate.Reasons {
		named.Reasons[i].Accounts = nil
		for _, id := range reason.Accounts {
			named.Reasons[i].Accounts = append(named.Reasons[i].Accounts, a.Of(id).String())
		}
	}
	return named.Why()
}
