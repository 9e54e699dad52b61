package plan

import (
	"errors"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Relocation is the moves that tie some top-level stacks together, and happen as one. It names records and holds
// none, so the planner and the executor each apply it to the state that they have read.
type Relocation struct {
	// Stacks are the top-level stacks whose state it edits. Bystanders are those of them that the run has not selected.
	Stacks     []state.ID `json:"stacks"`
	Bystanders []state.ID `json:"bystanders,omitempty"`

	Renamed []Renaming `json:"renamed,omitempty"`
	// Moved has every record that gets another place, but for the rows of nested stacks, which follow their stacks.
	Moved []Moved `json:"moved,omitempty"`

	// The rest names stacks and resources as they are afterwards.
	Created []Created   `json:"created,omitempty"`
	Rows    []NewRow    `json:"rows,omitempty"`
	Removed []state.ID  `json:"removed,omitempty"`
	Amended []Amendment `json:"amended,omitempty"`
	Reads   []NewReads  `json:"reads,omitempty"`
}

// Renaming gives a whole stack another id.
type Renaming struct {
	From state.ID `json:"from"`
	To   state.ID `json:"to"`
}

// Moved takes a record to another logical id or stack.
type Moved struct {
	From Owner `json:"from"`
	To   Owner `json:"to"`
}

// Created is a stack that gets its first state.
type Created struct {
	Stack    state.ID       `json:"stack"`
	Identity state.Identity `json:"identity"`
}

// NewRow is the row of a stack that was not nested before, or did not exist.
type NewRow struct {
	Stack      state.ID `json:"stack"`
	PhysicalID string   `json:"physicalId"`
}

// Amendment is what a record learns from the template of its place.
type Amendment struct {
	Owner
	ConstructPath string   `json:"constructPath,omitempty"`
	Dependencies  []string `json:"dependencies,omitempty"` // besides those that it has
}

// NewReads are values from other stacks that have come to a stack inside the records that moved there.
type NewReads struct {
	Stack state.ID     `json:"stack"`
	Reads []state.Read `json:"reads"`
}

const nestedStackType = "AWS::CloudFormation::Stack"

// IsBystander reports whether some steps touch a top-level stack only for the sake of a move.
func IsBystander(steps []Step, root state.ID) bool {
	return slices.ContainsFunc(steps, func(s Step) bool { return s.Relocation != nil && slices.Contains(s.Relocation.Bystanders, root) })
}

// itinerary says where each stack and record of a Relocation ends up.
type itinerary struct {
	stacks  map[state.ID]state.ID
	records map[Owner]Owner // the zero Owner for a row that goes
}

func (r *Relocation) itinerary(before state.Tree) itinerary {
	it := itinerary{map[state.ID]state.ID{}, map[Owner]Owner{}}
	for _, renaming := range r.Renamed {
		it.stacks[renaming.From] = renaming.To
	}
	for _, m := range r.Moved {
		it.records[m.From] = m.To
	}
	for id := range before {
		row, isNested := rowOf(id)
		if !isNested {
			continue
		}
		to := it.stack(id)
		if it.records[row], _ = rowOf(to); slices.Contains(r.Removed, to) {
			it.records[row] = Owner{}
		}
	}
	return it
}

// rowOf is the record that stands for a nested stack in its parent. It is zero for a top-level stack.
func rowOf(id state.ID) (row Owner, isNested bool) {
	parent, logicalID, isNested := id.Parent()
	if !isNested {
		return Owner{}, false
	}
	return Owner{parent, logicalID}, true
}

func (it itinerary) stack(id state.ID) state.ID {
	if to, isRenamed := it.stacks[id]; isRenamed {
		return to
	}
	return id
}

func (it itinerary) record(from Owner) Owner {
	if to, moves := it.records[from]; moves {
		return to
	}
	return Owner{it.stack(from.Stack), from.LogicalID}
}

// withDependencies is a record whose dependencies have their new logical ids, less those that end up in another stack.
func (it itinerary) withDependencies(from Owner, r *state.Record) *state.Record {
	home, now := it.record(from).Stack, []string{}
	for _, logicalID := range r.Dependencies {
		if to := it.record(Owner{from.Stack, logicalID}); to.Stack == home {
			now = append(now, to.LogicalID)
		}
	}
	if slices.Equal(now, r.Dependencies) {
		return r
	}
	out := r.Copy()
	out.Dependencies = slices.Compact(slices.Sorted(slices.Values(now)))
	return out
}

// followRenames has a stack's reads and protection name other stacks by their new ids.
func (it itinerary) followRenames(s *state.Stack) {
	s.Imports, s.OutputReads = it.reads(s.Imports), it.reads(s.OutputReads)
	if p := s.Own.Protection; p != nil {
		followed := new(state.Protection)
		for _, id := range p.DependsOn {
			followed.DependsOn = append(followed.DependsOn, it.stack(id).Root())
		}
		slices.SortFunc(followed.DependsOn, state.ID.Compare)
		s.Own.Protection = followed
	}
}

func (it itinerary) reads(recorded []state.Read) []state.Read {
	reads := slices.Clone(recorded)
	for i, read := range reads {
		reads[i].SourceStack = it.stack(read.Source()).Name
	}
	return reads
}

// Apply gives the state of the stacks afterwards. before has the trees of all of them, and is left as it is.
// A record that does not change is shared.
func (r *Relocation) Apply(before state.Tree) (state.Tree, error) {
	it := r.itinerary(before)
	after, err := r.placeStacks(before, it)
	if err != nil {
		return nil, err
	}
	if err := r.placeRecords(before, after, it); err != nil {
		return nil, err
	}
	for _, a := range r.Amended {
		if record := after[a.Stack].Get(state.Resources, a.LogicalID); record != nil {
			after[a.Stack].Resources[a.LogicalID] = a.applyTo(record)
		}
	}
	for _, gained := range r.Reads {
		after.Apply(state.SetReads(gained.Stack, slices.Concat(after[gained.Stack].Reads(), gained.Reads)))
	}
	for _, id := range r.Removed {
		delete(after, id)
	}
	return after, nil
}

func (a Amendment) applyTo(r *state.Record) *state.Record {
	out := r.Copy()
	out.Own.ConstructPath = a.ConstructPath
	out.Dependencies = append([]string{}, distinct(r.Dependencies, a.Dependencies)...)
	return out
}

// placeStacks gives each stack under its new id, with no resources yet.
func (r *Relocation) placeStacks(before state.Tree, it itinerary) (state.Tree, error) {
	after := state.Tree{}
	for _, id := range before.IDs() {
		s, to := before[id].Clone(), it.stack(id)
		if after[to] != nil {
			return nil, at(fault.New(fault.MoveRefused, "Move the resources one by one, or destroy that stack first.",
				"a stack cannot get this name, as one has state under it already"), to.Name, "")
		}
		if to != id {
			s = s.Renamed(to)
		}
		it.followRenames(s)
		s.Resources, after[to] = map[string]*state.Record{}, s
	}
	for _, c := range r.Created {
		after.Apply(state.SetIdentity(c.Stack, c.Identity))
	}
	passOnTagging(before, after)
	return after, nil
}

func (r *Relocation) placeRecords(before, after state.Tree, it itinerary) error {
	var problems []error
	put := func(to Owner, record *state.Record) {
		if after[to.Stack].Resources[to.LogicalID] != nil {
			problems = append(problems, at(fault.New(fault.MoveRefused, "Move that one too, or forget it with `stackrun orphan`.",
				"two resources would have this logical id"), to.Stack.Name, to.LogicalID))
		}
		after[to.Stack].Resources[to.LogicalID] = record
	}
	for _, m := range r.Moved {
		if before[m.From.Stack].Get(state.Resources, m.From.LogicalID) == nil || after[m.To.Stack] == nil {
			return at(fault.New(fault.MoveRefused, "Run again.", "state has changed since its move was planned"), m.From.Stack.Name, m.From.LogicalID)
		}
	}
	for _, id := range before.IDs() {
		for _, logicalID := range value.Keys(before[id].Resources) {
			from := Owner{id, logicalID}
			if to := it.record(from); to != (Owner{}) {
				put(to, it.withDependencies(from, before[id].Resources[logicalID]))
			}
		}
	}
	for _, row := range r.Rows {
		place, _ := rowOf(row.Stack)
		put(place, &state.Record{Type: nestedStackType, PhysicalID: row.PhysicalID, Properties: value.Object{}, ProvisionedBy: events.SDK})
	}
	return errors.Join(problems...)
}

// Edits lists what turns before into after, which Apply has made of it.
func (r *Relocation) Edits(before, after state.Tree) []state.Edit {
	var edits []state.Edit
	for _, id := range before.IDs() {
		if after[id] == nil {
			edits = append(edits, state.Edit{Stack: id, Part: state.File})
		}
	}
	for _, id := range after.IDs() {
		was, now := before[id], after[id]
		changesHands := slices.ContainsFunc(r.Renamed, func(renaming Renaming) bool { return renaming.From == id || renaming.To == id })
		if was == nil || changesHands {
			restart := state.Restart(now)
			was, edits = restart.Shell, append(edits, restart)
		}
		edits = append(edits, editsBetween(was, now)...)
	}
	return edits
}

func editsBetween(was, now *state.Stack) []state.Edit {
	var edits []state.Edit
	for _, key := range value.Keys(was.Resources, now.Resources) {
		if was.Resources[key] != now.Resources[key] {
			edits = append(edits, state.Put(now.ID(), state.Resources, key, now.Resources[key]))
		}
	}
	for _, slot := range value.Keys(now.Own.Leftovers) {
		if was.Own.Leftovers[slot] == nil {
			edits = append(edits, state.Put(now.ID(), state.Leftovers, slot, now.Own.Leftovers[slot]))
		}
	}
	if !slices.EqualFunc(was.Reads(), now.Reads(), state.Read.Same) {
		edits = append(edits, state.SetReads(now.ID(), now.Reads()))
	}
	if !was.Own.Protection.Equal(now.Own.Protection) {
		edits = append(edits, state.SetProtection(now.ID(), now.Own.Protection))
	}
	return edits
}
