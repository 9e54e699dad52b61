package plan

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// severity is what a problem means for the plan.
type severity int

const (
	warns   severity = iota
	refuses          // the plan may not run; a preview shows it with a warning
	fails            // the plan is meaningless
)

// notice is a problem with a decision. One without an error stands for nothing.
type notice struct {
	severity severity
	err      error
	resource string // if it is not the resource that was decided
}

func warning(p *events.Problem) notice { return notice{severity: warns, err: p} }
func failure(err error) notice         { return notice{severity: fails, err: err} }

func refusal(p *events.Problem) notice {
	if p == nil {
		return notice{}
	}
	return notice{severity: refuses, err: p}
}

// notices lists what speaks against a decision, and what a person should know of it.
func (d decision) notices() []notice {
	s := d.subject
	all := d.recoveryNotices()
	switch a := d.action.(type) {
	case impossible:
		all = append(all, failure(a.err))
	case unchanged, rewrite:
		all = append(all, d.unconfirmedValues(), d.assumedValues())
	case create:
		all = append(all, s.routeNotices(a.route)...)
	case update:
		all = append(all, s.routeNotices(a.route)...)
		all = append(all, s.unresetGaps(a.route.via), d.unconfirmedValues())
	case mayReplace:
		all = append(all, s.snapshotNotice(a.old.retained))
		if a.when != events.MayBeReplaced { // or else apply decides, once it knows the values
			all = append(all, s.dataLossNotice(a.old, changing(d.diff)))
		}
		all = append(all, s.routeNotices(a.otherwise.route)...)
		all = append(all, s.unresetGaps(a.otherwise.route.via))
	case replace:
		all = append(all, d.replaceNotices(a)...)
	case recreate:
		all = append(all, s.recreateNotices(a)...)
	case restoreChild:
		if s.old.Wrapped() {
			all = append(all, refusal(WrappedChild(s.logicalID)))
		}
		all = append(all, s.routeNotices(a.route)...)
		all = append(all, d.unconfirmedValues())
	}
	if d.deletesFirst() {
		all = slices.Concat(all, s.lostWithIt(), s.outsideLinkNotices(), s.childrenElsewhere())
	}
	return slices.DeleteFunc(all, func(n notice) bool { return n.err == nil })
}

func (d decision) recoveryNotices() []notice {
	s, displaced := d.subject, d.recovery.displaced
	losesData := displaced != nil && !s.retainsOld() && dataLoss(displaced) != ""
	if losesData && !s.request.ForceStatefulRecreation {
		return []notice{refusal(blocked(displaced, "returning to its earlier name"))}
	}
	return []notice{failure(d.recovery.err), refusal(d.recovery.refusal)}
}

func (d decision) replaceNotices(a replace) []notice {
	s := d.subject
	var all []notice
	cause := changing(d.diff)
	switch {
	case s.typeChanges():
		cause = "changing its type"
	case len(a.delivers) > 0:
		names := strings.Join(a.delivers, ", ")
		cause = "delivering " + names
		if !s.request.Replace {
			all = append(all, refusal(needsDelivery(s.logicalID, names)))
		}
	}
	all = append(all, s.snapshotNotice(a.old.retained), s.dataLossNotice(a.old, cause))
	all = append(all, s.routeNotices(a.route)...)
	all = append(all, failure(a.orphan.err))
	if a.order == nameCollision {
		all = append(all, refusal(Collision(a.old.retained)))
	}
	return all
}

func changing(diff Comparison) string { return "changing " + strings.Join(diff.Replacing, ", ") }

// dataLossNotice keeps a replacement from deleting data unasked.
func (s subject) dataLossNotice(old disposal, cause string) notice {
	if old.dataLoss == "" || s.request.ForceStatefulRecreation {
		return notice{}
	}
	return refusal(blocked(s.old, cause))
}

func (s subject) snapshotNotice(retained bool) notice {
	if retained {
		return notice{}
	}
	return refusal(snapshotRefusal(s.old, s.want.UpdateReplacePolicy, s.request, s.facts))
}

func (d decision) unconfirmedValues() notice {
	if len(d.diff.Unconfirmed) == 0 {
		return notice{}
	}
	return warning(fault.New(fault.ValueUnconfirmed, "To send the current value, "+d.subject.renewal()+".",
		"%s is create-only and masked in state, so it cannot be compared and is left alone", strings.Join(d.diff.Unconfirmed, ", ")))
}

// lostWithIt names what does not come back with a resource that is deleted first.
func (s subject) lostWithIt() []notice {
	var all []notice
	if caution := s.old.Facts().RecreateCaution(); caution != "" {
		all = append(all, warning(fault.New(fault.RecreateCaution, "", "%s", caution)))
	}
	lostType, property := s.old.Facts().Loses()
	if lostType == "" {
		return all
	}
	for _, id := range value.Keys(s.state.Resources) {
		if r := s.state.Resources[id]; r.Type == lostType && isNameOf(s.old)(r.Properties[property]) {
			lost := fault.New(fault.RecreateLoses,
				"If `stackrun drift` finds it gone afterwards, deploy without it, and then with it again.",
				"AWS may remove this %s with %s, and it is not created again", r.Type, s.logicalID)
			all = append(all, notice{severity: warns, err: lost, resource: id})
		}
	}
	return all
}

func needsDelivery(logicalID, names string) *events.Problem {
	return fault.New(fault.CreateOnlyDropNeedsReplacement,
		"Keep the resource by waiving all its gaps with --prefer-sdk-route, or by taking the property out of the template; "+
			"or deliver the value with --replace, or with --recreate-via-cc-api "+logicalID+" and no waiver.",
		"%s was withheld when the resource was created, and only a new resource can receive it", names)
}

// blocked refuses to replace a resource that holds data.
func blocked(r *state.Record, cause string) *events.Problem {
	return fault.New(fault.StatefulReplaceBlocked,
		"Set UpdateReplacePolicy: Retain to keep the old one, or pass --force-stateful-recreation to lose its data.",
		"%s replaces this %s, and %s", cause, r.Type, dataLoss(r))
}

// NeedsDeleteFirst reports whether an operation failed in a way that --replace overcomes.
func NeedsDeleteFirst(p *events.Problem) bool {
	if p == nil {
		return false
	}
	code := fault.Of(*p)
	return code == fault.ResourceUpdateNotSupported || code == fault.NamedReplacementCollision || code == fault.NamedReplacementIdempotentCreate
}

// Collision refuses a replacement whose name the old resource holds.
func Collision(retained bool) *events.Problem {
	next := "Give it a new name, or pass --replace to delete the old one first."
	if retained {
		next = "Give it a new name: the old one is retained."
	}
	return fault.New(fault.NamedReplacementCollision, next, "its replacement needs the name that it still holds")
}
