package construct_test

import (
	"testing"

	"github.com/stackrun/stackrun/engine/internal/construct"
)

func TestAPathCountsOnlyIfTheLogicalIDFollowsFromIt(t *testing.T) {
	for _, c := range []struct{ logicalID, whole, want string }{
		{"OrdersA9B65338", "Dev/Data/Orders/Resource", "Data/Orders"},
		{"OrdersA9B65338", "Data/Orders/Resource", "Data/Orders"},
		{"Acl", "Dev/Edge/Acl", "Edge/Acl"},
		{"Who7091E725", "Dev/Service/Who/Resource/Default", "Service/Who"},
		{"RestproxyANYB8F8E428", "Dev/Service/Rest/Default/{proxy+}/ANY/Resource", "Service/Rest/Default/{proxy+}/ANY"},
		{"ApiCurrentVersion8C38446121d847406d600d23e3a5090c6805f822", "Dev/Service/Api/CurrentVersion/Resource", "Service/Api/CurrentVersion"},
		{"OrdersA9B65338", "Dev/Data/Scratch/Resource", ""},
		{"OrdersA9B65338", "Dev/Data/Or/ders/Resource", ""},
		{"Overridden", "Dev/Data/Orders/Resource", ""},
		{"Acl", "Acl", ""},
		{"Acl", "", ""},
	} {
		if got := construct.Path(c.logicalID, c.whole); got != c.want {
			t.Errorf("%s at %q: got %q, want %q", c.logicalID, c.whole, got, c.want)
		}
	}
}

func TestAQualifiedNameBeginsWithTheRealStack(t *testing.T) {
	for want, got := range map[string]string{
		"Prod/Orders":      construct.Qualified("Prod", "OrdersA9B65338", "Scratch/Orders"),
		"Prod/Queue":       construct.Qualified("Prod", "Queue", ""),
		"App/Child/Orders": construct.Qualified("App~ChildNestedStackChildNestedStackResource0123ABCD", "OrdersA9B65338", "Child/Orders"),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAPathStandsForALogicalIDUnlessThatReachesFurther(t *testing.T) {
	index := construct.Index{}
	index.Add("Dev-Data", "OrdersA9B65338", "Dev/Data/Orders/Resource")
	for _, name := range []string{"OrdersA9B65338", "Orders", "Data/Orders", "Dev-Data/Orders", "Dev/Data/Orders", "/Dev/Data/Orders/Resource"} {
		if got, err := index.LogicalID(name); got != "OrdersA9B65338" || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	index.Add("Prod-Data", "OrdersA9B65338", "Prod/Data/Orders/Resource")
	if got, err := index.LogicalID("Dev/Data/Orders"); err == nil {
		t.Errorf("a path in Dev gave %q, which Prod has too", got)
	}
	index.Add("Dev-Data", "Orders", "Dev/Data/Orders/Default")
	if got, err := index.LogicalID("Data/Orders"); err == nil {
		t.Errorf("a path of two resources gave %q", got)
	}
	if got, err := index.LogicalID("Orders"); got != "Orders" || err != nil {
		t.Errorf("a logical id gave %q, %v", got, err)
	}
}
