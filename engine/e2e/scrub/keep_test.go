package scrub

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// deployable is a template that a sandbox can deploy, whose resource R has a Value.
func deployable(v any) o {
	return o{"Resources": o{"R": o{"Type": "AWS::SSM::Parameter", "Properties": o{"Type": "String", "Value": v}}}}
}

func (s *site) kept(stack string) string {
	return string(rig.Must(s.Store.Get(s.T.Context(), s.Store.TemplatesKey(id(stack)))).Data)
}

func TestKeepsWhatWasReallyDeployed(t *testing.T) {
	s := newSite(t)
	key := s.Store.TemplatesKey(id("App"))
	keeps := func(want string) {
		t.Helper()
		if got := s.kept("App"); !strings.Contains(got, want) {
			t.Errorf("the kept templates lack %q: %s", want, got)
		}
	}
	s.Succeeded(s.Await(s.Upload(one(deployable("uploaded")), events.Request{})))
	keeps("uploaded")
	s.Deploy(one(deployable("first")))
	keeps("first")
	s.Calls()
	s.Deploy(one(deployable("first")))
	if keys := s.writes(); slices.Contains(keys, key) {
		t.Errorf("a deploy with no change wrote %v", keys)
	}
	rig.Must(0, s.Store.Delete(t.Context(), key, ""))
	s.Deploy(one(deployable("first")))
	keeps("first")

	s.Succeeded(s.Direct(one(deployable("rehearsed")), events.Request{DryRun: true}))
	s.deny(func(c sandbox.Call) bool {
		return c.Service == "ssm" && c.Mutating && strings.Contains(string(c.Body), "refused")
	})
	if run := s.Direct(one(deployable("refused")), events.Request{}); run.Status != events.Failed {
		t.Errorf("the deploy ended as %s", run.Status)
	}
	rig.Must(0, s.Store.KeepTemplates(t.Context(), id("App"), []byte("a slow writer's"), time.Now().Add(-time.Hour), true))
	keeps("first")

	s.deny(func(c sandbox.Call) bool { return strings.HasSuffix(c.Path, key) })
	if run := s.Deploy(one(deployable("second"))); !slices.ContainsFunc(run.Warnings, func(p events.Problem) bool { return p.Code == "TEMPLATES_NOT_KEPT" }) {
		t.Errorf("the warnings are %+v", run.Warnings)
	}
	s.Intercept(nil)
	s.Destroy(one(deployable("uploaded")))
	if got := s.kept("App"); got != "" {
		t.Errorf("a destroyed stack keeps %s", got)
	}
}

func TestANightScrubsByKeptTemplatesOfEachStoredVersion(t *testing.T) {
	for _, version := range rig.Must(os.ReadDir("testdata/kept")) {
		t.Run(version.Name(), func(t *testing.T) {
			s := newSite(t)
			s.Deploy(one(deployable(ref)))
			rig.Must(s.Store.Put(t.Context(), s.Store.TemplatesKey(id("App")), rig.Must(os.ReadFile(filepath.Join("testdata/kept", version.Name())))))
			s.expose("App")
			s.night(events.Repair, 0).covers("App")
			if got := s.Record("App", "R").Properties["Value"]; got != ref {
				t.Errorf("state has %v, want the reference", got)
			}
		})
	}
}

func TestKeepsParametersButNoHiddenValue(t *testing.T) {
	s := newSite(t)
	hidden := o{"NoEcho": true, "MinLength": 8}
	assembly := app(map[string]o{
		"App": and(declares("Name", nil), declares("Given", hidden), declares("Defaulted", and(hidden, o{"Default": "hidden-default"})),
			deployable(o{"Fn::Sub": "{{resolve:secretsmanager:${Name}}}"}), parentOf("child.json", o{"A": "hidden-literal", "B": o{"Ref": "Given"}})),
		"child.json": and(declares("A", hidden), declares("B", hidden), deployable(join(o{"Ref": "A"}, o{"Ref": "B"}))),
	})
	s.Succeeded(s.Direct(assembly, events.Request{Parameters: events.Pairs{"Name": "db", "Given": "hidden-given"}}))
	if kept := s.kept("App"); kept == "" || strings.Contains(kept, "hidden-") {
		t.Errorf("the kept templates are %s", kept)
	}
	s.night(events.Audit, 0).covers("App", "App~Child")
	s.expose("App")
	s.night(events.Repair, 0)
	s.holds("App", valuePath, ref)
}

func TestAnImportKeepsItsTemplates(t *testing.T) {
	s := newSite(t)
	s.parameter("/existing", "String", "v")
	s.Succeeded(s.Direct(one(deployable("v"), o{"Resources": o{"R": o{"Properties": o{"Name": "/existing"}}}}), events.Request{Command: events.Import}))
	s.night(events.Audit, 0).covers("App")
}

func TestAScrubKeepsItsTemplatesForTheNightsAfter(t *testing.T) {
	s := newSite(t)
	assembly := app(map[string]o{"App": uses(ref), "Refused": uses(importValue("gone")), "NeverDeployed": uses(ref)})
	s.plant("App", has(ref))
	s.plant("Refused", has(ref))
	s.scrub(assembly, "App --dry-run", 0)
	s.night(events.Audit, 2).refused("App", "SCRUB_NO_TEMPLATES")

	s.ended(s.Await(s.Upload(assembly, request("--all"))), 2)
	if got := s.kept("Refused") + s.kept("NeverDeployed"); got != "" {
		t.Errorf("stacks that were not examined keep %s", got)
	}
	s.expose("App")
	s.night(events.Repair, 2).refused("Refused", "SCRUB_NO_TEMPLATES")
	s.holds("App", valuePath, ref)

	s.scrub(assembly, "App", 0)
	s.offering = false
	s.wroteNothing()
}

func TestAScrubsTemplatesGiveWayToThoseOfADeploy(t *testing.T) {
	s := newSite(t)
	s.plant("App", o{})
	for _, c := range []struct {
		command    events.Command
		text, kept string
	}{
		{events.Scrub, "first", "first"}, {events.Scrub, "second", "second"}, {events.Deploy, "second", "second"}, {events.Scrub, "undeployed", "second"},
	} {
		s.Succeeded(s.Direct(one(deployable(c.text)), events.Request{Command: c.command}))
		if got := s.kept("App"); !strings.Contains(got, c.kept) {
			t.Errorf("after a %s of %q, the kept templates are %s", c.command, c.text, got)
		}
	}
}
