package ec2

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

type routeTable struct {
	VpcID *string `cfn:"VpcId"`
	Tags  kit.Tags
}

var routeTables = tagged[routeTable]{
	kind: types.ResourceTypeRouteTable, prefix: "rtb-", tags: func(p routeTable) kit.Tags { return p.Tags },
	make: func(ctx context.Context, c *kit.Call[routeTable], tags []types.TagSpecification) (resource.Result, error) {
		out, err := client(c.Cloud).CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: c.New.VpcID, ClientToken: clientToken(c.Request), TagSpecifications: tags})
		if err != nil {
			return resource.Result{}, err
		}
		return identified("RouteTableId", out.RouteTable.RouteTableId), nil
	},
	remove: func(ctx context.Context, c *kit.Call[routeTable]) (resource.Result, error) {
		return resource.Result{}, kit.Err(client(c.Cloud).DeleteRouteTable(ctx, &ec2.DeleteRouteTableInput{RouteTableId: &c.ID}))
	},
	read: func(ctx context.Context, c *kit.Call[routeTable]) (resource.Result, error) {
		live, err := describeTable(ctx, c.Cloud, "route-table-id", c.ID)
		result := kit.Observed(identified("RouteTableId", &c.ID), kit.Reshape[routeTable](live))
		if c.Audit {
			result.Members = tableMembers(c.ID, live)
		}
		return result, err
	},
}

// tableMembers is a table's routes, and the subnets that use it.
func tableMembers(id string, live types.RouteTable) []resource.Member {
	var members []resource.Member
	for _, found := range live.Routes {
		if !addedByAWS(found) {
			r := routeFrom(found, id, "", route{})
			members = append(members, resource.Member{Type: "AWS::EC2::Route", ID: routeResult(id, r.destination()).ID, Properties: kit.Unbind(r)})
		}
	}
	for _, link := range live.Associations {
		if subnet := aws.ToString(link.SubnetId); subnet != "" && (link.AssociationState == nil || attached(link.AssociationState.State)) {
			members = append(members, resource.Member{
				Type: "AWS::EC2::SubnetRouteTableAssociation", ID: aws.ToString(link.RouteTableAssociationId), Properties: kit.Unbind(association{id, subnet}),
			})
		}
	}
	return members
}

func describeTable(ctx context.Context, s *cloud.Session, filter ...string) (types.RouteTable, error) {
	pager := ec2.NewDescribeRouteTablesPaginator(client(s), &ec2.DescribeRouteTablesInput{Filters: where(filter...)})
	tables, err := kit.AllPages(ctx, pager, func(page *ec2.DescribeRouteTablesOutput) []types.RouteTable { return page.RouteTables })
	if err != nil {
		return types.RouteTable{}, err
	}
	return first(tables)
}

type association struct {
	RouteTableID string `cfn:"RouteTableId"`
	SubnetID     string `cfn:"SubnetId"`
}

var associations = kit.Spec[association]{
	Update: patient(moveAssociation),
	Create: patient(func(ctx context.Context, c *kit.Call[association]) (resource.Result, error) {
		out, err := client(c.Cloud).AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: &c.New.RouteTableID, SubnetId: &c.New.SubnetID})
		if err != nil {
			return resource.Result{}, err
		}
		return identified("Id", out.AssociationId), nil
	}),
	Delete: func(ctx context.Context, c *kit.Call[association]) (resource.Result, error) {
		if err := addressable(c.ID, "rtbassoc-"); err != nil {
			return resource.Result{}, err
		}
		return resource.Result{}, kit.Err(client(c.Cloud).DisassociateRouteTable(ctx, &ec2.DisassociateRouteTableInput{AssociationId: &c.ID}))
	},
	Read: func(ctx context.Context, c *kit.Call[association]) (resource.Result, error) {
		if c.Audit && strings.HasPrefix(c.New.SubnetID, "subnet-") { // giving the subnet another table changes the id
			live, err := associationOf(ctx, c.Cloud, c.New.SubnetID)
			return kit.Observed(identified("Id", live.RouteTableAssociationId), kit.Reshape[association](live)), err
		}
		table, err := describeTable(ctx, c.Cloud, "association.route-table-association-id", c.ID)
		if err != nil {
			return resource.Result{}, err
		}
		live, err := firstThat(table.Associations, func(a types.RouteTableAssociation) bool { return aws.ToString(a.RouteTableAssociationId) == c.ID })
		return kit.Observed(identified("Id", &c.ID), kit.Reshape[association](live)), err
	},
	Find: func(ctx context.Context, c *kit.Call[association]) (resource.Result, error) {
		live, err := associationOf(ctx, c.Cloud, c.New.SubnetID)
		result := identified("Id", live.RouteTableAssociationId)
		result.Foreign = err == nil && (c.Probe || aws.ToString(live.RouteTableId) != c.New.RouteTableID)
		return result, err
	},
}

func associationOf(ctx context.Context, s *cloud.Session, subnet string) (types.RouteTableAssociation, error) {
	table, err := describeTable(ctx, s, "association.subnet-id", subnet)
	if err != nil {
		return types.RouteTableAssociation{}, err
	}
	return firstThat(table.Associations, func(a types.RouteTableAssociation) bool { return aws.ToString(a.SubnetId) == subnet })
}

// moveAssociation swaps the table in one call, so the subnet is never without its routes.
// EC2 gives the association a new id.
func moveAssociation(ctx context.Context, c *kit.Call[association]) (resource.Result, error) {
	live, err := associationOf(ctx, c.Cloud, c.New.SubnetID)
	switch table := aws.ToString(live.RouteTableId); {
	case err != nil:
		return resource.Result{}, err
	case table == c.New.RouteTableID:
		return identified("Id", live.RouteTableAssociationId), nil
	case table != c.Old.RouteTableID:
		return resource.Result{}, resource.NotUpdatable("someone has associated %s with %s", c.New.SubnetID, table)
	}
	out, err := client(c.Cloud).ReplaceRouteTableAssociation(ctx, &ec2.ReplaceRouteTableAssociationInput{
		AssociationId: live.RouteTableAssociationId, RouteTableId: &c.New.RouteTableID,
	})
	if err != nil {
		return resource.Result{}, err
	}
	return identified("Id", out.NewAssociationId), nil
}
