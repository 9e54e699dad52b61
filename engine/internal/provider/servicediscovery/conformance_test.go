package servicediscovery

import (
	"errors"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	route53types "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

const kind, base = "AWS::ServiceDiscovery::PrivateDnsNamespace", `{"Name": "${name}.local", "Vpc": "vpc-${name}"}`

func TestConformance(t *testing.T) {
	ttl := func(seconds string) string { return `{"DnsProperties": {"SOA": {"TTL": ` + seconds + `}}}` }
	providertest.RunWithReverts(t, Providers, providertest.Case{
		Type: kind, Named: true, Calls: 3, Base: base, Unread: []string{"Vpc"},
		Attributes: `{"Id": "${id}", "Arn": "arn:aws:servicediscovery:${region}:${account}:namespace/${id}", "HostedZoneId": "*"}`,
		Stubs: map[string]any{ // moto's zone has no VPC
			"GetHostedZone": func(e *providertest.Env, _ any) any {
				return &route53.GetHostedZoneOutput{VPCs: []route53types.VPC{{VPCId: new("vpc-" + e.Name)}}}
			},
		},
		Props: []providertest.Prop{
			{Name: "Description", A: `"a"`, B: `"b"`},
			{Name: "Properties", A: ttl("60"), B: ttl(`"100"`), Default: ttl("15")},
			providertest.Tags,
		},
	})
}

func TestFailedOperationGivesItsReason(t *testing.T) {
	e := providertest.New(t)
	e.Stub("GetOperation", &servicediscovery.GetOperationOutput{Operation: &types.Operation{
		Status: types.OperationStatusFail, ErrorCode: new("CANNOT_CREATE_HOSTED_ZONE"), ErrorMessage: new("the VPC is unknown"),
	}})
	if _, err := e.Do(Providers[kind].Create, e.Request(kind, base)); err == nil || !strings.Contains(err.Error(), "the VPC is unknown") {
		t.Errorf("got %v, want Cloud Map's reason", err)
	}
}

func TestAnOperationThatDoesNotShowYetHasNotExpired(t *testing.T) {
	e := providertest.New(t)
	e.Stub("GetOperation", resource.ErrNotFound)
	r := e.Request("AWS::ServiceDiscovery::PrivateDnsNamespace", `{}`)
	r.Handle = "operation"
	if result, err := Providers[r.Type].Create(e.Ctx, r); err != nil || result.Handle != r.Handle {
		t.Errorf("at first: got %+v, %v; want a wait", result, err)
	}
	r.Now = r.Now.Add(visibleWithin)
	if _, err := Providers[r.Type].Create(e.Ctx, r); !errors.Is(err, resource.ErrUnconfirmed) {
		t.Errorf("later: got %v, want it unconfirmed", err)
	}
}
