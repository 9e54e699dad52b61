package appcontext

import (
	"context"
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
)

type balancerQuery struct {
	query
	LoadBalancerArn  string
	LoadBalancerType types.LoadBalancerTypeEnum
	LoadBalancerTags []struct{ Key, Value string }
}

func (q balancerQuery) isOpen() bool { return q.LoadBalancerArn == "" && q.LoadBalancerTags == nil }

type balancer struct {
	ARN            string   `json:"loadBalancerArn"`
	HostedZone     string   `json:"loadBalancerCanonicalHostedZoneId"`
	DNSName        string   `json:"loadBalancerDnsName"`
	VPC            string   `json:"vpcId"`
	SecurityGroups []string `json:"securityGroupIds"`
	AddressType    string   `json:"ipAddressType"`
}

func findBalancer(ctx context.Context, s *cloud.Session, q balancerQuery) (balancer, error) {
	if q.isOpen() {
		return balancer{}, errors.New("it needs loadBalancerArn or loadBalancerTags")
	}
	matches, err := q.matches(ctx, cloud.Client(s, elb.NewFromConfig))
	if err != nil {
		return balancer{}, err
	}
	found, err := only(matches, "load balancers")
	addressType := "dualstack"
	if found.IpAddressType == types.IpAddressTypeIpv4 {
		addressType = "ipv4"
	}
	return balancer{
		ARN: aws.ToString(found.LoadBalancerArn), HostedZone: aws.ToString(found.CanonicalHostedZoneId), DNSName: aws.ToString(found.DNSName),
		VPC: aws.ToString(found.VpcId), SecurityGroups: list(found.SecurityGroups), AddressType: addressType,
	}, err
}

func (q balancerQuery) matches(ctx context.Context, client *elb.Client) ([]types.LoadBalancer, error) {
	in := &elb.DescribeLoadBalancersInput{}
	if q.LoadBalancerArn != "" {
		in.LoadBalancerArns = []string{q.LoadBalancerArn}
	}
	all, err := gather(ctx, elb.NewDescribeLoadBalancersPaginator(client, in),
		func(p *elb.DescribeLoadBalancersOutput) []types.LoadBalancer { return p.LoadBalancers })
	all = slices.DeleteFunc(all, func(b types.LoadBalancer) bool { return b.Type != q.LoadBalancerType })
	if err != nil || len(q.LoadBalancerTags) == 0 {
		return all, cloud.IgnoreMissing(err)
	}
	tags, err := tagsOf(ctx, client, all)
	return slices.DeleteFunc(all, func(b types.LoadBalancer) bool { return !q.isAmong(tags[aws.ToString(b.LoadBalancerArn)]) }), err
}

func (q balancerQuery) isAmong(tags []types.Tag) bool {
	for _, wanted := range q.LoadBalancerTags {
		isWanted := func(tag types.Tag) bool {
			return aws.ToString(tag.Key) == wanted.Key && aws.ToString(tag.Value) == wanted.Value
		}
		if !slices.ContainsFunc(tags, isWanted) {
			return false
		}
	}
	return true
}

// tagsOf gives the tags by ARN.
func tagsOf(ctx context.Context, client *elb.Client, balancers []types.LoadBalancer) (map[string][]types.Tag, error) {
	const mostPerCall = 20
	tags := map[string][]types.Tag{}
	for some := range slices.Chunk(balancers, mostPerCall) {
		in := &elb.DescribeTagsInput{}
		for _, b := range some {
			in.ResourceArns = append(in.ResourceArns, aws.ToString(b.LoadBalancerArn))
		}
		out, err := client.DescribeTags(ctx, in)
		if err != nil {
			return nil, err
		}
		for _, described := range out.TagDescriptions {
			tags[aws.ToString(described.ResourceArn)] = described.Tags
		}
	}
	return tags, nil
}

type listenerQuery struct {
	balancerQuery
	ListenerArn      string
	ListenerPort     int32
	ListenerProtocol types.ProtocolEnum
}

type listener struct {
	ARN            string   `json:"listenerArn"`
	Port           int32    `json:"listenerPort"`
	SecurityGroups []string `json:"securityGroupIds"`
}

func findListener(ctx context.Context, s *cloud.Session, q listenerQuery) (listener, error) {
	client := cloud.Client(s, elb.NewFromConfig)
	if q.ListenerArn != "" {
		named, err := listeners(ctx, client, &elb.DescribeListenersInput{ListenerArns: []string{q.ListenerArn}})
		if cloud.IgnoreMissing(err) != nil {
			return listener{}, err
		}
		one, err := only(named, "listeners")
		if err != nil {
			return listener{}, err
		}
		q.LoadBalancerArn = aws.ToString(one.LoadBalancerArn)
	}
	if q.isOpen() {
		return listener{}, errors.New("it needs listenerArn, loadBalancerArn or loadBalancerTags")
	}
	balancers, err := q.matches(ctx, client)
	if err != nil {
		return listener{}, err
	}
	if len(balancers) == 0 {
		return listener{}, errors.New("no load balancers match, so no listener does")
	}
	var matches []listener
	for _, b := range balancers {
		all, err := listeners(ctx, client, &elb.DescribeListenersInput{LoadBalancerArn: b.LoadBalancerArn})
		if err != nil {
			return listener{}, err
		}
		for _, l := range all {
			if q.fits(l) {
				matches = append(matches, listener{aws.ToString(l.ListenerArn), aws.ToInt32(l.Port), list(b.SecurityGroups)})
			}
		}
	}
	return only(matches, "listeners")
}

// fits lets an ARN outrank the port and the protocol.
func (q listenerQuery) fits(l types.Listener) bool {
	if q.ListenerArn != "" {
		return aws.ToString(l.ListenerArn) == q.ListenerArn
	}
	return (q.ListenerPort == 0 || aws.ToInt32(l.Port) == q.ListenerPort) && (q.ListenerProtocol == "" || l.Protocol == q.ListenerProtocol)
}

func listeners(ctx context.Context, client *elb.Client, in *elb.DescribeListenersInput) ([]types.Listener, error) {
	return gather(ctx, elb.NewDescribeListenersPaginator(client, in), func(p *elb.DescribeListenersOutput) []types.Listener { return p.Listeners })
}
