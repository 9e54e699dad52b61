package policy

import (
	"slices"

	"github.com/stackrun/stackrun/events"
)

// mayBeUnseen has the kinds of finding that a resource inside a transform or a foreign template could raise.
var mayBeUnseen = []events.PlanFindingKind{
	events.CreatesResource, events.UpdatesResource, events.DeletesResource, events.ReplacesResource, events.ChangesAccess,
	events.OpensToWorld, events.UsesOutsideReference, events.ActsWithoutRole, events.LosesData,
}

// deciding gives the index of the rule that decides a subject: the first that matches. Resources that the plan cannot
// show may be of any type, so for them a stricter rule ahead of that one decides if it could match one of them.
func deciding(rules []Rule, target Target, s subject) int {
	chosen := slices.IndexFunc(rules, func(r Rule) bool { return r.matches(target, s) })
	if s.kind != events.ChangesUnseenResources {
		return chosen
	}
	for i, r := range slices.Backward(rules[:chosen]) {
		if r.Then != events.Allow && strictness(r.Then) >= strictness(rules[chosen].Then) && r.mayMatchUnseen(target, s) {
			chosen = i
		}
	}
	return chosen
}

func (r Rule) mayMatchUnseen(target Target, s subject) bool {
	r.Types = nil
	return slices.ContainsFunc(mayBeUnseen, func(kind events.PlanFindingKind) bool {
		s.kind = kind
		return r.matches(target, s)
	})
}
