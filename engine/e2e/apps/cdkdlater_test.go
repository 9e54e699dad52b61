package apps

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	ddbtypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// withLater has testdata/later in its state bucket, a stack V<n> for each of cdkd's versions 11 to 16, and these parameters.
func withLater(t *testing.T, parameters map[string]string) (*rig.Rig, map[string]value.Object) {
	t.Parallel()
	r := rig.New(t)
	for id, text := range parameters {
		putParameter(r, rig.Region, "/"+id, text, ssmtypes.ParameterTypeString)
	}
	return r, load(r, "testdata/later")
}

func edit(r *rig.Rig, stack string, v any, path ...string) {
	rig.Must(r.Store.Put(r.T.Context(), stateKey(stack), []byte(value.JSON(value.With(stored(r, stateKey(stack)), v, path...)))))
}

// takenOver checks that a diff shows nothing, and that a deploy changes nothing in AWS. It gives the diff's warnings.
func takenOver(r *rig.Rig, app fs.FS) []events.Problem {
	r.T.Helper()
	p := preview(r, app, events.Request{})
	for _, s := range p.All() {
		if len(s.Changes)+len(s.OutputChanges) > 0 {
			r.T.Errorf("the diff shows %s", value.JSON(s))
		}
	}
	r.Calls()
	r.Deploy(app)
	if changes := r.Changes(); len(changes) > 0 {
		r.T.Errorf("the deploy called %v", changes)
	}
	unchanged(r, app, events.Request{})
	return p.Warnings
}

func hasField(r *rig.Rig, stack, want string, path ...string) {
	r.T.Helper()
	if got := value.JSON(value.Get(stored(r, stateKey(stack)), path...)); got != want {
		r.T.Errorf("%s has %s at %v, want %s", stack, got, path, want)
	}
}

const dbSecret = `"{{resolve:secretsmanager:db}}"`

func noEchoApp(token, script string, more ...member) fs.FS {
	return rig.App(stack("V11", append(more,
		parameter("Secret", `"Type": "String", "NoEcho": true, "Default": `+quoted(token)),
		parameter("Name", `"Type": "String", "NoEcho": true, "Default": "tenant-seven"`),
		probe("Token", ref("Secret")), output("Token", getAtt("Token", "Value")),
		probe("Script", `{"Fn::Base64": "`+script+` {{resolve:secretsmanager:db}}"}`),
		resource("Tenant", "AWS::SSM::Parameter", `"Name": {"Fn::Sub": "/${Name}"}, "Type": "String", "Value": `+quoted(script)))...))
}

func withNoEcho(t *testing.T) *rig.Rig {
	r, _ := withLater(t, map[string]string{"Token": "first-token", "tenant-seven": "login", "Script": "as cdkd sent it"})
	putSecret(r, rig.Region, "db", "hunter2")
	return r
}

func TestCdkdsMasksAreNoChangeAndLaterEditsAreNoticed(t *testing.T) {
	r := withNoEcho(t)
	warnings := takenOver(r, noEchoApp("first-token", "login"))
	if !hasCode(warnings, "VALUE_ASSUMED") || !hasCode(warnings, "VALUE_UNCONFIRMED") {
		t.Errorf("the diff warns of %+v", warnings)
	}
	hasField(r, "V11", "11", "version")
	hasField(r, "V11", `[["Value"]]`, "resources", "Token", "noEchoLeaves")
	hasField(r, "V11", "null", "resources", "Script", "maskedPropertyFingerprints")

	edited := noEchoApp("second-token", "log in")
	r.Deploy(edited)
	script := base64.StdEncoding.EncodeToString([]byte("log in hunter2"))
	holds(r, map[string]string{"Token": "second-token", "tenant-seven": "log in", "Script": script})
	if file := value.JSON(stored(r, stateKey("V11"))); strings.Contains(file, "-token") || strings.Contains(file, "hunter2") {
		t.Errorf("the file is %s", file)
	}
	r.Destroy(edited)
	holds(r, map[string]string{"Token": absent, "tenant-seven": absent, "Script": absent})
}

func TestAParameterThatIsPassedIsSentInThePlaceOfCdkdsMask(t *testing.T) {
	r := withNoEcho(t)
	r.Succeeded(upload(r, noEchoApp("first-token", "login"), events.Request{Parameters: events.Pairs{"Secret": "passed-token"}}))
	holds(r, map[string]string{"Token": "passed-token", "tenant-seven": "login"})
}

func TestARollbackNeverSendsCdkdsMask(t *testing.T) {
	r := withNoEcho(t)
	broken := resource("Broken", "AWS::SSM::Parameter", `"Type": "String", "Value": "{{resolve:secretsmanager:absent}}"`, `"DependsOn": ["Token", "Script"]`)
	run := r.Direct(noEchoApp("first-token", "login", broken), events.Request{Parameters: events.Pairs{"Secret": "passed-token"}})
	if run.ExitCode == 0 || live(r, rig.Region, "Token") != "passed-token" {
		t.Errorf("/Token holds %q after %s", live(r, rig.Region, "Token"), value.JSON(run))
	}
	if !hasCode(run.Warnings, "NOT_RESTORED") || live(r, rig.Region, "Script") == value.Mask {
		t.Errorf("the run is %s", value.JSON(run))
	}
	r.Deploy(noEchoApp("first-token", "login"))
	holds(r, map[string]string{"Token": "first-token"})
}

func TestARevertOfDriftNeverSendsCdkdsMask(t *testing.T) {
	r := withNoEcho(t)
	edit(r, "V11", "as deployed", "resources", "Token", "properties", "Description")
	byHand := &ssm.PutParameterInput{Name: new("/Token"), Value: new("first-token"), Type: "String", Description: new("by hand"), Overwrite: new(true)}
	rig.Must(cloud.Client(r.Cloud, ssm.NewFromConfig).PutParameter(t.Context(), byHand))
	run := r.Direct(nil, events.Request{Command: events.Drift, Revert: true, Stacks: events.List{"V11"}})
	if holds(r, map[string]string{"Token": "first-token"}); !hasCode(run.Errors, "MASKED_VALUE") {
		t.Errorf("the run is %s", value.JSON(run))
	}
}

func TestProvenanceGoesWithWhatIsSentAgain(t *testing.T) {
	r, files := withLater(t, map[string]string{"Edited": "hunter2", "Kept": "hunter2"})
	putSecret(r, rig.Region, "db", "rotated")
	app := func(edited string) fs.FS {
		return rig.App(stack("V12", probe("Edited", edited), probe("Kept", dbSecret), output("Password", dbSecret)))
	}
	takenOver(r, app(dbSecret))
	r.Deploy(app(`"is {{resolve:secretsmanager:db}}"`))
	holds(r, map[string]string{"Edited": "is rotated", "Kept": "hunter2"})
	kept := []string{"resources", "Kept", "referenceProvenance"}
	hasField(r, "V12", value.JSON(value.Get(files[stateKey("V12")], kept...)), kept...)
	hasField(r, "V12", "null", "resources", "Edited", "referenceProvenance")
	hasField(r, "V12", "null", "outputReferenceProvenance")
	hasField(r, "V12", "12", "version")
}

const stackIDEnd = `{"Fn::Select": [2, {"Fn::Split": ["/", {"Ref": "AWS::StackId"}]}]}`

func TestCdkdsInstanceTagsAndProtectionAreKept(t *testing.T) {
	r, files := withLater(t, map[string]string{"End": "cdkd"})
	app := func(protected bool, members ...member) fs.FS {
		s := stack("V13", members...)
		s.Properties = value.Object{"tags": value.Object{"team": "shop"}, "terminationProtection": protected}
		return rig.App(s)
	}
	refused(r, nil, events.Request{Command: events.StateDestroy, Stacks: events.List{"V13"}}, "STACK_TERMINATION_PROTECTION", "V13")
	takenOver(r, app(true, probe("End", stackIDEnd)))

	r.Deploy(app(true, probe("End", stackIDEnd, `"DeletionPolicy": "Snapshot"`), queue("New")))
	for _, name := range []string{"version", "stackInstanceId", "stackIdFromInstance", "retiredNameGenerations", "terminationProtection"} {
		hasField(r, "V13", value.JSON(files[stateKey("V13")][name]), name)
	}
	hasField(r, "V13", "2", "resources", "End", "nameGeneration")

	lifted := app(false, probe("End", stackIDEnd))
	r.Deploy(lifted)
	r.Destroy(lifted)
	holds(r, map[string]string{"End": absent})
	r.Deploy(lifted) // the instance file that cdkd left is of a life that has ended
}

func TestWhatCdkdLeftUnsettledOrSupersededIsFinished(t *testing.T) {
	r, _ := withLater(t, map[string]string{"Halfway": "attempted", "Replaced": "old"})
	r.Succeeded(r.Direct(nil, events.Request{Command: events.StateRefreshObserved, Stacks: events.List{"V14"}}))
	waiting, _ := stored(r, stateKey("V14"))["supersededResources"].([]any)
	if len(waiting) != 1 || value.Get(waiting[0], "state", "physicalId") != "/Replaced" || value.Get(waiting[0], "supersededAt") == nil {
		t.Errorf("another write leaves %v", waiting)
	}

	app := rig.App(stack("V14", probe("Halfway", quoted("old"))))
	r.Deploy(app)
	holds(r, map[string]string{"Halfway": "old", "Replaced": absent})
	hasField(r, "V14", "null", "supersededResources")
	unchanged(r, app, events.Request{})
}

func TestADestroyDeletesWhatCdkdSuperseded(t *testing.T) {
	r, _ := withLater(t, map[string]string{"Halfway": "attempted", "Replaced": "old"})
	r.Succeeded(r.Direct(nil, events.Request{Command: events.StateDestroy, Stacks: events.List{"V14"}}))
	holds(r, map[string]string{"Halfway": absent, "Replaced": absent})
}

func TestMembersThatCdkdsFailedUpdateAddedAreRemoved(t *testing.T) {
	r, files := withLater(t, nil)
	client := cloud.Client(r.Cloud, dynamodb.NewFromConfig)
	key := []ddbtypes.KeySchemaElement{{AttributeName: new("id"), KeyType: ddbtypes.KeyTypeHash}}
	index := func(name string) ddbtypes.GlobalSecondaryIndex {
		return ddbtypes.GlobalSecondaryIndex{IndexName: &name, KeySchema: key, Projection: &ddbtypes.Projection{ProjectionType: "ALL"}}
	}
	made := rig.Must(client.CreateTable(t.Context(), &dynamodb.CreateTableInput{
		TableName: new("halfway"), BillingMode: ddbtypes.BillingModePayPerRequest, KeySchema: key,
		AttributeDefinitions:   []ddbtypes.AttributeDefinition{{AttributeName: new("id"), AttributeType: "S"}},
		GlobalSecondaryIndexes: []ddbtypes.GlobalSecondaryIndex{index("added"), index("theirs")},
	})).TableDescription
	rig.Must(client.TagResource(t.Context(), &dynamodb.TagResourceInput{
		ResourceArn: made.TableArn, Tags: []ddbtypes.Tag{{Key: new("added"), Value: new("x")}, {Key: new("theirs"), Value: new("x")}},
	}))

	props := value.JSON(value.Get(files[stateKey("V15")], "resources", "Table", "properties"))
	app := rig.App(stack("V15", resource("Table", "AWS::DynamoDB::Table", props[1:len(props)-1])))
	r.Deploy(app)
	indexes := rig.Must(client.DescribeTable(t.Context(), &dynamodb.DescribeTableInput{TableName: made.TableName})).Table.GlobalSecondaryIndexes
	tags := rig.Must(client.ListTagsOfResource(t.Context(), &dynamodb.ListTagsOfResourceInput{ResourceArn: made.TableArn})).Tags
	if len(indexes) != 1 || *indexes[0].IndexName != "theirs" || len(tags) != 1 || *tags[0].Key != "theirs" {
		t.Errorf("the table has %s and %s", value.JSON(indexes), value.JSON(tags))
	}
	unchanged(r, app, events.Request{})

	edit(r, "V15", []any{"StreamSpecification"}, "resources", "Table", "unsettledProperties")
	refused(r, app, events.Request{}, "CDKD_UNFINISHED", "StreamSpecification")
}

func TestCloudControlRemovesAPropertyThatOnlyCdkdsFailedUpdateHad(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := func(props string) fs.FS {
		return rig.App(stack("App", resource("Stream", "AWS::Kinesis::Stream", props)))
	}
	r.Deploy(app(`"ShardCount": 1, "RetentionPeriodHours": 48`))
	edit(r, "App", json.Number("14"), "version")
	edit(r, "App", value.Object{"ShardCount": json.Number("1")}, "resources", "Stream", "properties")
	edit(r, "App", []any{"RetentionPeriodHours"}, "resources", "Stream", "unsettledProperties")
	r.Deploy(app(`"ShardCount": 1`))
	if props, _ := r.Live(r.Record("App", "Stream")); props == nil || value.Alike(props["RetentionPeriodHours"], "48") {
		t.Errorf("the stream has %v", props)
	}
	unchanged(r, app(`"ShardCount": 1`), events.Request{})
}

func TestWhatIsNamedFromCdkdsStackIDKeepsItsName(t *testing.T) {
	const uuid = "3815e6b5-e8fe-429a-a20e-cad095561ce2"
	r, _ := withLater(t, map[string]string{uuid: "old"})
	app := func(text string) fs.FS {
		name := `{"Fn::Join": ["", ["/", ` + stackIDEnd + `]]}`
		return rig.App(stack("V16", resource("Unique", "AWS::SSM::Parameter", `"Name": `+name+`, "Type": "String", "Value": `+quoted(text))))
	}
	takenOver(r, app("old"))
	r.Deploy(app("new"))
	holds(r, map[string]string{uuid: "new"})
	hasField(r, "V16", "16", "version")

	edit(r, "V16", "", "stackInstanceId")
	refused(r, app("new"), events.Request{}, "STATE_ERROR", "stackInstanceId")
}

func TestNoCommandWritesAStackThatCdkdLeftHalfway(t *testing.T) {
	const move = `{"fromStack": "Source", "fromRegion": %[1]q, "from": "A", "toStack": "App", "toRegion": %[1]q, "to": "A"}`
	put := func(r *rig.Rig, key, text string) { rig.Must(r.Store.Put(r.T.Context(), key, []byte(text))) }
	for name, c := range map[string]struct {
		leave  func(*rig.Rig)
		finish string
	}{
		"the source of a move": {func(r *rig.Rig) { edit(r, "App", []any{value.Object{"from": "A"}}, "pendingMovesOut") }, "cdkd refactor App"},
		"a nested source":      {func(r *rig.Rig) { edit(r, "App~Child", "damaged", "pendingMovesOut") }, "cdkd refactor App"},
		"the destination": {func(r *rig.Rig) {
			put(r, "cdkd/_refactor/pending.json", `{"moves": [`+fmt.Sprintf(move, rig.Region)+`]}`)
		}, "cdkd refactor Source"},
		"a damaged list of moves": {func(r *rig.Rig) { put(r, "cdkd/_refactor/pending.json", `{}`) }, "cdkd refactor"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			app := func(text string) fs.FS {
				s := stack("App", probe("A", quoted(text)), nested("Child", ""))
				s.Nested = map[string]string{"Child.json": template(queue("Queue"))}
				return rig.App(s)
			}
			r.Deploy(app("old"))
			c.leave(r)
			before := stored(r, stateKey("App"))
			for _, command := range []events.Command{
				events.Deploy, events.Destroy, events.Rollback, events.Import, events.Scrub, events.Refactor, events.Export,
				events.StateDestroy, events.StateOrphan, events.StateRefreshObserved,
			} {
				run := r.Direct(app("new"), events.Request{Command: command, Stacks: events.List{"App"}})
				names := func(p events.Problem) bool { return p.Code == "CDKD_UNFINISHED" && strings.Contains(p.Next, c.finish) }
				if !slices.ContainsFunc(run.Errors, names) {
					t.Errorf("%s ends with %+v", command, run.Errors)
				}
			}
			r.Failed(upload(r, app("new"), events.Request{}), "CDKD_UNFINISHED")
			if holds(r, map[string]string{"A": "old"}); !value.Equal(stored(r, stateKey("App")), before) {
				t.Error("the file has changed")
			}
			if p := preview(r, app("new"), events.Request{}); !hasCode(p.Warnings, "CDKD_UNFINISHED") {
				t.Errorf("a diff warns of %+v", p.Warnings)
			}
		})
	}
}

func TestAFirstDeployThatCdkdBeganIsNotBegunAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	rig.Must(r.Store.Put(t.Context(), "cdkd/App/"+rig.Region+"/stack-instance.json", []byte(`{"stackInstanceVersion": 1, "stackInstanceId": "a"}`)))
	rig.Must(r.Store.Put(t.Context(), "cdkd/_refactor/pending.json", []byte(`{"moves": []}`)))
	refused(r, rig.App(stack("App", queue("Queue"))), events.Request{}, "CDKD_UNFINISHED", "first deploy")
	r.Deploy(rig.App(stack("Other", queue("Queue"))))
}
