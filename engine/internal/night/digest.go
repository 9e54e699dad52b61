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

	for i, lane := range lanes {
		isUnfinished := func(a app) bool {
			return tonight.scrubs() && len(lane.left(a)) > 0 || tonight.looksForDrift() && lane.hasChecksLeft(a)
		}
		if slices.ContainsFunc(tonight.Lanes[i], isUnfinished) {
			out.Outcome = events.Failed
		}
	}
	found := s.sweepOf(tonight, lanes)
	run, err := s.record(ctx, id, tonight, lanes, found)
	if err != nil {
		return out, err
	}
	logFindings(ctx, run)
	if err := s.notifier.Digest(ctx, run); err != nil || run.Drift == nil {
		return out, err
	}
	return out, s.remember(ctx, run, found)
}

// record stores the night's record. A digest that is repeated gets the one that the first has stored.
func (s *Sweeper) record(ctx context.Context, id string, tonight agenda, lanes []progress, found sweep) (*events.Run, error) {
	run := &events.Run{
		ID: id, Command: events.Drift, Status: events.Succeeded, Execution: tonight.Execution,
		StartedBy: "the nightly sweep", Started: tonight.Started, Ended: s.inst.Now(), Accounts: tonight.Accounts,
	}
	if tonight.scrubs() {
		addScrub(run, tonight, lanes)
	}
	if tonight.Drift.Checks() {
		if err := s.addDrift(ctx, run, tonight.Drift, found); err != nil {
			return nil, err
		}
	}
	if run.ExitCode != 0 {
		run.Status = events.Failed
	}
	if isFirst, err := s.inst.Store.CreateRun(ctx, run); isFirst || err != nil {
		return run, err
	}
	return s.inst.Store.Run(ctx, id)
}

func addScrub(run *events.Run, tonight agenda, lanes []progress) {
	run.Command, run.StartedBy, run.Scrubbed = events.Scrub, "the nightly "+string(tonight.Mode), tonight.Unlisted
	for i, lane := range lanes {
		run.Scrubbed = slices.Concat(run.Scrubbed, lane.Results, unreached(lane, tonight.Lanes[i]))
	}
	// Whole accounts go first, as the digest shows only the start of a long list.
	slices.SortStableFunc(run.Scrubbed[len(tonight.Unlisted):], func(a, b events.ScrubResult) int {
		return cmp.Or(cmp.Compare(a.App, b.App), cmp.Compare(a.Account, b.Account))
	})
	run.Warnings = scrub.Advice(run.Scrubbed)
	run.Errors, run.ExitCode = scrub.Verdict(run.Scrubbed, true)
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
			results = append(results, a.label(scrub.Refused(stack, laneFailed())))
		}
	}
	return results
}

func laneFailed() *events.Problem {
	return fault.New(fault.RunInterrupted, "See the log of the pipeline's scrub function.", "the function that worked on it failed, or ran out of time")
}
