package imports

import (
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// family is a stack, App, with a nested stack that has one of its own. No template names a resource.
type family struct {
	*formation
	app               fs.FS
	root, child, leaf *source
	ids               map[string]string
}

func newFamily(t *testing.T, options ...rig.Option) *family {
	r := rig.New(t, options...)
	nested := func(logicalID, file, props string) string {
		return fmt.Sprintf(`%q: {"Type": "AWS::CloudFormation::Stack", "Metadata": {"aws:asset:path": %q},
			"Properties": {"TemplateURL": "https://assets/%[2]s"%s}}`, logicalID, file, props)
	}
	fact := func(v string) string { return member("Fact", "SSM::Parameter", `"Type": "String", "Value": %s`, v) }
	leaf := template(member("Queue", "SQS::Queue", ""))
	child := `{"Parameters": {"Name": {"Type": "String"}}, "Outputs": {"Fact": {"Value": {"Ref": "Fact"}}, "Self": {"Value": {"Fn::Sub": "${AWS::StackName} ${AWS::StackId}"}}},
		"Resources": {` + fact(`{"Ref": "Name"}`) + "," + nested("Leaf", "leaf.json", "") + "}}"
	root := `{"Parameters": {"Delay": {"Type": "Number", "Default": 1}}, "Outputs": {"Url": {"Value": {"Ref": "Queue"}, "Export": {"Name": "url"}}}, "Resources": {` +
		member("Queue", "SQS::Queue", `"DelaySeconds": {"Ref": "Delay"}`) + "," + fact(`{"Fn::GetAtt": ["Child", "Outputs.Fact"]}`) + "," +
		nested("Child", "child.json", `, "Parameters": {"Name": {"Fn::GetAtt": ["Queue", "QueueName"]}}`) + "}}"
	ids := existing(r, member("Queue", "SQS::Queue", `"QueueName": "top", "DelaySeconds": 7`), queue("Deep", "deep"),
		member("Inner", "SSM::Parameter", `"Name": "inner", "Type": "String", "Value": "top"`), member("Outer", "SSM::Parameter", `"Name": "outer", "Type": "String", "Value": "inner"`))

	f := &family{formation: newFormation(r), ids: ids, app: rig.App(rig.Stack{Name: "App", Template: root, Nested: map[string]string{"child.json": child, "leaf.json": leaf}})}
	f.root = f.add("App", root, "Queue", "SQS::Queue", ids["Queue"], "Fact", "SSM::Parameter", "outer", "Child", "CloudFormation::Stack", "App-Child")
	f.root.details = parameter("Delay", "7", "")
	f.child = f.add("App-Child", strings.Replace(child, `"Metadata"`, `"DeletionPolicy": "Retain", "Metadata"`, 1), "Fact", "SSM::Parameter", "inner", "Leaf", "CloudFormation::Stack", "App-Leaf")
	f.leaf = f.add("App-Leaf", leaf, "Queue", "SQS::Queue", ids["Deep"])
	return f
}

func parameter(key, v, more string) string {
	return "<Parameters><member><ParameterKey>" + key + "</ParameterKey><ParameterValue>" + v + "</ParameterValue>" + more + "</member></Parameters>"
}

func (f *family) scratch() []string {
	return rig.Must(f.r.Store.List(f.r.T.Context(), "stackrun/scratch/", ""))
}

// migrated checks that the stacks are gone, and that stackrun has all their resources.
func (f *family) migrated() {
	t := f.r.T
	t.Helper()
	same(t, "statuses", []string{f.root.status, f.child.status, f.leaf.status}, []string{"DELETE_COMPLETE", "DELETE_COMPLETE", "DELETE_COMPLETE"})
	same(t, "deleted resources", f.deleted, nil)
	same(t, "scratch files", len(f.scratch()), 0)
	same(t, "a deploy's plan", planned(f.r, f.app, events.Request{Parameters: events.Pairs{"Delay": "7"}}), nil)
}

// I20, I21, I23, I24.
func TestAMigrationRetainsEverythingBeforeItDeletesTheSource(t *testing.T) {
	t.Parallel()
	f := newFamily(t)
	f.r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation == "UpdateStack" && f.r.State("App~Child~Leaf") == nil {
			t.Error("the source is updated before state is written")
		}
		return f.intercept(c, next)
	})
	out := imported(f.r, f.app, migrate).exits(0)
	f.migrated()
	same(t, "changes", f.r.Changes(), []string{"cloudformation UpdateStack", "cloudformation DeleteStack"})
	same(t, "the parameter", []string{f.updates[0].Get("Parameters.member.1.ParameterKey"), f.updates[0].Get("Parameters.member.1.UsePreviousValue")}, []string{"Delay", "true"})
	same(t, "policy", declared(f.leaf.template, "Queue", "UpdateReplacePolicy"), "Retain")
	row := f.r.Record("App", "Child")
	childID := stackARN + "App-Child" + stackUUID // resources may be named from CloudFormation's name and id
	same(t, "the row", []any{row.PhysicalID, row.Attributes}, []any{childID, value.Object{"Outputs.Fact": "inner", "Outputs.Self": "App-Child " + childID}})
	same(t, "the deepest id", out.row("Child~Leaf~Queue", events.Imported).MappingID, f.ids["Deep"])
	contains(t, strings.Join(out.plan.Destructive, ";"), "deletes the CloudFormation stack App")

	contains(t, imported(f.r, f.app, migrate).exits(0).warnings("ALREADY_MIGRATED"), "nothing is left")
	deep := f.r.Record("App~Child~Leaf", "Queue")
	f.r.Destroy(f.app)
	if _, exists := f.r.Live(deep); exists {
		t.Error("the nested queue survived a destroy")
	}
}

// I6, I7, I10.
func TestAnImportTakesIdsFromCloudFormationAndLeavesItAlone(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	ids := existing(r, queue("Theirs", "theirs"), queue("Named", "named"), queue("Given", "given"), queue("Last", "last"), queue("Retyped", "retyped"))
	app := rig.Resources(queue("A", "named"), queue("B", "named"), queue("Retyped", "retyped"), member("Zed", "SQS::Queue", ""))
	f := newFormation(r)
	s := f.add("App", "", "A", "SQS::Queue", ids["Theirs"], "B", "SQS::Queue", ids["Theirs"], "Retyped", "SNS::Topic", "arn:x", "Zed", "SQS::Queue", ids["Last"])
	for i := range 250 { // more than one call lists
		s.resources[fmt.Sprint("Filler", i)] = [2]string{"AWS::SNS::Topic", "arn:x"}
	}
	request := hybrid("B", ids["Given"])
	request.DryRun = true
	out := imported(r, app, request).exits(0)
	for key, id := range map[string]string{"A": "Theirs", "B": "Given", "Retyped": "Retyped", "Zed": "Last"} {
		out.row(key, events.Imported, ids[id])
	}
	contains(t, out.warnings("SOURCE_REMAINS"), "stays")

	stub(r, map[string]http.Handler{"DescribeStacks": xmlError("AccessDenied", "not allowed")})
	out = imported(r, rig.Resources(queue("A", "named")), auto).exits(0)
	out.row("A", events.Imported, ids["Named"])
	contains(t, out.warnings("SOURCE_UNREADABLE"), "not allowed")
	same(t, "changes", r.Changes(), nil)
}

// I20, I21, I22, I24.
func TestANamedYAMLSourceKeepsItsFormAndWhatIsNotImported(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	ids, f := existing(r, queue("Theirs", "theirs"), queue("Given", "given")), newFormation(r)
	const script = "\n      Script: !Sub >\n        one\n          two\n\n        three\n"
	s := f.add("Old", "Description: "+strings.Repeat("x", 52_000)+"\nResources:\n  Q:\n    Type: AWS::SQS::Queue\n    DeletionPolicy: !If [Prod, Retain, Delete]\n"+
		"  Extra:\n    Type: AWS::SNS::Topic\n    Properties:\n      Mode: 0755\n      TopicName: !Ref Q"+script, "Q", "SQS::Queue", ids["Theirs"], "Extra", "SNS::Topic", "arn:x")
	before, request := declared(s.template, "Extra", "Properties"), with(migrate, "Q", ids["Given"])
	request.MigrateFromCloudformation.Stack = "Typo"
	imported(r, rig.Resources(queue("Q", "given")), request).fails("MIGRATION_FAILED")

	request.MigrateFromCloudformation.Stack = "Old"
	asking(r, rig.Resources(queue("Q", "given")), request, func(p *events.Plan) bool {
		contains(t, value.JSON(p.Warnings), "RESOURCES_UNMANAGED", "Extra, Q")
		return true
	}).exits(0)
	same(t, "result", []any{s.status, f.deleted, r.Record("App", "Q").PhysicalID}, []any{"DELETE_COMPLETE", nil, ids["Given"]})
	contains(t, f.updates[0].Get("TemplateURL"), "/stackrun/scratch/")
	contains(t, s.template, "TopicName: !Ref Q\n", "Mode: 0755\n", "Script: !Sub ")
	same(t, "properties", declared(s.template, "Extra", "Properties"), before)
}

// I23.
func TestNestedStacksMustCorrespond(t *testing.T) {
	t.Parallel()
	f := newFamily(t)
	f.child.resources["Renamed"] = f.child.resources["Leaf"]
	delete(f.child.resources, "Leaf")
	contains(t, imported(f.r, f.app, migrate).fails("MIGRATION_FAILED").Message, "[Leaf]", "[Renamed]")
	if f.r.State("App") != nil || len(f.updates) > 0 {
		t.Error("something was written")
	}
}

// I15, I21, I24.
func TestAFailedRetirementKeepsTheSourceAndTheState(t *testing.T) {
	t.Parallel()
	for message, spoil := range map[string]func(*family){
		"UPDATE_ROLLBACK_FAILED": func(f *family) { f.root.status = "UPDATE_ROLLBACK_FAILED" },
		"UPDATE_IN_PROGRESS":     func(f *family) { f.leaf.status = "UPDATE_IN_PROGRESS" },
		"termination protection": func(f *family) { f.root.details += "<EnableTerminationProtection>true</EnableTerminationProtection>" },
		"would apply the new":    func(f *family) { f.child.details = parameter("Image", "inner", "<ResolvedValue>older</ResolvedValue>") },
		"CloudFormation takes": func(f *family) {
			f.leaf.template = `{"Description": "` + strings.Repeat("x", 1<<20) + `", ` + f.leaf.template[1:]
		},
		"does not declare":      func(f *family) { f.leaf.resources["Generated"] = [2]string{"AWS::SNS::Topic", "arn:x"} },
		"did not take effect":   func(f *family) { f.root.rollsBack = true },
		"did not take effect, ": func(f *family) { f.leaf.rollsBack = true },
		"have changed since": func(f *family) {
			f.root.after = func() { f.leaf.resources["Queue"] = [2]string{"AWS::SQS::Queue", "replaced"} }
		},
		"did not delete": func(f *family) { f.root.holds = true },
	} {
		t.Run(message, func(t *testing.T) {
			t.Parallel()
			f := newFamily(t)
			leaf := *f.leaf
			leaf.resources = maps.Clone(leaf.resources)
			spoil(f)
			contains(t, imported(f.r, f.app, migrate).fails("MIGRATION_FAILED").Message, message)
			same(t, "what is left", []any{f.root.status == "DELETE_COMPLETE", f.deleted, len(f.scratch()), f.r.Record("App~Child~Leaf", "Queue").PhysicalID}, []any{false, nil, 0, f.ids["Deep"]})

			f.root.status, f.root.details, f.root.holds, f.root.after, f.child.details = "UPDATE_COMPLETE", parameter("Delay", "7", ""), false, nil, ""
			*f.leaf = leaf
			imported(f.r, f.app, migrate).exits(0)
			f.migrated()
		})
	}
}

func TestASourceThatSomeoneElseDeletesIsNotCalledMigrated(t *testing.T) {
	t.Parallel()
	f := newFamily(t)
	f.root.status = "DELETE_IN_PROGRESS"
	contains(t, imported(f.r, f.app, migrate).fails("MIGRATION_FAILED").Message, "is being deleted")

	f.root.status = "CREATE_COMPLETE"
	f.r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Mutating && strings.HasSuffix(c.Path, "/App/us-east-1/state.json") {
			f.root.status = "DELETE_COMPLETE"
		}
		return f.intercept(c, next)
	})
	contains(t, imported(f.r, f.app, migrate).fails("MIGRATION_FAILED").Message, "someone else")
}

// I1, I20.
func TestAMigrationOverOtherRecordsNeedsForce(t *testing.T) {
	t.Parallel()
	f := newFamily(t)
	f.r.Succeeded(f.r.Direct(rig.Resources(queue("Queue", "other")), events.Request{IgnoreCloudformationStack: true}))
	imported(f.r, f.app, migrate).fails("STATE_EXISTS")
	request := migrate
	request.Force = true
	imported(f.r, f.app, request).exits(0)
	same(t, "result", []any{f.root.status, f.deleted, f.r.Record("App", "Queue").PhysicalID}, []any{"DELETE_COMPLETE", nil, f.ids["Queue"]})
}
