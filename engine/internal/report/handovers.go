package report

import "github.com/stackrun/stackrun/events"

var handoverTopics = map[kind]Topic{exported: Exported, madeAgain: MadeAgain, blocking: Blocking}

// handoverKind takes a way that only a later version knows for the gravest.
func handoverKind(way events.Handover) kind {
	switch way {
	case events.HandoverImported:
		return exported
	case events.HandoverMadeAgain:
		return madeAgain
	}
	return blocking
}

// handovers prints a stack's rows of an export in groups. What blocks it is last, where the eye lands.
func (d *diff) handovers(depth int, s events.StackPlan, rows map[kind][]*events.Change) {
	for _, k := range []kind{exported, madeAgain, blocking} {
		if len(rows[k]) > 0 {
			d.line(depth, span{bold, string(handoverTopics[k]) + ":"})
		}
		for _, c := range rows[k] {
			d.change(depth+1, s, c)
		}
	}
}
