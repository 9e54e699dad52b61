package execute

import (
	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/plan"
)

// isFamiliar reports whether the step's stack uses something already, or the lane's stacks have made it.
// The step's dependencies nearly always answer, which spares a look at every record.
func (t *turn) isFamiliar(use catalog.Use) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	j := t.journalOf(t.Stack)
	if j.familiar == nil {
		j.familiar = plan.Familiar{}
		j.familiar.AddUsed(j.tree)
	}
	for _, logicalID := range t.Dependencies {
		j.familiar.AddRecord(j.named(t.Stack, logicalID), t.Cloud.Account, t.Stack.Region)
	}
	if !j.familiar[use] {
		for _, other := range t.journals {
			j.familiar.AddMade(other.tree, t.Cloud.Account)
		}
	}
	return j.familiar[use]
}
