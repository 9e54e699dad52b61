package execute

import (
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/events"
)

// A lane is held once all its Bake steps are due, and nothing else is. It has several if unrelated stacks share it.
// Its slice then parks, and the run sends another when the bake has ended.

// pendingBakes lists the Bake steps that have not passed.
func (l *lane) pendingBakes() []plan.Step {
	l.mu.Lock()
	defer l.mu.Unlock()
	var pending []plan.Step
	for _, i := range l.bakes {
		step := l.steps[i]
		if _, passed := l.journalOf(step.Stack).results[step.Key]; !passed {
			pending = append(pending, step)
		}
	}
	return pending
}

func (l *lane) awaitsBake() bool { return len(l.pendingBakes()) > 0 }

func (l *lane) isHeld() bool {
	return l.dueBakes > 0 && l.dueBakes == len(l.pendingBakes()) && l.stopped() == nil
}

// takeSteps gives the lane its steps, and enters in the journal how their bake has ended, if it has.
func (l *lane) takeSteps(steps []plan.Step, end events.BakeEnd) {
	l.steps = steps
	for i := range steps {
		if steps[i].Action == plan.Bake {
			l.bakes = append(l.bakes, i)
		}
	}
	switch {
	case end == "" || l.stopped() != nil:
	case end == events.BakePassed:
		for _, step := range l.pendingBakes() {
			l.write(step.Stack, Entry{Step: step.Key, Result: &Result{Stack: step.Stack}})
		}
	default:
		l.halt(Stop{Rollback: end == events.BakeFailed})
	}
}
