package ec2

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type subnet struct {
	AssignIpv6AddressOnCreation   *bool
	AvailabilityZone              *string
	AvailabilityZoneID            *string `cfn:"AvailabilityZoneId"`
	CidrBlock                     *string
	EnableDNS64                   *bool `cfn:"EnableDns64"`
	EnableLniAtDeviceIndex        *int32
	Ipv4IpamPoolID                *string `cfn:"Ipv4IpamPoolId"`
	Ipv4NetmaskLength             *int32
	Ipv6CidrBlock                 *string
	Ipv6IpamPoolID                *string `cfn:"Ipv6IpamPoolId"`
	Ipv6Native                    *bool
	Ipv6NetmaskLength             *int32
	MapPublicIPOnLaunch           *bool `cfn:"MapPublicIpOnLaunch"`
	OutpostArn                    *string
	PrivateDNSNameOptionsOnLaunch types.PrivateDnsNameOptionsOnLaunch `cfn:"PrivateDnsNameOptionsOnLaunch"`
	Tags                          kit.Tags
	VpcID                         *string `cfn:"VpcId"`
}

var subnets = tagged[subnet]{
	kind: types.ResourceTypeSubnet, prefix: "subnet-", tags: func(p subnet) kit.Tags { return p.Tags },
	configure: configureSubnet, read: readSubnet,
	make: func(ctx context.Context, c *kit.Call[subnet], tags []types.TagSpecification) (resource.Result, error) {
		in := kit.Reshape[ec2.CreateSubnetInput](c.New)
		in.TagSpecifications = tags
		out, err := client(c.Cloud).CreateSubnet(ctx, &in)
		if err != nil {
			return resource.Result{}, err
		}
		return subnetResult(*out.Subnet), nil
	},
	remove: func(ctx context.Context, c *kit.Call[subnet]) (resource.Result, error) {
		return whenReleased(ctx, c.Request, "subnet-id", kit.Err(client(c.Cloud).DeleteSubnet(ctx, &ec2.DeleteSubnetInput{SubnetId: &c.ID})))
	},
}

func subnetResult(live types.Subnet) resource.Result {
	result := identified("SubnetId", live.SubnetId)
	maps.Copy(result.Attributes, kit.Unbind(types.Subnet{
		AvailabilityZone: live.AvailabilityZone, AvailabilityZoneId: live.AvailabilityZoneId, CidrBlock: live.CidrBlock,
		VpcId: live.VpcId, OutpostArn: live.OutpostArn, BlockPublicAccessStates: live.BlockPublicAccessStates,
	}))
	return result
}

func configureSubnet(ctx context.Context, c *kit.Call[subnet]) (resource.Result, error) {
	api := client(c.Cloud)
	var result resource.Result
	var block types.SubnetIpv6CidrBlockAssociation
	if c.Changed("Ipv6CidrBlock") {
		live, err := describeSubnet(ctx, c.Cloud, c.ID)
		if err != nil {
			return result, err
		}
		block, result.Attributes = ipv6Block(live), value.Object{"Ipv6CidrBlocks": []any{}}
		if c.New.Ipv6CidrBlock != nil {
			result.Attributes["Ipv6CidrBlocks"] = []any{*c.New.Ipv6CidrBlock}
			if ready, err := associateIpv6(ctx, c, block); err != nil {
				return result, err
			} else if !ready {
				return wait(result, time.Second)
			}
		}
	}
	for _, in := range subnetChanges(c) {
		if in == (ec2.ModifySubnetAttributeInput{}) {
			continue
		}
		in.SubnetId = &c.ID
		if _, err := api.ModifySubnetAttribute(ctx, &in); err != nil {
			return result, err
		}
	}
	if c.New.Ipv6CidrBlock == nil && block.AssociationId != nil { // last, as the settings above needed it
		return result, kit.Err(api.DisassociateSubnetCidrBlock(ctx, &ec2.DisassociateSubnetCidrBlockInput{AssociationId: block.AssociationId}))
	}
	return result, nil
}

// associateIpv6 reports whether the subnet has its block, and asks for it if not.
func associateIpv6(ctx context.Context, c *kit.Call[subnet], block types.SubnetIpv6CidrBlockAssociation) (bool, error) {
	switch {
	case block.AssociationId != nil:
		return block.Ipv6CidrBlockState.State != types.SubnetCidrBlockStateCodeAssociating, nil
	case c.Handle != "" && c.Now.Sub(c.Started) > 4*lag:
		return false, fault.New(fault.ResourceFailed, "Check that the block lies within the VPC's and is free, then deploy again.",
			"EC2 did not associate %s with %s", *c.New.Ipv6CidrBlock, c.ID)
	}
	return false, kit.Err(client(c.Cloud).AssociateSubnetCidrBlock(ctx, &ec2.AssociateSubnetCidrBlockInput{SubnetId: &c.ID, Ipv6CidrBlock: c.New.Ipv6CidrBlock}))
}

// subnetChanges is a request for each setting, as EC2 takes only one a call. Those with
// nothing to change are empty.
func subnetChanges(c *kit.Call[subnet]) []ec2.ModifySubnetAttributeInput {
	native, hostnames := aws.ToBool(c.New.Ipv6Native), types.HostnameTypeIpName
	if native {
		hostnames = types.HostnameTypeResourceName
	}
	was, now := c.Old.PrivateDNSNameOptionsOnLaunch, c.New.PrivateDNSNameOptionsOnLaunch
	var naming, lni ec2.ModifySubnetAttributeInput
	if cmp.Or(was.HostnameType, hostnames) != cmp.Or(now.HostnameType, hostnames) || c.Resend && now.HostnameType != "" {
		naming.PrivateDnsHostnameTypeOnLaunch = cmp.Or(now.HostnameType, hostnames)
	}
	if c.Removed("EnableLniAtDeviceIndex") {
		lni.DisableLniAtDeviceIndex = &types.AttributeBooleanValue{Value: new(true)}
	} else if c.Changed("EnableLniAtDeviceIndex") {
		lni.EnableLniAtDeviceIndex = c.New.EnableLniAtDeviceIndex
	}
	return []ec2.ModifySubnetAttributeInput{
		{MapPublicIpOnLaunch: toggled(c.Resend, c.Old.MapPublicIPOnLaunch, c.New.MapPublicIPOnLaunch, false)},
		{AssignIpv6AddressOnCreation: toggled(c.Resend, c.Old.AssignIpv6AddressOnCreation, c.New.AssignIpv6AddressOnCreation, native)},
		{EnableDns64: toggled(c.Resend, c.Old.EnableDNS64, c.New.EnableDNS64, false)},
		{EnableResourceNameDnsARecordOnLaunch: toggled(c.Resend, was.EnableResourceNameDnsARecord, now.EnableResourceNameDnsARecord, false)},
		{EnableResourceNameDnsAAAARecordOnLaunch: toggled(c.Resend, was.EnableResourceNameDnsAAAARecord, now.EnableResourceNameDnsAAAARecord, native)},
		naming, lni,
	}
}

// ipv6Block is the subnet's one IPv6 block, or zero.
func ipv6Block(live types.Subnet) types.SubnetIpv6CidrBlockAssociation {
	block, _ := firstThat(live.Ipv6CidrBlockAssociationSet, func(b types.SubnetIpv6CidrBlockAssociation) bool {
		return b.Ipv6CidrBlockState != nil && attached(b.Ipv6CidrBlockState.State)
	})
	return block
}

func describeSubnet(ctx context.Context, s *cloud.Session, id string) (types.Subnet, error) {
	out, err := client(s).DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{SubnetIds: []string{id}})
	if err != nil {
		return types.Subnet{}, err
	}
	return first(out.Subnets)
}

func readSubnet(ctx context.Context, c *kit.Call[subnet]) (resource.Result, error) {
	live, err := describeSubnet(ctx, c.Cloud, c.ID)
	if err != nil {
		return resource.Result{}, err
	}
	result, props := subnetResult(live), kit.Reshape[subnet](live)
	props.CidrBlock, props.Ipv6CidrBlock = spelled(live.CidrBlock, c.New.CidrBlock), spelled(ipv6Block(live).Ipv6CidrBlock, c.New.Ipv6CidrBlock)
	result.Attributes["Ipv6CidrBlocks"] = []any{}
	if props.Ipv6CidrBlock != nil {
		result.Attributes["Ipv6CidrBlocks"] = []any{*props.Ipv6CidrBlock}
	}
	if c.Audit { // the remaining call is only for an attribute
		return auditSubnet(c, result, props), nil
	}
	acl, err := describeACL(ctx, c.Cloud, "association.subnet-id", c.ID)
	for _, link := range acl.Associations {
		if aws.ToString(link.SubnetId) == c.ID {
			result.Attributes["NetworkAclAssociationId"] = aws.ToString(link.NetworkAclAssociationId)
		}
	}
	return kit.Observed(result, props), cloud.IgnoreMissing(err)
}

func auditSubnet(c *kit.Call[subnet], result resource.Result, live subnet) resource.Result {
	if c.New.Ipv6CidrBlock == nil && c.New.Ipv6IpamPoolID != nil { // the pool chose it
		live.Ipv6CidrBlock = nil
	}
	if aws.ToBool(live.Ipv6Native) { // it has defaults of its own
		names, declared := &live.PrivateDNSNameOptionsOnLaunch, c.New.PrivateDNSNameOptionsOnLaunch
		live.AssignIpv6AddressOnCreation = kit.UnlessDefault(live.AssignIpv6AddressOnCreation, c.New.AssignIpv6AddressOnCreation, true)
		names.EnableResourceNameDnsAAAARecord = kit.UnlessDefault(names.EnableResourceNameDnsAAAARecord, declared.EnableResourceNameDnsAAAARecord, true)
		if declared.HostnameType == "" && names.HostnameType == types.HostnameTypeResourceName {
			names.HostnameType = ""
		}
	}
	result.Unread = c.DeclaredOf("Ipv4IpamPoolId", "Ipv4NetmaskLength", "Ipv6IpamPoolId", "Ipv6NetmaskLength")
	return kit.Observed(result, live)
}
