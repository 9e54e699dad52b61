package plan

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/events"
)

// A role's policy holds ARNs as mere text, and IAM needs some ten seconds to spread it. So a new
// policy gets a head start: it is written once AWS has accepted the creates of the slow resources
// that it names, and the two waits pass together.

// onlyNamed picks, of what a resource needs, the new resources whose names are enough for it.
func (s *stack) onlyNamed(r template.Resource, needs []string) []string {
	isNewPolicy := catalog.Lookup(r.Type).AttachesToRoles() != "" && s.was.Resources[r.LogicalID] == nil
	if !isNewPolicy {
		return nil
	}
	var named []string
	for _, need := range needs {
		step := s.outcomes[need].node
		isCreated := step.Action == Ensure && step.LogicalID == need && s.was.Resources[need] == nil
		namesItEarly := step.NewRoute == events.SDK && catalog.Lookup(s.declared[need].Type).NamedOnAcceptance()
		if isCreated && namesItEarly && !slices.Contains(r.DependsOn, need) {
			named = append(named, need)
		}
	}
	slices.Sort(named)
	return slices.Compact(named)
}

// giveHeadStart has a policy's step follow the acceptance of what it only names. It gives the
// node for the policy's dependants, which still wait until all of that is ready.
func (s *stack) giveHeadStart(logicalID string, policy *Node, named []string) *Node {
	if len(named) == 0 {
		return policy
	}
	allReady := s.gate(s.id, logicalID+" and what it names", policy)
	for _, need := range named {
		policy.Follows(s.outcomes[need].node)
		allReady.Follows(s.outcomes[need].node)
	}
	if policy.Action == Ensure {
		policy.Overlaps = named
	}
	return allReady
}
