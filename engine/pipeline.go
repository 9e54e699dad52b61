package engine

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/inbox"
	"github.com/stackrun/stackrun/engine/internal/job"
)

// Pipeline is an installed pipeline as its users see it. Its Engine reads the pipeline's state
// and runs with the caller's credentials.
type Pipeline struct {
	*Engine
	inbox inbox.Inbox
}

// FindPipeline finds a pipeline by the name or ARN of its state machine, whose tags name the
// inbox and the state bucket.
func FindPipeline(ctx context.Context, config Config, name string) (*Pipeline, error) {
	inst, bucket, err := inbox.Find(ctx, config.settings(), name)
	if err != nil {
		return nil, err
	}
	return &Pipeline{newEngine(inst), inbox.Inbox{Installation: inst, Bucket: bucket}}, nil
}

// Submit uploads a job's assembly for an app, with the job's request as its stackrun.json, and
// gives the id of the run that the upload starts. With a Builder, it first builds the images and command assets that
// the deploy needs. The job's Cancel stops that and the upload, but not the wait for its run.
// Its callbacks are not called.
func (p *Pipeline) Submit(ctx context.Context, app string, j Job) (string, error) {
	return p.inbox.Submit(ctx, app, job.Job(j))
}
