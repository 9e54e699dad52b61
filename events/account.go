package events

// Account is an AWS account that a run works in.
//
// A run that stays in the caller's or the pipeline's own account names none. Any other lists all of its accounts, and
// gives the id in the Account field of each stack, operation, finding and problem.
type Account struct {
	ID    string `json:"id"`
	Alias string `json:"alias,omitempty"`
}

func (a Account) String() string {
	if a.Alias == "" {
		return a.ID
	}
	return a.ID + " (" + a.Alias + ")"
}
