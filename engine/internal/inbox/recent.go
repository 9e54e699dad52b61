package inbox

import (
	"io"
	"slices"
	"sync"

	"github.com/stackrun/stackrun/events"
)

// Recent keeps the last few ranges that a process has read of uploads. Every lane of a run reads the archive's
// directory and manifest, which grow with the number of stacks, and one process serves many lanes in turn.
// Its zero value is ready, and it is safe for concurrent use.
type Recent struct {
	mu     sync.Mutex
	ranges []keptRange // the last one was used last
}

// These bound the memory. The assembly reads half a megabyte at a time, and more only of an image, which is read once.
const (
	keptRanges  = 8
	largestKept = 1 << 20
)

type keptRange struct {
	upload events.Upload
	offset int64
	data   []byte
}

// recall fills p if that very range is kept.
func (r *Recent) recall(upload events.Upload, p []byte, offset int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.ranges, func(k keptRange) bool { return k.upload == upload && k.offset == offset && len(k.data) == len(p) })
	if i < 0 {
		return false
	}
	kept := r.ranges[i]
	r.ranges = append(slices.Delete(r.ranges, i, i+1), kept)
	copy(p, kept.data)
	return true
}

func (r *Recent) keep(kept keptRange) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ranges = append(r.ranges, kept)
	r.ranges = slices.Delete(r.ranges, 0, max(len(r.ranges)-keptRanges, 0))
}

// recallingReader reads an upload through a Recent.
type recallingReader struct {
	io.ReaderAt
	upload events.Upload
	recent *Recent
}

func (r recallingReader) ReadAt(p []byte, offset int64) (int, error) {
	if r.recent.recall(r.upload, p, offset) {
		return len(p), nil
	}
	n, err := r.ReaderAt.ReadAt(p, offset)
	if n == len(p) && n <= largestKept {
		r.recent.keep(keptRange{r.upload, offset, slices.Clone(p)})
	}
	return n, err
}
