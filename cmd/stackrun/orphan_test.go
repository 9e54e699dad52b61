package main

import "testing"

const loneGreeting = `{"Resources": {"Greeting": {"Type": "AWS::SSM::Parameter", "Properties": {"Name": "/greeting", "Type": "String", "Value": "hello"}}}}`

func TestOrphanAsksFirstAndItsHintBringsTheResourceBack(t *testing.T) {
	u := newUser(t).withCloud().app("App", loneGreeting)
	u.run(0, "deploy")
	u.write("cdk.json", `{"app": "false"}`) // it is not run
	u.run(1, "orphan").says("no resource is named")
	u.run(1, "orphan", "App").says("stackrun state orphan")
	u.run(1, "orphan", "App/Nothing", "--yes").says("RESOURCE_NOT_FOUND")
	u.run(0, "orphan", "App/Greeting", "--dry-run").says("1 to forget", "stays in AWS", "stackrun import App --resource Greeting=/greeting")
	u.run(1, "orphan", "App/Greeting").says("CONFIRMATION_REQUIRED")
	u.run(0, "orphan", "App/Greeting", "--force").says("1 forgotten", "Orphan succeeded", "FORGOTTEN_MAY_RETURN")
	u.run(1, "deploy", "--app", "cdk.out").says("NAME_TAKEN")
	u.run(0, "import", "App", "--resource", "Greeting=/greeting", "--app", "cdk.out", "--yes")
	u.run(0, "diff", "--fail", "--app", "cdk.out").says("No changes")
}

func TestOrphanTakesFromAnAppThePathsThatStateLacks(t *testing.T) {
	const queue = `{"Resources": {"MailQueueC8B8B9FB": {"Type": "AWS::SQS::Queue"`
	u := newUser(t).withCloud().app("App", queue+`}}}`, "Other", greeting)
	u.run(0, "deploy", "App")
	u.app("App", queue+`, "Metadata": {"aws:cdk:path": "App/Mail/Queue/Resource"}}}}`, "Other", greeting)
	u.run(1, "orphan", "App/Mail", "--yes").says("RESOURCE_NOT_FOUND", "--app")
	u.run(0, "orphan", "App/Mail", "--yes", "--app", "cdk.out").says("App/Mail/Queue", "1 forgotten")
}

func TestOrphanGoesThroughAPipelineOnceItIsApproved(t *testing.T) {
	u := newUser(t).withCloud().app("App", loneGreeting)
	u.run(0, "deploy")
	u.run(0, "orphan", "App/Greeting", "--pipeline", "stackrun", "--detach")
	id := u.waitingRun().ID
	u.run(0, "state", "resources", "App").says("/greeting")
	u.run(0, "approve", id, "--pipeline", "stackrun")
	u.run(0, "runs", "follow", id, "--pipeline", "stackrun").says("1 forgotten")
	u.run(0, "state", "resources", "App").neverSays("/greeting")
}
