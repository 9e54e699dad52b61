package export

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/events"
)

// Each app is deployed by the sandbox's CloudFormation, migrated, and exported. A seeded sample runs, or all with STACKRUN_SOAK=1.
func TestRealAppsGoFromCloudFormationToStackrunAndBack(t *testing.T) {
	t.Parallel()
	folders := rig.Corpus(t, 5)
	var whole, blocked, absent atomic.Int64
	t.Cleanup(func() {
		t.Logf("of %d apps, %d left whole, %d were blocked, and %d never got in", len(folders), whole.Load(), blocked.Load(), absent.Load())
		if whole.Load()*2 < int64(len(folders)) {
			t.Error("fewer than half left whole")
		}
	})
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			s, app := scene.New(t, rig.Simulate), os.DirFS(folder)
			request := events.Request{SkipAssets: true, UseCdkBootstrapAssets: true}
			if err := s.CDKDeploy(app); err != nil {
				absent.Add(1)
				t.Skipf("CloudFormation did not deploy it: %v", err)
			}
			for _, stack := range consumersFirst(rig.Must(assembly.OpenFS(app)).Stacks) {
				migration := request
				migration.Command, migration.Stacks, migration.MigrateFromCloudformation.On = events.Import, events.List{stack.DisplayPath}, true
				if rig.Must(stack.Load()).Tree.Size() == 0 {
					continue
				}
				migration.Resource, migration.Auto = compoundIDs(s, stack), true
				if run := s.Direct(app, migration); run.ExitCode != 0 {
					absent.Add(1)
					t.Skipf("it was not migrated: %+v", run.Errors)
				}
			}
			if run := s.Direct(app, request); run.ExitCode != 0 {
				absent.Add(1)
				t.Skipf("it was not deployed after the migration: %+v", run.Errors)
			}

			request.Command = events.Export
			run := s.Direct(app, request)
			if reasons := scene.Coded(run.Errors, "EXPORT_BLOCKED"); len(reasons) > 0 {
				blocked.Add(1)
				for _, reason := range reasons {
					t.Logf("blocked by %s: %s", s.Row(run, reason.Resource).ResourceType, reason.Message)
				}
				return
			}
			s.Succeeded(run)
			scene.Is(s, "state files", len(states(s)), 0)
			if carriesOn(s, app); !t.Failed() {
				whole.Add(1)
			}
		})
	}
}

// compoundIDs gives the identifiers that only a provider could work out from a Ref, where the sandbox stands in for that provider.
func compoundIDs(s scene.Scene, stack *assembly.Stack) events.Pairs {
	ctx, session := s.T.Context(), s.In(cmp.Or(stack.Account, s.Account)).Cloud.In(cmp.Or(stack.Region, rig.Region))
	listed, err := cloud.Client(session, cloudformation.NewFromConfig).ListStackResources(ctx, &cloudformation.ListStackResourcesInput{StackName: &stack.Name})
	if err != nil { // the migration says what is wrong
		return nil
	}
	ids := events.Pairs{}
	for _, r := range listed.StackResourceSummaries {
		if !slices.Contains(s.StandIn(), *r.ResourceType) || len(catalog.Lookup(*r.ResourceType).Identifier) < 2 {
			continue
		}
		all, err := cloud.Client(session, cloudcontrol.NewFromConfig).ListResources(ctx, &cloudcontrol.ListResourcesInput{TypeName: r.ResourceType})
		if err != nil {
			continue
		}
		for _, one := range all.ResourceDescriptions {
			if slices.Contains(strings.Split(*one.Identifier, "|"), aws.ToString(r.PhysicalResourceId)) {
				ids[*r.LogicalResourceId] = *one.Identifier
			}
		}
	}
	return ids
}

// consumersFirst is the order in which CloudFormation lets stacks go.
func consumersFirst(stacks []*assembly.Stack) (order []*assembly.Stack) {
	var visit func([]*assembly.Stack)
	visit = func(some []*assembly.Stack) {
		for _, stack := range some {
			if !slices.Contains(order, stack) {
				visit(stack.Dependencies)
				order = append(order, stack)
			}
		}
	}
	visit(stacks)
	slices.Reverse(order)
	return order
}
