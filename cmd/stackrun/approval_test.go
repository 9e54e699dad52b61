//go:build !windows

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/events"
)

const (
	adminRole = `"Role": {"Type": "AWS::IAM::Role", "Properties": {
		"ManagedPolicyArns": ["arn:aws:iam::aws:policy/AdministratorAccess"],
		"AssumeRolePolicyDocument": {"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "lambda.amazonaws.com"}}]}}}`
	ordersTable = `"Orders": {"Type": "AWS::DynamoDB::Table", "Properties": {"BillingMode": "PAY_PER_REQUEST",
		"KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}], "AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "S"}]}}`
	question = "Continue? (y/N): "
)

// greetsWith is a template that sets /greeting, and has more resources.
func greetsWith(text string, more ...string) string {
	parameter := fmt.Sprintf(`"Greeting": {"Type": "AWS::SSM::Parameter", "Properties": {"Name": "/greeting", "Type": "String", "Value": %q}}`, text)
	return `{"Resources": {` + strings.Join(append(more, parameter), ",") + `}}`
}

// answers types a line once a command at a terminal asks.
func (u *user) answers(line string, args ...string) *process {
	u.Helper()
	p, keyboard := u.atTerminal(args...)
	p.says(question)
	must(keyboard.WriteString(line + "\n"))
	return p
}

// unasked runs a command at a terminal. One that asked would be refused.
func (u *user) unasked(args ...string) {
	u.Helper()
	p, keyboard := u.atTerminal(args...)
	_, _ = keyboard.WriteString("n\n") // it may have ended
	p.exits(0).neverSays(question)
}

func TestWhichPlansADirectDeployAsksAbout(t *testing.T) {
	planOf := func(c events.Change) *events.Plan {
		return &events.Plan{Stacks: []events.StackPlan{{Children: []events.StackPlan{{Changes: []events.Change{c}}}}}}
	}
	plans := []struct {
		name string
		*events.Plan
	}{
		{"narrows", planOf(events.Change{Security: true, Lost: []string{"s3:*"}})},
		{"broadens", planOf(events.Change{Security: true, Gained: []string{"s3:*"}})},
		{"loses", planOf(events.Change{DataLoss: "its type holds data"})},
	}
	for _, c := range []struct {
		flag, configured approvalLevel
		attended         bool
		asks, warns      string
	}{
		{attended: true, asks: "broadens loses"},
		{attended: true, configured: broadening, asks: "broadens loses"},
		{attended: true, configured: anyChange, asks: "narrows broadens loses"},
		{attended: true, configured: never},
		{attended: true, flag: never, configured: anyChange},
		{},
		{configured: never},
		{configured: broadening, warns: "broadens"},
		{configured: anyChange, warns: "narrows broadens loses"},
		{flag: never, configured: anyChange},
		{flag: broadening, configured: never, asks: "broadens"},
		{flag: anyChange, asks: "narrows broadens loses"},
	} {
		picks := func(rule askRule) string {
			var names []string
			for _, plan := range plans {
				if len(rule.reasons(plan.Plan)) > 0 {
					names = append(names, plan.name)
				}
			}
			return strings.Join(names, " ")
		}
		applies, skipped := askRules(c.flag, c.configured, c.attended)
		equal(t, fmt.Sprintf("%+v", c), []string{picks(applies), picks(skipped)}, []string{c.asks, c.warns})
	}
}

func TestAScriptIsStoppedOnlyByItsOwnFlag(t *testing.T) {
	u := newUser(t).withCloud().app("App", greetsWith("one", adminRole, ordersTable))
	u.run(1, "deploy", "--require-approval", "broadening").says("AdministratorAccess", "broadens permissions", "CONFIRMATION_REQUIRED")
	u.greets(absent)
	u.run(0, "deploy", "--require-approval", "any-change", "--dry-run")
	u.write("cdk.json", `{"app": "cdk.out", "requireApproval": "broadening"}`)
	t.Log(u.run(0, "deploy").says("AdministratorAccess", "would have asked"))
	u.greets("one")
	u.run(0, "deploy", "--require-approval", "any-change").says("unchanged")

	u.app("App", greetsWith("two", adminRole, ordersTable))
	u.run(1, "deploy", "--require-approval", "any-change").says("CONFIRMATION_REQUIRED")
	u.greets("one")
	u.run(0, "deploy", "--require-approval", "any-change", "--yes")
	u.greets("two")

	u.app("App", greetsWith("three", adminRole))
	u.write("cdk.json", `{"app": "cdk.out", "requireApproval": false}`)
	u.run(0, "deploy").says("DATA LOSS", "requireApproval in cdk.json is ignored").neverSays("would have asked")
	u.greets("three")
}

func TestATerminalAsksBeforeBroaderPermissionsAndDataLoss(t *testing.T) {
	u := newUser(t).withCloud().app("App", greetsWith("one", adminRole, ordersTable))
	u.unasked("deploy", "--local", "--require-approval", "any-change")
	u.answers("n", "deploy").exits(1).says("AdministratorAccess", "was rejected")
	u.greets(absent)
	u.answers("y", "deploy").exits(0)

	u.app("App", greetsWith("two", ordersTable)).unasked("deploy")
	u.app("App", greetsWith("three"))
	u.answers("", "deploy").exits(1).says("as it loses data")
	u.greets("two")
	u.write("cdk.json", `{"app": "cdk.out", "requireApproval": "never"}`)
	u.unasked("deploy")
	u.greets("three")

	u.app("App", greetsWith("four", adminRole))
	u.env = append(u.env, "CI=true")
	u.unasked("deploy")
	u.greets("four")
}
