package plan

import (
	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// Site is an account as a run found it when it planned: enough to work there again without asking.
type Site struct {
	events.Account
	// These are empty for the run's own account.
	StateBucket  string `json:"stateBucket,omitempty"`
	BucketRegion string `json:"bucketRegion,omitempty"`
	// RoleID changes when the state role is made anew, which ends the sessions of the old one.
	RoleID string `json:"roleId,omitempty"`
}

// Placed is a stack's whole identity. A state.ID alone is relative to one account's store.
type Placed struct {
	Account string
	state.ID
}

// Place is where a stack of the assembly is deployed.
func (a *App) Place(s *assembly.Stack) Placed { return Placed{a.AccountOf(s), a.ID(s)} }
