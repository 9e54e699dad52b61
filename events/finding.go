package events

import (
	"cmp"
	"maps"
	"slices"
)

// PlanFinding is one thing about a plan that an approval policy can match on.
type PlanFinding struct {
	Kind     PlanFindingKind `json:"kind"`
	Stack    string          `json:"stack,omitempty"`    // empty if it is about the whole run
	Resource string          `json:"resource,omitempty"` // a logical id; empty if it is about a whole stack
	// Type is the resource's, where the rows of its logical id would not tell.
	Type    string `json:"resourceType,omitempty"`
	Account string `json:"account,omitempty"` // see Account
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
	OpensToWorld               PlanFindingKind = "opens-to-world"
	ActsWithoutRole            PlanFindingKind = "acts-without-role"
	UsesCloudFormation         PlanFindingKind = "uses-cloudformation"
	// ChangesUnseenResources is a transform, or a template given by URL, whose resources may be of any type.
	ChangesUnseenResources PlanFindingKind = "changes-unseen-resources"
	DeletesAssets          PlanFindingKind = "deletes-assets"
	// Housekeeping is a deploy's delete or replacement of what each release makes anew, such as a function's version.
	Housekeeping PlanFindingKind = "housekeeping"
)

// These kinds follow from a plan's rows, and are not listed among its findings.
const (
	ChangesStack    PlanFindingKind = "changes-stack"
	CreatesResource PlanFindingKind = "creates-resource"
	UpdatesResource PlanFindingKind = "updates-resource"
	ImportsResource PlanFindingKind = "imports-resource"
	MovesResource   PlanFindingKind = "moves-resource" // it counts for the stack that the resource leaves, too
	ForgetsResource PlanFindingKind = "forgets-resource"
	ExportsResource PlanFindingKind = "exports-resource"
	LosesData       PlanFindingKind = "loses-data"
)

var findingSentences = map[PlanFindingKind]string{
	DeletesResource:            "deletes a resource",
	ReplacesResource:           "replaces a resource",
	RecreatesResource:          "recreates a resource",
	MayReplaceResource:         "may replace a resource",
	ChangesAccess:              "changes IAM, a resource policy or a security group rule",
	UsesOutsideReference:       "uses an outside role, handler or secret for the first time",
	PublishesElsewhere:         "publishes to a custom asset destination",
	ClaimsStack:                "claims a stack that has state already",
	DeletesCloudFormationStack: "deletes a CloudFormation stack",
	RunsCommand:                "runs a command other than deploy",
	OpensToWorld:               "opens a port to the world",
	ActsWithoutRole:            "has instances or accounts run something",
	UsesCloudFormation:         "changes a resource through CloudFormation",
	ChangesUnseenResources:     "changes resources that the plan cannot show, which may be roles",
	DeletesAssets:              "deletes unused assets of all apps",
	Housekeeping:               "drops what an earlier release made",
	ChangesStack:               "changes the stack",
	CreatesResource:            "creates a resource",
	UpdatesResource:            "updates a resource",
	ImportsResource:            "imports a resource",
	MovesResource:              "moves a resource",
	ForgetsResource:            "forgets a resource",
	ExportsResource:            "hands a resource to CloudFormation",
	LosesData:                  "loses data",
}

// PlanFindingKinds lists the kinds, sorted.
func PlanFindingKinds() []PlanFindingKind { return slices.Sorted(maps.Keys(findingSentences)) }

// Sentence says what a plan with such a finding does.
func (k PlanFindingKind) Sentence() string { return cmp.Or(findingSentences[k], string(k)) }

// AddFinding adds a finding, unless it repeats the last, and its sentence to Destructive, unless that has it.
func (p *Plan) AddFinding(f PlanFinding) {
	if n := len(p.Findings); n == 0 || p.Findings[n-1] != f {
		p.Findings = append(p.Findings, f)
	}
	if sentence := p.sentence(f); f.Kind != Housekeeping && !slices.Contains(p.Destructive, sentence) {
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
	return f.Kind.Sentence()
}

// Use is a secret, role, handler, instance profile, topic, log group or asset destination from outside a stack.
type Use struct {
	Kind string `json:"kind"`
	// Name is its ARN or name. If it is Unknown until apply, Name says what it will be made of, or is empty.
	Name     string `json:"name"`
	Unknown  bool   `json:"unknown,omitempty"`
	Stack    string `json:"stack"`
	Resource string `json:"resource,omitempty"`
	Account  string `json:"account,omitempty"` // see Account
}

// AddUse adds a use, unless it repeats the last.
func (p *Plan) AddUse(u Use) {
	if n := len(p.Uses); n == 0 || p.Uses[n-1] != u {
		p.Uses = append(p.Uses, u)
	}
}
