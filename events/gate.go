package events

import (
	"strings"
	"time"
)

// Effect is what a rule of the approval policy says.
type Effect string

// The effects, from the most lenient to the strictest.
const (
	Allow Effect = "allow"
	Ask   Effect = "ask"
	Deny  Effect = "deny"
)

// Gate is what the approval policy makes of a plan.
type Gate struct {
	// Effect is the strictest of the reasons'.
	Effect Effect `json:"effect"`
	// Reasons has one for each rule that applied, the strictest first.
	Reasons []GateReason `json:"reasons,omitempty"`
}

// GateReason is one rule, and what it applied to.
type GateReason struct {
	Rule   string `json:"rule"`
	Effect Effect `json:"effect"`
	// Approvers, if there are any, are those of whom one must approve.
	Approvers []string          `json:"approvers,omitempty"`
	Stacks    []string          `json:"stacks"` // top-level ones
	Findings  []PlanFindingKind `json:"findings"`
	// Examples names the first few resources, each as stack/logical id.
	Examples []string `json:"examples,omitempty"`
	// Accounts has the ids of those that the stacks are in, if the plan names accounts.
	Accounts []string `json:"accounts,omitempty"`
}

// String says in one line what the rule met, and where.
func (r GateReason) String() string {
	var sentences []string
	for _, kind := range r.Findings {
		sentences = append(sentences, kind.Sentence())
	}
	text := strings.Join(r.Stacks, ", ")
	if len(r.Accounts) > 0 {
		text += " in " + strings.Join(r.Accounts, ", ")
	}
	text += ": " + strings.Join(sentences, "; ") + " (" + r.Rule + ")"
	if len(r.Approvers) > 0 {
		text += ", to be approved by " + strings.Join(r.Approvers, " or ")
	}
	return text
}

// Why gives a line for each reason that holds a run back. The gate may be nil.
func (g *Gate) Why() []string {
	if g == nil {
		return nil
	}
	var lines []string
	for _, reason := range g.Reasons {
		if reason.Effect != Allow {
			lines = append(lines, reason.String())
		}
	}
	return lines
}

// Freeze holds the runs that would change matching stacks.
type Freeze struct {
	App    string    `json:"app,omitempty"`    // a pattern; empty is every app, and direct runs
	Stacks []string  `json:"stacks,omitempty"` // patterns; none is every stack
	Reason string    `json:"reason"`
	By     string    `json:"by,omitempty"` // as its maker's CLI gave it
	At     time.Time `json:"at"`
}
