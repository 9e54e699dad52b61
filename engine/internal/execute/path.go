package execute

import (
	"cmp"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// callTime stands for a step that AWS finishes at once.
const callTime = 100 * time.Millisecond

// pathTimes gives, for each step, the time from its start to the end of its last dependant. Starting
// the longest first lets IAM's lag and slow resources pass behind the other work.
func pathTimes(steps []plan.Step, takes func(*plan.Step) time.Duration) []time.Duration {
	times := make([]time.Duration, len(steps))
	for i := range slices.Backward(steps) {
		times[i] += takes(&steps[i])
		for _, before := range steps[i].After {
			times[before] = max(times[before], times[i])
		}
	}
	return times
}

// expectedTime goes by the step's type, where that is known without evaluating the template.
func (l *lane) expectedTime(step *plan.Step) time.Duration {
	record := cmp.Or(step.Early, l.get(step.Stack, state.Resources, step.LogicalID))
	if record == nil {
		return callTime
	}
	return callTime + record.Facts().Delay()
}
