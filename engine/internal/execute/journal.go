package execute

import (
	"context"
	"fmt"
	"time"

	"github.com/stackrun/stackrun/engine/internal/assetref"
	"github.com/stackrun/stackrun/engine/internal/execute/operation"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// journalState is one top-level stack during one run: its journal, and all that follows from it.
// Whatever a slice knows comes from applying entries, read or new, so the next slice knows the same.
type journalState struct {
	root    state.ID
	run     string
	journal *store.Journal[Entry]
	vault   *store.Vault
	// awaitBegun waits until the lease says that the journal has a batch. That precedes every change in AWS.
	awaitBegun func() error
	resumed    bool // an earlier slice has written the journal

	tree   state.Tree
	stored map[state.ID]state.Stored
	dirty  map[state.ID]bool // differs from its file

	open     map[string]*openOperation // by step
	ended    map[string][]End
	results  map[string]Result
	all      []events.Operation
	warnings []events.Problem
	history  plan.History
	touched  map[place]bool
	writes   writes
	aliases  map[string]place
	familiar plan.Familiar // filled as it is asked
	things   thingIndex
	made     madeIndex
	stop     *Stop
	undo     *[]plan.Step
	wake     map[string]time.Time
	untidy   []answered // as of the entries that were read
	// baseline has the records in history.Before, and keptAssets what the resources use that have left since the last fold.
	baseline   map[place]*state.Record
	keptAssets map[string][]assetref.Fingerprint
	// prepared is the stack's part of a move until that is resolved. hasPrepared stays true after that.
	prepared    *Prepared
	hasPrepared bool
	// lastDurableResult is the sequence number of the last result that could not be found again if
	// it were lost. An operation with an early intent waits only for that, not for its own intent.
	lastDurableResult int
}

type place struct {
	stack state.ID
	part  state.Part
	key   string
}

// openOperation is an open intent. Only its step's goroutine reads it, and only entries change it.
type openOperation struct {
	Intent
	Progress
	step string
	// interrupted says that a slice died with it open, so a call may have gone unrecorded.
	interrupted bool
	// lastCall is the latest time at which such a call can have landed, if the journal says.
	lastCall time.Time
	// shownWait is what it was last said to wait for.
	shownWait string
	// hadEarlyIntent says that its result can be found again by asking AWS.
	hadEarlyIntent bool
	// needsDurable is the sequence number of the entry that must be durable before its next mutating call.
	needsDurable int
}

// awaitsItsTurn reports whether the operation is only an early intent, for which nothing was sent.
func (op *openOperation) awaitsItsTurn() bool {
	return op.Early && !op.interrupted && op.Phase == operation.Sending
}

func newJournalState(s *store.Store, root state.ID, run string) *journalState {
	return &journalState{
		root: root, run: run, journal: store.NewJournal[Entry](s, root, run), awaitBegun: func() error { return nil },
		stored: map[state.ID]state.Stored{}, dirty: map[state.ID]bool{},
		open: map[string]*openOperation{}, ended: map[string][]End{}, results: map[string]Result{}, touched: map[place]bool{},
		history: plan.History{Recreated: map[state.ID]map[string]bool{}}, tree: state.Tree{}, writes: newWrites(), made: madeIndex{},
		baseline: map[place]*state.Record{}, keptAssets: map[string][]assetref.Fingerprint{},
	}
}

// JournalRef names a stack's journal, and says what is known of it.
type JournalRef struct {
	Run string
	// Begun says that it has a batch, unless someone has deleted that.
	Begun bool
	// fresh says that it probably has none.
	fresh bool
}

// openJournalState fences earlier writers and brings state up to date with the journal.
func openJournalState(
	ctx context.Context, s *store.Store, clock Clock, root state.ID, which JournalRef, expected []state.ID,
) (*journalState, error) {
	j, fresh := newJournalState(s, root, which.Run), which.fresh
	j.journal.Now, j.journal.Begun = clock.Now, which.Begun
	var batches []store.Batch[Entry]
	load := func() error {
		return store.All(
			func() (err error) { j.tree, err = s.Tree(ctx, root, expected...); return },
			func() (err error) { j.vault, err = s.Vault(ctx, root); return })
	}
	seize := func() (err error) { batches, err = j.journal.Seize(ctx, fresh); return }
	// State may be read beside the fence only if nobody wrote before it.
	var err error
	if fresh {
		err = store.All(seize, load)
	} else {
		err = seize()
	}
	if err == nil && (!fresh || len(batches) > 1) {
		expected = append(expected, edited(batches)...)
		err = load()
	}
	if err != nil {
		return nil, err
	}
	j.journal.Before = j.vault.Save
	for id, stack := range j.tree {
		j.vault.OpenStack(stack)
		j.stored[id] = stack.Stored
		j.writes.stored[id] = time.UnixMilli(min(stack.LastModified, clock.Now().UnixMilli())) // its writer's clock may be ahead
	}
	j.resumed = len(batches) > 1
	return j, j.replay(batches)
}

func edited(batches []store.Batch[Entry]) []state.ID {
	var ids []state.ID
	seen := map[state.ID]bool{}
	for _, batch := range batches {
		for _, e := range batch.Entries {
			edits := e.Edits
			if e.Prepared != nil {
				edits = e.Prepared.Edits
			}
			for _, edit := range edits {
				if !seen[edit.Stack] {
					seen[edit.Stack], ids = true, append(ids, edit.Stack)
				}
			}
		}
	}
	return ids
}

func (j *journalState) replay(batches []store.Batch[Entry]) error {
	folded := map[state.ID]int{}
	for id, stack := range j.tree {
		if stack.Own.Folded.Journal == j.run {
			folded[id] = stack.Own.Folded.Batches
		}
	}
	parked := true
	for n, batch := range batches {
		if n > 0 && batch.Epoch != batches[n-1].Epoch {
			if !parked {
				j.interrupt(batches[n-1].At)
			}
			parked = false
		}
		for _, e := range batch.Entries {
			if !e.sound(j.root) {
				return j.journal.Damaged(fmt.Sprintf("has an entry in batch %d that makes no sense", n))
			}
			j.noteAnswer(e)
			j.apply(e.masked(j.vault.Open, j.vault.OpenEdit), func(id state.ID) bool { return n < folded[id] })
			parked = e.Parked != nil
		}
	}
	return nil
}

// interrupt marks the operations that were open when a slice died, after its last batch.
func (j *journalState) interrupt(lastBatch time.Time) {
	for _, op := range j.open {
		op.interrupted = true
		if !lastBatch.IsZero() { // version 1 has no times
			op.lastCall = lastBatch.Add(store.Handover)
		}
	}
}

// ReadHistory tells what a run did to a stack, without disturbing its journal. running lists
// the resources that AWS may still be working on.
func ReadHistory(ctx context.Context, s *store.Store, root state.ID, run string) (h plan.History, running []string, err error) {
	j := newJournalState(s, root, run)
	var batches []store.Batch[Entry]
	err = store.All(
		func() (err error) { batches, err = j.journal.Read(ctx); return },
		func() (err error) { j.vault, err = s.Vault(ctx, root); return })
	if err == nil {
		err = j.replay(batches)
	}
	return j.history, j.running(), err
}

// write applies a new entry and queues it for the journal. It gives its sequence number.
func (j *journalState) write(ctx context.Context, e Entry) int {
	for _, edit := range e.Edits {
		at := place{edit.Stack, edit.Part, edit.Key}
		// Only a deploy can be rolled back, and never a deletion.
		undoable := edit.Header != nil || edit.Record != nil || edit.Recreating
		if undoable && !j.touched[at] && j.undo == nil && j.deploying(e) {
			e.Before = append(e.Before, j.tree.Inverse(edit))
			j.touched[at] = true
		}
	}
	e = e.masked(j.vault.Seal, j.vault.SealEdit)
	j.apply(e, func(state.ID) bool { return false })
	return j.journal.Append(ctx, e)
}

// deploying reports whether the run has begun to deploy the stack, or does so with this entry.
func (j *journalState) deploying(e Entry) bool {
	for _, edit := range e.Edits {
		if edit.Part == state.Unfinished && edit.Key == j.run {
			return true
		}
	}
	return j.unfinished()
}

func (j *journalState) unfinished() bool {
	return j.tree[j.root] != nil && j.tree[j.root].Own.Unfinished == j.run
}

func (j *journalState) apply(e Entry, folded func(state.ID) bool) {
	for _, edit := range e.Before {
		j.touched[place{edit.Stack, edit.Part, edit.Key}] = true
		j.baseline[place{edit.Stack, edit.Part, edit.Key}] = edit.Record
		j.history.Before = append(j.history.Before, edit)
	}
	j.noteLeavers(e, folded)
	for _, edit := range e.Edits {
		if edit.Recreating {
			if j.history.Recreated[edit.Stack] == nil {
				j.history.Recreated[edit.Stack] = map[string]bool{}
			}
			j.history.Recreated[edit.Stack][edit.Key] = true
		}
		if !folded(edit.Stack) {
			j.edit(edit)
		}
	}
	if e.Prepared != nil || e.Resolved {
		j.prepared, j.hasPrepared = e.Prepared, true
	}
	j.all = append(j.all, e.Operations...)
	op := j.open[e.Step]
	if e.Intent != nil {
		op = &openOperation{Intent: *e.Intent, step: e.Step}
		j.open[e.Step] = op
		j.noteSides(e.Intent)
	}
	if e.Progress != nil && op != nil {
		op.Progress, op.interrupted = *e.Progress, false
	}
	if e.End != nil {
		if op != nil {
			j.writes.note(op, e.End)
			j.made.note(op, e)
		}
		delete(j.open, e.Step)
		j.ended[e.Step] = append(j.ended[e.Step], *e.End)
		if !e.End.Absent {
			j.all = append(j.all, e.End.Operation)
		}
	}
	if e.Result != nil {
		j.results[e.Step] = *e.Result
	}
	j.warnings = append(j.warnings, e.Warnings...)
	if e.Stop != nil {
		j.stop = e.Stop.with(j.stop)
		for step, op := range j.open {
			if op.awaitsItsTurn() { // which will not come
				delete(j.open, step)
			}
		}
	}
	if e.Undo != nil {
		j.undo = e.Undo
	}
	if e.Parked != nil {
		j.wake = *e.Parked
	}
}

func (j *journalState) edit(e state.Edit) {
	j.tree.Apply(e)
	j.dirty[e.Stack] = true
	j.things.add(place{e.Stack, e.Part, e.Key}, e.Record)
	if j.aliases != nil && e.Part == state.Resources && e.Record != nil {
		j.addAliases(place{e.Stack, e.Part, e.Key}, e.Record)
	}
}
