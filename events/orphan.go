package events

// OrphanOptions are the arguments of the orphan command.
type OrphanOptions struct {
	// Forget names the resources that state is to forget.
	Forget List `json:"forget,omitempty"`
}
