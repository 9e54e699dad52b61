package execute

import (
	"maps"
	"sync"
	"time"

	"github.com/stackrun/stackrun/engine/internal/state"
)

// parent is something that takes one write at a time, such as a function's policy or an API.
// The zero parent takes any number.
type parent struct{ region, key string }

func parentOf(id state.ID, r *state.Record) parent {
	if key := r.Facts().ParentKey(r.Properties); key != "" {
		return parent{id.Region, key}
	}
	return parent{}
}

// delay is what a step waits for before it goes on: time, or its turn at a parent.
type delay struct {
	pause  time.Duration
	parent parent
}

// writers has the step that is writing to each parent. It only spares the lane conflicts with
// itself: other writers exist, so a conflict is still retried.
type writers struct {
	mu    sync.Mutex
	steps map[parent]string
}

// admit makes a step the parent's writer, unless another is.
func (w *writers) admit(p parent, step string) bool {
	if p == (parent{}) {
		return true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if writer, taken := w.steps[p]; taken {
		return writer == step
	}
	if w.steps == nil {
		w.steps = map[parent]string{}
	}
	w.steps[p] = step
	return true
}

func (w *writers) leave(p parent, step string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.steps[p] == step {
		delete(w.steps, p)
	}
}

func (w *writers) leaveAll(step string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.steps, func(_ parent, writer string) bool { return writer == step })
}

// restoreWriters gives their parents back to the handlers that an earlier slice left at work.
func (l *lane) restoreWriters() {
	for _, j := range l.journals {
		for step, op := range j.open {
			if op.Handle == "" {
				continue
			}
			if c := l.newCall(op); c.subject != nil && !c.facts.Stepwise {
				l.writers.admit(parentOf(op.Stack, c.subject), step)
			}
		}
	}
}
