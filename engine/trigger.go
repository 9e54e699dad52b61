package engine

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/cenkalti/backoff/v5"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/events"
)

// Trigger starts the run of an upload, as its event describes it, and gives the run's id.
// The id derives from the object's identity, so a repeated event starts nothing. It is empty
// for an object that is no archive, or that a later upload has overwritten. One that S3 does not find
// is an error, so that Lambda sends the event again, and in the end to the dead-letter queue.
func (e *Engine) Trigger(ctx context.Context, upload events.Upload, uploader string) (string, error) {
	if !strings.HasSuffix(strings.ToLower(upload.Key), ".zip") {
		return "", nil
	}
	head, err := untilFound(ctx, e.config.Clock, func() (*s3.HeadObjectOutput, error) { return e.locate(ctx, &upload) })
	if cloud.Missing(err) {
		return "", fault.New("UPLOAD_GONE", "Upload again.", "S3 does not find the upload %q", upload.Key)
	}
	if err != nil || head == nil {
		return "", err
	}
	identity := []string{upload.Bucket, upload.Key, upload.Version, upload.ETag}
	if upload.Version == "" {
		identity = append(identity, upload.Sequencer)
	}
	run := &events.Run{Status: events.Planning, StartedBy: uploader, Started: aws.ToTime(head.LastModified).UTC(), Upload: &upload}
	run.ID = runID(run.Started, fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", identity))))
	run.Execution = strings.Replace(e.config.StateMachine, ":stateMachine:", ":execution:", 1) + ":" + run.ID
	if app, _, ok := strings.Cut(upload.Key, "/"); ok {
		run.App = app
	}
	if created, err := e.store.CreateRun(ctx, run); err != nil {
		return "", err
	} else if !created {
		// Step Functions forgets a name after 90 days, and an ended run must stay ended.
		if known, err := e.store.Run(ctx, run.ID); err != nil || known.Status.Ended() {
			return run.ID, err
		}
	}
	input, err := json.Marshal(events.Payload{Run: run.ID})
	if err != nil {
		return "", err
	}
	_, err = e.machine(e.config.StateMachine).StartExecution(ctx, &sfn.StartExecutionInput{StateMachineArn: &e.config.StateMachine, Name: &run.ID, Input: new(string(input))})
	if cloud.Code(err) == "ExecutionAlreadyExists" {
		err = nil
	}
	return run.ID, err
}

// s3Lag is how long something new that S3 does not find is looked for. A new bucket takes a moment to show, and for
// 15 minutes after it gets versioning, S3 may now and then answer that a new object does not exist.
const s3Lag = time.Minute

// untilFound repeats work that is safe to repeat while S3 says that something is missing, for s3Lag at most.
func untilFound[T any](ctx context.Context, clock Clock, work func() (T, error)) (T, error) {
	pauses, deadline := backoff.NewExponentialBackOff(), clock.Now().Add(s3Lag)
	pauses.MaxInterval = s3Lag / 6
	for {
		out, err := work()
		if !cloud.Missing(err) || clock.Now().After(deadline) {
			return out, err
		}
		select {
		case <-ctx.Done():
			return out, ctx.Err()
		case <-clock.After(pauses.NextBackOff()):
		}
	}
}

// locate finds the object, and corrects the upload by what S3 says. It gives nil for one that has been overwritten.
// Events encode keys as forms do, but AWS documents that only for classic ones, so the key as sent is tried too.
func (e *Engine) locate(ctx context.Context, upload *events.Upload) (*s3.HeadObjectOutput, error) {
	keys := []string{upload.Key}
	if decoded, err := url.QueryUnescape(upload.Key); err == nil && decoded != upload.Key {
		keys = []string{decoded, upload.Key}
	}
	if upload.Version == "null" { // written while versioning was off, so it can be overwritten
		upload.Version = ""
	}
	var missing error
	overwritten := false
	for _, key := range keys {
		in := &s3.HeadObjectInput{Bucket: &upload.Bucket, Key: &key}
		if upload.Version != "" {
			in.VersionId = &upload.Version
		}
		head, err := e.own.S3().HeadObject(ctx, in)
		switch {
		case cloud.Missing(err):
			missing = err
		case err != nil:
			return nil, fmt.Errorf("looking at the upload %q: %w", key, err)
		case upload.ETag != "" && strings.Trim(aws.ToString(head.ETag), `"`) != strings.Trim(upload.ETag, `"`):
			overwritten = true
		default:
			upload.Key, upload.ETag, upload.Size = key, aws.ToString(head.ETag), aws.ToInt64(head.ContentLength)
			return head, nil
		}
	}
	if overwritten {
		return nil, nil
	}
	return nil, missing
}

// machine is the Step Functions client for the region of an ARN.
func (e *Engine) machine(arn string) *sfn.Client {
	region := ""
	if parts := strings.Split(arn, ":"); len(parts) > 3 {
		region = parts[3]
	}
	return cloud.Client(e.own.In(region), sfn.NewFromConfig)
}

// Stopped closes the record of a run whose execution ended without reaching its last state.
// Its leases expire by themselves, and the next run settles its journals.
func (e *Engine) Stopped(ctx context.Context, id, status string) error {
	outcome, closed := events.Failed, false
	if status == "ABORTED" {
		outcome = events.Cancelled
	}
	run, err := e.record(ctx, id, func(run *events.Run) {
		closed, run.Status, run.Ended, run.ExitCode = true, outcome, e.now(), 1
		run.Errors = append(run.Errors, *interrupted("its execution ended as " + status))
	})
	if fault.Is(err, "RUN_NOT_FOUND") { // someone started the execution by hand
		return nil
	} else if err == nil && closed {
		e.announce(ctx, run)
	}
	return err
}

func interrupted(how string) *events.Problem {
	return fault.New("RUN_INTERRUPTED", "Nothing is lost: the next run of these stacks settles what this one began.", "the run did not finish: %s", how)
}
