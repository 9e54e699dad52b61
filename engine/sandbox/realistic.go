package sandbox

import (
	"time"

	"github.com/stackrun/stackrun/engine/sandbox/internal/realism"
)

// Realism has a sandbox play AWS as its documentation and others' records describe it: slow,
// stale, busy and strict. It is a model, and proves nothing about AWS itself.
type Realism struct {
	// Seed picks each lag and provisioning time from its range.
	Seed uint64
	// Now is the clock on which those pass. The default is real time.
	Now func() time.Time
	// Trusted lists the access keys whose calls meet none of it, in any account. See KeyIn.
	Trusted []string
}

func (a *account) startModel(o Realism) {
	if o.Now == nil {
		o.Now = time.Now
	}
	var trusted []string
	for _, name := range o.Trusted {
		trusted = append(trusted, name, KeyIn(a.id, name))
	}
	a.model = realism.New(a.route, o.Seed, o.Now, trusted)
	a.door = a.model.Serve
}

// playsHandlers reports whether the sandbox answers custom resources' requests itself. A
// deploy then sends them, and so meets the lag of their handlers' policies.
func (s *Sandbox) playsHandlers() bool { return s.options.Simulate && s.options.Realistic != nil }

// Refusals counts the calls that Options.Realistic has refused or whose answers it has changed, by
// cause: "IAM lag", "unseen", "still listed", "provisioning", "conflict", "throttle", "held name",
// "dependency", "repeat", "validation" and "read model".
func (s *Sandbox) Refusals() map[string]int {
	counts := map[string]int{}
	if s.options.Realistic == nil {
		return counts
	}
	for _, a := range s.allAccounts() {
		for cause, n := range a.model.Refusals() {
			counts[string(cause)] += n
		}
	}
	return counts
}
