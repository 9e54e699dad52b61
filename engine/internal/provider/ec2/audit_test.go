package ec2

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

func TestRealResponsesShowOnlyRealDrift(t *testing.T) {
	type answers = map[string]any
	const vpcFolder = "test_vpc_attributes"
	tables := providertest.Recorded[ec2.DescribeRouteTablesOutput](t, "ec2", "test_eni_private_subnet")
	providertest.RunReplays(t, Providers, providertest.Replay{
		Type: "AWS::EC2::VPC", ID: "vpc-f1516b97",
		Declared: `{"CidrBlock": "10.0.42.0/24", "Tags": [{"Key": "tagfancykey", "Value": "tagfanncyvalue"}, {"Key": "Name", "Value": "FancyTestVPC"}]}`,
		Answers: answers{
			"DescribeVpcs": providertest.Recorded[ec2.DescribeVpcsOutput](t, "ec2", "test_vpc_flow_log_s3_dest"),
			"DescribeVpcAttribute": func(_ *env, in any) any {
				if in.(*ec2.DescribeVpcAttributeInput).Attribute == types.VpcAttributeNameEnableDnsSupport {
					return providertest.Recorded[ec2.DescribeVpcAttributeOutput](t, "ec2", vpcFolder, 1)
				}
				return providertest.Recorded[ec2.DescribeVpcAttributeOutput](t, "ec2", vpcFolder)
			},
		},
		Otherwise: map[string]string{"EnableDnsHostnames": `true`, "Tags": ""},
	}, providertest.Replay{
		Type: "AWS::EC2::Subnet", ID: "subnet-efbcccb7",
		Declared: `{"VpcId": "vpc-d2d616b5", "CidrBlock": "172.31.16.0/20", "Tags": [{"Key": "Internal", "Value": "False"}, {"Key": "Name", "Value": ""}]}`,
		Answers: answers{
			"DescribeSubnets": providertest.Recorded[ec2.DescribeSubnetsOutput](t, "ec2", "test_timestream_influxdb_cluster_network_location"),
		},
		Otherwise: map[string]string{"MapPublicIpOnLaunch": `true`, "AvailabilityZone": `"us-east-1a"`},
	}, providertest.Replay{
		Type: "AWS::EC2::RouteTable", ID: "rtb-091022547181ef961", Declared: `{"VpcId": "vpc-003377c0084c5bcd5"}`,
		Answers: answers{"DescribeRouteTables": tables},
		Members: []string{"rtb-091022547181ef961|0.0.0.0/0", "rtbassoc-00f971f6b10bdd2dd"}, // not the local route, nor the two endpoints'
	}, providertest.Replay{
		Type: "AWS::EC2::RouteTable", ID: "rtb-0ec6756e539873794", Declared: `{"VpcId": "vpc-06a22444b7946ea01"}`,
		Answers:   answers{"DescribeRouteTables": providertest.Recorded[ec2.DescribeRouteTablesOutput](t, "ec2", "ec2_igw_subnet")},
		Otherwise: map[string]string{"Tags": `[{"Key": "a", "Value": "b"}]`},
	}, providertest.Replay{
		Type: "AWS::EC2::Route", ID: "rtb-309e3d5b|0.0.0.0/0",
		Declared:  `{"RouteTableId": "rtb-309e3d5b", "DestinationCidrBlock": "0.0.0.0/0", "GatewayId": "igw-3d9e3d56"}`,
		Answers:   answers{"DescribeRouteTables": providertest.Recorded[ec2.DescribeRouteTablesOutput](t, "ec2", "test_peer_miss_route_filter_not_found")},
		Otherwise: map[string]string{"GatewayId": `"igw-1"`},
	}, providertest.Replay{
		Type: "AWS::EC2::SubnetRouteTableAssociation", ID: "rtbassoc-00f971f6b10bdd2dd",
		Declared: `{"RouteTableId": "rtb-091022547181ef961", "SubnetId": "subnet-08f4d99d9fd07ee45"}`,
		Answers:  answers{"DescribeRouteTables": tables}, Otherwise: map[string]string{"RouteTableId": `"rtb-1"`},
	}, providertest.Replay{
		Type: "AWS::EC2::InternetGateway", ID: "igw-06504e6dde1dff527", Declared: `{"Tags": [{"Key": "Name", "Value": "sbx"}]}`,
		Answers: answers{
			"DescribeInternetGateways": providertest.Recorded[ec2.DescribeInternetGatewaysOutput](t, "ec2", "test_internet_gateway_delete_with_dependencies"),
		},
		Members: []string{"igw-06504e6dde1dff527|vpc-06fbfb0683669c546"}, Otherwise: map[string]string{"Tags": ""},
	}, providertest.Replay{
		Type: "AWS::EC2::EIP", ID: "107.20.239.31|eipalloc-02b147389a1522f9d", Declared: `{"InstanceId": "i-05fccf7da99ad47f7"}`,
		Answers:   answers{"DescribeAddresses": providertest.Recorded[ec2.DescribeAddressesOutput](t, "ec2", "test_address_disassociate")},
		Otherwise: map[string]string{"InstanceId": `"i-1"`},
	}, providertest.Replay{
		Type: "AWS::EC2::NatGateway", ID: "nat-0df07e596f7513ead",
		Declared:  `{"SubnetId": "subnet-0845061a295aef2b6", "AllocationId": "eipalloc-09782b698bb6a4eb0", "Tags": [{"Key": "Name", "Value": "us-west-2b"}]}`,
		Answers:   answers{"DescribeNatGateways": providertest.Recorded[ec2.DescribeNatGatewaysOutput](t, "ec2", "test_cross_az_nat_gateway_route_filter")},
		Otherwise: map[string]string{"Tags": ""},
	}, providertest.Replay{
		Type: "AWS::EC2::NetworkAclEntry", ID: "acl-6c9db915|100|false",
		Declared:  `{"NetworkAclId": "acl-6c9db915", "RuleNumber": 100, "Protocol": -1, "CidrBlock": "0.0.0.0/0", "RuleAction": "allow"}`,
		Answers:   answers{"DescribeNetworkAcls": providertest.Recorded[ec2.DescribeNetworkAclsOutput](t, "ec2", "test_network_acl_s3_missing")},
		Otherwise: map[string]string{"RuleAction": `"deny"`, "CidrBlock": `"10.0.0.0/8"`},
	})
}

func TestAnAuditListsATablesRoutesAndSubnets(t *testing.T) {
	e := providertest.New(t)
	withSubnet(e)
	table := add(e, "table", "RouteTable", `{"VpcId": "${vpc}"}`)
	add(e, "igw", "InternetGateway", `{}`)
	table.ExpectStrays(
		add(e, "route", "Route", `{"RouteTableId": "${table}", "DestinationCidrBlock": "0.0.0.0/0", "GatewayId": "${igw}"}`),
		add(e, "link", "SubnetRouteTableAssociation", `{"RouteTableId": "${table}", "SubnetId": "${subnet}"}`),
	)
}

func TestAnAuditListsAGatewaysAttachment(t *testing.T) {
	e := providertest.New(t)
	withVPC(e)
	add(e, "igw", "InternetGateway", `{}`).ExpectStrays(add(e, "link", "VPCGatewayAttachment", `{"VpcId": "${vpc}", "InternetGatewayId": "${igw}"}`))
}

func TestAnAuditSeesTheDefaultEgressRuleOnlyOnceItWasDisplaced(t *testing.T) {
	e := providertest.New(t)
	withVPC(e)
	group := add(e, "group", "SecurityGroup", `{"VpcId": "${vpc}", "GroupName": "${name}", "GroupDescription": "a"}`)
	group.Audit = true
	group.Expect(`{"SecurityGroupEgress": null}`)
	add(e, "rule", "SecurityGroupEgress", `{"GroupId": "${group}", "IpProtocol": "-1", "CidrIp": "10.0.0.0/8"}`)
	_, err := ruleSet{e.Cloud, group.ID}.authorize(e.Ctx, []rule{egress{traffic: traffic{IPProtocol: "-1", CidrIP: "0.0.0.0/0"}}.rule()}, nil)
	e.Check(err)
	group.Expect(`{"SecurityGroupEgress": [{"CidrIp": "10.0.0.0/8"}, {"CidrIp": "0.0.0.0/0"}]}`)
}

func TestARuleThatWasEditedByHandIsPutBack(t *testing.T) {
	const rest = `", "GroupId": "${group}", "IpProtocol": "tcp", "FromPort": 22, "ToPort": 22}`
	for name, groupRevertsFirst := range map[string]bool{"while it exists": false, "after its group has removed it": true} {
		t.Run(name, func(t *testing.T) {
			e := providertest.New(t)
			withVPC(e)
			group := add(e, "group", "SecurityGroup", `{"VpcId": "${vpc}", "GroupName": "${name}", "GroupDescription": "a"}`)
			edited := add(e, "rule", "SecurityGroupIngress", `{"CidrIp": "0.0.0.0/0`+rest)
			if groupRevertsFirst {
				e.Check(edited.Delete())
			}
			e.Check(edited.Update(`{"CidrIp": "10.0.0.0/8` + rest))
			edited.Expect(`{"CidrIp": "10.0.0.0/8"}`)
			group.Audit = true
			group.Expect(`{"SecurityGroupIngress": [{"CidrIp": "10.0.0.0/8"}]}`)
		})
	}
}
