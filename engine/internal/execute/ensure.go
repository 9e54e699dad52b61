package execute

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/internal/catalog"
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
		return t.cleanUp(problem, t.Plan.Request.NoRollback && t.did(remove) && t.current(t.Stack, t.LogicalID) == nil)
	}
	if len(t.history) == 0 && len(t.Edits) > 0 {
		t.write(t.Stack, Entry{Edits: t.edits()})
	}
	if pending := t.get(t.Stack, state.Pending, t.LogicalID); t.Part == state.Pending && pending != nil && len(t.history) == 0 {
		t.ask(pending, "")
		return nil
	}
	now := t.get(t.Stack, state.Resources, t.LogicalID)
	if t.did(create) || t.did(update) && !now.Own.Incomplete {
		t.finish(t.count())
		return nil
	}

	want, u, err := t.desired(t.Stack, t.LogicalID, t.Dependencies, nil)
	if err != nil {
		return err
	}
	want.Own.StackTags = u.Tags
	if now == nil {
		return t.create(want)
	}
	route := t.Route
	if t.Part == state.Pending {
		route = now.ProvisionedBy
	}
	props := want.Properties
	if cmp.Or(route, now.ProvisionedBy) == events.SDK && len(t.Waived) > 0 {
		props, _ = plan.Sendable(t.registry(want), props, t.Waived)
	}
	diff := plan.Compare(now, props, func() *catalog.Type {
		if t.Replacement == "" && t.Part != state.Pending && !value.HasHidden(props) {
			return want.Facts() // the plan saw no create-only change, so the registry need not be asked
		}
		return t.registry(want)
	})
	switch {
	case t.Replacement == events.Recreated || rejected:
		return t.replace(now, want, true, "an update that AWS rejects")
	case t.Forced || len(diff.Replacing) > 0 && (t.Replacement != "" || t.Part == state.Pending):
		return t.replace(now, want, t.DeleteFirst || t.Part == state.Pending, "changing "+strings.Join(diff.Replacing, ", "))
	}

	next := plan.Desired(u.declared[t.LogicalID], diff.After, t.Dependencies, now)
	next.Own.Withheld = slices.DeleteFunc(slices.Clone(now.Own.Withheld), func(key string) bool { return props[key] == nil })
	switch {
	case len(diff.Changed) == 0 && !now.Own.Incomplete && sameRecord(now, next):
		t.finish(t.count())
	case len(diff.Changed) == 0 && !now.Own.Incomplete:
		t.rewrite(now, next)
	case route == "":
		return exceeded("its properties differ in " + strings.Join(diff.Changed, ", "))
	default:
		next.Own.StackTags = u.Tags
		t.update(next, route)
	}
	return nil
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
	case len(t.history) == 0:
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
	if r := t.get(t.Stack, state.Leftovers, slot); r != nil && r.DeletionPolicy != state.Retain {
		return t.beginDelete(state.Leftovers, slot, r, "Delete", false)
	}
	if missing {
		return fault.New(problem.Code, problem.Next+" "+nextDeployCreates, "%s", problem.Message)
	}
	return problem
}

// ask looks for the create of an earlier run. If it is there, it goes to the slot, or without one into the stack.
func (t *turn) ask(pending *state.Record, slot string) {
	r := pending.Copy()
	r.Own.Token, r.Own.Attempt, r.Own.Started = "", 0, time.Time{}
	t.begin(Intent{Action: create, Ask: true, Record: r, Token: pending.Own.Token, Started: pending.Own.Started, Slot: slot},
		&Progress{Phase: finding, Attempt: pending.Own.Attempt, Resumed: true})
}

// create begins a new resource, whatever the stack has under its logical id.
func (t *turn) create(want *state.Record) error {
	if t.NewRoute == "" {
		return exceeded("it would have to be created")
	}
	want.ProvisionedBy, want.Own.GeneratedName = t.NewRoute, t.Name
	if t.NewRoute == events.SDK && len(t.Waived) > 0 {
		want.Properties, want.Own.Withheld = plan.Sendable(t.registry(want), want.Properties, t.Waived)
	}
	return t.beginCreate(want)
}

func (t *turn) beginCreate(want *state.Record) error {
	t.mu.Lock()
	b := t.book(t.Stack)
	justDeleted := b.history.Recreated[t.Stack][t.LogicalID]
	reuse := justDeleted
	if s := b.tree[t.Stack]; s != nil && !reuse {
		_, reuse = s.Own.Missing[t.LogicalID]
	}
	t.mu.Unlock()
	// Many creates succeed on a name that is taken, so one from the template is checked first.
	if want.Own.GeneratedName == "" && !justDeleted && want.Facts().Collides(want.Properties, want.Properties) {
		if taken, err := t.World.Taken(t.Stack, t.LogicalID, want); err != nil {
			return err
		} else if taken {
			return plan.NameTaken(want)
		}
	}
	intent, progress := Intent{Action: create, Record: want, Slot: t.Slot, Reuse: reuse}, (*Progress)(nil)
	if pending := t.get(t.Stack, state.Pending, t.LogicalID); t.Part == state.Pending && pending != nil {
		intent.Token, progress = pending.Own.Token, &Progress{Attempt: pending.Own.Attempt + 1}
	}
	t.begin(intent, progress)
	return nil
}

// replace begins a replacement: with the new resource, or with deleting the old.
func (t *turn) replace(now, want *state.Record, deleteFirst bool, cause string) error {
	retained := want.UpdateReplacePolicy == state.Retain
	// A target was examined in the plan, and a pending create was never in use.
	guarded := t.Replacement != events.Recreated && t.Part != state.Pending
	if guarded && !retained && now.Facts().Stateful != catalog.Stateless && !t.Plan.Request.ForceStatefulRecreation {
		return plan.Blocked(now, cause)
	}
	collides := now.Type == want.Type && want.Facts().Collides(now.Named(now.Properties), want.Properties)
	switch {
	case collides && (retained || !deleteFirst && !t.Plan.Request.Replace):
		return plan.Collision(retained)
	case retained || !deleteFirst && !collides:
		return t.create(want)
	}
	t.write(t.Stack, Entry{Edits: []state.Edit{state.Put(t.Stack, state.Resources, t.LogicalID, now.HiddenLike(want))}})
	return t.beginDelete(state.Resources, t.LogicalID, now, want.UpdateReplacePolicy, true)
}

func (t *turn) update(next *state.Record, route events.Route) {
	next.ProvisionedBy, next.Observed, next.Own.Incomplete, next.Own.Attempted = route, nil, false, nil
	if _, provided := t.World.Gaps(next.Type, nil); !provided && !next.Facts().Custom {
		next.ProvisionedBy = events.CloudControl
	}
	if next.BaselineRefusalReason == "incomplete-resolution" {
		next.BaselineRefused, next.BaselineRefusalReason = false, ""
	}
	t.begin(Intent{Action: update, Record: next, Waived: t.Waived, Slot: t.Slot}, nil)
}
