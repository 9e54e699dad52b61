package export

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

func TestAStackLeavesWithItsGeneratedNamesAndTheCDKCarriesOn(t *testing.T) {
	s := scene.New(t)
	run := leaves(s, rig.Resources(slices.Concat(scene.RoleFamily(), scene.TopicFamily(), []string{scene.Table("id", `"DeletionPolicy": "Retain"`)})...))
	scene.Is(s, "the table", s.Row(run, "Table").Handover, events.HandoverImported)
	scene.Is(s, "the inline policy", s.Row(run, "Inline").Handover, events.HandoverMadeAgain)
	scene.Is(s, "its cost is told", strings.Contains(s.Row(run, "Inline").Note, "permissions are missing"), true)
	scene.Is(s, "exported", run.Stacks[0].Exported, 8)
	s.Warned(run, "EXPORT_NOTE", "no difference")
}

func TestAnExportWaitsForApproval(t *testing.T) {
	s, app := scene.New(t, rig.Approval(engine.ApproveAlways)), rig.Resources(queue)
	approve := func(run *events.Run) {
		scene.Is(s, "status", run.Status, events.AwaitingApproval)
		rig.Must(0, s.Engine.Decide(t.Context(), run.ID, events.Decision{Approved: true, Digest: run.Digest, By: "reviewer"}))
		s.Succeeded(s.Await(run.ID))
	}
	approve(s.Await(s.Upload(app, events.Request{}), events.AwaitingApproval))
	before := states(s)
	s.Calls()
	run := s.Await(s.Upload(app, exporting), events.AwaitingApproval)
	scene.Is(s, "changes so far", fmt.Sprint(s.Changes()), "[]")
	approve(run)
	hasLeft(s, before)
}

func TestTagsProtectionAndDeletionPoliciesEndAsTheAppHasThem(t *testing.T) {
	s, written := scene.New(t), template("", queue, scene.Table("id", `"DeletionPolicy": "Retain"`))
	app := rig.App(rig.Stack{Name: "App", Template: written, Properties: value.Object{"terminationProtection": true, "tags": value.Object{"team": "shop"}}})
	s.Deploy(app)
	s.Succeeded(s.Direct(app, exporting))
	stack := s.CloudFormationStack("App")
	scene.Is(s, "protected", aws.ToBool(stack.EnableTerminationProtection), true)
	scene.Is(s, "tag", *stack.Tags[0].Key+"="+*stack.Tags[0].Value, "team=shop")
	var got, want value.Object
	rig.Must(0, value.Decode([]byte(*rig.Must(formation(s).GetTemplate(t.Context(), &cloudformation.GetTemplateInput{StackName: new("App")})).TemplateBody), &got))
	rig.Must(0, value.Decode([]byte(written), &want))
	scene.Is(s, "template", value.JSON(got), value.JSON(want))
	s.Warned(s.Succeeded(s.Direct(app, exporting)), "EXPORT_NOTE", "nothing is left")
}

func TestANestedStackKeepsItsNameAndItsParameters(t *testing.T) {
	child := template(`"Parameters": {"Name": {"Type": "String"}}, "Outputs": {"Fact": {"Value": {"Ref": "Fact"}}},`,
		scene.Resource("Fact", "SSM::Parameter", `"Type": "String", "Name": {"Fn::Sub": "/${AWS::StackName}/fact"}, "Value": {"Ref": "Name"}`),
		scene.Role("Role"), scene.Resource("Inline", "IAM::Policy", `"PolicyName": "inline", "Roles": [{"Ref": "Role"}], `+scene.Grant))
	leaves(scene.New(t), rig.App(rig.Stack{
		Name: "App", Nested: map[string]string{"Child.json": child}, Properties: value.Object{"tags": value.Object{"team": "shop"}},
		Template: template("", queue, nestedRow("Child", `"Name": `+scene.Att("Queue", "QueueName")), scene.Parameter("Copy", scene.Att("Child", "Outputs.Fact"))),
	}))
}

func TestAStackOfOver200ResourcesIsImportedInBatches(t *testing.T) {
	all := []string{scene.Parameter("P0", `"first"`)}
	for i := 1; i < 205; i++ { // each reads one that comes later in the alphabet, or far earlier
		all = append(all, scene.Parameter(fmt.Sprint("P", i), scene.Ref(fmt.Sprint("P", i/2)), `"Metadata": {"Text": "`+strings.Repeat("x", 200)+`"}`))
	}
	leaves(scene.New(t), rig.Resources(all...))
}

func TestAStackWithNothingToImportIsCreated(t *testing.T) {
	s, app := scene.New(t), rig.Resources(scene.Resource("Handle", "CloudFormation::WaitConditionHandle", ""))
	s.Deploy(app)
	s.Succeeded(s.Direct(app, exporting))
	scene.Is(s, "resources", len(held(s, "App")), 1)
	carriesOn(s, app)
}

func TestWhatReadsTheStacksIDOrACustomResourceIsUpdatedInPlace(t *testing.T) {
	s := scene.New(t, rig.Simulate)
	app := rig.Resources(scene.Role("Role"), scene.Function(), thing,
		scene.Parameter("Where", `{"Fn::Sub": "in ${AWS::StackId}"}`), scene.Parameter("What", `{"Fn::Sub": "${Thing} of ${Role}"}`))
	s.Deploy(app)
	where, what := s.Of("Where"), s.Of("What")
	s.Succeeded(s.Direct(app, exporting))
	ids := held(s, "App")
	live, _ := s.Live(where)
	scene.Is(s, "the stack's id", live["Value"], any("in "+*s.CloudFormationStack("App").StackId))
	live, _ = s.Live(what)
	scene.Is(s, "the custom resource's id", live["Value"], any(ids["Thing"]+" of "+ids["Role"]))
	carriesOn(s, app)
}

func TestWhatCannotLeaveBlocksTheRunAndShowsWithoutState(t *testing.T) {
	handler := []string{scene.Role("Role"), scene.Function(), thing}
	for name, c := range map[string]struct {
		stack           rig.Stack
		blocked, reason string
	}{
		"a name from the stack's id": {rig.Stack{Template: template("", queue, scene.Resource("Named", "SQS::Queue",
			`"QueueName": {"Fn::Select": [2, {"Fn::Split": ["/", {"Ref": "AWS::StackId"}]}]}`))}, "Named", "AWS::StackId"},
		"a name from a custom resource, through a nested stack": {rig.Stack{
			Template: template("", append(handler, queue, nestedRow("Child", `"Name": {"Ref": "Thing"}`))...),
			Nested: map[string]string{"Child.json": template(`"Parameters": {"Name": {"Type": "String"}},`,
				scene.Resource("Named", "SSM::Parameter", `"Type": "String", "Value": "1", "Name": {"Fn::Sub": "/x/${Name}"}`))},
		}, "Named", "would replace it"},
		"a type that cannot be made again": {rig.Stack{Template: template("", queue,
			scene.Resource("User", "IAM::User", ""), scene.Resource("Key", "IAM::AccessKey", `"UserName": {"Ref": "User"}`))}, "Key", "cannot import"},
		"two levels of nesting": {rig.Stack{Template: template("", queue, nestedRow("Child", "")), Nested: map[string]string{
			"Child.json": template("", nestedRow("Inner", "")), "Inner.json": template("", scene.Parameter("Fact", `"1"`)),
		}}, "Inner", "one level"},
	} {
		t.Run(name, func(t *testing.T) {
			c.stack.Name = "App"
			s, app := scene.New(t, rig.Simulate), rig.App(c.stack)
			run := s.Send(checking, app)
			isBlocked(s, run, "EXPORT_BLOCKED", c.blocked, c.reason)
			scene.Is(s, "its row", s.Row(run, c.blocked).Handover, events.HandoverBlocking)
			scene.Is(s, "another's row", s.Row(run, "Queue").Handover, events.HandoverImported)

			s.Succeeded(s.Send(events.Request{}, app))
			isBlocked(s, s.Send(exporting, app), "EXPORT_BLOCKED", c.blocked, c.reason)
			s.Succeeded(s.Send(events.Request{}, app))
		})
	}
}

func TestADryRunNeedsNoStateAndChangesNothing(t *testing.T) {
	s := scene.New(t)
	app := rig.Resources(queue, scene.Parameter("Copy", `{"Fn::ImportValue": "not-there-yet"}`))
	scene.Is(s, "row", s.Row(s.Succeeded(s.Send(checking, app)), "Copy").Handover, events.HandoverImported)
	scene.Is(s, "changes", fmt.Sprint(s.Changes()), "[]")
	s.Failed(s.Send(exporting, app), "STACK_NOT_FOUND")
}

func TestAStackThatDiffersFromTheAppOrIsUnfinishedIsRefused(t *testing.T) {
	s := scene.New(t)
	s.Up(queue, scene.Parameter("Fact", `"1"`))
	s.Refused(exporting, []string{queue, scene.Parameter("Fact", `"2"`)}, "EXPORT_NOT_DEPLOYED", "Fact", "Deploy it first")
	failing := []string{queue, scene.Parameter("Fact", `"2"`), scene.Broken("Fact")}
	s.Failed(s.Try(events.Request{NoRollback: true}, failing...), "RESOURCE_FAILED")
	s.Refused(exporting, failing, "EXPORT_NOT_DEPLOYED", "unfinished")
}

// G3
func TestANamesakeInCloudFormationIsNeverTouched(t *testing.T) {
	s := scene.New(t)
	s.Up(queue)
	s.Deny("", scene.Match("cloudformation CreateChangeSet"))
	s.Failed(s.Try(exporting, queue), "EXPORT_FAILED")
	s.Intercept(nil)

	rig.Must(0, s.CDKDeploy(rig.Resources(queue))) // the same template, and another queue
	s.Refused(exporting, []string{queue}, "EXPORT_STACK_TAKEN", "did not make")
	s.With(abandoning, queue)
	scene.Is(s, "changes", fmt.Sprint(s.Changes()), "[]")
	s.Up(queue)
}

func TestAnExportCanBeCalledOffOnlyWhileCloudFormationHoldsNothing(t *testing.T) {
	s := scene.New(t)
	s.Up(queue)
	s.Deny("", scene.Match("cloudformation ExecuteChangeSet"))
	s.Failed(s.Try(exporting, queue), "EXPORT_FAILED")
	for _, command := range []events.Command{events.Deploy, events.Destroy, events.Rollback, events.Import} {
		s.Refused(events.Request{Command: command}, []string{queue}, "STACK_BEING_EXPORTED", "--abandon")
	}
	s.With(abandoning, queue)
	scene.Is(s, "the empty stack is gone", s.CloudFormationStack("App") == nil, true)
	s.Up(queue)

	before := states(s)
	s.Deny("", scene.Match("cloudformation CreateChangeSet", "final"))
	s.Failed(s.Try(exporting, queue), "EXPORT_FAILED")
	s.Intercept(nil)
	s.Refused(abandoning, []string{queue}, "STACK_BEING_EXPORTED", "has 1 of the resources")
	s.With(exporting, queue)
	hasLeft(s, before)
}

func TestAPolicyIsPutBackIfCloudFormationDoesNotMakeItAgain(t *testing.T) {
	s := scene.New(t)
	s.Up(scene.RoleFamily()...)
	before := states(s)
	s.Deny("", scene.Match("cloudformation ExecuteChangeSet", "remake"))
	s.Failed(s.Try(exporting, scene.RoleFamily()...), "EXPORT_FAILED")
	scene.Is(s, "it was deleted", slices.Contains(s.Changes(), "iam DeleteRolePolicy"), true)
	scene.Is(s, "it is back", s.Exists(s.Of("Inline")), true)
	s.Intercept(nil)
	s.With(exporting, scene.RoleFamily()...)
	hasLeft(s, before)
}

func TestProducersLeaveFirstAndTheirConsumersKeepResolving(t *testing.T) {
	s := scene.New(t)
	base := rig.Stack{Name: "Base", Template: template(`"Outputs": {"Jobs": {"Value": {"Ref": "Queue"}, "Export": {"Name": "jobs"}}},`, queue)}
	reading := template("", scene.Parameter("Copy", `{"Fn::ImportValue": "jobs"}`))
	site := rig.Stack{Name: "Site", Needs: []string{"Base"}, Template: reading}
	app := rig.App(base, site, rig.Stack{Name: "Stays", Needs: []string{"Base"}, Template: reading})
	s.Succeeded(s.Send(events.Request{}, app))
	url, request := s.Record("Base", "Queue").PhysicalID, exporting

	request.Stacks = events.List{"Site"}
	isBlocked(s, s.Send(request, app), "EXPORT_OUT_OF_ORDER", "order: Base Site")
	request.Stacks = events.List{"Site", "Base"}
	s.Succeeded(s.Send(request, app))
	carriesOn(s, rig.App(base, site))

	stays := rig.Stack{Name: "Stays", Template: template("", scene.Parameter("Copy", `{"Fn::ImportValue": "jobs"}`), scene.Parameter("New", `{"Fn::ImportValue": "jobs"}`))}
	s.Deploy(rig.App(stays))
	live, _ := s.Live(s.Record("Stays", "New"))
	scene.Is(s, "the value from CloudFormation", live["Value"], any(url))
	s.Succeeded(s.Direct(rig.App(stays), exporting))
}

// G4
func TestSecretsReachOnlyCloudFormationAndReferencesStayReferences(t *testing.T) {
	const given, stored = "hunter2-given", "hunter2-stored"
	s := scene.New(t)
	rig.Must(cloud.Client(s.Cloud, secretsmanager.NewFromConfig).CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{Name: new("db"), SecretString: new(stored)}))
	declares := `"Parameters": {"Password": {"Type": "String", "NoEcho": true}},`
	app := rig.App(rig.Stack{
		Name:     "App",
		Template: template(declares, scene.Parameter("Stored", `"{{resolve:secretsmanager:db}}"`), nestedRow("Child", `"Password": {"Ref": "Password"}`)),
		Nested:   map[string]string{"Child.json": template(declares, scene.Parameter("Given", scene.Ref("Password")))},
	})
	s.Succeeded(s.Direct(app, events.Request{Parameters: events.Pairs{"Password": given}}))
	record := s.Record("App~Child", "Given")
	s.Calls()
	s.Succeeded(s.Direct(app, events.Request{Command: events.Export, Parameters: events.Pairs{"Password": given}}))
	for _, c := range s.Calls() {
		mayHaveIt := c.Operation == "CreateChangeSet" || strings.HasSuffix(c.Path, "/vault.json")
		if bytes.Contains(c.Body, []byte(stored)) || !mayHaveIt && bytes.Contains(c.Body, []byte(given)) {
			t.Errorf("%s %s %s has a secret", c.Service, c.Operation, c.Path)
		}
	}
	carriesOn(s, app)
	out := rig.Must(cloud.Client(s.Cloud, ssm.NewFromConfig).GetParameter(t.Context(), &ssm.GetParameterInput{Name: &record.PhysicalID}))
	scene.Is(s, "the value in AWS", *out.Parameter.Value, given)
}

func TestAssetsAreInTheCDKsBucketBeforeAnythingNamesIt(t *testing.T) {
	const theirs = "cdk-hnb659fds-assets-" + sandbox.Account + "-" + rig.Region
	s, app := scene.New(t), rig.Workload("serverless")
	rig.Edit(app, "Serverless.template.json", func(template value.Object) {
		template["Resources"].(value.Object)["Bucket"] = value.Object{"Type": "AWS::SSM::Parameter", "Properties": value.Object{"Type": "String", "Value": theirs}}
	})
	s.Deploy(app)
	before, naming := states(s), s.Record("Serverless", "Bucket")
	s.Failed(s.Direct(app, exporting), "ASSET_PUBLISH_FAILED")
	scene.Is(s, "it can still be deployed", s.State("Serverless").Departure() == nil, true)

	rig.Must(s.Cloud.S3().CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new(theirs)}))
	version := &ssm.PutParameterInput{Name: new("/cdk-bootstrap/hnb659fds/version"), Type: "String", Value: new("99")}
	rig.Must(cloud.Client(s.Cloud, ssm.NewFromConfig).PutParameter(t.Context(), version))
	s.Succeeded(s.Direct(app, exporting))
	scene.Is(s, "files", len(rig.Must(s.Cloud.S3().ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: new(theirs)})).Contents), 1)
	live, _ := s.Live(naming)
	scene.Is(s, "the bucket that AWS has", live["Value"], any(theirs))
	carriesOn(s, app)
	hasLeft(s, before)
}
