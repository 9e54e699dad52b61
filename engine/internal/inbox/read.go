package inbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/job"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/events"
)

// Object is an upload as S3 describes it.
type Object struct {
	Upload   events.Upload
	Modified time.Time
}

// Locate finds the object of an upload's event. It gives nil for one that is no archive, or has been overwritten.
func Locate(ctx context.Context, inst *installation.Installation, upload events.Upload) (*Object, error) {
	if !strings.HasSuffix(strings.ToLower(upload.Key), ".zip") {
		return nil, nil
	}
	if upload.Version == "null" { // written while versioning was off, so it can be overwritten
		upload.Version = ""
	}
	object, err := retry.UntilFound(ctx, inst.Clock, func() (*Object, error) { return head(ctx, inst.Own, upload) })
	if cloud.Missing(err) {
		return nil, fault.New(fault.UploadGone, "Upload again.", "S3 does not find the upload %q", upload.Key)
	}
	return object, err
}

// head tries two keys. Events encode keys as forms do, but AWS documents that only for classic ones.
func head(ctx context.Context, session *cloud.Session, upload events.Upload) (*Object, error) {
	keys := []string{upload.Key}
	if decoded, err := url.QueryUnescape(upload.Key); err == nil && decoded != upload.Key {
		keys = []string{decoded, upload.Key}
	}
	var missing error
	overwritten := false
	for _, key := range keys {
		in := &s3.HeadObjectInput{Bucket: &upload.Bucket, Key: &key}
		if upload.Version != "" {
			in.VersionId = &upload.Version
		}
		out, err := session.S3().HeadObject(ctx, in)
		switch {
		case cloud.Missing(err):
			missing = err
		case err != nil:
			return nil, fmt.Errorf("looking at the upload %q: %w", key, err)
		case upload.ETag != "" && !sameETag(aws.ToString(out.ETag), upload.ETag):
			overwritten = true
		default:
			upload.Key, upload.ETag, upload.Size = key, aws.ToString(out.ETag), aws.ToInt64(out.ContentLength)
			return &Object{Upload: upload, Modified: aws.ToTime(out.LastModified).UTC()}, nil
		}
	}
	if overwritten {
		return nil, nil
	}
	return nil, missing
}

func sameETag(a, b string) bool { return strings.Trim(a, `"`) == strings.Trim(b, `"`) }

// Open opens an upload's assembly and its request.
func Open(ctx context.Context, inst *installation.Installation, upload events.Upload, recent *Recent) (*plan.App, error) {
	opened, err := assembly.OpenZip(recallingReader{&objectReader{ctx, inst, upload}, upload, recent}, upload.Size)
	if err != nil {
		return nil, err
	}
	var request events.Request
	if opened.Request != nil {
		if request, err = assembly.ParseRequest(opened.Request); err != nil {
			return nil, err
		}
	}
	if request.DryRun {
		if err := opened.BelievePromise(); err != nil {
			return nil, err
		}
	}
	request.Command = cmp.Or(request.Command, events.Deploy)
	request.All = request.All || len(request.Stacks) == 0
	request.Origin = job.TidyOrigin(request.Origin)
	request.Yes = false // an upload cannot approve itself
	return inst.App(opened, request), plan.CheckRequest(request)
}

// objectReader reads one version of an upload by range.
type objectReader struct {
	ctx    context.Context
	inst   *installation.Installation
	upload events.Upload
}

func (r *objectReader) ReadAt(p []byte, offset int64) (int, error) {
	end := min(offset+int64(len(p)), r.upload.Size)
	if offset >= end {
		return 0, io.EOF
	}
	in := &s3.GetObjectInput{Bucket: &r.upload.Bucket, Key: &r.upload.Key, Range: new(fmt.Sprintf("bytes=%d-%d", offset, end-1))}
	if r.upload.Version != "" {
		in.VersionId = &r.upload.Version
	} else {
		in.IfMatch = &r.upload.ETag
	}
	get := func() (*s3.GetObjectOutput, error) { return r.inst.Own.S3().GetObject(r.ctx, in) }
	out, err := retry.UntilFound(r.ctx, r.inst.Clock, get)
	if cloud.Missing(err) || cloud.Code(err) == "PreconditionFailed" {
		return 0, fault.New(fault.UploadGone, "Upload again.", "the uploaded object has been deleted or overwritten")
	}
	if err != nil {
		return 0, err
	}
	defer out.Body.Close() //nolint:errcheck // it is only read
	n, err := io.ReadFull(out.Body, p[:end-offset])
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}
