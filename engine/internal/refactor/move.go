package refactor

import (
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// Move takes one record to another logical id or stack, in the same region.
type Move struct{ From, To plan.Owner }

// Moves is all that a refactor does. It happens as one, so two records may swap places.
type Moves struct {
	// Stacks has the new id of each top-level or nested stack that is renamed as a whole. Its identity, outputs and
	// leftovers go with it, and its resources are in Resources too.
	Stacks    map[state.ID]state.ID
	Resources []Move
	Warnings  []events.Problem
}
