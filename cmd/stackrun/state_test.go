package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/events"
)

func TestDriftIsFoundRevertedAndAccepted(t *testing.T) {
	// D58, D59, D78, D79
	u := newUser(t).withCloud().app("App", greeting)
	u.run(0, "deploy")
	u.run(0, "drift").says("No drift.")
	u.setGreeting("by hand")
	u.run(1, "drift").says("~ Greeting", `"hello" → "***"`)
	equal(t, "the property", printed[[]events.StackDrift](u.run(1, "drift", "App", "--json"))[0].Drifted[0].Properties[0].Path, "Value")
	u.run(1, "drift", "--accept", "--revert").says("exclude each other")
	u.run(1, "drift", "--revert").says("CONFIRMATION_REQUIRED")
	u.run(0, "drift", "--revert", "--dry-run").says("~ Value", "1 to update")
	u.run(1, "diff", "--drift", "--fail").says("Template, state and AWS in App", "property  template  state  AWS")
	u.greets("by hand")
	u.run(0, "drift", "--revert", "--yes")
	u.greets("hello")

	u.setGreeting("kept")
	u.run(0, "drift", "--accept", "--yes")
	u.run(0, "drift")
	u.setGreeting("observed")
	u.run(0, "state", "refresh-observed", "App", "--yes")
	u.run(0, "drift")
	u.greets("observed")

	u.deny("GetParameter")
	u.run(2, "drift").says("? Greeting", "could not be read").neverSays("No drift")
}

func TestStateCommandsNeedNoApp(t *testing.T) {
	// D57, D75, T4
	u := newUser(t).withCloud().app("App", greeting)
	u.run(0, "deploy")
	u.write("cdk.json", "{}")
	u.run(0, "state", "list", "--long").says("App    us-east-1  1")
	u.run(0, "state", "resources", "App").says("Greeting  AWS::SSM::Parameter  sdk    /greeting")
	u.run(0, "state", "show", "App").says("Said: hello", "Value: hello")
	equal(t, "the id", printed[engine.StackState](u.run(0, "state", "show", "App", "--json")).Resources[0].PhysicalID, "/greeting")
	u.run(1, "state", "show", "Ap").says("STACK_NOT_FOUND")

	u.app("App", `{"Resources": {"Queue": {"Type": "AWS::SQS::Queue"}}}`).run(0, "deploy", "--region", "eu-west-1")
	u.run(1, "state", "show", "App").says("STACK_AMBIGUOUS", "--stack-region")
	u.run(0, "state", "resources", "App", "--stack-region", "eu-west-1").says("AWS::SQS::Queue").neverSays("Greeting")
	u.run(1, "state", "orphan", "App", "--yes").says("STACK_AMBIGUOUS")
	u.run(1, "state", "orphan", "App", "--stack-region", "us-east-1").says("CONFIRMATION_REQUIRED")
	u.run(0, "state", "orphan", "App", "--stack-region", "us-east-1", "--yes").says("1 to forget", "stay in AWS").neverSays("elete")
	u.greets("hello")
	equal(t, "stacks", u.run(0, "state", "list").stdout.String(), "App  eu-west-1\n")
}

func TestNestedStacksShowBelowTheirParent(t *testing.T) {
	// D75, T23
	u := newUser(t).withCloud().app("App", `{"Resources": {"Child": {"Type": "AWS::CloudFormation::Stack",
		"Properties": {"TemplateURL": "https://example.com/"}, "Metadata": {"aws:asset:path": "child.json"}}}}`)
	u.write("cdk.out/child.json", greeting)
	u.run(0, "deploy")
	u.run(0, "state", "list", "--tree").says("\n  App~Child")
	u.run(0, "state", "show", "App").neverSays("/greeting")
	u.run(0, "state", "show", "App", "--show-nested").says("/greeting")
	u.write("cdk.out/child.json", strings.Replace(greeting, "hello", "hi", 1))
	u.run(1, "diff", "--fail").says("--recursive").neverSays("Greeting", "No changes.")
	u.run(0, "diff", "--recursive").says("~ Greeting")
	u.write("cdk.out/child.json", `{"Resources": {"Queue": {"Type": "AWS::SQS::Queue"}}}`)
	u.run(0, "diff", "--format", "markdown").says("Child", "would lose data")
}

func TestADamagedStateFileIsAnErrorThatHidesNoOtherStack(t *testing.T) {
	// T13
	u := newUser(t).withCloud().app("App", greeting)
	u.run(0, "deploy")
	u.put(u.cloud.Config(), u.cloud.Engine.Location().StateBucket, "cdkd/Broken/us-east-1/state.json", []byte("{"))
	u.run(1, "state", "list").says("App  us-east-1", "STATE_ERROR", "Broken")
	u.run(0, "state", "show", "App")
}

func TestStateOfOtherVersionsIsShown(t *testing.T) {
	// T9, T12
	u := newUser(t).withCloud()
	for key, version := range map[string]int{"Old": 1, "New/us-east-1": 99} {
		u.put(u.cloud.Config(), u.cloud.Engine.Location().StateBucket, "cdkd/"+key+"/state.json", fmt.Appendf(nil,
			`{"version": %d, "stackName": %q, "resources": {"Logs": {"physicalId": "logs", "resourceType": "AWS::S3::Bucket", "properties": {}}}}`, version, key[:3]))
	}
	u.run(0, "state", "show", "Old").says("Id: logs").neverSays("Warning")
	u.run(0, "state", "show", "New").says("Id: logs", "Warning", "version 99")
	u.run(1, "state", "orphan", "New", "--yes").says("STATE_ERROR")
}

func TestTheStateBucketIsChosenInOrder(t *testing.T) {
	// T1
	u := newUser(t).withCloud()
	chosen := func(bucket string, flags ...string) {
		t.Helper()
		u.run(0, append([]string{"bootstrap"}, flags...)...)
		equal(t, "the bucket", printed[engine.Location](u.run(0, append([]string{"state", "info", "--json"}, flags...)...)).StateBucket, bucket)
	}
	u.write("cdk.json", `{"context": {"cdkd": {"stateBucket": "from-file"}}}`)
	chosen("from-file")
	u.env = append(u.env, "CDKD_STATE_BUCKET=from-cdkd")
	chosen("from-cdkd")
	u.env = append(u.env, "STACKRUN_STATE_BUCKET=from-stackrun")
	chosen("from-stackrun")
	chosen("from-flag", "--state-bucket", "from-flag")
}
