package policy

import (
	"reflect"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

func TestAnIgnoreRuleCoversOnlyWhatItNames(t *testing.T) {
	handler := Drifting{"111122223333", "Prod-Api~Inner", "Handler886CB40B", "Api/Orders/Handler", "AWS::Lambda::Function"}
	for _, c := range []struct {
		rule, place string
		want        bool
	}{
		{"properties: Timeout", "Timeout", true},
		{"properties: Timeout", "MemorySize", false},
		{"properties: Environment.Variables.LOG_*", "Environment|Variables|LOG_LEVEL", true},
		{"properties: Environment.Variables.LOG_*", "Environment|Variables", false},
		{"properties: 'Tags.k8s.io/*'", "Tags|k8s.io/cluster/a", true},
		{"properties: 'Tags.a[1]?'", "Tags|a[1]?", true},
		{"properties: 'Tags.a[1]?'", "Tags|a1x", false},
		{"properties: '*'", "AWS::Lambda::Permission", false},
		{"members: '*'", "Timeout", false},
		{"members: 'AWS::Lambda::Permission'", "AWS::Lambda::Permission", true},
		{"properties: Timeout, stacks: Prod-Api", "Timeout", true},
		{"properties: Timeout, stacks: Dev-*", "Timeout", false},
		{"properties: Timeout, types: 'AWS::Lambda::*'", "Timeout", true},
		{"properties: Timeout, types: 'AWS::SQS::*', stacks: Prod-Api", "Timeout", false},
		{"properties: Timeout, accounts: 444455556666", "Timeout", false},
		{"properties: Timeout, paths: Prod-Api/Inner/Orders", "Timeout", true},
		{"properties: Timeout, paths: '*/Handler'", "Timeout", true},
		{"properties: Timeout, paths: Prod-Api/Inner/Order", "Timeout", false},
		{"properties: Timeout, paths: Api/Orders/Handler", "Timeout", false}, // any app can call its stack's construct Api
	} {
		text := "ignoreDrift: [{" + c.rule + "}]"
		if got := parsed(t, text).IgnoreDrift[0].Covers(handler, strings.Split(c.place, "|")); got != c.want {
			t.Errorf("%s covers %s: %v", c.rule, c.place, got)
		}
		if err := schemaError(t, text); err != nil {
			t.Errorf("the schema refuses %s: %v", text, err)
		}
	}
}

func TestABrokenIgnoreRuleIsRefusedWithItsLine(t *testing.T) {
	const head = "ignoreDrift:\n  - "
	for rule, want := range map[string]string{
		"stacks: A":                           "line 2: the rule lacks properties or members",
		"property: Timeout":                   `has no key "property"`,
		"properties: []":                      "the list is empty",
		"properties: Tags.":                   "is not a property's path",
		"properties: AWS::EC2::Route":         "is not a property's path",
		"members: Route":                      "is not a member's type",
		"properties: A\n    paths: Handler":   `line 3: "Handler" is not a stack's name and a construct's path`,
		"properties: A\n    stacks: Prod/Api": `line 3: "Prod/Api" is not a stack's name`,
	} {
		if _, err := Parse("policy.yaml", []byte(head+rule)); !fault.Is(err, fault.PolicyInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", rule, err, want)
		}
		if schemaError(t, head+rule) == nil {
			t.Errorf("the schema accepts %q", rule)
		}
	}
	_, err := Parse("policy.yaml", []byte(head+"{types: 'AWS::Lambda::Function', properties: TimeOut}"))
	if err == nil || !strings.Contains(err.Error(), "TimeOut is no property of AWS::Lambda::Function") {
		t.Errorf("a misspelt property gives %v", err)
	}
}

func TestTheFlagSaysWhatARuleCan(t *testing.T) {
	for flag, rule := range map[string]string{
		"Timeout":                                "properties: Timeout",
		"Prod-*=Tags.a=b::c":                     "stacks: Prod-*, properties: 'Tags.a=b::c'",
		"Api/Handler=Timeout":                    "paths: Api/Handler, properties: Timeout",
		"AWS::SNS::Topic=AWS::SNS::Subscription": "types: 'AWS::SNS::Topic', members: 'AWS::SNS::Subscription'",
	} {
		if got, err := ParseIgnoreFlags([]string{flag}); err != nil || !reflect.DeepEqual(got, parsed(t, "ignoreDrift: [{"+rule+"}]").IgnoreDrift) {
			t.Errorf("%s gives %+v, %v", flag, got, err)
		}
	}
	for _, flag := range []string{"", "=Timeout", "Api=", "Api/Handler", "Timeout,MemorySize", "AWS::SNS::Topics=Tags", "AWS::SNS::Topic=Timeout"} {
		if _, err := ParseIgnoreFlags([]string{flag}); !fault.Is(err, fault.UsageError) {
			t.Errorf("%q gives %v", flag, err)
		}
	}
}
