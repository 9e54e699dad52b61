package drift

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/policy"
)

// Ignoring applies rules to the resources of one account.
func Ignoring(rules []policy.Ignore, account string) Ignores {
	return func(s Subject, path []string) bool {
		r := policy.Drifting{Account: account, Stack: s.Stack.Name, LogicalID: s.LogicalID, ConstructPath: s.ConstructPath, Type: s.Type}
		return slices.ContainsFunc(rules, func(rule policy.Ignore) bool { return rule.Covers(r, path) })
	}
}
