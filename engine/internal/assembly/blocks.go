package assembly

import (
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

const (
	blockSize  = 512 << 10
	keptBlocks = 32
)

// storageError is a failure of what holds an archive, not of the archive.
type storageError struct{ err error }

func (e *storageError) Error() string { return "reading the archive: " + e.err.Error() }
func (e *storageError) Unwrap() error { return e.err }

// blockReader turns the zip reader's many small reads into few large ones.
type blockReader struct {
	r    io.ReaderAt
	size int64

	mu     sync.Mutex
	recent []*block // the last one was used last
}

type block struct {
	start int64
	load  func() ([]byte, error)
}

func (b *blockReader) ReadAt(p []byte, offset int64) (int, error) {
	if isBulk := len(p) > blockSize && offset >= 0 && offset+int64(len(p)) <= b.size; isBulk {
		return b.readPast(p, offset)
	}
	n := 0
	for n < len(p) {
		at := offset + int64(n)
		if at < 0 || at >= b.size {
			return n, io.EOF
		}
		found := b.block(at - at%blockSize)
		data, err := found.load()
		if err != nil {
			b.forget(found)
			return n, &storageError{err}
		}
		n += copy(p[n:], data[at%blockSize:])
	}
	return n, nil
}

// readPast serves a large read, as of an image's layer, with one request, and keeps nothing of it.
func (b *blockReader) readPast(p []byte, offset int64) (int, error) {
	n, err := b.r.ReadAt(p, offset)
	if n == len(p) {
		return n, nil
	}
	if err == nil || errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, &storageError{err}
}

func (b *blockReader) block(start int64) *block {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.IndexFunc(b.recent, func(kept *block) bool { return kept.start == start }); i >= 0 {
		found := b.recent[i]
		b.recent = append(slices.Delete(b.recent, i, i+1), found)
		return found
	}
	if len(b.recent) == keptBlocks {
		b.recent = slices.Delete(b.recent, 0, 1)
	}
	fresh := &block{start, sync.OnceValues(func() ([]byte, error) {
		data := make([]byte, min(blockSize, b.size-start))
		n, err := b.r.ReadAt(data, start)
		if n == len(data) {
			return data, nil
		}
		if err == nil || errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return nil, err
	})}
	b.recent = append(b.recent, fresh)
	return fresh
}

func (b *blockReader) forget(failed *block) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.recent = slices.DeleteFunc(b.recent, func(kept *block) bool { return kept == failed })
}

// meteredReader limits what is read while it is on.
type meteredReader struct {
	r    io.ReaderAt
	left int
	on   bool
}

func (m *meteredReader) ReadAt(p []byte, offset int64) (int, error) {
	if m.on {
		if m.left -= len(p); m.left < 0 {
			return 0, fault.New(fault.LimitExceeded, shrink, "the archive has over %d entries, or their names take over %d MiB", maxEntries, maxDirectoryBytes>>20)
		}
	}
	return m.r.ReadAt(p, offset)
}
