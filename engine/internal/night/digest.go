package night

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/scrub"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// digest records the night as a run. The execution fails only if the night itself did: what it found is for
// the log and Slack to tell.
func (s *Sweeper) digest(ctx context.Context, id string, tonight agenda) (events.Night, error) {
	out := events.Night{Step: events.NightDone, Run: id, Outcome: events.Succeeded}
	lanes := make([]progress, len(tonight.Lanes))
	err := store.Each(tonight.Lanes, func(i int, _ []app) error {
		_, err := s.inst.Store.GetJSON(ctx, progressKey(id, i), &lanes[i])
		return err
	})
	if err != nil {
		return out, err
	}

	run := &events.Run{
		ID: id, Command: events.Scrub, Status: events.Succeeded, Execution: tonight.Execution,
		StartedBy: "the nightly " + string(tonight.Mode), Started: tonight.Started, Ended: s.inst.Now(),
		Accounts: tonight.Accounts, Scrubbed: tonight.Unlisted,
	}
	for i, lane := range lanes {
		missed := unreached(lane, tonight.Lanes[i])
		if len(missed) > 0 {
			out.Outcome = events.Failed
		}
		run.Scrubbed = append(append(run.Scrubbed, lane.Results...), missed...)
	}
	// Whole accounts go first, as the digest shows only the start of a long list.
	slices.SortStableFunc(run.Scrubbed[len(tonight.Unlisted):], func(a, b events.ScrubResult) int {
		return cmp.Or(cmp.Compare(a.App, b.App), cmp.Compare(a.Account, b.Account))
	})
	run.Warnings = scrub.Advice(run.Scrubbed)
	run.Errors, run.ExitCode = scrub.Verdict(run.Scrubbed, true)
	if run.ExitCode != 0 {
		run.Status = events.Failed
	}
	if _, err := s.inst.Store.CreateRun(ctx, run); err != nil {
		return out, err
	}
	logFindings(ctx, run)
	if quiet := run.ExitCode == 0 && !scrub.Repairable(run.Scrubbed); quiet {
		return out, nil
	}
	return out, s.notifier.Digest(ctx, run)
}

// FoundMessage is the line in the log from which the installation's alarm learns of a night's findings.
const FoundMessage = "the nightly scrub has findings"

// logFindings also counts what was repaired, as that secret was exposed and must be rotated.
func logFindings(ctx context.Context, run *events.Run) {
	findings := 0
	for _, r := range run.Scrubbed {
		findings += len(r.Findings)
	}
	if findings > 0 {
		slog.WarnContext(ctx, FoundMessage, "run", run.ID, "findings", findings)
	}
}

// unreached gives a refusal for each stack that its lane did not get to.
func unreached(lane progress, apps []app) []events.ScrubResult {
	var results []events.ScrubResult
	for _, a := range apps {
		for _, stack := range lane.left(a) {
			why := fault.New(fault.RunInterrupted, "See the log of the pipeline's scrub function.", "its lane failed, or ran out of time")
			results = append(results, a.label(scrub.Refused(stack, why)))
		}
	}
	return results
}
