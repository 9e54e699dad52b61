package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/events"
)

const openPort = `{"Resources": {"Web": {"Type": "AWS::EC2::SecurityGroup", "Properties": {"GroupDescription": "web",
	"SecurityGroupIngress": [{"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": "0.0.0.0/0"}]}}}}`

func TestAPolicyIsCheckedInstalledAndFrozen(t *testing.T) {
	u := newUser(t).withCloud().app("Dev-App", greeting, "Dev-Open", openPort, "Prod-App", `{"Resources": {"Jobs": {"Type": "AWS::SQS::Queue"}}}`)
	example := string(must(os.ReadFile("../../examples/policy.yaml")))
	u.write("policy.yaml", example)
	u.write("broken.yaml", strings.Replace(example, "then: allow", "then: alow", 1))
	run := func(status int, line string) *process {
		t.Helper()
		p := u.run(status, strings.Fields(line)...)
		t.Log(p)
		return p
	}
	const pipeline = " --pipeline stackrun"

	run(0, "policy check Dev-App --file policy.yaml --local").says("go ahead unattended", "Dev is unattended")
	run(0, "policy check Prod-App --file policy.yaml --local").says("wait for approval", "S0PLATFORM")
	run(1, "policy check --all --file policy.yaml --local").says("be denied", "no port open to the world", "Dev-Open/Web")
	run(1, "policy check --all --file absent.yaml --local").says("UNREADABLE_FILE")
	run(1, "policy install broken.yaml"+pipeline).says("broken.yaml: line 9", "allow, ask or deny")
	run(0, "policy show"+pipeline).says("No policy file", "always")
	run(0, "policy install policy.yaml"+pipeline)
	equal(t, "the installed file", run(0, "policy show"+pipeline).stdout.String(), example)
	equal(t, "its verdict", printed[events.Gate](u.run(0, strings.Fields("policy check Prod-App --json"+pipeline)...)).Effect, events.Ask)

	run(1, "deploy Dev-Open"+pipeline).says("no port open to the world")
	run(0, "deploy Prod-App --detach"+pipeline)
	waiting := u.waitingRun().ID
	run(1, "approve "+waiting+pipeline).says("NOT_AN_APPROVER", "S0PLATFORM")
	equal(t, "queues", len(u.queues()), 0)

	run(1, "freeze Dev-*"+pipeline).says("--reason")
	run(0, "freeze Dev-* --reason incident"+pipeline).says("Froze Dev-*")
	run(0, "policy show"+pipeline).says("Frozen: Dev-*", "incident")
	held := u.command(strings.Fields("deploy Dev-App" + pipeline)...).start().says("incident")
	run(0, "runs list"+pipeline).says("incident", "Prod asks the platform group")
	run(1, "unfreeze Prod-*"+pipeline)
	u.greets(absent)
	run(0, "unfreeze Dev-*"+pipeline).says("Unfroze Dev-*")
	t.Log(held.exits(0))
	u.greets("hello")
}
