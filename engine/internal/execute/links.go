package execute

import (
	"context"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// A resource that is deleted in order to be made again loses the links that others made to it. They
// are noted in state ahead of the delete's intent, and made again at the first turn that finds the
// resource there, in whichever deploy or rollback that is.

const (
	// relinkPatience is how long after its last operation a resource's links are tried again.
	relinkPatience = time.Minute
	relinkPause    = 2 * time.Second
)

// noteLinks journals the links from outside the stack that the resource is about to lose.
func (t *turn) noteLinks(now *state.Record) error {
	if linker, ok := provider.Linker(now.Type); !ok || !linker.Restores() {
		return nil
	}
	links, err := t.World.OutsideLinks(t.snapshot(t.Stack), t.LogicalID)
	if err != nil {
		return plan.LinksUnlisted(err)
	}
	if earlier := t.detachment(t.Stack, t.LogicalID); earlier != nil && earlier.Type == now.Type { // a delete that failed took these
		links = slices.DeleteFunc(links, func(link state.Link) bool { return slices.Contains(earlier.Links, link) })
		links = append(links, earlier.Links...)
	}
	if links = slices.DeleteFunc(links, func(link state.Link) bool { return !link.Restorable }); len(links) > 0 {
		owed := &state.Detachment{Type: now.Type, Links: links}
		t.write(t.Stack, Entry{Edits: []state.Edit{state.SetDetached(t.Stack, t.LogicalID, owed)}})
	}
	return nil
}

// detachment is what a resource is owed, or nil.
func (l *lane) detachment(id state.ID, logicalID string) *state.Detachment {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.journalOf(id).tree[id]; s != nil {
		return s.Own.Detached[logicalID]
	}
	return nil
}

// owesLinks reports whether the resource is there, and is yet to get its links back.
func (t *turn) owesLinks(now *state.Record) bool {
	aboutToGo := t.Action == plan.Ensure && t.Replacement == events.Recreated && len(t.history) == 0
	return now != nil && !aboutToGo && t.detachment(t.Stack, t.LogicalID) != nil
}

// relink makes the links again, or asks for a pause. It is safe to repeat.
func (t *turn) relink(now *state.Record) error {
	var result resource.Result
	var err error
	owed := t.detachment(t.Stack, t.LogicalID)
	if linker, ok := provider.Linker(now.Type); ok && now.Type == owed.Type {
		result, err = t.sendLinks(linker, now, owed.Links)
	}
	// An end that is not found may be too new to show, or be recreated beside this one.
	mayPass := len(result.Warnings) > 0
	if err != nil {
		class := cloud.Classify(lookup.Cause(err))
		mayPass = class != cloud.Terminal && class != cloud.Denied
	}
	switch {
	case mayPass && t.isPatient():
		t.pause = relinkPause
		return nil
	case err != nil:
		return fault.New(fault.LinksNotRestored, "Correct the cause, and deploy without a recreate flag: state remembers the links.",
			"the links that were made outside its stack are not all back: %v", err)
	}
	for _, text := range result.Warnings {
		t.caution(fault.New(fault.ProviderWarning, "", "%s", text))
	}
	t.write(t.Stack, Entry{Edits: []state.Edit{state.SetDetached(t.Stack, t.LogicalID, nil)}})
	return nil
}

func (t *turn) isPatient() bool {
	return len(t.history) > 0 && t.Clock.Now().Before(t.history[len(t.history)-1].Ended.Add(relinkPatience))
}

func (t *turn) sendLinks(linker resource.Linker, now *state.Record, owed []state.Link) (resource.Result, error) {
	links := make([]resource.Link, len(owed))
	for i, link := range owed {
		links[i] = resource.Link(link)
	}
	request := t.World.Request(t.Stack, t.LogicalID, now)
	request.Cloud = t.Cloud.In(t.Stack.Region)
	return t.World.Call(t.guarded(t.ctx, t.journalOf(t.Stack)), func(ctx context.Context, r resource.Request) (resource.Result, error) {
		return linker.Relink(ctx, r, links)
	}, request, false)
}
