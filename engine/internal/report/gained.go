package report

import "github.com/stackrun/stackrun/events"

// gained lists the permissions that a plan gives, the broad ones first.
func (p printer) gained(plan *events.Plan) {
	for _, concern := range Concerns(plan) {
		if concern.Topic != Gained {
			continue
		}
		p.line(0, span{bold, string(Gained) + ":"})
		for _, item := range concern.Items {
			p.line(1, span{yellow, Spaced("/", item.Stack, item.Name) + ":"}, span{plain, item.Detail})
		}
		p.line(0)
	}
}
