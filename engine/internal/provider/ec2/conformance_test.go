package ec2

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

type (
	env      = providertest.Env
	prop     = providertest.Prop
	wire     = providertest.Wire
	testCase = providertest.Case
)

func TestConformance(t *testing.T) {
	var cases []testCase
	for _, some := range [][]testCase{vpcCases(), subnetCases(), gatewayCases(), routeCases(), groupCases(), aclCases()} {
		cases = append(cases, some...)
	}
	providertest.RunWithReverts(t, Providers, cases...)
}

// add makes a resource and names its id.
func add(e *env, variable, kind, props string) *providertest.Resource {
	e.T.Helper()
	r := e.Create(Providers, "AWS::EC2::"+kind, props)
	e.Set(variable, r.ID)
	return r
}

func text(e *env, variable string) *string { return new(e.Expand("${" + variable + "}")) }

func withVPC(e *env) { add(e, "vpc", "VPC", `{"CidrBlock": "10.0.0.0/16"}`) }

func withSubnet(e *env) {
	withVPC(e)
	add(e, "subnet", "Subnet", `{"VpcId": "${vpc}", "CidrBlock": "10.0.1.0/24"}`)
}

func withInstances(e *env) {
	withSubnet(e)
	out, err := client(e.Cloud).RunInstances(e.Ctx, &ec2.RunInstancesInput{
		ImageId: new("ami-12c6146b"), MinCount: new(int32(2)), MaxCount: new(int32(2)), SubnetId: text(e, "subnet"),
	})
	e.Check(err)
	e.Set("a", out.Instances[0].InstanceId)
	e.Set("b", out.Instances[1].InstanceId)
}

func withPrefixList(e *env) {
	out, err := client(e.Cloud).CreateManagedPrefixList(e.Ctx, &ec2.CreateManagedPrefixListInput{
		PrefixListName: &e.Name, AddressFamily: new("IPv4"), MaxEntries: new(int32(1)),
	})
	e.Check(err)
	e.Set("list", out.PrefixList.PrefixListId)
}

func vpcCases() []testCase {
	return []testCase{{
		Type: "AWS::EC2::VPC", Base: `{"CidrBlock": "10.0.0.0/16"}`, Calls: 2, Gaps: []string{"VpcEncryptionControl"},
		Attributes: `{"VpcId": "${id}", "CidrBlock": "10.0.0.0/16", "DefaultSecurityGroup": "*"}`,
		Props: []prop{
			{Name: "EnableDnsSupport", A: `true`, B: `"false"`, Default: `true`},
			{Name: "EnableDnsHostnames", A: `"true"`, B: `false`, Default: `false`},
			providertest.Tags,
		},
	}, {
		Type: "AWS::EC2::VPC", Variant: "from a pool", Base: `{"CidrBlock": "10.0.0.0/16", "InstanceTenancy": "dedicated"}`,
		Props: []prop{
			prop{Name: "Ipv4IpamPoolId", A: `"ipam-pool-0123"`}.Sent("CreateVpc", ""),
			prop{Name: "Ipv4NetmaskLength", A: `16`}.Sent("CreateVpc", ""),
		},
	}}
}

func subnetCases() []testCase {
	const modify = "ModifySubnetAttribute "
	return []testCase{{
		Type: "AWS::EC2::Subnet", Setup: withVPC, Calls: 1,
		Base:       `{"VpcId": "${vpc}", "CidrBlock": "10.0.1.0/24", "AvailabilityZone": "${region}b"}`,
		Attributes: `{"SubnetId": "${id}", "VpcId": "${vpc}", "CidrBlock": "10.0.1.0/24", "AvailabilityZone": "${region}b"}`,
		Props: []prop{
			{Name: "MapPublicIpOnLaunch", A: `false`, B: `"true"`, Default: `false`},
			{Name: "EnableDns64", A: `false`, B: `"true"`, Wire: &wire{
				A: `CreateSubnet`, B: modify + `{"EnableDns64": {"Value": true}}`, Removed: modify + `{"EnableDns64": {"Value": false}}`,
			}},
			{Name: "EnableLniAtDeviceIndex", A: `1`, B: `2`, Wire: &wire{
				A: modify + `{"EnableLniAtDeviceIndex": 1}`, B: modify + `{"EnableLniAtDeviceIndex": 2}`,
				Removed: modify + `{"DisableLniAtDeviceIndex": {"Value": true}}`,
			}},
			{
				Name: "PrivateDnsNameOptionsOnLaunch", A: `{"EnableResourceNameDnsARecord": true}`, B: `{"HostnameType": "resource-name"}`,
				Wire: &wire{
					A:       modify + `{"EnableResourceNameDnsARecordOnLaunch": {"Value": true}}`,
					B:       modify + `{"EnableResourceNameDnsARecordOnLaunch": {"Value": false}}`,
					Removed: modify + `{"PrivateDnsHostnameTypeOnLaunch": "ip-name"}`,
				},
			},
			providertest.Tags,
		},
	}, {
		Type: "AWS::EC2::Subnet", Variant: "IPv6", Setup: withVPC,
		Base: `{"VpcId": "${vpc}", "CidrBlock": "10.0.1.0/24", "Ipv6CidrBlock": "2001:db8:1::/64", "AvailabilityZoneId": "use1-az1"}`,
		Stubs: map[string]any{"DescribeSubnets": func(e *env, in any) any {
			out, err := ec2.NewFromConfig(e.Direct()).DescribeSubnets(e.Ctx, in.(*ec2.DescribeSubnetsInput))
			if err == nil && len(out.Subnets) > 0 { // moto turns this on with the other
				out.Subnets[0].MapPublicIpOnLaunch = new(false)
			}
			return providertest.Answer(out, err)
		}},
		Props: []prop{
			{Name: "AssignIpv6AddressOnCreation", A: `false`, B: `"true"`, Default: `false`},
			prop{Name: "Ipv6Native", A: `false`}.Sent("CreateSubnet", ""), // the SDK cannot parse moto's answer to true
		},
	}, {
		Type: "AWS::EC2::Subnet", Variant: "from pools", Setup: withVPC, Base: `{"VpcId": "${vpc}", "CidrBlock": "10.0.1.0/24"}`,
		Props: []prop{
			prop{Name: "Ipv4IpamPoolId", A: `"ipam-pool-04"`}.Sent("CreateSubnet", ""),
			prop{Name: "Ipv4NetmaskLength", A: `24`}.Sent("CreateSubnet", ""),
			prop{Name: "Ipv6IpamPoolId", A: `"ipam-pool-06"`}.Sent("CreateSubnet", ""),
			prop{Name: "Ipv6NetmaskLength", A: `64`}.Sent("CreateSubnet", ""),
			prop{Name: "OutpostArn", A: `"arn:aws:outposts:${region}:${account}:outpost/op-01"`}.Sent("CreateSubnet", ""),
		},
	}}
}

func gatewayCases() []testCase {
	return []testCase{{
		Type: "AWS::EC2::InternetGateway", Calls: 1, Attributes: `{"InternetGatewayId": "${id}"}`, Props: []prop{providertest.Tags},
	}, {
		Type: "AWS::EC2::VPCGatewayAttachment", Named: true, Calls: 1, Base: `{"VpcId": "${vpc}"}`, ID: "${a}|${vpc}", Gaps: []string{"VpnGatewayId"},
		Setup: func(e *env) {
			withVPC(e)
			add(e, "a", "InternetGateway", `{}`)
			add(e, "b", "InternetGateway", `{}`)
		},
		Props: []prop{{Name: "InternetGatewayId", A: `"${a}"`, B: `"${b}"`, Required: true}},
	}, {
		Type: "AWS::EC2::EIP", Calls: 1, Base: `{"Domain": "vpc"}`, Attributes: `{"PublicIp": "*", "AllocationId": "*"}`, Gaps: []string{"TransferAddress"},
		Props: []prop{
			prop{Name: "IpamPoolId", A: `"ipam-pool-01"`}.Sent("AllocateAddress", ""),
			prop{Name: "NetworkBorderGroup", A: `"${region}"`}.Sent("AllocateAddress", ""),
			prop{Name: "PublicIpv4Pool", A: `"ipv4pool-ec2-01"`}.Sent("AllocateAddress", ""),
			providertest.Tags,
		},
	}, {
		Type: "AWS::EC2::EIP", Variant: "on an instance", Setup: withInstances,
		Props: []prop{{Name: "InstanceId", A: `"${a}"`, B: `"${b}"`}},
	}, {
		Type: "AWS::EC2::EIP", Variant: "recovered", Props: []prop{prop{Name: "Address", A: `"192.0.2.7"`}.Sent("AllocateAddress", "")},
	}, {
		Type: "AWS::EC2::NatGateway", Calls: 2, Base: `{"SubnetId": "${subnet}", "AllocationId": "${address}", "ConnectivityType": "public"}`,
		Attributes: `{"NatGatewayId": "${id}"}`,
		Setup: func(e *env) {
			withSubnet(e)
			e.Set("address", add(e, "eip", "EIP", `{}`).Attributes["AllocationId"])
		},
		Props: []prop{prop{Name: "PrivateIpAddress", A: `"10.0.1.9"`}.Sent("CreateNatGateway", ""), providertest.Tags},
		Gaps: []string{
			"AvailabilityMode", "AvailabilityZoneAddresses", "MaxDrainDurationSeconds", "SecondaryAllocationIds",
			"SecondaryPrivateIpAddressCount", "SecondaryPrivateIpAddresses", "VpcId",
		},
	}}
}

func withTable(e *env) {
	withSubnet(e)
	add(e, "table", "RouteTable", `{"VpcId": "${vpc}"}`)
}

// routeTo varies a route between two targets of one kind.
func routeTo(destination, property string, target func(e *env, api *ec2.Client) *string) testCase {
	return testCase{
		Type: "AWS::EC2::Route", Variant: property, Named: true, Calls: 1, Base: `{"RouteTableId": "${table}", ` + destination + `}`,
		Props: []prop{{Name: property, A: `"${a}"`, B: `"${b}"`, Required: true}},
		Setup: func(e *env) {
			withTable(e)
			withPrefixList(e)
			e.Set("a", target(e, client(e.Cloud)))
			e.Set("b", target(e, client(e.Cloud)))
		},
	}
}

// routeToDropped is for a target that moto does not keep, so its answer gets it added.
func routeToDropped(property, a, b string, fill func(*types.Route)) testCase {
	return testCase{
		Type: "AWS::EC2::Route", Variant: property, Named: true, Base: `{"RouteTableId": "${table}", "DestinationCidrBlock": "0.0.0.0/0"}`,
		Props: []prop{prop{Name: property, A: `"` + a + `"`, B: `"` + b + `"`, Required: true}.Sent("CreateRoute", "ReplaceRoute")},
		Setup: func(e *env) {
			withTable(e)
			moto := client(providertest.New(e.T).Cloud)
			e.Stub("CreateRoute", func(e *env, in any) any {
				plain := *in.(*ec2.CreateRouteInput)
				plain.VpcEndpointId = nil
				out, err := moto.CreateRoute(e.Ctx, &plain)
				e.Check(err)
				return out
			})
			e.Stub("DescribeRouteTables", func(e *env, in any) any {
				out, err := moto.DescribeRouteTables(e.Ctx, in.(*ec2.DescribeRouteTablesInput))
				e.Check(err)
				for i := range out.RouteTables[0].Routes {
					fill(&out.RouteTables[0].Routes[i])
				}
				return out
			})
		},
	}
}

func routeCases() []testCase {
	const v4, v6 = `"DestinationCidrBlock": "0.0.0.0/0"`, `"DestinationIpv6CidrBlock": "::/0"`
	internet := func(e *env, _ *ec2.Client) *string { return &add(e, "igw", "InternetGateway", `{}`).ID }
	plain, listed := routeTo(v4, "GatewayId", internet), routeTo(`"DestinationPrefixListId": "${list}"`, "GatewayId", internet)
	plain.ID, plain.Attributes, listed.Variant = "${table}|0.0.0.0/0", `{"CidrBlock": "0.0.0.0/0"}`, "to a prefix list"
	return []testCase{
		{
			Type: "AWS::EC2::RouteTable", Setup: withVPC, Calls: 1, Base: `{"VpcId": "${vpc}"}`,
			Attributes: `{"RouteTableId": "${id}"}`, Props: []prop{providertest.Tags},
		},
		{
			Type: "AWS::EC2::SubnetRouteTableAssociation", Named: true, Calls: 1, Base: `{"SubnetId": "${subnet}"}`, Attributes: `{"Id": "${id}"}`,
			Setup: func(e *env) {
				withTable(e)
				add(e, "other", "RouteTable", `{"VpcId": "${vpc}"}`)
			},
			Props: []prop{{Name: "RouteTableId", A: `"${table}"`, B: `"${other}"`, Required: true}},
		},
		plain, listed,
		routeTo(v4, "NatGatewayId", func(e *env, _ *ec2.Client) *string {
			return &add(e, "nat", "NatGateway", `{"SubnetId": "${subnet}", "ConnectivityType": "private"}`).ID
		}),
		routeTo(v6, "EgressOnlyInternetGatewayId", func(e *env, api *ec2.Client) *string {
			out, err := api.CreateEgressOnlyInternetGateway(e.Ctx, &ec2.CreateEgressOnlyInternetGatewayInput{VpcId: text(e, "vpc")})
			e.Check(err)
			return out.EgressOnlyInternetGateway.EgressOnlyInternetGatewayId
		}),
		routeTo(v4, "TransitGatewayId", func(e *env, api *ec2.Client) *string {
			out, err := api.CreateTransitGateway(e.Ctx, &ec2.CreateTransitGatewayInput{})
			e.Check(err)
			return out.TransitGateway.TransitGatewayId
		}),
		routeTo(v4, "NetworkInterfaceId", func(e *env, api *ec2.Client) *string {
			out, err := api.CreateNetworkInterface(e.Ctx, &ec2.CreateNetworkInterfaceInput{SubnetId: text(e, "subnet")})
			e.Check(err)
			return out.NetworkInterface.NetworkInterfaceId
		}),
		routeTo(v4, "InstanceId", func(e *env, api *ec2.Client) *string {
			out, err := api.RunInstances(e.Ctx, &ec2.RunInstancesInput{
				ImageId: new("ami-12c6146b"), MinCount: aws.Int32(1), MaxCount: aws.Int32(1), SubnetId: text(e, "subnet"),
			})
			e.Check(err)
			return out.Instances[0].InstanceId
		}),
		routeTo(v4, "VpcPeeringConnectionId", func(e *env, api *ec2.Client) *string {
			peer := add(e, "peer", "VPC", `{"CidrBlock": "10.1.0.0/16"}`)
			out, err := api.CreateVpcPeeringConnection(e.Ctx, &ec2.CreateVpcPeeringConnectionInput{VpcId: text(e, "vpc"), PeerVpcId: &peer.ID})
			e.Check(err)
			return out.VpcPeeringConnection.VpcPeeringConnectionId
		}),
		routeToDropped("CarrierGatewayId", "cagw-01", "cagw-02", func(r *types.Route) { r.CarrierGatewayId = new("cagw-01") }),
		routeToDropped("LocalGatewayId", "lgw-01", "lgw-02", func(r *types.Route) { r.LocalGatewayId = new("lgw-01") }),
		routeToDropped("VpcEndpointId", "vpce-01", "vpce-02", func(r *types.Route) { r.GatewayId = new("vpce-01") }),
		routeToDropped("CoreNetworkArn", "arn:core/1", "arn:core/2", func(r *types.Route) { r.CoreNetworkArn = new("arn:core/1") }),
		routeToDropped("OdbNetworkArn", "arn:odb/1", "arn:odb/2", func(r *types.Route) { r.OdbNetworkArn = new("arn:odb/1") }),
	}
}

func withGroups(e *env) {
	withVPC(e)
	withPrefixList(e)
	add(e, "group", "SecurityGroup", `{"VpcId": "${vpc}", "GroupName": "${name}-own", "GroupDescription": "own"}`)
	add(e, "peer", "SecurityGroup", `{"VpcId": "${vpc}", "GroupName": "${name}-peer", "GroupDescription": "peer"}`)
}

func groupCases() []testCase {
	const https = `"IpProtocol": "tcp", "FromPort": 443, "ToPort": 443`
	separate := func(direction, variant, peer string, gaps ...string) testCase {
		// moto never removes a description, and keeps one only beside a CIDR block.
		description := prop{Name: "Description", A: `"a"`, B: `"b"`, Required: true}
		if list := map[string]string{"prefix list": "PrefixListIds", "group": "UserIdGroupPairs"}[variant]; list != "" {
			request := func(operation, text string) string {
				return operation + direction + ` {"GroupId": "${group}", "IpPermissions": [{"` + list + `": [{"Description": ` + text + `}]}]}`
			}
			const relabel = "UpdateSecurityGroupRuleDescriptions"
			description.Required = false
			description.Wire = &wire{A: request("AuthorizeSecurityGroup", `"a"`), B: request(relabel, `"b"`), Removed: request(relabel, "null")}
		}
		return testCase{
			Type: "AWS::EC2::SecurityGroup" + direction, Variant: variant, Named: true, Setup: withGroups, Gaps: gaps,
			Base: `{"GroupId": "${group}", ` + https + `, ` + peer + `}`, Attributes: `{"Id": "*"}`,
			Props: []prop{description},
		}
	}
	return []testCase{
		{
			Type: "AWS::EC2::SecurityGroup", Named: true, Setup: withGroups, Calls: 1,
			Base: `{"VpcId": "${vpc}", "GroupName": "${name}", "GroupDescription": "a"}`, Attributes: `{"GroupId": "${id}", "VpcId": "${vpc}"}`,
			Props: []prop{
				{
					Name: "SecurityGroupIngress",
					A:    `[{` + https + `, "CidrIp": "10.0.0.0/8", "Description": "a"}, {"IpProtocol": "-1", "SourceSecurityGroupId": "${peer}"}]`,
					B:    `[{` + https + `, "CidrIp": "10.0.0.0/8", "Description": "b"}, {"IpProtocol": "6", "FromPort": "80", "ToPort": "80", "CidrIpv6": "::/0"}]`,
				},
				{
					Name: "SecurityGroupEgress",
					A:    `[{"IpProtocol": "icmp", "FromPort": 252, "ToPort": 86, "CidrIp": "255.255.255.255/32", "Description": "Disallow all traffic"}]`,
					B:    `[{"IpProtocol": "-1", "CidrIp": "0.0.0.0/0", "Description": "all"}, {` + https + `, "DestinationPrefixListId": "${list}"}]`,
				},
				providertest.Tags,
			},
		},
		separate("Ingress", "IPv4", `"CidrIp": "10.0.0.0/8"`, "GroupName", "SourceSecurityGroupName"),
		separate("Ingress", "IPv6", `"CidrIpv6": "::/0"`),
		separate("Ingress", "prefix list", `"SourcePrefixListId": "${list}"`),
		separate("Ingress", "group", `"SourceSecurityGroupId": "${peer}", "SourceSecurityGroupOwnerId": "${account}"`),
		separate("Egress", "IPv4", `"CidrIp": "10.0.0.0/8"`),
		separate("Egress", "IPv6", `"CidrIpv6": "::/0"`),
		separate("Egress", "prefix list", `"DestinationPrefixListId": "${list}"`),
		separate("Egress", "group", `"DestinationSecurityGroupId": "${peer}"`),
	}
}

func aclCases() []testCase {
	setup := func(e *env) {
		withVPC(e)
		out, err := client(e.Cloud).CreateNetworkAcl(e.Ctx, &ec2.CreateNetworkAclInput{VpcId: text(e, "vpc")})
		e.Check(err)
		e.Set("acl", out.NetworkAcl.NetworkAclId)
	}
	stubs := map[string]any{"DeleteNetworkAclEntry": providertest.Once()}
	showICMP := func(e *env) { // moto's answer lacks it
		setup(e)
		moto := client(providertest.New(e.T).Cloud)
		e.Stub("DescribeNetworkAcls", func(e *env, in any) any {
			out, err := moto.DescribeNetworkAcls(e.Ctx, in.(*ec2.DescribeNetworkAclsInput))
			e.Check(err)
			for i := range out.NetworkAcls[0].Entries {
				out.NetworkAcls[0].Entries[i].IcmpTypeCode = &types.IcmpTypeCode{Type: new(int32(128)), Code: new(int32(1))}
			}
			return out
		})
	}
	return []testCase{{
		Type: "AWS::EC2::NetworkAclEntry", Named: true, Setup: setup, Stubs: stubs, Calls: 1, ID: "${acl}|100|false",
		Base: `{"NetworkAclId": "${acl}", "RuleNumber": 100}`,
		Props: []prop{
			{Name: "CidrBlock", A: `"10.0.0.0/8"`, B: `"10.1.0.0/16"`, Required: true},
			{Name: "Protocol", A: `6`, B: `"17"`, Required: true},
			{Name: "RuleAction", A: `"allow"`, B: `"deny"`, Required: true},
			{Name: "PortRange", A: `{"From": 80, "To": 81}`, B: `{"From": "443", "To": "443"}`, Required: true},
		},
	}, {
		Type: "AWS::EC2::NetworkAclEntry", Variant: "ICMPv6", Named: true, Setup: showICMP, Stubs: stubs, ID: "${acl}|7|true",
		Base: `{"NetworkAclId": "${acl}", "RuleNumber": "7", "Egress": "true", "Protocol": 58, "RuleAction": "allow"}`,
		Props: []prop{
			{Name: "Ipv6CidrBlock", A: `"::/0"`, B: `"2001:db8::/32"`, Required: true},
			{Name: "Icmp", A: `{"Type": 128, "Code": 1}`, B: `{"Type": -1, "Code": -1}`, Required: true, Wire: &wire{
				A: `CreateNetworkAclEntry {"IcmpTypeCode": {"Type": 128, "Code": 1}}`, B: `ReplaceNetworkAclEntry {"IcmpTypeCode": {"Type": -1, "Code": -1}}`,
			}},
		},
	}}
}
