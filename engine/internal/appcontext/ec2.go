package appcontext

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/value"
)

func ec2Of(s *cloud.Session) *ec2.Client { return cloud.Client(s, ec2.NewFromConfig) }

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

func findZones(ctx context.Context, s *cloud.Session, _ query) ([]string, error) {
	out, err := ec2Of(s).DescribeAvailabilityZones(ctx, nil)
	if err != nil {
		return nil, err
	}
	names := []string{}
	for _, zone := range out.AvailabilityZones {
		if zone.State == types.AvailabilityZoneStateAvailable {
			names = append(names, aws.ToString(zone.ZoneName))
		}
	}
	return names, nil
}

type endpointQuery struct {
	query
	ServiceName string
}

func findEndpointZones(ctx context.Context, s *cloud.Session, q endpointQuery) ([]string, error) {
	out, err := ec2Of(s).DescribeVpcEndpointServices(ctx, &ec2.DescribeVpcEndpointServicesInput{ServiceNames: []string{q.ServiceName}})
	if err != nil || len(out.ServiceDetails) == 0 {
		return []string{}, err
	}
	return list(out.ServiceDetails[0].AvailabilityZones), nil
}

type imageQuery struct {
	Owners  []string
	Filters map[string][]string
}

// findImage gives the newest one that matches.
func findImage(ctx context.Context, s *cloud.Session, q imageQuery) (string, error) {
	in := &ec2.DescribeImagesInput{Owners: q.Owners}
	for _, name := range value.Keys(q.Filters) {
		in.Filters = append(in.Filters, filter(name, q.Filters[name]...))
	}
	images, err := gather(ctx, ec2.NewDescribeImagesPaginator(ec2Of(s), in), func(p *ec2.DescribeImagesOutput) []types.Image { return p.Images })
	if err != nil {
		return "", err
	}
	if len(images) == 0 {
		return "", errors.New("no AMI matches the search")
	}
	newest := slices.MaxFunc(images, func(a, b types.Image) int { return createdAt(a).Compare(createdAt(b)) })
	return aws.ToString(newest.ImageId), nil
}

func createdAt(image types.Image) time.Time {
	at, _ := time.Parse(time.RFC3339, aws.ToString(image.CreationDate)) // one without a date is the oldest
	return at
}

type securityGroupQuery struct{ SecurityGroupID, SecurityGroupName, VpcID string }

type securityGroup struct {
	ID               string `json:"securityGroupId"`
	AllowAllOutbound bool   `json:"allowAllOutbound"`
}

func findSecurityGroup(ctx context.Context, s *cloud.Session, q securityGroupQuery) (securityGroup, error) {
	if (q.SecurityGroupID == "") == (q.SecurityGroupName == "") {
		return securityGroup{}, errors.New("it takes either securityGroupId or securityGroupName")
	}
	in := &ec2.DescribeSecurityGroupsInput{}
	if q.SecurityGroupID != "" {
		in.GroupIds = []string{q.SecurityGroupID}
	} else {
		in.Filters = append(in.Filters, filter("group-name", q.SecurityGroupName))
	}
	if q.VpcID != "" {
		in.Filters = append(in.Filters, filter("vpc-id", q.VpcID))
	}
	groups, err := gather(ctx, ec2.NewDescribeSecurityGroupsPaginator(ec2Of(s), in),
		func(p *ec2.DescribeSecurityGroupsOutput) []types.SecurityGroup { return p.SecurityGroups })
	if cloud.IgnoreMissing(err) != nil {
		return securityGroup{}, err
	}
	group, err := only(groups, "security groups")
	return securityGroup{aws.ToString(group.GroupId), allowsAllOutbound(group)}, err
}

// allowsAllOutbound holds only for both versions of IP together.
func allowsAllOutbound(group types.SecurityGroup) bool {
	var v4, v6 bool
	for _, rule := range group.IpPermissionsEgress {
		if aws.ToString(rule.IpProtocol) != "-1" {
			continue
		}
		v4 = v4 || slices.ContainsFunc(rule.IpRanges, func(r types.IpRange) bool { return aws.ToString(r.CidrIp) == everywhere })
		v6 = v6 || slices.ContainsFunc(rule.Ipv6Ranges, func(r types.Ipv6Range) bool { return aws.ToString(r.CidrIpv6) == "::/0" })
	}
	return v4 && v6
}
