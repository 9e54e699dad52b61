package policy

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/events"
)

// schemaError is what the published schema says of a file, by a validator that is not ours.
func schemaError(t *testing.T, text string) error {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("../../../docs/policy.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	var document any
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return err
	}
	return schema.Validate(document)
}

func TestABrokenFileIsRefusedWithItsLine(t *testing.T) {
	const head = "preset: never\nrules:\n"
	for text, want := range map[string]string{
		head + "  - then: denied":                          `line 3: then must be allow, ask or deny, not "denied"`,
		head + "  - stack: A\n    then: deny":              `line 3: a rule has no key "stack"`,
		head + "  - stacks: A":                             "line 3: the rule lacks then",
		head + "  - then: allow\n    stacks: []":           "line 4: the list is empty",
		head + "  - then: allow\n    stacks:":              "line 4: ",
		head + "  - then: deny\n    stacks: Prod/*":        `line 4: "Prod/*" is not a stack's name`,
		head + "  - then: deny\n    findings: deletes":     `line 4: "deletes" is not a kind of finding`,
		head + "  - then: deny\n    types: Bucket":         `line 4: "Bucket" is not a resource type`,
		head + "  - then: ask\n    approvers: '@platform'": `line 4: "@platform" is not the id`,
		head + "  - then: deny\n    approvers: U0APPROVER": "line 3: only a rule that asks",
		head + "  - then: deny\n    then: allow":           "line 4: then is given twice",
		head + "  - then: deny\n   stacks: [":              "line ",
		head + "  then: deny":                              "line 3: rules must be a list",
		"{\n\"preset\": \"sometimes\"}":                    "line 2: preset must be",
		"version: 2":                                       "line 1: version must be 1",
		"# nothing":                                        "is empty",
	} {
		if _, err := Parse("policy.yaml", []byte(text)); !fault.Is(err, fault.PolicyInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
		if schemaError(t, text) == nil {
			t.Errorf("the schema accepts %q", text)
		}
	}
	for text, want := range map[string]string{ // which a schema cannot see
		head + "  - {then: deny, types: AWS::S3::Buckets}": "line 3: ",
		"preset: never\n---\npreset: always":               "has more after",
		strings.Repeat("# padding\n", MaxBytes):            "is larger than",
	} {
		if _, err := Parse("policy.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gives %v, want %q", text, err, want)
		}
	}
}

func TestAFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	const clean = "rules:\n  - stacks: [A, B]\n    then: deny\n"
	inUTF16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{
		"\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), inUTF16, "---\n" + clean + "\n\n",
		"{\n\t\"rules\": [\n\t\t{\"stacks\":[\"A\",\" B \"],\"then\":\"deny\"}\n\t]\n}",
	} {
		if got, want := parsed(t, text), parsed(t, clean); !reflect.DeepEqual(got, want) {
			t.Errorf("%q is read as %+v", text, got)
		}
	}
}

func TestAJSONFileMayEscapeAnyCharacter(t *testing.T) {
	got := parsed(t, `{"rules": [{"name": "\ud83d\ude80 caf\u00e9 \"a\/b\\\"", "then": "deny"}]}`)
	if name := got.Rules[0].Name; name != `🚀 café "a/b\"` {
		t.Errorf("the name is %q", name)
	}
}

func TestTheSchemaAndTheManualHaveEveryKindOfFinding(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/approval.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range events.PlanFindingKinds() {
		text := "{version: 1, rules: [{name: x, apps: a, stacks: [S*], accounts: 111122223333, types: 'AWS::S3::*', findings: " +
			string(kind) + ", then: ask, approvers: [S0GROUP, 'arn:aws:iam::111122223333:role/a']}]}"
		parsed(t, text)
		if err := schemaError(t, text); err != nil || !strings.Contains(string(manual), "| `"+string(kind)+"` |") {
			t.Errorf("docs/policy.schema.json or docs/approval.md lacks %s (%v)", kind, err)
		}
	}
}
