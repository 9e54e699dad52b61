package events

import "slices"

// DriftMode says what the nightly run does about drift. It never changes a resource.
type DriftMode string

// The modes. An empty one is DriftOff.
const (
	DriftOff    DriftMode = "off"
	DriftReport DriftMode = "report"
	DriftAsk    DriftMode = "ask-to-revert" // also offers to start a revert, which needs approval
)

// Checks reports whether a night in this mode looks for drift.
func (m DriftMode) Checks() bool { return m == DriftReport || m == DriftAsk }

// NightDrift is what a night found of drift, set against what earlier nights knew. It holds no secret.
type NightDrift struct {
	Mode DriftMode `json:"mode"`
	// Since is the run of the night before, and empty for the first.
	Since  string      `json:"since,omitempty"`
	Totals DriftTotals `json:"totals"`
	// Stacks has those with a resource that has drifted, is resolved or was not checked. Each string in a value is masked.
	Stacks []NightStack `json:"stacks,omitempty"`
	// Unlisted says why the stacks of an account, or of all other accounts, are not known.
	Unlisted []Problem `json:"unlisted,omitempty"`
	// NewlyUnlisted says that one of Unlisted was listed the night before.
	NewlyUnlisted bool `json:"newlyUnlisted,omitempty"`
	// NotCompared sums up, for all stacks, what cannot be compared.
	NotCompared []BlindSpot `json:"notCompared,omitempty"`
}

// BlindSpot is a part of some resources of one type. If that is BlindUnread and has no path, it is the whole.
type BlindSpot struct {
	ResourceType string `json:"resourceType"`
	NotCompared
	Resources int `json:"resources"`
}

// DriftTotals counts a night's resources, but for the first two fields.
type DriftTotals struct {
	Stacks          int `json:"stacks"`          // checked, nested ones included
	UncheckedStacks int `json:"uncheckedStacks"` // that have a Refusal
	InSync          int `json:"inSync"`
	New             int `json:"new"`
	Still           int `json:"still"` // drifted as before
	Resolved        int `json:"resolved"`
	Unchecked       int `json:"unchecked"` // their reads failed
	Partial         int `json:"partlyCompared"`
	Ignored         int `json:"ignored"`
	Unreadable      int `json:"unreadable"` // their types have nothing to read
}

// NightStack is one stack as a night found it.
type NightStack struct {
	StackDrift
	App  string `json:"app,omitempty"` // empty if no upload has claimed it
	Root string `json:"root"`          // the top-level stack, which is Stack unless that is nested
	// New has the logical ids of those in Drifted with a difference that no earlier night reported.
	New []string `json:"new,omitempty"`
	// Resolved had drifted, and is now in sync, ignored or out of state. Only what names a resource is set.
	Resolved []ResourceDrift `json:"resolved,omitempty"`
	// Refusal says why none of its resources was checked. It is then neither clean nor resolved.
	Refusal *Problem `json:"refusal,omitempty"`
	// NewlyUnchecked says that Refusal, or one of the failed reads in Unknown, was not there the night before.
	NewlyUnchecked bool `json:"newlyUnchecked,omitempty"`
}

// NewlyDrifted gives the resources that New names.
func (s NightStack) NewlyDrifted() []ResourceDrift {
	return slices.DeleteFunc(slices.Clone(s.Drifted), func(r ResourceDrift) bool { return !slices.Contains(s.New, r.LogicalID) })
}

// StillDrifted gives the rest of Drifted.
func (s NightStack) StillDrifted() []ResourceDrift {
	return slices.DeleteFunc(slices.Clone(s.Drifted), func(r ResourceDrift) bool { return slices.Contains(s.New, r.LogicalID) })
}

// HasNews reports whether something has drifted, or could not be checked, that the night before did not say.
// A night without news is quiet. A nil report has none.
func (d *NightDrift) HasNews() bool {
	isNews := func(s NightStack) bool { return len(s.New) > 0 || s.NewlyUnchecked }
	return d != nil && (d.NewlyUnlisted || slices.ContainsFunc(d.Stacks, isNews))
}
