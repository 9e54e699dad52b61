package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// This file keeps a step from taking what no record of the run stands for. An upsert is a create
// that succeeds on an existing thing, and an occupant is what it would find in its place. The
// executor looks again, and for the first time where a parent is not known before.

// Trespass is a record, less the things that the run's own records hold, and what AWS has in its places.
type Trespass struct {
	Stack     state.ID
	Record    *state.Record
	Occupants map[string]string // by place; an empty one is vacant
	// Unread is why AWS did not say.
	Unread error
}

// Inspect reads what an upsert would overwrite.
func Inspect(facts Facts, id state.ID, logicalID string, r *state.Record) Trespass {
	occupants, err := facts.Occupants(id, logicalID, r)
	return Trespass{Stack: id, Record: r, Occupants: occupants, Unread: err}
}

func (t Trespass) occupied() []string {
	return slices.DeleteFunc(value.Keys(t.Occupants), func(place string) bool { return t.Occupants[place] == "" })
}

// Places is the occupied places, as a step lists them. They are hashed, as a template may name one by a secret.
func (t Trespass) Places() []string {
	var all []string
	for _, place := range t.occupied() {
		all = append(all, Token(place))
	}
	return all
}

// what names the occupants for people.
func (t Trespass) what() string {
	isSecret := value.HasSecret(value.Without(t.Record.Properties, "PolicyDocument"))
	if places := t.occupied(); len(places) > 0 && !isSecret {
		return strings.Join(places, " and ")
	}
	return "the " + t.Record.Things(t.Stack.Region)[0].Kind
}

// IsAccountWide reports whether the place is one that all stacks set in turn.
func (t Trespass) IsAccountWide() bool {
	return t.Record.Things(t.Stack.Region)[0].Sharing == catalog.Anywhere
}

// Refusal says why the step may not go ahead, or is nil.
func (t Trespass) Refusal(facts Facts, request events.Request) error {
	const takeOver = "or pass --take-over: a rollback then puts it back."
	r := t.Record
	canPutBack := r.ProvisionedBy == events.SDK || r.Facts().SDKOnly
	switch {
	case t.Unread != nil && !request.TakeOver:
		return fault.New(fault.OccupantUnread, "Allow that read, or pass --take-over to go ahead without it.",
			"it would overwrite %s if that exists, and reading it failed: %v", t.what(), t.Unread)
	case len(t.occupied()) == 0:
		return nil
	case !canPutBack:
		return fault.New(fault.AlreadyAttached, "Remove it, or adopt it with `stackrun import`.", "%s exists already", t.what())
	case request.TakeOver || t.IsAccountWide():
		return nil
	}
	stacks, err := facts.States()
	others := slices.DeleteFunc(slices.Clone(stacks), func(s *state.Stack) bool { return s.ID().Root() == t.Stack.Root() })
	switch owner, isRecorded := OwnerOf(r.Things(t.Stack.Region), others); {
	case isRecorded:
		return Owned(t.what(), owner, t.Stack)
	case !r.Facts().Overwrites():
		return fault.New(fault.AlreadyAttached, "Remove it, adopt it with `stackrun import`, "+takeOver,
			"%s exists already, and is not this stack's", t.what())
	}
	return err
}

// Unplanned refuses to overwrite what the plan did not show.
func (t Trespass) Unplanned() error {
	return fault.New(fault.AlreadyAttached,
		"Deploy again, so that the plan shows it. If the plan cannot know the parent, pass --take-over.",
		"%s exists already, and the plan did not show that it is overwritten", t.what())
}

// Warning says what the step overwrites. It is nil if that is nothing.
func (t Trespass) Warning() *events.Problem {
	switch {
	case t.Unread != nil:
		return fault.New(fault.OccupantUnread, "", "it overwrites %s if that exists, and a rollback cannot put that back", t.what())
	case len(t.occupied()) == 0:
		return nil
	}
	return fault.New(fault.Overwrites, "If someone relies on it, make sure that the template has all that they need.",
		"it takes over %s, which is not this stack's. A rollback puts that back; a later delete does not", t.what())
}

// OwnerOf finds a record that stands for one of the things.
func OwnerOf(things []catalog.Thing, stacks []*state.Stack) (owner Owner, found bool) {
	isWanted := func(held catalog.Thing) bool {
		return slices.ContainsFunc(things, func(thing catalog.Thing) bool { return thing.Key == held.Key })
	}
	for _, s := range stacks {
		for _, shelf := range []map[string]*state.Record{s.Resources, s.Own.Leftovers} {
			for _, key := range value.Keys(shelf) {
				if r := shelf[key]; slices.ContainsFunc(r.Things(s.Region), isWanted) {
					return Owner{s.ID(), cmp.Or(r.Own.LogicalID, key)}, true
				}
			}
		}
	}
	return Owner{}, false
}

// Owned refuses a stack what a stack outside its run has in its state.
func Owned(what string, owner Owner, id state.ID) *events.Problem {
	return fault.New(fault.OwnedElsewhere,
		"Choose another name or parent. To move it here, deploy both stacks together, with it taken out of the other's template.",
		"%s belongs to %s", what, owner.seenFrom(id))
}

// Claims lists the things that are a record's whole purpose, and not written inside it.
func Claims(r *state.Record, region string) []catalog.Thing {
	return slices.DeleteFunc(r.Things(region), func(thing catalog.Thing) bool { return thing.Form == catalog.Inline })
}

// checkPlaces looks at what AWS has where a step is to attach something.
func (s *stack) checkPlaces(d decision, n *Node) {
	want, old, region := d.subject.want.Copy(), d.subject.old, s.id.Region
	want.ProvisionedBy = cmp.Or(n.NewRoute, n.Route)
	if want.ProvisionedBy == "" || len(Claims(want, region)) == 0 {
		return
	}
	others := want.Without(region, func(thing catalog.Thing) bool {
		isOurs := func(held catalog.Thing) bool { return held.Key == thing.Key }
		return len(s.ledger.recorded[thing.Key]) > 0 || old != nil && slices.ContainsFunc(old.Things(region), isOurs)
	})
	created, isCreated := d.action.(create)
	switch {
	case others == nil:
	case s.Facts.Upserts(want.Type):
		s.consult(func() (conclude func()) { return s.inspect(others, n, created.resumes) })
	case isCreated && !created.resumes && !want.Facts().Collides(want.Properties, want.Properties): // claimName has the others
		s.ask(s.id, n.LogicalID, func() error {
			if taken, err := s.Facts.Taken(s.id, n.LogicalID, others); !taken {
				return err
			}
			return NameTaken(others)
		})
	}
}

// inspect is the check of an upsert. If it resumes a killed create, the occupant may be its own, and the executor decides.
func (s *stack) inspect(r *state.Record, n *Node, resumes bool) (conclude func()) {
	found := Inspect(s.Facts, s.id, n.LogicalID, r)
	refusal := found.Refusal(s.Facts, s.Request)
	return func() {
		switch warning := found.Warning(); {
		case refusal != nil && !resumes:
			s.refuse(&fault.List(refusal, fault.PlanFailed)[0], s.id, n.LogicalID)
		case refusal != nil:
		case warning != nil:
			n.Overwrites = found.Places()
			s.warn(warning, s.id, n.LogicalID)
			s.addNote(n.LogicalID, "takes over "+found.what())
		case found.IsAccountWide():
			s.addNote(n.LogicalID, "takes over "+found.what()+", if another stack sets it first")
		}
	}
}

// addNote adds to the row of a resource in the finished review.
func (s *stack) addNote(logicalID, note string) {
	for _, rows := range s.review.All() {
		i := slices.IndexFunc(rows.Changes, func(row events.Change) bool {
			return row.LogicalID == logicalID && row.ChangeType != events.Delete
		})
		if i >= 0 && rows.Stack == s.id.Name && rows.Region == s.id.Region {
			rows.Changes[i].Note = strings.TrimPrefix(rows.Changes[i].Note+"; "+note, "; ")
		}
	}
}
