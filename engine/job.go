package engine

import (
	"context"
	"io"
	"io/fs"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/job"
	"github.com/stackrun/stackrun/events"
)

// Job is a run that this process carries out itself.
type Job struct {
	Request events.Request
	// App is the assembly's folder or zip archive, and FS is an assembly in memory. Commands
	// that work on state alone need neither.
	App string
	FS  fs.FS
	// Builder, if set, builds the images and command assets of the folder App, by executing what its manifests say.
	// Without one, nothing in an assembly is executed.
	Builder Builder

	// Planned, if set, gets the plan before anything is changed.
	Planned func(*events.Plan)
	// Confirm asks a person about a plan that needs it. Without one, such a run fails, unless
	// the request says yes.
	Confirm func(*events.Plan) bool
	// AlsoAsk, if set, picks more plans that need confirmation than those that the command asks about anyway.
	AlsoAsk func(*events.Plan) bool
	// Observe, if set, hears of each operation as it begins and ends, from many goroutines.
	Observe func(events.Operation)
	// Delayed, if set, hears of a running operation whenever its WaitingFor changes, from many goroutines.
	Delayed func(events.Operation)
	// Waiting, if set, hears who holds a lease for which the run queues.
	Waiting func(holder string)
	// Cancel, once closed, has the run finish what it has begun and start nothing more.
	Cancel <-chan struct{}
}

// Builder makes the assets that an assembly only describes. Package engine/build has one.
type Builder = assembly.Builder

// Check reports the options that are malformed or exclude each other. It reads nothing.
func (j Job) Check() error { return job.Job(j).Check() }

// Archive writes the job's assembly as a zip archive for a pipeline's inbox. With a Builder, it holds the images and
// command assets of all stacks. The job's request is not used: the archive has the assembly's own stackrun.json, if any.
func (j Job) Archive(ctx context.Context, w io.Writer) error { return job.Job(j).Archive(ctx, w) }

// AppStack is a stack of a cloud assembly. An empty account or region is the caller's.
type AppStack struct {
	Name         string   `json:"name"`
	DisplayPath  string   `json:"displayPath"`
	Account      string   `json:"account,omitempty"`
	Region       string   `json:"region,omitempty"`
	Dependencies []string `json:"dependencies"`
}

// Stacks lists the stacks of the job's assembly that its request selects. It makes no call.
func (j Job) Stacks() ([]AppStack, error) {
	opened, err := job.Job(j).Open()
	if opened == nil {
		return nil, err
	}
	defer opened.Close() //nolint:errcheck // it is only read
	selected, err := opened.Select(j.Request.Stacks, j.Request.All)
	stacks := make([]AppStack, len(selected))
	for i, s := range selected {
		stacks[i] = AppStack{s.Name, s.DisplayPath, s.Account, s.Region, []string{}}
		for _, d := range s.Dependencies {
			stacks[i].Dependencies = append(stacks[i].Dependencies, d.Name)
		}
	}
	return stacks, err
}

// Preview plans a job and stores nothing. What a deploy would refuse comes back as a warning.
func (e *Engine) Preview(ctx context.Context, j Job) (*events.Plan, error) {
	return e.runs.Preview(ctx, job.Job(j))
}
