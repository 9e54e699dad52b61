package events

import "encoding/json"

// StackDrift is how one stack's resources differ from its state.
type StackDrift struct {
	Stack  string `json:"stack"`
	Region string `json:"region"`
	InSync int    `json:"inSync"`
	// Drifted has first the resources whose drift widens access.
	Drifted []ResourceDrift `json:"drifted"`
	// Unknown could not be read, so the stack cannot be called clean.
	Unknown []ResourceDrift `json:"unknown"`
	Account string          `json:"account,omitempty"` // see Account
	// Partial has no drift in what was compared, but not all of it could be. InSync does not count it.
	Partial []ResourceDrift `json:"partlyCompared,omitempty"`
	// Ignored differs only in what the team ignores. InSync does not count it.
	Ignored []ResourceDrift `json:"ignored,omitempty"`
}

// ResourceDrift is one resource that differs, or could not be read.
type ResourceDrift struct {
	LogicalID    string `json:"logicalId"`
	ResourceType string `json:"resourceType"`
	PhysicalID   string `json:"physicalId"`
	Gone         bool   `json:"gone,omitempty"`
	// Properties has what state expects as the old value, and what AWS holds as the new.
	Properties []PropertyChange `json:"propertyChanges,omitempty"`
	Reason     string           `json:"reason,omitempty"` // why it is unknown
	// Unsupported says that its type has nothing to read. Otherwise the read failed.
	Unsupported bool `json:"unsupported,omitempty"`

	ConstructPath string `json:"constructPath,omitempty"` // as in Change

	// Differences is Properties in detail: each place that differs, by a dotted path. "*" there is an item of a list.
	Differences []PropertyChange `json:"differences,omitempty"`
	// Members hang on the resource, and no stack declares them.
	Members []DriftMember `json:"undeclaredMembers,omitempty"`
	// Gained and Lost are the access that the drift gives and takes away, as in Change. Permissions has the same by principal.
	Gained      []string      `json:"permissionsGained,omitempty"`
	Lost        []string      `json:"permissionsLost,omitempty"`
	Permissions []Permission  `json:"permissions,omitempty"`
	NotCompared []NotCompared `json:"notCompared,omitempty"`
	// Ignored has the paths, and the types of members, that differ and that the team ignores.
	Ignored []string `json:"ignored,omitempty"`
}

// DriftMember is something that nobody declared, written as the resource that would declare it.
type DriftMember struct {
	ResourceType string          `json:"resourceType"`
	PhysicalID   string          `json:"physicalId,omitempty"`
	Properties   json.RawMessage `json:"properties,omitempty"`
}

// NotCompared is a part of a resource of which nothing is known.
type NotCompared struct {
	// Path is a dotted path, or the type of a member. It is empty where all that the template leaves out is meant.
	Path string `json:"path,omitempty"`
	Why  Blind  `json:"why"`
}

// Blind says why something was not compared. Later versions may add reasons.
type Blind string

// The reasons.
const (
	BlindWriteOnly  Blind = "write-only" // AWS never gives it back
	BlindSecret     Blind = "secret"     // a rotation cannot be told from a change by hand
	BlindUndeclared Blind = "undeclared" // what the template leaves out, as its defaults are not known and there is no baseline
	BlindUnread     Blind = "unread"     // the read does not give it, or was not allowed to
	BlindManaged    Blind = "managed"    // another resource sets it, or it is meant to move
	// BlindOwnerUnknown is for what another stack may have declared, while the other stacks' state could not be read.
	BlindOwnerUnknown Blind = "owner-unknown"
)
