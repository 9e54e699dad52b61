package events

import "encoding/json"

// Plan is what a run would do, as a person reviews it. It holds no secret.
type Plan struct {
	Digest  string      `json:"digest"`
	Command Command     `json:"command"`
	Stacks  []StackPlan `json:"stacks"` // top-level stacks, in deploy order
	// Accounts is empty if the plan stays in the run's own account.
	Accounts []Account `json:"accounts,omitempty"`
	// Wave says which of the run's Waves it plans, counted from 1. Both are zero for a run without waves.
	Wave    int         `json:"wave,omitempty"`
	Waves   int         `json:"waves,omitempty"`
	Imports []ImportRow `json:"imports,omitempty"`
	// Bakes has that of the wave, if it changes a stack, or for a dry run those of all waves.
	Bakes []Bake `json:"bakes,omitempty"`
	// Scrubbed is what a scrub found while it planned.
	Scrubbed []ScrubResult `json:"scrubbed,omitempty"`
	// Garbage is what a gc found while it planned.
	Garbage []Garbage `json:"garbage,omitempty"`
	// Destructive gives each kind of reason for which the default policy asks for approval.
	Destructive []string `json:"destructive,omitempty"`
	// Findings are the same reasons for a program to match on, one for each place. A plan that an
	// older version stored has none.
	Findings []PlanFinding `json:"findings,omitempty"`
	// Uses lists what the plan uses for the first time from outside its stacks.
	Uses []Use `json:"uses,omitempty"`
	// Gate is what a pipeline's approval policy makes of it.
	Gate     *Gate     `json:"gate,omitempty"`
	Warnings []Problem `json:"warnings,omitempty"`
}

// StackPlan is one stack's part of a plan. Resources that do not change have no row.
type StackPlan struct {
	Stack         string           `json:"stack"`
	Region        string           `json:"region"`
	Changes       []Change         `json:"changes"`
	OutputChanges []PropertyChange `json:"outputChanges"`
	Children      []StackPlan      `json:"children"` // nested stacks
	// Consumers are other stacks that read this one's outputs, and keep the old values
	// until their own next deploy.
	Consumers []string `json:"consumers,omitempty"`
	Account   string   `json:"account,omitempty"` // see Account
	// Drift is set by a deploy that reverts drift, and by its diff.
	Drift []SideBySide `json:"drift,omitempty"`
}

// All lists the plan's stacks, each nested stack after its parent.
func (p *Plan) All() []StackPlan {
	var all []StackPlan
	var visit func([]StackPlan)
	visit = func(stacks []StackPlan) {
		for _, s := range stacks {
			all = append(all, s)
			visit(s.Children)
		}
	}
	visit(p.Stacks)
	return all
}

// ChangeType is what happens to a resource.
type ChangeType string

// The change types. A replacement is an Update with Replacement set.
const (
	Create ChangeType = "CREATE"
	Update ChangeType = "UPDATE"
	Delete ChangeType = "DELETE"
	Adopt  ChangeType = "IMPORT"
	// These change only who has the resource.
	Move     ChangeType = "MOVE"
	Forget   ChangeType = "ORPHAN"
	HandOver ChangeType = "EXPORT"
)

// Replacement is how an update swaps a resource for a new one.
type Replacement string

// The kinds of replacement.
const (
	Replaced      Replacement = "replace"       // create the new one, then delete the old
	Recreated     Replacement = "recreate"      // delete first, then create
	IfIDChanges   Replacement = "if-id-changes" // it reads a recreated resource in a create-only property
	MayBeReplaced Replacement = "maybe"         // the plan cannot know
	Restored      Replacement = "child"         // AWS removes it with its recreated parent; it is made again
)

// Route is how a resource is provisioned.
type Route string

// The routes.
const (
	SDK          Route = "sdk"
	CloudControl Route = "cc-api"
	// CloudFormation deploys the one resource in a small stack that stackrun owns.
	CloudFormation Route = "cloudformation"
)

// Change is one resource's row in a plan.
type Change struct {
	LogicalID    string           `json:"logicalId"`
	ResourceType string           `json:"resourceType"`
	ChangeType   ChangeType       `json:"changeType"`
	PhysicalID   string           `json:"physicalId,omitempty"`
	Properties   []PropertyChange `json:"propertyChanges,omitempty"`
	Replacement  Replacement      `json:"replacement,omitempty"`
	Route        Route            `json:"route,omitempty"`
	FromRoute    Route            `json:"fromRoute,omitempty"` // set if the route changes
	Gaps         []string         `json:"ccApi,omitempty"`     // properties that need Cloud Control
	DataLoss     string           `json:"dataLoss,omitempty"`  // why data would be lost
	Retained     bool             `json:"retained,omitempty"`  // the old resource stays in AWS
	// Conditional says that only values unknown until apply differ, so nothing may change.
	Conditional bool `json:"conditional,omitempty"`
	// Security says that the row changes IAM, a resource policy or a security group rule.
	Security bool     `json:"security,omitempty"`
	Gained   []string `json:"permissionsGained,omitempty"`
	Lost     []string `json:"permissionsLost,omitempty"`
	Note     string   `json:"note,omitempty"`
	// After names the resources of the same stack that this one depends on.
	After []string `json:"after,omitempty"`
	// ConstructPath is the resource's place in a CDK app, from its stack's construct down, as "Data/Orders".
	// It is empty if that is not known, or if the logical id does not follow from it.
	ConstructPath string `json:"constructPath,omitempty"`
	// Permissions are Gained and Lost by principal. A plan that an older version stored has none.
	Permissions []Permission `json:"permissions,omitempty"`
	// MovedFrom is set on a Move, whose row is in the stack that the resource goes to.
	MovedFrom Location `json:"movedFrom,omitzero"`
	// RouteReason says why the resource is on the CloudFormation route.
	RouteReason string `json:"routeReason,omitempty"`
	// Handover is set on a HandOver. Note then says what that costs.
	Handover Handover `json:"handover,omitempty"`
	// Gone says of a Delete that AWS no longer has the resource, so that only its record goes.
	Gone bool `json:"gone,omitempty"`
}

// PropertyChange is one difference. An absent side is omitted.
type PropertyChange struct {
	Path                string          `json:"path"`
	Old                 json.RawMessage `json:"oldValue,omitempty"`
	New                 json.RawMessage `json:"newValue,omitempty"`
	RequiresReplacement bool            `json:"requiresReplacement,omitempty"`
}
