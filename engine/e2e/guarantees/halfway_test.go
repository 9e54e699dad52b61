package guarantees

import (
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// stopAfter deploys an app, and leaves it unfinished once a resource of the nested stack is done.
func (w *world) stopAfter(a app, logicalID string) {
	files := a.with(func(p *part) { *p = part{Kind: queue, Stack: nested, Broken: true} }, "Wrong").assembly()
	rig.Edit(files, "inner.json", func(template object) { value.Get(template, "Resources", "Wrong").(object)["DependsOn"] = logicalID })
	w.Failed(w.run(files, events.Request{ForceStatefulRecreation: true, NoRollback: true}), "RESOURCE_FAILED")
	w.agree()
}

// G1, G6
func TestAPolicyThatMovesAwaySparesTheOneThatAnUnfinishedRenameLeftInItsPlace(t *testing.T) {
	t.Parallel()
	first := app{"Jobs": {Kind: named, Stack: nested}}
	renamed, moved := first.with(rename, "Jobs").with(revise, "Jobs"), first.with(replace, "Jobs")
	for name, last := range map[string]app{"back": renamed, "on": moved} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			defer w.close()
			w.Succeeded(w.run(first.assembly(), plain))
			w.stopAfter(renamed, "JobsRenamed1Also")
			w.stopAfter(moved, "JobsAlso")
			w.Succeeded(w.run(last.assembly(), plain))
			w.matches(last)
			w.report("")
		})
	}
}
