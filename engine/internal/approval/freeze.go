package approval

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/policy"
	"github.com/stackrun/stackrun/events"
)

const (
	freezesFile    = "freezes.json"
	freezesVersion = 1
)

type storedFreezes struct {
	Version int             `json:"version"`
	Freezes []events.Freeze `json:"freezes"`
}

func decodeFreezes(data []byte) ([]events.Freeze, error) {
	if data == nil {
		return nil, nil
	}
	var stored storedFreezes
	if err := json.Unmarshal(data, &stored); err != nil || stored.Version != freezesVersion {
		return nil, fault.New(fault.PolicyUnreadable, "Upgrade stackrun, or lift them all with `stackrun unfreeze --all`.",
			"the list of freezes is damaged, or of a later version")
	}
	return stored.Freezes, nil
}

// Freezes lists those in effect.
func (g *Gate) Freezes(ctx context.Context) ([]events.Freeze, error) {
	file, err := g.inst.Store.Get(ctx, g.policyKey(freezesFile))
	if err != nil {
		return nil, err
	}
	return decodeFreezes(file.Data)
}

// Frozen says which freeze holds an app's plan, or is empty.
func (g *Gate) Frozen(ctx context.Context, app string, p *plan.Plan) (string, error) {
	freezes, err := g.Freezes(ctx)
	freeze := policy.Holding(freezes, app, stackNames(p))
	if freeze == nil {
		return "", err
	}
	return frozenBy + cmp.Or(freeze.By, "someone") + ": " + freeze.Reason, nil
}

const frozenBy = "a freeze by "

// IsFreeze reports whether what a run waits for is a text of Frozen.
func IsFreeze(waitingFor string) bool { return strings.HasPrefix(waitingFor, frozenBy) }

// Freeze adds a freeze, in the place of any of the same scope.
func (g *Gate) Freeze(ctx context.Context, freeze events.Freeze) error {
	const longestReason = 500
	if freeze.Reason = strings.TrimSpace(freeze.Reason); freeze.Reason == "" || len(freeze.Reason) > longestReason {
		return fault.New(fault.UsageError, "Pass --reason.", "a freeze needs a reason of at most %d characters", longestReason)
	}
	if freeze.App != "" && !policy.IsAppPattern(freeze.App) {
		return fault.New(fault.UsageError, "`stackrun runs list` shows the names.", "%q is not an app's name, with * for any text", freeze.App)
	}
	for _, pattern := range freeze.Stacks {
		if !policy.IsStackPattern(pattern) {
			return fault.New(fault.UsageError, "Write it as Prod-*; `stackrun state list` shows the names.",
				"%q is not a stack's name, with * for any text", pattern)
		}
	}
	freeze.By, freeze.At = g.inst.Caller, g.inst.Now()
	return g.inst.Store.Amend(ctx, g.policyKey(freezesFile), func(data []byte) ([]byte, error) {
		freezes, err := decodeFreezes(data)
		if err != nil {
			return nil, err
		}
		others := slices.DeleteFunc(freezes, func(f events.Freeze) bool { return sameScope(f, freeze) })
		return json.Marshal(storedFreezes{freezesVersion, append(others, freeze)})
	})
}

// Unfreeze lifts the freeze of a scope, or with none all of them, and gives those that are left.
func (g *Gate) Unfreeze(ctx context.Context, scope *events.Freeze) (left []events.Freeze, err error) {
	err = g.inst.Store.Amend(ctx, g.policyKey(freezesFile), func(data []byte) ([]byte, error) {
		if scope == nil {
			return json.Marshal(storedFreezes{Version: freezesVersion})
		}
		freezes, err := decodeFreezes(data)
		if err != nil {
			return nil, err
		}
		left = slices.DeleteFunc(slices.Clone(freezes), func(f events.Freeze) bool { return sameScope(f, *scope) })
		if len(left) == len(freezes) {
			return nil, fault.New(fault.FreezeNotFound, "`stackrun policy show` lists them, and --all lifts them all.",
				"no freeze is for just these stacks and this app")
		}
		return json.Marshal(storedFreezes{freezesVersion, left})
	})
	return left, err
}

func sameScope(a, b events.Freeze) bool {
	return a.App == b.App && slices.Equal(slices.Sorted(slices.Values(a.Stacks)), slices.Sorted(slices.Values(b.Stacks)))
}
