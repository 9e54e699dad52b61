package report

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/events"
)

// Drift prints how stacks differ from their state, and first who has gained access by that. It says "No drift" only if all was read.
func Drift(w io.Writer, stacks []events.StackDrift, colour bool, accounts ...events.Account) {
	p := newPrinter(w, colour).among(accounts)
	defer p.flush()
	p.driftInAccess(stacks, Gained)
	var drifted, unknown, partial int
	for _, s := range wideningFirst(stacks, func(s events.StackDrift) bool { return slices.ContainsFunc(s.Drifted, widensAccess) }) {
		drifted, unknown, partial = drifted+len(s.Drifted), unknown+len(s.Unknown), partial+len(s.Partial)
		p.driftOfStack(s)
	}
	p.driftInAccess(stacks, Lost)
	switch {
	case len(stacks) == 0:
		p.line(0, span{yellow, "No stack was examined."})
	case drifted > 0:
		p.line(0, span{yellow, "Drift in " + Plural(drifted, "resource") + "."}, span{dim, "Each difference reads: state → AWS."})
	case unknown > 0:
		p.line(0, span{yellow, Plural(unknown, "resource") + " could not be read. The rest match their state."})
	case partial > 0:
		p.line(0, span{green, "No drift."}, span{plain, "Parts of " + Plural(partial, "resource") + " were not compared."})
	default:
		p.line(0, span{green, "No drift."})
	}
}

func widensAccess(r events.ResourceDrift) bool { return len(r.Gained) > 0 }

func wideningFirst[T any](all []T, widens func(T) bool) []T {
	first := slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !widens(item) })
	return append(first, slices.DeleteFunc(slices.Clone(all), widens)...)
}

// driftInAccess prints who gains, or who loses, as a plan would if it made the same changes.
func (p printer) driftInAccess(stacks []events.StackDrift, topic Topic) {
	asPlans := make([]events.StackPlan, len(stacks))
	for i, s := range stacks {
		asPlans[i] = events.StackPlan{Stack: s.Stack, Region: s.Region, Account: s.Account}
		for _, r := range s.Drifted {
			asPlans[i].Changes = append(asPlans[i].Changes, events.Change{
				LogicalID: r.LogicalID, ResourceType: r.ResourceType, ConstructPath: r.ConstructPath, ChangeType: events.Update,
				Gained: r.Gained, Lost: r.Lost, Permissions: r.Permissions,
			})
		}
	}
	if items, _ := principals(asPlans, p.accounts, topic == Lost); len(items) > 0 {
		p.permissions([]Concern{{Topic: topic, Items: items}}, 0)
	}
}

func (p printer) driftOfStack(s events.StackDrift) {
	counts := Spaced(", ", counted(len(s.Drifted), "drifted"), counted(len(s.Unknown), "unknown"), counted(s.InSync, "in sync"),
		counted(len(s.Partial), "partly compared"), counted(len(s.Ignored), "with ignored drift"))
	p.line(0, span{bold, "Stack " + s.Stack}, span{plain, p.accounts.where(s.Region, s.Account) + ":"}, span{plain, cmp.Or(counts, "no resources")})
	for _, r := range wideningFirst(s.Drifted, widensAccess) {
		p.driftOfResource(r)
	}
	for _, r := range s.Unknown {
		p.line(1, span{cyan, "? " + driftName(r)}, span{dim, parenthesised(r.ResourceType)}, span{plain, r.Reason})
	}
	all := slices.Concat(s.Drifted, s.Partial, s.Ignored)
	p.briefly("Not compared:", all, uncomparedParts)
	p.briefly("Ignored:", all, func(r events.ResourceDrift) []string { return r.Ignored })
	p.line(0)
}

func driftName(r events.ResourceDrift) string { return cmp.Or(r.ConstructPath, r.LogicalID) }

func (p printer) driftOfResource(r events.ResourceDrift) {
	k, fate := kinds[updated], ""
	if r.Gone {
		k, fate = kinds[deleted], "no longer exists"
	} else if widensAccess(r) {
		fate = "widens access"
	}
	p.line(1, span{k.style, k.mark + " " + driftName(r)}, span{dim, parenthesised(r.ResourceType)}, span{k.style, fate})
	differences := r.Differences
	if len(differences) == 0 {
		differences = r.Properties
	}
	for _, difference := range differences {
		p.property(3, difference)
	}
	for _, m := range r.Members {
		p.property(3, events.PropertyChange{Path: Spaced(" ", "undeclared", m.ResourceType, m.PhysicalID), New: m.Properties})
	}
}

func uncomparedParts(r events.ResourceDrift) []string {
	var parts []string
	for _, part := range r.NotCompared {
		if part.Path == "" {
			parts = append(parts, "what the template leaves out")
		} else {
			parts = append(parts, part.Path+" ("+strings.ReplaceAll(string(part.Why), "-", " ")+")")
		}
	}
	return parts
}

// briefly has a line for each of the first few parts that resources have, with the first few of those resources.
func (p printer) briefly(heading string, resources []events.ResourceDrift, partsOf func(events.ResourceDrift) []string) {
	const fewParts, fewNames = 8, 3
	var parts []string
	holders := map[string][]string{}
	for _, r := range resources {
		for _, part := range partsOf(r) {
			if holders[part] == nil {
				parts = append(parts, part)
			}
			holders[part] = append(holders[part], driftName(r))
		}
	}
	if len(parts) > 0 {
		p.line(1, span{dim, heading})
	}
	for _, part := range parts[:min(len(parts), fewParts)] {
		named := holders[part][:min(len(holders[part]), fewNames)]
		p.line(2, span{dim, part + ": " + Spaced(" and ", strings.Join(named, ", "), counted(len(holders[part])-len(named), "more"))})
	}
	if len(parts) > fewParts {
		p.line(2, span{dim, "and " + counted(len(parts)-fewParts, "more") + ", which --json lists"})
	}
}
