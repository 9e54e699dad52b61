package template

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
)

func withParameter(declaration string) string {
	return `{"Parameters":{"P":{` + declaration + `}},"Resources":{"It":{"Type":"Custom::It","Properties":{"V":{"Ref":"P"}}}}}`
}

func TestConstraintsAreEnforcedWithoutQuotingTheValue(t *testing.T) {
	// D8
	for _, c := range []struct{ declaration, good, bad, cause string }{
		{`"Type":"String","AllowedValues":["dev","prod"]`, "prod", "Prod", `be one of ["dev","prod"]`},
		{`"Type":"String","AllowedPattern":"[a-z]+|x"`, "abc", "abc1", "match [a-z]+|x"},
		{`"Type":"String","AllowedPattern":"(?=.*\\d)[\\p{Alnum}_]+","ConstraintDescription":"add a digit"`, "a_1", "qqq", "(add a digit)"},
		{`"Type":"String","MaxLength":"3"`, "ééé", "qqqq", "at most 3"},
		{`"Type":"String","MinLength":3`, "abc", "qq", "at least 3"},
		{`"Type":"Number","MinValue":1,"MaxValue":10`, "1.5", "11", "at most 10"},
		{`"Type":"Number"`, "-3", "NaN", "be a number"},
		{`"Type":"List<Number>"`, "1, 2", "1,two", "be a number"},
		{`"Type":"CommaDelimitedList","AllowedValues":["a","b"]`, "b, a", "a,q", "be one of"},
	} {
		text := withParameter(c.declaration)
		mustBind(t, text, value.Object{"P": c.good})
		for _, bad := range []any{c.bad, value.Hide(c.bad)} {
			_, err := bound(text, value.Object{"P": bad})
			if wantProblem(t, err, fault.InvalidParameter, "parameter P", c.cause); strings.Contains(fmt.Sprint(err), c.bad) {
				t.Errorf("the value is in %v", err)
			}
		}
	}
}

func TestMissingAndUndeclaredParametersAreReportedTogether(t *testing.T) {
	_, err := bound(withParameter(`"Type":"String"`), value.Object{"Typo": "x"})
	wantProblem(t, err, fault.MissingParameter, "--parameters P=VALUE")
	wantProblem(t, err, fault.InvalidParameter, `"Typo"`)
}

func TestANoEchoValueIsStoredOnlyIfItIsAllReferences(t *testing.T) {
	// T17
	const ref = "{{resolve:secretsmanager:db}}"
	for given, want := range map[string]string{
		"hunter2": value.Mask, ref: ref, "hunter2" + ref: value.Mask, "{{resolve:ssm:public}}": value.Mask,
	} {
		text := withParameter(`"Type":"String","NoEcho":"True","Default":"` + given + `"`)
		props, err := mustBind(t, text, nil).Properties("It")
		if got := value.JSON(props["V"]); err != nil || got != value.JSON(want) {
			t.Errorf("%s is stored as %s, %v", given, got, err)
		}
		parsed, err := Parse("app.json", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if redacted := string(parsed.Redacted()); !strings.Contains(redacted, `"Default":"`+want+`"`) {
			t.Errorf("%s is kept as %s", given, redacted)
		}
	}
}

func TestTheMaskOfARedactedTemplateNeverReachesAWS(t *testing.T) {
	text := withParameter(`"Type":"String","NoEcho":true,"Default":"***"`)
	_, err := mustBind(t, text, nil).Properties("It")
	wantProblem(t, err, fault.MissingParameter, "parameter P")
}

func TestResourcesCarryTheirEdgesAndPolicies(t *testing.T) {
	// D5, D9, D24
	s := mustBind(t, `{
		"Conditions": {"No": {"Fn::Equals": ["a", "b"]}},
		"Resources": {
			"A": {"Type": "X::Y::Z"}, "B": {"Type": "X::Y::Z"}, "C": {"Type": "X::Y::Z"}, "D": {"Type": "X::Y::Z"},
			"Off": {"Type": "X::Y::Z", "Condition": "No", "Properties": {"V": {"Ref": "Nope"}}},
			"CDKMetadata": {"Type": "AWS::CDK::Metadata"},
			"It": {
				"Type": "X::Y::Z", "DependsOn": ["D", "CDKMetadata", "D"],
				"DeletionPolicy": {"Fn::If": ["No", "Delete", "Retain"]}, "UpdateReplacePolicy": "Snapshot",
				"Properties": {
					"Block": {"Fn::If": ["No", {"Ref": "D"}, {"One": {"Ref": "A"}, "Two": {"Fn::GetAtt": "B.Arn"}}]},
					"Text": {"Fn::Sub": ["${C.Arn} ${D} ${!It}", {"D": "shadowed"}]}
				}
			}
		}}`, nil)
	all := s.Resources()
	if got, want := fmt.Sprint(len(all), all[len(all)-1]), "5 {It X::Y::Z [D] [A B C] Retain Snapshot map[] []}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := fmt.Sprint(s.ReadsIn("It", "Block"), s.ReadsIn("It", "Block", "Two"), s.ReadsIn("It", "None")); got != "[A B] [B] []" {
		t.Errorf("reads by property: %s", got)
	}
}

func TestAnUndecidedConditionReadsBothBranches(t *testing.T) {
	s := mustBind(t, around(`{"Fn::If":["Open",{"A":{"Ref":"Old"}},{"A":{"Ref":"New"}}]}`), late)
	for _, got := range [][]string{s.Resources()[0].Reads, s.ReadsIn("It", "V"), s.ReadsIn("It", "V", "A")} {
		if !slices.Equal(got, []string{"New", "Old"}) {
			t.Errorf("got %v", got)
		}
	}
	_, err := bound(strings.Replace(around("1"), `"Condition": "No"`, `"Condition": "Open"`, 1), late)
	wantProblem(t, err, fault.ValueNotKnown, "Off", "condition Open")
}

func TestLenientBindingDoesWithoutParameters(t *testing.T) {
	// S4
	parsed, err := Parse("app.json", []byte(around(`[{"Fn::If":["Open",1,2]},{"Ref":"Late"},{"Ref":"Off"}]`)))
	if err != nil {
		t.Fatal(err)
	}
	s, err := BindLenient(parsed, here, nil, outside{})
	if err != nil {
		t.Fatal(err)
	}
	if props, err := s.Properties("It"); err != nil || value.JSON(props["V"]) != "[2,"+unknown+","+unknown+"]" {
		t.Errorf("got %s, %v", value.JSON(props), err)
	}
}

func TestRulesAreCheckedExceptCDKsBootstrapRule(t *testing.T) {
	// D5
	const text = `{"Parameters": {"Env": {"Type": "String"}, "Size": {"Type": "String", "Default": "small"}}, "Rules": {
		"CheckBootstrapVersion": {"Assertions": [{"Assert": {"Fn::Equals": [1, 2]}}]},
		"Prod": {"RuleCondition": {"Fn::Equals": [{"Ref": "Env"}, "prod"]},
			"Assertions": [{"Assert": {"Fn::Contains": [["large"], {"Ref": "Size"}]}, "AssertDescription": "prod is large"}]}}}`
	mustBind(t, text, value.Object{"Env": "dev"})
	mustBind(t, text, value.Object{"Env": "prod", "Size": "large"})
	_, err := bound(text, value.Object{"Env": "prod"})
	wantProblem(t, err, fault.RuleFailed, "Rules.Prod: prod is large")
}

func TestOutputsGiveTheGoodOnesBesideTheErrors(t *testing.T) {
	// D23
	outputs, err := mustBind(t, `{"Conditions": {"No": {"Fn::Equals": [1, 2]}}, "Outputs": {
		"A": {"Value": 1, "Export": {"Name": {"Fn::Sub": "${AWS::StackName}-a"}}},
		"B": {"Value": "x", "Export": {"Name": "App-a"}},
		"C": {"Value": {"not": "text"}},
		"D": {"Value": {"Ref": "Nope"}, "Condition": "No"},
		"E": {"Value": "{{resolve:ssm-secure:pw}}"}}}`, nil).Outputs()
	if want := []Output{{"A", "1", "App-a"}, {"E", "{{resolve:ssm-secure:pw}}", nil}}; !slices.Equal(outputs, want) {
		t.Errorf("got %v", outputs)
	}
	wantProblem(t, err, fault.InvalidTemplate, "Outputs.B: output A is exported under the same name", "Outputs.C.Value")
}

func TestBrokenTemplatesAreRefusedByName(t *testing.T) {
	for _, c := range []refusal{
		{"{\n \"Resources\": {,}}", "INVALID_JSON", "app.json, line 2, column 16"},
		{"{\"Resources\": {},\r\n}", "INVALID_JSON", "a comma follows the last item"},
		{"// mine\n{}", "INVALID_JSON", "comments are not allowed"},
		{`{"Resources": tru`, "INVALID_JSON", "line 1"},
		{`{"Resources": {`, "INVALID_JSON", "ends too early"},
		{"{\"a\": \"\xe9\"}", "INVALID_JSON", "neither UTF-8 nor UTF-16"},
		{`[]`, fault.InvalidTemplate, "app.json: a template must be a JSON object"},
		{`{"Resource": {}}`, fault.InvalidTemplate, `"Resource" is not a template section`},
		{`{"Transform": ["AWS::LanguageExtensions", "AWS::CodeDeployBlueGreen"]}`, fault.UnsupportedTemplate, `run Transform "AWS::CodeDeployBlueGreen"`},
		{`{"Resources": {"A": {}}}`, fault.InvalidTemplate, "Resources.A: Type"},
		{`{"Resources": {"A/B": {"Type": "X::Y::Z"}}}`, fault.InvalidTemplate, "letters and digits"},
		{`{"Resources": {"A": {"Type": "X::Y::Z", "Propertys": {}}}}`, fault.InvalidTemplate, `"Propertys"`},
		{`{"Resources": {"A": {"Type": "X::Y::Z", "DeletionPolicy": "retain"}}}`, fault.InvalidTemplate, `"retain" is not one of`},
		{`{"Resources": {"A": {"Type": "X::Y::Z", "DependsOn": "B"}}}`, fault.UnresolvedReference, "A: DependsOn"},
		{`{"Outputs": {"O": {"Value": {"Ref": "B"}}}}`, fault.UnresolvedReference, "Outputs.O.Value"},
		{`{"Parameters": {"P": {"Type": "Text"}}}`, fault.InvalidTemplate, `"Text" is not a parameter type`},
		{`{"Conditions": {"A": {"Fn::Not": [{"Condition": "B"}]}, "B": {"Condition": "A"}}}`, fault.InvalidTemplate, "A -> B -> A"},
		{`{"Conditions": {"C": {"Fn::Equals": [{"Ref": "A"}, 1]}}, "Resources": {"A": {"Type": "X::Y::Z"}}}`, fault.InvalidTemplate, "before any resource exists"},
		{`{"Resources": {"Fn::ForEach::L": ["I", ["a", "a"], {"Q${I}": {"Type": "X::Y::Z"}}]}}`, fault.InvalidTemplate, `"Qa" a second time`},
	} {
		_, err := bound(c.input, nil)
		wantProblem(t, err, c.code, c.phrase)
	}
}

func TestTemplatesPastALimitAreRefused(t *testing.T) {
	nested := func(levels int) string {
		return `{"Metadata":` + strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) + `}`
	}
	resources := func(n int) string { return `{"Resources":{` + repeated(n, `"R#this":{"Type":"X::Y"}`) + `}}` }
	mustBind(t, nested(200), nil)
	mustBind(t, `{"Description":"\"`+strings.Repeat("[", 300)+`"}`, nil)
	mustBind(t, resources(MaxResources), nil)
	items := "[" + repeated(150, `"#this"`) + "]"
	for cause, text := range map[string]string{
		"app.json is over 16 MiB":    strings.Repeat(" ", MaxBytes) + "{}",
		"nested over 200 levels":     nested(201),
		"has over 20000 resources":   resources(MaxResources + 1),
		"over 20000 resources":       `{"Resources":{"Fn::ForEach::A":["A",` + items + `,{"Fn::ForEach::B":["B",` + items + `,{"R${A}x${B}":{"Type":"X::Y"}}]}]}}`,
		"conditions are nested over": `{"Conditions":{` + repeated(300, `"C#this":{"Condition":"C#next"}`) + `,"C300":true}}`,
	} {
		_, err := bound(text, nil)
		wantProblem(t, err, fault.LimitExceeded, cause)
	}
	doubling := `"x"`
	for range 40 {
		doubling = `{"Fn::Sub":["${a}${a}",{"a":` + doubling + `}]}`
	}
	_, err := evaluate(doubling)
	wantProblem(t, err, fault.LimitExceeded, "expands to too much data")
}

func TestAScopeServesManyGoroutines(t *testing.T) {
	s := mustBind(t, around(`{"Fn::If":["Yes",{"Fn::Sub":"${Name}${Image}"},0]}`), late)
	var wg sync.WaitGroup
	for range 16 {
		wg.Go(func() {
			if props, err := s.With(outside{}).Properties("It"); err != nil || props["V"] != "web<ami>" {
				t.Errorf("got %v, %v", props, err)
			}
		})
	}
	wg.Wait()
}

// BenchmarkEvaluate parses, binds and evaluates functions as CDK writes them, about 1 KB each.
func BenchmarkEvaluate(b *testing.B) {
	const function = `
  "F#next": {
   "Type": "AWS::Lambda::Function",
   "Properties": {
    "Code": {
     "S3Bucket": {"Fn::Sub": "cdk-hnb659fds-assets-${AWS::AccountId}-${AWS::Region}"},
     "S3Key": "0f3c1a5e8b7d4c2f9a6e3b1d8c5f2a9e6b3d0c7f4a1e8b5d2c9f6a3e0b7d4c1f.zip"
    },
    "Environment": {"Variables": {
     "PEER": {"Ref": "F#this"},
     "URL": {"Fn::Join": ["", ["https://", {"Ref": "F#this"}, ".execute-api.", {"Ref": "AWS::Region"}, ".", {"Ref": "AWS::URLSuffix"}]]},
     "TOKEN": "{{resolve:secretsmanager:app/token:SecretString:::}}"
    }},
    "Handler": "index.handler",
    "MemorySize": {"Fn::If": ["Prod", 1024, 128]},
    "Role": {"Fn::GetAtt": ["F0", "Arn"]},
    "Runtime": "nodejs22.x",
    "Tags": [{"Key": "team", "Value": "orders"}]
   },
   "DependsOn": ["F0"],
   "Metadata": {"aws:cdk:path": "App/Function#next/Resource", "aws:asset:is-bundled": false, "aws:asset:property": "Code"}
  }`
	for _, n := range []int{500, 5000, 15000} {
		text := `{"Conditions":{"Prod":{"Fn::Equals":[1,1]}},"Resources":{"F0":{"Type":"AWS::IAM::Role"},` + repeated(n-1, function) + `}}`
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				s := mustBind(b, text, nil)
				for _, r := range s.Resources() {
					if _, err := s.Properties(r.LogicalID); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
