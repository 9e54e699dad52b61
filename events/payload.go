package events

// Next is a handler's answer to what the run needs now. The state machine maps it to a state.
type Next string

// The answers.
const (
	NextPlan     Next = "plan"
	NextApprove  Next = "approve"
	NextLock     Next = "lock"
	NextSettle   Next = "settle"
	NextApply    Next = "apply"
	NextRecreate Next = "recreate"
	NextChildren Next = "children"
	NextRollback Next = "rollback"
	NextImport   Next = "import"
	NextScrub    Next = "scrub"
	NextFinish   Next = "finish"
	// NextAdvance has a run's lanes go in passes, with a look between two at which may go on.
	NextAdvance Next = "advance"
	// NextHold is the answer of a lane that sits a pass out.
	NextHold Next = "hold"
	// NextBake is the pause before another look at a wave's alarms.
	NextBake Next = "bake"
	// NextAnnounce has people told that a bake has begun or passed.
	NextAnnounce Next = "announce"
)

// Payload passes between the states of a run. It holds ids, counters and the digest;
// everything else is in the state bucket.
type Payload struct {
	Run    string `json:"run"`
	Digest string `json:"digest,omitempty"`
	Round  int    `json:"round,omitempty"` // how often the run has planned
	Tries  int    `json:"tries,omitempty"` // how often it has found a lease busy
	Wave   int    `json:"wave,omitempty"`  // which wave to plan, once the first has ended
	Next   Next   `json:"next,omitempty"`
	// WaitSeconds is the pause before Next, or for NextApprove how long a person may take.
	WaitSeconds int `json:"waitSeconds"`

	Lanes []Lane `json:"lanes,omitempty"`
	// Aside has the lanes that sit the present pass out, as they have ended or are on hold.
	Aside       []Lane `json:"aside,omitempty"`
	Concurrency int    `json:"concurrency,omitempty"` // lanes at once
	// Bake is set while the lanes of a wave that bakes run.
	Bake *Baking `json:"bake,omitempty"`
	// Outcome ends the run without applying anything: rejected, expired and the like.
	// Finish answers with the run's status, which is planning if another wave follows.
	Outcome Status  `json:"outcome,omitempty"`
	Caught  *Caught `json:"caught,omitempty"`
}

// Lane is the payload inside the Map: one group of stacks that depend on each other.
type Lane struct {
	Run         string  `json:"run,omitempty"`
	Digest      string  `json:"digest,omitempty"`
	Part        string  `json:"part,omitempty"` // the hash of the lane's part of the plan, if that is stored apart
	Round       int     `json:"round,omitempty"`
	Lane        int     `json:"lane"`
	Slice       int     `json:"slice,omitempty"`
	Next        Next    `json:"next"`
	WaitSeconds int     `json:"waitSeconds"`
	Caught      *Caught `json:"caught,omitempty"`
	// Bake is set for the first slice after the lane has been held at a bake.
	Bake BakeEnd `json:"bakeEnd,omitempty"`
}

// Caught is an error that a state's Catch took, as Step Functions writes it.
type Caught struct {
	Error string `json:"Error"`
	Cause string `json:"Cause"`
}

// Prompt is the input of the promptwait handler. The task's result is a Payload.
type Prompt struct {
	Token   string  `json:"token"`
	Payload Payload `json:"payload"`
}

// Upload is one version of an object in the inbox.
type Upload struct {
	Bucket    string `json:"bucket"`
	Key       string `json:"key"`
	Version   string `json:"version,omitempty"`
	ETag      string `json:"etag,omitempty"`
	Size      int64  `json:"size"`
	Sequencer string `json:"sequencer,omitempty"`
}
