package events

// Origin is where a run's app came from. Whoever starts the run says so, and nothing checks it.
type Origin struct {
	Commit string `json:"commit,omitempty"`
	Branch string `json:"branch,omitempty"`
	Author string `json:"author,omitempty"`
	CILink string `json:"ciLink,omitempty"` // the address of the CI job
}
