package deploy

import (
	"bytes"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

func named(id, name, value string) string {
	return scene.Resource(id, "SSM::Parameter", `"Type": "String", "Name": "`+name+`", "Value": `+value)
}

func join(parts ...string) string { return `{"Fn::Join": ["", [` + strings.Join(parts, ", ") + `]]}` }

func withOutsideSecret(t *testing.T, policy engine.Approval) scene.Scene {
	s := scene.New(t, rig.Approval(policy), rig.Simulate)
	rig.Must(cloud.Client(s.Cloud, secretsmanager.NewFromConfig).CreateSecret(t.Context(),
		&secretsmanager.CreateSecretInput{Name: new("other/token"), SecretString: new("DUMMY-123")}))
	return s
}

// G2
func TestWhatAnAppWouldUseFromOutsideIsListedAndWaits(t *testing.T) {
	late := scene.Att("Name", "Value")
	machine := func(role string) string {
		return scene.Resource("It", "StepFunctions::StateMachine",
			`"DefinitionString": "{\"StartAt\":\"A\",\"States\":{\"A\":{\"Type\":\"Succeed\"}}}", "RoleArn": `+role)
	}
	for want, resource := range map[string]string{
		"secret other/token":                                named("It", "/copy", `"{{resolve:secretsmanager:other/token}}"`),
		"secret ${Name.Value}":                              named("It", "/copy", join(`"{{resolve:secretsmanager:"`, late, `":SecretString:key}}"`)),
		"role ${Name.Value}":                                machine(late),
		"role arn:aws:iam::123456789012:role/${Name.Value}": machine(join(`"arn:aws:iam::123456789012:role/"`, late)),
		"handler ${Name.Value}":                             `"It": {"Type": "Custom::Thing", "Properties": {"ServiceToken": ` + late + `}}`,
		"instance profile admin":                            scene.Resource("It", "EC2::LaunchTemplate", `"LaunchTemplateData": {"IamInstanceProfile": {"Name": "admin"}}`),
		"topic arn:aws:sns:us-east-1:123456789012:payroll": scene.Resource("It", "SNS::Subscription",
			`"Protocol": "https", "Endpoint": "https://example.com", "TopicArn": "arn:aws:sns:us-east-1:123456789012:payroll"`),
	} {
		t.Run(want, func(t *testing.T) {
			s := withOutsideSecret(t, engine.ApproveDestructive)
			run := waiting(s.Rig, s.Upload(rig.Resources(named("Name", "/name", `"other/token"`), resource), events.Request{}))
			if uses := s.Review(run).Uses; len(uses) != 1 || uses[0].Kind+" "+uses[0].Name != want {
				t.Errorf("the plan lists %+v", uses)
			}
		})
	}
}

// G2
func TestACommandForEveryInstanceWaits(t *testing.T) {
	s := scene.New(t, rig.Approval(engine.ApproveDestructive))
	association := scene.Resource("It", "SSM::Association", `"Name": "AWS-RunShellScript", "Targets": [{"Key": "InstanceIds", "Values": ["*"]}]`)
	run := waiting(s.Rig, s.Upload(rig.Resources(association), events.Request{}))
	scene.Is(s, "the finding", run.Gate.Reasons[0].Findings[0], events.ActsWithoutRole)
}

// G2
func TestASecretThatShowsOnlyAtApplyIsRefusedUntilAPlanListsIt(t *testing.T) {
	// Neither the place nor the source of the value says that it will be a reference.
	hidden := []string{
		named("Name", "/name", `"resolve:secretsmanager:other/token"`),
		named("Copy", "/copy", join(`"{{"`, scene.Att("Name", "Value"), `"}}"`)),
	}
	s := withOutsideSecret(t, engine.ApproveDestructive)
	s.Says(s.Failed(s.Try(events.Request{NoRollback: true}, hidden...), "USE_NOT_APPROVED"), "secret other/token")
	if slices.ContainsFunc(s.Calls(), scene.Match("GetSecretValue")) || s.Lists("Copy") {
		t.Error("the secret was read")
	}
	id := waiting(s.Rig, s.Upload(rig.Resources(hidden...), events.Request{})).ID
	approve(s.Rig, id)
	ended(s.Rig, id, events.Succeeded)
	scene.Is(s, "the copy", copied(s), "DUMMY-123")

	t.Run("unless the policy allows any", func(t *testing.T) { withOutsideSecret(t, engine.ApproveNever).Up(hidden...) })
}

// G2
func TestAnAppsOwnSecretNeedsNoApprovalAndALookalikeIsNotItsOwn(t *testing.T) {
	s := withOutsideSecret(t, engine.ApproveDestructive)
	secret := scene.Resource("Own", "SecretsManager::Secret", `"SecretString": "ours", "Description": "other/token"`)
	reader := func(id string) string { return named("Copy", "/copy", join(`"{{resolve:secretsmanager:"`, id, `"}}"`)) }
	s.Succeeded(s.Await(s.Upload(rig.Resources(secret, reader(scene.Ref("Own"))), events.Request{}), events.AwaitingApproval))
	scene.Is(s, "the copy", copied(s), "ours")
	// A parameter's id can be spelled like any secret's name.
	namesake := named("Namesake", "other/token", `"x"`)
	waiting(s.Rig, s.Upload(rig.Resources(secret, namesake, reader(scene.Ref("Namesake"))), events.Request{}))
}

// G4
func TestAnUploaderSeesNoValueOfAStackThatIsNotItsOwnYet(t *testing.T) {
	const private = "NOT-FOR-UPLOADERS"
	version := func(text string, more ...string) fs.FS {
		return rig.App(rig.Stack{Name: "App", Template: `{"Outputs": {"Out": {"Value": ` + scene.Att("Value", "Value") + `}},
			"Resources": {` + strings.Join(append(more, named("Value", "/value", text)), ",") + `}}`})
	}
	fromParameter := `"` + private + `"`
	for name, c := range map[string]struct {
		app     fs.FS
		request events.Request
	}{
		"a dry run":           {version(`"x"`), events.Request{DryRun: true}},
		"a deploy that waits": {version(`"x"`), events.Request{}},
		"a destroy":           {version(`"x"`), events.Request{Command: events.Destroy}},
		"no change":           {version(fromParameter), events.Request{}},
		"a copy of the value": {version(fromParameter, named("Copy", "/copy", scene.Att("Value", "Value"))), events.Request{DryRun: true}},
		"a drift's baseline":  {version(`"x"`), events.Request{Command: events.StateRefreshObserved, Stacks: []string{"App"}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t, rig.Approval(engine.ApproveDestructive))
			s.Deploy(version(fromParameter))
			run := s.Await(s.Upload(c.app, c.request), events.AwaitingApproval)
			for _, key := range keysUnder(s, store.RunKey(run.ID, "")) {
				if bytes.Contains(rig.Must(s.Store.Get(t.Context(), key)).Data, []byte(private)) {
					t.Errorf("%s has the value", key)
				}
			}
		})
	}
}

func withAsset(stack string, files map[string]string, mode fs.FileMode) fs.FS {
	app := rig.App(rig.Stack{Name: stack, Template: `{"Resources": {` + jobs + `}}`})
	rig.Edit(app, "manifest.json", func(manifest value.Object) {
		artifacts := manifest["artifacts"].(value.Object)
		artifacts["Assets"] = value.Object{"type": "cdk:asset-manifest", "properties": value.Object{"file": "assets.json"}}
		artifacts[stack].(value.Object)["dependencies"] = []any{"Assets"}
	})
	app["assets.json"] = &fstest.MapFile{Data: []byte(`{"version": "48.0.0", "files": {"code": {"source": {"path": "code", "packaging": "zip"},
		"destinations": {"d": {"bucketName": "cdk-hnb659fds-assets-${AWS::AccountId}-${AWS::Region}", "objectKey": "code.zip"}}}}}`)}
	for name, content := range files {
		app["code/"+name] = &fstest.MapFile{Data: []byte(content), Mode: mode}
	}
	return app
}

// G3
func TestAnAssetsKeyKeepsItsContentAgainstOtherApps(t *testing.T) {
	s := scene.New(t)
	upload := func(app string, files map[string]string, mode fs.FileMode) *events.Run {
		return s.Await(s.Put(app+"/a.zip", rig.Zip(t, withAsset(app, files, mode), events.Request{})))
	}
	stored := func() string {
		in := &s3.HeadObjectInput{Bucket: new("stackrun-assets-" + sandbox.Account + "-" + rig.Region), Key: new("code.zip")}
		return *rig.Must(s.Cloud.S3().HeadObject(t.Context(), in)).ETag
	}
	code := map[string]string{"index.js": "first"}
	s.Succeeded(upload("First", code, 0o644))
	first := stored()
	s.Succeeded(upload("Same", code, 0o644))
	s.Succeeded(upload("OtherModes", code, 0o755))
	s.Failed(upload("Changed", map[string]string{"index.js": "other"}, 0o644), "ASSET_CONFLICT")
	s.Failed(upload("More", map[string]string{"index.js": "first", "more.js": ""}, 0o644), "ASSET_CONFLICT")
	s.Failed(s.Direct(withAsset("Direct", map[string]string{"index.js": "other"}, 0o644), events.Request{}), "ASSET_CONFLICT")
	scene.Is(s, "the object", stored(), first)
}

func TestATeamListsItsOwnRunsPastThoseThatItMayNotRead(t *testing.T) {
	s := scene.New(t)
	own := s.Up(jobs)
	for range 3 {
		s.Clock.Advance(time.Minute)
		s.Deploy(stacksOf(map[string]string{"Other": mail}))
	}
	s.Deny("AccessDenied", func(c sandbox.Call) bool {
		return strings.HasSuffix(c.Path, "/run.json") && !strings.Contains(c.Path, "-app/")
	})
	if runs := rig.Must(s.Engine.Runs(t.Context(), 1)); len(runs) != 1 || runs[0].ID != own.ID {
		t.Errorf("it lists %+v", runs)
	}
}
