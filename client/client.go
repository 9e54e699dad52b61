// Package client is stackrun for Go programs: preview and deploy a cloud assembly, list runs, and decide on one
// that waits for approval. Package engine has the rest of what the CLI does.
package client

import (
	"context"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// Config names the account's state. Only AWS is required.
type Config = engine.Config

// Job is an assembly, and what to do with it. With no request, it deploys the assembly's only stack.
type Job = engine.Job

// Client works on one state bucket. It is safe for concurrent use.
type Client struct{ engine *engine.Engine }

// New finds the account and its state bucket, which `stackrun bootstrap` or a pipeline's template has made.
func New(ctx context.Context, config Config) (*Client, error) {
	e, err := engine.New(ctx, config)
	if err != nil {
		return nil, err
	}
	return &Client{e}, nil
}

// Preview gives what a job would change, and stores nothing.
func (c *Client) Preview(ctx context.Context, job Job) (*events.Plan, error) {
	return c.engine.Preview(ctx, job)
}

// Deploy carries out a job in this process, and gives the run's record. A run that failed is no error: see its
// Status and Errors. If ctx ends, the run stops as if the process had been killed; Job.Cancel stops it in good order.
func (c *Client) Deploy(ctx context.Context, job Job) (*events.Run, error) {
	return local.Run(ctx, c.engine, job)
}

// Runs gives the records of the newest runs, direct ones and a pipeline's, newest first. A limit of zero gives all.
func (c *Client) Runs(ctx context.Context, limit int) ([]*events.Run, error) {
	return c.engine.Runs(ctx, limit)
}

// Decide answers a pipeline's run that waits for approval. Only the first answer counts.
// Set the decision's Digest to that of the plan which was reviewed.
func (c *Client) Decide(ctx context.Context, run string, decision events.Decision) error {
	return c.engine.Decide(ctx, run, decision)
}
