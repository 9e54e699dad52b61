package catalog

import (
	"slices"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/value"
)

func TestATypesOwnTimeOutranksItsServices(t *testing.T) {
	for name, want := range map[string]Timing{
		"AWS::EC2::Subnet":     {Lag: time.Minute, Misreported: 15 * time.Second, Busy: 5 * time.Minute, Limit: time.Hour},
		"AWS::RDS::DBInstance": {Lag: usualLag, Busy: 15 * time.Minute, Limit: 12 * time.Hour, Usual: Span{2 * time.Minute, 20 * time.Minute}},
		"Custom::Thing":        {Lag: usualLag, Busy: usualBusy},
	} {
		if got := Lookup(name).Timing(); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestTheAccessAndParentTablesNameRealTypesAndProperties(t *testing.T) {
	for _, key := range slices.Concat(grantAccess, carryRoles, namedEarly, storeText) {
		if !Lookup("AWS::" + key).Known {
			t.Errorf("there is no type %s", key)
		}
	}
	for _, row := range oneWriter {
		for _, name := range types(row.writers) {
			if kind := Lookup(name); !kind.Custom && !kind.writable(row.property) {
				t.Errorf("%s has no property %s", name, row.property)
			}
		}
	}
}

func TestEverySpellingOfAFunctionIsOneParent(t *testing.T) {
	const arn = "arn:aws:lambda:us-east-1:111111111111:function:orders"
	want := Lookup("AWS::Lambda::Url").ParentKey(value.Object{"TargetFunctionArn": arn})
	for name, same := range map[string]bool{"orders": true, "orders:live": true, arn + ":7": true, "111111111111:function:orders": true, "other": false} {
		if got := Lookup("AWS::Lambda::Permission").ParentKey(value.Object{"FunctionName": name}); got == "" || (got == want) != same {
			t.Errorf("%s has the key %q, beside %q", name, got, want)
		}
	}
}
