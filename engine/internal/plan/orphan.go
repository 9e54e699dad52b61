package plan

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// warnOfNestedState names the stacks below an orphaned one that keep their state files.
func (p *planner) warnOfNestedState(id state.ID, orphaned []state.ID) {
	staying := slices.DeleteFunc(p.States[id.Root()].IDs(), func(other state.ID) bool {
		return !within(other, id) || slices.Contains(orphaned, other)
	})
	if len(staying) == 0 {
		return
	}
	names := stackNames(staying)
	p.warn(fault.New(fault.NestedStateRemains, "To remove that too, run `stackrun state orphan "+strings.Join(names, " ")+"`.",
		"these nested stacks keep their state: %s", strings.Join(names, ", ")), id, "")
}
