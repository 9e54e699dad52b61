package tail

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

const (
	// A group whose function has written within liveliness gets livelyWeight times the turns of a silent one.
	liveliness   = 2 * time.Minute
	livelyWeight = 8
	// failureGap is how long a group is left alone once the SDK has given up on it.
	failureGap = 15 * time.Second
)

// stackKey is a top-level stack.
type stackKey struct {
	place
	name string
}

// stream follows the functions of the stacks that runs have deployed. Each place has a goroutine, in which its groups take turns.
type stream struct {
	home *installation.Installation
	to   Reader
	// accounts, polled and outdated belong to the goroutine that hears of runs.
	accounts map[string]*installation.Installation
	polled   map[place]bool
	outdated map[stackKey]bool
	pollers  sync.WaitGroup

	mu        sync.Mutex
	functions map[stackKey][]function
	sources   map[group]*source
}

// source is a group that is followed. Only its place's goroutine uses what is not under the stream's lock.
type source struct {
	writers []function // under the lock
	cursor  *cursor
	// due is when it may next be read, and wrote when it last had something new.
	due, wrote time.Time
}

// Stream shows the logs of the functions of each run's stacks, from the start of the run that brought them, until
// ctx ends. It leaves out the CDK's own handlers of custom resources. What cannot be read is said once, and tried again.
func Stream(ctx context.Context, inst *installation.Installation, runs <-chan *events.Run, to Reader) {
	s := &stream{
		home: inst, to: to, accounts: map[string]*installation.Installation{}, polled: map[place]bool{}, outdated: map[stackKey]bool{},
		functions: map[stackKey][]function{}, sources: map[group]*source{},
	}
	defer s.pollers.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case run := <-runs:
			s.catchUp(ctx, run)
		}
	}
}

// catchUp reads the state of the stacks that are new to the stream, or that a run has worked on.
func (s *stream) catchUp(ctx context.Context, run *events.Run) {
	keyOf := func(account, region, stack string) stackKey {
		return stackKey{place{cmp.Or(account, s.home.Account), region}, state.ID{Name: stack}.Root().Name}
	}
	for _, result := range run.Stacks {
		key := keyOf(result.Account, result.Region, result.Stack)
		if _, known := s.functions[key]; !known {
			s.outdated[key] = true
		}
	}
	for _, op := range run.Operations {
		if op.Stack != "" {
			s.outdated[keyOf(op.Account, op.Region, op.Stack)] = true
		}
	}
	for key := range s.outdated {
		err := s.reread(ctx, key, run.Started)
		if err == nil {
			delete(s.outdated, key)
		} else if ctx.Err() == nil {
			s.to.Say("Warning: the functions of %s cannot be listed, so their logs may be missing until the next deploy: %v", key.name, err)
		}
	}
}

func (s *stream) reread(ctx context.Context, key stackKey, since time.Time) error {
	inst := s.accounts[key.account]
	if inst == nil {
		reached, err := s.home.Reach(ctx, key.account)
		if err != nil {
			return err
		}
		inst, s.accounts[key.account] = reached, reached
	}
	stacks, err := inst.Store.Named(ctx, key.name, key.region, inst.Own.Region)
	if err != nil {
		return err
	}
	functions := slices.DeleteFunc(functionsOf(key.account, stacks), function.isStockHandler)
	s.replace(key, functions, since)
	if len(functions) > 0 && !s.polled[key.place] {
		s.polled[key.place] = true
		s.pollers.Go(func() { s.poll(ctx, key.place, inst.ReadOnly()) })
	}
	return nil
}

// replace sets a stack's functions. A group that stays keeps its cursor.
func (s *stream) replace(key stackKey, functions []function, since time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.functions[key] = functions
	writers := map[group][]function{}
	for _, ofStack := range s.functions {
		for _, f := range ofStack {
			writers[f.group] = append(writers[f.group], f)
		}
	}
	maps.DeleteFunc(s.sources, func(in group, _ *source) bool { return writers[in] == nil })
	for in, its := range writers {
		if s.sources[in] == nil {
			s.sources[in] = &source{cursor: newCursor(since), due: time.Now()}
		}
		s.sources[in].writers = its
	}
}

// urgency grows with the time that a group is overdue. It is negative before then.
func (s *source) urgency(now time.Time) time.Duration {
	overdue := now.Sub(s.due)
	if s.cursor.midScan() || now.Sub(s.wrote) < liveliness {
		return overdue * livelyWeight
	}
	return overdue
}

// next gives the group whose turn it is, or nil if none is due.
func (s *stream) next(at place, now time.Time) (chosen *source, writers []function) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var highest time.Duration
	for in, candidate := range s.sources {
		if in.place == at && candidate.urgency(now) >= highest {
			chosen, writers, highest = candidate, candidate.writers, candidate.urgency(now)
		}
	}
	return chosen, writers
}

// poll reads one page at each turn, so that a busy group does not keep the others waiting.
func (s *stream) poll(ctx context.Context, at place, session *cloud.Session) {
	said := map[string]bool{}
	for pause(ctx, callGap) {
		from, writers := s.next(at, time.Now())
		if from == nil {
			continue
		}
		fresh, err := from.cursor.read(ctx, session, writers)
		gap := scanGap
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && !cloud.Missing(err):
			if !said[cause(err)] {
				s.to.Say("Warning: the log of %s cannot be read, and stackrun keeps trying: %v", writers[0].path(), err)
			}
			said[cause(err)], gap = true, failureGap
		case from.cursor.midScan():
			gap = 0
		}
		from.due = time.Now().Add(gap)
		if len(fresh) > 0 {
			from.wrote = time.Now()
			s.to.Show(fresh)
		}
	}
}
