package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// This file finds out which records stand for which things in AWS, before a deploy and after it,
// and refuses two that claim one. handover.go plans how a thing passes from one to another.

// Owner names a resource of some stack.
type Owner struct {
	Stack     state.ID `json:"stack"`
	LogicalID string   `json:"logicalId"`
}

// seenFrom is how a message about a stack names the resource.
func (o Owner) seenFrom(id state.ID) string {
	switch {
	case o.Stack == id:
		return o.LogicalID
	case o.Stack.Region == id.Region:
		return o.LogicalID + " in " + o.Stack.Name
	}
	return fmt.Sprintf("%s in %s (%s)", o.LogicalID, o.Stack.Name, o.Stack.Region)
}

// Holding is a record that stands for a thing.
type Holding struct {
	Owner
	Leftover bool
	Record   *state.Record
	Thing    catalog.Thing
}

// holdings has the holders of things, by the things' keys.
type holdings map[string][]Holding

func (h holdings) has(key string, owner Owner) bool {
	return slices.ContainsFunc(h[key], func(held Holding) bool { return held.Owner == owner && !held.Leftover })
}

// recordedHoldings lists what the run's stacks hold before it.
func (p *planner) recordedHoldings() holdings {
	all := holdings{}
	add := func(owner Owner, r *state.Record, leftover bool) {
		for _, thing := range r.Things(owner.Stack.Region) {
			all[thing.Key] = append(all[thing.Key], Holding{owner, leftover, r, thing})
		}
	}
	for _, root := range p.Stacks {
		for _, id := range p.States[root].IDs() {
			s := p.old(id)
			for _, logicalID := range value.Keys(s.Resources) {
				add(Owner{id, logicalID}, s.Resources[logicalID], false)
			}
			for _, slot := range value.Keys(s.Own.Leftovers) {
				add(Owner{id, s.Own.Leftovers[slot].Own.LogicalID}, s.Own.Leftovers[slot], true)
			}
		}
	}
	return all
}

// claimant is a resource of a template, with the things that it is to stand for.
type claimant struct {
	Owner
	stack  *stack
	want   *state.Record
	things []catalog.Thing
	old    *state.Record // nil if it is new
	node   *Node         // nil if it has no step

	isCreated bool // or replaced: it will be a resource that does not exist yet
	isUpdated bool
}

// ledger is who stands for what in the stacks of a deploy.
type ledger struct {
	recorded, wanted holdings
	claimants        []*claimant
	// removed has the resources that leave their templates. It is complete once all stacks are planned.
	removed map[Owner]bool
	// succeeded has those of them that a new resource has taken over.
	succeeded map[Owner]bool
}

// noteClaims enters a resource that has been decided in the ledger.
func (s *stack) noteClaims(r template.Resource, d decision) *claimant {
	c := &claimant{Owner: Owner{s.id, r.LogicalID}, stack: s, want: d.subject.want.Copy(), old: d.subject.old}
	_, c.isUpdated = d.inPlace()
	switch d.action.(type) {
	case create, replace, impossible:
		c.isCreated = true
	default:
		c.want.PhysicalID, c.want.Own.GeneratedName = c.old.PhysicalID, c.old.Own.GeneratedName
	}
	if !value.Known(c.want.Properties) {
		c.want.Properties = value.MapObject(c.want.Properties, func(leaf any) any { return s.comparable(leaf, r.Reads) })
	}
	c.things = c.want.Things(s.id.Region)
	for _, thing := range c.things {
		s.ledger.wanted[thing.Key] = append(s.ledger.wanted[thing.Key], Holding{Owner: c.Owner, Record: c.want, Thing: thing})
	}
	if renamed := d.recovery.predecessor; renamed != nil {
		s.ledger.succeeded[*renamed] = true
	}
	s.ledger.claimants = append(s.ledger.claimants, c)
	return c
}

// identifyingRead matches the source of a Ref, or of an attribute that names its resource.
var identifyingRead = regexp.MustCompile(`^\$\{(\w+)(?:\.(\w*(?:Arn|Id|Name|Url)))?\}$`)

// comparable stands in for an unknown id, so that two resources on one new parent are seen to
// be so. If the id may well stay as it is, that is today's. reads are those of its resource.
func (s *stack) comparable(leaf any, reads []string) any {
	unknown, _ := leaf.(value.Unknown)
	match := identifyingRead.FindStringSubmatch(unknown.Source)
	if match == nil || !slices.Contains(reads, match[1]) { // or else the source is in the words of another stack
		return leaf
	}
	out, attribute := s.outcomes[match[1]], match[2]
	if out != nil && out.record != nil && unknown.Maybe {
		if attribute == "" {
			return out.record.Ref()
		} else if today, recorded := out.record.Attribute(attribute); recorded {
			return today
		}
	}
	return s.id.String() + " " + unknown.Source
}

// MayShare reports whether records of two stacks may rightly stand for one thing.
func MayShare(thing catalog.Thing, a, b state.ID) bool {
	return thing.Sharing == catalog.Anywhere || thing.Sharing == catalog.WithinStack && a.Root() == b.Root()
}

// refuseDoubleClaims refuses each resource that claims what an earlier one does. Two that
// share a thing already are only warned about: refusing would not part them.
func (d *deployment) refuseDoubleClaims() {
	for _, c := range d.ledger.claimants {
		for _, thing := range c.things {
			first := d.ledger.wanted[thing.Key][0]
			madeUp := strings.Contains(thing.Key, value.Placeholder) && d.Facts.Simulated()
			if first.Owner == c.Owner || MayShare(thing, first.Stack, c.Stack) || madeUp {
				continue
			}
			problem := ClaimedTwice(thing, first.Owner, c.Stack)
			sharedAlready := d.ledger.recorded.has(thing.Key, first.Owner) && d.ledger.recorded.has(thing.Key, c.Owner)
			if sharedAlready || d.Request.AllowSharedResources {
				problem.Next = "Take one of the two out of its template, and deploy their stacks together: the other keeps it."
				d.warn(problem, c.Stack, c.LogicalID)
			} else {
				d.refuse(problem, c.Stack, c.LogicalID)
			}
			break
		}
	}
}

// ClaimedTwice refuses a resource of a stack that stands for the same thing as another.
func ClaimedTwice(thing catalog.Thing, other Owner, id state.ID) *events.Problem {
	return fault.New(fault.ClaimedTwice,
		"Merge the two, or give each its own name or parent. To let them share it, pass --allow-shared-resources.",
		"it and %s stand for the same %s in AWS", other.seenFrom(id), thing.Kind)
}

// joinSharers puts stacks in one lane if one may delete a record whose thing the other has,
// since only within a lane does a delete see who else stands for it.
func (d *deployment) joinSharers() {
	for _, c := range d.ledger.claimants {
		for _, thing := range c.things {
			rollbackDeletesIt := !d.ledger.recorded.has(thing.Key, c.Owner) && c.want.DeletionPolicy != state.Retain
			for _, held := range d.ledger.recorded[thing.Key] {
				if rollbackDeletesIt || !d.ledger.wanted.has(thing.Key, held.Owner) {
					d.Join(held.Stack, c.Stack)
				}
			}
			for _, other := range d.ledger.wanted[thing.Key] {
				if rollbackDeletesIt {
					d.Join(other.Stack, c.Stack)
				}
			}
		}
	}
}

// sharingRefusal keeps a stack whose destroy would delete a thing that a refused stack stands for too.
func (d *destruction) sharingRefusal(outer state.ID) *events.Problem {
	if len(d.refused) == 0 {
		return nil
	}
	if d.ledger.recorded == nil {
		d.ledger.recorded = d.recordedHoldings()
	}
	for _, id := range d.tree(outer) {
		for _, logicalID := range value.Keys(d.old(id).Resources) {
			r := d.old(id).Resources[logicalID]
			if r.Retained() {
				continue
			}
			for _, thing := range r.Things(id.Region) {
				if held, ok := d.stayingHolder(id, r, thing); ok {
					return fault.New(fault.ClaimedTwice, "Take "+logicalID+" out of its template, and deploy both stacks together first.",
						"its %s is the same %s as %s, which stays", logicalID, thing.Kind, held.seenFrom(id))
				}
			}
		}
	}
	return nil
}

func (d *destruction) stayingHolder(id state.ID, r *state.Record, thing catalog.Thing) (Holding, bool) {
	if thing.Form == catalog.Inline || thing.Sharing == catalog.Anywhere && !thing.OwnID {
		return Holding{}, false
	}
	for _, held := range d.ledger.recorded[thing.Key] {
		stays := !held.Leftover && held.Stack.Root() != id.Root() && !d.goes(held.Stack)
		if stays && (!thing.OwnID || held.Record.Same(r)) {
			return held, true
		}
	}
	return Holding{}, false
}

// joinRecordedSharers is joinSharers for a rollback, which has only records.
func (p *planner) joinRecordedSharers() {
	recorded := p.recordedHoldings()
	for _, key := range value.Keys(recorded) {
		for _, held := range recorded[key][1:] {
			p.Join(recorded[key][0].Stack, held.Stack)
		}
	}
}
