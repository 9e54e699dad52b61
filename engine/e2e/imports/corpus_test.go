package imports

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Each app is deployed and handed to the model of CloudFormation, which gives each resource's
// Ref as its id. A seeded sample runs, or all with STACKRUN_SOAK=1.
func TestRealAppsAreMigratedWithNothingLeftToDeploy(t *testing.T) {
	t.Parallel()
	folders := rig.Corpus(t, 8)
	// The plan refuses a few apps of the whole corpus, and the test of deploys checks why. It may refuse none of the sample.
	var refused atomic.Int64
	t.Cleanup(func() {
		if refused.Load()*100 > int64(len(folders))*3 {
			t.Errorf("%d of %d apps were refused, which is over 3%%", refused.Load(), len(folders))
		}
	})
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			r, app := rig.New(t, rig.Simulate), os.DirFS(folder)
			request := events.Request{SkipAssets: true, UseCdkBootstrapAssets: true}
			if run := r.Direct(app, request); run.ExitCode != 0 {
				if len(r.Changes()) > 0 {
					t.Fatalf("its deploy failed: %+v", run.Errors)
				}
				refused.Add(1)
				t.Logf("its deploy was refused: %+v", run.Errors)
				return
			}
			f, states := newFormation(r), rig.Must(r.Store.States(t.Context(), rig.Region))
			for _, was := range states {
				f.mirror(was)
			}
			for _, was := range states {
				if was.ParentStack != "" || len(was.Resources) == 0 {
					continue
				}
				request := migrate
				request.Stacks, request.Force = []string{was.Name}, true
				out := imported(r, app, request)
				if len(out.plan.Imports) == 0 {
					t.Fatalf("it has no single stack of that name: %+v", out.Errors)
				}
				for _, row := range out.plan.Imports {
					if row.Outcome != events.Imported {
						t.Errorf("%s (%s) is %s: %s", row.Key, row.ResourceType, row.Outcome, row.Reason)
					}
				}
				for _, w := range out.Warnings {
					if strings.HasPrefix(w.Code, "IMPORT_") {
						t.Log(w.Error())
					}
				}
			}
			same(t, "deleted resources", f.deleted, nil)
			if !t.Failed() {
				same(t, "a deploy's plan", planned(r, app, request), nil)
			}
		})
	}
}

// mirror adds a stack that has the resources of a state file.
func (f *formation) mirror(was *state.Stack) {
	s, declared := f.add(was.Name, ""), value.Object{}
	for logicalID, record := range was.Resources {
		id, _ := record.Ref().(string)
		switch {
		case record.Wrapped(): // it is in a stack of its own, and stays there
			continue
		case record.Facts().Nested:
			id = was.ID().Child(logicalID).Name
		case provider.Readers[record.Type] != nil:
			f.r.T.Skipf("the sandbox does not serve %s", record.Type)
		case slices.Contains(f.r.StandIn(), record.Type): // only its provider could convert the Ref
			id = record.PhysicalID
		}
		s.resources[logicalID], declared[logicalID] = [2]string{record.Type, id}, value.Object{"Type": record.Type, "Properties": value.Object{}}
	}
	s.template = value.JSON(value.Object{"Resources": declared})
}
