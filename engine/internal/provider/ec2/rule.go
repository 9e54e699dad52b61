package ec2

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type ingressRule struct {
	ingress
	GroupID string `cfn:"GroupId"`
}

type egressRule struct {
	egress
	GroupID string `cfn:"GroupId"`
}

var (
	ingressRules = separateRule[ingressRule]{
		split: func(p ingressRule) (string, rule) { return p.GroupID, p.rule() },
		join:  func(group string, r rule) ingressRule { return ingressRule{r.ingress, group} },
	}.provider("CidrIp", "CidrIpv6", "SourcePrefixListId", "SourceSecurityGroupId", "SourceSecurityGroupName")
	egressRules = separateRule[egressRule]{
		split: func(p egressRule) (string, rule) { return p.GroupID, p.rule() },
		join:  func(group string, r rule) egressRule { return egressRule{r.egress(), group} },
	}.provider("CidrIp", "CidrIpv6", "DestinationPrefixListId", "DestinationSecurityGroupId")
)

// separateRule is a rule that is a resource of its own.
type separateRule[P any] struct {
	split func(P) (group string, r rule)
	join  func(group string, r rule) P
}

func (s separateRule[P]) provider(peers ...string) resource.Provider {
	return tagged[P]{
		kind: types.ResourceTypeSecurityGroupRule,
		make: s.authorize, configure: s.configure, remove: s.revoke, read: s.read, probe: s.probe,
	}.spec().Validating(oneOf(peers...))
}

// result gives an ingress rule its stored id, which is not unique: the Id attribute is.
func (r rule) result(group string) resource.Result {
	result := identified("Id", &r.id)
	if !r.outbound {
		result.ID = fmt.Sprintf("%s|%s|%d|%d", group, r.IPProtocol, port(r.FromPort), port(r.ToPort))
	}
	return result
}

func (s separateRule[P]) authorize(ctx context.Context, c *kit.Call[P], tags []types.TagSpecification) (resource.Result, error) {
	group, r := s.split(c.New)
	if group == "" {
		return resource.Result{}, resource.Invalid("%s needs a GroupId", c.Type)
	}
	set := ruleSet{c.Cloud, group}
	if r.allowsAllOut() { // EC2's default would make it a duplicate
		live, err := set.list(ctx)
		if err == nil {
			err = set.revoke(ctx, only(live, func(l rule) bool { return l.isDefault() && l.key() == r.key() }))
		}
		if err != nil {
			return resource.Result{}, err
		}
	}
	made, err := set.authorize(ctx, []rule{r}, tags)
	if err != nil {
		return resource.Result{}, err
	}
	if len(made) > 0 {
		r.id = aws.ToString(made[0].SecurityGroupRuleId)
	}
	return r.result(group), nil
}

// configure lets a new egress rule displace EC2's defaults, as CloudFormation does.
func (s separateRule[P]) configure(ctx context.Context, c *kit.Call[P]) (resource.Result, error) {
	group, r := s.split(c.New)
	set := ruleSet{c.Cloud, group}
	if _, was := s.split(c.Old); was.peer() != "" && was.key() != r.key() {
		return s.restore(ctx, c, set, was, r)
	}
	// A rule that was written in its group has no tag yet, by which the group would know it for a resource of its own.
	if id, _ := c.Attributes["Id"].(string); c.Previous != nil && c.Resend && strings.HasPrefix(id, "sgr-") {
		tag := &ec2.CreateTagsInput{Resources: []string{id}, Tags: tagList(c.Owned(nil))}
		if _, err := client(c.Cloud).CreateTags(ctx, tag); err != nil {
			return resource.Result{}, err
		}
	}
	switch {
	case c.Previous != nil && c.Changed("Description"):
		return resource.Result{}, set.relabel(ctx, []rule{r})
	case c.Previous != nil || !r.outbound:
		return resource.Result{}, nil
	}
	live, err := set.list(ctx)
	if err == nil { // a list without the rule itself is stale
		_, err = firstThat(live, func(l rule) bool { return l.key() == r.key() })
	}
	if err != nil {
		return resource.Result{}, err
	}
	return resource.Result{}, set.revoke(ctx, only(live, func(l rule) bool { return l.isDefault() && l.key() != r.key() }))
}

// restore undoes an edit that someone made to the rule's traffic: a template's own change replaces the rule.
// The edited rule may be gone already, as its group sees it as one that nobody declared.
func (s separateRule[P]) restore(ctx context.Context, c *kit.Call[P], set ruleSet, edited, declared rule) (resource.Result, error) {
	live, err := set.list(ctx)
	if err != nil {
		return resource.Result{}, err
	}
	var result resource.Result
	if present, exists := byKey(live)[declared.key()]; exists {
		result, err = present.spelledAs(declared).result(set.group), set.relabel(ctx, []rule{declared})
	} else {
		owner := tagList(kit.Tags{kit.OwnerTag: c.Token})
		result, err = s.authorize(ctx, c, []types.TagSpecification{{ResourceType: types.ResourceTypeSecurityGroupRule, Tags: owner}})
	}
	if err != nil {
		return resource.Result{}, err
	}
	c.ID = result.ID
	return result, set.revoke(ctx, only(live, func(l rule) bool { return l.key() == edited.key() }))
}

// probe finds an equal rule, unless that is one of EC2's defaults, which a create displaces.
func (s separateRule[P]) probe(ctx context.Context, c *kit.Call[P]) (resource.Result, error) {
	group, declared := s.split(c.New)
	if group == "" {
		return resource.Result{}, resource.ErrNotFound
	}
	rules, err := ruleSet{c.Cloud, group}.list(ctx)
	if err != nil {
		return resource.Result{}, err
	}
	live, err := firstThat(rules, func(r rule) bool { return r.key() == declared.key() && !r.isDefault() })
	if err != nil {
		return resource.Result{}, err
	}
	found := live.spelledAs(declared).result(group)
	found.Foreign = true
	return found, nil
}

// locate finds the live rule by its id, or by its properties if the record has none.
func (s separateRule[P]) locate(ctx context.Context, c *kit.Call[P]) (group string, live rule, err error) {
	group, declared := s.split(c.New)
	id, _ := c.Attributes["Id"].(string)
	if strings.HasPrefix(c.ID, "sgr-") {
		id = c.ID
	}
	if strings.HasPrefix(id, "sgr-") {
		out, err := client(c.Cloud).DescribeSecurityGroupRules(ctx, &ec2.DescribeSecurityGroupRulesInput{SecurityGroupRuleIds: []string{id}})
		if err != nil {
			return "", rule{}, err
		}
		found, err := firstThat(out.SecurityGroupRules, func(r types.SecurityGroupRule) bool { return aws.ToString(r.SecurityGroupRuleId) == id })
		if live = ruleFrom(c.Cloud, found); err == nil && live.outbound != declared.outbound {
			err = resource.Unaddressable("%s is a rule of the other direction", id)
		}
		return aws.ToString(found.GroupId), live.spelledAs(declared), err
	}
	if stored, _, ok := strings.Cut(c.ID, "|"); ok {
		group = stored
	}
	masked := value.Any(value.Without(c.Properties, "Description", "GroupId"), func(leaf any) bool { return leaf == value.Mask })
	if !strings.HasPrefix(group, "sg-") || declared.peer() == "" || declared.IPProtocol == "" || masked {
		return "", rule{}, resource.Unaddressable("the record %q has neither the rule's id nor its properties", c.ID)
	}
	rules, err := ruleSet{c.Cloud, group}.list(ctx)
	if err == nil {
		live, err = firstThat(rules, func(r rule) bool { return r.key() == declared.key() })
	}
	return group, live.spelledAs(declared), err
}

func (s separateRule[P]) revoke(ctx context.Context, c *kit.Call[P]) (resource.Result, error) {
	group, live, err := s.locate(ctx, c)
	if err != nil {
		return resource.Result{}, err
	}
	return resource.Result{}, ruleSet{c.Cloud, group}.revoke(ctx, []rule{live})
}

func (s separateRule[P]) read(ctx context.Context, c *kit.Call[P]) (resource.Result, error) {
	group, live, err := s.locate(ctx, c)
	return kit.Observed(live.result(group), s.join(group, live)), err
}
