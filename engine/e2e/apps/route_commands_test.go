package apps

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/hints"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

func transformedStack(name string, resources ...string) rig.Stack {
	return rig.Stack{Name: name, Template: "{" + scene.Transforms + `"Resources": {` + strings.Join(resources, ",") + "}}"}
}

func nestedByURL(id string) string {
	return scene.Resource(id, "CloudFormation::Stack", `"TemplateURL": "https://vendor.s3.amazonaws.com/agent.json"`)
}

// everyWrapped has one resource for each reason to go through CloudFormation, and readers of two. Each id has the suffix.
func everyWrapped(suffix string) []string {
	return []string{
		scene.CanaryGroup, scene.Canary("Live"+suffix, 1), scene.Application("App" + suffix), scene.HostedRotation("Rotation" + suffix),
		scene.Unserved("Fleet"+suffix, `"desks"`), nestedByURL("Agent" + suffix),
		scene.Parameter("Function", scene.Att("App"+suffix, "Outputs.RotationLambdaARN")), scene.Parameter("Alias", scene.Ref("Live"+suffix)),
	}
}

var wrappedIDs = []string{"Agent", "App", "Fleet", "Live", "Rotation"}

func wrapperARNs(s scene.Scene) string { return fmt.Sprint(value.Keys(s.Wrappers(""))) }

func TestAMovedRecordKeepsItsWrapper(t *testing.T) {
	s := scene.New(t, rig.Simulate)
	s.Deploy(rig.App(transformedStack("App", append(everyWrapped(""), scene.Role("Stays"))...)))
	before, wrappers := s.State("App"), wrapperARNs(s)

	moved := rig.App(transformedStack("App", scene.Role("Stays")), transformedStack("Other", everyWrapped("Moved")...))
	s.Succeeded(s.Send(events.Request{Command: events.Refactor}, moved))
	scene.Is(s, "the refactor's changes", fmt.Sprint(s.Changes()), "[]")
	for _, id := range wrappedIDs {
		was := before.Resources[id]
		scene.Is(s, id+" is wrapped", was.Wrapped(), true)
		scene.Is(s, "the wrapper of "+id, s.Record("Other", id+"Moved").Wrapper(), was.Wrapper())
	}
	unchanged(s.Rig, moved, events.Request{})

	resources := everyWrapped("Moved")
	resources[1] = scene.Canary("LiveMoved", 2)
	moved = rig.App(transformedStack("App", scene.Role("Stays")), transformedStack("Other", resources...))
	s.Deploy(moved)
	scene.Is(s, "the version", cloudControlModel(s.Rig, "AWS::Lambda::Alias", before.Resources["Live"].PhysicalID)["FunctionVersion"], "2")
	scene.Is(s, "the wrappers", wrapperARNs(s), wrappers)
	s.Destroy(moved)
	scene.Is(s, "the wrappers after a destroy", wrapperARNs(s), "[]")
}

func TestAnOrphanedResourceStaysInItsWrapperAndComesBack(t *testing.T) {
	s, app := scene.New(t), rig.Resources(scene.Unserved("Fleet", `"desks"`), scene.Role("Stays"))
	s.Deploy(app)
	wrappers := wrapperARNs(s)
	note := s.Row(s.Succeeded(s.Send(events.Request{Command: events.Orphan, OrphanOptions: events.OrphanOptions{Forget: events.List{"App/Fleet"}}}, app)), "Fleet").Note
	if s.Lists("Fleet") || wrapperARNs(s) != wrappers || !strings.Contains(note, "CloudFormation stack stays") {
		t.Fatalf("CloudFormation has %s, and the row says %q", wrapperARNs(s), note)
	}
	key, id, _ := strings.Cut(hints.Argument(note, "--resource"), "=")
	s.Succeeded(s.Send(events.Request{Command: events.Import, ImportOptions: events.ImportOptions{Resource: events.Pairs{key: id}}}, app))
	s.Destroy(app)
	scene.Is(s, "the wrappers after a destroy", wrapperARNs(s), "[]")
}

var handingOver = events.Request{Command: events.Export}

func canaryApp(version int) fs.FS {
	return rig.Resources(scene.CanaryGroup, scene.Canary("Live", version), scene.Parameter("Alias", scene.Ref("Live")))
}

func TestAnExportTakesAResourceOutOfItsWrapper(t *testing.T) {
	s := scene.New(t)
	s.Deploy(canaryApp(1))
	alias := s.Of("Live").PhysicalID
	s.Succeeded(s.Send(handingOver, canaryApp(1)))
	scene.Is(s, "the wrappers", wrapperARNs(s), "[]")
	scene.Is(s, "cdk diff", fmt.Sprint(s.CDKDiff(canaryApp(1))), "[]")

	rig.Must(0, s.CDKDeploy(canaryApp(2)))
	scene.Is(s, "the version", cloudControlModel(s.Rig, "AWS::Lambda::Alias", alias)["FunctionVersion"], "2")
	history := &cloudformation.DescribeStackEventsInput{StackName: new("App")}
	told := value.JSON(rig.Must(cloud.Client(s.Cloud, cloudformation.NewFromConfig).DescribeStackEvents(t.Context(), history)).StackEvents)
	scene.Is(s, "CodeDeploy has moved it", strings.Contains(told, "CodeDeploy deployment started"), true)
}

// G1
func TestAnExportThatStopsAtAWrapperGoesOnOrIsCalledOff(t *testing.T) {
	abandoning := events.Request{Command: events.Export, ExportOptions: events.ExportOptions{Abandon: true}}
	for _, refused := range []string{"UpdateStack", "DeleteStack", "CreateChangeSet"} {
		for name, sequel := range map[string]events.Request{"goes on": handingOver, "is called off": abandoning} {
			t.Run(refused+" "+name, func(t *testing.T) {
				s := scene.New(t)
				s.Deploy(canaryApp(1))
				alias := s.Of("Live").Copy()
				alias.ProvisionedBy = events.CloudControl
				s.Deny("", scene.Match("cloudformation "+refused))
				s.Failed(s.Send(handingOver, canaryApp(1)), "EXPORT_FAILED")
				s.Intercept(nil)
				s.Succeeded(s.Send(sequel, canaryApp(1)))
				scene.Is(s, "the alias exists", s.Exists(alias), true)
				if sequel.Abandon {
					s.Deploy(canaryApp(2))
					s.Destroy(canaryApp(2))
					scene.Is(s, "the alias outlives a destroy", s.Exists(alias), false)
				}
				scene.Is(s, "the wrappers", wrapperARNs(s), "[]")
			})
		}
	}
}

func TestWhatCannotLeaveItsWrapperBlocksAnExportUntilItIsTakenOut(t *testing.T) {
	s, app := scene.New(t, rig.Simulate), rig.App(transformedStack("App", everyWrapped("")...))
	blocks := func(request events.Request) {
		t.Helper()
		var blocked []string
		for _, p := range scene.Coded(s.Send(request, app).Errors, "EXPORT_BLOCKED") {
			blocked = append(blocked, p.Resource)
			s.Says(p, "Take it out of the app")
		}
		slices.Sort(blocked)
		scene.Is(s, "what blocks, and what was changed", fmt.Sprint(blocked, s.Changes()), "[Agent App Fleet Rotation] []")
	}
	blocks(events.Request{Command: events.Export, DryRun: true})
	s.Deploy(app)
	blocks(handingOver)

	s.Deploy(canaryApp(1))
	s.Succeeded(s.Send(handingOver, canaryApp(1)))
	scene.Is(s, "the wrappers", wrapperARNs(s), "[]")
	if err := s.CDKDeploy(app); err != nil {
		t.Errorf("cdk deploy: %v", err)
	}
}

// G4, G6
func TestScrubAndDriftFindNothingInWrappedResourcesButWhatIsThere(t *testing.T) {
	const reference, secret = "{{resolve:secretsmanager:desks}}", "hunter2-of-the-desks"
	s, resources := scene.New(t, rig.Simulate), everyWrapped("")
	resources[4] = scene.Unserved("Fleet", quoted(reference))
	app := rig.App(transformedStack("App", resources...))
	putSecret(s.Rig, rig.Region, "desks", secret)
	s.Deploy(app)
	scene.Is(s, "what the fleet was given", cloudControlModel(s.Rig, "AWS::AppStream::Fleet", s.Of("Fleet").PhysicalID)["Description"], secret)
	scene.Is(s, "what its wrapper says", s.Wrappers("")[s.Of("Fleet").Wrapper()].Declared("Properties", "Description"), reference)

	checking := events.Request{Command: events.Scrub, DryRun: true, ScrubOptions: events.ScrubOptions{Fail: true}}
	s.Succeeded(s.Send(checking, app))
	key := s.Store.StateKey(s.State("App").ID())
	rig.Must(s.Store.Put(t.Context(), key, []byte(strings.ReplaceAll(string(rig.Must(s.Store.Get(t.Context(), key)).Data), reference, secret))))
	scene.Is(s, "the check passes with a secret in state", s.Send(checking, app).ExitCode == 0, false)
	s.Succeeded(s.Send(events.Request{Command: events.Scrub}, app))
	scene.Is(s, "the record", s.Of("Fleet").Properties["Description"], reference)
	unchanged(s.Rig, app, events.Request{})

	drifted := func() (ids []string) {
		for _, row := range rig.Must(s.Engine.Drift(t.Context(), events.Request{Stacks: []string{"App"}}))[0].Drifted {
			ids = append(ids, row.LogicalID)
		}
		return ids
	}
	scene.Is(s, "drift", fmt.Sprint(drifted()), "[]")
	wrapper := s.Of("Fleet").Wrapper()
	rig.Must(cloud.Client(s.Cloud, cloudformation.NewFromConfig).DeleteStack(t.Context(), &cloudformation.DeleteStackInput{StackName: &wrapper}))
	s.CloudFormationStack(wrapper)
	scene.Is(s, "drift without a wrapper", fmt.Sprint(drifted()), "[Fleet]")
}
