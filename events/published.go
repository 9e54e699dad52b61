package events

import "time"

// A pipeline publishes events to the default EventBridge bus of its account and region. None holds a secret, or the value
// of a property.
const (
	// Source is the source of each event.
	Source = "stackrun"
	// DetailVersion is the version of each event's detail. New fields do not raise it.
	DetailVersion = 1
)

// The detail types.
const (
	RunEndedType        = "Run Ended"        // its detail is a RunEnded
	NightEndedType      = "Night Ended"      // a RunEnded
	DriftFoundType      = "Drift Found"      // a DriftNews with the resources that have newly drifted
	DriftResolvedType   = "Drift Resolved"   // a DriftNews with those that no longer differ
	DriftUncheckedType  = "Drift Unchecked"  // a DriftNews with those that could not be read, or with a Problem
	RevertRequestedType = "Revert Requested" // a RevertRequested
)

// Published is what each detail begins with.
type Published struct {
	Version int `json:"version"`
	// ID is the same each time that an event is sent or delivered again, which EventBridge's own id is not.
	ID       string `json:"id"`
	Pipeline string `json:"pipeline"`
	Run      string `json:"run"`
}

// RunEnded is the outcome of a pipeline's run, or of a night.
type RunEnded struct {
	Published
	App       string    `json:"app,omitempty"`
	Command   Command   `json:"command,omitempty"` // empty if the run ended before it had a plan
	DryRun    bool      `json:"dryRun"`
	Status    Status    `json:"status"`
	ExitCode  int       `json:"exitCode"`
	StartedBy string    `json:"startedBy,omitempty"`
	Started   time.Time `json:"started"`
	Ended     time.Time `json:"ended"`
	Origin    Origin    `json:"origin,omitzero"`
	// Stacks and Errors have the first few, and Omitted counts the rest of both. The stacks lack their outputs.
	Stacks  []StackResult `json:"stacks,omitempty"`
	Errors  []Problem     `json:"errors,omitempty"`
	Omitted int           `json:"omitted,omitempty"`
	Drift   *DriftTotals  `json:"drift,omitempty"` // of a night that looked for it
}

// DriftNews is what a night learned of one stack. One without a Stack is about accounts whose stacks could not be listed.
type DriftNews struct {
	Published
	App          string `json:"app,omitempty"`
	Account      string `json:"account,omitempty"`
	Region       string `json:"region,omitempty"`
	Stack        string `json:"stack,omitempty"`
	WidensAccess bool   `json:"widensAccess"`
	// Resources has the first few, those that widen access ahead of the others, and Omitted counts the rest.
	Resources []DriftedResource `json:"resources,omitempty"`
	Omitted   int               `json:"omitted,omitempty"`
	Problem   *Problem          `json:"problem,omitempty"` // why nothing of it was checked
}

// DriftedResource says where a resource differs. It gives no value.
type DriftedResource struct {
	LogicalID     string `json:"logicalId"`
	ConstructPath string `json:"constructPath,omitempty"`
	ResourceType  string `json:"resourceType"`
	PhysicalID    string `json:"physicalId,omitempty"`
	Gone          bool   `json:"gone,omitempty"`
	// Places has the first few of the paths that differ, and of the types of members that nobody declared.
	Places []string `json:"places,omitempty"`
	// Gained has the first few of the permissions that the drift gives, the broadest first.
	Gained []string `json:"permissionsGained,omitempty"`
	Reason string   `json:"reason,omitempty"` // why it could not be read
}

// RevertRequested says that someone has asked in Slack to revert what the night Run found.
type RevertRequested struct {
	Published
	By string `json:"by"`
}
