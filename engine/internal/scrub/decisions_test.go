package scrub

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/events"
)

const (
	long  = "{{resolve:secretsmanager:long}}"
	inner = "{{resolve:secretsmanager:inner}}"
)

var sample = secrets{
	newSecret(inner, "horse"),
	newSecret(long, "correct horse&"),
	newSecret("{{resolve:secretsmanager:short}}", "abc"),
	newSecret("{{resolve:secretsmanager:word}}", "manager"),
	{reference: "{{resolve:secretsmanager:user}}", plain: "postgres", forms: []string{"postgres"}, common: true},
}

func TestASecretIsReplacedOnlyWhereItCannotBeThereByChance(t *testing.T) {
	for text, want := range map[string]string{
		"a horse, a horse": "a " + inner + ", a " + inner,
		"correct horse&":   long, // the longer secret goes first
		long:               long, // "manager" lies in the reference
		"abc":              "abc",
		"postgres":         "postgres",
	} {
		if got := sample.replace(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestASecretIsFoundInItsEncodedForms(t *testing.T) {
	one := secrets{newSecret(long, `a "b"&c`)}
	for text, want := range map[string]bool{
		`x a "b"&c`:         true,
		`{"k":"a \"b\"&c"}`: true,
		"?k=a+%22b%22%26c":  true,
		base64.StdEncoding.EncodeToString([]byte(`x a "b"&c`)): true,
		`a "b"`: false,
		long:    false,
	} {
		if got := one.in(text); got != want {
			t.Errorf("in(%q) is %t", text, got)
		}
	}
}

func TestOnlyTheUsersDataIsSearched(t *testing.T) {
	for _, c := range []struct {
		at              string
		key, structural bool
	}{
		{"resources Queue", true, true},
		{"resources Queue resourceType", false, true},
		{"resources Queue dependencies [0]", false, true},
		{"resources Queue properties", true, true},
		{"resources Queue physicalId", false, false},
		{"resources Queue properties Name", true, false},
		{"resources Queue properties region", false, false},
		{"outputs region", false, false},
	} {
		if got := path(strings.Fields(c.at)).isStructural(c.key); got != c.structural {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestAnObjectionBelowANewRefusalIsPassedOver(t *testing.T) {
	why := &events.Problem{Message: "it quotes a horse"}
	top := &unit{}
	refused := &unit{parent: top, view: view{objection: why, secrets: sample}}
	between := &unit{parent: refused}
	below := &unit{parent: between, view: view{objection: why}}
	units := []*unit{top, refused, between, below}

	if n := upholdObjections(units); n != 1 || top.refusal != nil || below.refusal != nil {
		t.Fatalf("%d were refused: the top with %v, the lowest with %v", n, top.refusal, below.refusal)
	}
	if strings.Contains(refused.refusal.Message, "horse") {
		t.Errorf("the refusal says %q", refused.refusal.Message)
	}
	if n := upholdObjections(units); n != 1 || below.refusal == nil {
		t.Errorf("%d were refused the next time, and the lowest with %v", n, below.refusal)
	}
}
