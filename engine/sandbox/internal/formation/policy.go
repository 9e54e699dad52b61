package formation

import (
	"path"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// stackPolicy says which updates a stack allows. A nil one allows all.
type stackPolicy []any

// policyOf reads the policy that a call gives, or else keeps the present one.
func policyOf(in form, present stackPolicy) (stackPolicy, error) {
	body := in.Get("StackPolicyBody")
	if body == "" {
		return present, nil
	}
	var document value.Object
	err := value.Decode([]byte(body), &document)
	statements, _ := document["Statement"].([]any)
	if err != nil || len(statements) == 0 {
		return nil, badPolicy.broken()
	}
	for _, statement := range statements {
		if textAt(statement, "Principal") != "*" {
			return nil, badPolicy.broken()
		}
		if value.Get(statement, "Action") == nil || value.Get(statement, "Resource") == nil || value.Get(statement, "Condition") != nil {
			return nil, unsupported.broken("a stack policy with NotAction, NotResource or Condition")
		}
	}
	return statements, nil
}

// check refuses an action, such as "Update:Replace", that a statement denies or none allows.
func (p stackPolicy) check(action, logicalID string) error {
	has := func(effect string) bool {
		return slices.ContainsFunc(p, func(s any) bool {
			return textAt(s, "Effect") == effect && covers(value.Get(s, "Action"), action) && covers(value.Get(s, "Resource"), "LogicalResourceId/"+logicalID)
		})
	}
	if p != nil && (has("Deny") || !has("Allow")) {
		return policyDenies.broken(action, logicalID)
	}
	return nil
}

func covers(patterns any, name string) bool {
	items, isList := patterns.([]any)
	if !isList {
		items = []any{patterns}
	}
	return slices.ContainsFunc(items, func(pattern any) bool {
		matches, _ := path.Match(textAt(pattern), name) // a malformed pattern matches nothing
		return matches || pattern == "*"
	})
}
