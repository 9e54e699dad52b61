package execute

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// A journal is refused, or gives state that can be read again.
func FuzzJournal(f *testing.F) {
	paths, err := filepath.Glob("../../e2e/guarantees/testdata/*/journal/*.json")
	if err != nil || len(paths) == 0 {
		f.Fatalf("no journal to start from: %v", err)
	}
	var seeds [][]byte
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		seeds = append(seeds, data)
	}
	for i := 1; i < len(seeds); i++ {
		f.Add(seeds[i-1], seeds[i])
	}
	f.Add([]byte(`{"entries": [{"edits": [{"stack": {"name": "Base", "region": "us-east-1"}, "part": "reads", "record": {}}]}]}`), []byte(`{}`))
	f.Add([]byte(`{"entries": [{"stop": {}, "undo": [], "parked": {}, "end": {}, "progress": {}}]}`), []byte(`{"epoch": "B"}`))

	f.Fuzz(func(t *testing.T, first, second []byte) {
		batches := make([]store.Batch[Entry], 2)
		if value.Decode(first, &batches[0]) != nil || value.Decode(second, &batches[1]) != nil {
			return
		}
		j := newJournalState(new(store.Store), state.ID{Name: "Base", Region: "us-east-1"}, "run")
		j.vault = &store.Vault{Vault: state.NewVault(nil)}
		if err := j.replay(batches); err != nil {
			if !fault.Is(err, "STATE_ERROR") {
				t.Fatal(err)
			}
			return
		}
		for id, stack := range j.tree {
			data, err := stack.Encode()
			if err == nil {
				_, err = state.Parse(id, data)
			}
			if err != nil {
				t.Fatalf("the state of %s: %v", id, err)
			}
		}
	})
}
