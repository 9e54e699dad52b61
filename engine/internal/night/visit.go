package night

import (
	"errors"
	"slices"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/command/scrubcmd"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/lease"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/scrub"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// appVisit is a slice's work on one app, in that app's account.
type appVisit struct {
	*laneSlice
	inst   *installation.Installation
	leases *lease.Manager
	keeper *store.Keeper // of the stack whose turn it is, once that has something to write
	busy   fault.Code    // for a stack that a run holds
}

func (l *laneSlice) newVisit(site plan.Site, busy fault.Code) *appVisit {
	inst := l.home.At(site)
	return &appVisit{laneSlice: l, inst: inst, leases: lease.NewManager(inst), busy: busy}
}

// reading is an app as a slice found it.
type reading struct {
	sources scrub.App // the kept templates of all its stacks
	files   map[state.ID]scrub.Files
	states  map[state.ID]state.Tree
	errs    map[state.ID]error // what stands between a stack and its scrub
}

func (v *appVisit) read(a app, left []state.ID) reading {
	r := reading{scrub.App{}, map[state.ID]scrub.Files{}, map[state.ID]state.Tree{}, map[state.ID]error{}}
	var mu sync.Mutex
	_ = store.Each(a.Stacks, func(_ int, id state.ID) error {
		var files scrub.Files
		var busyErr, readErr error
		if slices.Contains(left, id) {
			busyErr = v.requireIdle(id) // before its state, or a holder could finish in between
			files, readErr = scrub.Read(v.ctx, v.inst.Store, id)
		}
		kept, keptErr := v.inst.Store.Templates(v.ctx, id)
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
	v := l.newVisit(a.Site, fault.ScrubStackBusy)
	left := l.progress.left(a)
	r := v.read(a, left)
	mode := scrub.Look
	if l.mode == events.Repair {
		mode = scrub.Write
	}
	hold := func(id state.ID) error { return v.hold(id, r.states[id]) }
	scrubber := scrubcmd.NewScrubber(l.ctx, v.inst, r.sources, events.Request{}, mode, hold)
	scrubber.World.Elsewhere = l.outputsOf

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
		if err := errors.Join(l.ctx.Err(), v.release(id)); err != nil {
			return err
		}
		if l.triesAgain(refusal) {
			waiting[id] = true
			continue
		}
		if refusal != nil {
			scrubber.Refuse(r.files[id], &fault.List(refusal, fault.AWSError)[0])
		}
		l.progress.Done = append(l.progress.Done, stackRef{id, a.Site.ID})
		l.advanced = true
	}

	results, err := scrubber.Close(a.Stacks)
	for _, result := range results {
		l.progress.Results = append(l.progress.Results, a.label(result))
	}
	return err
}
