// Package ec2 provides VPCs and their subnets, routes, gateways and security groups.
package ec2

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Providers is the package's provider of each type.
var Providers = map[string]resource.Provider{
	"AWS::EC2::VPC":                         vpcs.spec().Provider(),
	"AWS::EC2::Subnet":                      subnets.spec().Provider(),
	"AWS::EC2::RouteTable":                  routeTables.spec().Searching(byNameTag("route-table")),
	"AWS::EC2::Route":                       routes.Validating(oneOf("DestinationCidrBlock", "DestinationIpv6CidrBlock", "DestinationPrefixListId")),
	"AWS::EC2::SubnetRouteTableAssociation": associations.Provider(),
	"AWS::EC2::InternetGateway":             gateways.spec().Searching(byNameTag("internet-gateway")),
	"AWS::EC2::VPCGatewayAttachment":        attachments.Validating(oneOf("InternetGatewayId", "VpnGatewayId")),
	"AWS::EC2::EIP":                         addresses.Searching(addressesByNameTag),
	"AWS::EC2::NatGateway":                  natGateways.spec().Provider(),
	"AWS::EC2::SecurityGroup":               groups.spec().Provider(),
	"AWS::EC2::SecurityGroupIngress":        ingressRules,
	"AWS::EC2::SecurityGroupEgress":         egressRules,
	"AWS::EC2::NetworkAclEntry":             aclEntries.Validating(oneOf("CidrBlock", "Ipv6CidrBlock")),
}

func client(s *cloud.Session) *ec2.Client { return cloud.Client(s, ec2.NewFromConfig) }

const (
	// lag is how long EC2 is given to show what was just made.
	lag = 30 * time.Second
	// lagPoll is the least time between two tries meanwhile.
	lagPoll = 300 * time.Millisecond
	// again is every handle: each method works out from AWS where it is.
	again = "again"
)

func wait(result resource.Result, after time.Duration) (resource.Result, error) {
	result.Handle, result.RetryAfter = again, after
	return result, nil
}

// patient waits out EC2's eventual consistency: for a short while, a new resource is "not
// found" by some calls.
func patient[P any](method kit.Method[P]) kit.Method[P] {
	return func(ctx context.Context, c *kit.Call[P]) (resource.Result, error) {
		result, err := method(ctx, c)
		if cloud.Missing(err) && c.Now.Sub(c.Started) < lag {
			return wait(result, lagPoll)
		}
		return result, err
	}
}

// addressable refuses an id of another form. EC2 could answer that there is no such
// resource, and a delete would pass for done.
func addressable(id, prefix string) error {
	if !strings.HasPrefix(id, prefix) {
		return resource.Unaddressable("the id %q does not start with %q", id, prefix)
	}
	return nil
}

// where is filters from pairs of name and value.
func where(pairs ...string) []types.Filter {
	var filters []types.Filter
	for pair := range slices.Chunk(pairs, 2) {
		filters = append(filters, types.Filter{Name: &pair[0], Values: pair[1:]})
	}
	return filters
}

func first[T any](items []T) (T, error) { return firstThat(items, func(T) bool { return true }) }

func firstThat[T any](items []T, match func(T) bool) (T, error) {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i], nil
	}
	return *new(T), resource.ErrNotFound
}

// identified is the result for a resource whose id is also an attribute.
func identified(attribute string, id *string) resource.Result {
	return resource.Result{ID: aws.ToString(id), Attributes: value.Object{attribute: aws.ToString(id)}}
}

// clientToken changes after a definite failure, which EC2 would otherwise replay.
func clientToken(r resource.Request) *string { return new(fmt.Sprint(r.Token, "-", r.Attempt)) }

// toggled is the value to send for a switch, or nil if it is as it should be.
func toggled(resend bool, old, desired *bool, otherwise bool) *types.AttributeBooleanValue {
	was, now := *cmp.Or(old, &otherwise), cmp.Or(desired, &otherwise)
	if was == *now && (!resend || old == nil && desired == nil) {
		return nil
	}
	return &types.AttributeBooleanValue{Value: now}
}

// network is a CIDR block as EC2 stores it, without host bits. Other text is unchanged.
func network(cidr string) string {
	if prefix, err := netip.ParsePrefix(cidr); err == nil {
		return prefix.Masked().String()
	}
	return cidr
}

// spelled is a live CIDR block, as the template writes it if it means the same.
func spelled(live, declared *string) *string {
	if live != nil && declared != nil && network(*live) == network(*declared) {
		return declared
	}
	return live
}
