package night

import (
	"cmp"
	"context"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/report"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// The exit statuses, which are those of `stackrun drift`.
const (
	exitDrifted   = 1
	exitUnchecked = 2
)

// sweepOf gathers the lanes' checks. A stack that its lane did not finish is refused.
func (s *Sweeper) sweepOf(tonight agenda, lanes []progress) sweep {
	all := sweep{namesAccounts: len(tonight.Accounts) > 0}
	if tonight.RulesUnknown != nil {
		all.unlisted = []events.Problem{*tonight.RulesUnknown}
		return all
	}
	all.listed = []string{s.inst.Account}
	for _, account := range tonight.Accounts {
		all.listed = append(all.listed, account.ID)
	}
	for _, result := range tonight.Unlisted {
		all.unlisted = append(all.unlisted, *result.Refusal)
		all.listed = slices.DeleteFunc(all.listed, func(id string) bool { return id == result.Account })
	}
	for i, lane := range lanes {
		for _, a := range tonight.Lanes[i] {
			for _, root := range a.Stacks {
				c := lane.Checks[checkKey(a, root)]
				if !c.done() {
					c = &check{Root: root, Refusal: laneFailed()}
				}
				all.checks = append(all.checks, appCheck{*c, a.Name, cmp.Or(a.Site.ID, s.inst.Account)})
			}
		}
	}
	return all
}

// addDrift puts into a night's record what is new since the last night.
func (s *Sweeper) addDrift(ctx context.Context, run *events.Run, mode events.DriftMode, found sweep) error {
	key := memoryKey(s.inst.Store)
	file, err := s.inst.Store.Get(ctx, key)
	if err != nil {
		return err
	}
	known, err := decodeMemory(file.Data)
	if err != nil {
		run.Warnings = append(run.Warnings, *fault.New(fault.DriftMemoryLost, "", "all drift counts as new, as %s cannot be used: %v", key, err))
	}
	run.Drift, _ = known.news(found)
	run.Drift.Mode = mode
	errs, exitCode := driftVerdict(run.Drift)
	run.Errors, run.ExitCode = append(run.Errors, errs...), max(run.ExitCode, exitCode)
	return nil
}

func driftVerdict(d *events.NightDrift) (errs []events.Problem, exitCode int) {
	t := d.Totals
	if drifted := t.New + t.Still; drifted > 0 {
		exitCode = exitDrifted
		errs = append(errs, *fault.New(fault.DriftFound, "Run `stackrun drift` on their stacks, with --accept or --revert to mend them.",
			"drift in %s, of which %d new since the last night", report.Plural(drifted, "resource"), t.New))
	}
	if t.Unchecked+t.UncheckedStacks+len(d.Unlisted) > 0 {
		exitCode = exitUnchecked
		errs = append(errs, *fault.New(fault.DriftUnknown, "See the reason for each. The next night tries again.",
			"not checked for drift: %s", report.Unchecked(d)))
	}
	return errs, exitCode
}

// remember comes after the team has been told, so a night that dies before that leaves its news to the next.
// A night that is in the memory already, or that a later one has overtaken, changes nothing.
func (s *Sweeper) remember(ctx context.Context, run *events.Run, found sweep) error {
	return s.inst.Store.Amend(ctx, memoryKey(s.inst.Store), func(data []byte) ([]byte, error) {
		known, _ := decodeMemory(data) // the record has a warning
		if known.Run == run.ID || known.Started.After(run.Started) {
			return nil, nil
		}
		_, next := known.news(found)
		next.Run, next.Started = run.ID, run.Started
		return []byte(value.JSON(next)), nil
	})
}
