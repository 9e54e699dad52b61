package catalog

import (
	"strings"
	"testing"
)

func TestOnlySomeTypesGiveTheirPropertiesAsAttributes(t *testing.T) {
	for _, key := range propertiesAreAttributes {
		if !of(key).Known {
			t.Errorf("%s is not a type", key)
		}
	}
	for attribute, want := range map[string]bool{
		"SNS::Topic DisplayName": true, "SQS::Queue VisibilityTimeout": true, "SNS::Topic Nope": false,
		"RDS::DBInstance MasterUserPassword": false, "Lambda::Function Timeout": false,
	} {
		if key, name, _ := strings.Cut(attribute, " "); of(key).HasAttribute(name) != want {
			t.Errorf("%s: want %v", attribute, want)
		}
	}
}
