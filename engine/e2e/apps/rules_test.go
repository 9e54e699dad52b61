package apps

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/events"
)

func TestOnMotoRulesLookUpWhatTheAccountHolds(t *testing.T) {
	r := rig.New(t, rig.OnMoto(t))
	client, team := cloud.Client(r.Cloud, ec2.NewFromConfig), rig.Unique()
	network := func(tags ...types.Tag) (vpc, subnet string) {
		in := &ec2.CreateVpcInput{CidrBlock: new("10.3.0.0/16")}
		if tags != nil {
			in.TagSpecifications = []types.TagSpecification{{ResourceType: types.ResourceTypeVpc, Tags: tags}}
		}
		vpc = *rig.Must(client.CreateVpc(t.Context(), in)).Vpc.VpcId
		return vpc, *rig.Must(client.CreateSubnet(t.Context(), &ec2.CreateSubnetInput{VpcId: &vpc, CidrBlock: new("10.3.0.0/24")})).Subnet.SubnetId
	}
	vpc, inside := network(types.Tag{Key: new("Team"), Value: &team})
	_, outside := network()
	groups := rig.Must(client.DescribeSecurityGroups(t.Context(), &ec2.DescribeSecurityGroupsInput{
		Filters: []types.Filter{{Name: new("vpc-id"), Values: []string{vpc}}},
	}))
	acls := rig.Must(client.DescribeNetworkAcls(t.Context(), &ec2.DescribeNetworkAclsInput{
		Filters: []types.Filter{{Name: new("vpc-id"), Values: []string{vpc}}},
	}))

	const sameVPC = `{"Fn::EachMemberEquals": [{"Fn::ValueOf": ["Subnets", "VpcId"]}, {"Ref": "Vpc"}]}`
	equals := func(attribute, want string) string {
		return fmt.Sprintf(`{"Fn::Equals": [{"Fn::ValueOf": ["Vpc", %q]}, %q]}`, attribute, want)
	}
	for _, c := range []struct{ assertion, subnets, code string }{
		{sameVPC, inside, ""},
		{sameVPC, inside + "," + outside, "RULE_FAILED"},
		{sameVPC, "subnet-0123456789abcdef0", "INVALID_PARAMETER"},
		{equals("Tags.Team", team), inside, ""},
		{equals("Tags.Absent", team), inside, "RULE_FAILED"},
		{equals("DefaultSecurityGroup", *groups.SecurityGroups[0].GroupId), inside, ""},
		{equals("DefaultNetworkAcl", *acls.NetworkAcls[0].NetworkAclId), inside, ""},
		{equals("CidrBlock", ""), inside, "INVALID_TEMPLATE"},
		{`{"Fn::EachMemberIn": [{"Ref": "Subnets"}, {"Fn::RefAll": "AWS::EC2::Subnet::Id"}]}`, inside + "," + outside, ""},
		{`{"Fn::Contains": [{"Fn::ValueOfAll": ["AWS::EC2::VPC::Id", "Tags.Team"]}, "` + team + `"]}`, inside, ""},
		{`{"Fn::EachMemberEquals": [{"Fn::ValueOfAll": ["AWS::EC2::VPC::Id", "Tags.Team"]}, "` + team + `"]}`, inside, "RULE_FAILED"},
	} {
		app := rig.App(stack("App", probe(team, ref("Vpc")),
			parameter("Vpc", `"Type": "AWS::EC2::VPC::Id"`), parameter("Subnets", `"Type": "List<AWS::EC2::Subnet::Id>"`),
			member{"Rules", `"Rule": {"Assertions": [{"Assert": ` + c.assertion + `}]}`}))
		t.Log(c.assertion, c.subnets)
		run := r.Direct(app, events.Request{Parameters: events.Pairs{"Vpc": vpc, "Subnets": c.subnets}})
		if c.code == "" {
			r.Succeeded(run)
		} else {
			r.Failed(run, c.code)
		}
	}
	holds(r, map[string]string{team: vpc})
}
