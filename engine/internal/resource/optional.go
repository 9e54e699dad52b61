package resource

import (
	"context"
	"time"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Replayer is a Provider whose service remembers a create by its token.
type Replayer interface {
	Provider
	// Replay sends the Create again, and answers as Find does. The service gives the first
	// request's outcome; if there was no first request, the replay is it.
	Replay(context.Context, Request) (Result, error)
}

// Recovery is the method that learns what became of a Create whose answer was lost. A replay
// is preferred, as it also answers for a resource that has no name to be found by.
func Recovery(p Provider) func(context.Context, Request) (Result, error) {
	if replayer, ok := p.(Replayer); ok {
		return replayer.Replay
	}
	return p.Find
}

// Upserter is a Provider whose Create succeeds on a thing that exists, as a policy overwrites another.
type Upserter interface {
	// Occupants reads each place that Properties names, and changes nothing. What it gives comes
	// back as Request.Displaced.
	Occupants(context.Context, Request) (Result, error)
}

// Checker is a Provider that can refuse properties before anything is sent.
type Checker interface {
	// Check lets Unknown and Hidden leaves pass.
	Check(value.Object) error
}

// Tidier is a Provider that keeps something until its result is in the journal.
type Tidier interface {
	Tidy(context.Context, Request) error
}

// UserCode is a Provider that runs the user's code under the user's roles.
type UserCode interface {
	// AccessWait is how old the code's roles and policies must be before it first runs. It is
	// not simply retried: a session that began too early can stay denied, and code may not be safe to repeat.
	AccessWait() time.Duration
}

// Unlinker is a Provider of a type that AWS will not delete while other resources are linked to it.
type Unlinker interface {
	// Unlink removes the links and leaves the resource. It precedes a delete through Cloud
	// Control, whose handlers leave the links that other resources declare.
	Unlink(context.Context, Request) (Result, error)
}

// Inspector is a Provider of a type that is stateful unless it is empty.
type Inspector interface {
	// HoldsData reports whether deleting the resource with this id could lose anything.
	HoldsData(ctx context.Context, session *cloud.Session, id string) (bool, error)
}

// Searcher is a Provider or Reader of a type whose name does not give its id.
type Searcher interface {
	// Search lists the ids of the resources that have the name.
	Search(ctx context.Context, r Request, name string) ([]string, error)
}

// Reader reads a type. Each Provider is one. A type that has only a Reader can be imported and
// referred to, and cannot be created, updated or deleted.
type Reader interface {
	Read(context.Context, Request) (Result, error)
}

// ReaderFunc is a function as a Reader.
type ReaderFunc func(context.Context, Request) (Result, error)

// Read calls the function.
func (read ReaderFunc) Read(ctx context.Context, r Request) (Result, error) { return read(ctx, r) }
