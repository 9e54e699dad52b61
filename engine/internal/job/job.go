// Package job reads what a caller asks for: a request, and the assembly that it is about.
package job

import (
	"cmp"
	"io/fs"
	"os"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/events"
)

// Job has the fields of engine.Job, which describes them.
type Job struct {
	Request events.Request
	App     string
	FS      fs.FS
	Builder assembly.Builder

	Planned func(*events.Plan)
	Confirm func(*events.Plan) bool
	AlsoAsk func(*events.Plan) bool
	Observe func(events.Operation)
	Delayed func(events.Operation)
	Waiting func(holder string)
	Cancel  <-chan struct{}
}

// WithDefaults gives the job with its command filled in, and its origin fit to be stored.
func (j Job) WithDefaults() Job {
	j.Request.Command = cmp.Or(j.Request.Command, events.Deploy)
	j.Request.Origin = TidyOrigin(j.Request.Origin)
	return j
}

// Check reports the options that are malformed or exclude each other. It reads nothing.
func (j Job) Check() error { return plan.CheckRequest(j.WithDefaults().Request) }

// Open opens the job's assembly. It is nil if the job has none.
func (j Job) Open() (*assembly.Assembly, error) {
	opened, err := j.open()
	if opened != nil && opened.IsFolder() {
		opened.Builder = j.Builder
	}
	return opened, err
}

func (j Job) open() (*assembly.Assembly, error) {
	if j.FS != nil {
		return assembly.OpenFS(j.FS)
	}
	if j.App == "" {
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
