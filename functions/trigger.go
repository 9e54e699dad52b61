package functions

import (
	"context"
	"errors"
	"strings"
	"time"

	lambdaevents "github.com/aws/aws-lambda-go/events"

	"github.com/stackrun/stackrun/events"
)

// triggerEvent is a classic S3 notification, or an event from EventBridge about an object, an execution or a revert.
type triggerEvent struct {
	Records    []lambdaevents.S3EventRecord `json:"Records"`
	DetailType string                       `json:"detail-type"`
	Detail     struct {
		Bucket struct {
			Name string `json:"name"`
		} `json:"bucket"`
		Object struct {
			Key       string `json:"key"`
			ETag      string `json:"etag"`
			Version   string `json:"version-id"`
			Sequencer string `json:"sequencer"`
		} `json:"object"`
		Requester string `json:"requester"`

		Name      string `json:"name"`
		Status    string `json:"status"`
		Execution string `json:"executionArn"`
		Started   int64  `json:"startDate"` // epoch milliseconds

		Night string `json:"run"`
	} `json:"detail"`
}

// trigger starts a run for each upload, and for each app of a night's revert, and gives their ids. It also closes the
// record of a run whose execution was stopped.
func (h handlers) trigger(ctx context.Context, event triggerEvent) ([]string, error) {
	runs := []string{}
	var errs []error
	start := func(upload events.Upload, uploader string) {
		id, err := h.engine.Trigger(ctx, upload, uploader)
		if errs = append(errs, err); id != "" {
			runs = append(runs, id)
		}
	}
	switch d := event.Detail; event.DetailType {
	case "Object Created":
		start(events.Upload{Bucket: d.Bucket.Name, Key: d.Object.Key, Version: d.Object.Version, ETag: d.Object.ETag, Sequencer: d.Object.Sequencer}, d.Requester)
	case "Step Functions Execution Status Change":
		if d.Status != "RUNNING" && d.Status != "SUCCEEDED" {
			errs = append(errs, h.engine.ExecutionFailed(ctx, d.Execution, d.Name, time.UnixMilli(d.Started), d.Status))
		}
	case events.RevertRequestedType:
		ids, err := h.engine.StartReverts(ctx, d.Night)
		runs, errs = append(runs, ids...), append(errs, err)
	}
	for _, r := range event.Records {
		if o := r.S3.Object; strings.HasPrefix(r.EventName, "ObjectCreated") {
			start(events.Upload{Bucket: r.S3.Bucket.Name, Key: o.Key, Version: o.VersionID, ETag: o.ETag, Sequencer: o.Sequencer}, r.PrincipalID.PrincipalID)
		}
	}
	return runs, errors.Join(errs...)
}
