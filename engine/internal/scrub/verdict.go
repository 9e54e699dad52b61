package scrub

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// The exit statuses of a scrub.
const (
	ExitNeeded = 1
	ExitFailed = 2
)

// Verdict gives a scrub's errors and exit status. With fail, plaintext that remains is an error.
func Verdict(results []events.ScrubResult, fail bool) (errs []events.Problem, status int) {
	var refused, dirty []string
	for _, r := range results {
		errs = append(errs, problemsOf(r)...)
		if r.Refusal != nil {
			refused = append(refused, nameOf(r))
		} else if !r.Clean() {
			dirty = append(dirty, nameOf(r))
		}
	}
	switch {
	case len(refused) > 0:
		failed := fault.New(fault.ScrubStacksFailed, "See each stack's error.",
			"these stacks were not examined: %s", strings.Join(refused, ", "))
		return append(errs, *failed), ExitFailed
	case len(errs) > 0:
		return errs, ExitFailed
	case len(dirty) > 0 && fail:
		needed := fault.New(fault.ScrubNeeded, "Run `stackrun scrub`, and follow the advice for what it cannot rewrite.",
			"plaintext may remain for %s", strings.Join(dirty, ", "))
		return append(errs, *needed), ExitNeeded
	}
	return nil, 0
}

// problemsOf gives a result's errors and its refusal, each with its account.
func problemsOf(r events.ScrubResult) []events.Problem {
	problems := slices.Clone(r.Errors)
	if r.Refusal != nil {
		problems = append(problems, *r.Refusal)
	}
	for i := range problems {
		problems[i].Account = cmp.Or(problems[i].Account, r.Account)
	}
	return problems
}

// nameOf says what a result is about. One without a stack stands for all those that a night could not list.
func nameOf(r events.ScrubResult) string {
	switch {
	case r.Stack == "" && r.Account == "":
		return "any in other accounts"
	case r.Stack == "":
		return "all in account " + r.Account
	case r.Account != "":
		return r.Stack + " in account " + r.Account
	}
	return r.Stack
}

// Advice is what is left to do after a rewrite.
func Advice(results []events.ScrubResult) []events.Problem {
	rewrote, purged, complete := false, false, true
	for _, r := range results {
		complete = complete && len(r.Errors) == 0
		for _, f := range r.Findings {
			if f.Repaired {
				rewrote = true
				purged = purged || f.Kind == events.InHistory
			}
		}
	}
	switch {
	case purged && complete:
		return []events.Problem{*fault.New(fault.SecretExposed, "Rotate the secrets.",
			"whoever could read the state bucket could read the plaintext until now")}
	case rewrote:
		return []events.Problem{*fault.New(fault.SecretExposed,
			"Scrub with --purge-history to delete the earlier versions, then rotate the secrets.",
			"earlier S3 versions of the rewritten files still hold the plaintext")}
	}
	return nil
}

// Repairable reports whether a scrub has something to write or delete.
func Repairable(results []events.ScrubResult) bool {
	return slices.ContainsFunc(results, func(r events.ScrubResult) bool {
		return slices.ContainsFunc(r.Findings, func(f events.Finding) bool { return f.Repairable })
	})
}

// WithPlanned adds the repairs that were planned and no longer found. State did not change
// between the two, so a slice made them that died before it could say so.
func WithPlanned(results, planned []events.ScrubResult) []events.ScrubResult {
	type stack struct{ account, region, name string }
	before := map[stack][]events.Finding{}
	for _, r := range planned {
		before[stack{r.Account, r.Region, r.Stack}] = r.Findings
	}
	results = slices.Clone(results)
	for i, r := range results {
		if !fullyExamined(r) {
			continue
		}
		found := map[string]bool{}
		for _, f := range r.Findings {
			found[f.Place] = true
		}
		for _, f := range before[stack{r.Account, r.Region, r.Stack}] {
			if f.Repairable && !found[f.Place] {
				f.Repaired = true
				results[i].Findings = append(slices.Clip(results[i].Findings), f)
			}
		}
	}
	return results
}

// fullyExamined reports whether a place that is not among the findings is known to be clean.
func fullyExamined(r events.ScrubResult) bool {
	unchecked := slices.ContainsFunc(r.Findings, func(f events.Finding) bool { return f.Kind == events.Unchecked })
	return r.Refusal == nil && len(r.Errors) == 0 && !unchecked
}

// subjects has the row of a review that stands for each kind of repair.
var subjects = []struct {
	kind       events.FindingKind
	name, note string
}{
	{events.InState, "state", "secrets to replace with their references"},
	{events.InNestedOutput, "copies of nested outputs", "secrets to replace with their references"},
	{events.InIndex, "exports index", "entries to rewrite"},
	{events.InHistory, "earlier versions", "versions to delete for good"},
}

// Review shows a rehearsal to whoever approves the scrub.
func Review(results []events.ScrubResult) events.Plan {
	review := events.Plan{Scrubbed: results}
	for _, r := range results {
		rows := plan.NewStackPlan(state.ID{Name: r.Stack, Region: r.Region})
		rows.Account = r.Account
		for _, subject := range subjects {
			count := 0
			for _, f := range r.Findings {
				if f.Kind == subject.kind && f.Repairable {
					count++
				}
			}
			row := events.Change{LogicalID: subject.name, ChangeType: events.Update}
			row.Note = fmt.Sprintf("%s: %d", subject.note, count)
			if subject.kind == events.InHistory {
				row.ChangeType = events.Delete
			}
			if count > 0 {
				rows.Changes = append(rows.Changes, row)
			}
		}
		if len(rows.Changes) > 0 {
			review.Stacks = append(review.Stacks, rows)
		}
	}
	return review
}
