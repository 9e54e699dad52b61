package drift

import (
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/compare"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// This file serves the plans that mend drift, and then their steps.

// Found is the drift of each resource that was examined, as a planner takes it.
func Found(providers plan.Gapper, stacks []Stack) map[plan.Owner]plan.Drift {
	all := map[plan.Owner]plan.Drift{}
	for _, s := range stacks {
		for _, f := range s.findings {
			all[plan.Owner{Stack: s.id, LogicalID: f.logicalID}] = f.drift(providers)
		}
	}
	return all
}

func (f finding) drift(providers plan.Gapper) plan.Drift {
	d := plan.Drift{
		Gone: f.gone, Remains: f.remains, Unknown: f.unknown, Unreadable: f.unreadable, Expected: f.Expected, Actual: f.Actual, Ignored: f.Ignored,
	}
	for _, difference := range f.Differences {
		d.Places = append(d.Places, plan.Place{Path: difference.Path, Sum: differenceSum(difference)})
	}
	for _, m := range f.Members {
		r := &state.Record{Type: m.Type, PhysicalID: m.ID, Properties: m.Properties, ProvisionedBy: events.CloudControl}
		if _, provided := providers.Gaps(m.Type, nil); provided {
			r.ProvisionedBy = events.SDK
		}
		d.Members = append(d.Members, plan.Member{Record: r, Sum: memberSum(m)})
	}
	// AWS may list in any order, and a plan's digest must not depend on that.
	slices.SortFunc(d.Places, func(a, b plan.Place) int { return strings.Compare(a.Sum, b.Sum) })
	slices.SortFunc(d.Members, func(a, b plan.Member) int { return strings.Compare(a.Sum, b.Sum) })
	d.Members = slices.CompactFunc(d.Members, func(a, b plan.Member) bool { return a.Sum == b.Sum })
	return d
}

// The sums are of JSON, in which a secret is a mask.

func differenceSum(d compare.Difference) string {
	return plan.Token(strings.Join(d.Path, "."), value.JSON(d.Expected), value.JSON(d.Actual))
}

func memberSum(m resource.Member) string { return plan.Token(m.Type, m.ID, value.JSON(m.Properties)) }

// unaccepted leaves out the members that someone has accepted.
func unaccepted(r *state.Record, members []resource.Member) []resource.Member {
	return slices.DeleteFunc(members, func(m resource.Member) bool { return r.Own.Accepted.Has(memberSum(m)) })
}

// SparingTags also ignores the tags that no template has declared, as CloudFormation's --revert-drift does: access may hang on them.
func (e Examiner) SparingTags(states map[state.ID]state.Tree) Examiner {
	others := e.Ignores
	e.Ignores = func(s Subject, path []string) bool {
		r := states[s.Stack.Root()][s.Stack].Resources[s.LogicalID]
		if property := r.Facts().TagProperty(); len(path) == 2 && path[0] == property {
			_, isOwn := catalog.TagsIn(r.Properties[property])[path[1]]
			if _, isStacks := r.Own.StackTags[path[1]]; !isOwn && !isStacks {
				return true
			}
		}
		return others != nil && others(s, path)
	}
	return e
}

// StoredClaims reads what the state files of the whole account stand for.
func (e Examiner) StoredClaims() (*Claims, error) { return e.readClaims() }

// Reread is one resource as it is when its step has its turn.
type Reread struct{ finding finding }

// Reread reads a resource again. It sees only the places that a step may act on, and ignores all others.
func (e Examiner) Reread(id state.ID, logicalID string, r *state.Record, m *plan.Mending) (Reread, error) {
	e.Ignores = func(_ Subject, path []string) bool {
		leadsToOrFrom := func(p plan.Place) bool { n := min(len(p.Path), len(path)); return slices.Equal(p.Path[:n], path[:n]) }
		return slices.Contains(m.Ignored, strings.Join(path, ".")) || !slices.ContainsFunc(m.Places, leadsToOrFrom)
	}
	s := state.New(id)
	s.Resources[logicalID] = r
	f := e.Stack(id, s).findings[0]
	switch {
	case f.gone:
		return Reread{}, Moved("it no longer exists")
	case f.unknown != "" && !f.unreadable:
		return Reread{}, fault.New(fault.DriftUnknown, "Run again.", "it could not be read: %s", f.unknown)
	}
	return Reread{f}, nil
}

// Moved refuses a step whose resource is no longer as its plan saw it.
func Moved(how string) error {
	return fault.New(fault.DriftMoved, "Run again, to plan with what AWS holds now.", "it has changed since the plan: %s", how)
}

// Differs reports whether any of the step's places does.
func (r Reread) Differs() bool { return len(r.finding.Differences) > 0 }

// Within refuses a difference that the plan did not show.
func (r Reread) Within(m *plan.Mending) error {
	for _, d := range r.finding.Differences {
		sum := differenceSum(d)
		if !slices.ContainsFunc(m.Places, func(p plan.Place) bool { return p.Sum == sum }) {
			return Moved("AWS has another " + strings.Join(d.Path, "."))
		}
	}
	return nil
}

// Sides gives the update that undoes the differences. sent is what the record says that AWS was given. Whatever else
// has changed is on both sides, since a provider may send a whole list or map for the sake of one entry.
func (r Reread) Sides(sent value.Object) (from, to value.Object) {
	f, all := r.finding, r.finding.input
	if f.unreadable {
		return sent, sent
	}
	all.Ignores = nil
	if sendsWholeLists := f.record.ProvisionedBy == events.CloudControl; sendsWholeLists {
		all.Claimed = nil
	}
	held := compare.Resource(all)
	from = overlaid(overlaid(sent, f.Actual, f.Keys), held.Actual, held.Keys)
	return from, value.PatchObject(from, overlaid(nil, f.Actual, f.Keys), overlaid(nil, f.Expected, f.Keys))
}

func overlaid(o, from value.Object, keys []string) value.Object {
	o = value.Without(o, keys...)
	for _, key := range keys {
		if from[key] != nil {
			o = value.With(o, from[key], key)
		}
	}
	return o
}

// WithDefaults spells out the default of each undeclared setting that still differs, as some updates keep what they
// are not told of. It reports whether there is one.
func (r Reread) WithDefaults(props value.Object) (out value.Object, some bool) {
	for _, d := range r.finding.Differences {
		setting := d.Default
		if text, _ := value.Text(d.Actual); text == "true" && setting == nil {
			setting = false
		}
		if d.Expected == nil && setting != nil && !slices.Contains(d.Path, "*") && isInObjects(props, d.Path) {
			props, some = value.With(props, setting, d.Path...), true
		}
	}
	return props, some
}

// isInObjects reports whether a path leads only through objects, or what is absent.
func isInObjects(props value.Object, path []string) bool {
	for depth := 1; depth < len(path); depth++ {
		v := value.Get(props, path[:depth]...)
		if _, isObject := v.(value.Object); v != nil && !isObject {
			return false
		}
	}
	return true
}

// Accepted is the record with the differences made in it, in the template's shape.
func (r Reread) Accepted() *state.Record {
	f := r.finding
	out := f.record.Copy()
	if !r.Differs() {
		return out
	}
	if out.Observed != nil || out.Wrapped() {
		out = f.withBaseline(out)
	}
	if out.Wrapped() { // its properties must go on saying what its wrapper was sent
		return out
	}
	out.Properties = value.PatchObject(out.Properties, overlaid(nil, f.Expected, f.Keys), overlaid(nil, f.Actual, f.Keys))
	if property := out.Facts().TagProperty(); slices.Contains(f.Keys, property) {
		held := catalog.TagsIn(f.Actual[property])
		out.Own.StackTags = maps.Clone(out.Own.StackTags)
		maps.DeleteFunc(out.Own.StackTags, func(key, _ string) bool { _, has := held[key]; return !has })
	}
	return out
}

// Left reads some of a stack's resources, and says how they still differ. ignored has an entry for each.
func (e Examiner) Left(s *state.Stack, ignored map[string][]string) []events.Problem {
	e.Ignores = func(subject Subject, path []string) bool {
		return slices.Contains(ignored[subject.LogicalID], strings.Join(path, "."))
	}
	some := s.Clone()
	maps.DeleteFunc(some.Resources, func(logicalID string, _ *state.Record) bool { _, listed := ignored[logicalID]; return !listed })
	var left []events.Problem
	for _, f := range e.Stack(s.ID(), some).findings {
		next := "See `stackrun drift " + s.ID().Root().Name + "`."
		if d := f.drift(e.World); d.Differs() {
			left = append(left, fault.At(fault.New(fault.DriftLeft, next, "at the run's end, %s", d.Summary()), "", s.Name, f.logicalID)...)
		} else if f.unknown != "" && !f.unreadable {
			left = append(left, fault.At(fault.New(fault.DriftUnknown, next, "it could not be read again: %s", f.unknown), "", s.Name, f.logicalID)...)
		}
	}
	return left
}
