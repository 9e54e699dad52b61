package execute

import (
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/events"
)

// running lists the resources whose operations the run gave up on while AWS was still at work.
// A rollback would take away what they need. One that was deleted for a recreate is left out:
// its rollback begins by waiting for the create.
func (j *journalState) running() []string {
	names := map[string]bool{}
	for step, ends := range j.ended {
		for _, end := range ends {
			if end.Running && !plan.IsUndo(step) && !j.history.Recreated[end.stack()][end.LogicalID] {
				names[end.LogicalID] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// Withheld says why a stack with running operations is not rolled back.
func Withheld(stack string, running []string) *events.Problem {
	p := fault.New(fault.RollbackWithheld, "Deploy again to pick that up, or run `stackrun rollback --revert-failed` to wait for it and undo it.",
		"it is not rolled back, as AWS may still be working on %s", strings.Join(running, ", "))
	p.Stack = stack
	return p
}
