package report

import (
	"cmp"
	"slices"

	"github.com/stackrun/stackrun/events"
)

// Unchecked says how much a night could not check for drift, as "1 stack, 3 resources". It is empty if there is nothing.
func Unchecked(d *events.NightDrift) string {
	if slices.ContainsFunc(d.Unlisted, func(p events.Problem) bool { return p.Account == "" }) {
		return "every stack"
	}
	some := func(n int, noun string) string {
		if n == 0 {
			return ""
		}
		return Plural(n, noun)
	}
	return Spaced(", ", some(len(d.Unlisted), "account"), some(d.Totals.UncheckedStacks, "stack"), some(d.Totals.Unchecked, "resource"))
}

// nightDrift prints what a night found of drift.
func (p printer) nightDrift(d *events.NightDrift) {
	if d == nil {
		return
	}
	for _, why := range d.Unlisted {
		p.line(0, span{bold, cmp.Or(p.accounts.in("", why.Account), "Every account") + ":"}, span{red, "not checked for drift:"}, span{plain, why.Message})
	}
	for _, s := range d.Stacks {
		p.nightStackDrift(s)
	}
	for _, spot := range d.NotCompared {
		p.line(0, span{dim, "Not compared: " + Spaced(" ", spot.ResourceType, spot.Path) + " (" + string(spot.Why) + "), in " + Plural(spot.Resources, "resource")})
	}
	t := d.Totals
	counts := Spaced(", ", counted(t.New, "newly drifted"), counted(t.Still, "still drifted"), counted(t.Resolved, "resolved"),
		counted(t.InSync, "in sync"), counted(t.Partial, "partly compared"), counted(t.Ignored, "ignored"), counted(t.Unreadable, "of a type that cannot be read"))
	p.line(0, span{bold, Spaced(": ", "Checked "+Plural(t.Stacks, "stack")+" for drift", counts) + "."})
}

func (p printer) nightStackDrift(s events.NightStack) {
	p.line(0, span{bold, "Drift of " + s.Stack}, span{plain, p.accounts.where(s.Region, s.Account) + ":"})
	if s.Refusal != nil {
		p.line(1, span{red, "not checked:"}, span{plain, s.Refusal.Code + ": " + s.Refusal.Message})
	}
	named := func(verdict span, r events.ResourceDrift, more string) {
		p.line(1, verdict, span{plain, cmp.Or(r.ConstructPath, r.LogicalID)}, span{dim, parenthesised(r.ResourceType)}, span{plain, more})
	}
	for _, r := range s.Drifted {
		age, fate := "still", ""
		if slices.Contains(s.New, r.LogicalID) {
			age = "new"
		}
		if r.Gone {
			fate = "no longer exists"
		}
		named(span{yellow, age}, r, fate)
		p.nightDifferences(r)
	}
	for _, r := range s.Unknown {
		named(span{red, "not checked"}, r, r.Reason)
	}
	for _, r := range s.Resolved {
		named(span{green, "resolved"}, r, "")
	}
}

func (p printer) nightDifferences(r events.ResourceDrift) {
	for _, access := range r.Gained {
		p.line(3, span{red, "gains"}, span{plain, access})
	}
	for _, access := range r.Lost {
		p.line(3, span{yellow, "loses"}, span{plain, access})
	}
	for _, difference := range r.Differences {
		p.property(3, difference)
	}
	for _, member := range r.Members {
		p.line(3, span{yellow, "undeclared"}, span{plain, member.ResourceType}, span{dim, member.PhysicalID})
	}
}
