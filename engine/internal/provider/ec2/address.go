package ec2

import (
	"cmp"
	"context"
	"net/netip"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type address struct {
	Address            *string
	Domain             types.DomainType
	InstanceID         *string `cfn:"InstanceId"`
	IpamPoolID         *string `cfn:"IpamPoolId"`
	NetworkBorderGroup *string
	PublicIpv4Pool     *string
	Tags               kit.Tags
}

var addresses = func() kit.Spec[address] {
	spec := tagged[address]{
		kind: types.ResourceTypeElasticIp, prefix: "eipalloc-", tags: func(p address) kit.Tags { return p.Tags },
		ec2ID: allocationID, make: allocateAddress, configure: configureAddress, remove: releaseAddress, read: readAddress,
	}.spec()
	spec.Read = readAddress // an import may give the public address alone
	return spec
}()

func allocationID(stored string) string { return stored[strings.LastIndex(stored, "|")+1:] }

func addressResult(ip, allocation *string) resource.Result {
	return resource.Result{
		ID:         aws.ToString(ip) + "|" + aws.ToString(allocation),
		Attributes: value.Object{"PublicIp": aws.ToString(ip), "AllocationId": aws.ToString(allocation)},
	}
}

func allocateAddress(ctx context.Context, c *kit.Call[address], tags []types.TagSpecification) (resource.Result, error) {
	in := kit.Reshape[ec2.AllocateAddressInput](c.New)
	in.Domain, in.TagSpecifications = types.DomainTypeVpc, tags // "standard" ended with EC2-Classic
	out, err := client(c.Cloud).AllocateAddress(ctx, &in)
	if err != nil {
		return resource.Result{}, err
	}
	return addressResult(cmp.Or(out.PublicIp, out.CarrierIp), out.AllocationId), nil
}

func configureAddress(ctx context.Context, c *kit.Call[address]) (resource.Result, error) {
	pool := func(p address) string { return cmp.Or(aws.ToString(p.PublicIpv4Pool), "amazon") }
	switch {
	case c.Previous != nil && pool(c.Old) != pool(c.New):
		return resource.Result{}, resource.NotUpdatable("an address cannot move to another PublicIpv4Pool")
	case !c.Changed("InstanceId"):
		return resource.Result{}, nil
	case aws.ToString(c.New.InstanceID) == "":
		return resource.Result{}, disassociate(ctx, c)
	}
	_, err := client(c.Cloud).AssociateAddress(ctx, &ec2.AssociateAddressInput{
		AllocationId: new(allocationID(c.ID)), InstanceId: c.New.InstanceID, AllowReassociation: new(true),
	})
	if code := cloud.Code(err); (code == "IncorrectInstanceState" || code == "InvalidInstanceID") && c.Now.Sub(c.Started) < 4*lag {
		return wait(resource.Result{}, 3*time.Second) // the instance is still starting
	}
	return resource.Result{}, err
}

func disassociate(ctx context.Context, c *kit.Call[address]) error {
	live, err := describeAddress(ctx, c.Cloud, c.ID)
	if err != nil || aws.ToString(live.InstanceId) == "" {
		return err
	}
	return cloud.IgnoreMissing(kit.Err(client(c.Cloud).DisassociateAddress(ctx, &ec2.DisassociateAddressInput{AssociationId: live.AssociationId})))
}

func releaseAddress(ctx context.Context, c *kit.Call[address]) (resource.Result, error) {
	if c.New.InstanceID != nil {
		if err := disassociate(ctx, c); err != nil {
			return resource.Result{}, err
		}
	}
	_, err := client(c.Cloud).ReleaseAddress(ctx, &ec2.ReleaseAddressInput{AllocationId: new(allocationID(c.ID)), NetworkBorderGroup: c.New.NetworkBorderGroup})
	// EC2 answers with either while a deleted NAT gateway or load balancer still has it.
	if code := cloud.Code(err); (code == "InvalidIPAddress.InUse" || code == "AuthFailure") && c.Now.Sub(c.Started) < 4*lag {
		return wait(resource.Result{}, 5*time.Second)
	}
	return resource.Result{}, err
}

func describeAddress(ctx context.Context, s *cloud.Session, id string) (types.Address, error) {
	in := &ec2.DescribeAddressesInput{AllocationIds: []string{allocationID(id)}}
	if _, err := netip.ParseAddr(id); err == nil {
		in = &ec2.DescribeAddressesInput{PublicIps: []string{id}}
	} else if err := addressable(allocationID(id), "eipalloc-"); err != nil {
		return types.Address{}, err
	}
	out, err := client(s).DescribeAddresses(ctx, in)
	if err != nil {
		return types.Address{}, err
	}
	return first(out.Addresses)
}

func readAddress(ctx context.Context, c *kit.Call[address]) (resource.Result, error) {
	live, err := describeAddress(ctx, c.Cloud, c.ID)
	props := kit.Reshape[address](live)
	props.Domain = cmp.Or(c.New.Domain, live.Domain) // both values mean the same
	if aws.ToString(props.InstanceID) == "" {
		props.InstanceID = nil
	}
	result := addressResult(cmp.Or(live.PublicIp, live.CarrierIp), live.AllocationId)
	if c.Audit {
		result.Unread = c.DeclaredOf("IpamPoolId")
		if c.New.Address != nil {
			props.Address = live.PublicIp
		}
	}
	return kit.Observed(result, props), err
}
