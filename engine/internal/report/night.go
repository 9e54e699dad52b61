package report

import (
	"cmp"
	"slices"

	"github.com/stackrun/stackrun/events"
)

// NightFinding is a resource of which a night has something to say.
type NightFinding struct {
	events.ResourceDrift
	Stack *events.NightStack
}

// Title is its construct path, or else its logical id.
func (f NightFinding) Title() string { return cmp.Or(f.ConstructPath, f.LogicalID) }

// NightFindings gathers what pick gives of each stack, the widest access first.
func NightFindings(d *events.NightDrift, pick func(events.NightStack) []events.ResourceDrift) []NightFinding {
	var all []NightFinding
	for i, s := range d.Stacks {
		for _, r := range pick(s) {
			all = append(all, NightFinding{r, &d.Stacks[i]})
		}
	}
	slices.SortStableFunc(all, func(a, b NightFinding) int { return byGravity(a.ResourceDrift, b.ResourceDrift) })
	return all
}

// GravestFirst sorts drifted resources, the widest access first.
func GravestFirst(resources []events.ResourceDrift) []events.ResourceDrift {
	return slices.SortedStableFunc(slices.Values(resources), byGravity)
}

func byGravity(a, b events.ResourceDrift) int { return gravity(a) - gravity(b) }

// gravity is the rank of the broadest permission that the drift gives. Drift that gives none comes after all that does.
func gravity(r events.ResourceDrift) int {
	rank := len(gravestFirst)
	for _, p := range r.Permissions {
		if !p.Lost {
			rank = min(rank, Grant{Breadth: p.Breadth}.rank())
		}
	}
	return rank
}

// WidensAccess reports whether a resource's drift gives someone a permission.
func WidensAccess(r events.ResourceDrift) bool { return gravity(r) < len(gravestFirst) }

// DriftGrants lists the permissions that a resource's drift gives, the broadest first.
func DriftGrants(r events.ResourceDrift) []Grant {
	var all []Grant
	for _, p := range r.Permissions {
		if !p.Lost {
			all = append(all, Grant{Spaced(": ", cmp.Or(p.IdentityPath, p.Identity, p.Principal), p.Access), p.Breadth})
		}
	}
	slices.SortStableFunc(all, func(a, b Grant) int { return a.rank() - b.rank() })
	return slices.Compact(all)
}

// DriftPlaces says where a resource differs, by paths and the types of members. It gives no value, as someone may have
// typed a secret there that stackrun cannot know for one.
func DriftPlaces(r events.ResourceDrift) []string {
	var all []string
	for _, change := range differencesOf(r) {
		all = append(all, change.Path)
	}
	for _, member := range r.Members {
		all = append(all, member.ResourceType)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func differencesOf(r events.ResourceDrift) []events.PropertyChange {
	if len(r.Differences) > 0 {
		return r.Differences
	}
	return r.Properties
}

// FailedReads gives the unknown resources of a type that can be read.
func FailedReads(s events.StackDrift) []events.ResourceDrift {
	return slices.DeleteFunc(slices.Clone(s.Unknown), func(r events.ResourceDrift) bool { return r.Unsupported })
}

// NightCounts sums up a night's drift, as "Checked 3 stacks: 1 newly drifted, 40 in sync."
func NightCounts(d *events.NightDrift) string {
	t := d.Totals
	counts := Spaced(", ", counted(t.New, "newly drifted"), counted(t.Still, "still drifted"), counted(t.Resolved, "resolved"),
		counted(t.InSync, "in sync"), counted(t.Partial, "partly compared"))
	text := Spaced(": ", "Checked "+Plural(t.Stacks, "stack"), counts)
	if unchecked := Unchecked(d); unchecked != "" {
		text += "; not checked: " + unchecked
	}
	return text + "."
}
