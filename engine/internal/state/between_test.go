package state

import "testing"

func TestASecretInARecordedNameFitsAnyText(t *testing.T) {
	for _, c := range []struct {
		recorded, name string
		want           bool
	}{
		{"a.b", "a.b", true},
		{"a.b", "axb", false},
		{"{{resolve:secretsmanager:tenant}}-url", "acme-url", true},
		{"{{resolve:secretsmanager:tenant}}-url", "acme-url-2", false},
		{"{{resolve:ssm:/a}}.{{resolve:ssm:/b}}", "x.y", true},
		{"{{resolve:ssm:/a}}.{{resolve:ssm:/b}}", "xy", false},
		{"app-***", "app-acme", true},
		{"app-***", "my-app-acme", false},
	} {
		if got := MayName(c.recorded, c.name); got != c.want {
			t.Errorf("%q may name %q: %v", c.recorded, c.name, got)
		}
	}
}
