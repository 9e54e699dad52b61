package events

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"
)

// Wave is the stacks that a deploy takes on together, once the wave before has succeeded.
// A stack belongs to it if it matches each list that is not empty.
type Wave struct {
	Stacks   List `json:"stacks,omitempty"` // names or display paths, with wildcards
	Accounts List `json:"accounts,omitempty"`
	// Bake is how long the Alarms must stay quiet between its updates and its deletes, as a duration such as 10m.
	Bake   string `json:"bake,omitempty"`
	Alarms List   `json:"alarms,omitempty"` // names or ARNs of CloudWatch alarms
}

// UnmarshalJSON also accepts just the stacks: a pattern, or a list of them.
func (w *Wave) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		return json.Unmarshal(data, &w.Stacks)
	}
	type fields Wave
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields() // a misspelt bake must not be taken for none
	return decoder.Decode((*fields)(w))
}

// String says which stacks it has.
func (w Wave) String() string {
	stacks := strings.Join(w.Stacks, ", ")
	if stacks == "" {
		stacks = "all stacks"
	}
	if len(w.Accounts) == 0 {
		return stacks
	}
	return stacks + " in " + strings.Join(w.Accounts, ", ")
}

// WaveResult is where one wave of a run stands.
type WaveResult struct {
	Wave Wave `json:"wave"`
	// Stacks are the display paths of its stacks.
	Stacks []string `json:"stacks"`
	// Status is empty until the wave has ended. It stays so if the run ends before the wave's turn.
	Status Status    `json:"status,omitempty"`
	Digest string    `json:"digest,omitempty"` // of its last plan
	Ended  time.Time `json:"ended,omitzero"`
}
