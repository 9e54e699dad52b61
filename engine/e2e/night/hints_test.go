package night

import (
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/hints"
	"github.com/stackrun/stackrun/events"
)

func TestEveryHintOfANightsDriftLeadsOn(t *testing.T) {
	t.Parallel()
	hints.Follow(t, hints.In(t, "night/drift*.go"), hints.Walks{
		"with --accept or --revert": func(t *testing.T, meet hints.Meet) {
			s := newSite(t)
			s.Deploy(queues("A"))
			setDelay(s.Rig, "A", "Jobs", 9)
			meet(s.night("new A/Jobs"))
			s.Succeeded(s.Direct(nil, events.Request{Command: events.Drift, Revert: true}))
			s.ended(s.night("resolved A/Jobs"), 0, false)
		},
		"See the reason for each": func(t *testing.T, meet hints.Meet) {
			s := newSite(t)
			s.Deploy(queues("A"))
			url := s.Record("A", "Jobs").PhysicalID
			s.duringCalls(func(input any) error {
				if reads(input, url) {
					return errDenied
				}
				return nil
			})
			meet(rig.Must(s.Sweep(t.Context(), onlyDrift)))
			s.duringCalls(nil)
			if run := s.night(); run.ExitCode != 0 {
				t.Errorf("the next night has %v", run.Errors)
			}
		},
	})
}
