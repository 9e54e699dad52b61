package drift

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/construct"
	"github.com/stackrun/stackrun/engine/internal/policy"
)

// Ignoring applies rules to the resources of one account.
func Ignoring(rules []policy.Ignore, account string) Ignores {
	return func(s Subject, path []string) bool {
		r := policy.Drifting{Account: account, Stack: s.Stack.Name, LogicalID: s.LogicalID, Type: s.Type}
		r.ConstructPath = construct.Path(s.LogicalID, s.ConstructPath) // only one that the logical id follows from
		return slices.ContainsFunc(rules, func(rule policy.Ignore) bool { return rule.Covers(r, path) })
	}
}
