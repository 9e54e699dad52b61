package appcontext

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type vpcQuery struct {
	query
	Filter                  map[string]string
	SubnetGroupNameTag      string
	ReturnAsymmetricSubnets bool
	ReturnVpnGateways       *bool // true if absent
}

// vpc has either SubnetGroups or, for the first versions of the CDK, the lists by kind of subnet.
type vpc struct {
	ID             string        `json:"vpcId"`
	CIDR           string        `json:"vpcCidrBlock,omitempty"`
	Owner          string        `json:"ownerAccountId,omitempty"`
	Zones          []string      `json:"availabilityZones"`
	IsolatedIDs    []string      `json:"isolatedSubnetIds,omitempty"`
	IsolatedNames  []string      `json:"isolatedSubnetNames,omitempty"`
	IsolatedTables []string      `json:"isolatedSubnetRouteTableIds,omitempty"`
	PrivateIDs     []string      `json:"privateSubnetIds,omitempty"`
	PrivateNames   []string      `json:"privateSubnetNames,omitempty"`
	PrivateTables  []string      `json:"privateSubnetRouteTableIds,omitempty"`
	PublicIDs      []string      `json:"publicSubnetIds,omitempty"`
	PublicNames    []string      `json:"publicSubnetNames,omitempty"`
	PublicTables   []string      `json:"publicSubnetRouteTableIds,omitempty"`
	VpnGateway     string        `json:"vpnGatewayId,omitempty"`
	SubnetGroups   []subnetGroup `json:"subnetGroups,omitzero"`
}

func findVPC(ctx context.Context, s *cloud.Session, q vpcQuery) (vpc, error) {
	client, in := ec2Of(s), &ec2.DescribeVpcsInput{}
	for _, name := range value.Keys(q.Filter) {
		in.Filters = append(in.Filters, filter(name, q.Filter[name]))
	}
	all, err := gather(ctx, ec2.NewDescribeVpcsPaginator(client, in), func(p *ec2.DescribeVpcsOutput) []types.Vpc { return p.Vpcs })
	if err != nil {
		return vpc{}, err
	}
	found, err := only(all, "VPCs")
	if err != nil {
		return vpc{}, err
	}
	v := vpc{ID: aws.ToString(found.VpcId), CIDR: aws.ToString(found.CidrBlock), Owner: aws.ToString(found.OwnerId)}
	groups, err := findSubnetGroups(ctx, client, v.ID, q.SubnetGroupNameTag)
	if err != nil {
		return vpc{}, err
	}
	if q.ReturnVpnGateways == nil || *q.ReturnVpnGateways {
		if v.VpnGateway, err = findVpnGateway(ctx, client, v.ID); err != nil {
			return vpc{}, err
		}
	}
	if !q.ReturnAsymmetricSubnets {
		err = checkSameZones(groups)
	}
	return v.withSubnets(groups, q), err
}

func findSubnetGroups(ctx context.Context, client *ec2.Client, vpcID, nameTag string) ([]subnetGroup, error) {
	inVPC := []types.Filter{filter("vpc-id", vpcID)}
	subnets, err := gather(ctx, ec2.NewDescribeSubnetsPaginator(client, &ec2.DescribeSubnetsInput{Filters: inVPC}),
		func(p *ec2.DescribeSubnetsOutput) []types.Subnet { return p.Subnets })
	if err != nil {
		return nil, err
	}
	tables, err := gather(ctx, ec2.NewDescribeRouteTablesPaginator(client, &ec2.DescribeRouteTablesInput{Filters: inVPC}),
		func(p *ec2.DescribeRouteTablesOutput) []types.RouteTable { return p.RouteTables })
	if err != nil {
		return nil, err
	}
	return groupSubnets(subnets, tables, nameTag)
}

// findVpnGateway is empty unless exactly one is attached.
func findVpnGateway(ctx context.Context, client *ec2.Client, vpcID string) (string, error) {
	out, err := client.DescribeVpnGateways(ctx, &ec2.DescribeVpnGatewaysInput{Filters: []types.Filter{
		filter("attachment.vpc-id", vpcID), filter("attachment.state", "attached"), filter("state", "available"),
	}})
	if err != nil || len(out.VpnGateways) != 1 {
		return "", err
	}
	return aws.ToString(out.VpnGateways[0].VpnGatewayId), nil
}

func (v vpc) withSubnets(groups []subnetGroup, q vpcQuery) vpc {
	v.Zones = []string{}
	if q.ReturnAsymmetricSubnets || len(groups) == 0 {
		v.SubnetGroups = list(groups)
		return v
	}
	v.Zones = groups[0].zones()
	v.IsolatedIDs, v.IsolatedNames, v.IsolatedTables = flatten(groups, isolated)
	v.PrivateIDs, v.PrivateNames, v.PrivateTables = flatten(groups, private)
	v.PublicIDs, v.PublicNames, v.PublicTables = flatten(groups, public)
	return v
}

func flatten(groups []subnetGroup, kind subnetKind) (ids, names, tables []string) {
	for _, group := range groups {
		if group.Kind != kind {
			continue
		}
		names = append(names, group.Name)
		for _, s := range group.Subnets {
			ids, tables = append(ids, s.ID), append(tables, s.RouteTable)
		}
	}
	return ids, names, tables
}
