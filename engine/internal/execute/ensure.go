package execute

import (
	"cmp"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/execute/operation"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// halfMade is the slot of a resource whose create failed after it came to exist.
func halfMade(logicalID, token string) string { return logicalID + "-failed-" + token[:8] }

// ensure takes the next step towards a resource that matches its template.
func (t *turn) ensure() error {
	rejected := t.overrule()
	if problem := t.failure(); problem != nil {
		staysMissing := t.Plan.Request.NoRollback && t.did(remove) && t.current(t.Stack, t.LogicalID) == nil
		return t.cleanUp(problem, staysMissing)
	}
	firstTurn := len(t.history) == 0
	if recorded := t.current(t.Stack, t.LogicalID); firstTurn && recorded != nil && t.Mending != nil && t.Mending.Gone {
		if err := t.confirmGone(recorded); err != nil {
			return err
		}
	}
	if firstTurn && len(t.Edits) > 0 {
		t.write(t.Stack, Entry{Edits: t.edits()})
	}
	if pending := t.pendingCreate(); firstTurn && pending != nil {
		return t.askOrDrop(pending, "")
	}
	now := t.current(t.Stack, t.LogicalID)
	if t.owesLinks(now) {
		return t.relink(now)
	}
	if t.hasConverged(now) {
		return t.finishMending(now, t.count())
	}

	want, u, err := t.desired(t.Stack, t.LogicalID, t.Dependencies, nil)
	if err != nil {
		return err
	}
	if err := t.FitUses(want, t.isFamiliar); err != nil {
		return err
	}
	want.Own.StackTags = u.Tags
	switch {
	case t.TakesOver != nil && now == nil && firstTurn:
		now = t.takeOver(want)
	case t.Releases && now != nil:
		after := t.release(state.Resources, t.LogicalID, lostByUpdate(t.Stack.Region, now, want.Properties))
		if now = after.rest; after.busy {
			return nil
		}
	}
	if t.Wraps(now) {
		if want, err = u.Wrap(t.LogicalID, want, now); err != nil {
			return err
		}
	}
	if err := t.checkClaims(now, want); err != nil {
		return err
	}
	resolved := plan.Resolved{Current: now, Want: want, Rejected: rejected}
	var sent value.Object
	if now != nil {
		sent, resolved.Diff = t.compare(now, want)
	}
	move, err := t.Fit(resolved, t.Plan.Request)
	switch {
	case err != nil:
		return err
	case move == plan.MoveCreate:
		return t.create(want)
	case move == plan.MoveDelete:
		return t.deleteFirst(now, want)
	}

	next := plan.Desired(u.declared[t.LogicalID], resolved.Diff.After, t.Dependencies, now)
	next.Own.Withheld = slices.DeleteFunc(slices.Clone(now.Own.Withheld), func(key string) bool { return sent[key] == nil })
	switch {
	case move == plan.MoveUpdate:
		next.Own.StackTags = u.Tags
		if next, err = t.vetUpdate(next); err != nil {
			return err
		}
		if t.Mending != nil && !t.Mending.Gone && len(t.history) == 0 {
			return t.updateDrifted(now, next, t.UpdateRoute(now))
		}
		t.update(next, t.UpdateRoute(now), nil)
	case t.TakesOver != nil:
		t.note(record, updated, next, state.Put(t.Stack, state.Resources, t.LogicalID, next))
	case sameRecord(now, next):
		t.finish(t.count())
	default:
		t.rewrite(now, next)
	}
	return nil
}

// hasConverged reports whether the step's operations have given the resource all its properties.
func (t *turn) hasConverged(now *state.Record) bool {
	return t.did(create) || t.did(update) && !now.Own.Incomplete
}

// pendingCreate is the create of a killed run that the step resumes, or nil.
func (t *turn) pendingCreate() *state.Record {
	if t.Part != state.Pending {
		return nil
	}
	return t.get(t.Stack, state.Pending, t.LogicalID)
}

// compare gives the properties that an update would send, and how the record differs from them.
func (t *turn) compare(now, want *state.Record) (value.Object, plan.Comparison) {
	sent := want.Properties
	if cmp.Or(t.UpdateRoute(now), now.ProvisionedBy) == events.SDK && len(t.Waived) > 0 {
		sent, _ = plan.Sendable(t.registry(want), sent, t.Waived)
	}
	return sent, plan.Compare(now, sent, func() *catalog.Type {
		if !t.MayReplace() && !value.HasHidden(sent) {
			return want.Facts() // the plan saw no create-only change, so the registry need not be asked
		}
		return t.registry(want)
	})
}

// overrule has --replace set aside an operation that failed only because the old resource
// must go first. It reports whether there is one.
func (t *turn) overrule() bool {
	if !t.Plan.Request.Replace || t.NewRoute == "" || !plan.NeedsDeleteFirst(t.failure()) {
		return false
	}
	i := slices.IndexFunc(t.history, func(end End) bool { return end.Error != nil })
	t.history = slices.Clone(t.history)
	t.history[i] = End{} // its place stays, as tokens derive from that
	return true
}

func (t *turn) registry(r *state.Record) *catalog.Type { return t.World.Type(t.Stack.Region, r.Type) }

func (t *turn) count() string {
	switch {
	case len(t.history) == 0 || t.Releases:
		return ""
	case t.Route == "" && t.Replacement == "":
		return created
	}
	return updated
}

// rewrite changes a record and nothing in AWS. A new policy counts as an update, and a new
// DependsOn is no operation at all.
func (t *turn) rewrite(now, next *state.Record) {
	put := state.Put(t.Stack, state.Resources, t.LogicalID, next)
	samePolicies := cmp.Or(now.DeletionPolicy, "Delete") == cmp.Or(next.DeletionPolicy, "Delete") &&
		cmp.Or(now.UpdateReplacePolicy, "Delete") == cmp.Or(next.UpdateReplacePolicy, "Delete")
	switch {
	case !samePolicies:
		t.note(record, updated, next, put)
	case !value.Equal(now.Properties, next.Properties): // it has dropped a value that AWS was never given
		t.note(record, "", next, put)
	default:
		t.finish("", put)
	}
}

const nextDeployCreates = "State lists it as missing, and the next deploy without a recreate flag creates it."

// cleanUp deletes what a failed create made, and then gives the step's failure. missing
// says that the resource was deleted, and that nothing in this run will bring it back.
func (t *turn) cleanUp(problem *events.Problem, missing bool) error {
	slot := t.history[len(t.history)-1].HalfMade
	r := t.get(t.Stack, state.Leftovers, slot)
	// What it shares with another record is left to a delete step, which gives that back.
	if r != nil && r.DeletionPolicy != state.Retain && len(t.shared(place{t.Stack, state.Leftovers, slot}, r, lostByDelete)) == 0 {
		return t.beginDelete(state.Leftovers, slot, r, "Delete", false)
	}
	if missing {
		return fault.New(fault.Of(*problem), problem.Next+" "+nextDeployCreates, "%s", problem.Message)
	}
	return problem
}

// ask looks for the create of an earlier run. If it is there, it goes to the slot, or without one into the stack.
func (t *turn) ask(pending *state.Record, slot string) {
	r := pending.Copy()
	r.Own.Token, r.Own.Attempt, r.Own.Started = "", 0, time.Time{}
	t.begin(Intent{Action: create, Ask: true, Record: r, Token: pending.Own.Token, Started: pending.Own.Started, Slot: slot},
		&Progress{Phase: operation.Finding, Attempt: pending.Own.Attempt, Resumed: true})
}

// create begins a new resource, whatever the stack has under its logical id.
func (t *turn) create(want *state.Record) error {
	want.ProvisionedBy, want.Own.GeneratedName = t.NewRoute, t.Name
	if t.NewRoute == events.SDK && len(t.Waived) > 0 {
		want.Properties, want.Own.Withheld = plan.Sendable(t.registry(want), want.Properties, t.Waived)
	}
	if inherited, err := t.inherit(want); inherited || err != nil {
		return err
	}
	if inherited, err := t.inheritVersion(want); inherited || err != nil {
		return err
	}
	return t.beginCreate(want)
}

func (t *turn) beginCreate(want *state.Record) error {
	t.mu.Lock()
	j := t.journalOf(t.Stack)
	justDeleted := j.history.Recreated[t.Stack][t.LogicalID]
	reuse := justDeleted
	if s := j.tree[t.Stack]; s != nil && !reuse {
		_, reuse = s.Own.Missing[t.LogicalID]
	}
	t.mu.Unlock()
	want, err := t.vetCreate(want, justDeleted)
	if err != nil {
		return err
	}
	intent, progress := Intent{Action: create, Record: want, Slot: t.Slot, Reuse: reuse}, (*Progress)(nil)
	if pending := t.pendingCreate(); pending != nil {
		intent.Token, progress = pending.Own.Token, &Progress{Attempt: pending.Own.Attempt + 1}
	}
	t.begin(intent, progress)
	return nil
}

// deleteFirst begins a replacement by deleting the old resource.
func (t *turn) deleteFirst(now, want *state.Record) error {
	s := t.snapshot(t.Stack)
	for _, e := range plan.Removal(s, t.LogicalID)[1:] {
		if e.Record == nil && s.Resources[e.Key].Wrapped() {
			return plan.WrappedChild(e.Key)
		}
	}
	if now.Type == want.Type {
		if err := t.noteLinks(now); err != nil {
			return err
		}
	}
	t.write(t.Stack, Entry{Edits: []state.Edit{state.Put(t.Stack, state.Resources, t.LogicalID, now.HiddenLike(want))}})
	return t.beginDelete(state.Resources, t.LogicalID, now, want.UpdateReplacePolicy, true)
}

// update begins an update. sides is nil unless it starts from drift, or returns to it.
func (t *turn) update(next *state.Record, route events.Route, sides *plan.Sides) {
	next.ProvisionedBy, next.Own.Incomplete, next.Own.Attempted = route, false, nil
	if onlyMends := sides != nil && value.Equal(next.Properties, t.current(t.Stack, t.LogicalID).Properties); !onlyMends {
		next.Observed = nil
	}
	if _, provided := t.World.Gaps(next.Type, nil); !provided && !next.Facts().Custom && !next.Wrapped() {
		next.ProvisionedBy = events.CloudControl
	}
	if next.BaselineRefusalReason == "incomplete-resolution" {
		next.BaselineRefused, next.BaselineRefusalReason = false, ""
	}
	handOver := t.planHandOver(next)
	t.begin(Intent{Action: update, Record: next, Waived: t.Waived, Resends: t.Resends, Slot: t.Slot, HandOver: handOver, Sides: sides}, nil)
}
