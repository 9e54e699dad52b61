// Package night sweeps every stack of an installation, as the nightly state machine orders it.
//
// A night has three steps. List deals the apps out to lanes, and stores that as the night's agenda. Each lane then
// visits its stacks in slices, and comes back to those that were busy. Digest records the night as a run.
// A visit takes no lease until it has something to write, so a night that finds nothing is in nobody's way.
// What a visit does is scrub, in visit.go.
package night

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/lease"
	"github.com/stackrun/stackrun/engine/internal/notify"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

const (
	// A slice adds 9 events to the execution's history, and a lane that is throttled and fails about 50. With
	// these bounds that stays under Step Functions' 25,000, however many apps there are.
	maxLanes  = 100
	maxSlices = 2000 // of all lanes together

	lanesAtOnce = installation.LanesOfANewAccount // nobody waits for the night
)

// Sweeper carries out the nights of one installation.
type Sweeper struct {
	inst     *installation.Installation
	leases   *lease.Manager
	notifier *notify.Notifier
}

// NewSweeper makes no call.
func NewSweeper(inst *installation.Installation, notifier *notify.Notifier) *Sweeper {
	return &Sweeper{inst, lease.NewManager(inst), notifier}
}

// agenda is what a night is to examine.
type agenda struct {
	Mode      events.NightMode `json:"mode"`
	Execution string           `json:"execution"`
	Started   time.Time        `json:"started"`
	Lanes     [][]app          `json:"lanes"`
}

// app is an app's top-level stacks. Those that no upload has claimed count as one app without a name.
type app struct {
	Name   string     `json:"name"`
	Stacks []state.ID `json:"stacks"`
}

// progress is what a lane has done so far.
type progress struct {
	Done    []state.ID           `json:"done"`
	Results []events.ScrubResult `json:"results"`
}

// left lists an app's stacks that the lane has not done.
func (p progress) left(a app) []state.ID {
	done := map[state.ID]bool{}
	for _, id := range p.Done {
		done[id] = true
	}
	return slices.DeleteFunc(slices.Clone(a.Stacks), func(id state.ID) bool { return done[id] })
}

func agendaKey(run string) string { return store.RunKey(run, "night.json") }

func progressKey(run string, lane int) string {
	return store.RunKey(run, fmt.Sprintf("night/%d.json", lane))
}

// Step carries out one step of a night.
func (s *Sweeper) Step(ctx context.Context, in events.Night) (events.Night, error) {
	if in.Step == events.NightList {
		return s.list(ctx, in)
	}
	var tonight agenda
	found, err := s.inst.Store.GetJSON(ctx, agendaKey(in.Run), &tonight)
	hasLane := in.Lane >= 0 && in.Lane < len(tonight.Lanes)
	switch {
	case err != nil:
		return in, err
	case found && in.Step == events.NightDigest:
		return s.digest(ctx, in.Run, tonight)
	case hasLane && in.Step == events.NightScrub:
		return s.slice(ctx, in, tonight)
	}
	return in, fault.New(fault.RunInvalid, "Start the nightly state machine again.", "run %q has no step %q for lane %d", in.Run, in.Step, in.Lane)
}
