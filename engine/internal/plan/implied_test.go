package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/catalog"
)

func TestImpliedEdges(t *testing.T) {
	// Each member is "id type", then "+property" for what it sets and the ids that it depends on.
	const route, function = "Route EC2::Route", "Fn Lambda::Function Route"
	for _, c := range []struct {
		name    string
		members []string
		want    string
	}{
		{"a stage that logs", []string{"A ApiGateway::Account", "S ApiGateway::Stage +MethodSettings"}, "map[S:[A]]"},
		{"a stage that does not", []string{"A ApiGateway::Account", "S ApiGateway::Stage"}, "map[]"},
		{"a template that says the opposite", []string{"A ApiGateway::Account T", "T SNS::Topic S", "S ApiGateway::Stage +MethodSettings"}, "map[]"},
		{"public addresses", []string{"G EC2::VPCGatewayAttachment", "I EC2::Instance", "D RDS::DBInstance"}, "map[I:[G]]"},
		{"a custom resource", []string{route, function, "C CloudFormation::CustomResource Fn"}, "map[C:[Route]]"},
		{"a provider framework", []string{route, function, "Outer Lambda::Function Fn", "C CloudFormation::CustomResource Outer"}, "map[C:[Route]]"},
		{"a trigger", []string{route, function, "V Lambda::Version Fn", "C CloudFormation::CustomResource V"}, "map[C:[Route]]"},
		{"a nested stack", []string{route, function, "N CloudFormation::Stack Fn"}, "map[N:[Route]]"},
		{"an event source", []string{route, function, "M Lambda::EventSourceMapping Fn"}, "map[M:[Route]]"},
		{"a warm alias", []string{route, function, "A Lambda::Alias +ProvisionedConcurrencyConfig Fn"}, "map[A:[Route]]"},
		{"what invokes nothing yet", []string{route, function, "U Lambda::Url Fn", "D CloudFront::Distribution U"}, "map[]"},
		{"another function's handler", []string{route, function, "C CloudFormation::CustomResource Gone"}, "map[]"},
	} {
		members := map[string]member{}
		for _, text := range c.members {
			words := strings.Fields(text)
			members[words[0]] = member{
				t:            catalog.Lookup("AWS::" + words[1]),
				dependencies: slices.DeleteFunc(slices.Clone(words[2:]), func(word string) bool { return word[0] == '+' }),
				sets:         func(property string) bool { return slices.Contains(words, "+"+property) },
			}
		}
		if got := fmt.Sprint(impliedNeeds(members)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
