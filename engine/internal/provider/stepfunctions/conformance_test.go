package stepfunctions

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type (
	env  = providertest.Env
	prop = providertest.Prop
	wire = providertest.Wire
)

const (
	machineType = "AWS::StepFunctions::StateMachine"
	named       = `"StateMachineName": "${name}", "RoleArn": "arn:aws:iam::${account}:role/a"`
)

func passing(result string) string {
	return `{"StartAt": "S", "States": {"S": {"Type": "Pass", "Result": "` + result + `", "End": true}}}`
}

// upload stores a definition as an editor on Windows saves it.
func upload(e *env) {
	e.Check(kit.Err(e.Cloud.S3().CreateBucket(e.Ctx, &s3.CreateBucketInput{Bucket: &e.Name})))
	e.Check(kit.Err(e.Cloud.S3().PutObject(e.Ctx, &s3.PutObjectInput{Bucket: &e.Name, Key: new("a.json"), Body: strings.NewReader("\ufeff" + passing("${word}") + "\r\n")})))
}

func TestConformance(t *testing.T) {
	const destination = `"Destinations": [{"CloudWatchLogsLogGroup": {"LogGroupArn": "arn:aws:logs:${region}:${account}:log-group:g:*"}}]`
	providertest.RunWithReverts(t, Providers,
		providertest.Case{
			Type: machineType, Named: true, Calls: 1, Base: `{"StateMachineName": "${name}"}`,
			ID: "arn:aws:states:${region}:${account}:stateMachine:${name}", Attributes: `{"Arn": "${id}", "Name": "${name}", "StateMachineRevisionId": "*"}`,
			Props: []prop{
				{Name: "DefinitionString", A: strconv.Quote(passing("a")), B: strconv.Quote(passing("b")), Required: true},
				{Name: "RoleArn", A: `"arn:aws:iam::${account}:role/a"`, B: `"arn:aws:iam::${account}:role/b"`, Required: true},
				{Name: "EncryptionConfiguration", A: `{"Type": "CUSTOMER_MANAGED_KMS_KEY", "KmsKeyId": "a"}`, B: `{"Type": "CUSTOMER_MANAGED_KMS_KEY", "KmsKeyId": "b"}`, Default: `{"Type": "AWS_OWNED_KEY"}`},
				{Name: "LoggingConfiguration", A: `{"Level": "ALL", "IncludeExecutionData": true, ` + destination + `}`, B: `{"Level": "ERROR", ` + destination + `}`, Default: `{"Level": "OFF"}`},
				// moto never turns it off.
				prop{Name: "TracingConfiguration", A: `{"Enabled": true}`, B: `{"Enabled": "true"}`, Default: providertest.Empty}.Sent("CreateStateMachine", "UpdateStateMachine"),
				{Name: "StateMachineType", A: `"EXPRESS"`, Wire: &wire{A: `CreateStateMachine {"Type": "EXPRESS"}`}},
				providertest.Tags,
			},
		},
		providertest.Case{
			Type: machineType, Variant: "substituted", Named: true, Base: `{` + named + `, "Definition": ` + passing("${word}") + `}`,
			Props: []prop{{Name: "DefinitionSubstitutions", A: `{"word": "a"}`, B: `{"word": 2}`, Required: true, ShowsIn: "Definition"}},
		},
		providertest.Case{
			Type: machineType, Variant: "stored", Named: true, Setup: upload, Base: `{` + named + `}`,
			Props: []prop{
				{Name: "DefinitionS3Location", A: `{"Bucket": "${name}", "Key": "a.json"}`, Wire: &wire{A: `GetObject {"Bucket": "${name}", "Key": "a.json"}`}},
				{Name: "DefinitionSubstitutions", A: `{"word": "a"}`, B: `{"word": "b"}`, Required: true, Wire: &wire{
					A: `CreateStateMachine {"Definition": ` + passing("a") + `}`, B: `UpdateStateMachine {"Definition": ` + passing("b") + `}`,
				}},
			},
		},
	)
}

func TestAMissingDefinitionIsNotAMissingMachine(t *testing.T) {
	e := providertest.New(t)
	m := e.Create(Providers, machineType, `{`+named+`, "Definition": `+passing("a")+`}`)
	e.Refused(m.Update(`{`+named+`, "DefinitionS3Location": {"Bucket": "${name}", "Key": "a.json"}}`), fault.InvalidProperty)
}

func TestADefinitionInYAMLIsAGap(t *testing.T) {
	gaps := Providers[machineType].Gaps(value.Object{"DefinitionS3Location": value.Object{"Bucket": "b", "Key": "a.YAML"}})
	if !slices.Equal(gaps, []string{"DefinitionS3Location"}) {
		t.Errorf("the gaps are %v", gaps)
	}
}

func TestSubstitutions(t *testing.T) {
	s := source{DefinitionSubstitutions: map[string]string{"a": "1", "b": "2", "b,a": "whole", "nested": "<${a}>", "loop": "x${loop}"}}
	for text, want := range map[string]string{
		"${a} ${b}": "1 2", "[${a,b}]": "[1,2]", "${b,a}": "whole", "${nested}": "<1>", "${loop}": "x${loop}",
		"${c} ${a,c} ${a, b} $a {a}": "${c} ${a,c} ${a, b} $a {a}",
	} {
		if got := s.substitute(text); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}
