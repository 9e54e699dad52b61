// Package operation decides how one create, update or delete of one resource goes on. It is
// pure: Prepare says which provider method to call, and Transition says what follows from
// the answer. The executor makes the calls, journals the Progress and keeps the time.
//
// # Terms
//
// A stepwise provider calls the service itself, so its create may stop halfway, and its Update
// can finish that. Other providers hand the whole operation to a handler, of Cloud Control or
// of a custom resource. An attempt is one try at the operation; a new one begins after a
// definite failure. A handle is what a provider returns while AWS is still at work: the same
// method is then called again with it, which is a poll. An inquiry is a create that is only
// looked for, because the run that began it has ended.
//
// # Phases
//
// An update or a delete is always Sending. A create moves like this:
//
//	           no answer, or the slice died              found, stepwise
//	Sending ------------------------------> Finding -------------------> Finishing
//	 ^  |  ^                                   |                             ^
//	 |  |  '---- not there, after the lag -----'                             |
//	 |  |------- made, then a passing failure; stepwise ---------------------'
//	 |  '------- made, then a passing failure; not stepwise ---> Discarding
//	 '------------------------------ deleted --------------------------'
//
// Any phase may poll or retry in place, and may reach one of the Endings.
package operation

import (
	"time"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// The actions. They are stored in journals.
const (
	Create = "create"
	Update = "update"
	Delete = "delete"
)

// Phase is what an operation is doing. Its values are stored in journals.
type Phase string

// The phases.
const (
	Sending    Phase = ""        // the action's own method is called
	Finding    Phase = "find"    // the create may have happened, and AWS is asked
	Finishing  Phase = "finish"  // the resource exists, and an update sends the rest
	Discarding Phase = "discard" // a failed attempt left a resource, which is deleted before the next
)

// Progress is how far an operation has got. It is journaled, and is all that carries over
// from one call to the next.
type Progress struct {
	Phase   Phase  `json:"phase,omitempty"`
	Handle  string `json:"handle,omitempty"`
	Attempt int    `json:"attempt,omitempty"` // definite failures
	Tries   int    `json:"tries,omitempty"`   // retries of any kind
	Resumed bool   `json:"resumed,omitempty"` // a call of this attempt may have reached AWS
	Slow    bool   `json:"slow,omitempty"`    // it has drawn its warning
	Gone    bool   `json:"gone,omitempty"`    // a delete only waits for what its resource left behind
	// Made has the id and attributes, once AWS has named them.
	Made *state.Record `json:"made,omitempty"`

	// Born is the latest time at which the resource may have come to exist. The service's lag counts from it.
	Born time.Time `json:"born,omitzero"`
	// Accepted is when a handler took on this attempt, or an inquiry first found one at work.
	Accepted time.Time `json:"accepted,omitzero"`
	Streak   Streak    `json:"streak,omitzero"`
}

// Facts is what is known of an operation at the time of a call. A transition changes none of it.
type Facts struct {
	Action string
	Token  string // seeds the jitter
	// Started is when the operation began, Called when this call did, and Now when it ended.
	Started, Called, Now time.Time

	Stepwise bool
	// RunsUserCode says that each attempt runs a handler of the user's, which is repeated sparingly.
	RunsUserCode bool
	// Inquiry says that the create is only looked for, and never sent.
	Inquiry bool
	// Settling says that the operation's run has ended or stopped, so that nothing new is sent.
	Settling bool
	// Interrupted says that a slice died with the operation open, so a call may have gone
	// unrecorded. LastCall is the latest time at which such a call can have landed, if known.
	Interrupted bool
	LastCall    time.Time
	// ReusesName says that a resource of ours had the name a moment ago.
	ReusesName bool

	Timing catalog.Timing
	// Limit is how long the operation may take, and WarnAfter when it counts as slow.
	Limit, WarnAfter time.Duration
	Recent           Recent
}

// Recent is what was written shortly before, among the things that the resource relies on.
type Recent struct {
	// Access is the newest role or policy. Its Until is unused.
	Access Write
	// Unseen is the new resource that may stay "not found" for longest.
	Unseen Write
	// Misreported is likewise the new resource that other services may refuse in any words.
	Misreported Write
}

// Write is a create or update of another resource. The zero Write stands for none.
type Write struct {
	LogicalID string
	At        time.Time
	Until     time.Time // when all of AWS should know of it
}

// Answer is what a provider said, reduced to what decides the next move.
type Answer struct {
	// Handle says that AWS is still at work. RetryAfter is the least wait that it asks for.
	Handle     string
	RetryAfter time.Duration
	// Gone says, with a Handle, that a delete only waits for what its resource left behind.
	Gone bool
	// Foreign says that Find met someone else's resource, and Damaged that it met a failed create's.
	Foreign, Damaged bool

	// Failed says that there was an error. The fields below describe it.
	Failed bool
	Class  cloud.Class
	// Ours says that stackrun itself refused, which no retry cures.
	Ours         bool
	Throttled    bool
	NameHeld     bool // a deleted resource's name has not come free yet
	NotUpdatable bool
	Unconfirmed  bool // AWS can no longer tell what happened
	Unobserved   bool // only the poll failed, so the operation may still be running
}

func (a Answer) underway() bool { return !a.Failed && a.Handle != "" }
func (a Answer) missing() bool  { return a.Failed && a.Class == cloud.NotFound }
func (a Answer) lost() bool     { return a.Failed && a.Class == cloud.Ambiguous }
func (a Answer) taken() bool    { return a.Failed && a.Class == cloud.Exists }

// Ending is how an operation ends.
type Ending int

// The endings. Those after StillRunning are for creates alone.
const (
	NotEnded Ending = iota
	Succeeded
	Failed       // for a create: what it made, if anything, is known
	TimedOut     // AWS is still at work, and the time limit has passed
	StillRunning // AWS may still be at work, and will not say

	FoundIncomplete // an inquiry found the resource, which may lack some of its properties
	FoundDamaged    // it failed part of the way
	NameTaken       // someone else has the name
	NotFound        // an inquiry found nothing, though a request may yet arrive
	NeverMade       // an inquiry learnt for certain that nothing was made
	Unknown         // it may have happened, and AWS can be asked again later
	Unconfirmed     // it may have happened, and AWS will never tell
)

// Move is what follows an answer: an Ending, or else another call after a Pause.
type Move struct {
	Progress Progress
	Ending   Ending
	Pause    time.Duration
	// Cause is why the call is retried or, with an Ending, why it was until time ran out.
	Cause Cause
}

// Method is a method of the provider contract.
type Method int

// The methods.
const (
	CallNothing Method = iota // the operation has Failed, and the next deploy sends it again
	CallCreate
	CallFind
	CallUpdate
	CallDelete
)

// Prepare gives the method to call next, and the progress to call it with.
func Prepare(op Facts, p Progress) (Method, Progress) {
	p.Resumed = p.Resumed || op.Interrupted
	if op.Interrupted { // the outage may have used up the patience, and the next answer may predate it
		p.Streak.Count = 0
	}
	switch op.Action {
	case Delete:
		return CallDelete, p
	case Update:
		// A user's handler may have answered with a new id, which must not be lost.
		if op.Settling && p.Handle == "" && !op.RunsUserCode {
			return CallNothing, p
		}
		return CallUpdate, p
	}

	mayHaveBeenSent := op.Interrupted && p.Made == nil && (p.Phase == Sending || p.Phase == Finding)
	if mayHaveBeenSent {
		p.Born = op.LastCall
		if p.Born.IsZero() {
			p.Born = op.Called
		}
	}
	// Only AWS knows what became of a create that a dead slice, or another run, may have sent.
	mustAsk := op.Interrupted && p.Phase == Sending || op.Inquiry && p.Phase != Discarding
	if mustAsk && p.Handle == "" {
		p.Phase = Finding
	}
	switch p.Phase {
	case Finding:
		return CallFind, p
	case Finishing:
		return CallUpdate, p
	case Discarding:
		return CallDelete, p
	default:
		return CallCreate, p
	}
}
