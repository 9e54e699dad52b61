package execute

import (
	"context"
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/assetref"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// A resource that is retained, orphaned or exported leaves state and goes on using its assets. Whatever the way, its
// record goes without a delete. The fold records those assets for gc before it writes state.

// leaver is a record that an entry takes out of its place.
type leaver struct {
	place
	record *state.Record
}

// noteLeavers comes before an entry's edits are applied.
func (j *journalState) noteLeavers(e Entry, folded func(state.ID) bool) {
	deletes := e.End != nil && e.End.Action == remove && e.End.Outcome == events.Done
	moves := e.Resolved || slices.ContainsFunc(e.Operations, func(op events.Operation) bool { return op.Action == move })
	if deletes || moves {
		return
	}
	var leavers []leaver
	staying := map[[2]string]bool{}
	for _, edit := range e.Edits {
		if edit.Record != nil {
			staying[[2]string{edit.Record.Type, edit.Record.PhysicalID}] = true
		}
		if stack := j.tree[edit.Stack]; stack != nil && !folded(edit.Stack) {
			leavers = append(leavers, overwritten(stack, edit)...)
		}
	}
	for _, l := range leavers {
		if !staying[[2]string{l.record.Type, l.record.PhysicalID}] && !l.record.Facts().Nested {
			j.noteAssets(l)
		}
	}
}

// overwritten lists the records that an edit drops or replaces.
func overwritten(stack *state.Stack, e state.Edit) []leaver {
	var all []leaver
	add := func(part state.Part, key string, r *state.Record) {
		if r != nil {
			all = append(all, leaver{place{e.Stack, part, key}, r})
		}
	}
	switch e.Part {
	case state.Resources, state.Leftovers, state.Orphans:
		add(e.Part, e.Key, stack.Get(e.Part, e.Key))
	case state.File:
		shelves := map[state.Part]map[string]*state.Record{
			state.Resources: stack.Resources, state.Leftovers: stack.Own.Leftovers, state.Pending: stack.Own.Pending,
		}
		for part, shelf := range shelves {
			for key, r := range shelf {
				add(part, key, r)
			}
		}
		for _, orphan := range stack.Orphans {
			add(state.Orphans, orphan.LogicalID, orphan.State)
		}
	}
	return all
}

// noteAssets takes in the resources that the leaver depends on, as they are and as they were before this run:
// a function's retained version runs the image that the function had.
func (j *journalState) noteAssets(l leaver) {
	used := assetref.Set{}
	addAssetsOf(l.record, used)
	for _, logicalID := range l.record.Dependencies {
		addAssetsOf(j.tree[l.stack].Resources[logicalID], used)
		addAssetsOf(j.baseline[place{l.stack, state.Resources, logicalID}], used)
	}
	if name := l.stack.Name + "/" + l.key; len(used) > 0 {
		j.keptAssets[name] = append(j.keptAssets[name], slices.Sorted(maps.Keys(used))...)
	}
}

func addAssetsOf(r *state.Record, used assetref.Set) {
	if r != nil {
		used.Add([]byte(value.JSON(value.Unhide([]any{r.PhysicalID, r.Properties, r.Attributes, r.Observed, r.Own.Attempted}))))
	}
}

func (l *lane) saveKeptAssets(ctx context.Context, j *journalState) error {
	if len(j.keptAssets) == 0 {
		return nil
	}
	return l.Store.KeepAssets(ctx, j.root, j.keptAssets)
}
