package ec2

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

type natGateway struct {
	AllocationID     *string `cfn:"AllocationId"`
	ConnectivityType types.ConnectivityType
	PrivateIPAddress *string `cfn:"PrivateIpAddress"`
	SubnetID         *string `cfn:"SubnetId"`
	Tags             kit.Tags
}

var natGateways = tagged[natGateway]{
	kind: types.ResourceTypeNatgateway, prefix: "nat-", tags: func(p natGateway) kit.Tags { return p.Tags },
	configure: awaitNAT, remove: deleteNAT, read: readNAT,
	make: func(ctx context.Context, c *kit.Call[natGateway], tags []types.TagSpecification) (resource.Result, error) {
		in := kit.Reshape[ec2.CreateNatGatewayInput](c.New)
		in.ClientToken, in.TagSpecifications = clientToken(c.Request), tags
		out, err := client(c.Cloud).CreateNatGateway(ctx, &in)
		if err != nil {
			return resource.Result{}, err
		}
		return natResult(*out.NatGateway), nil
	},
}

func primaryAddress(live types.NatGateway) types.NatGatewayAddress {
	primary, _ := firstThat(live.NatGatewayAddresses, func(a types.NatGatewayAddress) bool { return a.IsPrimary == nil || *a.IsPrimary })
	return primary
}

func natResult(live types.NatGateway) resource.Result {
	result := identified("NatGatewayId", live.NatGatewayId)
	if eni := primaryAddress(live).NetworkInterfaceId; eni != nil {
		result.Attributes["EniId"] = *eni
	}
	return result
}

func describeNAT(ctx context.Context, s *cloud.Session, id string) (types.NatGateway, error) {
	out, err := client(s).DescribeNatGateways(ctx, &ec2.DescribeNatGatewaysInput{NatGatewayIds: []string{id}})
	if err != nil {
		return types.NatGateway{}, err
	}
	return first(out.NatGateways)
}

func awaitNAT(ctx context.Context, c *kit.Call[natGateway]) (resource.Result, error) {
	// A create that is being finished may have failed meanwhile, so it is looked at even with NoWait.
	if !c.Resend && (c.NoWait || c.Previous != nil) {
		return resource.Result{}, nil
	}
	live, err := describeNAT(ctx, c.Cloud, c.ID)
	switch pending := live.State == types.NatGatewayStatePending; {
	case err != nil:
		return resource.Result{}, err
	case live.State == types.NatGatewayStateAvailable || pending && c.NoWait:
		return natResult(live), nil
	case pending:
		return wait(resource.Result{}, 0)
	}
	return resource.Result{}, fault.New(fault.ResourceFailed, "Correct the cause and deploy again.", "the NAT gateway %s is in state %s: %s",
		c.ID, live.State, cmp.Or(aws.ToString(live.FailureMessage), aws.ToString(live.FailureCode), "EC2 gives no reason"))
}

// deleteNAT waits even with NoWait: the address and the subnet cannot go before it has.
func deleteNAT(ctx context.Context, c *kit.Call[natGateway]) (resource.Result, error) {
	live, err := describeNAT(ctx, c.Cloud, c.ID)
	if err != nil || live.State == types.NatGatewayStateDeleted {
		return resource.Result{}, err
	}
	if c.Handle == "" && live.State != types.NatGatewayStateDeleting {
		if _, err := client(c.Cloud).DeleteNatGateway(ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: &c.ID}); err != nil {
			return resource.Result{}, err
		}
	}
	if live.State == types.NatGatewayStateFailed { // it holds nothing, and may keep that state until EC2 drops it
		return resource.Result{}, nil
	}
	return wait(resource.Result{}, 0)
}

func readNAT(ctx context.Context, c *kit.Call[natGateway]) (resource.Result, error) {
	live, err := describeNAT(ctx, c.Cloud, c.ID)
	if err == nil && live.State != types.NatGatewayStatePending && live.State != types.NatGatewayStateAvailable {
		err = resource.ErrNotFound
	}
	props, primary := kit.Reshape[natGateway](live), primaryAddress(live)
	props.AllocationID, props.PrivateIPAddress = primary.AllocationId, primary.PrivateIp
	return kit.Observed(natResult(live), props), err
}
