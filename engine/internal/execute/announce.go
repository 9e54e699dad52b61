package execute

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// A destroy announces some deletes up front, so that none of them waits for the journal when its turn comes.
// Such an early intent does not say that the delete has begun, so nobody completes it: AWS is asked whether it
// happened. That is why only a delete that cannot stop halfway is announced.

// announceDeletes writes the early intents of the step's stack.
func (t *turn) announceDeletes() {
	if !t.destroys() || t.Plan.Request.RemoveProtection { // lifting a protection is a call of its own
		return
	}
	var entries []Entry
	for _, step := range t.steps {
		isOurs := step.Action == plan.Delete && step.Stack == t.Stack && step.Part == state.Resources && !step.GoesWithContainer
		if isOurs && t.readTellsOfDelete(t.get(step.Stack, step.Part, step.Slot)) {
			entries = append(entries, Entry{Step: step.Key, Intent: &Intent{
				Action: remove, Stack: step.Stack, LogicalID: step.LogicalID, Token: step.Token,
				Started: t.Clock.Now(), Part: step.Part, Slot: step.Slot, Parts: step.Parts, Early: true,
			}})
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if j := t.journalOf(t.Stack); j.stop == nil {
		for _, e := range entries {
			j.lastDurableResult = j.write(t.background, e)
		}
	}
}

func (l *lane) destroys() bool {
	return l.Plan.Request.Command == events.Destroy || l.Plan.Request.Command == events.StateDestroy
}

// readTellsOfDelete reports whether a later read can tell what became of a record's delete.
// It cannot if someone else may take the name, and make the resource seem to be there still.
func (t *turn) readTellsOfDelete(r *state.Record) bool {
	if r == nil || r.Retained() || r.PhysicalID == "" || !r.Facts().DeletedInOneCall(r.Properties) {
		return false
	}
	_, traits := t.World.Provider(r)
	deleteDoesMore := r.Own.Displaced != nil || r.Own.Attempted != nil
	hasGivenName := r.Own.GeneratedName == "" && (r.Facts().UniqueName() || r.Facts().Collides(r.Properties, r.Properties))
	return traits.Stepwise && !deleteDoesMore && (!hasGivenName || t.parentsAre(r, t.isRecorded))
}

// askAboutDelete closes an early delete that a dead slice may have sent. It changes nothing in AWS.
func (l *lane) askAboutDelete(ctx context.Context, op *openOperation) (delay, error) {
	c := l.newCall(op)
	if c.subject == nil {
		c.end(events.Done, errAbsent)
		return delay{}, nil
	}
	if left := op.lastCall.Add(c.subject.Facts().Linger()).Sub(l.Clock.Now()); left > 0 {
		return delay{pause: left}, nil
	}
	switch exists, err := l.World.Exists(op.Stack, op.LogicalID, c.subject); {
	case err != nil:
		if err := l.interrupted(ctx); err != nil {
			return delay{}, err
		}
		c.warn(fault.New(fault.DeleteUnconfirmed, "Destroy again. To keep the stack, deploy with --revert-drift.",
			"a destroy that was cut short may have deleted it, and it cannot be read: %v", err))
		c.end(events.Done, errAbsent, state.Put(op.Stack, op.Part, op.Slot, c.subject.AsIncomplete()))
	case exists:
		c.end(events.Done, errAbsent)
	default:
		c.end(events.Done, nil, state.Put(op.Stack, op.Part, op.Slot, nil))
	}
	return delay{}, nil
}
