package events

// StackDrift is how one stack's resources differ from its state.
type StackDrift struct {
	Stack   string          `json:"stack"`
	Region  string          `json:"region"`
	InSync  int             `json:"inSync"`
	Drifted []ResourceDrift `json:"drifted"`
	// Unknown could not be read, so the stack cannot be called clean.
	Unknown []ResourceDrift `json:"unknown"`
	Account string          `json:"account,omitempty"` // see Account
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
}
