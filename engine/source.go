package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/events"
)

// open opens the job's assembly. It is nil if the job has none.
func (j Job) open() (*assembly.Assembly, error) {
	if j.FS != nil {
		return assembly.OpenFS(j.FS)
	} else if j.App == "" {
		return nil, nil
	}
	if info, err := os.Stat(j.App); err == nil && info.Mode().IsRegular() {
		return assembly.OpenZip(fileReader(j.App), info.Size())
	}
	return assembly.OpenDir(j.App)
}

// fileReader reads a file by range, and holds nothing open.
type fileReader string

func (name fileReader) ReadAt(p []byte, offset int64) (int, error) {
	f, err := os.Open(string(name))
	if err != nil {
		return 0, err
	}
	defer f.Close() //nolint:errcheck // it is only read
	return f.ReadAt(p, offset)
}

// app opens a run's assembly and request. The assembly is nil for a direct run without one.
func (e *Engine) app(ctx context.Context, run *events.Run) (*plan.App, error) {
	if d := e.direct(run.ID); d != nil {
		return e.newApp(d.assembly, d.job.Request), nil
	}
	if run.Upload == nil {
		return nil, fault.New("RUN_INVALID", "Run the command again.", "run %s was not started by an upload", run.ID)
	} else if run.App == "" {
		return nil, fault.New("UPLOAD_KEY_INVALID", "Upload to <app>/<anything>.zip.", "the key %q names no app", run.Upload.Key)
	}
	opened, err := assembly.OpenZip(&objectReader{ctx, e.config.Clock, e.own, *run.Upload}, run.Upload.Size)
	if err != nil {
		return nil, err
	}
	var request events.Request
	if opened.Request != nil {
		if request, err = assembly.ParseRequest(opened.Request); err != nil {
			return nil, err
		}
	}
	request.Command, request.All, request.Yes = cmp.Or(request.Command, events.Deploy), request.All || len(request.Stacks) == 0, false
	return e.newApp(opened, request), plan.CheckRequest(request)
}

func (e *Engine) newApp(a *assembly.Assembly, request events.Request) *plan.App {
	return &plan.App{Assembly: a, Request: request, Account: e.config.Account, Region: e.own.Region, AnyAccount: e.sandbox.Simulate}
}

// objectReader reads one version of an upload by range.
type objectReader struct {
	ctx     context.Context
	clock   Clock
	session *cloud.Session
	upload  events.Upload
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
	out, err := untilFound(r.ctx, r.clock, func() (*s3.GetObjectOutput, error) { return r.session.S3().GetObject(r.ctx, in) })
	if cloud.Missing(err) || cloud.Code(err) == "PreconditionFailed" {
		return 0, fault.New("UPLOAD_GONE", "Upload again.", "the uploaded object has been deleted or overwritten")
	} else if err != nil {
		return 0, err
	}
	defer out.Body.Close() //nolint:errcheck // it is only read
	n, err := io.ReadFull(out.Body, p[:end-offset])
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}
