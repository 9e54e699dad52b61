package permission_test

import (
	"testing"

	"github.com/stackrun/stackrun/engine/internal/permission"
	"github.com/stackrun/stackrun/engine/internal/value"
)

func TestOnlyANewInboundRuleFromAWideRangeOpensToTheWorld(t *testing.T) {
	from := func(key string, cidr any) value.Object { return value.Object{key: cidr, "FromPort": "22"} }
	group := func(rules ...any) value.Object { return value.Object{"SecurityGroupIngress": rules} }
	anywhere := from("CidrIp", "0.0.0.0/0")
	for name, c := range map[string]struct {
		typ           string
		before, after value.Object
		want          bool
	}{
		"anywhere":           {"SecurityGroupIngress", nil, anywhere, true},
		"anywhere on IPv6":   {"SecurityGroup", nil, group(from("CidrIpv6", "::/0")), true},
		"half the world":     {"SecurityGroup", nil, group(from("CidrIp", "128.0.0.0/1")), true},
		"not known yet":      {"SecurityGroup", nil, group(from("CidrIp", value.Unknown{})), true},
		"from a secret":      {"SecurityGroup", nil, group(from("CidrIp", "{{resolve:secretsmanager:a}}")), true},
		"a NoEcho parameter": {"SecurityGroup", nil, group(from("CidrIp", value.Hide("0.0.0.0/0"))), true},
		"a network ACL":      {"NetworkAclEntry", nil, from("CidrBlock", "0.0.0.0/0"), true},
		"an ACL's denial":    {"NetworkAclEntry", nil, value.With(from("CidrBlock", "0.0.0.0/0"), "deny", "RuleAction"), false},
		"a private range":    {"SecurityGroup", nil, group(from("CidrIp", "10.0.0.0/8")), false},
		"another group":      {"SecurityGroup", nil, group(from("SourceSecurityGroupId", value.Unknown{})), false},
		"open already":       {"SecurityGroup", group(anywhere), group(value.With(anywhere, "new", "Description")), false},
		"another port":       {"SecurityGroup", group(anywhere), group(value.With(anywhere, "23", "FromPort")), true},
		"closed":             {"SecurityGroupIngress", anywhere, nil, false},
		"outbound":           {"SecurityGroupEgress", nil, anywhere, false},
	} {
		if got := permission.OpensToWorld("AWS::EC2::"+c.typ, c.before, c.after); got != c.want {
			t.Errorf("%s: %t", name, got)
		}
	}
}
