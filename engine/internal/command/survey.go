package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// ErrSuperseded ends the planning of an upload that is no longer the newest.
var ErrSuperseded = errors.New("a newer upload of these stacks has arrived")

// errBusy ends a planner early, and has the run queue with a provisional plan.
var errBusy = errors.New("a stack is busy")

// Survey gathers what one account's plan is made from.
type Survey struct {
	Ctx          context.Context
	Installation *installation.Installation
	App          *plan.App
	World        *lookup.World
	// Run is the run's record. It is empty if there is no run, as in a preview.
	Run *events.Run
	// Preview turns what a deploy would refuse into warnings.
	Preview bool
	// Again says that the run has made a plan before.
	Again bool
	// Bakes says that the stacks are those of a wave that bakes.
	Bakes bool
	// Unclaimed are the stacks of an upload that have state, and belong to no app.
	Unclaimed []state.ID
	// Leases has the lease of each stack that has been read, as it was then.
	Leases map[state.ID]store.Lease

	command Command
	holders []holder
	// unreached says why the run cannot work in the account, for a command that goes on without it.
	unreached *events.Problem

	mu       sync.Mutex
	busy     []state.ID // stacks whose state cannot be trusted yet
	warnings []events.Problem
	// claimants has, for each stack that has been read, the readers whose claims on it count.
	claimants map[state.ID][]state.ID
	trees     map[state.ID]state.Tree // of the stacks that Input has read
	cdkdMoves func() ([]cdkdMove, error)
}

// newSurvey makes no call. app is as it is deployed to inst's account.
func (c *Scope) newSurvey(inst *installation.Installation, app *plan.App) *Survey {
	s := &Survey{
		Ctx: c.Ctx, Installation: inst, App: app, World: inst.ReadOnlyWorld(c.Ctx, app.Request),
		Run: c.Run, Preview: c.Preview, Again: c.Again, Bakes: c.bakes(), command: c.Command,
		Leases: map[state.ID]store.Lease{}, claimants: map[state.ID][]state.ID{}, trees: map[state.ID]state.Tree{},
	}
	s.cdkdMoves = sync.OnceValues(s.readCdkdMoves)
	return s
}

// target is the account's id, unless it is the run's own.
func (s *Survey) target() string {
	if s.Installation == s.Installation.Home() {
		return ""
	}
	return s.Installation.Account
}

// plan runs the command's planner, and adds what the survey noticed on the way.
func (s *Survey) plan() (*plan.Plan, error) {
	s.World.WatchProducers = s.command.Deploys
	p, err := s.heedNeighbours(s.command.Plan(s))
	if err == nil {
		err = s.refuseUnwritable(p)
	}
	switch {
	case errors.Is(err, errBusy):
		p = s.provisionalPlan()
	case err != nil:
		addPathsTo(err, s.App.Paths(s.trees).Path)
		return nil, err
	}

	s.warnOfOwners(&p.Review)
	noted, _ := s.World.Notes()
	p.Incidental = lookup.Incidental(slices.Concat(noted, p.Review.Warnings))
	warnings := slices.Concat(s.warnings, noted)
	slices.SortFunc(warnings, func(a, b events.Problem) int { return strings.Compare(a.Error(), b.Error()) }) // for a stable digest
	p.Review.Warnings = append(p.Review.Warnings, warnings...)
	p.AddPaths(s.App.Paths(s.trees))

	for _, id := range p.Stacks() {
		if slices.Contains(s.Unclaimed, id) {
			p.Review.AddFinding(events.PlanFinding{Kind: events.ClaimsStack, Stack: id.Name})
		}
	}
	if u := s.Run.Upload; u != nil {
		p.Source = fmt.Sprintf("s3://%s/%s version %q etag %s", u.Bucket, u.Key, u.Version, u.ETag)
	}
	return p, nil
}

// provisionalPlan has no steps. It only names the stacks to queue for.
func (s *Survey) provisionalPlan() *plan.Plan {
	slices.SortFunc(s.busy, state.ID.Compare)
	p := plan.Assemble(plan.Input{Run: s.Run.ID, Request: s.App.Request}, []plan.Lane{{Stacks: s.busy}}, events.Plan{})
	p.Provisional = true
	return p
}

// fromUpload also holds for a night's revert, which is held to all the same limits.
func (s *Survey) fromUpload() bool { return s.Run.ActsForApp() }

func (s *Survey) warn(id state.ID, p *events.Problem) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.Stack = id.Name
	s.warnings = append(s.warnings, *p)
}

// add appends to one of the survey's lists of stacks.
func (s *Survey) add(list *[]state.ID, id state.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*list = append(*list, id)
}
