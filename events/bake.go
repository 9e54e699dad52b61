package events

import "time"

// Bake is what a wave waits for between its updates and its deletes.
type Bake struct {
	Wave int `json:"wave"` // counted from 1
	// Duration is as in Wave.Bake. Without one, the Alarms are looked at once.
	Duration string `json:"duration,omitempty"`
	Alarms   List   `json:"alarms,omitempty"`
}

// BakeEnd is how a bake has ended, and so what its lanes do next.
type BakeEnd string

// The ends of a bake.
const (
	BakePassed BakeEnd = "passed" // they go on to their deletes
	BakeFailed BakeEnd = "failed" // they roll back
	BakeHalted BakeEnd = "halted" // they stay as they are
)

// Baking is how far the bake of a run's present wave has come.
type Baking struct {
	// Since is when the wave began to change its stacks.
	Since time.Time `json:"since"`
	// Until is zero before all lanes have come to the bake.
	Until time.Time `json:"until,omitzero"`
	// Doubted is the first of the latest looks in a row that did not see every alarm.
	Doubted time.Time `json:"doubted,omitzero"`
	End     BakeEnd   `json:"end,omitempty"`
	// Cause says why it did not pass, unless a lane's report does.
	Cause *Problem `json:"cause,omitempty"`
}
