package appcontext

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

type subnetKind string

const (
	public   subnetKind = "Public"
	private  subnetKind = "Private"
	isolated subnetKind = "Isolated"
)

const everywhere = "0.0.0.0/0"

type subnetGroup struct {
	Name    string     `json:"name"`
	Kind    subnetKind `json:"type"`
	Subnets []subnet   `json:"subnets"`
}

type subnet struct {
	ID         string `json:"subnetId"`
	CIDR       string `json:"cidr,omitempty"`
	Zone       string `json:"availabilityZone"`
	RouteTable string `json:"routeTableId"`
}

// groupSubnets groups by kind and name, in the order in which AWS lists the first of each. A group is sorted by zone.
func groupSubnets(subnets []types.Subnet, tables []types.RouteTable, nameTag string) ([]subnetGroup, error) {
	var groups []subnetGroup
	for _, s := range subnets {
		id := aws.ToString(s.SubnetId)
		table := routeTableOf(id, tables)
		kind, name := kindOf(s, table), tagOf(s, cmp.Or(nameTag, "aws-cdk:subnet-name"))
		switch {
		case kind != public && kind != private && kind != isolated:
			return nil, fmt.Errorf("the tag aws-cdk:subnet-type of %s is %q, and must be Public, Private or Isolated", id, kind)
		case nameTag != "" && name == "":
			return nil, fmt.Errorf("%s lacks the tag %q, which subnetGroupNameTag names", id, nameTag)
		case table.RouteTableId == nil:
			return nil, fmt.Errorf("%s has no route table, and its VPC has no main one", id)
		}
		name = cmp.Or(name, string(kind))
		at := slices.IndexFunc(groups, func(g subnetGroup) bool { return g.Kind == kind && g.Name == name })
		if at < 0 {
			at, groups = len(groups), append(groups, subnetGroup{Name: name, Kind: kind})
		}
		member := subnet{id, aws.ToString(s.CidrBlock), aws.ToString(s.AvailabilityZone), *table.RouteTableId}
		groups[at].Subnets = append(groups[at].Subnets, member)
	}
	for _, group := range groups {
		slices.SortStableFunc(group.Subnets, func(a, b subnet) int { return cmp.Compare(a.Zone, b.Zone) })
	}
	return groups, nil
}

// routeTableOf gives a subnet's own table, or else the VPC's main one.
func routeTableOf(subnetID string, tables []types.RouteTable) (main types.RouteTable) {
	for _, table := range tables {
		for _, link := range table.Associations {
			if aws.ToString(link.SubnetId) == subnetID {
				return table
			}
			if aws.ToBool(link.Main) {
				main = table
			}
		}
	}
	return main
}

func kindOf(s types.Subnet, table types.RouteTable) subnetKind {
	toInternetGateway := func(r types.Route) bool { return strings.HasPrefix(aws.ToString(r.GatewayId), "igw-") }
	leadsOut := func(r types.Route) bool {
		return aws.ToString(r.DestinationCidrBlock) == everywhere && aws.ToString(r.NatGatewayId)+aws.ToString(r.TransitGatewayId) != ""
	}
	switch tagged := tagOf(s, "aws-cdk:subnet-type"); {
	case tagged != "":
		return subnetKind(tagged)
	case aws.ToBool(s.MapPublicIpOnLaunch) || slices.ContainsFunc(table.Routes, toInternetGateway):
		return public
	case slices.ContainsFunc(table.Routes, leadsOut):
		return private
	}
	return isolated
}

func tagOf(s types.Subnet, key string) string {
	for _, tag := range s.Tags {
		if aws.ToString(tag.Key) == key {
			return aws.ToString(tag.Value)
		}
	}
	return ""
}

func (g subnetGroup) zones() []string {
	zones := make([]string, len(g.Subnets))
	for i, s := range g.Subnets {
		zones[i] = s.Zone
	}
	return zones
}

func checkSameZones(groups []subnetGroup) error {
	for _, group := range groups {
		if first := groups[0]; !slices.Equal(group.zones(), first.zones()) {
			return fmt.Errorf("the subnets of %s are in the zones %v, and those of %s in %v", first.Name, first.zones(), group.Name, group.zones())
		}
	}
	return nil
}
