package lookup

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// inventory has the attributes that a rule can read of each resource of one type, by id.
type inventory map[string]map[string]string

func (all inventory) add(id *string, tags []types.Tag, attributes map[string]string) {
	for _, tag := range tags {
		attributes[template.TagAttribute+aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	all[aws.ToString(id)] = attributes
}

// Query reads a tag that a resource lacks as empty.
func (a onAWS) Query(region string, q template.Query) (plan.Found, error) {
	all, err := once(a.world, "inventory "+region+" "+q.Type+" "+q.Attribute, func() (inventory, error) {
		return listInventory(a.world.ctx, cloud.Client(a.world.Cloud.In(region), ec2.NewFromConfig), q)
	})
	if err != nil {
		return plan.Found{}, fault.New(fault.RuleUnchecked, "Allow EC2's Describe calls.", "the values of %s in %s cannot be listed: %v", q.Type, region, err)
	}
	ids := q.IDs
	if ids == nil {
		ids = value.Keys(all)
	}
	values := []any{}
	for _, id := range ids {
		attributes, exists := all[id]
		switch {
		case !exists:
			return plan.Found{}, fault.New(fault.InvalidParameter, "Pass an id of this account and region.", "%s has no %s %q", region, q.Type, id)
		case q.Attribute == "":
			values = append(values, id)
		default:
			values = append(values, attributes[q.Attribute])
		}
	}
	return plan.Found{Value: values}, nil
}

func listInventory(ctx context.Context, client *ec2.Client, q template.Query) (inventory, error) {
	switch q.Type {
	case template.SubnetType:
		return listSubnets(ctx, client)
	case template.SecurityGroupType:
		return listSecurityGroups(ctx, client)
	}
	vpcs, err := listVPCs(ctx, client)
	if err != nil || q.Attribute == "" || strings.HasPrefix(q.Attribute, template.TagAttribute) {
		return vpcs, err
	}
	return vpcs, addDefaults(ctx, client, vpcs)
}

// pageSize is the most that each of these calls allows. Without one, EC2 tries to answer in one page, and may time out.
const pageSize = int32(1000)

func listSubnets(ctx context.Context, client *ec2.Client) (inventory, error) {
	all := inventory{}
	for pages := ec2.NewDescribeSubnetsPaginator(client, &ec2.DescribeSubnetsInput{MaxResults: new(pageSize)}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, s := range page.Subnets {
			all.add(s.SubnetId, s.Tags, map[string]string{"VpcId": aws.ToString(s.VpcId), "AvailabilityZone": aws.ToString(s.AvailabilityZone)})
		}
	}
	return all, nil
}

func listSecurityGroups(ctx context.Context, client *ec2.Client, filters ...types.Filter) (inventory, error) {
	all, in := inventory{}, &ec2.DescribeSecurityGroupsInput{Filters: filters, MaxResults: new(pageSize)}
	for pages := ec2.NewDescribeSecurityGroupsPaginator(client, in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, group := range page.SecurityGroups {
			all.add(group.GroupId, group.Tags, map[string]string{"VpcId": aws.ToString(group.VpcId)})
		}
	}
	return all, nil
}

func listVPCs(ctx context.Context, client *ec2.Client) (inventory, error) {
	all := inventory{}
	for pages := ec2.NewDescribeVpcsPaginator(client, &ec2.DescribeVpcsInput{MaxResults: new(pageSize)}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, vpc := range page.Vpcs {
			all.add(vpc.VpcId, vpc.Tags, map[string]string{})
		}
	}
	return all, nil
}

// addDefaults notes each VPC's default security group and network ACL.
func addDefaults(ctx context.Context, client *ec2.Client, vpcs inventory) error {
	groups, err := listSecurityGroups(ctx, client, types.Filter{Name: new("group-name"), Values: []string{"default"}})
	if err != nil {
		return err
	}
	for id, group := range groups {
		if vpc := vpcs[group["VpcId"]]; vpc != nil {
			vpc["DefaultSecurityGroup"] = id
		}
	}
	in := &ec2.DescribeNetworkAclsInput{Filters: []types.Filter{{Name: new("default"), Values: []string{"true"}}}, MaxResults: new(pageSize)}
	for pages := ec2.NewDescribeNetworkAclsPaginator(client, in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, acl := range page.NetworkAcls {
			if vpc := vpcs[aws.ToString(acl.VpcId)]; vpc != nil {
				vpc["DefaultNetworkAcl"] = aws.ToString(acl.NetworkAclId)
			}
		}
	}
	return nil
}
