package plan

import "github.com/stackrun/stackrun/events"

// Site is an account as a run found it when it planned: enough to work there again without asking.
type Site struct {
	events.Account
	// These are empty for the run's own account.
	StateBucket  string `json:"stateBucket,omitempty"`
	BucketRegion string `json:"bucketRegion,omitempty"`
	// RoleID changes when the state role is made anew, which ends the sessions of the old one.
	RoleID string `json:"roleId,omitempty"`
}
