package template

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
)

var (
	here      = Identity{Account: "111111111111", Region: "eu-west-1", Stack: "App"}
	errAbsent = errors.New("not there")
)

// outside answers with a description of the question. Resource New is not made yet, and
// resource Key has generated credentials.
type outside struct{}

func (o outside) Ref(id string) (any, error) { return o.GetAtt(id, "Ref") }

func (outside) GetAtt(id, attribute string) (any, error) {
	switch id {
	case "New":
		return value.Unknown{}, nil
	case "Key":
		return value.Hide("hunter2"), nil
	}
	return id + ":" + attribute, nil
}

func (outside) ImportValue(name string) (any, error) {
	if name == "absent" {
		return nil, errAbsent
	}
	return "import:" + name, nil
}

func (outside) StackOutput(read StackOutput) (any, error) {
	return fmt.Sprintf("{%s %s %s %s}", read.Stack, read.Output, read.Region, read.RoleARN), nil
}

func (outside) AZs(region string) ([]string, error) { return []string{region + "b", region + "a"}, nil }

func (outside) SSM(name string) (any, bool, error) {
	if name == "absent" {
		return nil, false, errAbsent
	}
	return "<" + name + ">", strings.HasPrefix(name, "secure"), nil
}

func bound(text string, params value.Object) (*Scope, error) {
	t, err := Parse("app.json", []byte(text))
	if err != nil {
		return nil, err
	}
	return Bind(t, here, params, outside{})
}

func mustBind(t testing.TB, text string, params value.Object) *Scope {
	t.Helper()
	s, err := bound(text, params)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// around is a template whose resource It has the expression as its property V.
func around(expression string) string {
	return `{
		"Parameters": {
			"Name": {"Type": "String", "Default": "web"},
			"Count": {"Type": "Number", "Default": 2},
			"List": {"Type": "CommaDelimitedList", "Default": "a, b ,c"},
			"Typed": {"Type": "String", "NoEcho": true, "Default": "hunter2"},
			"Late": {"Type": "String"},
			"Image": {"Type": "AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>", "Default": "ami"},
			"Unused": {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "absent"}
		},
		"Mappings": {"M": {"eu-west-1": {"one": "x", "many": ["x", "y"]}}},
		"Conditions": {
			"No": {"Fn::Not": [{"Condition": "Yes"}]},
			"Yes": {"Fn::Equals": [{"Ref": "Count"}, 2]},
			"Open": {"Fn::Equals": [{"Ref": "Late"}, "x"]},
			"Settled": {"Fn::Or": [{"Condition": "Open"}, {"Condition": "Yes"}]}
		},
		"Resources": {
			"Old": {"Type": "AWS::SQS::Queue"}, "New": {"Type": "AWS::SQS::Queue"}, "Key": {"Type": "AWS::IAM::AccessKey"},
			"Off": {"Type": "AWS::SQS::Queue", "Condition": "No"},
			"It": {"Type": "Custom::It", "Properties": {"V": ` + expression + `}}
		}
	}`
}

var late = value.Object{"Late": value.Unknown{}}

func evaluate(expression string) (any, error) {
	s, err := bound(around(expression), late)
	if err != nil {
		return nil, err
	}
	props, err := s.Properties("It")
	return props["V"], err
}

func wantProblem(t *testing.T, err error, code fault.Code, phrases ...string) {
	t.Helper()
	if !fault.Is(err, code) {
		t.Errorf("got %.300v, want %s %q", err, code, phrases)
		return
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%.300q lacks %q", err, phrase)
		}
	}
}

// repeated joins n copies of a text, with #this and #next standing for its index and the next.
func repeated(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.NewReplacer("#this", fmt.Sprint(i), "#next", fmt.Sprint(i+1)).Replace(format)
	}
	return strings.Join(items, ",")
}

// refusal is an input, and the problem that it must give.
type refusal struct {
	input  string
	code   fault.Code
	phrase string
}
