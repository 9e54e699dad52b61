package engine

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/tail"
	"github.com/stackrun/stackrun/events"
)

// LogEvent is an entry of a function's log.
//
// Deprecated: It is exported only for stackrun's own CLI.
type LogEvent = tail.Event

// LogQuery says which log to read.
//
// Deprecated: It is exported only for stackrun's own CLI.
type LogQuery = tail.Query

// LogReader takes the entries as they come.
//
// Deprecated: It is exported only for stackrun's own CLI.
type LogReader = tail.Reader

// Log reads the log of one function that state records.
//
// Deprecated: It is exported only for stackrun's own CLI.
func (e *Engine) Log(ctx context.Context, query LogQuery, to LogReader) error {
	return tail.One(ctx, e.inst, query, to)
}

// StreamLogs follows the logs of the functions in the stacks of each run that it is sent, until ctx ends.
//
// Deprecated: It is exported only for stackrun's own CLI.
func (e *Engine) StreamLogs(ctx context.Context, runs <-chan *events.Run, to LogReader) {
	tail.Stream(ctx, e.inst, runs, to)
}
