package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// maxRounds bounds how often a run plans again because its stacks keep changing.
const maxRounds = 200

// Plan works out a run's steps, and answers whether it needs approval, a lock, or nothing.
func (e *Engine) Plan(ctx context.Context, in events.Payload) (events.Payload, error) {
	out, err := e.plan(ctx, in)
	return e.ending(ctx, in, out, err)
}

func (e *Engine) plan(ctx context.Context, in events.Payload) (events.Payload, error) {
	out := events.Payload{Run: in.Run, Digest: in.Digest, Round: in.Round + 1, Tries: in.Tries, Next: events.NextFinish}
	if out.Round > maxRounds {
		return out, fault.New("LOCK_ERROR", "Run again when fewer runs compete.", "its stacks changed under it %d times", maxRounds)
	}
	run, err := e.current(ctx, in.Run)
	if err != nil {
		return out, err
	}
	app, err := e.app(ctx, run)
	if err != nil {
		return out, err
	}
	s := &survey{Engine: e, ctx: ctx, run: run, app: app, world: e.world(ctx, e.planning, app.Request)}
	p, err := s.plan()
	if errors.Is(err, errSuperseded) {
		out.Outcome = events.Superseded
		return out, nil
	} else if err != nil {
		return out, err
	}
	p.Approval = len(p.Lanes) > 0 && !p.Provisional && !p.Request.DryRun && e.needsApproval(run, p)
	p.Review.Digest = p.Sum()
	out.Digest = p.Review.Digest

	_, simulated := s.world.Notes()
	err = store.All(
		func() error { return e.savePlan(ctx, p) },
		func() (err error) {
			run, err = e.record(ctx, in.Run, func(run *events.Run) {
				run.Command, run.DryRun, run.Simulated = p.Request.Command, p.Request.DryRun, simulated
				if !p.Provisional && run.Status != events.Running { // a late duplicate must not hide the plan that runs
					run.Digest = out.Digest
				}
			})
			return err
		})
	if err != nil {
		return out, err
	}
	if d := e.direct(in.Run); d != nil && d.job.Planned != nil && !p.Provisional && in.Digest != out.Digest {
		d.job.Planned(&p.Review)
	}
	switch {
	case len(p.Lanes) == 0 || p.Request.DryRun:
	case p.Approval && !slices.ContainsFunc(run.Decisions, func(d events.Decision) bool { return d.Approved && d.Digest == out.Digest }):
		out.Next, out.WaitSeconds = events.NextApprove, int(max(e.config.ApprovalTimeout/time.Second, 1))
	default:
		out.Next = events.NextLock
	}
	return out, nil
}

func (e *Engine) needsApproval(run *events.Run, p *plan.Plan) bool {
	if run.Upload != nil {
		return e.config.Approval == ApproveAlways || e.config.Approval == ApproveDestructive && len(p.Review.Destructive) > 0
	}
	r := p.Request
	if r.Yes || r.Command == events.Scrub || r.Force && r.Command != events.Import {
		return false
	}
	return r.Command != events.Deploy || slices.ContainsFunc(p.Review.All(), func(s events.StackPlan) bool {
		return slices.ContainsFunc(s.Changes, func(c events.Change) bool { return c.Replacement == events.Recreated })
	})
}

// Preview plans a job and stores nothing. What a deploy would refuse comes back as a warning.
func (e *Engine) Preview(ctx context.Context, job Job) (*events.Plan, error) {
	job.Request.Command, job.Request.DryRun = cmp.Or(job.Request.Command, events.Deploy), true
	if err := plan.CheckRequest(job.Request); err != nil {
		return nil, err
	}
	opened, err := job.open()
	if err != nil {
		return nil, err
	} else if opened != nil {
		defer opened.Close() //nolint:errcheck // it is only read
	}
	s := &survey{Engine: e, ctx: ctx, run: &events.Run{}, app: e.newApp(opened, job.Request), world: e.world(ctx, e.planning, job.Request), preview: true}
	p, err := s.plan()
	if err != nil {
		return nil, err
	}
	return &p.Review, nil
}

// survey gathers what one plan is made from.
type survey struct {
	*Engine
	ctx     context.Context
	run     *events.Run
	app     *plan.App
	world   *lookup.World
	preview bool

	mu       sync.Mutex
	busy     []state.ID
	unowned  []state.ID
	warnings []events.Problem
}

var (
	errSuperseded = errors.New("a newer upload of these stacks has arrived")
	errBusy       = errors.New("a stack is busy")
)

func (s *survey) plan() (*plan.Plan, error) {
	command, ok := commands[s.app.Request.Command]
	if !ok {
		return nil, fault.New("USAGE_ERROR", "", "there is no command %q", s.app.Request.Command)
	}
	p, err := command(s)
	if errors.Is(err, errBusy) {
		slices.SortFunc(s.busy, state.ID.Compare)
		p, err = plan.Assemble(plan.Input{Run: s.run.ID, Request: s.app.Request}, []plan.Lane{{Stacks: s.busy}}, events.Plan{}), nil
		p.Provisional = true
	}
	if err != nil {
		return nil, err
	}
	noted, _ := s.world.Notes()
	s.warnings = append(s.warnings, noted...)
	p.Incidental = lookup.Incidental(noted)
	slices.SortFunc(s.warnings, func(a, b events.Problem) int { return strings.Compare(a.Error(), b.Error()) }) // for a stable digest
	p.Review.Warnings = append(p.Review.Warnings, s.warnings...)
	if slices.ContainsFunc(p.Stacks(), func(id state.ID) bool { return slices.Contains(s.unowned, id) }) {
		p.Review.Destructive = append(p.Review.Destructive, "claims a stack that has state already")
	}
	if u := s.run.Upload; u != nil {
		p.Source = fmt.Sprintf("s3://%s/%s version %q etag %s", u.Bucket, u.Key, u.Version, u.ETag)
	}
	return p, nil
}

func (s *survey) warn(p *events.Problem, id state.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.Stack = id.Name
	s.warnings = append(s.warnings, *p)
}

// input reads the state of the selected stacks. expected gives the nested stacks that one
// may have without a row in its state. It gives errBusy if state cannot be trusted yet.
func (s *survey) input(stacks []state.ID, expected func(state.ID) []state.ID) (plan.Input, error) {
	in := plan.Input{Run: s.run.ID, Request: s.app.Request, Stacks: stacks, States: map[state.ID]state.Tree{}, Facts: s.world, Preview: s.preview}
	errs := make([]error, len(stacks))
	_ = store.Each(stacks, func(i int, id state.ID) error {
		var nested []state.ID
		if expected != nil {
			nested = expected(id)
		}
		var tree state.Tree
		tree, errs[i] = s.read(id, nested)
		s.mu.Lock()
		defer s.mu.Unlock()
		in.States[id] = tree
		return nil
	})
	switch err := errors.Join(errs...); {
	case errors.Is(err, errSuperseded):
		return in, errSuperseded
	case err == nil && len(s.busy) > 0:
		return in, errBusy
	default:
		return in, err
	}
}

// read gives a stack's state as it is once its lease has been seen to be free.
func (s *survey) read(id state.ID, nested []state.ID) (tree state.Tree, err error) {
	var lease store.Lease
	var foreign string
	var journal store.Object
	err = store.All(
		func() (err error) { lease, err = s.queueUp(id); return },
		func() error { tree, _ = s.store.Tree(s.ctx, id, nested...); return nil }, // a failure repeats below
		func() (err error) { foreign, err = s.store.ForeignHolder(s.ctx, id, s.now()); return },
		func() (err error) {
			journal, err = s.store.Get(s.ctx, s.store.Beside(id, "rollback-journal.json"))
			return
		})
	switch busy := lease.Busy() || foreign != ""; {
	case err != nil:
		return nil, err
	case busy && s.app.Request.DryRun:
		s.warn(fault.New("STATE_UNSETTLED", "", "another run holds it or was cut short, so its state may be behind"), id)
	case busy:
		s.mu.Lock()
		defer s.mu.Unlock()
		s.busy = append(s.busy, id)
		return nil, nil
	}
	if journal.ETag != "" {
		s.warn(fault.New("FOREIGN_JOURNAL", "Finish that with cdkd, or check the stack with `stackrun drift`.", "cdkd left a rollback journal, which is not replayed"), id)
	}
	if !lease.Vouches(tree) {
		tree, err = s.store.Tree(s.ctx, id, nested...)
	}
	if err == nil {
		err = s.store.Unmask(s.ctx, tree)
	}
	if err != nil || s.run.Upload == nil || lease.App != "" || s.app.Request.DryRun {
		return tree, err
	}
	if len(tree) > 0 { // it is claimed only once a person has agreed
		s.mu.Lock()
		defer s.mu.Unlock()
		s.unowned = append(s.unowned, id)
	} else if s.app.Request.Command == events.Deploy {
		err = s.claim(s.ctx, id, s.run.App)
	}
	return tree, err
}

func (e *Engine) claim(ctx context.Context, id state.ID, app string) error {
	if ours, err := e.store.Claim(ctx, id, app); ours || err != nil {
		return err
	}
	return notOurs(id, "another app")
}

func notOurs(id state.ID, owner string) error {
	p := fault.New("STACK_OWNED_BY_OTHER_APP", "Upload to that app's folder, or give the stack another name.", "it belongs to %s", owner)
	p.Stack = id.Name
	return p
}

// mark orders a run among the others of its stacks: by time, and then by S3's sequencer. It
// is empty for a run that takes no part in that order.
func mark(run *events.Run, request events.Request) string {
	if request.DryRun || request.Command != events.Deploy && request.Command != events.Destroy {
		return ""
	}
	text := run.Started.UTC().Format(time.RFC3339)
	if run.Upload != nil {
		const width = 64
		text += " " + strings.Repeat("0", max(0, width-len(run.Upload.Sequencer))) + strings.ToUpper(run.Upload.Sequencer) + " " + run.ID
	}
	return text
}

// queueUp raises a stack's mark and gives its lease. A person at a terminal is never superseded.
func (s *survey) queueUp(id state.ID) (lease store.Lease, err error) {
	mine, raised := mark(s.run, s.app.Request), false
	if mine == "" {
		lease, err = s.store.Lease(s.ctx, id)
	} else {
		lease, raised, err = s.store.RaiseMark(s.ctx, id, mine, s.run.ID, s.run.App)
	}
	switch {
	case err != nil:
	case s.run.Upload != nil && lease.App != "" && lease.App != s.run.App:
		err = notOurs(id, fmt.Sprintf("the app %q", lease.App))
	case s.run.Upload != nil && mine != "" && !raised:
		err = errSuperseded
	case raised && lease.MarkRun != s.run.ID && strings.Contains(lease.Mark, " "):
		if err := s.supersede(s.ctx, lease.MarkRun, s.run.ID); err != nil {
			s.warn(fault.New("SUPERSEDE_FAILED", "", "run %s still shows as waiting, but can no longer be deployed: %v", lease.MarkRun, err), id)
		}
	}
	return lease, err
}
