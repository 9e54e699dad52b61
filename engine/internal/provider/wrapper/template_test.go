package wrapper

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const fetched = "hunter2"

func request(typ string, stored value.Object) resource.Request {
	secrets := &value.Revealer{Fetch: func(value.Reference) (string, error) { return fetched, nil }}
	revealed, _ := secrets.Reveal(stored)
	return resource.Request{Type: typ, Token: token, Unrevealed: stored, Properties: revealed}
}

// received is the resource's entry as CloudFormation has it once the parameters, trimmed, are filled in.
func received(t *testing.T, r resource.Request) (declared any, body string) {
	t.Helper()
	out, err := render(r)
	var document value.Object
	if err != nil || value.Decode([]byte(out.body), &document) != nil || len(out.body) > maxBodyBytes {
		t.Fatalf("%v, with %d bytes", err, len(out.body))
	}
	given := map[any]string{}
	for _, p := range out.parameters {
		text := *p.ParameterValue
		if value.Get(document, "Parameters", *p.ParameterKey, "NoEcho") != true || len(text) > maxParameterBytes || !utf8.ValidString(text) {
			t.Errorf("%s is echoed, too long or cut within a letter", *p.ParameterKey)
		}
		given[*p.ParameterKey] = strings.TrimSpace(text)
	}
	return fill(value.Get(document, "Resources", catalog.WrappedID), given), out.body
}

func fill(v any, given map[any]string) any {
	switch v := v.(type) {
	case []any:
		for i := range v {
			v[i] = fill(v[i], given)
		}
	case value.Object:
		for key := range v {
			v[key] = fill(v[key], given)
		}
		if join, isJoin := v["Fn::Join"].([]any); isJoin {
			parts, _ := join[1].([]any)
			return fmt.Sprint(parts...)
		} else if v["Ref"] != nil {
			return given[v["Ref"]]
		}
	}
	return v
}

// G4
func TestValuesArriveAsTheyAreAndNoSecretIsInTheTemplate(t *testing.T) {
	t.Parallel()
	const reference = "{{resolve:secretsmanager:db:SecretString:password}}"
	long := strings.Repeat("é € \n", 20_000)
	for name, c := range map[string]struct{ stored, want any }{
		"text that looks like a template": {`${AWS::Region} {"Ref": "X"} !Sub`, `${AWS::Region} {"Ref": "X"} !Sub`},
		"a reference":                     {"u:" + reference, "u:" + reference},
		"a NoEcho reference":              {value.Hide(reference), reference},
		"a NoEcho text":                   {value.Hide(" " + fetched + "\n"), " " + fetched + "\n"},
		"a NoEcho list":                   {value.Hide([]any{fetched, ""}), []any{fetched, ""}},
		"NoEcho beside a reference":       {value.Hide(fetched + reference), fetched + fetched},
		"a secret of another region":      {value.InRegion(reference, "eu-west-1"), fetched},
		"a SecureString read as ssm":      {"{{resolve:ssm:name}}", fetched},
		"a secret in Base64":              {value.Base64(reference), value.Base64(fetched)},
		"more than a request holds":       {long, long},
	} {
		declared, body := received(t, request("AWS::SDB::Domain", value.Object{"Description": []any{c.stored}}))
		if got := value.Get(declared, "Properties", "Description"); !value.Equal(got, []any{c.want}) {
			t.Errorf("%s: got %.80v", name, got)
		}
		if strings.Contains(body, fetched) || strings.Contains(body, value.Base64(fetched)) {
			t.Errorf("%s: the secret is in %s", name, body)
		}
	}
}

func TestWhatCloudFormationWouldEvaluateOrCannotHoldIsRefused(t *testing.T) {
	t.Parallel()
	many := make([]any, 10_000)
	for i := range many {
		many[i] = "a short text"
	}
	for says, v := range map[string]any{
		`"Ref"`:           value.Object{"Ref": "AWS::StackId"},
		`"Fn::Transform"`: value.Hide([]any{value.Object{"Fn::Transform": "x", "Other": "y"}}),
		"51200 bytes":     many,
	} {
		_, err := render(request("AWS::SDB::Domain", value.Object{"Description": v}))
		if !fault.Is(err, fault.InvalidProperty) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %s", err, says)
		}
	}
	r := request("AWS::SDB::Domain", value.Object{"Description": "{{resolve:ssm:name}}"})
	r.Properties = value.Object{"Description": "{{resolve:ssm:other}}"}
	if _, err := render(r); !fault.Is(err, fault.InvalidProperty) {
		t.Errorf("a secret that reads like a reference: %v", err)
	}
}

func TestOnlyACanaryIsSkippedOnTheWayBack(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		typ, member     string
		back, isApplied bool
	}{
		{"AWS::Lambda::Alias", "CodeDeployLambdaAliasUpdate", false, true},
		{"AWS::Lambda::Alias", "CodeDeployLambdaAliasUpdate", true, false},
		{"AWS::AutoScaling::AutoScalingGroup", "AutoScalingRollingUpdate", true, true},
	} {
		r := request(c.typ, value.Object{catalog.UpdatePolicyKey: value.Object{c.member: value.Object{}}})
		r.RollingBack = c.back
		declared, body := received(t, r)
		if (value.Get(declared, "UpdatePolicy", c.member) != nil) != c.isApplied || strings.Contains(body, catalog.UpdatePolicyKey) {
			t.Errorf("%+v: %s", c, body)
		}
	}
}

func TestAListComesBackFromItsOutput(t *testing.T) {
	t.Parallel()
	c := call{Request: request("AWS::Route53::HostedZone", value.Object{catalog.AttributesKey: []any{"Id", "NameServers"}})}
	if _, body := received(t, c.Request); !strings.Contains(body, `{"Fn::Join":["`+listSeparator+`",{"Fn::GetAtt":["Resource","NameServers"]}]}`) {
		t.Errorf("the list is not joined: %s", body)
	}
	var s stack
	for key, text := range map[string]string{refOutput: "Z", outputKey("Id"): "a,b", outputKey("NameServers"): "a,b" + listSeparator + "c"} {
		s.Outputs = append(s.Outputs, types.Output{OutputKey: &key, OutputValue: &text})
	}
	result, err := c.result(s)
	if got := value.JSON(value.Without(result.Attributes, catalog.WrapperKey)); err != nil || got != `{"Id":"a,b","NameServers":["a,b","c"]}` {
		t.Errorf("got %s, %v", got, err)
	}
}
