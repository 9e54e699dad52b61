//go:build !windows

package main

import (
	"encoding/json"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/sandbox"
)

// synthesizer stands in for a CDK app: it notes what it was given, and writes an assembly.
const synthesizer = `echo chatter
echo "$CDK_DEFAULT_ACCOUNT $CDK_DEFAULT_REGION" > environment
if [ -n "$CONTEXT_OVERFLOW_LOCATION_ENV" ]; then cat "$CONTEXT_OVERFLOW_LOCATION_ENV"; else printf %s "$CDK_CONTEXT_JSON"; fi > context
cp cdk.out/* "$CDK_OUTDIR"
`

func (u *user) context() (values map[string]json.RawMessage) {
	must(0, json.Unmarshal([]byte(u.read("context")), &values))
	return values
}

func TestAnAppIsRunAsTheCDKRunsIt(t *testing.T) {
	// D1
	u := newUser(t).withCloud().app("App", greeting)
	u.env = append(u.env, "HOME="+u.folder+"/home")
	u.write("source.sh", synthesizer)
	u.write("home/.cdk.json", `{"output": "overruled", "context": {"a": "home", "b": "home", "c": "home", "d": "home"}}`)
	u.write("cdk.context.json", `{"b": "cached", "c": "cached", "d": "cached"}`)
	u.write("cdk.json", `{"build": "cp source.sh app.sh", "app": "sh app.sh", "output": "my out", "versionReporting": false, "watch": {"include": ["**"]},
		"context": {"c": {"big": 12345678901234567890}, "d": "project"}}`)
	printed[struct{}](u.run(0, "deploy", "--json", "-c", "d=x=y").says("chatter", "my out"))
	u.greets("hello")
	equal(t, "the environment", u.read("environment"), sandbox.Account+" us-east-1\n")
	for key, want := range map[string]string{
		"a": `"home"`, "b": `"cached"`, "c": `{"big":12345678901234567890}`, "d": `"x=y"`,
		"aws:cdk:enable-asset-metadata": "true", "aws:cdk:version-reporting": "", "aws:cdk:bundling-stacks": `["**"]`,
	} {
		equal(t, key, string(u.context()[key]), want)
	}

	const failsSynthesis = "@aws-cdk/core:failSynthOnValidationErrors"
	equal(t, failsSynthesis, string(u.context()[failsSynthesis]), "")
	u.run(0, "deploy", "--ignore-errors")
	equal(t, failsSynthesis+" with --ignore-errors", string(u.context()[failsSynthesis]), "false")

	u.write("cdk.context.json", `{"long": "`+strings.Repeat("x", 200_000)+`"}`)
	equal(t, "stacks", u.run(0, "list").stdout.String(), "App\n")
	equal(t, "a context too long for a variable", len(u.context()["long"]), 200_002)
}

func TestAFailedSynthesisDeploysNoEarlierAssembly(t *testing.T) {
	u := newUser(t).withCloud().app("App", greeting)
	u.run(1, "deploy", "-a", "echo it broke; exit 3").says("it broke", "SYNTH_FAILED", "exit status 3")
	u.run(1, "deploy", "-a", "cdk.uot").says("APP_MISSING", "cdk.uot")
	u.run(1, "deploy", "-a", "cdk.out/App.json").says("APP_MISSING")
	u.write("template.yaml", "Resources: {}")
	u.run(1, "deploy", "-a", "template.yaml").says("APP_MISSING", "YAML template")
	u.run(1, "deploy", "-c", "a=b").says("already synthesized")
	u.greets(absent)
}

func TestAnAppMayBeAnArchive(t *testing.T) {
	u := newUser(t).withCloud().app("App", greeting)
	u.write("my app.ZIP", string(zipped(u.folder+"/cdk.out")))
	u.write("cdk.json", "{}")
	u.run(1, "deploy").says("APP_MISSING")
	u.run(0, "deploy", "-a", "my app.ZIP")
	u.greets("hello")
}

func TestSettingsReadTheSameHoweverTheyWereSaved(t *testing.T) {
	u := newUser(t).app("App", greeting)
	const clean = "{\n\"app\": \"cdk.out\"\n}\n"
	utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean))
	for _, saved := range []string{"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), utf16} {
		u.write("cdk.json", saved)
		equal(t, "stacks", u.run(0, "list").stdout.String(), "App\n")
	}
	for saved, complaint := range map[string]string{
		"{\n\"app\": \"cdk.out\",\n}": "cdk.json, line 3", "": "ends too early", "[]": "must hold a JSON object", `{"app": 1}`: `"app" cannot be`,
	} {
		u.write("cdk.json", saved)
		u.run(1, "list").says(complaint)
	}
}

func TestListNeedsNoAccount(t *testing.T) {
	// D4
	u := newUser(t)
	equal(t, "a wildcard", u.run(0, "list", "-a", workload("multi"), "Prod*").stdout.String(), "Producer\n")
	equal(t, "dependencies", printed[[]engine.AppStack](u.run(0, "ls", "-a", workload("multi"), "--json", "Consumer"))[0].Dependencies, []string{"Producer"})
	u.run(0, "__complete", "deploy", "-a", workload("multi"), "").says("Consumer\nProducer\n")
}
