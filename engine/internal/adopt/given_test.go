package adopt

import (
	"maps"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

// I5.
func TestAMappingIsReadAsItIsSaved(t *testing.T) {
	want := Given{"A": "a|b=c", "B": `"x" or "y"`}
	const clean = "{\n  \"A\": \"a|b=c\",\n  \"B\": \"\\\"x\\\" or \\\"y\\\"\"\n}\n"
	for name, text := range map[string]string{
		"clean":    clean,
		"Windows":  "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":   "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
		"pasted":   strings.NewReplacer(`"A"`, `" A"`, "a|b=c", ` 'a|b=c'\u00a0`).Replace(clean),
		"repeated": strings.Replace(clean, "{", `{"A": "a|b=c",`, 1),
	} {
		if got, err := ParseMapping("ids.json", []byte(text)); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

// I5.
func TestAMalformedMappingIsRefusedWithoutQuotingAnId(t *testing.T) {
	for text, want := range map[string]string{
		``: "ends too early", `{"A": "secret",}`: "a comma follows", `["secret"]`: "JSON object", `null`: "JSON object",
		`{"A": 1}`: `"A" is not a string`, `{"A": {"Id": "secret"}}`: `"A" is not a string`, `{"A": null}`: `"A" is not a string`,
		`{"A": "''"}`: "is empty", `{"A": "secret", "A": "other"}`: "two ids",
	} {
		if _, err := ParseMapping("ids.json", []byte(text)); !fault.Is(err, fault.UsageError) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
