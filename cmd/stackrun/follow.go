package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/events"
)

// follow shows the progress of a run that is carried out elsewhere, until it ends. If this
// process started the run, a signal cancels it.
func (c *cli) follow(ctx context.Context, e *engine.Engine, j *job, id string) (*events.Run, error) {
	const quickest, slowest = 50 * time.Millisecond, 2 * time.Second
	f := follower{cli: c, engine: e, job: j, progress: c.startProgress(), seen: map[operationKey]events.Outcome{}}
	defer f.progress.stop()
	var interrupted <-chan struct{}
	if c.drains.Load() {
		interrupted = c.interrupted
	}
	for pause := quickest; ; pause = min(pause*3/2, slowest) {
		run, err := e.Run(ctx, id)
		if err == nil {
			err = f.show(ctx, run)
		}
		if err != nil || run.Status.Ended() {
			return run, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-interrupted:
			interrupted, pause = nil, quickest
			var refusal *events.Problem
			if err := e.Cancel(ctx, id); err != nil && (!errors.As(err, &refusal) || refusal.Code != "RUN_ENDED") {
				return nil, problem("CANCEL_FAILED", "An approver can stop it: stackrun cancel "+id+c.target.repeated(), "run %s goes on, since it could not be cancelled: %v", id, err)
			}
		case <-time.After(pause):
		}
	}
}

type operationKey struct {
	resource resourceKey
	action   string
	started  int64
}

// follower shows what is new in each look at a run.
type follower struct {
	*cli
	engine   *engine.Engine
	job      *job
	progress *progress

	planned, asked string // what was last shown
	seen           map[operationKey]events.Outcome
}

func (f *follower) show(ctx context.Context, run *events.Run) error {
	f.progress.among(run.Accounts)
	// What earlier waves did goes before the plan of this one.
	f.showOperations(run, func(op events.Operation) bool { return op.Wave > 0 && op.Wave < run.Wave })
	if run.Digest != f.planned {
		plan, err := f.engine.Review(ctx, run)
		if err != nil {
			return err
		} else if plan != nil { // it may be stored just after the record
			if f.planned = run.Digest; f.job.Planned != nil {
				f.job.Planned(plan)
			}
			f.job.Request.DryRun = run.DryRun
			f.progress.say(func() {
				f.showWave(plan, run.Waves)
				f.showPlan(f.job, plan)
			})
		}
	}
	wait := fmt.Sprint(run.Digest, len(run.Decisions)) // one plan may need several approvers
	if run.Status == events.AwaitingApproval && wait != f.asked {
		f.asked = wait
		f.progress.say(func() { f.showQuestion(run) })
	}
	f.progress.waiting(run.Waiting)
	f.showOperations(run, func(events.Operation) bool { return true })
	return nil
}

func (f *follower) showQuestion(run *events.Run) {
	f.log.Question(run)
	f.log.Linef("Waiting for approval until %s. To read the plan, and to answer:", stamp(run.Expires))
	f.log.Linef("  stackrun runs show %s%s", run.ID, f.target.repeated())
	thisWave := ""
	if len(run.Waves) > 1 { // a late answer must not count for the next wave
		thisWave = " --digest " + run.Digest
	}
	for _, command := range []string{"approve", "reject"} {
		f.log.Linef("  stackrun %s %s%s%s", command, run.ID, thisWave, f.target.repeated())
	}
}

// showOperations shows those of the wanted operations that are new, or have moved on.
func (f *follower) showOperations(run *events.Run, wanted func(events.Operation) bool) {
	for _, op := range run.Operations {
		if key := (operationKey{resourceOf(op), op.Action, op.Started.UnixNano()}); wanted(op) && f.seen[key] != op.Outcome {
			f.seen[key] = op.Outcome
			f.progress.observe(op)
		}
	}
}

// repeated is the flags that another command needs in order to reach the same runs.
func (t target) repeated() (flags string) {
	for _, flag := range [][2]string{{"pipeline", t.pipeline}, {"state-bucket", t.stateBucket}, {"region", t.region}, {"profile", t.profile}, {"role-arn", t.role}} {
		if flag[1] != "" {
			flags += " --" + flag[0] + " " + flag[1]
		}
	}
	return flags
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }
