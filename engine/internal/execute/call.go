package execute

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/execute/operation"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// longestCall ends a provider's call that keeps AWS talking without getting anywhere.
const longestCall = 15 * time.Minute

// call is one call to a provider on behalf of an operation. Package operation decides what it
// is, and what follows from it.
type call struct {
	*lane
	op       *openOperation
	progress Progress      // the operation's, as this call changes it
	was      *state.Record // what state has in the operation's place
	subject  *state.Record // the resource that the call is about
	provider resource.Provider
	facts    operation.Facts
	request  resource.Request
	warnings []events.Problem
}

// advance makes one provider call and journals what follows from it.
func (l *lane) advance(ctx context.Context, op *openOperation) (delay, error) {
	c := l.newCall(op)
	if c.subject == nil { // its record went with its parent
		c.end(events.Done, nil)
		return delay{}, nil
	}
	journal, intent := l.journalOf(op.Stack).journal, op.needsDurable
	if mayReadFirst := op.Action == remove && c.facts.Stepwise; mayReadFirst {
		go journal.Sync(intent) //nolint:errcheck // the guard of its first change gets the error
	} else if err := journal.Sync(intent); err != nil {
		return delay{}, err
	}
	method, progress := operation.Prepare(c.facts, op.Progress)
	c.progress = progress
	if method == operation.CallNothing {
		c.failUpdate(nil)
		return delay{}, nil
	}
	parent := parentOf(op.Stack, c.subject)
	admitted := l.writers.admit(parent, op.step)
	if !admitted {
		return delay{parent: parent}, nil
	}
	result, err := c.send(ctx, method)
	if handlerAtWork := !c.facts.Stepwise && result.Handle != ""; !handlerAtWork {
		l.writers.leave(parent, op.step)
	}
	if err != nil {
		if err := cmp.Or(l.background.Err(), l.entitled(l.journalOf(op.Stack))); err != nil {
			return delay{}, err
		}
	}
	return delay{pause: c.conclude(result, err)}, nil
}

func (l *lane) newCall(op *openOperation) *call {
	c := &call{lane: l, op: op, progress: op.Progress, was: l.get(op.Stack, state.Resources, op.LogicalID), subject: op.Record}
	if op.Action == remove {
		c.was = cmp.Or(op.Record, l.get(op.Stack, op.Part, op.Slot))
		c.subject = c.was
	}
	if op.Remakes {
		c.was = nil
	}
	if op.HandOver.Back {
		if c.was = l.get(op.Stack, op.Part, op.Slot); c.was == nil {
			c.subject = nil
		}
	}
	if c.subject == nil {
		return c
	}
	var traits resource.Traits
	c.provider, traits = l.World.Provider(c.subject)
	c.facts = operation.Facts{
		Action: op.Action, Token: op.Token, Started: op.Started, Called: l.Clock.Now(),
		Stepwise: traits.Stepwise, RunsUserCode: traits.RunsUserCode,
		Inquiry: op.Action == create && (op.Ask || l.settling), Settling: l.settling,
		Interrupted: op.interrupted, LastCall: op.lastCall, ReusesName: op.Reuse,
		Timing: c.subject.Facts().Timing(),
	}
	if c.subject.Wrapped() {
		c.facts.Timing.Limit = catalog.WrapperLimit
	}
	c.facts.Limit, c.facts.WarnAfter = limits(l.Plan.Request, c.subject.Type, c.facts)
	return c
}

// send calls the provider.
func (c *call) send(ctx context.Context, method operation.Method) (resource.Result, error) {
	j, intent := c.journalOf(c.op.Stack), c.op.needsDurable
	guard := func() error {
		if err := j.journal.Sync(intent); err != nil {
			return err
		}
		return c.entitled(j)
	}
	ctx, cancel := context.WithTimeout(cloud.WithGuard(ctx, guard), longestCall)
	defer cancel()
	c.request = c.newRequest()
	switch method {
	case operation.CallFind:
		return c.World.Recover(ctx, c.provider, c.request)
	case operation.CallDelete:
		return c.World.Call(ctx, c.provider.Delete, c.request, false)
	case operation.CallUpdate:
		return c.World.Call(ctx, c.provider.Update, c.request, true)
	default:
		return c.World.Call(ctx, c.provider.Create, c.request, true)
	}
}

func (c *call) newRequest() resource.Request {
	op, p := c.op, c.progress
	r := c.World.Request(op.Stack, op.LogicalID, c.subject, op.Waived...)
	r.Cloud, r.Token, r.Started, r.Now = c.Cloud.In(op.Stack.Region), op.Token, op.Started, c.facts.Called
	r.StackID = c.storedIdentity(op.Stack).StackID(op.Stack, c.Cloud.Account)
	r.Attempt, r.Handle, r.Resumed = p.Attempt, p.Handle, p.Resumed
	r.Options = resource.Options{
		NoWait: c.Plan.Request.NoWait, FullWait: c.Plan.Request.FullWait,
		RemoveProtection: op.RemoveProtection, Empty: op.Empty, FinalSnapshot: op.Snapshot,
	}
	if c.facts.RunsUserCode && p.Tries > 0 {
		r.Started = cmp.Or(p.Accepted, r.Now) // each attempt gets the whole ServiceTimeout
		if p.Streak.Cause == operation.AccessLag && p.Phase == operation.Sending {
			r.StaleFunctions = c.functionsUsedBy(op.Stack, c.subject)
		}
	}
	switch op.Action {
	case create:
		r.Replacing = c.was != nil
		r.Resend = p.Phase == operation.Finishing || p.Handle != "" && p.Tries > 0
		if p.Made != nil && p.Phase != operation.Finding {
			r.ID, r.Attributes = p.Made.PhysicalID, p.Made.Attributes
		}
	case remove:
		r.Properties = c.withAttempted(r.Properties)
	case update:
		before := c.was.Copy()
		before.ProvisionedBy = c.subject.ProvisionedBy
		r.Previous = c.World.Sent(before, value.Without(c.previous(), before.Own.Withheld...), op.Waived)
		if op.Sides != nil {
			r.Previous, r.Properties = op.Sides.From.Properties, op.Sides.To.Properties
		}
		r.Resend, r.RollingBack = c.was.Own.Incomplete || p.Resumed || p.Tries > 0, op.Undo
		if c.facts.Stepwise && c.was.ProvisionedBy == events.CloudControl {
			r.ID = c.subject.Facts().StoredID(r.ID)
		}
		c.adjustForHandOver(&r)
	}
	c.pinSecrets(&r)
	return r
}

// conclude takes in the provider's answer. It gives the pause before the next call, or zero
// if that can come at once or the operation has ended.
func (c *call) conclude(result resource.Result, err error) time.Duration {
	c.facts.Now = c.Clock.Now()
	c.noteWarnings(result)
	if c.op.Action == create && c.progress.Phase != operation.Discarding && result.ID != "" && !result.Foreign {
		c.learn(result)
	}
	answer := answerOf(result, lookup.Cause(err))
	if answer.Failed {
		c.facts.Recent = c.recentWrites(c.op.Stack, c.subject)
		if isFailedRead(err) {
			answer = c.excuseRead(answer)
		}
	}
	move := operation.Transition(c.facts, c.progress, answer)
	if move.Progress.Slow && !c.progress.Slow {
		c.warn(fault.New(fault.ResourceSlow, "", "its %s took more than %s", c.op.Action, c.facts.WarnAfter))
	}
	c.progress = move.Progress

	if move.Ending == operation.NotEnded {
		c.journalProgress()
		if inBetweenRetries := move.Cause == operation.NoCause && c.progress.Streak.Cause != operation.NoCause; !inBetweenRetries {
			c.showWait(c.op, move.Cause.Waiting(c.facts.Recent))
		}
		return move.Pause
	}
	err = c.explain(move, err)
	switch c.op.Action {
	case create:
		c.endCreate(move.Ending, result, err)
	case update:
		c.endUpdate(move.Ending, result, err)
	default:
		c.endDelete(move.Ending, err)
	}
	return 0
}

func answerOf(result resource.Result, cause error) operation.Answer {
	answer := operation.Answer{
		Handle: result.Handle, RetryAfter: result.RetryAfter, Gone: result.Gone, Foreign: result.Foreign, Damaged: len(result.Warnings) > 0,

		Failed: cause != nil, Class: cloud.Classify(cause), Throttled: cloud.Throttled(cause), NameHeld: cloud.NameHeld(cause),
		Ours:         cloud.Code(cause) == "" && cloud.Classify(cause) == cloud.Terminal || fault.Coded(cause),
		NotUpdatable: fault.Is(cause, fault.ResourceUpdateNotSupported),
		Unconfirmed:  errors.Is(cause, resource.ErrUnconfirmed), Unobserved: errors.Is(cause, resource.ErrUnobserved),
	}
	if reported, ok := errors.AsType[*resource.Reported](cause); ok {
		answer.Ours, answer.Class = false, reported.Class
	}
	return answer
}

func (c *call) noteWarnings(result resource.Result) {
	warnings := result.Warnings
	if c.op.Recreating && len(warnings) > 0 {
		s := c.snapshot(c.op.Stack)
		for _, e := range plan.Removal(s, c.op.LogicalID)[1:] {
			warnings = provider.Unrestored(warnings, s.Resources[e.Key])
		}
		if owed := s.Own.Detached[c.op.LogicalID]; owed != nil {
			warnings = provider.NotAbout(warnings, owed.Links)
		}
	}
	for _, text := range warnings {
		c.warn(fault.New(fault.ProviderWarning, "", "%s", text))
	}
}

func (c *call) warn(p *events.Problem) {
	p.Stack, p.Resource = c.op.Stack.Name, c.op.LogicalID
	c.warnings = append(c.warnings, *p)
}

// journalProgress writes the operation's progress, if there is any. If the next call differs
// from the last in what AWS could be asked about, it waits for that to be durable.
func (c *call) journalProgress() {
	if c.progress == c.op.Progress && !c.op.interrupted && len(c.warnings) == 0 {
		return
	}
	newAttempt := c.progress.Attempt != c.op.Attempt
	sequence := c.write(c.op.Stack, Entry{Step: c.op.step, Progress: &c.progress, Warnings: c.warnings})
	if newAttempt {
		c.op.needsDurable = sequence
	}
}
