package events

import "slices"

// PlanFinding is one reason for which the default policy asks for approval of a plan.
type PlanFinding struct {
	Kind     PlanFindingKind `json:"kind"`
	Stack    string          `json:"stack,omitempty"`    // empty if it is about the whole run
	Resource string          `json:"resource,omitempty"` // a logical id; empty if it is about a whole stack
}

// PlanFindingKind is what a finding says. Later versions may add kinds.
type PlanFindingKind string

// The kinds of finding.
const (
	DeletesResource            PlanFindingKind = "deletes-resource"
	ReplacesResource           PlanFindingKind = "replaces-resource"
	RecreatesResource          PlanFindingKind = "recreates-resource"
	MayReplaceResource         PlanFindingKind = "may-replace-resource" // the run has --replace
	ChangesAccess              PlanFindingKind = "changes-access"
	UsesOutsideReference       PlanFindingKind = "uses-outside-reference"
	PublishesElsewhere         PlanFindingKind = "publishes-elsewhere"
	ClaimsStack                PlanFindingKind = "claims-stack"
	DeletesCloudFormationStack PlanFindingKind = "deletes-cloudformation-stack"
	RunsCommand                PlanFindingKind = "runs-command" // the plan's Command is not a deploy
)

var findingSentences = map[PlanFindingKind]string{
	DeletesResource:      "deletes a resource",
	ReplacesResource:     "replaces a resource",
	RecreatesResource:    "recreates a resource",
	MayReplaceResource:   "may replace a resource",
	ChangesAccess:        "changes IAM, a resource policy or a security group rule",
	UsesOutsideReference: "uses an outside role, handler or secret for the first time",
	PublishesElsewhere:   "publishes to a custom asset destination",
	ClaimsStack:          "claims a stack that has state already",
}

// AddFinding adds a finding, unless it repeats the last, and its sentence to Destructive, unless that has it.
func (p *Plan) AddFinding(f PlanFinding) {
	if n := len(p.Findings); n == 0 || p.Findings[n-1] != f {
		p.Findings = append(p.Findings, f)
	}
	if sentence := p.sentence(f); !slices.Contains(p.Destructive, sentence) {
		p.Destructive = append(p.Destructive, sentence)
	}
}

func (p *Plan) sentence(f PlanFinding) string {
	switch f.Kind {
	case RunsCommand:
		return "runs " + string(p.Command)
	case DeletesCloudFormationStack:
		return "deletes the CloudFormation stack " + f.Stack
	}
	if sentence, known := findingSentences[f.Kind]; known {
		return sentence
	}
	return string(f.Kind)
}
