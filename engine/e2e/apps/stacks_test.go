package apps

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// editArtifact sets a field of a stack's artifact in the manifest.
func editArtifact(app fstest.MapFS, id, field string, v any) {
	rig.Edit(app, "manifest.json", func(m value.Object) { m["artifacts"] = value.With(m["artifacts"].(value.Object), v, id, field) })
}

// staged is an app with the stack Tools, and a stage Prod whose Web needs its Data.
func staged() fstest.MapFS {
	web := stack("Prod-Web", queue("Queue"))
	web.Needs = []string{"Prod-Data"}
	app, stage := rig.App(stack("Tools", queue("Queue"))), rig.App(stack("Prod-Data", queue("Store")), web)
	editArtifact(stage, "Prod-Data", "displayName", "Prod/Data")
	editArtifact(stage, "Prod-Web", "displayName", "Prod/Web")
	for name, file := range stage {
		app["assembly-Prod/"+name] = file
	}
	editArtifact(app, "assembly-Prod", "type", "cdk:cloud-assembly")
	editArtifact(app, "assembly-Prod", "properties", value.Object{"directoryName": "assembly-Prod"})
	return app
}

// D1, D4
func TestStacksAreSelectedAcrossStagesWithWhatTheyNeed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, c := range []struct {
		request events.Request
		want    []string
	}{
		{events.Request{}, []string{"Prod-Data", "Prod-Web", "Tools"}},
		{events.Request{Stacks: events.List{"Prod/Web"}}, []string{"Prod-Data", "Prod-Web"}},
		{events.Request{Stacks: events.List{"Prod-Web"}, Exclusively: true}, []string{"Prod-Web"}},
		{events.Request{Stacks: events.List{"Prod/*"}}, []string{"Prod-Data", "Prod-Web"}},
		{events.Request{Stacks: events.List{"T*", "Prod/Data"}}, []string{"Prod-Data", "Tools"}},
	} {
		run := r.Succeeded(r.Direct(staged(), c.request))
		if got := stateNames(r); !slices.Equal(got, c.want) {
			t.Errorf("%v deployed %v, want %v", c.request.Stacks, got, c.want)
		}
		if gone := r.Destroy(staged()); slices.Equal(c.want, []string{"Prod-Data", "Prod-Web"}) {
			precedes(t, run, "create Store", "create Queue")
			precedes(t, gone, "delete Queue", "delete Store")
		}
	}
	refused(r, staged(), events.Request{Stacks: events.List{"Web"}}, "STACK_NOT_FOUND", "Prod/Web")
}

// D2, D15, D16, D18, D69, T4
func TestOneRunSpansRegionsThatShareNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	regions := []string{rig.Region, "eu-west-1"}
	var stacks []rig.Stack
	for _, region := range regions {
		stacks = append(stacks,
			rig.Stack{Name: "Base-" + region, Region: region, Properties: value.Object{"stackName": "Base"},
				Template: template(queue("Queue"), export("Where", "where", `{"Fn::Sub": "${AWS::Region} ${AWS::StackId}"}`))},
			rig.Stack{Name: "Top-" + region, Region: region, Template: template(probe("Where", imported("where")), probe("Zone", `{"Fn::Select": [1, {"Fn::GetAZs": ""}]}`))})
	}
	app := rig.App(stacks...)
	r.Deploy(app)
	for _, region := range regions {
		want := fmt.Sprintf("%s arn:aws:cloudformation:%s:%s:stack/Base/", region, region, sandbox.Account)
		if where, zone := live(r, region, "Where"), live(r, region, "Zone"); !strings.HasPrefix(where, want) || zone != region+"b" {
			t.Errorf("%s has %q and %q", region, where, zone)
		}
		if s := rig.Must(r.Store.State(t.Context(), state.ID{Name: "Base", Region: region})); s == nil {
			t.Errorf("Base has no state in %s", region)
		}
	}
	unchanged(r, app, events.Request{})
	if r.Destroy(app); len(stateNames(r)) > 0 || live(r, "eu-west-1", "Where") != absent {
		t.Errorf("the destroy left %v", stateNames(r))
	}

	editArtifact(app, "Top-eu-west-1", "environment", "aws://210987654321/eu-west-1")
	refused(r, app, events.Request{}, "ACCOUNT_MISMATCH", "210987654321")
}

// D5
func TestAnnotationsStopADeployAsTheFlagsSay(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	annotated := func(kind string) fstest.MapFS {
		app := rig.App(stack("App", probe("Made", quoted(kind))), stack("Clean", queue("Queue")))
		editArtifact(app, "App", "metadata", value.Object{"/App/Made": []any{value.Object{"type": "aws:cdk:" + kind, "data": "look here"}}})
		return app
	}
	refused(r, annotated("error"), events.Request{}, "SYNTH_ERROR", "look here")
	refused(r, annotated("warning"), events.Request{Strict: true}, "SYNTH_WARNING", "look here")
	r.Succeeded(r.Direct(annotated("error"), events.Request{Stacks: events.List{"Clean"}}))
	r.Succeeded(r.Direct(annotated("error"), events.Request{IgnoreErrors: true}))
	holds(r, map[string]string{"Made": "error"})
	r.Deploy(annotated("warning"))
	holds(r, map[string]string{"Made": "warning"})
}

// D5
func TestAStackWithoutResourcesIsSkippedUnlessAnotherNeedsIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := rig.App(stack("Empty", resource("CDKMetadata", "AWS::CDK::Metadata", `"Analytics": "v2"`), output("Unread", quoted("x"))),
		stack("Constants", output("Name", quoted("constant"))), stack("Reader", probe("Read", outputOf("Constants", "Name"))))
	if warnings := preview(r, app, events.Request{}).Warnings; len(warnings) != 1 || warnings[0].Code != "STACK_EMPTY" || warnings[0].Stack != "Empty" {
		t.Errorf("the plan warns of %+v", warnings)
	}
	r.Deploy(app)
	if holds(r, map[string]string{"Read": "constant"}); !slices.Equal(stateNames(r), []string{"Constants", "Reader"}) {
		t.Errorf("state has %v", stateNames(r))
	}
	unchanged(r, app, events.Request{})
}

// D5, D50
func TestStackTagsReachTaggableResourcesAtEveryDepth(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := stack("App", queue("Queue"), nested("Child", ""), resource("Stream", "AWS::Kinesis::Stream", `"Tags": [{"Key": "team", "Value": "own"}]`))
	s.Properties, s.Nested = value.Object{"tags": value.Object{"team": "platform"}}, map[string]string{"Child.json": template(queue("Queue"))}
	r.Deploy(rig.App(s))
	for _, c := range [][3]string{{"App", "Queue", "platform"}, {"App~Child", "Queue", "platform"}, {"App", "Stream", "own"}} {
		props, _ := r.Live(r.Record(c[0], c[1]))
		if tags, _ := props["Tags"].([]any); !slices.ContainsFunc(tags, func(tag any) bool { return value.Equal(tag, value.Object{"Key": "team", "Value": c[2]}) }) {
			t.Errorf("%s of %s has the tags %v", c[1], c[0], tags)
		}
	}
	unchanged(r, rig.App(s), events.Request{})
}

// D53, D54, D57
func TestProtectionHoldsOneStackAndOrphaningKeepsResources(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	guarded := stack("Guarded", probe("Guarded", quoted("kept")))
	guarded.Properties = value.Object{"terminationProtection": true}
	app := rig.App(guarded, stack("Open", probe("Open", quoted("gone"))))
	r.Deploy(app)
	run := r.Direct(app, events.Request{Command: events.Destroy})
	if r.Failed(run, "STACK_TERMINATION_PROTECTION"); run.ExitCode != 2 {
		t.Errorf("the exit code is %d", run.ExitCode)
	}
	holds(r, map[string]string{"Guarded": "kept", "Open": absent})
	r.Succeeded(r.Direct(app, events.Request{Command: events.Destroy, RemoveProtection: true}))
	holds(r, map[string]string{"Guarded": absent})

	r.Deploy(app)
	r.Succeeded(r.Direct(nil, events.Request{Command: events.StateDestroy, Stacks: events.List{"Guarded"}, RemoveProtection: true}))
	r.Succeeded(r.Direct(nil, events.Request{Command: events.StateOrphan, Stacks: events.List{"Open"}}))
	if holds(r, map[string]string{"Guarded": absent, "Open": "gone"}); len(stateNames(r)) > 0 {
		t.Errorf("state has %v", stateNames(r))
	}
}

func TestStacksBeyondTheNumberOfLanesShareThem(t *testing.T) {
	t.Parallel()
	w := new(witness)
	r, want := rig.New(t, w.option), map[string]string{}
	var stacks []rig.Stack
	for i := range 203 {
		id := fmt.Sprintf("S%d", i)
		stacks, want[id] = append(stacks, stack(id, resource("Handle", "AWS::CloudFormation::WaitConditionHandle", ""), probe(id, quoted(id), `"DependsOn": "Handle"`))), id
	}
	r.Succeeded(upload(r, rig.App(stacks...), events.Request{}))
	if holds(r, want); w.calls["apply"] != 200 {
		t.Errorf("there were %d lanes", w.calls["apply"])
	}
}
