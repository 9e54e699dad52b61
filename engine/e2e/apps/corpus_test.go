package apps

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// inspection looks at an app that is deployed in some accounts.
type inspection func(t *testing.T, r *rig.Rig, accounts map[string]bool)

// lifecycle deploys an app, deploys it again, inspects it and destroys it. It stops at a run that fails,
// and gives that.
func lifecycle(t *testing.T, r *rig.Rig, app fs.FS, request events.Request, inspect inspection) (failed *events.Run) {
	t.Helper()
	run := r.Direct(app, request)
	if run.Status != events.Succeeded || run.ExitCode != 0 {
		return run
	}
	unchanged(r, app, request)
	created, recorded := 0, 0
	accounts := map[string]bool{r.Account: true}
	for _, s := range run.Stacks {
		created += s.Created
		accounts[cmp.Or(s.Account, r.Account)] = true
	}
	for account := range accounts {
		for _, s := range rig.Must(r.In(account).Store.States(t.Context(), rig.Region)) {
			recorded += len(s.Resources) - len(s.Nested())
		}
	}
	if recorded > 0 && inspect != nil {
		inspect(t, r, accounts)
	}
	if created != recorded {
		t.Errorf("the run created %d resources, and state has %d", created, recorded)
	}
	if run := r.Direct(app, events.Request{Command: events.Destroy, RemoveProtection: true}); run.Status != events.Succeeded || run.ExitCode != 0 {
		return run
	}
	if left := stateNames(r); len(left) > 0 {
		t.Errorf("the destroy left the state of %v", left)
	}
	return nil
}

// noDrift checks that all that can be read is as it was deployed.
func noDrift(t *testing.T, r *rig.Rig, accounts map[string]bool) {
	t.Helper()
	for account := range accounts {
		stacks, err := r.In(account).Engine.Drift(t.Context(), events.Request{All: true})
		if err != nil {
			t.Errorf("drift: %v", err)
		}
		for _, s := range stacks {
			for _, d := range s.Drifted {
				t.Errorf("drift in %s, gone %t: %s %s (%s)", d.ResourceType, d.Gone, value.JSON(d.Differences), value.JSON(d.Members), d.LogicalID)
			}
			for _, d := range s.Unknown {
				if !d.Unsupported {
					t.Errorf("drift could not read %s: %s (%s)", d.ResourceType, d.Reason, d.LogicalID)
				}
			}
		}
	}
}

// refusal reports whether a run did nothing, for a fault of the assembly or for what the
// manual says that stackrun does not do.
func refusal(run *events.Run) bool {
	return run.Command == events.Deploy && len(run.Operations) == 0 && slices.ContainsFunc(run.Errors, func(p events.Problem) bool {
		return p.Code == "SYNTH_ERROR" || p.Code == "UNSUPPORTED_TEMPLATE"
	})
}

// withoutRoute lists the resources that the rig's runs have let pass, and that a deploy to AWS has no route for.
func withoutRoute(r *rig.Rig) (all []string) {
	refusals := []string{"UNSUPPORTED_RESOURCE_TYPE", "UNSUPPORTED_PROPERTY", "UNKNOWN_RESOURCE_TYPE", "UNSUPPORTED_TEMPLATE", "NESTED_TEMPLATE_MISSING"}
	runs := rig.Must(r.Store.Runs(r.T.Context(), 0))
	if len(runs) == 0 {
		r.T.Fatal("no run is recorded")
	}
	for _, listed := range runs {
		for _, warning := range rig.Must(r.Store.Run(r.T.Context(), listed.ID)).Warnings {
			if slices.Contains(refusals, warning.Code) {
				all = append(all, warning.Error())
			}
		}
	}
	return all
}

func TestAResourceThatOnlyASandboxDeploysHasNoRealRoute(t *testing.T) {
	t.Parallel()
	for _, wraps := range []bool{true, false} {
		r := rig.New(t, rig.Simulate)
		r.Succeeded(r.Direct(rig.Resources(scene.Unserved("Fleet", `"desks"`)), events.Request{NoCloudFormationRoute: !wraps}))
		if got := withoutRoute(r); (len(got) == 0) != wraps {
			t.Errorf("where the CloudFormation route is %v, these have none: %v", wraps, got)
		}
	}
}

func TestRealAssembliesDeployRedeployAndDestroy(t *testing.T) {
	t.Parallel()
	folders := rig.Corpus(t, 34)
	var started, refusals, routed atomic.Int64
	t.Cleanup(func() {
		t.Logf("of %d assemblies, %d were refused, and %d have a real route for every resource", started.Load(), refusals.Load(), routed.Load())
		if started.Load()-routed.Load() > 1 { // 193 of the corpus's 194
			t.Error("all but one must have")
		}
	})
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			started.Add(1)
			r := rig.New(t, rig.Simulate)
			if run := lifecycle(t, r, os.DirFS(folder), events.Request{SkipAssets: true}, noDrift); run != nil {
				refusals.Add(1)
				if t.Logf("the %s failed: %+v", run.Command, run.Errors); !refusal(run) || len(r.Changes()) > 0 {
					t.Error("that is not a refusal for a known cause before any change")
				}
			} else if pretended := withoutRoute(r); len(pretended) > 0 {
				t.Logf("only a sandbox deploys %v", pretended)
			} else {
				routed.Add(1)
			}
		})
	}
}
