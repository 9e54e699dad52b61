package scrub

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig/hints"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// family deploys App with a nested stack, and leaves their secret outputs as an older tool would.
func (s *site) family(v string) fs.FS {
	assembly := func(v string) fs.FS {
		outputs := o{"Outputs": o{"Out": o{"Value": ref}}}
		return app(map[string]o{"App": and(deployable(v), parentOf("child.json", o{}), outputs), "child.json": and(deployable("v"), outputs)})
	}
	s.Deploy(assembly("v"))
	s.expose("App")
	s.expose("App~Child")
	return assembly(v)
}

// D57
func TestOrphaningSpeaksOnlyOfTheStacksThatItForgets(t *testing.T) {
	s := newSite(t)
	s.family("v")
	orphan := func(stack string) outcome {
		run := s.ended(s.Direct(nil, events.Request{Command: events.StateOrphan, Stacks: []string{stack}}), 0)
		if len(run.Stacks) != 1 || run.Stacks[0].Stack != stack || s.State(stack) != nil {
			t.Errorf("orphaning %s says:\n%s", stack, run.summary)
		}
		return run
	}
	run := orphan("App").says("NESTED_STATE_REMAINS")
	s.holds("App~Child", "outputs.Out", plain)
	orphan(hints.Argument(run.Warnings[0].Next, "state orphan"))
}

// G4
func TestNoRunShowsOutputsThatItHasNotEvaluated(t *testing.T) {
	t.Parallel()
	for name, request := range map[string]events.Request{
		"orphaning a child":  {Command: events.StateOrphan, Stacks: []string{"App~Child"}},
		"destroying a child": {Command: events.StateDestroy, Stacks: []string{"App~Child"}},
		"a new baseline":     {Command: events.StateRefreshObserved},
		"a failed destroy":   {Command: events.Destroy},
		"a failed deploy":    {Command: events.Deploy},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			assembly := s.family("changed")
			if strings.Contains(name, "failed") {
				s.deny(func(c sandbox.Call) bool { return c.Service == "ssm" && c.Mutating })
			}
			run := s.Direct(assembly, request)
			if s.ended(run, run.ExitCode); len(run.Stacks) == 0 {
				t.Errorf("the run reports on no stack: %+v", run.Errors)
			}
		})
	}
}
