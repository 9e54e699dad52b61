package guarantees

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// G1
func TestARecreateKilledWhileItsNameIsHeldTriesAgain(t *testing.T) {
	t.Parallel()
	// SQS holds the name for a minute. After this many refusals, only time keeps the retries going.
	const refusals = 4
	jobs := app{"Jobs": {Kind: named, Stack: producer}}
	recreate := plain
	recreate.RecreateViaCcAPI = events.List{"Jobs"}
	for _, outage := range []time.Duration{0, 5 * time.Minute} {
		t.Run(fmt.Sprint("retried after ", outage), func(t *testing.T) {
			w := newWorld(t, rig.Realistic(1))
			defer w.close()
			w.succeed(w.run(jobs.assembly(), plain))

			var creates atomic.Int32
			w.tamper = func(c sandbox.Call, next http.Handler) http.Handler {
				if c.Operation != "CreateResource" {
					return next
				}
				return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
					next.ServeHTTP(out, r)
					if isFatal := creates.Add(1) == refusals+1; isFatal {
						w.clock.skip(outage)
					}
				})
			}
			w.arm(fault{Kind: killed, On: "CreateResource", Skip: refusals})
			if w.succeed(w.run(jobs.assembly(), recreate)) {
				w.matches(jobs)
			}
			if w.script.struck[killed] == 0 {
				t.Errorf("no kill came in %d creates", creates.Load())
			}
			w.report("")
		})
	}
}
