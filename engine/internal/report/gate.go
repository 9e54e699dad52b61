package report

import (
	"github.com/stackrun/stackrun/events"
)

// Why gives the reasons for which a plan waits. One that an earlier version stored has no gate.
func Why(plan *events.Plan) []string {
	if plan.Gate == nil {
		return plan.Destructive
	}
	return plan.Gate.Why()
}
