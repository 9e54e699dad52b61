package run

import (
	"cmp"
	"sync"
)

// writeQueue runs the writes that nothing waits for but the end of a direct run. Its zero value is ready.
type writeQueue struct {
	mu      sync.Mutex
	pending []chan struct{} // each is closed when its write is done
	last    chan struct{}   // of the latest write that keeps order
	err     error           // the first
}

// inOrder starts a write once the earlier ones of inOrder are done.
func (q *writeQueue) inOrder(write func() error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.last = q.start(q.last, write)
}

// beside starts a write at once.
func (q *writeQueue) beside(write func() error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.start(nil, write)
}

// start is called with the lock held. after may be nil.
func (q *writeQueue) start(after chan struct{}, write func() error) chan struct{} {
	done := make(chan struct{})
	q.pending = append(q.pending, done)
	go func() {
		defer close(done)
		if after != nil {
			<-after
		}
		err := write()
		q.mu.Lock()
		defer q.mu.Unlock()
		q.err = cmp.Or(q.err, err)
	}()
	return done
}

// wait waits for the writes so far, and gives the first error of any.
func (q *writeQueue) wait() error {
	q.mu.Lock()
	pending := q.pending
	q.mu.Unlock()
	for _, done := range pending {
		<-done
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.err
}
