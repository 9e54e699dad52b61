package assembly

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

func TestExclusionsSpareStacksAndMustMatch(t *testing.T) {
	a := shop().open(t)
	for patterns, want := range map[string]string{
		"!Data": "shop-api Prod-Web", "!Prod/* !Api": "Data", "!Data Api Data": "shop-api", "** !Prod-Web": "shop-api Data", "Data !Api": "Data",
	} {
		if got, err := a.Select(strings.Fields(patterns), false); err != nil || names(got) != want {
			t.Errorf("%q selects %s, %v", patterns, names(got), err)
		}
	}
	_, err := a.Select([]string{"!Dta", "!"}, true)
	wantProblem(t, err, fault.StackNotFound, `"!Dta"`, `"!"`)
	_, err = a.Select([]string{"Data", "!D*"}, false)
	wantProblem(t, err, fault.StackNotSelected, "leave no stack")

	for patterns, want := range map[string]string{"Api": "shop-api Data", "Api !Data": "shop-api"} {
		if got := names(WithDependencies([]*Stack{a.Stacks[0]}, strings.Fields(patterns))); got != want {
			t.Errorf("with dependencies, %q selects %s", patterns, got)
		}
	}
}

// lacking is an app that misses one lookup. A and B share an environment, and C has another region. Each template
// holds the text of its stack, and B has the error annotation unless that is empty.
func lacking(lookup string, texts map[string]string, annotation string) files {
	app, artifacts := files{}, []string{}
	for name, region := range map[string]string{"A": "eu-west-1", "B": "eu-west-1", "C": "us-east-1"} {
		var entries string
		if name == "B" && annotation != "" {
			entries = fmt.Sprintf(`{"type": "aws:cdk:error", "data": %q}`, annotation)
		}
		app[name+".json"] = fmt.Sprintf(`{"Resources": {"Q": {"Type": "AWS::SQS::Queue", "Properties": {"QueueName": %q}}}}`, texts[name])
		artifacts = append(artifacts, fmt.Sprintf(`%q: {"type": "aws:cloudformation:stack", "environment": "aws://111111111111/%s",
			"properties": {"templateFile": "%[1]s.json"}, "metadata": {"/%[1]s/Q": [%[3]s]}}`, name, region, entries))
	}
	app[manifestFile] = `{"version": "48.0.0", "missing": [` + lookup + `], "artifacts": {` + strings.Join(artifacts, ",") + `}}`
	return app
}

func TestAMissingKeyStopsOnlyTheStacksThatMayNeedIt(t *testing.T) {
	const (
		env      = `"account": "111111111111", "region": "eu-west-1"`
		zones    = `{"key": "k", "provider": "availability-zones", "props": {` + env + `}}`
		ssm      = `{"key": "k", "provider": "ssm", "props": {` + env + `, "parameterName": "/p"}}`
		optional = `{"key": "k", "provider": "ssm", "props": {` + env + `, "parameterName": "/p", "ignoreErrorOnMissingContext": true}}`
		abroad   = `{"key": "k", "provider": "vpc-provider", "props": {"account": "111111111111", "region": "ap-south-1",
			"lookupRoleArn": "arn:aws:iam::111111111111:role/cdk-x-lookup-role-111111111111-us-east-1"}}`
	)
	type texts = map[string]string
	for name, c := range map[string]struct {
		app  files
		want string
	}{
		"no trace of it":            {lacking(zones, nil, ""), "A B"},
		"no props":                  {lacking(`{"key": "k"}`, nil, ""), "A B C"},
		"its dummy":                 {lacking(zones, texts{"A": "dummy1a"}, ""), "A"},
		"a text like its dummy":     {lacking(zones, texts{"A": "dummy1and"}, ""), "A B"},
		"its dummy, handed on":      {lacking(ssm, texts{"A": "dummy-value-for-/p", "C": "x-dummy-value-for-/p-y"}, ""), "A C"},
		"another parameter's dummy": {lacking(ssm, texts{"A": "dummy-value-for-/other"}, ""), "A B"},
		"its failure":               {lacking(ssm, nil, Lookup{Key: "k"}.Failure("none")), "B"},
		"its failure and its dummy": {lacking(ssm, texts{"A": "dummy-value-for-/p"}, Lookup{Key: "k"}.Failure("none")), "A B"},
		"an optional one's dummy":   {lacking(optional, texts{"A": "dummy-value-for-/p"}, ""), "A B"},
		"one in another region":     {lacking(abroad, nil, ""), "C"},
		"a stand-in":                {lacking(`{"key": "k", "standIn": true}`, nil, ""), ""},
		"one of a stage": {shop().replacing(manifestFile, `"artifacts"`, `"missing": [], "artifacts"`).
			replacing("assembly-Prod/"+manifestFile, `"artifacts"`, `"missing": [{"key": "k"}], "artifacts"`), "Prod-Web"},
	} {
		a := c.app.open(t)
		problems, err := a.MissingContext(a.Stacks, "")
		var stopped []string
		for _, p := range problems {
			stopped = append(stopped, p.Stack)
		}
		if got := strings.Join(stopped, " "); err != nil || got != c.want {
			t.Errorf("with %s, it stops %q, want %q; %v", name, got, c.want, err)
		}
	}
}
