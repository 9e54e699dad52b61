package events

// NightRevert is what a run is to revert, at the click of a button in a night's message. Such a run has no upload.
type NightRevert struct {
	Night  string        `json:"night"` // its run
	Stacks []RevertStack `json:"stacks"`
}

// RevertStack is a stack in which a night found new drift.
type RevertStack struct {
	Account string `json:"account"`
	Region  string `json:"region"`
	Stack   string `json:"stack"`
}

// ActsForApp reports whether a pipeline carries out the run in an app's name, as it does for an upload.
func (r *Run) ActsForApp() bool { return r.Upload != nil || r.Revert != nil }
