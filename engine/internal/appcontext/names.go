package appcontext

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	kmstypes "github.com/aws/aws-sdk-go-v2/service/kms/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	zonetypes "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
)

// This file has the lookups by a name: of a parameter, a key and a hosted zone.

type parameterQuery struct {
	query
	ParameterName string
}

var errSecure = errors.New("the parameter is a SecureString, whose value must stay out of " + File + " and the template; " +
	"use SecretValue.ssmSecure")

func findParameter(ctx context.Context, s *cloud.Session, q parameterQuery) (string, error) {
	out, err := cloud.Client(s, ssm.NewFromConfig).GetParameter(ctx, &ssm.GetParameterInput{Name: &q.ParameterName})
	switch {
	case cloud.Code(err) == "ParameterNotFound":
		return "", absent{fmt.Errorf("the SSM parameter %s is not available in account %s, region %s", q.ParameterName, s.Account, s.Region)}
	case err != nil:
		return "", err
	case out.Parameter.Type == ssmtypes.ParameterTypeSecureString:
		return "", errSecure
	}
	return aws.ToString(out.Parameter.Value), nil
}

type keyQuery struct {
	query
	AliasName string
}

type key struct {
	ID string `json:"keyId"`
}

func findKey(ctx context.Context, s *cloud.Session, q keyQuery) (key, error) {
	aliases, err := gather(ctx, kms.NewListAliasesPaginator(cloud.Client(s, kms.NewFromConfig), nil),
		func(p *kms.ListAliasesOutput) []kmstypes.AliasListEntry { return p.Aliases })
	at := slices.IndexFunc(aliases, func(a kmstypes.AliasListEntry) bool { return aws.ToString(a.AliasName) == q.AliasName })
	switch {
	case err != nil:
		return key{}, err
	case at < 0:
		return key{}, absent{fmt.Errorf("no key has the alias %s", q.AliasName)}
	case aliases[at].TargetKeyId == nil: // AWS makes its own keys at their first use
		return key{}, fmt.Errorf("the alias %s has no key yet", q.AliasName)
	}
	return key{*aliases[at].TargetKeyId}, nil
}

type hostedZoneQuery struct {
	DomainName, VpcID string
	PrivateZone       bool
}

func (q hostedZoneQuery) zoneName() string { return strings.TrimSuffix(q.DomainName, ".") + "." }

type hostedZone struct {
	ID   string `json:"Id"`
	Name string `json:"Name"`
}

func findHostedZone(ctx context.Context, s *cloud.Session, q hostedZoneQuery) (hostedZone, error) {
	client := cloud.Client(s, route53.NewFromConfig)
	named, err := zonesNamed(ctx, client, q.zoneName())
	if err != nil {
		return hostedZone{}, err
	}
	var matches []hostedZone
	for _, zone := range named {
		fits, err := q.fits(ctx, client, zone)
		if err != nil {
			return hostedZone{}, err
		}
		if fits {
			matches = append(matches, hostedZone{aws.ToString(zone.Id), aws.ToString(zone.Name)})
		}
	}
	if q.PrivateZone {
		return only(matches, "private hosted zones")
	}
	return only(matches, "public hosted zones")
}

// zonesNamed reads the list, which starts at the name and has no paginator, until the names differ.
func zonesNamed(ctx context.Context, client *route53.Client, name string) ([]zonetypes.HostedZone, error) {
	var zones []zonetypes.HostedZone
	for in := (&route53.ListHostedZonesByNameInput{DNSName: &name}); ; {
		page, err := client.ListHostedZonesByName(ctx, in)
		if err != nil {
			return nil, err
		}
		zones = append(zones, slices.DeleteFunc(page.HostedZones, func(z zonetypes.HostedZone) bool { return aws.ToString(z.Name) != name })...)
		if !page.IsTruncated || aws.ToString(page.NextDNSName) != name {
			return zones, nil
		}
		in.HostedZoneId = page.NextHostedZoneId
	}
}

func (q hostedZoneQuery) fits(ctx context.Context, client *route53.Client, zone zonetypes.HostedZone) (bool, error) {
	if isPrivate := zone.Config != nil && zone.Config.PrivateZone; isPrivate != q.PrivateZone {
		return false, nil
	}
	if q.VpcID == "" {
		return true, nil
	}
	out, err := client.GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: zone.Id})
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(out.VPCs, func(v zonetypes.VPC) bool { return aws.ToString(v.VPCId) == q.VpcID }), nil
}
