package template

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// UpdatePolicy evaluates a resource's UpdatePolicy afresh. It is nil if there is none.
func (s *Scope) UpdatePolicy(logicalID string) (policy value.Object, err error) {
	declared := value.Get(s.declared, logicalID, "UpdatePolicy")
	if declared == nil {
		return nil, nil
	}
	err = s.run("Resources."+logicalID, func(e *evaluator) error {
		v, err := e.final(declared)
		policy, _ = v.(value.Object)
		if err == nil && v != nil && policy == nil {
			err = invalid("must be an object")
		}
		return report(err, logicalID, "UpdatePolicy")
	})
	return policy, err
}

// AttributesRead lists, sorted, the attributes of a resource that the template's selected branches read.
func (s *Scope) AttributesRead(logicalID string) []string {
	return sortedSet(slices.Clone(s.attributesRead[logicalID]))
}

// noteAttribute adds to AttributesRead, while the template is bound.
func (e *evaluator) noteAttribute(logicalID string, attribute any) {
	if !e.notesAttributes {
		return
	}
	if name, err := e.name(attribute, "the attribute"); err == nil { // or else evaluation says what is wrong
		e.attributesRead[logicalID] = append(e.attributesRead[logicalID], name)
	}
}

// ignoredIn names what a resource declares that works only if CloudFormation runs its whole stack.
func ignoredIn(declared value.Object) []string {
	var all []string
	if policy, _ := declared["CreationPolicy"].(value.Object); len(policy) > 0 {
		all = append(all, "CreationPolicy ("+strings.Join(value.Keys(policy), ", ")+")")
	}
	if value.Get(declared, "Metadata", "AWS::CloudFormation::Init") != nil {
		all = append(all, "metadata for cfn-init")
	}
	userData := []any{value.Get(declared, "Properties", "UserData"), value.Get(declared, "Properties", "LaunchTemplateData", "UserData")}
	signals := value.Any(userData, func(leaf any) bool {
		text, _ := leaf.(string)
		return strings.Contains(text, "cfn-signal")
	})
	if signals && len(all) == 0 {
		all = append(all, "call of cfn-signal")
	}
	return all
}
