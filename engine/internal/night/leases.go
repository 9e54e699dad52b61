package night

import (
	"log/slog"
	"maps"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/scrub"
	"github.com/stackrun/stackrun/engine/internal/state"
)

func (v *appVisit) busyStack(how string) error {
	return fault.New(v.busy, "The next night tries again.", "it was busy at every try: %s", how)
}

// requireIdle says why a stack's state cannot be trusted now.
func (v *appVisit) requireIdle(id state.ID) error {
	obstacle, err := v.leases.Inspect(v.ctx, id, v.run)
	switch {
	case obstacle.Holder != "":
		return v.busyStack(obstacle.Holder + " holds it")
	case obstacle.Abandoned != "":
		return fault.New(fault.JournalAbandoned, "Deploy the stack again, which settles what that run began.",
			"run %s stopped without closing its journal, so state may lack what it did", obstacle.Abandoned)
	}
	return err
}

// hold is called before each write for a stack. The first takes its lease, and checks that its state is as it was read.
func (v *appVisit) hold(id state.ID, read state.Tree) error {
	if v.keeper != nil {
		return v.keeper.Check(v.ctx)
	}
	keeper, taken, rival, err := v.leases.TakeIdle(v.ctx, id, v.run)
	v.keeper = keeper
	if err != nil {
		return err
	}
	if !taken {
		return v.busyStack("run " + rival + " came first")
	}
	current, err := scrub.Read(v.ctx, v.inst.Store, id)
	if err != nil {
		return err
	}
	if !maps.EqualFunc(current.Tree, read, func(a, b *state.Stack) bool { return a.Stored == b.Stored }) {
		return v.busyStack("its state changed while it was examined")
	}
	return nil
}

// release gives up the lease that hold may have taken.
func (v *appVisit) release(id state.ID) error {
	if v.keeper == nil {
		return nil
	}
	v.keeper = nil
	err := v.leases.Close(v.ctx, id, v.run)
	if isOtherAccount := v.inst != v.home; err != nil && isOtherAccount {
		// It may have stopped trusting us. The lease expires, while failing here would lose the record of what was repaired.
		slog.WarnContext(v.ctx, "a lease is left to expire", "account", v.inst.Account, "stack", id.String(), "error", err)
		return nil
	}
	return err
}
