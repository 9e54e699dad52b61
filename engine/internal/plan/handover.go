package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// This file plans how a thing passes from one record to another. The new record takes it first,
// and the old one lets go among the deletes. In between both stand for it, so that whenever the
// run fails or dies, some record does.

// noteRemoved enters the resources that leave a stack and its nested stacks in the ledger.
func (s *stack) noteRemoved() {
	if s.unit == nil {
		return
	}
	for logicalID := range s.was.Resources {
		if _, stays := s.declared[logicalID]; !stays {
			s.noteRemoval(Owner{s.id, logicalID})
		}
	}
	for _, child := range s.children {
		child.noteRemoved()
	}
}

func (d *deployment) noteRemoval(owner Owner) {
	d.ledger.removed[owner] = true
	r, nested := d.old(owner.Stack).Get(state.Resources, owner.LogicalID), d.old(owner.Stack.Child(owner.LogicalID))
	if r != nil && r.Facts().Nested && !r.Retained() && nested != nil {
		for logicalID := range nested.Resources {
			d.noteRemoval(Owner{nested.ID(), logicalID})
		}
	}
}

// hasRenames reports whether a new resource wants the place of one that leaves.
func (d *deployment) hasRenames() bool {
	return slices.ContainsFunc(d.ledger.claimants, func(c *claimant) bool {
		return c.old == nil && d.ledger.predecessor(c.things) != nil
	})
}

// predecessor finds the resource that leaves its template, and is the very thing that a new one is to be.
func (l *ledger) predecessor(things []catalog.Thing) *Holding {
	if len(things) == 0 || things[0].Form != catalog.Whole {
		return nil
	}
	for _, held := range l.recorded[things[0].Key] {
		if !held.Leftover && held.Thing.Form == catalog.Whole && l.removed[held.Owner] && !l.succeeded[held.Owner] {
			return &held
		}
	}
	return nil
}

// predecessorOf finds the resource that was renamed to this one, unless it goes with a parent that is deleted first.
func (s *stack) predecessorOf(r *state.Record) *Holding {
	if len(s.ledger.removed) == 0 {
		return nil
	}
	held := s.ledger.predecessor(r.Things(s.id.Region))
	if held == nil || held.Stack == s.id && s.parentage.losses[held.LogicalID].affected {
		return nil
	}
	return held
}

// takeOver has a new resource start from its predecessor's record, if an update can do the rest.
func (s subject) takeOver() (recovery, bool) {
	held := s.predecessor
	if held == nil || held.Record.Type != s.want.Type || dataLoss(held.Record) != "" || s.state.Own.Pending[s.logicalID] != nil {
		return recovery{}, false
	}
	if len(Compare(held.Record, s.want.Properties, s.registry).Replacing) > 0 || len(held.Record.Own.Withheld) > 0 {
		return recovery{}, false
	}
	exists, err := s.facts.Exists(held.Stack, held.LogicalID, held.Record)
	if !exists && err == nil {
		return recovery{}, false
	}
	return recovery{
		state: s.state, record: held.Record, predecessor: &held.Owner, err: err,
		note: "takes over from " + held.seenFrom(s.stack),
	}, true
}

// CannotInherit refuses a new resource whose place a resource that leaves still has, unless that can be handed over.
func CannotInherit(id state.ID, want *state.Record, thing catalog.Thing, from Holding) *events.Problem {
	if thing.Form != catalog.Whole || from.Thing.Form != catalog.Whole {
		return nil
	}
	obstacle := ""
	fixed := slices.DeleteFunc(want.Facts().Replaces(from.Record.Named(from.Record.Properties), want.Properties), thing.IsIdentifiedBy)
	switch {
	case dataLoss(from.Record) != "":
		// Whatever else leaves with it may destroy the data, as the CDK's handler that empties a bucket does.
		obstacle = dataLoss(from.Record)
	case from.Record.Type != want.Type:
		obstacle = "it is a " + from.Record.Type
	case len(fixed) > 0:
		obstacle = strings.Join(fixed, ", ") + " cannot change in place"
	default:
		return nil
	}
	return stillHeld(id, thing, from, obstacle, from.Record.Type == want.Type && len(fixed) == 0)
}

// stillHeld refuses a place that a record of ours has. With mayBeRename, moving that record is all that it takes.
func stillHeld(id state.ID, thing catalog.Thing, from Holding, obstacle string, mayBeRename bool) *events.Problem {
	next := "Keep the logical id " + from.LogicalID + ", or deploy once with neither of the two."
	switch holdsData := dataLoss(from.Record) != ""; {
	case mayBeRename:
		next = "This looks like a rename. Keep the logical id " + from.LogicalID + ", or deploy with --refactor, which moves its record."
	case holdsData:
		next = "Keep the logical id " + from.LogicalID + ". Or give it DeletionPolicy: Retain, deploy once with neither of the two, " +
			"and adopt it with `stackrun import`."
	}
	return fault.New(fault.NameTaken, next,
		"%s still stands for this %s, and cannot hand it over: %s", from.seenFrom(id), thing.Kind, obstacle)
}

// givers lists the other records that have a thing before the run, and no longer want it.
func (l *ledger) givers(thing catalog.Thing, taker Owner) []Holding {
	return slices.DeleteFunc(slices.Clone(l.recorded[thing.Key]), func(held Holding) bool {
		if held.Leftover {
			return !thing.Overwritten
		}
		if held.Owner == taker { // its replacement can take only what a create overwrites
			return !thing.Overwritten
		}
		// A resource that only moves elsewhere keeps its place until it is deleted, which comes too late for a create.
		onlyMoves := held.Thing.Form == catalog.Whole && !l.removed[held.Owner] && !thing.Overwritten
		return onlyMoves || l.wanted.has(thing.Key, held.Owner)
	})
}

// unheld is a new record less the things that the run's own records have, or nil if that is all of
// them. Only the rest can be someone else's. It must not be asked before all stacks are planned.
func (s *stack) unheld(logicalID string, r *state.Record) *state.Record {
	owner := Owner{s.id, logicalID}
	return r.Without(s.id.Region, func(thing catalog.Thing) bool {
		sharer := func(held Holding) bool { return held.Owner != owner && s.ledger.recorded.has(thing.Key, held.Owner) }
		getsItsOwn := s.Request.AllowSharedResources && thing.OwnID
		isShared := !getsItsOwn && slices.ContainsFunc(s.ledger.wanted[thing.Key], sharer)
		return isShared || len(s.ledger.givers(thing, owner)) > 0
	})
}

// planHandOvers follows the planning of all creates and updates, and precedes that of the deletes.
func (d *deployment) planHandOvers() {
	d.refuseDoubleClaims()
	d.joinSharers()
	for _, c := range d.ledger.claimants {
		switch {
		case c.isCreated && len(c.things) > 0:
			d.checkInheritance(c, c.things[0])
		case c.isUpdated:
			d.planRelease(c)
		}
	}
}

// checkInheritance refuses a create that AWS would take for a duplicate of what we are about to delete.
func (d *deployment) checkInheritance(c *claimant, thing catalog.Thing) {
	givers := d.ledger.givers(thing, c.Owner)
	if len(givers) == 0 || thing.Overwritten || thing.Form != catalog.Whole {
		return
	}
	from := givers[0]
	problem := CannotInherit(c.Stack, c.want, thing, from)
	if problem == nil && c.old != nil {
		problem = stillHeld(c.Stack, thing, from, c.LogicalID+" has a resource of its own to replace", false)
	}
	if problem == nil {
		return
	}
	switch exists, err := d.Facts.Exists(from.Stack, from.LogicalID, from.Record); {
	case err != nil:
		d.fail(err, c.Stack, c.LogicalID)
	case exists:
		d.refuse(problem, c.Stack, c.LogicalID)
	}
}

// planRelease has an update leave alone the things that it drops and another resource wants, or has until its delete.
// A second step takes them out of its record, once that other resource has them.
func (d *deployment) planRelease(c *claimant) {
	awaitsDelete := func(held Holding) bool { return !held.Leftover && d.ledger.removed[held.Owner] }
	for i, thing := range c.old.Things(c.Stack.Region) {
		isAnothers := len(d.ledger.wanted[thing.Key]) > 0 || slices.ContainsFunc(d.ledger.recorded[thing.Key], awaitsDelete)
		if thing.Form != catalog.Whole && isAnothers && !d.ledger.wanted.has(thing.Key, c.Owner) {
			c.node.Leaves = append(c.node.Leaves, i)
		}
	}
	if len(c.node.Leaves) == 0 {
		return
	}
	c.stack.releases = append(c.stack.releases, d.Add(Step{
		Action: Ensure, Kind: events.NextApply, Stack: c.Stack, LogicalID: c.LogicalID, Releases: true,
		Token: Token(c.node.Token, "release"), Route: c.node.Route, Waived: c.node.Waived, Dependencies: c.node.Dependencies,
	}, c.LogicalID+" release"))
}

// release has the stack's releases follow a step, and gives what follows them.
func (s *stack) release(after *Node) *Node {
	if len(s.releases) == 0 {
		return after
	}
	for _, n := range s.releases {
		n.Follows(after)
	}
	return s.gate(s.id, "released", s.releases...)
}

// heirs names the resources that are to stand for the things of a record that is deleted, and
// reports whether that leaves nothing to delete.
func (l *ledger) heirs(id state.ID, r *state.Record) (names string, getAll bool) {
	if len(l.wanted) == 0 {
		return "", false
	}
	var all []string
	rest := r.Without(id.Region, func(thing catalog.Thing) bool {
		heirs := slices.DeleteFunc(slices.Clone(l.wanted[thing.Key]), func(heir Holding) bool {
			isAnother := thing.OwnID && heir.Record.PhysicalID != "" && !heir.Record.Same(r)
			return thing.Form == catalog.Inline || isAnother
		})
		for _, heir := range heirs {
			all = append(all, heir.seenFrom(id))
		}
		return len(heirs) > 0
	})
	return strings.Join(distinct(all), ", "), rest == nil
}

// noteHeirs says in the row of a delete what stays in AWS.
func (l *ledger) noteHeirs(row *events.Change, id state.ID, r *state.Record) {
	switch names, getAll := l.heirs(id, r); {
	case getAll:
		row.Retained, row.Note = true, "handed over to "+names
	case names != "":
		row.Note = cmp.Or(row.Note, "partly handed over to "+names)
	}
}

func newLedger(recorded holdings, removed map[Owner]bool) ledger {
	return ledger{recorded: recorded, wanted: holdings{}, removed: removed, succeeded: map[Owner]bool{}}
}
