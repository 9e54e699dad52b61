package plan

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// This file has what the plans that mend drift share. revert.go and accept.go plan without templates, and drifted.go within a deploy.
// No step holds what AWS held, as that may be a secret. It reads again, and acts only on the differences that its row showed.

// The actions that mend drift.
const (
	Mend   Action = "mend"   // updates a resource back to its record, with the new ids of those in Follow
	Remake Action = "remake" // creates a recorded resource that AWS no longer has
	Remove Action = "remove" // deletes Target, which hangs on the resource and has no record
	Accept Action = "accept" // changes the record to what AWS holds
	Verify Action = "verify" // reads the resources in Verifies, and fails if they differ
)

// Drift is how a resource differs from its record. The zero value is in sync.
type Drift struct {
	Gone bool
	// Remains says, of a resource that is gone, what must go before another takes its place.
	Remains string
	// Unknown says why it could not be read, and Unreadable that its type has nothing to read.
	Unknown    string
	Unreadable bool
	// An update from Actual to Expected undoes the differences at Places.
	Expected, Actual value.Object
	Places           []Place
	Members          []Member
	Ignored          []string // dotted paths, and types of members
}

// Place is one difference. Sum is a digest of its two sides, as they are shown.
type Place struct {
	Path []string `json:"path"`
	Sum  string   `json:"sum"`
}

// Member is something that hangs on a resource, and that no record stands for.
type Member struct {
	Record *state.Record
	Sum    string
}

// Mending is the drift that a step may act on.
type Mending struct {
	Gone    bool     `json:"gone,omitempty"`
	Places  []Place  `json:"places,omitempty"`
	Members []string `json:"members,omitempty"` // the sums of those to accept
	Ignored []string `json:"ignored,omitempty"`
}

// Sides are what an update that mends drift tells the provider, in the place of the records' properties.
// They are records only so that the vault takes their secrets.
type Sides struct {
	From *state.Record `json:"from"`
	To   *state.Record `json:"to"`
}

// NewSides are those of an update between two sets of properties, as they are sent.
func NewSides(from, to value.Object) *Sides {
	return &Sides{&state.Record{Properties: value.HideLike(from, to)}, &state.Record{Properties: to}}
}

// Through passes both sides through the vault, one way or the other. Nil stays nil.
func (s *Sides) Through(pass func(*state.Record) *state.Record) *Sides {
	if s == nil {
		return nil
	}
	return &Sides{pass(s.From), pass(s.To)}
}

// Keys lists the top-level properties that differ.
func (d Drift) Keys() []string {
	var keys []string
	for _, place := range d.Places {
		keys = append(keys, place.Path[0])
	}
	return distinct(keys)
}

// Differs reports whether the resource was read, and is not as recorded.
func (d Drift) Differs() bool { return d.Gone || len(d.Places)+len(d.Members) > 0 }

// Summary says in a few words how it differs, without a value.
func (d Drift) Summary() string {
	if d.Gone {
		return "it no longer exists"
	}
	var parts, types []string
	if keys := d.Keys(); len(keys) > 0 {
		parts = append(parts, "differs in "+strings.Join(keys, ", "))
	}
	for _, member := range d.Members {
		types = append(types, member.Record.Type)
	}
	if len(types) > 0 {
		parts = append(parts, "has an undeclared "+strings.Join(distinct(types), ", "))
	}
	return "it " + strings.Join(parts, ", and ")
}

func (d Drift) mending() *Mending {
	return &Mending{Gone: d.Gone, Places: d.Places, Ignored: d.Ignored}
}

// leaving is the drift with some properties left as they are.
func (d Drift) leaving(keys []string) Drift {
	d.Places = slices.DeleteFunc(slices.Clone(d.Places), func(p Place) bool { return slices.Contains(keys, p.Path[0]) })
	d.Ignored = distinct(d.Ignored, keys)
	for _, key := range keys {
		d.Actual = withOrWithout(d.Actual, d.Expected[key], key)
	}
	return d
}

const deployInstead = "Run `stackrun deploy --revert-drift`, which has the template."

// mendable is as much of a drift as an update can undo. It also says what is left, or gives nil.
func (p *planner) mendable(region string, r *state.Record, d Drift) (Drift, *events.Problem) {
	if len(d.Places) == 0 {
		return d, nil
	}
	if r.Wrapped() {
		return d.leaving(d.Keys()), fault.New(fault.DriftNotReverted, "Change it back in AWS yourself.",
			"%s, and CloudFormation sends only what changes in a template", d.Summary())
	}
	fixed := p.Facts.Type(region, r.Type).Replaces(d.Actual, d.Expected)
	if fixed = slices.DeleteFunc(fixed, func(key string) bool { return !slices.Contains(d.Keys(), key) }); len(fixed) > 0 {
		return d.leaving(fixed), fault.New(fault.DriftNotReverted, "Run drift with --accept, then deploy, which replaces it.",
			"%s cannot be changed in place", strings.Join(fixed, ", "))
	}
	return d, nil
}

// cannotRemake says why a resource that is gone has to be left so, or is nil.
func cannotRemake(d Drift) *events.Problem {
	if d.Remains == "" {
		return nil
	}
	return fault.New(fault.DriftLeft, "Delete that stack, and run again.", "%s", d.Remains)
}

// leave notes what the run does not mend. It goes on with the rest, and exits as partly done.
func (p *planner) leave(problem *events.Problem, at Owner) {
	switch {
	case problem == nil:
	case p.Preview:
		p.warn(problem, at.Stack, at.LogicalID)
	default:
		p.refused = append(p.refused, fault.At(problem, "", at.Stack.Name, at.LogicalID)...)
	}
}

// leaveUnread notes a resource whose read failed.
func (p *planner) leaveUnread(d Drift, at Owner) {
	if d.Unknown != "" && !d.Unreadable {
		p.leave(fault.New(fault.DriftUnknown, "Check the deploy role's access, and run again.", "it could not be read: %s", d.Unknown), at)
	}
}

const remadeNote = "it was deleted outside stackrun, and is made again without what it held"

// warnOfLostData says that a resource comes back empty.
func (p *planner) warnOfLostData(r *state.Record, at Owner) {
	if r.Facts().Stateful == catalog.AlwaysStateful || r.Facts().Stateful == catalog.Probed {
		p.warn(fault.New(fault.DriftRemade, "Restore its data from a backup, if there is one.",
			"it is made again empty: whatever it held is lost"), at.Stack, at.LogicalID)
	}
}

// removeMembers plans the deletion of what nobody declared on a resource, and shows it.
func (p *planner) removeMembers(rows *events.StackPlan, at Owner, members []Member) []*Node {
	var nodes []*Node
	for _, m := range members {
		r := m.Record
		p.show(rows, events.Change{
			LogicalID: at.LogicalID, ResourceType: r.Type, ChangeType: events.Delete, PhysicalID: r.PhysicalID, Route: r.ProvisionedBy,
			DataLoss: dataLoss(r), Note: "it hangs on this resource, and no stack declares it",
			Properties: Differences(r.Properties, nil, value.Keys(r.Properties), nil),
		}, r.Properties, nil)
		nodes = append(nodes, p.Add(Step{
			Action: Remove, Kind: events.NextApply, Stack: at.Stack, LogicalID: at.LogicalID, Target: r,
			Token: p.token(at.Stack, at.LogicalID, "remove", m.Sum),
		}, at.LogicalID+" "+m.Sum))
	}
	return nodes
}

// verify adds the step that reads a stack's resources again. ignored has an entry for each of them.
func (p *planner) verify(id state.ID, ignored map[string][]string) *Node {
	return p.Add(Step{Action: Verify, Kind: events.NextApply, Stack: id, Verifies: ignored}, "")
}
