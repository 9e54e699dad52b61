package apps

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

const shopRegion, shopAlias = "eu-west-1", "ApiAliasliveBDAF1AD8"

// shop is a variant of the company's app, deployed in one way.
type shop struct {
	*rig.Rig
	app  fstest.MapFS
	send func(*rig.Rig, fs.FS, events.Request) *events.Run
}

// eachWay gives a test the app on a new rig: for direct runs, for uploads, and for direct runs while AWS lags.
func eachWay(t *testing.T, variant string, test func(shop)) {
	t.Parallel()
	app := shopApp(t, variant)
	for way, send := range map[string]func(*rig.Rig, fs.FS, events.Request) *events.Run{
		"directly": (*rig.Rig).Direct, "by upload": upload, "while AWS lags": (*rig.Rig).Direct,
	} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			options := []rig.Option{rig.Simulate}
			if way == "while AWS lags" {
				if !rig.Soak {
					t.Skip("the SDK's pauses after a throttle pass in real time; `make soak` runs this")
				}
				options = append(options, rig.Realistic(1))
			}
			test(shop{rig.New(t, options...), maps.Clone(app), send})
		})
	}
}

// shopApp leaves out the assets' files, which other tests publish.
func shopApp(t *testing.T, variant string) fstest.MapFS {
	folder, app := os.DirFS(rig.Outside(t, "workloads", "shop", variant)), fstest.MapFS{}
	for _, name := range append(rig.Must(fs.Glob(folder, "assembly-*/*.json")), "manifest.json") {
		app[name] = &fstest.MapFile{Data: rig.Must(fs.ReadFile(folder, name))}
	}
	return app
}

func (s shop) deploy() *events.Run {
	s.T.Helper()
	return s.Succeeded(s.send(s.Rig, s.app, events.Request{SkipAssets: true}))
}

// edit changes the resources of a stack.
func (s shop) edit(stack string, change func(resources value.Object)) {
	rig.Edit(s.app, rig.Must(fs.Glob(s.app, "assembly-Dev/Dev"+stack+"????????.template.json"))[0], func(document value.Object) {
		change(document["Resources"].(value.Object))
	})
}

func (s shop) record(stack, logicalID string) *state.Record {
	return rig.Must(s.Store.State(s.T.Context(), state.ID{Name: "Dev-" + stack, Region: shopRegion})).Resources[logicalID]
}

// models gives what Cloud Control lists of a type.
func (s shop) models(typ string) (all []value.Object) {
	client := cloud.Client(s.Cloud.In(shopRegion), cloudcontrol.NewFromConfig)
	for _, r := range rig.Must(client.ListResources(s.T.Context(), &cloudcontrol.ListResourcesInput{TypeName: &typ})).ResourceDescriptions {
		var model value.Object
		rig.Must(0, value.Decode([]byte(*r.Properties), &model))
		all = append(all, model)
	}
	return all
}

func (s shop) functions() *lambda.Client {
	return cloud.Client(s.Cloud.In(shopRegion), lambda.NewFromConfig)
}

// ends checks that another deploy changes nothing, and that a destroy leaves nothing of the route.
func (s shop) ends(typ string) {
	s.T.Helper()
	s.Calls()
	if run := s.deploy(); len(s.Changes())+len(run.Operations) > 0 {
		s.T.Errorf("a deploy with no change did %+v", run.Operations)
	}
	s.Succeeded(s.send(s.Rig, s.app, events.Request{Command: events.Destroy, SkipAssets: true}))
	functions := rig.Must(s.functions().ListFunctions(s.T.Context(), nil)).Functions
	if wrappers, left := s.Wrappers(shopRegion), s.models(typ); len(wrappers)+len(left)+len(functions)+len(stateNames(s.Rig)) > 0 {
		s.T.Errorf("the destroy left %v, %v, %d functions and the state of %v", value.Keys(wrappers), left, len(functions), stateNames(s.Rig))
	}
}

const scheduleType = "AWS::SecretsManager::RotationSchedule"

// rotations gives, for each schedule, its expression and the characters that its function leaves out of a password.
func (s shop) rotations() (all []string) {
	for _, schedule := range s.models(scheduleType) {
		function := &lambda.GetFunctionConfigurationInput{FunctionName: new(fmt.Sprint(schedule["RotationLambdaARN"]))}
		excluded := rig.Must(s.functions().GetFunctionConfiguration(s.T.Context(), function)).Environment.Variables["EXCLUDE_CHARACTERS"]
		all = append(all, fmt.Sprint(value.Get(schedule, "RotationRules", "ScheduleExpression"), " without ", excluded[len(excluded)-1:]))
	}
	slices.Sort(all)
	return all
}

func TestTheShopsSecretsGetTheirRotationFunctions(t *testing.T) {
	const application, hosted = "DbRotationSingleUser848EBB6E", "ApiKeyRot5B5FC7A2"
	eachWay(t, "rotation", func(s shop) {
		run := s.deploy()
		wrappers := value.Keys(s.Wrappers(shopRegion))
		recorded := []string{s.record("Data", application).Wrapper(), s.record("Data", hosted).Wrapper(), s.record("Service", shopAlias).Wrapper()}
		if slices.Sort(recorded); !slices.Equal(wrappers, recorded) {
			s.T.Fatalf("CloudFormation has %v, and state has %v", wrappers, recorded)
		}
		if got := s.rotations(); !slices.Equal(got, []string{`rate(30 days) without \`, `rate(30 days) without \`}) {
			s.T.Errorf("the rotations are %q", got)
		}
		if said := strings.Join(run.Simulated, "; "); !strings.Contains(said, "CloudFormation") {
			s.T.Errorf("the run says that it simulated only %s", said)
		}

		s.edit("Data", func(resources value.Object) {
			resources[application] = value.With(resources[application].(value.Object), "#", "Properties", "Parameters", "excludeCharacters")
			resources[hosted] = value.With(resources[hosted].(value.Object), "rate(7 days)", "Properties", "RotationRules", "ScheduleExpression")
		})
		s.deploy()
		if got := s.rotations(); !slices.Equal(got, []string{`rate(30 days) without #`, `rate(7 days) without \`}) {
			s.T.Errorf("after the update, the rotations are %q", got)
		}
		if now := value.Keys(s.Wrappers(shopRegion)); !slices.Equal(now, wrappers) {
			s.T.Errorf("the update left %v in the place of %v", now, wrappers)
		}
		s.ends(scheduleType)
	})
}

func TestTheShopsAliasIsMovedByCodeDeploy(t *testing.T) {
	const aliasType, alias, version = "AWS::Lambda::Alias", shopAlias, "ApiCurrentVersion8C38446121d847406d600d23e3a5090c6805f822"
	eachWay(t, "canary", func(s shop) {
		points := func(want string, shifts int) {
			s.T.Helper()
			wrappers, aliases := s.Wrappers(shopRegion), s.models(aliasType)
			if len(wrappers) != 1 || len(aliases) != 1 || aliases[0]["FunctionVersion"] != want {
				s.T.Fatalf("want one alias at version %s in one stack, got %v in %v", want, aliases, value.Keys(wrappers))
			}
			wrapper := wrappers[s.record("Service", alias).Wrapper()]
			group := wrapper.Declared("UpdatePolicy", "CodeDeployLambdaAliasUpdate", "DeploymentGroupName")
			started := strings.Count(strings.Join(wrapper.Reasons, "\n"), "CodeDeploy deployment started")
			if group != s.record("Service", "Canary11957FE2").Ref() || started != shifts {
				s.T.Errorf("the policy names the group %v, which made %d deployments", group, started)
			}
		}
		s.deploy()
		points("1", 0)

		// As the CDK does, a changed function gets a version under a new logical id.
		s.edit("Service", func(resources value.Object) {
			resources["ApiF70053CD"] = value.With(resources["ApiF70053CD"].(value.Object), 1024, "Properties", "MemorySize")
			resources["ApiCurrentVersionNext"] = resources[version]
			delete(resources, version)
			next := value.Object{"Fn::GetAtt": []any{"ApiCurrentVersionNext", "Version"}}
			resources[alias] = value.With(resources[alias].(value.Object), next, "Properties", "FunctionVersion")
		})
		run := s.deploy()
		points("2", 1)
		precedes(s.T, run, "update "+alias, "delete "+version)
		shift := run.Operations[slices.IndexFunc(run.Operations, func(op events.Operation) bool { return op.LogicalID == alias })]
		lags := len(s.Refusals()) > 0
		if took := shift.Ended.Sub(shift.Started); shift.Route != events.CloudFormation || lags && took < 5*time.Minute {
			s.T.Errorf("the alias moved by %s in %v", shift.Route, took)
		}
		s.ends(aliasType)
	})
}

func TestOnMotoTheShopsSecretsGetTheirRotationFunctions(t *testing.T) {
	onMoto := rig.OnMoto(t)
	emptyMoto() // the shop has fixed names, and other tests deploy it too
	s := shop{rig.New(t, onMoto, rig.Simulate), shopApp(t, "rotation"), (*rig.Rig).Direct}
	s.deploy()
	if got := s.rotations(); len(got) != 2 {
		t.Errorf("the rotations are %q", got)
	}
	s.Succeeded(s.Direct(s.app, events.Request{Command: events.Destroy, SkipAssets: true}))
	_, err := s.functions().GetFunction(t.Context(), &lambda.GetFunctionInput{FunctionName: new("DevDataDbRotationSingleUser86CDFD8F")})
	if !cloud.Missing(err) {
		t.Errorf("after the destroy, reading the rotation function gives %v", err)
	}
}
