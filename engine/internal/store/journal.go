package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Version 2 added the time of each batch, the times in an operation's progress, the phase "discard", and moves.
const journalVersion = 2

const (
	// unfencedFor is how long after its last write a slice may assume that it is not fenced.
	unfencedFor = 2 * time.Second
	// Handover is how long a slice leaves the calls of one that it has fenced to land.
	Handover = unfencedFor + 3*time.Second
	// idleDelay is how long entries that nobody waits for are held back. A write under way
	// would cost the next step that does wait a second round trip.
	idleDelay = 250 * time.Millisecond
	// groupDelay lets the steps that became ready together share a write. It is repeated while their entries
	// keep coming, at most groupDelays times.
	groupDelay  = time.Millisecond
	groupDelays = 10
)

// Batch is one object of a journal: the entries that were committed together.
type Batch[E any] struct {
	Version int `json:"version"`
	// Epoch names the slice that wrote it. A slice's first batch is empty.
	Epoch string `json:"epoch"`
	// At is when its write began. No call of the slice lands more than Handover after its last batch.
	At      time.Time `json:"at,omitzero"`
	Entries []E       `json:"entries,omitempty"`
}

// ErrFenced says that another slice has taken over the journal.
var ErrFenced = errors.New("another process has taken over the journal")

// Journal is the write-ahead log of one run on one top-level stack. Batches are numbered
// objects that can be written only once, so of two writers one always loses.
type Journal[E any] struct {
	store  *Store
	root   state.ID
	folder string
	// sharedFolder is where the first release would have begun it.
	sharedFolder string
	epoch        string
	// Begun says that it is known to have a batch, so that finding none is an error.
	Begun bool
	// Before runs ahead of each write, to make durable what the entries point to.
	Before func(context.Context) error
	// Now is the clock of Confirm.
	Now func() time.Time

	mu      sync.Mutex
	batches []Batch[E]
	queue   []E // entries that no write has taken yet

	// The highest sequence numbers that were given out, taken by a write, and written.
	appended, taken, durable int

	writing    bool          // writeQueued is running
	due        chan struct{} // somebody waits for a sequence number that is not taken
	writeEnded *sync.Cond
	unfencedAt time.Time // when the last write that succeeded began
	err        error     // of the first write that failed
}

// JournalFolder is the prefix of a stack's journals.
func (s *Store) JournalFolder(root state.ID) string { return s.StackKey(root, Journals) }

// Journals is the name of the folder of a stack's journals.
const Journals = "journal/"

// NewJournal is a run's journal, not yet read.
func NewJournal[E any](s *Store, root state.ID, run string) *Journal[E] {
	j := &Journal[E]{
		store: s, root: root, folder: s.JournalFolder(root) + run + "/", sharedFolder: SharedKey(root, Journals) + run + "/",
		epoch: rand.Text(), Now: time.Now, due: make(chan struct{}, 1),
	}
	j.writeEnded = sync.NewCond(&j.mu)
	return j
}

func (j *Journal[E]) key(n int) string { return fmt.Sprintf("%s%08d.json", j.folder, n) }

// checkpointKey sorts before every batch.
func (j *Journal[E]) checkpointKey() string { return j.folder + "-checkpoint.json" }

// Read gives the batches so far. A journal that the first release began goes on where it is.
func (j *Journal[E]) Read(ctx context.Context) ([]Batch[E], error) {
	own := j.folder
	for _, folder := range []string{own, j.sharedFolder} {
		j.folder = folder
		if batches, err := j.readFolder(ctx); err != nil || len(batches) > 0 {
			return batches, err
		}
	}
	j.folder = own
	if !j.Begun {
		return nil, nil
	}
	p := fault.New(fault.JournalMissing,
		"Remove the delete markers under s3://"+j.store.Bucket+"/"+own+" to bring it back. If it is lost for good, "+
			"docs/state.md says how to go on without it.",
		"the journal %s is missing, so AWS may hold resources that state does not know", own)
	p.Stack = j.root.Name
	return nil, p
}

func (j *Journal[E]) readFolder(ctx context.Context) ([]Batch[E], error) {
	if len(j.batches) == 0 {
		if _, err := j.store.GetJSON(ctx, j.checkpointKey(), &j.batches); err != nil {
			return nil, err
		}
	}
	last := j.checkpointKey()
	if len(j.batches) > 0 {
		last = j.key(len(j.batches) - 1)
	}
	keys, err := j.store.List(ctx, j.folder, last)
	if err != nil {
		return nil, err
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return key <= last })
	more := make([]Batch[E], len(keys))
	err = Each(keys, func(i int, key string) error {
		if want := j.key(len(j.batches) + i); key != want {
			return j.Damaged("lacks " + want)
		}
		_, err := j.store.GetJSON(ctx, key, &more[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	j.batches = append(j.batches, more...)
	for _, b := range j.batches {
		if err := checkVersion("the journal "+j.folder, b.Version, journalVersion); err != nil {
			return nil, err
		}
		if b.Version < 1 || b.Epoch == "" {
			return nil, j.Damaged("has a batch with no version or no epoch")
		}
	}
	return j.batches, nil
}

// Damaged refuses a journal that cannot be trusted.
func (j *Journal[E]) Damaged(how string) error {
	return fault.New(fault.StateError, j.store.howToRestore(j.folder), "the journal %s %s", j.folder, how)
}

// Seize fences every earlier writer with a new epoch, and gives the batches, its own last.
// probablyEmpty saves the first read.
func (j *Journal[E]) Seize(ctx context.Context, probablyEmpty bool) ([]Batch[E], error) {
	err := retryOnConflict(ctx, func() error {
		if !probablyEmpty {
			if _, err := j.Read(ctx); err != nil {
				return err
			}
		}
		probablyEmpty = false
		j.unfencedAt = j.Now()
		batch, err := j.write(ctx, len(j.batches), nil)
		if err == nil {
			j.batches = append(j.batches, batch)
		}
		return err
	})
	return j.batches, err
}

func (j *Journal[E]) write(ctx context.Context, n int, entries []E) (Batch[E], error) {
	batch := Batch[E]{Version: journalVersion, Epoch: j.epoch, At: j.Now().UTC(), Entries: entries}
	data, err := json.Marshal(batch)
	if err == nil {
		_, err = j.store.Swap(ctx, j.key(n), "", data)
	}
	return batch, err
}

// Append queues an entry, which is written in the background, and gives its sequence number for Sync.
func (j *Journal[E]) Append(ctx context.Context, entry E) int {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.queue = append(j.queue, entry)
	return j.requestWrite(ctx)
}

// requestWrite has a batch written, and gives the sequence number to wait for.
func (j *Journal[E]) requestWrite(ctx context.Context) int {
	j.appended++
	if !j.writing && j.err == nil {
		j.writing = true
		go j.writeQueued(ctx)
	}
	return j.appended
}

// writeQueued writes one batch after another, until all is durable or a write fails.
func (j *Journal[E]) writeQueued(ctx context.Context) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for j.pending(j.appended) {
		j.waitUntilDue()
		j.writeNext(ctx)
		j.writeEnded.Broadcast()
	}
	j.writing = false
}

// pending reports whether a sequence number is not durable yet, and may still become so.
func (j *Journal[E]) pending(sequence int) bool { return j.durable < sequence && j.err == nil }

// writeNext writes the queue as one batch. It lets go of the lock meanwhile.
func (j *Journal[E]) writeNext(ctx context.Context) {
	entries, number, began := j.queue, len(j.batches), j.Now()
	j.queue = nil
	j.taken = j.appended

	j.mu.Unlock()
	var batch Batch[E]
	var err error
	if j.Before != nil {
		err = j.Before(ctx)
	}
	if err == nil {
		batch, err = j.write(ctx, number, entries)
	}
	j.mu.Lock()

	switch {
	case errors.Is(err, ErrConflict):
		j.err = ErrFenced
	case err != nil:
		j.err = err
	default:
		j.batches = append(j.batches, batch)
		j.durable = j.taken
		j.unfencedAt = began
	}
}

// waitUntilDue lets go of the lock until the next write is due.
func (j *Journal[E]) waitUntilDue() {
	j.mu.Unlock()
	select {
	case <-j.due:
	case <-time.After(idleDelay):
	}
	j.mu.Lock()
	for delays, seen := 0, -1; delays < groupDelays && seen != j.appended; delays++ {
		seen = j.appended
		j.mu.Unlock()
		time.Sleep(groupDelay)
		j.mu.Lock()
	}
	select {
	case <-j.due: // this write serves that one too
	default:
	}
}

// awaitWrite waits for a write to end, and makes the one with the sequence number due.
func (j *Journal[E]) awaitWrite(sequence int) {
	if sequence > j.taken {
		select {
		case j.due <- struct{}{}:
		default:
		}
	}
	j.writeEnded.Wait()
}

// Sync waits until the entry with a sequence number is durable. After any failed write, it fails.
func (j *Journal[E]) Sync(sequence int) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	for j.pending(sequence) {
		j.awaitWrite(sequence)
	}
	return j.err
}

// Confirm makes sure that the slice was not fenced a moment ago, if need be with an empty batch.
// A lease cannot tell that, as two invocations of one run share it.
func (j *Journal[E]) Confirm(ctx context.Context) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	for range 2 { // the process may be paused during the first write
		now := j.Now()
		for j.err == nil && now.Sub(j.unfencedAt) > unfencedFor {
			if !j.writing {
				j.requestWrite(ctx)
			}
			j.awaitWrite(j.durable + 1)
		}
	}
	return j.err
}

// Flush waits until all entries are durable, and gives the number of batches.
func (j *Journal[E]) Flush() (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for j.pending(j.appended) {
		j.awaitWrite(j.appended)
	}
	return len(j.batches), j.err
}

// Checkpoint copies the batches into one object, so that the next slice reads few.
// Any checkpoint is a true prefix of the journal, so a late writer does no harm.
func (j *Journal[E]) Checkpoint(ctx context.Context) error {
	j.mu.Lock()
	data := value.JSON(j.batches)
	j.mu.Unlock()
	_, err := j.store.Put(ctx, j.checkpointKey(), []byte(data))
	return err
}
