package deploycmd

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/refactor"
)

// deployWithHints is plan.Deploy, with a warning for what holds data and looks renamed.
func deployWithHints(in plan.Input, app *plan.App) (*plan.Plan, error) {
	p, err := plan.Deploy(in, app)
	if err == nil && !in.Request.Refactor {
		p.Review.Warnings = slices.Concat(p.Review.Warnings, refactor.Twins(in, app, p), refactor.TwinStacks(in, app, p))
	}
	return p, err
}
