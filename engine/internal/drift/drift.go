// Package drift compares state with what AWS holds, and plans to bring the two together.
package drift

import (
	"errors"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/compare"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Stack is what was read of one stack's resources.
type Stack struct {
	id       state.ID
	findings []finding
}

// finding is what was learnt of one resource.
type finding struct {
	logicalID string
	record    *state.Record
	compare.Result
	input      compare.Input // what gave the Result
	observed   value.Object  // all that was read, fit to be stored as the record's baseline
	gone       bool
	remains    string // of a resource that is gone, what must go before it is forgotten
	unknown    string // why it could not be read
	unreadable bool   // its type has nothing to read
	passing    bool   // a later read may succeed
}

// Subject is a resource, as an ignore rule picks it.
type Subject struct {
	Stack                          state.ID
	LogicalID, ConstructPath, Type string
}

// Ignores reports whether a team ignores a place in a resource. The path is a compare.Difference's, or is only the type
// of a member. It is asked for each of a path's prefixes too, and only about what differs.
type Ignores func(resource Subject, path []string) bool

// Examiner compares the stacks of one account with what AWS holds.
type Examiner struct {
	World *lookup.World
	// Claims gives what all records of the account stand for. It is called at most once by each Examine or Stack, and only
	// if there is something that the examined stacks do not account for. If it is nil, every stack's state is read then.
	Claims  func() (*Claims, error)
	Ignores Ignores // may be nil
}

// Examine is Examiner.Examine with nothing ignored.
func Examine(world *lookup.World, in plan.Input, named []state.ID) []Stack {
	return Examiner{World: world}.Examine(in, named)
}

// Examine reads every resource of the named stacks, and of their nested stacks.
func (e Examiner) Examine(in plan.Input, named []state.ID) []Stack {
	var ids []state.ID
	states := map[state.ID]*state.Stack{}
	for _, root := range in.Stacks {
		for _, id := range in.States[root].IDs() {
			states[id] = in.States[root][id]
			if slices.Contains(named, id) || slices.Contains(named, root) {
				ids = append(ids, id)
			}
		}
	}
	return e.examine(ids, states)
}

// Stack reads every resource of one stack, without its nested stacks. To read a part, pass a copy with fewer resources.
func (e Examiner) Stack(id state.ID, s *state.Stack) Stack {
	return e.examine([]state.ID{id}, map[state.ID]*state.Stack{id: s})[0]
}

func (e Examiner) examine(ids []state.ID, states map[state.ID]*state.Stack) []Stack {
	var stacks []Stack
	var all []*finding
	var places []state.ID
	for _, id := range ids {
		s, records := Stack{id: id}, states[id].Resources
		for _, logicalID := range value.Keys(records) {
			if r := records[logicalID]; !r.Facts().Nested {
				s.findings = append(s.findings, finding{logicalID: logicalID, record: r})
			}
		}
		for i := range s.findings {
			all, places = append(all, &s.findings[i]), append(places, id)
		}
		stacks = append(stacks, s)
	}
	owners := e.ownersAmong(states)
	_ = store.Each(all, func(i int, f *finding) error { e.read(f, places[i], owners); return nil }) // a failed read is a finding
	return stacks
}

func (e Examiner) read(f *finding, id state.ID, owners *owners) {
	result, err := e.World.Audit(id, f.logicalID, f.record)
	switch cause := lookup.Cause(err); {
	case cloud.Missing(cause):
		f.gone = true
		if f.record.Wrapped() && len(result.Warnings) > 0 {
			f.remains = result.Warnings[0]
		}
		return
	case err != nil:
		f.unknown, f.unreadable = fault.List(lookup.Shown(err), "")[0].Message, errors.Is(cause, resource.ErrUnreadable)
		f.passing = mayPass(cause)
		return
	}
	in := comparison(e.World, id, f.record, result)
	in.Claimed = owners.claimed
	if e.Ignores != nil {
		subject := Subject{Stack: id, LogicalID: f.logicalID, ConstructPath: f.record.WholePath(), Type: f.record.Type}
		in.Ignores = func(path []string) bool { return e.Ignores(subject, path) }
	}
	f.Result, f.observed = compare.Resource(in), compare.Baseline(in)
	f.input, f.Members = in, unaccepted(f.record, f.Members)
	if in.SDK {
		f.NotCompared = append(f.NotCompared, unknownToProvider(e.World, in)...)
	}
}

// comparison sets a record beside what was read of its resource.
func comparison(world *lookup.World, id state.ID, recorded *state.Record, live resource.Result) compare.Input {
	r := asRead(world, recorded)
	in := compare.Input{
		Type: r.Facts(), Region: id.Region, ID: r.PhysicalID, Attributes: r.Attributes,
		Sent: world.Sent(r, r.Properties, nil), Baseline: r.Observed, Live: live,
		WholeBaseline: r.ProvisionedBy == events.CloudControl, // another tool's own providers read less
	}
	gaps, provided := world.Gaps(r.Type, r.Properties)
	if in.SDK = provided && (r.ProvisionedBy == events.SDK || in.Type.SDKOnly); in.SDK {
		in.Live.Unread = slices.Concat(live.Unread, gaps) // what a provider cannot send, it does not read
	}
	return in
}

// unknownToProvider lists the undeclared properties that a type's SDK provider has no field for.
func unknownToProvider(world *lookup.World, in compare.Input) []events.NotCompared {
	var unknown []events.NotCompared
	for _, key := range in.Type.Properties {
		if in.Sent[key] != nil || in.Live.Properties[key] != nil || in.Type.IsWriteOnly(key) || slices.Contains(in.Live.Unread, key) {
			continue
		}
		if gaps, _ := world.Gaps(in.Type.Name, value.Object{key: value.Unknown{}}); slices.Contains(gaps, key) {
			unknown = append(unknown, events.NotCompared{Path: key, Why: events.BlindUndeclared})
		}
	}
	return unknown
}

// asRead is a record on the route that reads it. CloudFormation reads nothing.
func asRead(world *lookup.World, r *state.Record) *state.Record {
	if !r.Wrapped() {
		return r
	}
	direct := r.Copy()
	direct.Properties, direct.ProvisionedBy = catalog.Unwrapped(r.Properties), events.CloudControl
	if _, provided := world.Gaps(r.Type, nil); provided {
		direct.ProvisionedBy = events.SDK
	}
	return direct
}
