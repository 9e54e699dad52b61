package run

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stackrun/stackrun/engine/internal/approval"
	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/job"
	"github.com/stackrun/stackrun/engine/internal/lease"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/policy"
	"github.com/stackrun/stackrun/engine/internal/runfiles"
	"github.com/stackrun/stackrun/engine/internal/runid"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

const defaultLockTimeout = 10 * time.Minute

// Direct hosts a job that this process carries out itself. What a pipeline keeps in S3 between
// handlers it keeps in memory, and writes there in the background, so that this delays nothing.
type Direct struct {
	service  *Service
	id       string
	job      job.Job
	assembly *assembly.Assembly
	// complete completes a waiting task of the state machine.
	complete func(token string, output []byte) error

	ctx                context.Context // ends with Close
	stop               func()
	cancelledElsewhere atomic.Bool // by `stackrun cancel`
	writes, marks      writeQueue

	mu         sync.Mutex
	run        events.Run
	latestPlan *plan.Plan
	place      *placing // nil if the run takes no part in the upload order
	reports    map[runfiles.LaneID]execute.Report
	renewals   map[string]renewal // by account
}

// renewal keeps a run's leases in one account.
type renewal struct {
	keeper *store.Keeper
	stop   func()
}

// Begin registers a direct run. The caller starts the state machine with its Payload, and closes it afterwards.
func (s *Service) Begin(ctx context.Context, j job.Job, complete func(token string, output []byte) error) (*Direct, error) {
	j = j.WithDefaults()
	if err := j.Check(); err != nil {
		return nil, err
	}
	opened, err := j.Open()
	if err != nil {
		return nil, err
	}
	now := s.inst.Now()
	first := events.Run{
		Version: events.RunVersion, ID: runid.Random(now), Status: events.Planning,
		Command: j.Request.Command, DryRun: j.Request.DryRun, StartedBy: s.inst.Caller, Started: now, Origin: j.Request.Origin,
	}
	d := &Direct{
		service: s, id: first.ID, job: j, assembly: opened, complete: complete,
		run: first, reports: map[runfiles.LaneID]execute.Report{}, renewals: map[string]renewal{},
	}
	d.ctx, d.stop = context.WithCancel(ctx)
	s.directs.Store(d.id, d)
	d.writes.inOrder(func() error {
		_, err := s.inst.Store.CreateRun(d.ctx, &first)
		return err
	})
	go s.watchForCancel(d.ctx, d.id, &d.cancelledElsewhere)
	return d, nil
}

// Payload is the state machine's input.
func (d *Direct) Payload() events.Payload { return events.Payload{Run: d.id} }

// Close gives the run's record. If the run was cut short, its leases are left to expire.
func (d *Direct) Close() *events.Run {
	d.stop()
	d.service.directs.Delete(d.id)
	if d.assembly != nil {
		_ = d.assembly.Close() // it was only read
	}
	return d.snapshot()
}

// change changes the record in memory, and gives a copy.
func (d *Direct) change(change func(*events.Run)) *events.Run {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(&d.run)
	return new(d.run)
}

func (d *Direct) snapshot() *events.Run { return d.change(func(*events.Run) {}) }

func (d *Direct) record(context.Context) (*events.Run, error)     { return d.snapshot(), nil }
func (d *Direct) lastRecord(context.Context) (*events.Run, error) { return d.snapshot(), nil }

func (d *Direct) updateRecord(_ context.Context, change func(*events.Run)) (*events.Run, error) {
	run := d.change(change)
	if run.Status != events.Planning { // its next status follows at once, and should not queue behind this write
		d.writes.inOrder(d.storeRecord)
	}
	return run, nil
}

// storeRecord writes the record as it is by now. Once that has ended, the store ignores the rest of the queue.
func (d *Direct) storeRecord() error {
	files, latest := d.service.inst.Store, d.snapshot()
	stored, err := files.LastRun(d.ctx, d.id)
	if upToDate := err == nil && stored.Status == latest.Status && stored.Digest == latest.Digest && stored.Waiting == latest.Waiting; upToDate {
		return nil
	}
	_, err = files.UpdateRun(d.ctx, d.id, func(stored *events.Run) { *stored = *latest })
	return err
}

// end writes the record beside the release, since the caller hears of the end only after both.
func (d *Direct) end(ctx context.Context, conclude func(*events.Run), release func() error) (*events.Run, error) {
	run, _ := d.updateRecord(ctx, conclude) // it cannot fail
	awaitMarks := sync.OnceFunc(func() {
		if err := d.marks.wait(); err != nil {
			d.warnLate(ctx, fault.New(fault.SupersedeFailed, "", "an older upload that waits may still be deployed over this run: %v", err))
		}
	})
	if d.hasLanes() { // their leases keep older uploads out until the marks do
		awaitMarks()
	}
	err := release()
	awaitMarks()
	if err != nil {
		return nil, err
	}
	if err := d.writes.wait(); err != nil {
		d.warnLate(ctx, fault.New(fault.RunRecordIncomplete, "", "the run's record was not stored in full: %v", err))
	}
	return run, nil
}

func (d *Direct) hasLanes() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.latestPlan != nil && len(d.latestPlan.Lanes) > 0
}

func (d *Direct) app(context.Context, *events.Run) (*plan.App, error) {
	return d.service.inst.App(d.assembly, d.job.Request), nil
}

func (d *Direct) savePlan(_ context.Context, p *plan.Plan) error {
	encoded, err := runfiles.EncodePlan(p)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.latestPlan = p
	d.writes.beside(func() error { return encoded.Save(d.ctx, d.service.inst.Store) })
	return nil
}

func (d *Direct) plan(context.Context, string) (*plan.Plan, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.latestPlan, nil
}

// parts gives none, as the lanes share the plan in memory.
func (*Direct) parts(*plan.Plan) ([]runfiles.EncodedPart, error) { return nil, nil }

func (d *Direct) saveReport(_ context.Context, lane runfiles.LaneID, report execute.Report) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reports[lane] = report
	return nil
}

func (d *Direct) report(_ context.Context, lane runfiles.LaneID) (execute.Report, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.reports[lane], nil
}

// policy gives none: the caller could call AWS itself.
func (*Direct) policy(context.Context) (*policy.Policy, error) { return nil, nil }

func (d *Direct) judge(_ *command.Scope, p *plan.Plan) (bool, error) {
	if len(p.Lanes) == 0 {
		return false, nil
	}
	c := d.service.commands[p.Request.Command]
	always := c.Confirms != nil && c.Confirms(p)
	atTerminal := d.job.Confirm != nil && c.ConfirmsAtTerminal != nil && c.ConfirmsAtTerminal(p)
	byChoice := d.job.AlsoAsk != nil && d.job.AlsoAsk(&p.Review)
	return !p.Request.DryRun && !p.Request.Yes && (always || atTerminal || byChoice), nil
}

// frozen goes on if the caller may not read the freezes. They are a courtesy here: the caller could call AWS itself.
func (d *Direct) frozen(ctx context.Context, _ *events.Run, p *plan.Plan) (string, error) {
	freeze, err := d.service.gate.Frozen(ctx, "", p)
	if cloud.Code(err) == "AccessDenied" {
		return "", nil
	}
	return freeze, err
}

// ask asks at the terminal.
func (d *Direct) ask(ctx context.Context, prompt events.Prompt, p *plan.Plan) error {
	in, inst := prompt.Payload, d.service.inst
	var answer events.Payload
	if d.job.Confirm == nil {
		refusal := fault.New(fault.ConfirmationRequired, "Pass --yes.",
			"this needs confirmation, and there is no terminal to ask at; nothing was changed")
		answer = events.Payload{Run: in.Run, Digest: in.Digest, Round: in.Round}
		answer, _ = endOnRefusal(ctx, d, answer, answer, refusal) // its record is in memory
	} else {
		approved := d.job.Confirm(&p.Review)
		decision := events.Decision{Approved: approved, By: inst.Caller, Digest: in.Digest, At: inst.Now()}
		d.change(func(run *events.Run) { run.Decisions = append(run.Decisions, decision) })
		answer = approval.Answer(in.Run, in.Round, approval.Verdict(decision))
	}
	output, err := json.Marshal(answer)
	if err != nil {
		return err
	}
	return d.complete(prompt.Token, output)
}

func (d *Direct) signals(context.Context) (signals, error) {
	return signals{cancelled: d.cancelled()}, nil
}

func (d *Direct) cancelled() bool {
	select {
	case <-d.job.Cancel:
		return true
	default:
		return d.cancelledElsewhere.Load()
	}
}

func (d *Direct) showPlan(review *events.Plan) {
	if d.job.Planned != nil {
		d.job.Planned(review)
	}
}

func (d *Direct) showWaiting(holder string) {
	if d.job.Waiting != nil {
		d.job.Waiting(holder)
	}
}

// announce has nobody to tell: the caller gets the record.
func (*Direct) announce(context.Context, *events.Run) {}

// Its caller has the outcome, and may have no right to the bus.
func (*Direct) publish(context.Context, *events.Run) {}

func (d *Direct) warn(ctx context.Context, warning *events.Problem) error {
	d.warnLate(ctx, warning)
	return nil
}

func (d *Direct) warnLate(_ context.Context, warning *events.Problem) {
	d.change(func(run *events.Run) { run.Warnings = append(slices.Clip(run.Warnings), *warning) })
}

// takePlace waits until the run has been confirmed and has its leases, unless it needs neither.
func (d *Direct) takePlace(_ context.Context, p placing) error {
	d.mu.Lock()
	d.place = &p
	d.mu.Unlock()
	if len(p.plan.Lanes) == 0 {
		d.startingLanes()
	}
	return nil
}

// startingLanes raises the marks beside the work. The leases keep older uploads out until that is done.
func (d *Direct) startingLanes() {
	d.mu.Lock()
	place := d.place
	d.mu.Unlock()
	if place == nil {
		return
	}
	d.writes.beside(func() error { place.previewTemplates(d.ctx, place.plan); return nil })
	d.marks.beside(func() error {
		result, err := place.raiseMarks(d.ctx)
		for _, warning := range result.warnings {
			d.warnLate(d.ctx, &warning)
		}
		return err
	})
}

func (*Direct) leaseLife() time.Duration { return lease.DirectLife }

func (*Direct) patience(tries int, request events.Request) (seconds int, giveUp bool) {
	timeout, err := time.ParseDuration(request.LockTimeout)
	if err != nil {
		timeout = defaultLockTimeout
	}
	return 1, time.Duration(tries)*time.Second > timeout
}

// startRenewing keeps the leases for as long as the run holds them, also between slices.
func (d *Direct) startRenewing(sh share, taken time.Time) {
	d.stopRenewing(sh)
	keeper := sh.leases.Keeper(d.id, sh.plan.Stacks(), d.leaseLife())
	keeper.Taken(taken)
	ctx, stop := context.WithCancel(d.ctx)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.renewals[sh.inst.Account] = renewal{keeper, stop}
	go keeper.Keep(ctx)
}

func (d *Direct) stopRenewing(sh share) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if r, started := d.renewals[sh.inst.Account]; started {
		r.stop()
	}
}

func (d *Direct) keeper(sh share) *store.Keeper {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.renewals[sh.inst.Account].keeper
}

// rest spends the whole pause, so that Ctrl-C can end it.
func (d *Direct) rest(ctx context.Context, pause time.Duration) time.Duration {
	over, tick := d.service.inst.Clock.After(pause), time.NewTicker(time.Second)
	defer tick.Stop()
	for !d.cancelled() {
		select {
		case <-over:
			return 0
		case <-ctx.Done():
			return 0
		case <-d.job.Cancel:
		case <-tick.C:
		}
	}
	return 0
}

func (*Direct) lanesAtOnce(context.Context, int) int { return installation.DefaultLanes }

func (d *Direct) equip(_ context.Context, env *execute.Env, work sliceWork) {
	d.mu.Lock()
	defer d.mu.Unlock()
	env.Leases, env.Cancelled, env.Observe = d.renewals[work.inst.Account].keeper, d.cancelled, d.job.Observe
	env.Delayed = func(op events.Operation) { // set even if nobody listens, as the executor otherwise logs
		if d.job.Delayed != nil {
			d.job.Delayed(op)
		}
	}
}
