package report

import "github.com/stackrun/stackrun/events"

func movedFrom(c *events.Change) string {
	if c.ChangeType != events.Move {
		return ""
	}
	return "from " + c.MovedFrom.String()
}

type stackKey struct{ account, region, stack string }

// departures counts the resources that move out of each stack, whose rows are in the stacks that they go to.
type departures map[stackKey]int

func departuresIn(stacks []events.StackPlan) departures {
	d := departures{}
	for _, s := range stacks {
		for _, c := range s.Changes {
			if c.ChangeType == events.Move && c.MovedFrom.Stack != s.Stack {
				d[stackKey{s.Account, s.Region, c.MovedFrom.Stack}]++
			}
		}
	}
	return d
}

func (d departures) from(s events.StackPlan) int { return d[stackKey{s.Account, s.Region, s.Stack}] }

func (d departures) changes(s events.StackPlan) bool { return hasRows(s) || d.from(s) > 0 }

// counts is Counts for one stack, with what leaves it.
func (d departures) counts(s events.StackPlan) string {
	leaving := counted(d.from(s), "to move out")
	if leaving != "" && !hasRows(s) {
		return leaving
	}
	return Spaced(", ", Counts(s), leaving)
}
