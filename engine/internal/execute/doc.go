// Package execute runs a plan's steps in slices that can stop anywhere.
//
// # Terms
//
// A lane is the top-level stacks that depend on each other, with their steps. A slice is one
// handler's work on a lane: it runs ready steps until none is left or its time is short.
//
// A step does its work through operations, each one create, update or delete of one resource.
// A turn is a look at a step that has no operation open: it begins the next, or finishes the
// step. Package operation decides how an open operation goes on, one provider call at a time.
//
// Each top-level stack has a journal for the run. An operation's intent is durable there before
// its first mutating call, so whoever reads the journal next can ask AWS what became of it. An
// early intent is one that was written up front, for a create that its generated name identifies,
// or for a delete of which a read tells whether it happened.
// A slice knows only what follows from the journal's entries, so the next slice knows the same.
//
// To fence is to write a new epoch to the journal, after which earlier slices can write no more.
// To park is to end a slice with no call in flight; an operation that was open when a slice ended
// otherwise is interrupted. To fold is to write what the journal holds to the state files. To
// settle is to close the operations that a stopped or dead run left open, without starting any.
//
// # Files
//
//	slice.go, schedule.go     a slice, and the order of its steps; path.go and overlap.go say which go first
//	steps.go, begin.go        a turn; ensure.go, restore.go and delete.go are its kinds
//	announce.go               deletes with early intents
//	call.go, end.go           a provider call; create.go, update.go and removed.go record the outcome
//	entry.go, journal.go      the journal's format, and what follows from it
//	inherit.go, release.go    a thing passes from one record to another; holders.go finds who has it
//	recent.go, writers.go     what was just written; one write at a time for each parent
//	foreign.go, reserve.go    what someone else has, or is creating
//	bake.go, rollback.go      holding a lane ahead of its deletes; going back
//	publish.go, push.go       a file goes to its bucket; an image to its repository
//	move.go                   records change their place, in several journals as one
//	mend.go                   drift is undone or accepted, and the stack is read again
//	forget.go                 records are dropped, and their resources stay
//	fold.go, settle.go        writing state; closing another run's journal
package execute
