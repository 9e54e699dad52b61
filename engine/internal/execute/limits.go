package execute

import (
	"time"

	"github.com/stackrun/stackrun/engine/internal/execute/operation"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/events"
)

const (
	defaultWarnAfter = 5 * time.Minute
	stepwiseLimit    = 30 * time.Minute
	// customLimit leaves the handler's own ServiceTimeout, at most an hour, to strike first.
	customLimit = 61 * time.Minute
	// handlerLimit does the same for Cloud Control, whose handlers get two hours by default.
	handlerLimit = 125 * time.Minute
)

// limits gives how long an operation may take, and when it draws a warning.
func limits(request events.Request, typ string, op operation.Facts) (limit, warnAfter time.Duration) {
	usual := handlerLimit
	if op.RunsUserCode {
		usual = customLimit
	} else if op.Stepwise {
		usual = stepwiseLimit
	}
	usual = max(usual, op.Timing.Limit)
	limit = plan.Limit(request.ResourceTimeout, typ, usual)
	if op.Inquiry { // a short limit would leave the create in doubt for good
		limit = max(limit, usual)
	}
	return limit, plan.Limit(request.ResourceWarnAfter, typ, defaultWarnAfter)
}
