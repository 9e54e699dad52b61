package state

import (
	"os"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/value"
)

func TestStoredInputsOfVersion1Open(t *testing.T) {
	data, err := os.ReadFile("testdata/inputs-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	s, err := Parse(ID{"App", "us-east-1"}, data)
	if err != nil {
		t.Fatal(err)
	}
	NewVault(value.Object{"ENTRY": "correct-horse"}).OpenStack(s)
	want := &Inputs{
		Parameters: value.Object{"Stage": "live", "Token": value.Hide("correct-horse")}, Passed: []string{"Token"},
		TagsHeld: true, Tags: map[string]string{"team": "a"},
	}
	if !s.Inputs().Equal(want) {
		t.Errorf("the inputs are %+v", s.Inputs())
	}
	r := s.Resources["Copy"]
	versions := r.Own.SecretVersions.Of(r.Properties, "Value")
	if versions["{{resolve:secretsmanager:db}}"] != "v-1" || versions["{{resolve:ssm-secure:token}}"] != "3@2026-03-01T12:00:00Z" {
		t.Errorf("the secrets' versions are %v", versions)
	}
	if again, err := s.Encode(); err != nil || strings.TrimSpace(string(data)) != string(again) {
		t.Errorf("it is written as %s (%v)", again, err)
	}

	s.Own.Inputs.Version++
	if _, err := s.Encode(); err == nil {
		t.Error("inputs of a later version were written")
	}
}
