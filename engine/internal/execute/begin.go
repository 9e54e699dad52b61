package execute

import (
	"cmp"
	"time"

	"github.com/stackrun/stackrun/engine/internal/execute/operation"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/events"
)

// begin announces an operation of this step, unless the step must first pause.
func (t *turn) begin(intent Intent, progress *Progress) {
	intent.Stack, intent.LogicalID, intent.Undo = t.Stack, t.LogicalID, t.Undo
	if t.Action == plan.Remake && intent.Action == create {
		intent.Remakes, intent.Reuse = true, true
	}
	intent.Started, intent.Token = cmp.Or(intent.Started, t.Clock.Now()), cmp.Or(intent.Token, t.nextToken())
	t.pause = t.accessWait(intent)
	if t.pause == 0 {
		t.observe(t.describe(t.open(t.withSecretVersions(intent), progress), events.Begun))
	}
}

// nextToken is the step's own token for its first operation, and one derived from that for each later one.
func (t *turn) nextToken() string {
	if len(t.history) == 0 {
		return t.Token
	}
	return plan.Token(t.Token, string(rune('a'+len(t.history))))
}

// open journals an intent, in place of the step's early one if it has that.
func (t *turn) open(intent Intent, progress *Progress) *openOperation {
	t.mu.Lock()
	defer t.mu.Unlock()
	j := t.journalOf(t.Stack)
	early := j.open[t.Key]
	if early != nil && early.Action != intent.Action {
		early = nil
	}
	mayHaveBeenSent := early != nil && early.interrupted // by a dead slice
	switch {
	case mayHaveBeenSent && intent.Action == create:
		progress = &Progress{Phase: operation.Finding, Resumed: true, Born: cmp.Or(early.lastCall, intent.Started)}
		intent.Started = early.Started
	case intent.Ask:
		progress.Born = intent.Started
	case intent.Action != create:
		progress = &Progress{Born: j.writes.born(t.Stack, t.LogicalID), Resumed: mayHaveBeenSent}
	}
	sequence := j.write(t.background, Entry{Step: t.Key, Intent: &intent, Progress: progress})
	op := j.open[t.Key]
	op.needsDurable = sequence
	if early != nil {
		op.hadEarlyIntent, op.needsDurable = true, j.lastDurableResult
	}
	return op
}

// accessWait is how long user code must still wait for its new roles and policies. It precedes
// the intent, so that a kill meanwhile leaves no create in doubt.
func (t *turn) accessWait(intent Intent) time.Duration {
	if intent.Action == remove || intent.Ask {
		return 0
	}
	p, _ := t.World.Provider(intent.Record)
	code, runsCode := p.(resource.UserCode)
	if !runsCode {
		return 0
	}
	recent := t.recentWrites(t.Stack, intent.Record)
	if recent.Access.At.IsZero() {
		return 0
	}
	wait := max(recent.Access.At.Add(code.AccessWait()).Sub(intent.Started), 0)
	if wait > 0 {
		t.showWait(&openOperation{Intent: intent}, operation.AccessLag.Waiting(recent))
	}
	return wait
}
