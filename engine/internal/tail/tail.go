// Package tail reads the logs of the Lambda functions that state records, as they are written.
//
// It polls FilterLogEvents. Live Tail would be quicker, but is billed by the minute, takes ten groups at most, and
// needs each to exist, while Lambda makes a function's group only at its first invocation.
package tail

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/installation"
)

const (
	// callGap keeps to half of FilterLogEvents' quota, which in some regions is five calls a second for the whole account.
	callGap = 400 * time.Millisecond
	// scanGap is the least time between two scans of one group.
	scanGap = time.Second
)

// Event is one entry of a function's log. Its message is whatever the function wrote.
type Event struct {
	Time         time.Time `json:"time"`
	Function     string    `json:"function"` // its construct path, or else its stack and logical id
	FunctionName string    `json:"functionName"`
	Account      string    `json:"account"`
	Region       string    `json:"region"`
	LogGroup     string    `json:"logGroup"`
	LogStream    string    `json:"logStream"`
	Message      string    `json:"message"`
}

func (f function) event(at time.Time, stream, message string) Event {
	return Event{at.UTC(), f.path(), f.name, f.account, f.region, f.logGroup, stream, message}
}

// Reader gets what is read. Its functions may be called from several goroutines.
type Reader struct {
	Show func([]Event)
	// Say gets a sentence about the reading itself.
	Say func(format string, args ...any)
}

// Query asks for one function's log.
type Query struct {
	// Function is a construct path, a logical id or a function's name.
	Function string
	// Stack and Region, if set, limit the state that is searched for it.
	Stack, Region string
	Since         time.Time
	Follow        bool
}

// One reads a function's log to its end or, if the query follows it, until ctx ends.
func One(ctx context.Context, inst *installation.Installation, q Query, to Reader) error {
	stacks, damaged := inst.Store.Named(ctx, q.Stack, q.Region, inst.Own.Region)
	if len(stacks) == 0 && damaged != nil {
		return damaged
	}
	f, err := pick(functionsOf(inst.Account, stacks), q.Function)
	if err != nil {
		return errors.Join(err, damaged)
	}
	to.Say("Reading the log of %s from %s in %s", f.path(), f.logGroup, f.region)
	at, said := newCursor(q.Since), ""
	for {
		fresh, err := at.read(ctx, inst.ReadOnly(), []function{f})
		var news string
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case cloud.Missing(err):
			news = "That log group does not exist yet. Lambda creates it when the function first runs."
		case q.Follow && mayPass(err):
			news = "Warning: the log cannot be read for now, and stackrun keeps trying: " + err.Error()
		case err != nil:
			return unreadable(f.group, err)
		}
		if news != "" && said == "" {
			to.Say("%s", news)
		}
		said = news
		to.Show(fresh)
		if !q.Follow && !at.midScan() {
			return nil
		}
		gap := scanGap
		if at.midScan() {
			gap = callGap
		}
		if !pause(ctx, gap) {
			return ctx.Err()
		}
	}
}

func mayPass(err error) bool {
	class := cloud.Classify(err)
	return class == cloud.Transient || class == cloud.Ambiguous
}

func unreadable(in group, err error) error {
	return fault.New(fault.LogsUnreadable, "Check that your credentials are valid, and allow logs:FilterLogEvents.",
		"the log group %s in %s cannot be read: %v", in.logGroup, in.region, err)
}

// cause tells one kind of failure from another.
func cause(err error) string { return cmp.Or(cloud.Code(err), "no answer") }

// pause reports whether ctx has lasted.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
