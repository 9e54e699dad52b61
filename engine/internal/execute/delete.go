package execute

import (
	"regexp"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// delete takes the next step towards removing a record, and its resource unless a policy keeps it.
func (t *turn) delete() error {
	if problem := t.failure(); problem != nil {
		return problem
	}
	part, slot := t.Part, t.Slot
	r := t.get(t.Stack, part, slot)
	if part == state.Pending {
		found := halfMade(t.LogicalID, t.Token)
		switch {
		case r != nil && r.Own.Unconfirmed == "" && len(t.history) == 0:
			return t.askOrDrop(r, found)
		case r != nil:
			t.finish("", state.Put(t.Stack, part, slot, nil))
			return nil
		}
		part, slot = state.Leftovers, found
		r = t.get(t.Stack, part, slot)
	}

	count := deleted
	if part != state.Resources {
		count = "" // the replacement has been counted
	}
	gone := state.Put(t.Stack, part, slot, nil)
	held, after := r, t.release(part, slot, lostByDelete)
	r = after.rest
	switch {
	case after.busy:
	case r == nil && held != nil:
		t.note(retain, count, held)
	case r == nil && (t.did(remove) || t.GoesWithContainer):
		t.finish(count)
	case r == nil && part == state.Resources && t.wentWithParent():
		t.finish(count)
	case r == nil:
		t.finish("")
	case part != state.Resources && t.inUse(r):
		t.finish("", gone)
	case t.Undo && r.OutlivesRollback():
		t.caution(fault.New(fault.ResourceRetained, "",
			"its DeletionPolicy is Retain, so %s stays in AWS, and the next deploy takes it back", r.PhysicalID))
		t.note(retain, "", r, gone, state.Put(t.Stack, state.Orphans, t.LogicalID, r.AsLeftover("", state.Retain)))
	case r.Retained() && !t.Undo:
		t.note(retain, count, r, gone)
	case r.PhysicalID == "" || r.Type == "":
		return resource.Unaddressable("its record has no physical id or no type")
	default:
		return t.beginDelete(part, slot, r, r.DeletionPolicy, false)
	}
	return nil
}

func (t *turn) wentWithParent() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.journalOf(t.Stack).history.Recreated[t.Stack][t.LogicalID]
}

// inUse reports whether a leftover is the very resource that the stack has now.
func (t *turn) inUse(leftover *state.Record) bool {
	if things := leftover.Things(t.Stack.Region); len(things) > 0 && things[0].Form == catalog.Listed {
		return false // its id says little, and it has released what is in use
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.journalOf(t.Stack).tree[t.Stack].Resources {
		if r.Same(leftover) {
			return true
		}
	}
	return false
}

func (t *turn) beginDelete(part state.Part, slot string, r *state.Record, policy string, recreating bool) error {
	request := t.Plan.Request
	isReplaced := recreating || part == state.Leftovers && !t.Undo
	intent := Intent{
		Action: remove, Part: part, Slot: slot, Parts: t.Parts, Recreating: recreating, RemoveProtection: request.RemoveProtection,
		Empty: r.Facts().EmptiedOnDelete(r.Properties) || request.ForceStatefulRecreation && isReplaced,
	}
	if plan.WantsSnapshot(r, policy) && !request.SkipFinalSnapshot {
		if !t.World.CanSnapshot(r) {
			return plan.NoSnapshot(r)
		}
		intent.Snapshot = snapshotName(r.PhysicalID) + "-final-" + t.Clock.Now().UTC().Format("20060102-150405")
	}
	t.begin(intent, nil)
	return nil
}

var notInSnapshotName = regexp.MustCompile(`[^A-Za-z0-9]+`)

func snapshotName(id string) string {
	return strings.Trim(notInSnapshotName.ReplaceAllString(id, "-"), "-")
}
