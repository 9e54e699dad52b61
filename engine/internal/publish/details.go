package publish

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/report"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// With these bounds, a detail without its lists is far below detailSize, though JSON may spell a character in six bytes.
const (
	nameLength = 256
	textLength = 500
	mostItems  = 10 // in a list inside a resource
)

func name(s string) string { return report.Shorten(s, nameLength) }
func text(s string) string { return report.Shorten(s, textLength) }

// fitting gives the first items, as many as take at most room bytes as JSON.
func fitting[T any](items []T, room int) []T {
	for i, item := range items {
		if room -= len(value.JSON(item)) + len(","); room < 0 {
			return items[:i]
		}
	}
	return items
}

// roomBeside is what a detail leaves for its lists, after their keys and the count of what they omit.
func roomBeside(detail any) int { return detailSize - len(value.JSON(detail)) - 100 }

func runEnded(head events.Published, run *events.Run) events.RunEnded {
	o := run.Origin
	detail := events.RunEnded{
		Published: head, App: name(run.App), Command: events.Command(name(string(run.Command))), DryRun: run.DryRun,
		Status: run.Status, ExitCode: run.ExitCode, StartedBy: name(run.StartedBy), Started: run.Started, Ended: run.Ended,
		Origin: events.Origin{Commit: name(o.Commit), Branch: name(o.Branch), Author: name(o.Author), CILink: text(o.CILink)},
	}
	if run.Drift != nil {
		detail.Drift = &run.Drift.Totals
	}
	var problems []events.Problem
	for _, p := range report.Failures(run) {
		problems = append(problems, shortProblem(p))
	}
	stacks := slices.Clone(run.Stacks)
	for i := range stacks {
		stacks[i].Outputs = nil
	}
	detail.Errors = fitting(problems, roomBeside(detail)/2)
	detail.Stacks = fitting(stacks, roomBeside(detail))
	detail.Omitted = len(problems) - len(detail.Errors) + len(stacks) - len(detail.Stacks)
	return detail
}

func shortProblem(p events.Problem) events.Problem {
	p.Stack, p.Resource, p.ConstructPath = name(p.Stack), name(p.Resource), name(p.ConstructPath)
	p.Message, p.Next = text(p.Message), text(p.Next)
	return p
}

// driftEvents has one event for each stack and kind of news. Widened access goes first, in case time runs out.
func (p Publisher) driftEvents(run *events.Run) []event {
	if run.Drift == nil {
		return nil
	}
	var widening, rest []event
	for _, s := range run.Drift.Stacks {
		if found := report.GravestFirst(s.NewlyDrifted()); len(found) > 0 {
			detail := p.news(run, s, "found")
			detail.WidensAccess = report.WidensAccess(found[0])
			if e := (event{events.DriftFoundType, withResources(detail, found)}); detail.WidensAccess {
				widening = append(widening, e)
			} else {
				rest = append(rest, e)
			}
		}
		if s.NewlyUnchecked {
			detail := p.news(run, s, "unchecked")
			if s.Refusal != nil {
				detail.Problem = new(shortProblem(*s.Refusal))
			}
			rest = append(rest, event{events.DriftUncheckedType, withResources(detail, report.FailedReads(s.StackDrift))})
		}
		if len(s.Resolved) > 0 {
			rest = append(rest, event{events.DriftResolvedType, withResources(p.news(run, s, "resolved"), s.Resolved)})
		}
	}
	for i, why := range run.Drift.Unlisted {
		if run.Drift.NewlyUnlisted {
			detail := events.DriftNews{Published: p.head(run.ID, "unlisted/"+strconv.Itoa(i)), Account: why.Account, Problem: new(shortProblem(why))}
			rest = append(rest, event{events.DriftUncheckedType, detail})
		}
	}
	return append(widening, rest...)
}

func (p Publisher) news(run *events.Run, s events.NightStack, kind string) events.DriftNews {
	account := cmp.Or(s.Account, p.inst.Account)
	head := p.head(run.ID, strings.Join([]string{kind, account, s.Region, s.Stack}, "/"))
	return events.DriftNews{Published: head, App: name(s.App), Account: account, Region: s.Region, Stack: s.Stack}
}

func withResources(detail events.DriftNews, resources []events.ResourceDrift) events.DriftNews {
	all := make([]events.DriftedResource, len(resources))
	for i, r := range resources {
		var gained []string
		for _, grant := range report.DriftGrants(r) {
			gained = append(gained, grant.Text)
		}
		all[i] = events.DriftedResource{
			LogicalID: r.LogicalID, ConstructPath: name(r.ConstructPath), ResourceType: r.ResourceType, PhysicalID: text(r.PhysicalID),
			Gone: r.Gone, Places: firstFew(report.DriftPlaces(r)), Gained: firstFew(gained), Reason: text(r.Reason),
		}
	}
	detail.Resources = fitting(all, roomBeside(detail))
	detail.Omitted = len(all) - len(detail.Resources)
	return detail
}

func firstFew(texts []string) []string {
	var few []string
	for _, s := range texts[:min(len(texts), mostItems)] {
		few = append(few, name(s))
	}
	return few
}
