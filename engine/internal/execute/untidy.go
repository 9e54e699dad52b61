package execute

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// A handler's answer may hold NoEcho data, and is removed only once its operation's end is durable.
// A slice that dies between the two leaves that to whoever opens the journal next.

// answered is an ended operation whose answer may still be there.
type answered struct {
	kind    state.Record // only its type and route
	token   string
	attempt int
}

// noteAnswer follows an entry that is about to be applied. A slice that parks has tidied all.
func (j *journalState) noteAnswer(e Entry) {
	if e.Parked != nil {
		j.untidy = nil
	}
	op := j.open[e.Step]
	if e.End == nil || op == nil || e.End.Running {
		return
	}
	if kind := (state.Record{Type: e.End.ResourceType, ProvisionedBy: e.End.Route}); kind.Facts().Custom {
		j.untidy = append(j.untidy, answered{kind, op.Token, op.Attempt})
	}
}

// tidyAfterDead removes the answers that earlier slices may have left.
func (l *lane) tidyAfterDead(ctx context.Context) {
	for id, j := range l.journals {
		inUse := map[string]bool{}
		for _, op := range j.open {
			inUse[op.Token] = true
		}
		for _, a := range j.untidy {
			provider, _ := l.World.Provider(&a.kind)
			tidier, keeps := provider.(resource.Tidier)
			if !keeps || inUse[a.token] {
				continue
			}
			if err := tidier.Tidy(ctx, resource.Request{Token: a.token, Attempt: a.attempt}); err != nil {
				l.write(id, Entry{Warnings: []events.Problem{*scratchLeft(err)}})
			}
		}
	}
}

func scratchLeft(err error) *events.Problem {
	return fault.New(fault.ScratchLeft, "", "the handler's answer stays in the state bucket until it expires: %v", err)
}
