package state

import (
	"regexp"
	"strings"
	"testing"
)

func TestTheStackIdIsDerivedFromStateAsCdkdDerivesIt(t *testing.T) {
	id := ID{"App", "cn-north-1"}
	for fields, want := range map[string]string{
		`"stackInstanceId": "one-life", "stackIdFromInstance": true`: "0dd6f4e7-6ce8-4b9c-ac33-5273aa54bc54",
		`"stackInstanceId": "one-life"`:                              "cdkd",
		`"outputs": {}`:                                              "cdkd",
	} {
		s, err := Parse(id, []byte(`{"version": 16, "resources": {}, `+fields+`}`))
		if err != nil {
			t.Fatal(err)
		}
		if got := s.Identity().StackID(id, "111122223333"); got != "arn:aws-cn:cloudformation:cn-north-1:111122223333:stack/App/"+want {
			t.Errorf("with %s the id is %s, want it to end in %s", fields, got, want)
		}
	}
}

func TestANestedStacksNameIsValidHoweverLongItsParents(t *testing.T) {
	valid := regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]{0,127}$`)
	parent := "Old~Style" + strings.Repeat("x", 200)
	a, b := NewNestedIdentity("a", parent, "Row").Name, NewNestedIdentity("b", parent, "Row").Name
	if !valid.MatchString(a) || a == b {
		t.Errorf("two stacks are named %q and %q", a, b)
	}
}
