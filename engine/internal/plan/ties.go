package plan

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/state"
)

// Ties is what a plan relies on beyond the state of the stacks that it changes. The run claims or checks each
// once it holds its leases, and plans again if one no longer holds.
type Ties struct {
	// Readers has the top-level stacks that will read a top-level stack, and need a claim on it.
	Readers []Readers `json:"readers,omitempty"`
	// Sources are the state files outside the run that gave a value.
	Sources []Seen `json:"sources,omitempty"`
	// Exports are the names that stacks will export for the first time.
	Exports []Export `json:"exports,omitempty"`
	// Guarded are the top-level stacks whose outputs change or go. The plan holds only if they gain no reader.
	Guarded []Guarded `json:"guarded,omitempty"`
	// Unindexed are the top-level stacks to whose exports the index did not lead.
	Unindexed []state.ID `json:"unindexed,omitempty"`
	// Awaited says that the stacks of a provisional plan are not the run's own. It only waits for them.
	Awaited bool `json:"awaited,omitempty"`
}

// Readers are the stacks that read a producer.
type Readers struct {
	Producer state.ID   `json:"producer"`
	Stacks   []state.ID `json:"stacks"`
}

// Export is a name, and the top-level stack under which it is exported.
type Export struct {
	Stack state.ID `json:"stack"`
	Name  string   `json:"name"`
}

// Guarded is a stack, and the revision of its readers' claims that the plan saw.
type Guarded struct {
	Stack    state.ID `json:"stack"`
	Revision string   `json:"revision,omitempty"`
}

// AddRead notes that one stack will read another.
func (t *Ties) AddRead(reader, producer state.ID) {
	reader, producer = reader.Root(), producer.Root()
	i := slices.IndexFunc(t.Readers, func(r Readers) bool { return r.Producer == producer })
	switch {
	case reader == producer:
	case i < 0:
		t.Readers = append(t.Readers, Readers{producer, []state.ID{reader}})
	case !slices.Contains(t.Readers[i].Stacks, reader):
		t.Readers[i].Stacks = append(t.Readers[i].Stacks, reader)
	}
}

func (t *Ties) guard(id state.ID) {
	if g := (Guarded{Stack: id.Root()}); !slices.Contains(t.Guarded, g) {
		t.Guarded = append(t.Guarded, g)
	}
}

// tieReads notes the reads that need a claim. One that state has already needs none if the run holds its producer.
func (s *stack) tieReads() {
	for _, child := range s.children {
		child.tieReads()
	}
	recorded := s.was.Reads()
	for i, read := range s.reads {
		producer := s.readFrom[i]
		if isHeld := s.stacks[producer.Root()] != nil; !isHeld || !slices.ContainsFunc(recorded, read.Same) {
			s.ties.AddRead(s.id, producer)
		}
	}
}

// releaseReads adds the step that forgets the reads which the stack's tree has given up. It follows the deletes,
// as the old resources hold those values until they are gone.
func (r *root) releaseReads(deleted *Node) *Node {
	edits := r.givenUpReads()
	if len(edits) == 0 {
		return deleted
	}
	return r.Add(Step{Action: Edit, Stack: r.id, Edits: edits}, "release reads").Follows(deleted)
}

func (s *stack) givenUpReads() []state.Edit {
	var edits []state.Edit
	for _, child := range s.children {
		edits = append(edits, child.givenUpReads()...)
	}
	all := s.readsMeanwhile()
	kept := slices.DeleteFunc(slices.Clone(all), func(r state.Read) bool { return !slices.ContainsFunc(s.reads, r.Same) })
	if len(kept) < len(all) {
		edits = append(edits, state.SetReads(s.id, kept))
	}
	return edits
}

// readsMeanwhile is what the stack reads during its deploy: all that it did, and all that it will.
func (s *stack) readsMeanwhile() []state.Read {
	reads := s.was.Reads()
	for _, r := range s.reads {
		if !slices.ContainsFunc(reads, r.Same) {
			reads = append(reads, r)
		}
	}
	return reads
}
