package engine

import (
	"context"
	"net/http"
	"time"

	"github.com/stackrun/stackrun/engine/internal/job"
	"github.com/stackrun/stackrun/engine/internal/run"
	"github.com/stackrun/stackrun/events"
)

// Trigger starts the run of an upload, as its event describes it, and gives the run's id.
// The id derives from the object's identity, so a repeated event starts nothing. It is empty
// for an object that is no archive, or that a later upload has overwritten. One that S3 does not find
// is an error, so that Lambda sends the event again, and in the end to the dead-letter queue.
//
// Deprecated: It is exported only for stackrun's own handlers. Use package client.
func (e *Engine) Trigger(ctx context.Context, upload events.Upload, uploader string) (string, error) {
	return e.runs.Trigger(ctx, upload, uploader)
}

// Plan works out a run's steps, and answers whether it needs approval, a lock, or nothing.
//
// Deprecated: It is exported only for stackrun's own handlers. Use package client.
func (e *Engine) Plan(ctx context.Context, in events.Payload) (events.Payload, error) {
	return e.runs.Plan(ctx, in)
}

// PromptWait stores the task token that an approver's answer will complete, and asks for that answer.
//
// Deprecated: It is exported only for stackrun's own handlers. Use package client.
func (e *Engine) PromptWait(ctx context.Context, prompt events.Prompt) error {
	return e.runs.PromptWait(ctx, prompt)
}

// SlackCallback answers a click in Slack with an HTTP status. body is the request's raw bytes.
// The handlers that the answer wakes update the message.
//
// Deprecated: It is exported only for stackrun's own handlers. Use package client.
func (e *Engine) SlackCallback(ctx context.Context, header http.Header, body []byte) int {
	return e.notifier.Callback(ctx, header, body, e.gate.Click)
}

// Lock takes the lease of every stack that the plan changes, and checks that the plan still holds.
//
// Deprecated: It is exported only for stackrun's own handlers. Use package client.
func (e *Engine) Lock(ctx context.Context, in events.Payload) (events.Payload, error) {
	return e.runs.Lock(ctx, in)
}

// Settle closes the journals that dead runs left on the locked stacks, and has the run plan again.
//
// Deprecated: It is exported only for stackrun's own handlers. Use package client.
func (e *Engine) Settle(ctx context.Context, in events.Payload) (events.Payload, error) {
	return e.runs.Settle(ctx, in)
}

// Slice runs a lane's ready steps of the kind that in.Next names, and answers with what is next.
// A lane's failure comes back as data, so that the other lanes finish.
//
// Deprecated: It is exported only for stackrun's own handlers. Use package client.
func (e *Engine) Slice(ctx context.Context, in events.Lane) (events.Lane, error) {
	return e.runs.Slice(ctx, in)
}

// Advance picks the lanes that go on after a pass.
//
// Deprecated: It is exported only for stackrun's own handlers. Use package client.
func (e *Engine) Advance(ctx context.Context, in events.Payload) (events.Payload, error) {
	return e.runs.Advance(ctx, in)
}

// Finish releases a run's leases and records how it ended.
//
// Deprecated: It is exported only for stackrun's own handlers. Use package client.
func (e *Engine) Finish(ctx context.Context, in events.Payload) (events.Payload, error) {
	return e.runs.Finish(ctx, in)
}

// Stopped closes the record of a run whose execution ended without reaching its last state.
// Its leases expire by themselves, and the next run settles its journals.
//
// Deprecated: It is exported only for stackrun's own handlers. Use package client.
func (e *Engine) Stopped(ctx context.Context, id, status string) error {
	return e.runs.Stopped(ctx, id, status)
}

// ExecutionFailed is Stopped for an execution of either state machine.
//
// Deprecated: It is exported only for stackrun's own handlers. Use package client.
func (e *Engine) ExecutionFailed(ctx context.Context, arn, name string, started time.Time, status string) error {
	if e.nights.Owns(arn) {
		return e.nights.Stopped(ctx, arn, started, status)
	}
	return e.runs.Stopped(ctx, name, status)
}

// StartReverts starts the runs that a click in a night's message has asked for, and gives their ids.
//
// Deprecated: It is exported only for stackrun's own handlers. Use package client.
func (e *Engine) StartReverts(ctx context.Context, night string) ([]string, error) {
	return e.runs.StartReverts(ctx, night)
}

// Night carries out one step of the nightly scrub.
//
// Deprecated: It is exported only for stackrun's own handlers. Use package client.
func (e *Engine) Night(ctx context.Context, in events.Night) (events.Night, error) {
	return e.nights.Step(ctx, in)
}

// Clock is the engine's source of time, for whatever must keep pace with it.
//
// Deprecated: It is exported only for stackrun's own handlers. Use package client.
func (e *Engine) Clock() Clock { return e.inst.Clock }

// Direct is a Job under way.
//
// Deprecated: It is exported only for stackrun's own handlers. Use package client.
type Direct struct{ host *run.Direct }

// Begin registers a direct run. The caller starts the state machine with its Payload, gives
// its task tokens to answer, and closes it afterwards.
//
// Deprecated: It is exported only for stackrun's own handlers. Use package client.
func (e *Engine) Begin(ctx context.Context, j Job, answer func(token string, output []byte) error) (*Direct, error) {
	host, err := e.runs.Begin(ctx, job.Job(j), answer)
	if err != nil {
		return nil, err
	}
	return &Direct{host}, nil
}

// Payload is the state machine's input.
func (d *Direct) Payload() events.Payload { return d.host.Payload() }

// Close gives the run's record. If the run was cut short, its leases are left to expire.
func (d *Direct) Close() *events.Run { return d.host.Close() }
