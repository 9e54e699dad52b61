package main

import (
	"strings"
	"testing"
)

func TestCdkdsNewerFlagsAreAccepted(t *testing.T) {
	queue := func(id string) string {
		return `{"Resources": {"` + id + `": {"Type": "AWS::SQS::Queue"}}}`
	}
	u := newUser(t).withCloud().app("App", queue("Queue"), "Other", queue("Queue"))
	u.run(1, "diff", "--stack", "App", "--fail-on", "any-change", "--no-lookups", "--no-update-policy")
	u.run(0, "diff", "App", "--fail-on=never")
	u.run(0, "diff", "App", "--no-fail")
	u.run(1, "diff", "App", "--fail-on=never", "--fail").says("exclude each other")
	u.run(1, "diff", "App", "--fail-on=sometimes").says("USAGE_ERROR")
	u.run(1, "deploy", "App", "--tags", "team").says("Key=Value")

	u.write("cdk.json", `{"app": "cdk.out", "tags": [{"Key": "team", "Value": "from-file"}]}`)
	calls := u.watch("CreateQueue")
	u.run(0, "deploy", "--stack", "App", "-t", "team=from-flag", "--require-approval=destructive", "--no-capture-observed-state")
	if sent := calls.String(); !strings.Contains(sent, "from-flag") || strings.Contains(sent, "from-file") {
		t.Errorf("it sent %s", sent)
	}
	u.run(0, "deploy", "Other")
	if sent := calls.String(); strings.Contains(sent, "from-file") { // an upgrade must not retag
		t.Errorf("it sent %s", sent)
	}

	u.run(0, "diff", "App", "--fail-on=destructive")
	u.app("App", queue("Renamed"))
	u.run(1, "diff", "App", "--fail-on=destructive")
	u.run(1, "deploy", "--require-approval=destructive").says("CONFIRMATION_REQUIRED")
	u.run(0, "destroy", "-e", "--stack", "App", "--force")
}
