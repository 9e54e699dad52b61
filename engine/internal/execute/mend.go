package execute

import (
	"slices"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/drift"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// This file has the steps that mend drift. None of them has a record say what AWS held by hand, unless that is accepted.
// So wherever a run is killed, the next one finds the drift that is left.

const (
	// stalePatience is how long after a change AWS may still show what was there before.
	stalePatience = time.Minute
	// defaultsPatience is how long a setting may stay before the update is taken to have kept it.
	defaultsPatience = 8 * time.Second
	rereadPause      = 2 * time.Second
)

// examiner knows the lane's records as they are now, which their files may not.
func (l *lane) examiner() drift.Examiner {
	return drift.Examiner{World: l.World, Claims: func() (*drift.Claims, error) {
		claims, err := drift.Examiner{World: l.World}.StoredClaims()
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, j := range l.journals {
			for id, s := range j.tree {
				claims.Add(id, s)
			}
		}
		return claims, err
	}}
}

func (t *turn) reread(now *state.Record) (drift.Reread, error) {
	return t.examiner().Reread(t.Stack, t.LogicalID, now, t.Mending)
}

// mend takes the next step towards a resource that matches its record, and names the new ids of those that it reads.
func (t *turn) mend() error {
	if problem := t.failure(); problem != nil {
		return problem
	}
	now := t.current(t.Stack, t.LogicalID)
	if t.hasConverged(now) {
		return t.finishMending(now, updated)
	}
	next, err := t.following(now)
	if err != nil {
		return err
	}
	if _, fixed := plan.Revertible(t.World, t.Stack.Region, now, next.Properties); len(fixed) > 0 {
		return needsTemplate("it must be replaced, as its " + strings.Join(fixed, ", ") + " has the old id of what was made again")
	}
	if len(t.Mending.Places) == 0 && value.Equal(now.Properties, next.Properties) && !now.Own.Incomplete {
		t.finish("")
		return nil
	}
	return t.updateDrifted(now, next, now.ProvisionedBy)
}

func needsTemplate(why string) error {
	return fault.New(fault.DriftNotReverted, "Run `stackrun deploy --revert-drift`, which has the template.", "%s", why)
}

// following is a record with the new ids of the resources that were made again.
func (t *turn) following(r *state.Record) (next *state.Record, err error) {
	next = r.Copy()
	next.Properties = t.Refresh(r.Properties, t.current)
	t.Followed(func(id state.ID, logicalID string, was *state.Record) {
		if now := t.current(id, logicalID); now != nil && plan.Outdated(next.Properties, was, now) {
			err = needsTemplate("the old id of " + logicalID + " is part of a longer text in it")
		}
	})
	return next, err
}

// updateDrifted begins the update from what AWS holds to the next record.
func (t *turn) updateDrifted(now, next *state.Record, route events.Route) error {
	if now.Wrapped() {
		t.update(next, route, nil)
		return nil
	}
	seen, err := t.reread(now)
	if err == nil && len(t.history) == 0 && !t.followsNew() {
		err = seen.Within(t.Mending)
	}
	if err != nil {
		return err
	}
	sent := t.sent(now, route)
	from, to := seen.Sides(sent)
	t.update(next, route, plan.NewSides(from, value.PatchObject(to, sent, t.sent(next, route))))
	return nil
}

// sent is a record's properties as a route's provider gets them.
func (t *turn) sent(r *state.Record, route events.Route) value.Object {
	r = r.Copy()
	r.ProvisionedBy = route
	return t.World.Sent(r, value.Without(r.Properties, r.Own.Withheld...), t.Waived)
}

// followsNew reports whether the run has made a resource again that this one needs, so that it may well read otherwise than in the plan.
func (t *turn) followsNew() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.journalOf(t.Stack).all, func(op events.Operation) bool {
		isNeeded := op.Stack == t.Stack.Name && slices.Contains(t.Dependencies, op.LogicalID)
		return isNeeded && op.Action == create && op.Outcome == events.Done
	})
}

// finishMending closes a step whose update has succeeded, unless that has kept an undeclared setting. A second update then names its default.
func (t *turn) finishMending(now *state.Record, count string) error {
	updatedOnce := len(t.history) == 1 && t.did(update)
	if t.Mending == nil || len(t.Mending.Places) == 0 || !updatedOnce {
		t.finish(count)
		return nil
	}
	seen, err := t.reread(now)
	if _, isKept := seen.WithDefaults(now.Properties); err != nil || !isKept || seen.Within(t.Mending) != nil {
		t.finish(count) // the verification tells of what is left
		return nil
	}
	if t.Clock.Now().Before(t.history[0].Ended.Add(defaultsPatience)) {
		t.pause = rereadPause
		return nil
	}
	from, to := seen.Sides(t.sent(now, now.ProvisionedBy))
	to, _ = seen.WithDefaults(to)
	t.update(now.Copy(), now.ProvisionedBy, plan.NewSides(from, to))
	return nil
}

// confirmGone refuses to make or forget a resource that only a stale read took for deleted.
func (t *turn) confirmGone(now *state.Record) error {
	if t.followsNew() { // it went with that, and may read as whatever that has now
		return nil
	}
	exists, err := t.World.Exists(t.Stack, t.LogicalID, now)
	if exists {
		return drift.Moved("it exists after all")
	}
	return err
}

// remakeGone takes the next step towards a new resource in the place of one that was deleted outside stackrun.
// The old record stays until the create has succeeded.
func (t *turn) remakeGone() error {
	if problem := t.failure(); problem != nil {
		return t.cleanUp(problem, false)
	}
	if pending := t.pendingCreate(); pending != nil && len(t.history) == 0 {
		return t.askOrDrop(pending, "")
	}
	now := t.current(t.Stack, t.LogicalID)
	isBack := slices.ContainsFunc(t.history, func(end End) bool { return end.Outcome == events.Done && !end.Absent && end.PhysicalID != "" })
	switch {
	case isBack && now.Own.Incomplete:
		t.update(now.Copy(), now.ProvisionedBy, nil)
		return nil
	case isBack:
		t.finish(created)
		return nil
	}
	if err := t.confirmGone(now); err != nil {
		return err
	}
	want, err := t.following(now)
	if err != nil {
		return err
	}
	want.Own.Former, want.Own.Accepted = now.AsFormer(), nil
	return t.remake(want)
}

// removeMember deletes something that has no record, unless the run has given it one.
func (t *turn) removeMember() error {
	if problem := t.failure(); problem != nil {
		return problem
	}
	isHeld := func(thing catalog.Thing) bool {
		return slices.ContainsFunc(t.holders(thing, place{}), func(held plan.Holding) bool { return t.wasWritten(held.Owner) })
	}
	switch {
	case t.did(remove):
		t.finish(deleted)
	case slices.ContainsFunc(t.Target.Things(t.Stack.Region), isHeld):
		t.finish("")
	default:
		t.begin(Intent{Action: remove, Record: t.Target}, nil)
	}
	return nil
}

// accept has a record say what AWS holds.
func (t *turn) accept() error {
	now := t.current(t.Stack, t.LogicalID)
	if t.Mending.Gone {
		err := t.confirmGone(now)
		if err == nil {
			t.finish("", state.Put(t.Stack, state.Resources, t.LogicalID, nil))
		}
		return err
	}
	seen, err := t.reread(now)
	if err == nil {
		err = seen.Within(t.Mending)
	}
	if err != nil {
		return err
	}
	next := seen.Accepted()
	next.Own.Accepted = next.Own.Accepted.With(t.Mending.Members)
	t.note(record, updated, next, state.Put(t.Stack, state.Resources, t.LogicalID, next))
	return nil
}

// verify reads the stack's resources again. What differs soon after a change may be stale, and is read once more after a growing pause.
func (t *turn) verify() error {
	s := t.snapshot(t.Stack)
	left := t.examiner().Left(s, t.Verifies)
	if since := t.Clock.Now().Sub(t.lastChange()); len(left) > 0 && since < stalePatience {
		t.pause = max(rereadPause, min(since, stalePatience-since))
		return nil
	} else if len(left) > 0 {
		return fault.Join(left)
	}
	var edits []state.Edit
	for _, logicalID := range value.Keys(s.Resources) {
		if r := s.Resources[logicalID].Copy(); r.Own.Former != nil { // all that read it has followed
			r.Own.Former = nil
			edits = append(edits, state.Put(t.Stack, state.Resources, logicalID, r))
		}
	}
	t.finish("", edits...)
	return nil
}

// lastChange is when the lane last changed something in AWS, or is zero.
func (l *lane) lastChange() (last time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, j := range l.journals {
		for _, op := range j.all {
			if op.Action != record && op.Ended.After(last) {
				last = op.Ended
			}
		}
	}
	return last
}

// noteSides keeps what a deploy's updates found in AWS and left there, for its rollback.
func (j *journalState) noteSides(intent *Intent) {
	if intent.Sides == nil || intent.Undo {
		return
	}
	if j.history.Mended == nil {
		j.history.Mended = map[plan.Owner]*plan.Sides{}
	}
	at, sides := plan.Owner{Stack: intent.Stack, LogicalID: intent.LogicalID}, *intent.Sides
	if earlier := j.history.Mended[at]; earlier != nil {
		sides.From = earlier.From
	}
	j.history.Mended[at] = &sides
}

// sidesBack are those of a rollback's update that returns to drift, or nil.
func (t *turn) sidesBack() *plan.Sides {
	sides := t.Sides.Through(t.journalOf(t.Stack).vault.Open)
	if sides == nil {
		return nil
	}
	return plan.NewSides(sides.From.Properties, t.Refresh(sides.To.Properties, t.current))
}

// onlyMends reports whether an update is of a run that no rollback follows, and leaves the record as it is.
// If it stops halfway, what is left is drift.
func (c *call) onlyMends() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.op.Sides != nil && !c.op.Undo && !c.journalOf(c.op.Stack).unfinished() && value.Equal(c.was.Properties, c.op.Record.Properties)
}
