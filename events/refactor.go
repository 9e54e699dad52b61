package events

// RefactorOptions are the flags of the refactor command, which a deploy takes too.
type RefactorOptions struct {
	// Refactor has a deploy move the records of renamed and moved resources first.
	Refactor bool `json:"refactor,omitempty"`
	// Move says where resources or whole stacks went, as From=To. A resource is written Stack.LogicalId.
	Move Pairs `json:"move,omitempty"`
	// AdditionalStackName lists stacks that have state and are no longer in the app, whose resources may have moved.
	AdditionalStackName List `json:"additionalStackName,omitempty"`
}

// Location is a resource's place in a stack, which may be a nested one.
type Location struct {
	Stack     string `json:"stack"`
	LogicalID string `json:"logicalId"`
}

func (l Location) String() string { return l.Stack + "." + l.LogicalID }
