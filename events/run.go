package events

import (
	"encoding/json"
	"time"
)

// RunVersion is the version of the stored run record.
const RunVersion = 1

// Status is where a run stands.
type Status string

// The statuses.
const (
	Planning         Status = "planning"
	AwaitingApproval Status = "awaiting-approval"
	Queued           Status = "queued"
	Running          Status = "running"
	Succeeded        Status = "succeeded"
	Failed           Status = "failed"
	Rejected         Status = "rejected"
	Expired          Status = "expired"
	Superseded       Status = "superseded"
	Cancelled        Status = "cancelled"
)

// Ended reports whether the status is final.
func (s Status) Ended() bool {
	return s != Planning && s != AwaitingApproval && s != Queued && s != Running
}

// Run is the record of one run, and its audit trail. It holds no secret.
type Run struct {
	Version   int          `json:"version"`
	ID        string       `json:"id"`
	App       string       `json:"app"` // empty for a direct run
	Status    Status       `json:"status"`
	Command   Command      `json:"command,omitempty"`
	DryRun    bool         `json:"dryRun,omitempty"`    // it was only to plan
	StartedBy string       `json:"startedBy,omitempty"` // the uploader, or the caller of a direct run
	Started   time.Time    `json:"started"`
	Ended     time.Time    `json:"ended,omitzero"`
	Upload    *Upload      `json:"upload,omitempty"`
	Revert    *NightRevert `json:"revert,omitempty"` // in the place of an upload
	Origin    Origin       `json:"origin,omitzero"`  // as its starter claims
	Execution string       `json:"execution,omitempty"`
	Digest    string       `json:"digest,omitempty"`
	// Waiting says what a queued run waits for: the holder of a lease, or a freeze. A running one may wait for its bake.
	Waiting string    `json:"waiting,omitempty"`
	Expires time.Time `json:"expires,omitzero"` // of the wait for approval
	// Gate says why the plan needs approval, and whose.
	Gate      *Gate      `json:"gate,omitempty"`
	Decisions []Decision `json:"decisions,omitempty"`

	// Accounts is empty if the run stays in its own account.
	Accounts []Account `json:"accounts,omitempty"`
	// Wave is the one of Waves whose turn it is or was last, counted from 1. Digest and Gate are that wave's.
	Wave  int          `json:"wave,omitempty"`
	Waves []WaveResult `json:"waves,omitempty"`

	Stacks     []StackResult `json:"stacks,omitempty"`
	Operations []Operation   `json:"operations,omitempty"`
	Scrubbed   []ScrubResult `json:"scrubbed,omitempty"`
	Garbage    []Garbage     `json:"garbage,omitempty"`
	Drift      *NightDrift   `json:"drift,omitempty"` // of a night that looked for it
	Errors     []Problem     `json:"errors,omitempty"`
	Warnings   []Problem     `json:"warnings,omitempty"`
	// Simulated lists what a sandbox only pretended to do or to hold.
	Simulated []string `json:"simulated,omitempty"`
	// ExitCode is the CLI's exit status once the run has ended: 0 done, 1 failed, 2 partial.
	ExitCode int `json:"exitCode"`
}

// Decision is a person's answer to one plan.
type Decision struct {
	Approved bool      `json:"approved"`
	By       string    `json:"by"`
	Digest   string    `json:"digest"`
	At       time.Time `json:"at"`
	Reason   string    `json:"reason,omitempty"`
	// As lists those of the policy's approvers that stand for the person, with spaces between. A Decision must stay comparable.
	As string `json:"as,omitempty"`
	// Round tells apart the waits of one run.
	Round int `json:"round,omitempty"`
}

// StackResult sums up what a run did to one stack.
type StackResult struct {
	Stack       string                     `json:"stack"`
	Region      string                     `json:"region"`
	Created     int                        `json:"created"`
	Updated     int                        `json:"updated"`
	Deleted     int                        `json:"deleted"`
	Imported    int                        `json:"imported,omitempty"`
	Moved       int                        `json:"moved,omitempty"`
	Forgotten   int                        `json:"forgotten,omitempty"`
	Exported    int                        `json:"exported,omitempty"`
	Unchanged   int                        `json:"unchanged"`
	Failed      int                        `json:"failed,omitempty"`
	Unaddressed int                        `json:"unaddressed,omitempty"`
	RolledBack  int                        `json:"rolledBack,omitempty"`
	Outputs     map[string]json.RawMessage `json:"outputs,omitempty"` // by logical name

	Account string `json:"account,omitempty"` // see Account
	Wave    int    `json:"wave,omitempty"`    // as in Run
}

// Outcome is how an operation ended.
type Outcome string

// The outcomes.
const (
	Begun       Outcome = "running"
	Done        Outcome = "done"
	Errored     Outcome = "failed"
	Unaddressed Outcome = "unaddressed" // the resource stays in state, and the next deploy tries again
	Unconfirmed Outcome = "unconfirmed"
)

// Operation is one thing that a run did to one resource.
type Operation struct {
	Stack        string `json:"stack"`
	Region       string `json:"region"`
	LogicalID    string `json:"logicalId"`
	ResourceType string `json:"resourceType,omitempty"`
	// Action is create, update, delete, retain, import, record, publish, move, forget or export.
	Action     string    `json:"action"`
	Route      Route     `json:"route,omitempty"`
	Undo       bool      `json:"undo,omitempty"` // part of a rollback
	PhysicalID string    `json:"physicalId,omitempty"`
	Outcome    Outcome   `json:"outcome"`
	Started    time.Time `json:"started"`
	Ended      time.Time `json:"ended,omitzero"`
	Error      *Problem  `json:"error,omitempty"`
	// WaitingFor says what holds up a running operation, such as "IAM to catch up with Role".
	WaitingFor string `json:"waitingFor,omitempty"`

	ConstructPath string `json:"constructPath,omitempty"` // as in Change
	Account       string `json:"account,omitempty"`       // see Account
	Wave          int    `json:"wave,omitempty"`          // as in Run
}
