//go:build !windows

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/stackrun/stackrun/engine/sandbox"
)

// lookingUp stands in for a CDK app. App greets with the parameter /outside of an account, and Plain needs nothing.
const lookingUp = `text=$(printf %%s "$CDK_CONTEXT_JSON" | sed -n 's/.*"outside":"\([^"]*\)".*/\1/p')
props='{"account": "%[1]s", "region": "us-east-1", "parameterName": "/outside", "dummyValue": "dummy-value-for-/outside"}'
[ -n "$text" ] || missing='{"key": "outside", "provider": "ssm", "props": '$props'}'
cd "$CDK_OUTDIR"
echo '{"Resources": {"P": {"Type": "AWS::SSM::Parameter",
	"Properties": {"Name": "/greeting", "Type": "String", "Value": "'${text:-dummy-value-for-/outside}'"}}}}' > App.json
echo '{"Resources": {"Q": {"Type": "AWS::SQS::Queue"}}}' > Plain.json
stack='"type": "aws:cloudformation:stack", "environment": "aws://%[1]s/us-east-1", "properties": {"templateFile"'
echo '{"version": "48.0.0", "missing": ['$missing'], "artifacts": {"App": {'$stack': "App.json"}}, "Plain": {'$stack': "Plain.json"}}}}' > manifest.json
`

func (u *user) looksUp(account string) *user {
	u.write("app.sh", fmt.Sprintf(lookingUp, account))
	u.write("cdk.json", `{"app": "sh app.sh"}`)
	return u
}

func (u *user) setOutside(account, text string, kind ssmtypes.ParameterType) {
	config := u.cloud.Config()
	config.Credentials = credentials.NewStaticCredentialsProvider(sandbox.KeyIn(account, "admin"), "test", "")
	must(ssm.NewFromConfig(config).PutParameter(u.Context(), &ssm.PutParameterInput{Name: new("/outside"), Value: &text, Type: kind, Overwrite: new(true)}))
}

func (u *user) hasSavedNothing() {
	u.Helper()
	if _, err := os.Stat(filepath.Join(u.folder, "cdk.context.json")); err == nil {
		u.Errorf("cdk.context.json holds %s", u.read("cdk.context.json"))
	}
}

func TestALookupIsMadeOnceAndStopsOnlyTheStackThatNeedsIt(t *testing.T) {
	u := newUser(t).withCloud().looksUp(sandbox.Account)
	u.run(1, "deploy", "--all").says("CONTEXT_MISSING", "/outside is not available")
	equal(t, "queues", len(u.queues()), 0)
	u.run(0, "diff", "App").says("CONTEXT_MISSING")
	u.run(1, "synth").says("CONTEXT_MISSING")
	u.run(1, "deploy", "App", "--app", "cdk.out", "--pipeline", "stackrun").says("CONTEXT_MISSING", "upload the new assembly")
	u.run(0, "deploy", "Plain")
	u.run(0, "destroy", "--all", "--yes")

	u.setOutside(sandbox.Account, "first", ssmtypes.ParameterTypeString)
	u.run(1, "deploy", "App", "--no-lookups").says("CONTEXT_MISSING", "lookups are off")
	u.greets(absent)
	u.hasSavedNothing()

	u.run(0, "deploy", "App").says("Looked up outside")
	u.greets("first")
	equal(t, "the file", u.read("cdk.context.json"), "{\n  \"outside\": \"first\"\n}\n")
	u.setOutside(sandbox.Account, "second", ssmtypes.ParameterTypeString)
	u.run(0, "deploy", "App", "--no-lookups")
	u.greets("first")
}

func TestASecureParameterIsNeverWritten(t *testing.T) {
	u := newUser(t).withCloud().looksUp(sandbox.Account)
	u.setOutside(sandbox.Account, "hunter2", ssmtypes.ParameterTypeSecureString)
	u.run(1, "synth", "App").says("SecureString").neverSays("hunter2")
	u.hasSavedNothing()
}

func TestALookupInAnotherAccountGoesThroughItsTrust(t *testing.T) {
	u := newUser(t).withCloud().looksUp(prodAccount)
	u.setOutside(sandbox.Account, "here", ssmtypes.ParameterTypeString)
	u.setOutside(prodAccount, "there", ssmtypes.ParameterTypeString)
	u.run(1, "synth").says("stackrun bootstrap --trust " + sandbox.Account)
	u.hasSavedNothing()
	u.trust().run(0, "synth", "App").says("Value: there")
}

func TestStandInsAreNotSavedAndCannotBeDeployedForReal(t *testing.T) {
	u := newUser(t).withCloud().looksUp(sandbox.Account)
	u.run(0, "deploy", "--all", "--local").says("the lookup outside got a stand-in")
	u.hasSavedNothing()
	u.run(0, "deploy", "--all", "--local", "--app", "cdk.out")
	u.run(1, "deploy", "--all", "--app", "cdk.out", "--ignore-errors").says("CONTEXT_STAND_INS")
	u.run(1, "deploy", "--all", "--app", "cdk.out", "--pipeline", "stackrun").says("CONTEXT_STAND_INS")
	u.greets(absent)

	u.setOutside(sandbox.Account, "real", ssmtypes.ParameterTypeString)
	u.run(0, "synth", "--quiet")
	u.run(0, "deploy", "--all", "--app", "cdk.out")
	u.greets("real")
}

func TestSynthPrintsTheOneSelectedTemplate(t *testing.T) {
	const template = `{"Resources": {}, "Metadata": {"Z": ["true", "yes", "010", "2010-09-09", true, null, 12345678901234567890, "a\u001b: b", {}]}}`
	u := newUser(t).app("App", template, "Other", greeting)
	equal(t, "YAML", u.run(0, "synth", "App").stdout.String(), `Resources: {}
Metadata:
  Z:
    - "true"
    - "yes"
    - "010"
    - "2010-09-09"
    - true
    - null
    - 12345678901234567890
    - "a\e: b"
    - {}
`)
	equal(t, "sections in JSON", len(printed[map[string]json.RawMessage](u.run(0, "synthesize", "!App", "-j"))), 3)
	equal(t, "the output for several", u.run(0, "synth").says("App, Other").stdout.String(), "")
	equal(t, "the quiet output", u.run(0, "synth", "App", "-q").stdout.String(), "")

	annotated := func(kind string) {
		u.app("App", greeting).write("cdk.out/manifest.json", strings.Replace(u.read("cdk.out/manifest.json"),
			`"properties"`, `"metadata": {"/App/Db": [{"type": "aws:cdk:`+kind+`", "data": "too small"}]}, "properties"`, 1))
	}
	annotated("warning")
	u.run(0, "synth").says("/App/Db: too small")
	u.run(1, "synth", "--strict")
	annotated("error")
	u.run(1, "synth").says("SYNTH_ERROR").neverSays("Resources")
	u.run(0, "synth", "--ignore-errors").says("too small", "Resources")
}

func TestAnExcludedStackIsLeftAlone(t *testing.T) {
	const queue = `{"Resources": {"Q": {"Type": "AWS::SQS::Queue"}}}`
	u := newUser(t).withCloud().app("App", greeting, "Jobs", queue, "Mail", queue)
	u.run(0, "deploy", "!App", "--wave", "!Mail", "--wave", "Mail")
	u.greets(absent)
	u.run(0, "deploy", "App")
	u.run(1, "destroy", "!Ap", "--yes").says("STACK_NOT_FOUND")
	u.run(1, "state", "destroy", "!Ap", "--yes").says("STACK_NOT_FOUND")
	u.run(0, "drift", "*", "!Jobs").says("Stack App", "Stack Mail").neverSays("Jobs")
	u.run(0, "destroy", "!App", "!Jobs", "--yes")
	equal(t, "queues", len(u.queues()), 1)
	u.run(0, "state", "destroy", "!App", "--yes")
	equal(t, "queues", len(u.queues()), 0)
	u.greets("hello")
}

func TestAnExclusionMayMatchInJustOneAccount(t *testing.T) {
	u := newUser(t).withCloud().stages().trust()
	u.run(0, "deploy", "--all")
	u.app("Kept", `{"Resources": {"Q": {"Type": "AWS::SQS::Queue"}}}`).run(0, "deploy")
	destroy := []string{"state", "destroy", "--yes", "--account", sandbox.Account, "--account", prodAccount}
	u.run(1, append(destroy, "!Kpt")...).says("STACK_NOT_FOUND")
	u.run(0, append(destroy, "!Kept")...)
	equal(t, "what is left", u.run(0, "state", "list").stdout.String(), "Kept  us-east-1\n")
	u.run(0, "state", "list", "--account", prodAccount).neverSays("App")
}
