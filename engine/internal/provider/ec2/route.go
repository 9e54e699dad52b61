package ec2

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// A route's properties are the fields of its create call.
type route struct {
	ec2.CreateRouteInput
	DryRun struct{} `cfn:"-"`
}

var routes = kit.Spec[route]{
	Create: patient(createRoute), Update: patient(updateRoute), Delete: deleteRoute, Read: readRoute, Find: findRoute,
}

// oneOf requires exactly one of the properties. An unknown one may yet turn out absent.
func oneOf(keys ...string) func(value.Object) error {
	return func(props value.Object) error {
		set := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return props[key] == nil })
		known := slices.DeleteFunc(slices.Clone(set), func(key string) bool { return !value.Known(props[key]) })
		switch {
		case len(set) == 0:
			return resource.Invalid("one of %s is required", strings.Join(keys, ", "))
		case len(known) > 1:
			return resource.Invalid("%s exclude each other", strings.Join(known, " and "))
		}
		return nil
	}
}

func (r route) destination() string {
	return aws.ToString(cmp.Or(r.DestinationCidrBlock, r.DestinationIpv6CidrBlock, r.DestinationPrefixListId))
}

func routeResult(table, destination string) resource.Result {
	return resource.Result{ID: table + "|" + destination, Attributes: value.Object{"CidrBlock": destination}}
}

func splitRoute(id string) (table, destination string, err error) {
	if table, destination, _ = strings.Cut(id, "|"); !strings.HasPrefix(table, "rtb-") || destination == "" {
		err = resource.Unaddressable("a route's id is <routeTableId>|<destination>, not %q", id)
	}
	return table, destination, err
}

func createRoute(ctx context.Context, c *kit.Call[route]) (resource.Result, error) {
	if _, err := client(c.Cloud).CreateRoute(ctx, &c.New.CreateRouteInput); err != nil {
		return resource.Result{}, err
	}
	return routeResult(aws.ToString(c.New.RouteTableId), c.New.destination()), nil
}

func updateRoute(ctx context.Context, c *kit.Call[route]) (resource.Result, error) {
	in := kit.Reshape[ec2.ReplaceRouteInput](c.New)
	if aws.ToString(in.GatewayId) == "local" {
		in.GatewayId, in.LocalTarget = nil, new(true)
	}
	return routeResult(aws.ToString(c.New.RouteTableId), c.New.destination()), kit.Err(client(c.Cloud).ReplaceRoute(ctx, &in))
}

func deleteRoute(ctx context.Context, c *kit.Call[route]) (resource.Result, error) {
	table, destination, err := splitRoute(c.ID)
	if err != nil {
		return resource.Result{}, err
	}
	in := &ec2.DeleteRouteInput{RouteTableId: &table}
	switch destination = network(destination); {
	case strings.HasPrefix(destination, "pl-"):
		in.DestinationPrefixListId = &destination
	case strings.Contains(destination, ":"):
		in.DestinationIpv6CidrBlock = &destination
	default:
		in.DestinationCidrBlock = &destination
	}
	return resource.Result{}, kit.Err(client(c.Cloud).DeleteRoute(ctx, in))
}

// liveRoute is the table's route to the destination, in the terms that declared uses.
func liveRoute(ctx context.Context, s *cloud.Session, tableID, destination string, declared route) (route, error) {
	table, err := describeTable(ctx, s, "route-table-id", tableID)
	if err != nil {
		return route{}, err
	}
	found, err := firstThat(table.Routes, func(r types.Route) bool {
		to := cmp.Or(r.DestinationCidrBlock, r.DestinationIpv6CidrBlock, r.DestinationPrefixListId)
		return network(aws.ToString(to)) == network(destination) && r.Origin != types.RouteOriginEnableVgwRoutePropagation
	})
	return routeFrom(found, tableID, destination, declared), err
}

func routeFrom(found types.Route, tableID, destination string, declared route) route {
	live := kit.Reshape[route](found)
	live.RouteTableId = &tableID
	live.DestinationCidrBlock = spelled(live.DestinationCidrBlock, &destination)
	live.DestinationIpv6CidrBlock = spelled(live.DestinationIpv6CidrBlock, &destination)
	// EC2 lists an endpoint as a gateway, and an instance together with its interface.
	if strings.HasPrefix(aws.ToString(live.GatewayId), "vpce-") && declared.GatewayId == nil {
		live.VpcEndpointId, live.GatewayId = live.GatewayId, nil
	}
	if declared.NetworkInterfaceId != nil {
		live.InstanceId = nil
	} else if live.InstanceId != nil {
		live.NetworkInterfaceId = nil
	}
	return live
}

// addedByAWS tells the routes that no template could declare: the local ones, those that a gateway
// or a route server propagates, and those of gateway endpoints and VPC Lattice.
func addedByAWS(r types.Route) bool {
	target := aws.ToString(r.GatewayId)
	ofGatewayEndpoint := r.DestinationPrefixListId != nil && strings.HasPrefix(target, "vpce-")
	return ofGatewayEndpoint || target == "VpcLattice" || cmp.Or(r.Origin, types.RouteOriginCreateRoute) != types.RouteOriginCreateRoute
}

func readRoute(ctx context.Context, c *kit.Call[route]) (resource.Result, error) {
	table, destination, err := splitRoute(c.ID)
	if err != nil {
		return resource.Result{}, err
	}
	live, err := liveRoute(ctx, c.Cloud, table, destination, c.New)
	return kit.Observed(routeResult(table, destination), live), err
}

func findRoute(ctx context.Context, c *kit.Call[route]) (resource.Result, error) {
	table, destination := aws.ToString(c.New.RouteTableId), c.New.destination()
	live, err := liveRoute(ctx, c.Cloud, table, destination, c.New)
	if err != nil {
		return resource.Result{}, err
	}
	result := routeResult(table, destination)
	result.Foreign = c.Probe || !kit.Holds(live, c.New)
	return result, nil
}
