package realistic

import (
	"slices"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/events"
)

// functionBehindNAT has the DependsOn that the CDK writes, and an interface that shares the function's security group.
func functionBehindNAT() []string {
	inVPC, afterRoute := `"VpcId": `+scene.Ref("Vpc"), scene.After("Route")
	return []string{
		scene.Resource("Vpc", "EC2::VPC", `"CidrBlock": "10.0.0.0/16"`),
		scene.Resource("Subnet", "EC2::Subnet", inVPC+`, "CidrBlock": "10.0.0.0/24"`),
		scene.Resource("Routes", "EC2::RouteTable", inVPC),
		scene.Resource("Nat", "EC2::NatGateway", `"ConnectivityType": "private", "SubnetId": `+scene.Ref("Subnet")),
		scene.Resource("Route", "EC2::Route", `"DestinationCidrBlock": "0.0.0.0/0", "RouteTableId": `+scene.Ref("Routes")+`, "NatGatewayId": `+scene.Ref("Nat")),
		scene.Resource("Group", "EC2::SecurityGroup", inVPC+`, "GroupDescription": "x"`, afterRoute),
		scene.Resource("Other", "EC2::NetworkInterface", `"SubnetId": `+scene.Ref("Subnet")+`, "GroupSet": [`+scene.Ref("Group")+`]`),
		scene.Role("Role"),
		scene.Resource("Fn", "Lambda::Function", `"Code": {"ZipFile": "x"}, "Handler": "index.handler", "Runtime": "python3.12", "Role": `+
			scene.Att("Role", "Arn")+`, "VpcConfig": {"SubnetIds": [`+scene.Ref("Subnet")+`], "SecurityGroupIds": [`+scene.Ref("Group")+`]}`, afterRoute),
	}
}

// D26, D27
func TestAFunctionAndItsNATGatewayComeAndGoSideBySide(t *testing.T) {
	s := scene.New(t, rig.Realistic(1))
	deployed := s.Up(functionBehindNAT()...)
	if !operationOf(deployed, "Fn").Started.Before(operationOf(deployed, "Nat").Ended) {
		t.Error("the function waited for the gateway")
	}
	if operationOf(deployed, "Other").Started.Before(operationOf(deployed, "Route").Ended) {
		t.Error("what shares the function's security group did not wait for the route")
	}
	function, route := s.Of("Fn"), s.Of("Route")

	destroyed := s.With(events.Request{Command: events.Destroy}, functionBehindNAT()...)
	if !operationOf(destroyed, "Nat").Started.Before(operationOf(destroyed, "Fn").Ended) {
		t.Error("the gateway's delete waited for the function's interfaces")
	}
	if operationOf(destroyed, "Role").Started.Before(operationOf(destroyed, "Fn").Ended) {
		t.Error("the role went while Lambda needed it to release the interfaces")
	}
	calls := s.Calls()
	functionGoes := slices.IndexFunc(calls, scene.Match("lambda DELETE"))
	if routeGoes := slices.IndexFunc(calls, scene.Match("DeleteResource", "EC2::Route\"")); functionGoes < 0 || routeGoes < functionGoes {
		t.Errorf("the function was deleted by call %d, and its route by call %d", functionGoes, routeGoes)
	}
	scene.Is(s, "something is left", s.Exists(function) || s.Exists(route), false)
}
