package ec2

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

type vpc struct {
	CidrBlock          *string
	EnableDNSHostnames *bool `cfn:"EnableDnsHostnames"`
	EnableDNSSupport   *bool `cfn:"EnableDnsSupport"`
	InstanceTenancy    types.Tenancy
	Ipv4IpamPoolID     *string `cfn:"Ipv4IpamPoolId"`
	Ipv4NetmaskLength  *int32
	Tags               kit.Tags
}

var vpcs = tagged[vpc]{
	kind: types.ResourceTypeVpc, prefix: "vpc-", tags: func(p vpc) kit.Tags { return p.Tags },
	configure: configureVPC, read: readVPC,
	make: func(ctx context.Context, c *kit.Call[vpc], tags []types.TagSpecification) (resource.Result, error) {
		in := kit.Reshape[ec2.CreateVpcInput](c.New)
		in.TagSpecifications = tags
		out, err := client(c.Cloud).CreateVpc(ctx, &in)
		if err != nil {
			return resource.Result{}, err
		}
		return vpcResult(*out.Vpc), nil
	},
	remove: func(ctx context.Context, c *kit.Call[vpc]) (resource.Result, error) {
		return resource.Result{}, kit.Err(client(c.Cloud).DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: &c.ID}))
	},
}

func vpcResult(live types.Vpc) resource.Result {
	result := identified("VpcId", live.VpcId)
	if live.CidrBlock != nil {
		result.Attributes["CidrBlock"] = *live.CidrBlock
	}
	return result
}

func configureVPC(ctx context.Context, c *kit.Call[vpc]) (resource.Result, error) {
	api := client(c.Cloud)
	if was, now := cmp.Or(c.Old.InstanceTenancy, types.TenancyDefault), cmp.Or(c.New.InstanceTenancy, types.TenancyDefault); c.Previous != nil && was != now {
		if now != types.TenancyDefault {
			return resource.Result{}, resource.NotUpdatable("a VPC's InstanceTenancy can only be changed to default")
		}
		if _, err := api.ModifyVpcTenancy(ctx, &ec2.ModifyVpcTenancyInput{VpcId: &c.ID, InstanceTenancy: types.VpcTenancyDefault}); err != nil {
			return resource.Result{}, err
		}
	}
	// EC2 takes one attribute a call, and host names need DNS support.
	changes := []ec2.ModifyVpcAttributeInput{
		{EnableDnsSupport: toggled(c.Resend, c.Old.EnableDNSSupport, c.New.EnableDNSSupport, true)},
		{EnableDnsHostnames: toggled(c.Resend, c.Old.EnableDNSHostnames, c.New.EnableDNSHostnames, false)},
	}
	if !aws.ToBool(c.New.EnableDNSHostnames) {
		slices.Reverse(changes)
	}
	for _, in := range changes {
		if in.VpcId = &c.ID; cmp.Or(in.EnableDnsSupport, in.EnableDnsHostnames) != nil {
			if _, err := api.ModifyVpcAttribute(ctx, &in); err != nil {
				return resource.Result{}, err
			}
		}
	}
	if c.Attributes["DefaultSecurityGroup"] != nil {
		return resource.Result{}, nil
	}
	// The CDK asks for this one with nearly every VPC, and a whole read is five calls.
	group, err := groupNamed(ctx, c.Cloud, c.ID, "default")
	if err != nil {
		return resource.Result{}, err
	}
	return identified("DefaultSecurityGroup", group.GroupId), nil
}

func readVPC(ctx context.Context, c *kit.Call[vpc]) (resource.Result, error) {
	api := client(c.Cloud)
	out, err := api.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{VpcIds: []string{c.ID}})
	if err != nil {
		return resource.Result{}, err
	}
	live, err := first(out.Vpcs)
	if err != nil {
		return resource.Result{}, err
	}
	support, err := api.DescribeVpcAttribute(ctx, &ec2.DescribeVpcAttributeInput{VpcId: &c.ID, Attribute: types.VpcAttributeNameEnableDnsSupport})
	if err != nil {
		return resource.Result{}, err
	}
	names, err := api.DescribeVpcAttribute(ctx, &ec2.DescribeVpcAttributeInput{VpcId: &c.ID, Attribute: types.VpcAttributeNameEnableDnsHostnames})
	if err != nil {
		return resource.Result{}, err
	}
	result := kit.Observed(vpcResult(live), vpc{
		CidrBlock: spelled(live.CidrBlock, c.New.CidrBlock), InstanceTenancy: live.InstanceTenancy, Tags: tagMap(live.Tags),
		EnableDNSSupport:   cmp.Or(support.EnableDnsSupport, &types.AttributeBooleanValue{}).Value,
		EnableDNSHostnames: cmp.Or(names.EnableDnsHostnames, &types.AttributeBooleanValue{}).Value,
	})
	if c.Audit { // the remaining calls are only for attributes
		result.Unread = c.DeclaredOf("Ipv4IpamPoolId", "Ipv4NetmaskLength")
		return result, nil
	}
	// Both defaults are absent from a VPC that another account shares.
	if group, err := groupNamed(ctx, c.Cloud, c.ID, "default"); err == nil {
		result.Attributes["DefaultSecurityGroup"] = aws.ToString(group.GroupId)
	} else if !cloud.Missing(err) {
		return resource.Result{}, err
	}
	if acl, err := describeACL(ctx, c.Cloud, "vpc-id", c.ID, "default", "true"); err == nil {
		result.Attributes["DefaultNetworkAcl"] = aws.ToString(acl.NetworkAclId)
	} else if !cloud.Missing(err) {
		return resource.Result{}, err
	}
	v4, v6 := []any{}, []any{}
	for _, block := range live.CidrBlockAssociationSet {
		if block.CidrBlockState == nil || attached(block.CidrBlockState.State) {
			v4 = append(v4, aws.ToString(block.AssociationId))
		}
	}
	for _, block := range live.Ipv6CidrBlockAssociationSet {
		if block.Ipv6CidrBlockState == nil || attached(block.Ipv6CidrBlockState.State) {
			v6 = append(v6, aws.ToString(block.Ipv6CidrBlock))
		}
	}
	result.Attributes["CidrBlockAssociations"], result.Attributes["Ipv6CidrBlocks"] = v4, v6
	return result, nil
}

// attached tells a CIDR block in use from the past ones that EC2 still lists.
func attached[State ~string](state State) bool {
	return !slices.Contains([]State{"disassociating", "disassociated", "failing", "failed"}, state)
}
