package events

// ExportOptions are the flags of the export command.
type ExportOptions struct {
	// Abandon calls off an export that has begun, if CloudFormation holds nothing yet.
	Abandon bool `json:"abandon,omitempty"`
}

// Handover is how a resource gets to CloudFormation.
type Handover string

// The ways.
const (
	HandoverImported  Handover = "imported"
	HandoverMadeAgain Handover = "made-again" // by CloudFormation, after the import
	HandoverBlocking  Handover = "blocking"   // it cannot, so its stack cannot either
)
