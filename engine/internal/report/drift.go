package report

import (
	"cmp"
	"io"

	"github.com/stackrun/stackrun/events"
)

// Drift prints how stacks differ from their state. It says "No drift" only if all was read.
func Drift(w io.Writer, stacks []events.StackDrift, colour bool, accounts ...events.Account) {
	p := newPrinter(w, colour).among(accounts)
	defer p.flush()
	var drifted, unknown int
	for _, s := range stacks {
		drifted, unknown = drifted+len(s.Drifted), unknown+len(s.Unknown)
		counts := Spaced(", ", counted(len(s.Drifted), "drifted"), counted(len(s.Unknown), "unknown"), counted(s.InSync, "in sync"))
		if counts == "" {
			counts = "no resources"
		}
		p.line(0, span{bold, "Stack " + s.Stack}, span{plain, p.accounts.where(s.Region, s.Account) + ":"}, span{plain, counts})
		for _, r := range s.Drifted {
			k, fate := kinds[updated], ""
			if r.Gone {
				k, fate = kinds[deleted], "no longer exists"
			}
			p.line(1, span{k.style, k.mark + " " + cmp.Or(r.ConstructPath, r.LogicalID)}, span{dim, parenthesised(r.ResourceType)}, span{k.style, fate})
			for _, property := range r.Properties {
				p.property(3, property)
			}
		}
		for _, r := range s.Unknown {
			p.line(1, span{cyan, "? " + cmp.Or(r.ConstructPath, r.LogicalID)}, span{dim, parenthesised(r.ResourceType)}, span{plain, r.Reason})
		}
		p.line(0)
	}
	switch {
	case len(stacks) == 0:
		p.line(0, span{yellow, "No stack was examined."})
	case drifted > 0:
		p.line(0, span{yellow, "Drift in " + Plural(drifted, "resource") + "."}, span{dim, "Each difference reads: state → AWS."})
	case unknown > 0:
		p.line(0, span{yellow, Plural(unknown, "resource") + " could not be read. The rest match their state."})
	default:
		p.line(0, span{green, "No drift."})
	}
}
