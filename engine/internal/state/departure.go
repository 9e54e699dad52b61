package state

// Departing is the part of a state file that SetDeparture sets.
const Departing Part = "departure"

// Departure says that an export has begun to hand the stack to CloudFormation, which may own some of its resources by now.
type Departure struct {
	// Token is in the names of the export's change sets, by which a later run knows them.
	Token string `json:"token"`
	// StackID is the ARN of the CloudFormation stack. It is recorded before any change set is executed.
	StackID string `json:"stackId,omitempty"`
}

// SetDeparture records a stack's departure, or calls it off if that is nil.
func SetDeparture(id ID, d *Departure) Edit { return Edit{Stack: id, Part: Departing, Departure: d} }

// Departure is nil unless the stack is being handed over. A nil stack is not.
func (s *Stack) Departure() *Departure {
	if s == nil {
		return nil
	}
	return s.Own.Departure
}
