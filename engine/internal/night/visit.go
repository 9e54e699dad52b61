package night

import (
	"errors"
	"slices"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/command/scrubcmd"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/scrub"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// reading is an app as a slice found it.
type reading struct {
	sources scrub.App // the kept templates of all its stacks
	files   map[state.ID]scrub.Files
	states  map[state.ID]state.Tree
	errs    map[state.ID]error // what stands between a stack and its scrub
}

func (l *laneSlice) read(a app, left []state.ID) reading {
	r := reading{scrub.App{}, map[state.ID]scrub.Files{}, map[state.ID]state.Tree{}, map[state.ID]error{}}
	var mu sync.Mutex
	_ = store.Each(a.Stacks, func(_ int, id state.ID) error {
		var files scrub.Files
		var busyErr, readErr error
		if slices.Contains(left, id) {
			busyErr = l.requireIdle(id) // before its state, or a holder could finish in between
			files, readErr = scrub.Read(l.ctx, l.inst.Store, id)
		}
		kept, keptErr := l.inst.Store.Templates(l.ctx, id)
		source := scrub.Decode(id, kept.Data)
		mu.Lock()
		defer mu.Unlock()
		r.sources[id], r.files[id], r.states[id] = source, files, files.Tree
		r.errs[id] = errors.Join(busyErr, readErr, keptErr)
		return nil
	})
	return r
}

// visit scrubs the stacks of an app that are left, producers first. A stack waits while one of its producers does.
func (l *laneSlice) visit(a app) error {
	left := l.progress.left(a)
	r := l.read(a, left)
	mode := scrub.Look
	if l.mode == events.Repair {
		mode = scrub.Write
	}
	hold := func(id state.ID) error { return l.hold(id, r.states[id]) }
	scrubber := scrubcmd.NewScrubber(l.ctx, l.inst, r.sources, events.Request{}, mode, hold)

	waiting := map[state.ID]bool{}
	isWaiting := func(id state.ID) bool { return waiting[id] }
	for _, id := range r.sources.Order(left, r.states) {
		if slices.ContainsFunc(r.sources.Producers(id, r.states[id]), isWaiting) {
			waiting[id] = true
			continue
		}
		l.checkTime()
		if l.outOfTime {
			break
		}
		refusal := r.errs[id]
		if refusal == nil {
			refusal = scrubber.Examine(r.files[id])
		}
		if err := errors.Join(l.ctx.Err(), l.release(id)); err != nil {
			return err
		}
		if l.triesAgain(refusal) {
			waiting[id] = true
			continue
		}
		if refusal != nil {
			scrubber.Refuse(r.files[id], &fault.List(refusal, fault.AWSError)[0])
		}
		l.progress.Done = append(l.progress.Done, id)
		l.advanced = true
	}

	results, err := scrubber.Close(a.Stacks)
	for _, result := range results {
		result.App = a.Name
		l.progress.Results = append(l.progress.Results, result)
	}
	return err
}
