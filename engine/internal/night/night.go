// Package night sweeps every stack of a pipeline's own account, and of the accounts that its policy names, as the
// nightly state machine orders it.
//
// A night has three steps. List deals the apps out to lanes, and stores that as the night's agenda. Each lane then
// visits its stacks in slices, and comes back to those that were busy. Digest records the night as a run.
// A visit takes no lease until it has something to write, so a night that finds nothing is in nobody's way.
// A lane first scrubs (visit.go), then looks for drift (drift.go). A visit works with its account's store, leases and roles,
// while the night's own files stay in the pipeline's bucket. So does the memory by which Digest tells new drift from old.
package night

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/notify"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/policy"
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
	notifier *notify.Notifier
}

// NewSweeper makes no call.
func NewSweeper(inst *installation.Installation, notifier *notify.Notifier) *Sweeper {
	return &Sweeper{inst, notifier}
}

// agendaVersion also stands for the lanes' progress. An agenda without a version knows only the own account.
// Version 3 added drift.
const agendaVersion = 3

// agenda is what a night is to examine.
type agenda struct {
	Version   int              `json:"version"`
	Mode      events.NightMode `json:"mode"`
	Execution string           `json:"execution"`
	Started   time.Time        `json:"started"`
	Lanes     [][]app          `json:"lanes"`
	// Accounts is empty if the night has only the own.
	Accounts []events.Account `json:"accounts,omitempty"`
	// Unlisted has a refusal without a stack for each account whose stacks are not known, or for a policy that cannot be read.
	Unlisted []events.ScrubResult `json:"unlisted,omitempty"`

	Drift events.DriftMode `json:"drift,omitempty"`
	// Ignore is the policy's as the night began. If that cannot be read, RulesUnknown says so, and no drift is looked for.
	Ignore       []policy.Ignore `json:"ignore,omitempty"`
	RulesUnknown *events.Problem `json:"rulesUnknown,omitempty"`
}

func (a agenda) scrubs() bool { return a.Mode != events.ScrubOff }

func (a agenda) looksForDrift() bool { return a.Drift.Checks() && a.RulesUnknown == nil }

// sites gives the accounts that have stacks, by id.
func (a agenda) sites() map[string]plan.Site {
	sites := map[string]plan.Site{}
	for _, visited := range slices.Concat(a.Lanes...) {
		sites[visited.Site.ID] = visited.Site
	}
	return sites
}

// app is an app's top-level stacks in one account. Those that no upload has claimed count as one app without a name.
type app struct {
	Name   string     `json:"name"`
	Stacks []state.ID `json:"stacks"`
	Site   plan.Site  `json:"site,omitzero"` // zero if the night has only the own account
}

// label has a result of one of the app's stacks say whose it is.
func (a app) label(result events.ScrubResult) events.ScrubResult {
	result.App, result.Account = a.Name, a.Site.ID
	return result
}

// stackRef tells apart the stacks that have one name in several accounts.
type stackRef struct {
	state.ID
	Account string `json:"account,omitempty"`
}

// progress is what a lane has done so far.
type progress struct {
	Done    []stackRef           `json:"done"`
	Results []events.ScrubResult `json:"results"`
	Checks  map[string]*check    `json:"checks,omitempty"` // by checkKey
}

// checkOf gives a stack's drift check, and adds it if it is new.
func (p *progress) checkOf(a app, root state.ID) *check {
	if p.Checks == nil {
		p.Checks = map[string]*check{}
	}
	key := checkKey(a, root)
	if p.Checks[key] == nil {
		p.Checks[key] = &check{Root: root}
	}
	return p.Checks[key]
}

func (p *progress) hasChecksLeft(a app) bool {
	return slices.ContainsFunc(a.Stacks, func(root state.ID) bool { return !p.Checks[checkKey(a, root)].done() })
}

// left lists an app's stacks that the lane has not scrubbed.
func (p *progress) left(a app) []state.ID {
	done := map[stackRef]bool{}
	for _, stack := range p.Done {
		done[stack] = true
	}
	return slices.DeleteFunc(slices.Clone(a.Stacks), func(id state.ID) bool { return done[stackRef{id, a.Site.ID}] })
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
	case tonight.Version > agendaVersion:
		return in, fault.New(fault.StateError, "Start the nightly state machine again.", "a later stackrun began run %q", in.Run)
	case found && in.Step == events.NightDigest:
		return s.digest(ctx, in.Run, tonight)
	case hasLane && in.Step == events.NightScrub:
		return s.slice(ctx, in, tonight)
	}
	return in, fault.New(fault.RunInvalid, "Start the nightly state machine again.", "run %q has no step %q in branch %d", in.Run, in.Step, in.Lane)
}
