package template

import (
	"encoding/base64"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const unknown = `"(known after apply)"`

func TestFunctionsEvaluate(t *testing.T) {
	// D8 to D19, D21
	for _, c := range [][2]string{
		{`[{"Ref":"Name"},{"Ref":"Count"},{"Ref":"List"},{"Ref":"Image"},{"Ref":"Old"}]`, `["web","2",["a","b","c"],"<ami>","Old:Ref"]`},
		{`{"Fn::Sub":"${AWS::AccountId} ${AWS::Region} ${AWS::Partition} ${AWS::URLSuffix} ${AWS::StackName}"}`, `"111111111111 eu-west-1 aws amazonaws.com App"`},
		{`[{"Ref":"AWS::StackId"},{"Ref":"AWS::NotificationARNs"}]`, `["arn:aws:cloudformation:eu-west-1:111111111111:stack/App/cdkd",[]]`},
		{`{"a":{"Ref":"AWS::NoValue"},"b":[0,{"Ref":"AWS::NoValue"},false,""]}`, `{"b":[0,false,""]}`},
		{`[{"Fn::GetAtt":"Old.A.B"},{"Fn::GetAtt":["Old",{"Ref":"Name"}]}]`, `["Old:A.B","Old:web"]`},
		{`{"Fn::Sub":["${Name}-${Old}-${Old.Arn}-${!Name}-${n}-$x-${open",{"Name":"own","n":7}]}`, `"own-Old:Ref-Old:Arn-${Name}-7-$x-${open"`},
		{`{"Fn::Sub":["${a}",{"a":"${Name}"}]}`, `"${Name}"`},
		{`{"Fn::Join":["-",{"Ref":"List"}]}`, `"a-b-c"`},
		{`{"Fn::Select":["1",{"Fn::Split":["::","a::b"]}]}`, `"b"`},
		{`{"Fn::Base64":{"Ref":"Name"}}`, `"d2Vi"`},
		{`{"Fn::Cidr":["10.0.0.0/23",3,"7"]}`, `["10.0.0.0/25","10.0.0.128/25","10.0.1.0/25"]`},
		{`{"Fn::Cidr":["2001:db8::/56",2,64]}`, `["2001:db8::/64","2001:db8:0:1::/64"]`},
		{`[{"Fn::If":["Yes",1,{"Ref":"Off"}]},{"Fn::If":["No",{"Fn::ImportValue":"absent"},2]},{"Fn::If":["Settled",3,4]}]`, `[1,2,3]`},
		{`{"Fn::FindInMap":["M",{"Ref":"AWS::Region"},"many"]}`, `["x","y"]`},
		{`{"Fn::FindInMap":["M","none","one",{"DefaultValue":{"Ref":"Name"}}]}`, `"web"`},
		{`[{"Fn::GetAZs":""},{"Fn::GetAZs":"us-east-2"}]`, `[["eu-west-1a","eu-west-1b"],["us-east-2a","us-east-2b"]]`},
		{`{"Fn::ImportValue":{"Fn::Sub":"${Name}-url"}}`, `"import:web-url"`},
		{`{"Fn::GetStackOutput":{"StackName":{"Ref":"Name"},"OutputName":"Url"}}`, `"{web Url eu-west-1 }"`},
		{`{"Fn::Length":{"Ref":"List"}}`, `3`},
		{`{"Fn::ToJsonString":{"b":{"Ref":"Name"},"a":[1,"<"]}}`, `"{\"a\":[1,\"<\"],\"b\":\"web\"}"`},
		{`{"Fn::ForEach::L":["I",["a-1","b"],{"k&{I}":{"Fn::Sub":"${I}.${Name}"}}]}`, `{"ka1":"a-1.web","kb":"b.web"}`},
		{`{"Fn::Sub":"x{{resolve:ssm:${Name}:2}}y"}`, `"x<web:2>y"`},
		{`{"Fn::Base64":"{{resolve:ssm:a}}"}`, `"PGE+"`},
		{`{"Condition":{"StringEquals":{"Ref":"x","Other":"y"}}}`, `{"Condition":{"StringEquals":{"Other":"y","Ref":"x"}}}`},

		{`{"a":{"Fn::Sub":"x${New.Arn}"},"b":"known"}`, `{"a":` + unknown + `,"b":"known"}`},
		{`{"Fn::Base64":{"Fn::Join":["",["x",{"Ref":"New"}]]}}`, unknown},
		{`{"Fn::Select":[0,{"Fn::Split":[",",{"Ref":"Late"}]}]}`, unknown},
		{`[{"Fn::Select":[0,["a",{"Ref":"New"}]]},{"Fn::Length":["a",{"Ref":"New"}]}]`, `["a",2]`},
		{`{"a":{"Fn::If":["Open",1,2]},"b":3}`, `{"a":` + unknown + `,"b":3}`},
		{`{"Fn::Select":[1,[{"Fn::If":["Open","a",{"Ref":"AWS::NoValue"}]},"b","c"]]}`, unknown},
	} {
		if got, err := evaluate(c[0]); err != nil || value.JSON(got) != c[1] {
			t.Errorf("%s\ngot  %s, %v\nwant %s", c[0], value.JSON(got), err, c[1])
		}
	}
}

func TestMisusedFunctionsAreNamed(t *testing.T) {
	for _, c := range []refusal{
		{`{"a":[0,{"Ref":"Nope"}]}`, fault.UnresolvedReference, `It: Properties.V.a.1: the template has no resource or parameter "Nope"`},
		{`{"Fn::Sub":"${Nope}"}`, fault.UnresolvedReference, `"Nope"`},
		{`{"Fn::GetAtt":"Off.Arn"}`, fault.UnresolvedReference, "its condition is false"},
		{`{"Fn::If":["Nope",1,2]}`, fault.UnresolvedReference, `no condition "Nope"`},
		{`{"Fn::Sub":"${List}"}`, fault.InvalidTemplate, `"List" must be a string`},
		{`{"Fn::GetAtt":"Old"}`, fault.InvalidTemplate, "Fn::GetAtt takes"},
		{`{"Fn::Join":["",[["a"]]]}`, fault.InvalidTemplate, "Fn::Join takes"},
		{`{"Fn::Split":[",",{"Ref":"List"}]}`, fault.InvalidTemplate, "Fn::Split takes"},
		{`{"Fn::Select":[3,{"Ref":"List"}]}`, fault.InvalidTemplate, "a list of 3 has no index 3"},
		{`{"Fn::Select":[-1,["a"]]}`, fault.InvalidTemplate, "no index -1"},
		{`{"Fn::Cidr":["10.0.0.0/24",3,7]}`, fault.InvalidTemplate, "does not hold 3 blocks"},
		{`{"Fn::FindInMap":["M","eu-west-1","none"]}`, fault.InvalidTemplate, `"none"`},
		{`{"Fn::GetAZs":"not/a.region"}`, fault.InvalidTemplate, "Fn::GetAZs takes"},
		{`{"Fn::GetStackOutput":{"StackName":"a","OutputName":"b","Region":"../x"}}`, fault.InvalidTemplate, "Fn::GetStackOutput takes"},
		{`{"Fn::Base64":"a","Other":1}`, fault.InvalidTemplate, "only key"},
		{`{"Fn::Upper":"a"}`, fault.UnsupportedTemplate, "Fn::Upper"},
		{`{"Fn::Transform":{"Name":"AWS::Include"}}`, fault.UnsupportedTemplate, "AWS::Include"},
		{`"{{resolve:vault:a}}"`, fault.InvalidDynamicReference, "vault"},
		{`{"Ref":"Unused"}`, fault.LookupFailed, "not there"},
	} {
		_, err := evaluate(c.input)
		wantProblem(t, err, c.code, c.phrase)
	}
}

func TestAPartOfTheStacksUUIDCanBeSelected(t *testing.T) {
	part := func(index string, id Identity) (any, error) {
		parsed, err := Parse("app.json", []byte(around(`[{"Fn::Select":[`+index+
			`,{"Fn::Split":["-",{"Fn::Select":[2,{"Fn::Split":["/",{"Ref":"AWS::StackId"}]}]}]}]},{"Ref":"AWS::StackId"}]`)))
		if err != nil {
			t.Fatal(err)
		}
		s, err := Bind(parsed, id, late, outside{})
		if err != nil {
			t.Fatal(err)
		}
		props, err := s.Properties("It")
		return props["V"], err
	}
	// Deployed resources are named after these, so they may never change.
	for index, want := range map[string]string{"0": "cdkd", "1": "8bd3", "4": "4eada7649ffb"} {
		want = `["` + want + `","arn:aws:cloudformation:eu-west-1:111111111111:stack/App/cdkd"]`
		if got, err := part(index, here); err != nil || value.JSON(got) != want {
			t.Errorf("part %s: got %s, %v", index, value.JSON(got), err)
		}
	}
	elsewhere := Identity{Account: "222222222222", Region: here.Region, Stack: here.Stack}
	if got, err := part("4", elsewhere); err != nil || strings.Contains(value.JSON(got), "4eada7649ffb") {
		t.Errorf("in another account: %v, %v", got, err)
	}
	_, err := part("5", here)
	wantProblem(t, err, fault.InvalidTemplate, "a list of 5 has no index 5")
}

func TestAFailedLookupKeepsItsCause(t *testing.T) {
	_, err := evaluate(`[{"Fn::ImportValue":"absent"}]`)
	if problems := fault.List(err, ""); !errors.Is(err, errAbsent) || len(problems) != 1 || problems[0].Resource != "It" {
		t.Errorf("got %v", err)
	}
}

func TestSecretsSurviveEveryFunction(t *testing.T) {
	// D22, T17
	encoded := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	shapes := map[string]any{
		`@`:                                "hunter2",
		`{"Fn::Join":[":",["u",@]]}`:       "u:hunter2",
		`{"Fn::Sub":["u:${p}@h",{"p":@}]}`: "u:hunter2@h",
		`{"Fn::Base64":@}`:                 encoded("hunter2"),
		`{"Fn::Select":[1,["a",@]]}`:       "hunter2",
		`{"Fn::ToJsonString":{"p":@}}`:     `{"p":"hunter2"}`,
		`{"Fn::Split":[":",{"Fn::Join":[":",["u",@]]}]}`:                                                         []any{"u", "hunter2"},
		`{"Fn::Base64":{"Fn::ToJsonString":[{"Fn::Base64":@}]}}`:                                                 encoded(`["` + encoded("hunter2") + `"]`),
		`{"Fn::Select":[1,{"Fn::Split":[":",{"Fn::Sub":["u:${p}:{{resolve:ssm:a}}",{"p":{"Fn::Base64":@}}]}]}]}`: encoded("hunter2"),
	}
	for secret, storedAs := range map[string]string{
		`"{{resolve:secretsmanager:db:SecretString:password::}}"`: "{{resolve:secretsmanager:db:SecretString:password::}}",
		`{"Fn::Sub":"{{resolve:ssm-secure:${Name}}}"}`:            "{{resolve:ssm-secure:web}}",
		`"{{resolve:ssm:secure}}"`:                                "{{resolve:ssm:secure}}",
		`{"Ref":"Typed"}`:                                         `"***"`,
		`{"Fn::GetAtt":"Key.SecretAccessKey"}`:                    `"***"`,
	} {
		for shape, want := range shapes {
			expression := strings.ReplaceAll(strings.ReplaceAll(shape, ":@", ":"+secret), ",@", ","+secret)
			if shape == "@" {
				expression = secret
			}
			v, err := evaluate(expression)
			if stored := value.JSON(v); err != nil || !strings.Contains(stored, storedAs) || strings.Contains(stored, "hunter2") {
				t.Errorf("%s is stored as %s, %v", expression, stored, err)
			}
			r := &value.Revealer{Fetch: func(value.Reference) (string, error) { return "hunter2", nil }}
			if sent, err := r.Reveal(value.Object{"V": v}); err != nil || value.JSON(sent["V"]) != value.JSON(want) {
				t.Errorf("%s is sent as %v, %v; want %v", expression, sent, err, want)
			}
		}
	}
}

func TestErrorsNeverQuoteASecret(t *testing.T) {
	for _, expression := range []string{
		`{"Fn::FindInMap":["M",{"Ref":"Typed"},"one"]}`,
		`{"Fn::Select":[{"Ref":"Typed"},["a"]]}`,
		`{"Fn::Sub":"{{resolve:vault:${Typed}}}"}`,
		`{"Fn::Sub":{"Ref":"Typed"}}`,
		`{"Ref":{"Ref":"Typed"}}`,
		`{"Fn::If":[{"Ref":"Typed"},1,2]}`,
		`{"Fn::ForEach::L":["I",[{"Ref":"Typed"}],{"${I}":1}]}`,
	} {
		if _, err := evaluate(expression); !fault.Coded(err) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", expression, err)
		}
	}
}

func FuzzSub(f *testing.F) {
	for _, seed := range []string{
		"${Name}-${Old.Arn}", "${!Name}$${v}", "${", "${}", "${ Name }}", "${${Name}}", "${Typed}", "${New}", "${List}",
		"{{resolve:ssm:${Name}}}", "{{resolve:secretsmanager:${v}}}", "${AWS::NoValue}é",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		sub := func(text string) (any, error) {
			return evaluate(`{"Fn::Sub":[` + value.JSON(text) + `,{"v":"x"}]}`)
		}
		v, err := sub(text)
		if err != nil && !fault.Coded(err) {
			t.Fatalf("an error without a code: %v", err)
		}
		if shown := value.JSON([]any{v, fault.List(err, "")}); strings.Contains(shown, "hunter2") && !strings.Contains(text, "hunter2") {
			t.Fatalf("a secret is in %s", shown)
		}
		if utf8.ValidString(text) && !value.HasReference(text) {
			if got, err := sub(strings.ReplaceAll(text, "${", "${!")); err != nil || got != text {
				t.Fatalf("escaped, it gives %q, %v", got, err)
			}
		}
	})
}
