package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

const prodAccount = "222222222222"

// stages writes an app with a stack called App in the user's own account, and another in prodAccount.
func (u *user) stages() *user {
	const stack = `%q: {"type": "aws:cloudformation:stack", "environment": "aws://%s/us-east-1", "displayName": "%[1]s/App",
		"properties": {"templateFile": "App.json", "stackName": "App"}}`
	u.app("App", greeting).write("cdk.out/manifest.json",
		`{"version": "36.0.0", "artifacts": {`+fmt.Sprintf(stack, "Dev", sandbox.Account)+","+fmt.Sprintf(stack, "Prod", prodAccount)+`}}`)
	return u
}

// trust prepares prodAccount as its own administrator would.
func (u *user) trust() *user {
	p := u.command("bootstrap", "--trust", sandbox.Account, "--deploy-policy", "arn:aws:iam::aws:policy/AdministratorAccess")
	p.cmd.Env = append(p.cmd.Env, "AWS_ACCESS_KEY_ID="+sandbox.KeyIn(prodAccount, "admin"))
	p.start().exits(0)
	return u
}

func TestLocalRehearsesWavesAcrossAccountsAndSaysWhatItPrepared(t *testing.T) {
	u := newUser(t).stages()
	u.run(0, "list").says("App ("+sandbox.Account+")\n", "App ("+prodAccount+")\n")
	equal(t, "one account's stacks", u.run(0, "list", "--account", prodAccount).stdout.String(), "App\n")
	u.run(0, "diff", "--local", "--all", "--account", prodAccount).says("App (us-east-1) in "+prodAccount, "the sandbox prepared").neverSays(sandbox.Account)
	u.run(0, "deploy", "--local", "--wave", "Dev/*", "--wave", "Prod/*", "-O", "out.json").says(
		"Wave 2 of 2: Prod/*", "App/Greeting in "+sandbox.Account, "App/Greeting in "+prodAccount,
		"Wave 2 (Prod/*) succeeded: 1 created in "+prodAccount, "the trust of "+prodAccount+": the sandbox prepared")
	equal(t, "stacks in the outputs file", strings.Count(u.read("out.json"), "/us-east-1/App"), 2)
}

func TestEachWaveIsAnsweredAndStateIsFoundInEachAccount(t *testing.T) {
	const unprepared = "333333333333"
	u := newUser(t).withCloud().stages().trust()
	u.write("policy.yaml", "preset: always\napps: [{name: shop, accounts: ["+sandbox.Account+", "+prodAccount+", "+unprepared+"]}]")
	u.run(0, "policy", "install", "policy.yaml", "--pipeline", "stackrun")
	deploy := u.command("deploy", "--wave", "Dev/*", "--wave", "Prod/*", "--pipeline", "stackrun", "--app-name", "shop").start()
	for wave := 1; wave <= 2; wave++ {
		run := u.awaitRun(func(r events.Run) bool { return r.Status == events.AwaitingApproval && r.Wave == wave })
		deploy.says("stackrun approve " + run.ID + " --digest " + run.Digest)
		u.run(0, "runs", "list").says(fmt.Sprintf("wave %d of 2: App in ", wave))
		u.run(0, "approve", run.ID).says(fmt.Sprintf("Approved wave %d of 2", wave))
	}
	deploy.exits(0).says("App/Greeting in "+sandbox.Account, "App/Greeting in "+prodAccount,
		"Wave 1 (Dev/*) succeeded: 1 created in "+sandbox.Account+"\nWave 2 (Prod/*) needs approval")
	u.run(0, "runs", "show").says("Approved wave 1 by", "Approved wave 2 by")
	u.run(0, "runs", "show", "--html").says("Plan for 2 waves")

	listed := printed[[]listedStack](u.run(1, "state", "list", "--pipeline", "stackrun", "--json").says("ACCOUNT_MISMATCH", unprepared))
	if len(listed) != 2 || listed[0].Account != sandbox.Account || listed[1].Account != prodAccount {
		t.Errorf("state list gives %+v", listed)
	}
	equal(t, "the own account's list", u.run(0, "state", "list").stdout.String(), "App  us-east-1\n")
	u.run(0, "state", "show", "App", "--account", prodAccount).says("Stack App (us-east-1) in account " + prodAccount)
	u.run(0, "state", "info", "--account", prodAccount).says("stackrun-state-" + prodAccount)
	u.run(0, "force-unlock", "App", "--account", prodAccount).says("No run holds App in us-east-1 in account " + prodAccount)
	u.run(0, "drift", "App", "--account", prodAccount).says("App (us-east-1) in "+prodAccount, "No drift.")
	u.run(0, "state", "destroy", "App", "--account", prodAccount, "--yes")
	u.run(1, "state", "resources", "App", "--account", prodAccount).says("stackrun state list --account " + prodAccount)
	u.run(0, "state", "resources", "App").says("Greeting")
}
