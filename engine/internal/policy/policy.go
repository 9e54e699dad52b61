// Package policy decides which plans of a pipeline go ahead, wait for a person, or are refused. It makes no call.
//
// A policy is a list of rules, followed by those of a preset. A plan is taken apart into subjects: one for each
// finding, for each resource that changes, and for each stack that changes. The first rule that matches a subject
// decides it, and the strictest of those decisions is the plan's.
package policy

import (
	"path"
	"slices"

	"github.com/stackrun/stackrun/events"
)

// Policy is a policy file, or a preset alone.
type Policy struct {
	Rules  []Rule
	Preset string
	Apps   []App
	// IgnoreDrift has no bearing on approval.
	IgnoreDrift []Ignore
}

// Rule applies to a subject that matches one entry of each list that it has. All but Findings hold patterns.
type Rule struct {
	Name                          string
	Apps, Stacks, Accounts, Types []string
	Findings                      []events.PlanFindingKind
	Then                          events.Effect
	Approvers                     []string
}

// The presets.
const (
	Always      = "always"
	Never       = "never"
	Destructive = "destructive"
)

// presets has the rules of each. The last matches everything.
var presets = map[string][]Rule{
	Always: {{Name: "preset always", Then: events.Ask}},
	Never:  {{Name: "preset never", Then: events.Allow}},
	Destructive: {
		{Name: "preset destructive", Findings: routine, Then: events.Allow},
		{Name: "preset destructive", Then: events.Ask},
	},
}

// routine is what needs no approval by default. A kind that is added later does, unless it is listed here.
var routine = []events.PlanFindingKind{
	events.ChangesStack, events.CreatesResource, events.UpdatesResource, events.ImportsResource, events.Housekeeping,
}

// Target is who uploaded a plan, and where it is to run.
type Target struct{ App, Account string }

// Share is the part of a plan that runs in one account.
type Share struct {
	Account string
	Review  *events.Plan
	Stacks  []string // the top-level stacks that it changes
}

// Judge decides an app's plan.
func (p Policy) Judge(app string, shares ...Share) *events.Gate {
	rules := p.all()
	decided, accounts := make([][]subject, len(rules)), make([][]string, len(rules))
	for _, share := range shares {
		for _, s := range subjects(share.Review, share.Stacks) {
			first := deciding(rules, Target{app, share.Account}, s)
			decided[first] = append(decided[first], s)
			if namesAccounts := len(share.Review.Accounts) > 0; namesAccounts {
				accounts[first] = appendNew(accounts[first], share.Account)
			}
		}
	}
	gate := &events.Gate{Effect: events.Allow}
	for i, rule := range rules {
		if len(decided[i]) > 0 {
			gate.Reasons = append(gate.Reasons, reason(rule, decided[i], accounts[i]))
		}
	}
	slices.SortStableFunc(gate.Reasons, func(a, b events.GateReason) int { return strictness(b.Effect) - strictness(a.Effect) })
	if len(gate.Reasons) > 0 {
		gate.Effect = gate.Reasons[0].Effect
	}
	return gate
}

func (p Policy) all() []Rule { return slices.Concat(p.Rules, presets[p.Preset], presets[Always]) }

// Allows reports whether a finding would go through unasked.
func (p Policy) Allows(target Target, f events.PlanFinding) bool {
	rules, s := p.all(), subject{f.Kind, rootOf(f.Stack), f.Stack, f.Resource, f.Type}
	return rules[deciding(rules, target, s)].Then == events.Allow
}

var effects = []events.Effect{events.Allow, events.Ask, events.Deny}

func strictness(e events.Effect) int { return slices.Index(effects, e) }

func (r Rule) matches(target Target, s subject) bool {
	ofKind := len(r.Findings) == 0 || slices.Contains(r.Findings, s.kind)
	ofType := len(r.Types) == 0 || s.resourceType != "" && Matches(r.Types, s.resourceType)
	return ofKind && ofType && Matches(r.Apps, target.App) && Matches(r.Accounts, target.Account) && Matches(r.Stacks, s.root)
}

// Matches reports whether a text fits one of the patterns, or there are none. In a pattern, * stands for any text.
func Matches(patterns []string, text string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool { return fits(pattern, text) })
}

func fits(pattern, text string) bool {
	matched, _ := path.Match(pattern, text) // the parser admits no other special character
	return matched
}

func reason(rule Rule, decided []subject, accounts []string) events.GateReason {
	const maxExamples = 5
	r := events.GateReason{Rule: rule.Name, Effect: rule.Then, Approvers: rule.Approvers, Accounts: accounts}
	for _, s := range decided {
		r.Stacks, r.Findings = appendNew(r.Stacks, s.root), appendNew(r.Findings, s.kind)
		if s.resource != "" && len(r.Examples) < maxExamples {
			r.Examples = appendNew(r.Examples, s.stack+"/"+s.resource)
		}
	}
	if len(r.Findings) > 1 { // any other says that much
		r.Findings = slices.DeleteFunc(r.Findings, func(kind events.PlanFindingKind) bool { return kind == events.ChangesStack })
	}
	return r
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// Holding gives the first freeze that holds an app's run on some top-level stacks, or nil.
func Holding(freezes []events.Freeze, app string, stacks []string) *events.Freeze {
	for i, freeze := range freezes {
		ofApp := freeze.App == "" || app != "" && Matches([]string{freeze.App}, app)
		if ofApp && slices.ContainsFunc(stacks, func(stack string) bool { return Matches(freeze.Stacks, stack) }) {
			return &freezes[i]
		}
	}
	return nil
}
