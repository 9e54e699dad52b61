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
	"github.com/stackrun/stackrun/engine/internal/value"
)

type gateway struct{ Tags kit.Tags }

var gateways = tagged[gateway]{
	kind: types.ResourceTypeInternetGateway, prefix: "igw-", tags: func(p gateway) kit.Tags { return p.Tags },
	make: func(ctx context.Context, c *kit.Call[gateway], tags []types.TagSpecification) (resource.Result, error) {
		out, err := client(c.Cloud).CreateInternetGateway(ctx, &ec2.CreateInternetGatewayInput{TagSpecifications: tags})
		if err != nil {
			return resource.Result{}, err
		}
		return identified("InternetGatewayId", out.InternetGateway.InternetGatewayId), nil
	},
	remove: func(ctx context.Context, c *kit.Call[gateway]) (resource.Result, error) {
		return resource.Result{}, kit.Err(client(c.Cloud).DeleteInternetGateway(ctx, &ec2.DeleteInternetGatewayInput{InternetGatewayId: &c.ID}))
	},
	read: func(ctx context.Context, c *kit.Call[gateway]) (resource.Result, error) {
		live, err := describeGateway(ctx, c.Cloud, "internet-gateway-id", c.ID)
		result := kit.Observed(identified("InternetGatewayId", &c.ID), gateway{tagMap(live.Tags)})
		if c.Audit {
			result.Members = gatewayMembers(c.ID, live)
		}
		return result, err
	},
}

func gatewayMembers(id string, live types.InternetGateway) []resource.Member {
	var members []resource.Member
	for _, link := range live.Attachments {
		if link.State != types.AttachmentStatusDetaching && link.State != types.AttachmentStatusDetached {
			a := attachment{id, aws.ToString(link.VpcId)}
			members = append(members, resource.Member{Type: "AWS::EC2::VPCGatewayAttachment", ID: a.result().ID, Properties: kit.Unbind(a)})
		}
	}
	return members
}

func describeGateway(ctx context.Context, s *cloud.Session, filter ...string) (types.InternetGateway, error) {
	out, err := client(s).DescribeInternetGateways(ctx, &ec2.DescribeInternetGatewaysInput{Filters: where(filter...)})
	if err != nil {
		return types.InternetGateway{}, err
	}
	return first(out.InternetGateways)
}

type attachment struct {
	GatewayID string `cfn:"InternetGatewayId"`
	VpcID     string `cfn:"VpcId"`
}

var attachments = kit.Spec[attachment]{
	Create: patient(attach), Update: patient(swapGateway),
	Delete: func(ctx context.Context, c *kit.Call[attachment]) (resource.Result, error) {
		recorded, err := recordedAttachment(ctx, c)
		if err != nil {
			return resource.Result{}, err
		}
		return whenUnmapped(ctx, c.Request, recorded.VpcID, recorded.detach(ctx, c.Cloud))
	},
	Read: func(ctx context.Context, c *kit.Call[attachment]) (resource.Result, error) {
		recorded, err := recordedAttachment(ctx, c)
		if err != nil {
			return resource.Result{}, err
		}
		_, err = describeGateway(ctx, c.Cloud, "internet-gateway-id", recorded.GatewayID, "attachment.vpc-id", recorded.VpcID)
		return kit.Observed(recorded.result(), recorded), err
	},
	Find: func(ctx context.Context, c *kit.Call[attachment]) (resource.Result, error) {
		live, err := attachmentOf(ctx, c.Cloud, c.New.VpcID)
		result := live.result()
		result.Foreign = err == nil && (c.Probe || live != c.New)
		return result, err
	},
}

func (a attachment) result() resource.Result {
	return resource.Result{ID: a.GatewayID + "|" + a.VpcID, Attributes: value.Object{"AttachmentType": "IGW", "Id": "IGW|" + a.VpcID}}
}

func attachmentOf(ctx context.Context, s *cloud.Session, vpc string) (attachment, error) {
	live, err := describeGateway(ctx, s, "attachment.vpc-id", vpc)
	return attachment{aws.ToString(live.InternetGatewayId), vpc}, err
}

// recordedAttachment also takes CloudFormation's id, which does not name the gateway.
func recordedAttachment(ctx context.Context, c *kit.Call[attachment]) (attachment, error) {
	gateway, vpc, _ := strings.Cut(c.ID, "|")
	if gateway == "IGW" && strings.HasPrefix(c.New.GatewayID, "igw-") {
		gateway = c.New.GatewayID
	}
	switch {
	case !strings.HasPrefix(vpc, "vpc-") || gateway != "IGW" && !strings.HasPrefix(gateway, "igw-"):
		return attachment{}, resource.Unaddressable("an attachment's id is <internetGatewayId>|<vpcId>, not %q", c.ID)
	case gateway == "IGW":
		return attachmentOf(ctx, c.Cloud, vpc)
	}
	return attachment{gateway, vpc}, nil
}

func attach(ctx context.Context, c *kit.Call[attachment]) (resource.Result, error) {
	if _, err := client(c.Cloud).AttachInternetGateway(ctx, &ec2.AttachInternetGatewayInput{InternetGatewayId: &c.New.GatewayID, VpcId: &c.New.VpcID}); err != nil {
		return resource.Result{}, err
	}
	return c.New.result(), nil
}

func (a attachment) detach(ctx context.Context, s *cloud.Session) error {
	_, err := client(s).DetachInternetGateway(ctx, &ec2.DetachInternetGatewayInput{InternetGatewayId: &a.GatewayID, VpcId: &a.VpcID})
	if cloud.Code(err) == "Gateway.NotAttached" {
		return resource.ErrNotFound
	}
	return err
}

func swapGateway(ctx context.Context, c *kit.Call[attachment]) (resource.Result, error) {
	live, err := attachmentOf(ctx, c.Cloud, c.New.VpcID)
	if live == c.New {
		return live.result(), err
	}
	if live == c.Old {
		err = live.detach(ctx, c.Cloud)
	}
	if cloud.IgnoreMissing(err) != nil {
		return whenUnmapped(ctx, c.Request, c.New.VpcID, err)
	}
	return attach(ctx, c)
}
