package ec2

import (
	"context"
	"errors"
	"slices"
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

type group struct {
	GroupDescription     *string
	GroupName            string
	SecurityGroupEgress  []egress
	SecurityGroupIngress []ingress
	Tags                 kit.Tags
	VpcID                string `cfn:"VpcId"`
}

var groups = tagged[group]{
	kind: types.ResourceTypeSecurityGroup, prefix: "sg-", tags: func(p group) kit.Tags { return p.Tags },
	make: createGroup, configure: configureGroup, read: readGroup, byName: findGroup,
	remove: func(ctx context.Context, c *kit.Call[group]) (resource.Result, error) {
		return whenReleased(ctx, c.Request, "group-id", kit.Err(client(c.Cloud).DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &c.ID})))
	},
}

func (g group) rules() []rule {
	var rules []rule
	for _, r := range g.SecurityGroupIngress {
		rules = append(rules, r.rule())
	}
	for _, r := range g.SecurityGroupEgress {
		rules = append(rules, r.rule())
	}
	return rules
}

func groupResult(id *string, vpc string) resource.Result {
	result := identified("GroupId", id)
	if result.Attributes["Id"] = result.ID; vpc != "" {
		result.Attributes["VpcId"] = vpc
	}
	return result
}

func createGroup(ctx context.Context, c *kit.Call[group], tags []types.TagSpecification) (resource.Result, error) {
	if _, err := permissions(c.New.rules()); err != nil {
		return resource.Result{}, err
	}
	out, err := client(c.Cloud).CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		GroupName: &c.New.GroupName, Description: c.New.GroupDescription, VpcId: optional(c.New.VpcID), TagSpecifications: tags,
	})
	if err != nil {
		return resource.Result{}, err
	}
	return groupResult(out.GroupId, c.New.VpcID), nil
}

// configureGroup touches only the rules that the old or the new properties have. As under
// CloudFormation, the first egress rule displaces EC2's defaults, which never come back.
func configureGroup(ctx context.Context, c *kit.Call[group]) (resource.Result, error) {
	if !c.Changed("SecurityGroupIngress", "SecurityGroupEgress") {
		return resource.Result{}, nil
	}
	if _, err := permissions(c.New.rules()); err != nil {
		return resource.Result{}, err
	}
	set := ruleSet{c.Cloud, c.ID}
	live, err := set.list(ctx)
	if err != nil {
		return resource.Result{}, err
	}
	displace := len(c.New.SecurityGroupEgress) > 0 && len(c.Old.SecurityGroupEgress) == 0
	if displace && c.Previous == nil && len(live) == 0 {
		return resource.Result{}, resource.ErrNotFound // the defaults do not show yet, and would stay
	}
	old, desired, present := byKey(c.Old.rules()), byKey(c.New.rules()), byKey(live)
	var add, relabel []rule
	for _, key := range value.Keys(desired) {
		if now, ok := present[key]; !ok {
			add = append(add, desired[key])
		} else if now.Description != desired[key].Description {
			relabel = append(relabel, desired[key])
		}
	}
	remove := only(live, func(r rule) bool {
		_, had := old[r.key()]
		_, has := desired[r.key()]
		return !has && (had || displace && r.isDefault())
	})
	for _, outbound := range []bool{false, true} {
		way := func(r rule) bool { return r.outbound == outbound }
		// Adding first keeps traffic flowing, unless the group has no room for both.
		_, err := set.authorize(ctx, only(add, way), nil)
		if listWasStale := cloud.Code(err) == "InvalidPermission.Duplicate"; listWasStale && c.Now.Sub(c.Started) < lag {
			return wait(resource.Result{}, time.Second)
		}
		full := cloud.Code(err) == "RulesPerSecurityGroupLimitExceeded" && len(only(remove, way)) > 0
		if err != nil && !full {
			return resource.Result{}, err
		}
		if err := errors.Join(set.relabel(ctx, only(relabel, way)), set.revoke(ctx, only(remove, way))); err != nil {
			return resource.Result{}, err
		}
		if full {
			return wait(resource.Result{}, 0)
		}
	}
	return resource.Result{}, nil
}

func byKey(rules []rule) map[string]rule {
	keyed := map[string]rule{}
	for _, r := range rules {
		keyed[r.key()] = r
	}
	return keyed
}

func readGroup(ctx context.Context, c *kit.Call[group]) (resource.Result, error) {
	out, err := client(c.Cloud).DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{GroupIds: []string{c.ID}})
	if err != nil {
		return resource.Result{}, err
	}
	live, err := first(out.SecurityGroups)
	if err != nil {
		return resource.Result{}, err
	}
	props := group{GroupDescription: live.Description, GroupName: aws.ToString(live.GroupName), Tags: tagMap(live.Tags), VpcID: aws.ToString(live.VpcId)}
	rules, err := ruleSet{c.Cloud, c.ID}.list(ctx)
	declared := c.New.rules()
	keyed := byKey(declared)
	// The first egress rule, in the group or beside it, displaces EC2's defaults.
	keepsDefaults := len(c.New.SecurityGroupEgress) == 0 && !slices.ContainsFunc(rules, func(r rule) bool { return c.Audit && r.outbound && r.separate })
	for _, r := range rules {
		_, isDeclared := keyed[r.key()]
		isAnothers := r.separate && !isDeclared && !c.Audit // an audit's caller knows which rules have a record
		switch {
		case isAnothers || r.isDefault() && keepsDefaults:
		case r.outbound:
			props.SecurityGroupEgress = append(props.SecurityGroupEgress, r.spelledAs(declared...).egress())
		default:
			props.SecurityGroupIngress = append(props.SecurityGroupIngress, r.spelledAs(declared...).ingress)
		}
	}
	return kit.Observed(groupResult(live.GroupId, props.VpcID), props), err
}

// filterText keeps a filter from reading a name's characters as wildcards.
var filterText = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`)

func groupNamed(ctx context.Context, s *cloud.Session, vpc, name string) (types.SecurityGroup, error) {
	in := &ec2.DescribeSecurityGroupsInput{Filters: where("vpc-id", vpc, "group-name", filterText.Replace(name))}
	if vpc == "" {
		in = &ec2.DescribeSecurityGroupsInput{GroupNames: []string{name}} // looks in the default VPC
	}
	out, err := client(s).DescribeSecurityGroups(ctx, in)
	if err != nil {
		return types.SecurityGroup{}, err
	}
	return first(out.SecurityGroups)
}

func findGroup(ctx context.Context, c *kit.Call[group]) (resource.Result, error) {
	live, err := groupNamed(ctx, c.Cloud, c.New.VpcID, c.New.GroupName)
	if err != nil {
		return resource.Result{}, err
	}
	return c.Claim(groupResult(live.GroupId, aws.ToString(live.VpcId)), func() (kit.Tags, error) { return tagMap(live.Tags), nil })
}
