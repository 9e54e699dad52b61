package lease

import (
	"context"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// A lease's item also says which app the stack belongs to, and holds the mark of its newest run.

// Mark orders a run among the others of its stacks: by time, and then by S3's sequencer.
func Mark(run *events.Run) string {
	started := run.Started.UTC().Format(time.RFC3339)
	if run.Upload == nil {
		return started
	}
	const width = 64
	padding := strings.Repeat("0", max(0, width-len(run.Upload.Sequencer)))
	return started + " " + padding + strings.ToUpper(run.Upload.Sequencer) + " " + run.ID
}

// MarkedByUpload reports whether the run that raised a lease's mark last was an upload's.
func MarkedByUpload(lease store.Lease) bool { return strings.Contains(lease.Mark, " ") }

// Newer names a run whose mark on one of the leases is above the given one, or is empty.
func Newer(mark string, leases []store.Lease) string {
	for _, lease := range leases {
		if lease.Mark > mark {
			return lease.MarkRun
		}
	}
	return ""
}

// Claim gives a stack to an app, and fails if another has it.
func (m *Manager) Claim(ctx context.Context, id state.ID, app string) error {
	claimed, err := m.inst.Store.Claim(ctx, id, app)
	if claimed || err != nil {
		return err
	}
	return OwnedBy(id, "another app")
}

// OwnedBy is the refusal of an upload for a stack that belongs to someone else.
func OwnedBy(id state.ID, owner string) error {
	p := fault.New(fault.StackOwnedByOtherApp, "Upload to that app's folder, or give the stack another name.", "it belongs to %s", owner)
	p.Stack = id.Name
	return p
}
