package events

import "slices"

// ScrubOptions are the flags of the scrub command.
type ScrubOptions struct {
	Fail         bool `json:"fail,omitempty"`
	PurgeHistory bool `json:"purgeHistory,omitempty"`
}

// ScrubResult is what a scrub found in one stack. It gives places, never values.
type ScrubResult struct {
	Stack   string `json:"stack"`
	Region  string `json:"region"`
	App     string `json:"app,omitempty"`     // set by the nightly run
	Account string `json:"account,omitempty"` // see Account
	// Refusal says why the stack was not examined. It then has no findings, and is not clean.
	Refusal  *Problem  `json:"refusal,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	// Notes never affect the exit status.
	Notes []string `json:"notes,omitempty"`
	// Errors kept the index or the history from being put right.
	Errors []Problem `json:"errors,omitempty"`
}

// Clean reports whether the stack was examined, and no plaintext remains.
func (r ScrubResult) Clean() bool {
	return r.Refusal == nil && len(r.Errors) == 0 && !slices.ContainsFunc(r.Findings, func(f Finding) bool { return !f.Repaired })
}

// FindingKind says where plaintext was seen.
type FindingKind string

// The kinds.
const (
	InState        FindingKind = "state"
	InNestedOutput FindingKind = "nested-output" // a parent's copy of a nested stack's output
	InIndex        FindingKind = "index"
	InHistory      FindingKind = "history"    // an earlier version of a file
	InOtherFile    FindingKind = "other-file" // a file that scrub never writes
	Unchecked      FindingKind = "unchecked"  // a secret or value that could not be had, so its plaintext may remain
)

// Finding is plaintext in one place.
type Finding struct {
	Kind       FindingKind `json:"kind"`
	Place      string      `json:"place"`
	Repairable bool        `json:"repairable"`
	Repaired   bool        `json:"repaired,omitempty"`
	// Message and Next explain a finding that is not repairable.
	Message string `json:"message,omitempty"`
	Next    string `json:"next,omitempty"`
}

// NightMode says whether the nightly run only looks, or also rewrites.
type NightMode string

// The modes.
const (
	Audit    NightMode = "audit"
	Repair   NightMode = "repair"
	ScrubOff NightMode = "off" // for a night that only looks for drift
)

// NightStep names a state of the nightly state machine.
type NightStep string

// The steps.
const (
	NightList   NightStep = "list"
	NightScrub  NightStep = "scrub"
	NightDigest NightStep = "digest"
	NightDone   NightStep = "done"
)

// NightInput starts the nightly state machine.
type NightInput struct {
	Mode  NightMode `json:"mode"`
	Drift DriftMode `json:"drift,omitempty"`
}

// Night passes between the states of the nightly run, and inside its Map.
type Night struct {
	Step NightStep `json:"step"`
	// Mode, Input, Execution and Started are given only to NightList.
	Input     NightInput `json:"input,omitzero"`
	Mode      NightMode  `json:"mode,omitempty"`
	Execution string     `json:"execution,omitempty"`
	Started   string     `json:"started,omitempty"`

	Run         string  `json:"run,omitempty"`
	Lanes       []Night `json:"lanes,omitzero"`
	Concurrency int     `json:"concurrency,omitempty"`
	Lane        int     `json:"lane,omitempty"`
	Slice       int     `json:"slice,omitempty"`
	Tries       int     `json:"tries,omitempty"` // how often the lane has waited for busy stacks
	WaitSeconds int     `json:"waitSeconds"`
	Outcome     Status  `json:"outcome,omitempty"`
}
