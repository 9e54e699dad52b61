package guarantees

import (
	"bytes"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/sandbox"
)

// G4
func TestAHandlersAnswerIsRemovedAfterAKillThatFollowsItsResult(t *testing.T) {
	t.Parallel()
	a := app{"Thing": {Kind: custom, Stack: producer}}
	for _, kind := range []mishap{killed, aborted} {
		t.Run(string(kind), func(t *testing.T) {
			w := newWorld(t)
			defer w.close()
			var once sync.Once
			w.tamper = func(c sandbox.Call, next http.Handler) http.Handler {
				if writesJournal(c) && bytes.Contains(c.Body, []byte(`"physicalId":"thing-`)) {
					once.Do(func() { w.arm(fault{Kind: kind, On: c.Path}) })
				}
				return next
			}
			if w.run(a.assembly(), plain); kind == aborted {
				w.clock.skip(3 * time.Minute)
				w.run(a.assembly(), plain)
			}
			w.matches(a)
			w.report("")
			if left := rig.Must(w.Store.List(w.ctx, store.ScratchKey(""), "")); len(left) > 0 || w.script.struck[kind] != 1 {
				t.Errorf("%d kills left %v", w.script.struck[kind], left)
			}
		})
	}
}
