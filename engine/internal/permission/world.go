package permission

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// OpensToWorld reports whether a change newly lets in traffic from any address, through a security group or a
// network ACL. A rule whose source is not known yet may do that, and counts.
func OpensToWorld(typ string, before, after value.Object) bool {
	was := openRules(typ, before)
	return slices.ContainsFunc(openRules(typ, after), func(rule any) bool {
		return !slices.ContainsFunc(was, func(old any) bool { return value.Known(rule) && value.Equal(old, rule) })
	})
}

func openRules(typ string, props value.Object) []any {
	var rules []any
	switch typ {
	case "AWS::EC2::SecurityGroup":
		rules = items(props["SecurityGroupIngress"])
	case "AWS::EC2::SecurityGroupIngress":
		rules = []any{props}
	case "AWS::EC2::NetworkAclEntry":
		if quote(props["Egress"]).shown != "true" && !strings.EqualFold(quote(props["RuleAction"]).shown, "deny") {
			rules = []any{props}
		}
	}
	var open []any
	for _, rule := range rules {
		fields, isObject := value.Unhide(rule).(value.Object)
		isWide := func(key string) bool { return isWideRange(fields[key]) }
		if !isObject {
			open = append(open, rule) // the whole of it is not known
		} else if slices.ContainsFunc([]string{"CidrIp", "CidrIpv6", "CidrBlock", "Ipv6CidrBlock"}, isWide) {
			open = append(open, value.Without(fields, "Description"))
		}
	}
	return open
}

// isWideRange takes anything wider than a /8 for the world, so that two halves of it do not pass.
func isWideRange(cidr any) bool {
	const narrowEnough = 8
	text, isText := cidr.(string)
	if !isText || value.HasReference(text) {
		return cidr != nil
	}
	prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
	return err == nil && prefix.Bits() < narrowEnough && !prefix.Addr().IsPrivate()
}
