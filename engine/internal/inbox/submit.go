// Package inbox is both sides of the bucket whose uploads start runs: a user submits one, and the pipeline reads it.
package inbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/job"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/runid"
	"github.com/stackrun/stackrun/engine/internal/store"
)

// Find finds a pipeline by the name or ARN of its state machine, whose tags name the inbox and the state bucket.
func Find(ctx context.Context, config installation.Config, name string) (inst *installation.Installation, bucket string, err error) {
	inst, err = installation.Connect(ctx, config)
	if err != nil {
		return nil, "", err
	}
	machine := name
	if !strings.HasPrefix(name, "arn:") {
		machine = inst.Own.ARN("states", "stateMachine:"+name)
	}
	const next = "Check --pipeline, --region and your access, or install one with `sam deploy --guided`."
	out, err := inst.StepFunctions(machine).ListTagsForResource(ctx, &sfn.ListTagsForResourceInput{ResourceArn: &machine})
	refused := cloud.Code(err) != "" && !retry.MayHelp(err) // to an uploader, a wrong name is denied and not missing
	switch {
	case refused:
		return nil, "", fault.New(fault.PipelineNotFound, next, "the tags of %s cannot be read: %s", machine, cloud.Code(err))
	case err != nil:
		return nil, "", fmt.Errorf("reading the tags of %s: %w", machine, err)
	}
	tags := map[string]string{}
	for _, tag := range out.Tags {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	bucket = tags["stackrun:inbox"]
	inst.StateMachine = machine
	inst.Approval = cmp.Or(tags["stackrun:approval"], inst.Approval)
	inst.StateBucket = tags["stackrun:state-bucket"]
	inst.StatePrefix = cmp.Or(tags["stackrun:state-prefix"], installation.DefaultStatePrefix)
	if bucket == "" || inst.StateBucket == "" {
		return nil, "", fault.New(fault.PipelineNotFound, next, "%s is not a stackrun pipeline", machine)
	}
	return inst, bucket, inst.OpenStore(ctx)
}

// Inbox is a pipeline's inbox, as an uploader sees it.
type Inbox struct {
	Installation *installation.Installation
	Bucket       string
}

// Submit uploads a job for an app, and gives the id of the run that the upload starts.
func (b Inbox) Submit(ctx context.Context, app string, j job.Job) (string, error) {
	if app == "" || strings.Contains(app, "/") {
		return "", fault.New(fault.UsageError, "Pass another with --app-name.", "an app's name cannot be empty or hold a slash, as %q does", app)
	}
	if err := j.Check(); err != nil {
		return "", err
	}
	archive, err := os.CreateTemp("", "stackrun-*.zip")
	if err != nil {
		return "", fault.New(fault.UnwritableFile, "Set TMPDIR to a folder that you may write to.", "%v", err)
	}
	defer func() { _, _ = archive.Close(), os.Remove(archive.Name()) }()
	cancellable, stop := until(ctx, j.Cancel)
	defer stop()
	if err := j.Pack(cancellable, archive, b.needs(app, j.Request)); err != nil {
		if cancellable.Err() != nil {
			return "", fault.New(fault.UploadInterrupted, "", "the build was interrupted, and nothing was uploaded")
		}
		return "", err
	}
	if _, err := archive.Seek(0, io.SeekStart); err != nil {
		return "", err
	}
	began := b.Installation.Now()
	key := app + "/" + runid.Random(began) + ".zip"
	if err := b.put(cancellable, key, archive); err != nil {
		return "", err
	}
	return b.awaitRun(ctx, key, began)
}

// until gives a context that also ends when cancel is closed.
func until(ctx context.Context, cancel <-chan struct{}) (context.Context, context.CancelFunc) {
	ctx, stop := context.WithCancel(ctx)
	go func() {
		select {
		case <-cancel:
			stop()
		case <-ctx.Done():
		}
	}()
	return ctx, stop
}

func (b Inbox) put(ctx context.Context, key string, archive io.Reader) error {
	session := b.Installation.Own.In(installation.RegionOf(b.Installation.StateMachine))
	in := &s3.PutObjectInput{Bucket: &b.Bucket, Key: &key, Body: archive, ExpectedBucketOwner: &session.Account}
	_, err := session.S3().PutObject(ctx, in)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fault.New(fault.UploadInterrupted, "If its last byte had arrived, a run starts all the same: see `stackrun runs list`.",
			"the upload was interrupted")
	}
	return fmt.Errorf("uploading to s3://%s/%s: %w", b.Bucket, key, err)
}

// awaitRun waits for the run of an upload. It looks among the runs that are recent enough, so
// that an uploader needs no right to read the inbox.
func (b Inbox) awaitRun(ctx context.Context, key string, began time.Time) (string, error) {
	const (
		skew     = 15 * time.Minute // S3 refuses a caller whose clock is further off
		patience = 3 * time.Minute
	)
	inst, seen := b.Installation, map[string]bool{}
	deadline := inst.Now().Add(patience)
	for pause := 50 * time.Millisecond; inst.Now().Before(deadline); pause = min(2*pause, 2*time.Second) {
		id, err := b.findRun(ctx, key, began.Add(-skew), seen)
		if id != "" || err != nil {
			return id, err
		}
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-inst.Clock.After(pause):
		}
	}
	return "", fault.New(fault.RunNotStarted, "It may still start: see `stackrun runs list`, and the log of the pipeline's trigger function.",
		"s3://%s/%s was uploaded, but has started no run in %s", b.Bucket, key, patience)
}

// findRun looks at the runs since a time that are not yet in seen, newest first, and adds them to it.
func (b Inbox) findRun(ctx context.Context, key string, since time.Time, seen map[string]bool) (string, error) {
	folder := strings.TrimSuffix(store.RunKey("", ""), "/")
	files, err := b.Installation.Store.List(ctx, folder, folder+runid.Before(since))
	if err != nil {
		return "", err
	}
	for _, file := range slices.Backward(files) {
		id, _, _ := strings.Cut(strings.TrimPrefix(file, folder), "/")
		if seen[id] {
			continue
		}
		seen[id] = true
		run, err := b.Installation.Store.Run(ctx, id)
		switch {
		case fault.Is(err, fault.RunNotFound): // a direct run may store its plan first
		case cloud.Code(err) == "AccessDenied": // it is another app's
		case err != nil:
			return "", err
		case run.Upload != nil && run.Upload.Key == key:
			return id, nil
		}
	}
	return "", nil
}
