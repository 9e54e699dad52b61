package execute

import (
	"cmp"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/execute/operation"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// Entry is one line of the journal. All that it sets happens together.
type Entry struct {
	// Step is the key of the step that Intent, Progress, End and Result belong to.
	Step     string    `json:"step,omitempty"`
	Intent   *Intent   `json:"intent,omitempty"`
	Progress *Progress `json:"progress,omitempty"`
	End      *End      `json:"end,omitempty"`
	Result   *Result   `json:"result,omitempty"`

	Edits []state.Edit `json:"edits,omitempty"`
	// Before sets back the parts of state that Edits are the run's first to touch.
	Before   []state.Edit     `json:"before,omitempty"`
	Warnings []events.Problem `json:"warnings,omitempty"`

	// Prepared holds a move's edits until an entry is Resolved, which repeats them if the move has happened.
	Prepared *Prepared `json:"prepared,omitempty"`
	Resolved bool      `json:"resolved,omitempty"`
	// Operations are the moves that Edits make, the records that they forget, or the parts that went with their container.
	Operations []events.Operation `json:"operations,omitempty"`

	// Stop ends the lane's forward work, and Undo starts its rollback.
	Stop *Stop        `json:"stop,omitempty"`
	Undo *[]plan.Step `json:"undo,omitempty"`
	// Parked ends a slice with no call in flight. It has the times at which waiting steps go on.
	Parked *map[string]time.Time `json:"parked,omitempty"`
}

// The actions of an operation.
const (
	create  = operation.Create
	update  = operation.Update
	remove  = operation.Delete
	retain  = "retain"
	record  = "record"
	publish = "publish"
	move    = "move"
)

// Intent announces an operation. It is durable before the operation's first mutating call.
type Intent struct {
	Action    string    `json:"action"`
	Stack     state.ID  `json:"stack"`
	LogicalID string    `json:"logicalId"`
	Token     string    `json:"token"`
	Started   time.Time `json:"started"`
	Undo      bool      `json:"undo,omitempty"`

	// Record is what a create or update is to leave in state. A delete has one only for what state does not hold.
	Record *state.Record `json:"record,omitempty"`
	Waived []string      `json:"waived,omitempty"`
	// Resends are the properties that an update sends for the sake of their secrets.
	Resends []string `json:"resends,omitempty"`
	// Part and Slot say what a delete removes. For a create or update, Slot is where the
	// resource that it replaces goes.
	Part state.Part `json:"part,omitempty"`
	Slot string     `json:"slot,omitempty"`
	// Parts are the resources that AWS removes with a delete, so that their records go in the same entry.
	Parts []string `json:"parts,omitempty"`

	HandOver HandOver `json:"handOver,omitzero"`
	// Sides is set on an update that starts from drift, or returns to it.
	Sides *plan.Sides `json:"sides,omitempty"`
	// Remakes marks the create of a resource that state has, and AWS has not. It replaces nothing.
	Remakes bool `json:"remakes,omitempty"`

	// Early marks a create or a delete that is announced ahead of its turn. Such a create has only part of its properties.
	Early bool `json:"early,omitempty"`
	// Ask marks a create of an earlier run, which is only looked for.
	Ask bool `json:"ask,omitempty"`
	// Reuse says that the name was ours a moment ago, and may take a while to come free.
	Reuse bool `json:"reuse,omitempty"`
	// Recreating marks the delete of a resource that will be made again.
	Recreating bool `json:"recreating,omitempty"`

	Empty            bool   `json:"empty,omitempty"`
	Snapshot         string `json:"snapshot,omitempty"`
	RemoveProtection bool   `json:"removeProtection,omitempty"`
}

// Progress is how far an open operation has got.
type Progress = operation.Progress

// End closes an operation.
type End struct {
	events.Operation
	// Asked says that it only looked for an earlier create, and Absent that there was none.
	Asked  bool `json:"asked,omitempty"`
	Absent bool `json:"absent,omitempty"`
	// HandedBack says that it only gave a thing the content of another record.
	HandedBack bool `json:"handedBack,omitempty"`
	// HalfMade is the leftover that a failed create left.
	HalfMade string `json:"halfMade,omitempty"`
	// Running says that the run gave up while AWS may still have been at work.
	Running bool `json:"running,omitempty"`
}

func (e End) stack() state.ID { return state.ID{Name: e.Stack, Region: e.Region} }

// What a step counts as in the summary.
const (
	created    = "created"
	updated    = "updated"
	deleted    = "deleted"
	rolledBack = "rolled back"
)

// Result closes a step.
type Result struct {
	Stack  state.ID         `json:"stack"`
	Count  string           `json:"count,omitempty"`
	Errors []events.Problem `json:"errors,omitempty"`
	// Unaddressed says that the errors leave a resource in state for another run, and stop nothing.
	Unaddressed bool `json:"unaddressed,omitempty"`
}

// Stop says why a lane starts nothing new.
type Stop struct {
	Rollback  bool `json:"rollback,omitempty"`
	Cancelled bool `json:"cancelled,omitempty"`
	// Cause is the failure that stopped the lane. A slice may die when one stack's journal has
	// the stop, and another's does not yet have the step's result.
	Cause *events.Problem `json:"cause,omitempty"`
}

// with joins two stops. Nil is none.
func (s *Stop) with(other *Stop) *Stop {
	if s == nil || other == nil {
		return cmp.Or(s, other)
	}
	return &Stop{Rollback: s.Rollback || other.Rollback, Cancelled: s.Cancelled || other.Cancelled, Cause: cmp.Or(other.Cause, s.Cause)}
}

// sound reports whether an entry that was read can be applied to the tree of a top-level stack.
func (e Entry) sound(root state.ID) bool {
	edits := slices.Concat(e.Edits, e.Before)
	if e.Prepared != nil {
		edits = append(edits, e.Prepared.Edits...)
	}
	for _, edit := range edits {
		needsHeader := edit.Part == state.Outputs || edit.Part == state.Reads || edit.Part == state.Given
		if edit.Stack.Root() != root || needsHeader != (edit.Header != nil) || (edit.Part == state.Shell) != (edit.Shell != nil) {
			return false
		}
	}
	return e.Intent == nil || e.Intent.sound(root)
}

func (i *Intent) sound(root state.ID) bool {
	leavesRecord := i.Action == create || i.Action == update
	if i.Sides != nil && (i.Sides.From == nil || i.Sides.To == nil) {
		return false
	}
	return i.Stack.Root() == root && (i.Action == remove || leavesRecord && i.Record != nil)
}

// masked passes each record and edit of the entry through the vault, one way or the other.
func (e Entry) masked(pass func(*state.Record) *state.Record, passEdit func(state.Edit) state.Edit) Entry {
	edits := func(all []state.Edit) []state.Edit {
		var out []state.Edit
		for _, edit := range all {
			out = append(out, passEdit(edit))
		}
		return out
	}
	e.Edits, e.Before = edits(e.Edits), edits(e.Before)
	if e.Prepared != nil {
		prepared := *e.Prepared
		prepared.Edits, e.Prepared = edits(prepared.Edits), &prepared
	}
	if e.Intent != nil {
		intent := *e.Intent
		intent.Record, intent.Sides, e.Intent = pass(intent.Record), intent.Sides.Through(pass), &intent
	}
	if e.Progress != nil {
		progress := *e.Progress
		progress.Made, e.Progress = pass(progress.Made), &progress
	}
	return e
}
