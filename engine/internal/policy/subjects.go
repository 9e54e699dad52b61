package policy

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/events"
)

// subject is one thing about a plan that a rule decides.
type subject struct {
	kind        events.PlanFindingKind
	root, stack string // the top-level stack, and it or a nested one
	// These are empty if it is about a whole stack.
	resource, resourceType string
}

func rootOf(stack string) string {
	root, _, _ := strings.Cut(stack, "~")
	return root
}

// subjects takes a plan apart. stacks are the top-level stacks that it changes.
func subjects(review *events.Plan, stacks []string) []subject {
	var all []subject
	for _, stack := range stacks {
		all = append(all, subject{kind: events.ChangesStack, root: stack, stack: stack})
	}
	mayReplace := slices.ContainsFunc(review.Findings, func(f events.PlanFinding) bool { return f.Kind == events.MayReplaceResource })
	types := map[[2]string][]string{} // by stack and logical id; a leftover may have another type than its successor
	for _, stack := range review.All() {
		for _, row := range stack.Changes {
			at := [2]string{stack.Stack, row.LogicalID}
			types[at] = appendNew(types[at], row.ResourceType)
			for _, kind := range kindsOf(row, mayReplace) {
				all = append(all, subject{kind, rootOf(stack.Stack), stack.Stack, row.LogicalID, row.ResourceType})
			}
			if from := row.MovedFrom; row.ChangeType == events.Move {
				all = append(all, subject{events.MovesResource, rootOf(from.Stack), from.Stack, from.LogicalID, row.ResourceType})
			}
		}
	}
	for _, f := range review.Findings {
		if f.Stack == "" { // it is about the whole run
			for _, stack := range stacks {
				all = append(all, subject{kind: f.Kind, root: stack, stack: stack})
			}
			continue
		}
		known := types[[2]string{f.Stack, f.Resource}]
		if f.Type != "" || len(known) == 0 {
			known = []string{f.Type}
		}
		for _, resourceType := range known {
			all = append(all, subject{f.Kind, rootOf(f.Stack), f.Stack, f.Resource, resourceType})
		}
	}
	return all
}

// kindsOf gives what a row says by itself. The planner's findings tell of deletes and replacements.
func kindsOf(row events.Change, mayReplace bool) []events.PlanFindingKind {
	var kinds []events.PlanFindingKind
	switch row.ChangeType {
	case events.Create:
		kinds = append(kinds, events.CreatesResource)
	case events.Adopt:
		kinds = append(kinds, events.ImportsResource)
	case events.Move:
		kinds = append(kinds, events.MovesResource)
	case events.Forget:
		kinds = append(kinds, events.ForgetsResource)
	case events.HandOver:
		kinds = append(kinds, events.ExportsResource)
	case events.Update:
		kinds = append(kinds, events.UpdatesResource)
		if mayReplace {
			kinds = append(kinds, events.ReplacesResource)
		}
	}
	if row.DataLoss != "" {
		kinds = append(kinds, events.LosesData)
	}
	return kinds
}
