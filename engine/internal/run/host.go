package run

import (
	"context"
	"time"

	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/policy"
	"github.com/stackrun/stackrun/engine/internal/runfiles"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// host is where one run is carried out. *Direct and pipeline are the two.
type host interface {
	files
	people
	leaseholder
}

// files is what passes from one state of a run to the next.
type files interface {
	// record reads the run's record. lastRecord may be stale, and is for what never changes in it.
	record(ctx context.Context) (*events.Run, error)
	lastRecord(ctx context.Context) (*events.Run, error)
	// updateRecord changes nothing once the run has ended.
	updateRecord(ctx context.Context, change func(*events.Run)) (*events.Run, error)
	// end enters the end of the run or of a wave in the record, and has the leases released before anyone can act on that.
	end(ctx context.Context, conclude func(*events.Run), release func() error) (*events.Run, error)

	// app opens the run's request and its assembly, which a direct run may lack.
	app(ctx context.Context, run *events.Run) (*plan.App, error)
	savePlan(ctx context.Context, p *plan.Plan) error
	plan(ctx context.Context, digest string) (*plan.Plan, error)
	// parts are those that savePlan has stored, by lane. Without any, each lane reads the whole plan.
	parts(p *plan.Plan) ([]runfiles.EncodedPart, error)
	saveReport(ctx context.Context, lane runfiles.LaneID, report execute.Report) error
	report(ctx context.Context, lane runfiles.LaneID) (execute.Report, error)
}

// people is how a run asks and tells those who care about it.
type people interface {
	// policy is the one that limits the run, or nil.
	policy(ctx context.Context) (*policy.Policy, error)
	// judge says whether a plan needs approval, and may add to its review why. It refuses one that is denied.
	judge(scope *command.Scope, p *plan.Plan) (needsApproval bool, err error)
	// frozen says which freeze holds the plan back, or is empty.
	frozen(ctx context.Context, run *events.Run, p *plan.Plan) (string, error)
	// ask sees to it that the prompt's task is completed, now or later.
	ask(ctx context.Context, prompt events.Prompt, p *plan.Plan) error
	// signals reads what people have said to the run.
	signals(ctx context.Context) (signals, error)

	showPlan(review *events.Plan)
	showWaiting(holder string)
	// announce shows a new status. It cannot fail a run.
	announce(ctx context.Context, run *events.Run)
	// publish tells programs of a run that has ended, once. It cannot fail a run.
	publish(ctx context.Context, run *events.Run)
	// warn adds a warning to the run's record.
	warn(ctx context.Context, warning *events.Problem) error
	// warnLate is for what goes wrong once the outcome is settled.
	warnLate(ctx context.Context, warning *events.Problem)
}

// signals is what people have said to a run.
type signals struct {
	cancelled bool
	// verdict is an answer that the record may not have yet, or nil. round is the round that it answers, or zero.
	verdict *store.Verdict
	round   int
}

// leaseholder is how a run waits for its leases, keeps them, and uses them.
type leaseholder interface {
	// takePlace has the run enter the upload order. It may give command.ErrSuperseded or errStale.
	takePlace(ctx context.Context, p placing) error
	// startingLanes says that nothing can refuse the run any more.
	startingLanes()

	leaseLife() time.Duration
	// patience gives the pause before another try for the leases, or says to give up.
	patience(tries int, request events.Request) (seconds int, giveUp bool)
	startRenewing(sh share, taken time.Time)
	stopRenewing(sh share)
	// keeper renews a share's leases while no slice does.
	keeper(sh share) *store.Keeper
	// rest spends what it can of a pause in a bake, and gives the part that is left to a Wait state.
	rest(ctx context.Context, pause time.Duration) time.Duration
	// lanesAtOnce is how many of so many lanes may run at once, where the request does not say.
	lanesAtOnce(ctx context.Context, lanes int) int
	// equip gives a slice its keeper of leases, and its ways to be cancelled and observed, until ctx ends.
	equip(ctx context.Context, env *execute.Env, work sliceWork)
}

// sliceWork describes a slice to its host.
type sliceWork struct {
	share
	stacks    []state.ID
	writing   bool // it changes the stacks, and does not only settle their journals
	cancelled bool
}
