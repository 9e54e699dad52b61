// Package saves tells `stackrun watch` when a project's files have changed.
//
// The system's events only say when to look. What has changed is the difference between two listings of the files, so
// an editor's renames, a moved folder and a lost event need no cases of their own.
package saves

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// quiet is how long the files must rest before they are listed, as a save may be several writes.
	quiet = 100 * time.Millisecond
	// longestWait is for files that never rest.
	longestWait = 2 * time.Second
)

// Watcher follows one project. Its methods are for one goroutine at a time.
type Watcher struct {
	// outputs are the files that this process prints to.
	outputs []fs.FileInfo
	rules   Rules
	// baseline is what the last synthesis began with.
	baseline listing

	events    *fsnotify.Watcher
	stirred   chan struct{} // holds a token if something has happened since the last listing
	lastEvent atomic.Pointer[time.Time]
	latest    listing
}

// New gives a Watcher that passes over the outputs, in case they are redirected into the project.
func New(outputs ...*os.File) *Watcher {
	w := &Watcher{stirred: make(chan struct{}, 1)}
	for _, f := range outputs {
		if info, err := f.Stat(); err == nil {
			w.outputs = append(w.outputs, info)
		}
	}
	return w
}

// Close releases the system's watches.
func (w *Watcher) Close() {
	if w.events != nil {
		_ = w.events.Close() // nothing is left to do about it
	}
}

// Begin notes the files as they are before a synthesis, and counts them.
func (w *Watcher) Begin(ctx context.Context, rules Rules) (files int, err error) {
	if len(w.stirred) > 0 || !rules.Equal(w.rules) {
		w.rules = rules
		err = w.relist(ctx)
	}
	w.baseline = w.latest
	return len(w.baseline), err
}

// Changed waits until files differ from what Begin noted, and names them relative to the project. A file that the
// synthesis before this one wrote with the same content does not count: it is a build's output, and would start the next build.
func (w *Watcher) Changed(ctx context.Context, synthesized time.Time) ([]string, error) {
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-w.stirred:
		}
		if err := w.relist(ctx); err != nil {
			return nil, err
		}
		if changed := w.differences(synthesized); len(changed) > 0 {
			return changed, nil
		}
	}
}

func (w *Watcher) differences(synthesized time.Time) (changed []string) {
	for name, now := range w.latest {
		before := w.baseline[name]
		if before.same(now) {
			continue
		}
		if now.digest == "" && !now.ModTime().After(synthesized) {
			now.digest = digestOf(name)
			w.latest[name] = now
		}
		if isRebuilt := now.digest != "" && now.digest == before.digest; !isRebuilt {
			changed = append(changed, name)
		}
	}
	for name := range w.baseline {
		if _, remains := w.latest[name]; !remains {
			changed = append(changed, name)
		}
	}
	for i, name := range changed {
		if relative, err := filepath.Rel(w.rules.root, name); err == nil {
			changed[i] = relative
		}
	}
	slices.Sort(changed)
	return changed
}

// relist subscribes afresh, since a subscription keeps the old name of a folder that was moved.
func (w *Watcher) relist(ctx context.Context) (err error) {
	if err := w.awaitRest(ctx); err != nil {
		return err
	}
	w.Close()
	select {
	case <-w.stirred:
	default:
	}
	if w.events, err = fsnotify.NewWatcher(); err != nil {
		return err
	}
	go w.listen(w.events, w.rules)
	files, err := list(w.rules, w.events.Add)
	maps.DeleteFunc(files, func(_ string, v version) bool {
		return slices.ContainsFunc(w.outputs, func(output fs.FileInfo) bool { return os.SameFile(output, v.FileInfo) })
	})
	for name, now := range files {
		if before := w.latest[name]; before.same(now) {
			files[name] = before // with its digest
		}
	}
	w.latest = files
	return err
}

func (w *Watcher) awaitRest(ctx context.Context) error {
	for began := time.Now(); time.Since(began) < longestWait; {
		last := w.lastEvent.Load()
		if last == nil || time.Since(*last) >= quiet {
			break
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(quiet - time.Since(*last)):
		}
	}
	return nil
}

// listen ends when the subscription is closed. An error means that events were lost, so it is a reason to look too.
func (w *Watcher) listen(events *fsnotify.Watcher, rules Rules) {
	for {
		select {
		case event, open := <-events.Events:
			if !open {
				return
			} else if rules.excludes(event.Name) {
				continue
			}
		case _, open := <-events.Errors:
			if !open {
				return
			}
		}
		w.lastEvent.Store(new(time.Now()))
		select {
		case w.stirred <- struct{}{}:
		default:
		}
	}
}
