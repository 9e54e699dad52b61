package execute

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/events"
)

const (
	defaultConcurrency = 128
	defaultUploads     = 8
	// longestNap is the longest that a handler sleeps. Longer waits are the state machine's.
	longestNap = 10 * time.Second
	// An execution's history holds about 2,200 slices. Once a lane has had its share of
	// sparingSlices, its handler sleeps through all that it can.
	sparingSlices = 600
	sparingNap    = time.Hour
	// cancelPoll is how often a sleeping slice looks for a cancellation.
	cancelPoll = time.Second
)

// kinds are in order of urgency: children first, to keep a recreate's downtime short.
var kinds = []events.Next{events.NextChildren, events.NextRecreate, events.NextApply, events.NextRollback, events.NextImport}

// scheduler starts each step as soon as those before it are done, longest path first.
type scheduler struct {
	*lane
	steps      []plan.Step
	kind       events.Next
	waitingFor []int
	dependants [][]int
	path       []time.Duration // the time that a step and its slowest chain of dependants are expected to take
	ready      []int           // sorted so that the last goes first
	sleeping   map[int]time.Time
	queued     map[parent][]int // steps that wait for their turn to write
	// overlapped has the steps that some of their dependants have not waited out.
	overlapped map[int]bool
	running    int
	finished   chan stepOutcome
	started    bool  // the slice has begun some work
	failure    error // of the slice itself, not of a step
}

type stepOutcome struct {
	index int
	wait  delay
	done  bool
	err   error
}

func (l *lane) newScheduler(steps []plan.Step, kind events.Next) *scheduler {
	n := len(steps)
	s := &scheduler{
		lane: l, steps: steps, kind: kind, waitingFor: make([]int, n), dependants: make([][]int, n), path: pathTimes(steps, l.expectedTime),
		sleeping: map[int]time.Time{}, queued: map[parent][]int{}, overlapped: map[int]bool{}, finished: make(chan stepOutcome),
	}
	for i := n - 1; i >= 0; i-- {
		s.waitingFor[i] = len(steps[i].After)
		for _, before := range steps[i].After {
			s.dependants[before] = append(s.dependants[before], i)
		}
	}
	for i := range steps {
		if len(steps[i].After) == 0 {
			s.arrive(i)
		}
	}
	return s
}

// schedule runs the steps of one kind, until the slice should end.
func (l *lane) schedule(ctx context.Context, steps []plan.Step, kind events.Next) (Outcome, error) {
	s := l.newScheduler(steps, kind)
	for {
		s.heedCancellation()
		s.rouse()
		s.failure = cmp.Or(s.failure, l.background.Err())
		s.startReady(ctx)
		next, wait := s.upcoming()
		if s.running == 0 && s.shouldLeave(next, wait) {
			return s.leave(next, wait)
		}
		select {
		case <-s.alarm(wait):
		case o := <-s.finished:
			s.collect(o)
		}
	}
}

func (s *scheduler) heedCancellation() {
	if s.settling || !s.Cancelled() {
		return
	}
	if stop := s.stopped(); stop == nil || !stop.Cancelled {
		s.halt(Stop{Cancelled: true})
	}
}

// mayStart reports whether there is room and time for another step. A slice always starts one,
// so that a run gets on however short its slices are.
func (s *scheduler) mayStart() bool {
	hasRoom := s.running < positive(s.Plan.Request.Concurrency, defaultConcurrency)
	return s.failure == nil && hasRoom && (!s.started || !s.late())
}

func (s *scheduler) startReady(ctx context.Context) {
	for s.mayStart() {
		i, ok := s.take()
		if !ok {
			return
		}
		s.running++
		s.started = s.started || s.steps[i].Action != plan.Barrier
		go func() {
			done, wait, err := s.perform(ctx, &s.steps[i])
			s.finished <- stepOutcome{i, wait, done, err}
		}()
	}
}

// shouldLeave reports whether what is due next, after a wait, is better left to another slice.
func (s *scheduler) shouldLeave(next events.Next, wait time.Duration) bool {
	outOfTime := s.late() && (s.started || wait > longestNap)
	return s.failure != nil || next != s.kind || wait > s.nap || outOfTime
}

// alarm rings when the scheduler should look again though no step has finished. It may be nil.
func (s *scheduler) alarm(wait time.Duration) <-chan time.Time {
	switch own, sleeping := s.nextWake(s.kind); {
	case sleeping && !s.late():
		return s.Clock.After(min(own, cancelPoll))
	case s.running == 0:
		return s.Clock.After(wait)
	default:
		return nil
	}
}

// collect takes in a step that has ended, or has to wait.
func (s *scheduler) collect(o stepOutcome) {
	s.running--
	switch {
	case o.err != nil:
		s.failure = cmp.Or(s.failure, o.err)
	case o.done:
		s.release(o.index)
	case o.wait.parent != (parent{}):
		s.queued[o.wait.parent] = append(s.queued[o.wait.parent], o.index)
	default:
		s.sleeping[o.index] = s.Clock.Now().Add(o.wait.pause)
		s.releaseOverlapping(o.index)
	}
	s.passTurns()
}

// arrive takes up a step that waits for no other.
func (s *scheduler) arrive(i int) {
	step := &s.steps[i]
	s.mu.Lock()
	j := s.journalOf(step.Stack)
	_, done := j.results[step.Key]
	wake, parked := j.wake[step.Key]
	s.mu.Unlock()
	switch {
	case done && step.Action != settling || step.Action == plan.Gate:
		s.release(i)
	case step.Action == plan.Bake:
		s.dueBakes++
	case parked:
		s.sleeping[i] = wake
		s.releaseOverlapping(i)
	default:
		s.enqueue(i)
	}
}

func (s *scheduler) enqueue(i int) {
	at, _ := slices.BinarySearchFunc(s.ready, i, func(x, y int) int {
		return cmp.Or(cmp.Compare(s.path[x], s.path[y]), cmp.Compare(s.rank(y), s.rank(x)))
	})
	s.ready = slices.Insert(s.ready, at, i)
}

// passTurns hands each parent that has no writer to the first step in its queue.
func (s *scheduler) passTurns() {
	for parent, queue := range s.queued {
		admitted := s.writers.admit(parent, s.steps[queue[0]].Key)
		if !admitted {
			continue
		}
		s.enqueue(queue[0])
		s.queued[parent] = queue[1:]
		if len(queue) == 1 {
			delete(s.queued, parent)
		}
	}
}

// rank orders the steps with paths of one length. Neighbours in a plan are often of one type, so where
// not all fit at once they are scattered, or one throttled service would hold every place.
func (s *scheduler) rank(i int) uint32 {
	if len(s.steps) <= defaultConcurrency {
		return uint32(i)
	}
	const golden = 2654435769 // 2^32 over the golden ratio
	return uint32(i) * golden
}

// release lets the dependants of a finished step go on. Those of a failed one stay behind,
// except in a rollback, which does all that it can, short of undermining a running operation.
func (s *scheduler) release(i int) {
	step := &s.steps[i]
	s.mu.Lock()
	j := s.journalOf(step.Stack)
	failed := len(j.results[step.Key].Errors) > 0
	running := slices.ContainsFunc(j.ended[step.Key], func(end End) bool { return end.Running })
	s.mu.Unlock()
	if failed && (!step.Undo || running) {
		return
	}
	for _, next := range s.dependants[i] {
		if hadHeadStart := s.overlapped[i] && overlaps(&s.steps[next], step); !hadHeadStart {
			s.satisfy(next)
		}
	}
}

// satisfy counts one of the steps that a step waits for.
func (s *scheduler) satisfy(i int) {
	s.waitingFor[i]--
	if s.waitingFor[i] == 0 {
		s.arrive(i)
	}
}

// rouse makes ready the steps whose pause is over, and drops those that a stop rules out.
func (s *scheduler) rouse() {
	now := s.Clock.Now()
	for i, wake := range s.sleeping {
		if !wake.After(now) {
			delete(s.sleeping, i)
			s.enqueue(i)
		}
	}
	if stop := s.stopped(); stop != nil {
		s.ready = slices.DeleteFunc(s.ready, func(i int) bool { return !s.outlastsStop(&s.steps[i], stop) })
	}
}

// outlastsStop reports whether a step still runs once the lane has stopped: what has begun
// is finished, and so are the children of a recreated parent.
func (s *scheduler) outlastsStop(step *plan.Step, stop *Stop) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.journalOf(step.Stack)
	op := j.open[step.Key]
	hasBegun := op != nil && !op.Early || slices.ContainsFunc(j.ended[step.Key], func(end End) bool { return !end.Asked })
	rollsBack := step.Undo && !stop.Cancelled
	wentWithParent := step.Action == plan.Ensure && j.history.Recreated[step.Stack][step.LogicalID]
	return step.Action == settling || hasBegun || rollsBack || step.Kind == events.NextChildren || wentWithParent || s.hasBegunToMove(step)
}

func (s *scheduler) kindOf(i int) events.Next { return cmp.Or(s.steps[i].Kind, s.kind) }

// take picks the next step of this slice's kind, unless children wait for their own.
func (s *scheduler) take() (int, bool) {
	if s.kind == events.NextApply && s.anyReady(events.NextChildren) {
		return 0, false
	}
	for at, i := range slices.Backward(s.ready) {
		if s.kindOf(i) == s.kind {
			s.ready = slices.Delete(s.ready, at, at+1)
			return i, true
		}
	}
	return 0, false
}

func (s *scheduler) anyReady(kind events.Next) bool {
	return slices.ContainsFunc(s.ready, func(i int) bool { return s.kindOf(i) == kind })
}

func (s *scheduler) nextWake(kind events.Next) (wait time.Duration, ok bool) {
	for i, wake := range s.sleeping {
		if left := max(wake.Sub(s.Clock.Now()), 0); s.kindOf(i) == kind && (!ok || left < wait) {
			wait, ok = left, true
		}
	}
	return wait, ok
}

// upcoming is the kind of step that is due next, and when. It only counts once nothing runs.
func (s *scheduler) upcoming() (next events.Next, wait time.Duration) {
	next = events.NextFinish
	if s.running > 0 {
		return next, 0
	}
	for _, kind := range kinds {
		if s.anyReady(kind) {
			return kind, 0
		}
		if left, ok := s.nextWake(kind); ok && (next == events.NextFinish || left < wait) {
			next, wait = kind, left
		}
	}
	return next, wait
}

// leave ends the slice. After a failure it is not parked: a call may have gone unrecorded.
func (s *scheduler) leave(next events.Next, wait time.Duration) (Outcome, error) {
	if s.failure == nil && next != events.NextFinish {
		wake := map[string]time.Time{}
		for i, at := range s.sleeping {
			wake[s.steps[i].Key] = at
		}
		s.park(wake)
	}
	return Outcome{Next: next, Wait: wait}, s.failure
}
